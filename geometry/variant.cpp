#include "geometry/variant.hpp"

#include <fmt/format.h>

#include "geometry/occupancy.hpp"

namespace ubench {

namespace {

/// The code counts blocks, or after a remap threads, up to one step and one strip past the last.
bool indices_fit(const Variant& variant, const Grid& grid) {
  const Grid blocks = remapped_grid(variant, grid);
  const Shape unit = variant.remap ? variant.remap->block : Shape{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t step = axis == variant.axis ? grid_words(variant, grid)[3] : 1;
    const std::int64_t beyond =
        variant.coarsening == Coarsening::strided ? step + kStripRows : step * kStripRows;
    if (grid[axis] > INT32_MAX || (blocks[axis] + beyond) * unit[axis] > UINT32_MAX) return false;
  }
  return true;
}

}  // namespace

Variant Variant::code() const {
  Variant code = *this;
  if (coarsening != Coarsening::unrolled) code.factor = 1;
  code.resident_blocks = code.extra_shared_bytes = code.carveout_percent = 0;
  if (!remap) return code;
  // Of the real block, the code knows only the axes that change, and whether it has a lock step to guard.
  const bool is_guarded =
      (coarsening != Coarsening::none || specialised) && keeps_warps(remap->shipped, remap->block);
  // Any two sides over 1 would do, so long as the guarded code's key is not the other's.
  constexpr int kChangedSide = 2;
  constexpr int kGuardedSide = 3;
  const auto side = [&](int along) {
    return !remap->changes(along) ? 1 : is_guarded ? kGuardedSide : kChangedSide;
  };
  code.remap->block = {side(0), side(1), side(2)};
  return code;
}

std::array<int, 3> axes_of(BlockOrder order) {
  if (order == BlockOrder::exchange_xy) return {1, 0, 2};
  if (order == BlockOrder::exchange_xz) return {2, 1, 0};
  if (order == BlockOrder::exchange_yz) return {0, 2, 1};
  return {0, 1, 2};
}

Grid remapped_grid(const Variant& variant, const Grid& grid) {
  if (!variant.remap) return grid;
  const Shape shipped = variant.remap->shipped;
  return grid_for({grid.x * shipped.x, grid.y * shipped.y, grid.z * shipped.z}, variant.remap->block);
}

Grid coarsened_grid(const Variant& variant, const Grid& grid) {
  const Grid blocks = remapped_grid(variant, grid);
  Index sides{blocks.x, blocks.y, blocks.z};
  sides.at(variant.axis) = ceil_div<std::int64_t>(blocks[variant.axis], variant.factor);
  return {sides[0], sides[1], sides[2]};
}

Grid launched_grid(const Variant& variant, const Grid& grid) {
  if (variant.remaps_blocks() && !indices_fit(variant, grid)) return {UINT32_MAX, 1, 1};
  const Grid coarse = coarsened_grid(variant, grid);
  if (variant.order == BlockOrder::strips)
    return {coarse.x * kStripRows, ceil_div<std::int64_t>(coarse.y, kStripRows), coarse.z};
  const auto [x, y, z] = axes_of(variant.order);
  return {coarse[x], coarse[y], coarse[z]};
}

std::array<std::uint32_t, 4> grid_words(const Variant& variant, const Grid& grid) {
  const auto word = [](std::int64_t number) { return static_cast<std::uint32_t>(number); };
  return {word(grid.x), word(grid.y), word(grid.z),
          word(variant.coarsening == Coarsening::strided ? coarsened_grid(variant, grid)[variant.axis]
                                                         : variant.factor)};
}

std::vector<std::uint32_t> extra_arguments(const Variant& variant, const Grid& grid, bool is_backward) {
  std::vector<std::uint32_t> words;
  if (const auto own = grid_words(variant, grid); variant.remaps_blocks())
    words.assign(own.begin(), own.end());
  if (variant.alternates) words.push_back(direction_word(is_backward));
  return words;
}

std::optional<Variant> with_resident_limit(Variant variant, const DeviceLimits& limits,
                                           KernelResources kernel, Shape block, int blocks) {
  if (blocks < 1 || occupancy(limits, kernel, block).blocks_per_sm <= blocks) return std::nullopt;
  const AllocationRules rules = allocation_rules(limits);
  const std::int64_t own =
      kernel.static_shared_bytes + kernel.dynamic_shared_for(block) + limits.reserved_shared_bytes_per_block;
  const int dynamic = kernel.dynamic_shared_bytes;
  variant.resident_blocks = blocks;
  for (const std::int64_t kb : rules.shared_sizes_kb) {
    // The least that a block can take and leave no room for one more.
    const auto taken = round_up<std::int64_t>(kb * 1024 / (blocks + 1) + 1, rules.shared_unit_bytes);
    variant.extra_shared_bytes = static_cast<int>(std::max<std::int64_t>(taken - own, 0));
    kernel.dynamic_shared_bytes = dynamic + variant.extra_shared_bytes;
    // The driver and the occupancy API read a percentage differently, so one is taken on which they agree.
    for (auto percent = static_cast<int>(kb * 1024 * 100 / limits.shared_bytes_per_sm);
         kb > 0 && percent >= 0; --percent) {
      kernel.carveout_percent = variant.carveout_percent = percent;
      const Occupancy fit = occupancy(limits, kernel, block);
      if (fit.blocks_per_sm == blocks &&
          fit.shared_bytes_per_sm == driver_carveout_bytes(limits, kernel, block))
        return variant;
    }
  }
  return std::nullopt;
}

std::string to_string(const Variant& variant) {
  std::vector<std::string> parts;
  if (variant.remap) parts.push_back("remapped=" + to_string(variant.remap->shipped, 1));
  if (variant.coarsening != Coarsening::none)
    parts.push_back(fmt::format("{}={}{}", kCoarseningNames.at(static_cast<std::size_t>(variant.coarsening)),
                                variant.factor, kAxisNames.at(variant.axis)));
  if (variant.order != BlockOrder::rows)
    parts.emplace_back(kBlockOrderNames.at(static_cast<std::size_t>(variant.order)));
  if (variant.specialised) parts.emplace_back("specialised");
  if (variant.specialised && !variant.specialised->aligned.empty()) parts.emplace_back("aligned");
  if (variant.hints.prefetches) parts.emplace_back("prefetched");
  if (!variant.hints.streamed.empty()) parts.emplace_back("streamed");
  if (variant.alternates) parts.emplace_back("alternating");
  if (variant.overlaps) parts.emplace_back("overlapped");
  if (variant.max_registers > 0) parts.push_back(fmt::format("registers={}", variant.max_registers));
  if (variant.resident_blocks > 0) parts.push_back(fmt::format("resident={}", variant.resident_blocks));
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace ubench
