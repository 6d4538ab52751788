#include "ubench/trace/slow_paths.hpp"

#include <bitset>
#include <cmath>
#include <map>
#include <utility>

#include "ubench/base/hash.hpp"
#include "ubench/trace/interpreter.hpp"

namespace ubench {
namespace {

constexpr int kSlowPathWarps = 16;
/// A few hundredths of a second.
constexpr double kSlowPathBudget = 1e7;

/// About the routines' instructions where the dividend is zero. An H100's counters agree within a tenth.
constexpr double kSlowFloatInstructions = 40;
constexpr double kSlowDoubleInstructions = 60;

bool has_slow_path(const Step& step) {
  return (step.op == Op::divide || step.op == Op::root || step.op == Op::reciprocal) && is_float(step.type) &&
         !step.source->has(ptx::Modifier::approx) && !step.source->has(ptx::Modifier::full);
}

/// The registers that hold a stand-in, and not what the GPU would compute.
std::vector<bool> stand_ins(const Program& program) {
  std::vector<bool> is_stand_in(program.registers);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Step& step : program.steps) {
      const bool is_private =
          step.op == Op::load && (step.space == Space::shared || step.space == Space::local);
      if (!is_private && step.op != Op::opaque && step.op != Op::atomic &&
          std::ranges::none_of(step.inputs, [&](int input) { return is_stand_in[input]; }))
        continue;
      for (const int result : step.results) {
        has_grown = has_grown || !is_stand_in[result];
        is_stand_in[result] = true;
      }
    }
  }
  return is_stand_in;
}

bool is_special(const Step& step, std::uint64_t bits) {
  const double operand = decode(step.type, bits);
  const bool is_normal =
      step.type == ScalarType::f32 ? std::isnormal(static_cast<float>(operand)) : std::isnormal(operand);
  return !is_normal || (step.op == Op::root && operand < 0);
}

class SlowPathMeter : public Observer {
 public:
  struct Runs {
    double all = 0;
    double slow = 0;
  };

  explicit SlowPathMeter(const Program& program) : program_(&program) {}

  void on_block(int /*block*/, const Lanes& /*lanes*/, double /*weight*/) override {}
  void on_access(const Access& /*access*/) override {}

  void on_compute(int index, const Lanes& lanes, const Registers& registers, double weight) override {
    const auto runs = by_step.find(index);
    if (runs == by_step.end()) return;
    const Step& step = program_->steps[index];
    std::bitset<kSlowPathWarps> active;
    std::bitset<kSlowPathWarps> slow;
    for (const std::uint32_t lane : lanes) {
      active[lane / kWarpSize] = true;
      if (std::ranges::any_of(
              step.inputs, [&](int input) { return is_special(step, LaneReader(registers[input])[lane]); }))
        slow[lane / kWarpSize] = true;
    }
    runs->second.all += weight * static_cast<double>(active.count());
    runs->second.slow += weight * static_cast<double>(slow.count());
  }

  std::map<int, Runs> by_step;

 private:
  const Program* program_;
};

/// Runs of threads that follow one another, evenly through the extent.
TracedThreads spread_warps(const Extent& extent, Shape block) {
  TracedThreads threads{extent, block};
  const auto stretch = ceil_div<std::int64_t>(extent.size(), kSlowPathWarps);
  for (int warp = 0; warp < kSlowPathWarps; ++warp) {
    const auto within = static_cast<std::int64_t>(mix_bits(warp) % static_cast<std::uint64_t>(stretch));
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const std::int64_t rank = ((warp * stretch + within) / kWarpSize * kWarpSize + lane) % extent.size();
      threads.points.push_back({rank % extent.x, rank / extent.x % extent.y, rank / extent.x / extent.y});
    }
  }
  return threads;
}

}  // namespace

void cost_slow_paths(Program& program, const Kernel& kernel, const Architecture& architecture,
                     const ThreadAxes& axes, Shape block) {
  if (std::ranges::none_of(program.steps, has_slow_path)) return;
  Program watched = bind_kernel(kernel, architecture, axes);
  const std::vector<bool> is_stand_in = stand_ins(watched);
  SlowPathMeter meter(watched);
  std::vector<int> results;
  for (int index = 0; index < std::ssize(watched.steps); ++index) {
    const Step& step = watched.steps[index];
    if (!has_slow_path(step) || is_stand_in[step.results.front()]) continue;
    meter.by_step[index];
    results.push_back(step.results.front());
  }
  if (results.empty()) return;
  mark_needed_steps(watched, results);
  interpret(watched, spread_warps(kernel.extent, block), kSlowPathBudget, meter);
  for (BasicBlock& own : program.blocks) {
    for (auto at = meter.by_step.lower_bound(own.first); at != meter.by_step.end() && at->first < own.end;
         ++at) {
      const auto& [index, runs] = *at;
      if (runs.slow == 0) continue;
      const bool is_double = program.steps[index].type == ScalarType::f64;
      const double instructions =
          runs.slow / runs.all * (is_double ? kSlowDoubleInstructions : kSlowFloatInstructions);
      own.cost[Effort::issue] += instructions;
      own.cost[Effort::chain] += instructions;
      own.cost[Effort::integer] += instructions / 2;
    }
  }
}

}  // namespace ubench
