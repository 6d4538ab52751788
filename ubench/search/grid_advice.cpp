#include "ubench/search/grid_advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "ubench/analysis/kernel_info.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/messages/cause.hpp"
#include "ubench/trace/find_layout.hpp"
#include "ubench/trace/reach.hpp"

namespace ubench {
namespace {

/// Of the blocks that the GPU can hold at once: with more, a larger grid has little to add,
constexpr double kFullEnough = 0.8;
/// and with fewer, it is worth saying that threads are lacking.
constexpr double kHalfEmpty = 0.5;
/// A smaller gain is within the model's error.
constexpr double kLeastGridGain = 1.1;

/// The grid with this axis as long as `blocks` allow.
Grid stretched(Grid grid, int axis, std::int64_t blocks) {
  *std::array{&grid.x, &grid.y, &grid.z}.at(axis) = blocks / (grid.blocks() / grid[axis]);
  return grid;
}

/// The blocks at which each thread would make one trip. Infinite if a loop's bound does not show.
double blocks_for_one_trip(const Kernel& kernel, const Config& config, const Grid& grid) {
  const Layout layout = find_layout(with_other_blocks(kernel, config), grid);
  double blocks = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout.axes.at(axis);
    const bool loops = loops_by_grid(kernel, axis);
    if (loops && use.items == 0) return std::numeric_limits<double>::infinity();
    blocks *= static_cast<double>(loops ? ceil_div(use.items, use.span(config)) : grid[axis]);
  }
  return blocks;
}

Diagnostic buffers_to_grow(const std::vector<BufferReach>& reaches) {
  std::vector<std::string> names;
  for (const BufferReach& reach : reaches) {
    if (reach.bytes > 0 && (reach.end > reach.bytes || (reach.has_block_slots && reach.is_written)))
      names.push_back(fmt::format("{} (now {} bytes)", reach.name, reach.bytes));
  }
  return names.empty() ? Cause::grow_any_buffer : Diagnostic(Cause::grow_buffers, join(names, " and "));
}

/// The model takes no access to leave its buffer, so those to a short one would seem to contend.
Kernel with_grown_buffers(Kernel kernel, const std::vector<BufferReach>& reaches) {
  for (const BufferReach& reach : reaches) {
    if (reach.end <= reach.bytes || !reach.argument || *reach.argument >= kernel.arguments.size()) continue;
    for_each_buffer(kernel.arguments[*reach.argument], [&](Buffer& held) {
      if (held.bytes() == reach.bytes && held.pointers.empty())
        held.count = ceil_div<std::int64_t>(reach.end, size_of(held.type));
    });
  }
  return kernel;
}

}  // namespace

bool loops_by_grid(const Kernel& kernel, int axis) {
  const std::shared_ptr<const KernelInfo> info = kernel_info(kernel.ptx, kernel.entry, kernel.name);
  return std::ranges::any_of(info->control_flow().loops, [&](const ptx::Loop& loop) {
    return (info->uniformity().of_block[loop.header] & (ptx::kNctaid << axis)) != 0;
  });
}

std::optional<Diagnostic> grid_advice(const LaunchPredictor& predictor, const TracedKernel& best,
                                      const DeviceAnswer& own) {
  const Kernel& kernel = best.kernel();
  const DeviceLimits& limits = predictor.limits();
  const Config config = config_of(own.best());
  const Launch launch = resolve(kernel, config);
  const int per_sm = occupancy(limits, launch.resources(), launch.block).blocks_per_sm;
  const std::int64_t room = std::int64_t{per_sm} * limits.sm_count;
  const std::int64_t blocks = launch.grid.blocks() * kernel.grid_unit.threads();
  const double fill = static_cast<double>(blocks) / static_cast<double>(std::max<std::int64_t>(room, 1));
  const auto fills_gpu = [&](const LaunchResult& other) {
    const std::int64_t busy =
        std::min(other.grid.blocks() * kernel.grid_unit.threads() * other.block.threads(),
                 best.threads(config_of(other)).size());
    return static_cast<double>(busy) >= kFullEnough * static_cast<double>(room * launch.block.threads());
  };
  if (fill >= kFullEnough || std::ranges::any_of(own.ranking, fills_gpu) ||
      std::ranges::any_of(own.worth_tuning, fills_gpu))
    return std::nullopt;

  const LaunchTime time = best.time(best.demands(config));
  // The outermost axis keeps a row's accesses together.
  int axis = rank_of(launch.grid) - 1;
  while (axis >= 0 && !loops_by_grid(kernel, axis)) --axis;
  if (axis >= 0) {
    Config larger = config;
    const Grid grid =
        *(larger.settings.grid = stretched(launch.grid, axis, room / kernel.grid_unit.threads()));
    if (check_launch(limits, kernel, larger)) return std::nullopt;
    const std::vector<BufferReach> reaches = find_reach(resolve(kernel, larger));
    const double gain =
        time.time_us / predictor.predict_apart(with_grown_buffers(kernel, reaches), larger).time_us;
    if (gain >= kLeastGridGain)
      return Diagnostic(Cause::larger_grid, 100 * fill, per_sm, limits.sm_count,
                        to_string(Extent{grid.x, grid.y, grid.z, rank_of(grid)}), buffers_to_grow(reaches),
                        gain);
    if (blocks_for_one_trip(kernel, config, launch.grid) >= kHalfEmpty * static_cast<double>(room))
      return std::nullopt;
  }
  // A few warps on each SM may be enough to keep one of its units, or DRAM, busy.
  const bool is_starved = time.limiter() == Limiter::latency || time.limiter() == Limiter::launch ||
                          2 * blocks <= limits.sm_count;
  if (fill >= kHalfEmpty || !is_starved) return std::nullopt;
  return Diagnostic(Cause::too_few_threads, blocks * launch.block.threads(), room * launch.block.threads());
}

}  // namespace ubench
