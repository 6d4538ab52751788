#include "ubench/trace/block_samples.hpp"

#include <algorithm>
#include <map>

namespace ubench {
namespace {

constexpr double kSampleBudget = 4e8;
/// Each block's share of the budget goes by its threads plus this, since a small block's threads loop longer.
constexpr int kBlockOverhead = 256;
constexpr std::size_t kMostSectorsKept = 1 << 14;

/// Calls `visit` with the lanes of each warp, or run of `width` threads, that has some.
template <class Visit>
void for_each_warp(const Lanes& lanes, int width, Visit visit) {
  for (auto first = lanes.begin(); first != lanes.end();) {
    const auto end = std::lower_bound(first, lanes.end(), (*first / width + 1) * width);
    visit(std::span(first, end));
    first = end;
  }
}

class BlockMeter : public Observer {
 public:
  BlockMeter(const Program& program, const ShapeDependence& dependence, Coalescing rule, bool is_only_shape)
      : program_(&program), dependence_(&dependence), rule_(rule), is_only_shape_(is_only_shape) {}

  void on_block(int block, const Lanes& lanes, double weight) override {
    const Work& cost = program_->blocks[block].cost;
    if (!dependence_->blocks[block] && !is_only_shape_) return;
    for_each_warp(lanes, kWarpSize, [&](std::span<const std::uint32_t> warp) {
      if (dependence_->blocks[block]) sample_.work.add(cost, weight);
      by_warp_.at(warp.front() / kWarpSize).add(cost, weight);
    });
  }

  void on_access(const Access& access) override {
    if (!dependence_->steps[access.step]) return;
    const Step& step = program_->steps[access.step];
    const RequestCounts counts = count_requests(access, step.bytes);
    if (access.region == AddressSpace::kShared) return add_shared(access, step, counts);
    const AccessKind kind = kind_of(step);
    sample_.requests[static_cast<std::size_t>(kind)].add(counts, access.weight);
    has_float_atomics = has_float_atomics || (step.op == Op::atomic && is_float(step.type));
    (step.op == Op::load ? read : written).insert(access.region);
    if (kind != AccessKind::load || sectors_.size() > kMostSectorsKept) return;
    sectors_asked_ += counts.sectors;
    for (const std::uint32_t lane : *access.lanes)
      sectors_.insert((static_cast<std::int64_t>(AddressSpace::base(access.region)) + access.offsets[lane]) /
                      kSectorBytes);
  }

  BlockSample finish(Shape block) {
    const double asked = sample_.requests[static_cast<std::size_t>(AccessKind::load)].sectors;
    sample_.read_bytes =
        kSectorBytes * asked * static_cast<double>(sectors_.size()) / std::max(sectors_asked_, 1.0);
    sample_.warps = block.warps();
    const Work slowest = std::ranges::max(by_warp_, {}, [](const Work& work) { return work[Effort::chain]; });
    sample_.lag = slowest;
    for (const Work& work : by_warp_) sample_.lag.add(work, -1.0 / block.warps());
    if (is_only_shape_ && slowest[Effort::issue] > 0)
      warp_unevenness = slowest[Effort::issue] / (slowest[Effort::issue] - sample_.lag[Effort::issue]);
    return sample_;
  }

  std::set<int> read;
  std::set<int> written;
  bool has_float_atomics = false;
  double warp_unevenness = 1;  ///< The work of the slowest warp over the mean.
  bool overruns = false;       ///< Whether it accesses past the end of a static shared array.

 private:
  RequestCounts count_requests(const Access& access, int bytes) const {
    WarpRequests requests(bytes, rule_);
    for_each_warp(*access.lanes, requests.lanes(), [&](std::span<const std::uint32_t> warp) {
      std::array<std::int64_t, kWarpSize> addresses{};
      std::ranges::transform(warp, addresses.begin(),
                             [&](std::uint32_t lane) { return access.offsets[lane]; });
      requests.add(std::span(addresses).first(warp.size()));
    });
    return requests.in_place();
  }

  void add_shared(const Access& access, const Step& step, const RequestCounts& counts) {
    // Lanes that add to one word take turns.
    const double turns = step.op == Op::atomic ? 2 * counts.lanes / counts.addresses : 1;
    sample_.work[Effort::shared_wavefronts] += access.weight * counts.wavefronts * turns;
    for (const std::uint32_t lane : *access.lanes) {
      const SharedArray& array = program_->memory.shared_array(access.offsets[lane]);
      overruns =
          overruns || (array.bytes > 0 && access.offsets[lane] + step.bytes > array.offset + array.bytes);
    }
  }

  const Program* program_;
  const ShapeDependence* dependence_;
  Coalescing rule_;
  bool is_only_shape_;  ///< Then all the code may tell the warps apart, and no other shape would show it.
  BlockSample sample_;
  std::array<Work, 1024 / kWarpSize> by_warp_;
  std::set<std::int64_t> sectors_;
  double sectors_asked_ = 0;
};

/// The threads of the block that holds the point `near`.
TracedThreads block_around(const Extent& extent, Shape block, const Index& near) {
  TracedThreads threads{extent, block};
  for (int linear = 0; linear < block.threads(); ++linear) {
    Index point = thread_index(block, linear);
    for (int axis = 0; axis < 3; ++axis) point[axis] += near[axis] / block[axis] * block[axis];
    threads.points.push_back(point);
  }
  return threads;
}

}  // namespace

AccessKind kind_of(const Step& step) {
  if (step.space == Space::constant) return AccessKind::constant_load;
  if (step.op == Op::load) return step.bypasses_l1 ? AccessKind::uncached_load : AccessKind::load;
  return step.op == Op::store ? AccessKind::store : AccessKind::atomic;
}

void sample_blocks(const Program& program, const Kernel& kernel, const Index& sides,
                   const ShapeDependence& dependence, Coalescing rule, double share, Trace& trace) {
  const BoxLattice lattice = block_lattice(kernel.extent);
  std::set<int> read;
  std::set<int> written;
  trace.blocks.resize(lattice.size());
  std::map<Shape, std::vector<int>> nodes;
  for (int number = 0; number < lattice.size(); ++number) {
    const auto [x, y, z] = lattice.sides(lattice.node(number));
    const Shape block = with_sides({static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)}, sides);
    if (block.threads() <= 1024) nodes[block].push_back(number);
  }
  double effort = 0;
  for (const auto& [block, numbers] : nodes) effort += block.threads() + kBlockOverhead;
  for (const auto& [block, numbers] : nodes) {
    BlockMeter meter(program, dependence, rule, nodes.size() == 1);
    std::set<Diagnostic> warnings =
        interpret(program, block_around(kernel.extent, block, trace.window.origin()),
                  share * kSampleBudget * (block.threads() + kBlockOverhead) / effort, meter);
    for (const BlockSample sample = meter.finish(block); const int number : numbers)
      trace.blocks[number] = sample;
    // A block that is too large will be refused, so its warnings do not apply to the others.
    if (!meter.overruns && block.threads() <= kernel.resources.max_threads.value_or(1024))
      trace.warnings.merge(warnings);
    // Differences between the warps of one block do not make the blocks differ.
    trace.unevenness = std::max(trace.unevenness / meter.warp_unevenness, 1.0);
    trace.has_float_block_atomics = trace.has_float_block_atomics || meter.has_float_atomics;
    read.merge(meter.read);
    written.merge(meter.written);
  }
  for (const int region : read)
    trace.block_read_reach_bytes += static_cast<double>(program.memory[region].bytes);
  for (const int region : written)
    trace.block_write_reach_bytes += static_cast<double>(program.memory[region].bytes);
}

}  // namespace ubench
