#include "ubench/trace/reach.hpp"

#include <map>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/trace/interpreter.hpp"

namespace ubench {
namespace {

constexpr double kReachBudget = 3e7;

struct ReachMeter : Observer {
  explicit ReachMeter(const Program& traced) : program(&traced) {}

  void on_block(int /*block*/, const Lanes& /*lanes*/, double /*weight*/) override {}

  void on_access(const Access& access) override {
    const Region& region = program->memory[access.region];
    if (region.space != Space::global) return;
    const auto argument = region.buffer ? std::optional(region.argument) : std::nullopt;
    const std::int64_t bytes = access.region == AddressSpace::kStray ? 0 : region.bytes;
    BufferReach& reach =
        found.try_emplace(access.region, BufferReach{region.name, argument, bytes}).first->second;
    const Step& step = program->steps[access.step];
    for (const std::uint32_t lane : *access.lanes) {
      reach.begin = std::min(reach.begin, access.offsets[lane]);
      reach.end = std::max(reach.end, access.offsets[lane] + step.bytes);
    }
    reach.is_written = reach.is_written || step.op != Op::load;
    const ptx::Sources sources = program->sources[step.inputs[0]];
    reach.has_block_slots =
        reach.has_block_slots || ((sources & ptx::all_axes(ptx::kCtaid)) != 0 &&
                                  (sources & (ptx::all_axes(ptx::kTid) | ptx::all_axes(ptx::kNctaid))) == 0);
  }

  const Program* program;
  std::map<int, BufferReach> found;  ///< By region.
};

}  // namespace

std::vector<BufferReach> find_reach(const Launch& launch, std::span<const Index> blocks) {
  Kernel launched = *launch.kernel;
  launched.arguments = launch.arguments();
  const Program program = compile_program(launched);
  const Shape block = launch.block;
  TracedThreads threads{launch.threads(), block, {}};
  for (const Index& index : blocks) {
    for (int thread = 0; thread < block.threads(); ++thread) {
      Index& point = threads.points.emplace_back(thread_index(block, thread));
      for (int axis = 0; axis < 3; ++axis) point.at(axis) += index.at(axis) * block[axis];
    }
  }
  ReachMeter meter(program);
  interpret(program, threads, kReachBudget, meter);
  return map_to_vector(meter.found, [](const auto& entry) { return entry.second; });
}

std::vector<BufferReach> find_reach(const Launch& launch) {
  const Index last{launch.grid.x - 1, launch.grid.y - 1, launch.grid.z - 1};
  return find_reach(launch, std::array{Index{}, Index{last[0] / 2, last[1] / 2, last[2] / 2}, last});
}

}  // namespace ubench
