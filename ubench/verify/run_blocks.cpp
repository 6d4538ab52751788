#include "ubench/verify/run_blocks.hpp"

#include <numeric>

#include "ubench/messages/refusal.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/trace/arithmetic.hpp"
#include "ubench/trace/step_kind.hpp"
#include "ubench/verify/block_state.hpp"

namespace ubench {
namespace {

/// What starting a step costs, in operations on single lanes.
constexpr double kStepCost = 24;
/// What keeping an address costs, most of it in misses of the cache.
constexpr double kCellCost = 50;
/// Together these keep a run within about 60 MB.
constexpr std::size_t kMostCells = 500'000;
constexpr std::size_t kMostRegisterBytes = std::size_t{16} << 20;

double cost_of(Form form, const Step& step) {
  if (form == Form::access) return step.space == Space::constant ? 1 : 8.0 * step.bytes / size_of(step.type);
  if (form == Form::matrix) return 60;
  return form == Form::warp_wide ? 5 : is_float(step.type) ? 3 : 1;
}

std::string name_of(const Step& step) {
  const bool is_call = step.warning && step.warning->code == TraceNote::call_not_followed;
  return is_call ? "the call of " + std::get<std::string>(step.warning->data.front())
                 : std::string(step.source->name());
}

/// One block, from its start to its end.
class BlockRunner {
 public:
  BlockRunner(BlockState state, const BlockRun& run, const Index& place)
      : block_(std::move(state)), run_(&run), program_(&block_.exact->program), effects_(block_.effects) {
    Lanes& all = ready_[0];
    all.resize(block_.threads);
    std::iota(all.begin(), all.end(), 0);
    for (int axis = 0; axis < 3; ++axis) {
      block_.registers.write(kThreadIndex + axis, all, run.block[axis] == 1, [&](std::uint32_t lane) {
        return thread_index(run.block, static_cast<int>(lane))[axis];
      });
      if (run.lone_thread) block_.registers.set(kThreadIndex + axis, (*run.lone_thread)[axis]);
      block_.registers.set(kBlockSize + axis, run.block[axis]);
      block_.registers.set(kBlockIndex + axis, place[axis]);
      block_.registers.set(kGridSize + axis, run.grid[axis]);
    }
    block_.registers.write(kLaneId, all, false, [](std::uint32_t lane) { return lane % kWarpSize; });
    for (const auto& [number, bits] : program_->constants) block_.registers.set(number, bits);
    effects_->cost += 10.0 * program_->registers + 4.0 * block_.threads;
  }

  void run() {
    while (!must_stop()) {
      if (ready_.empty()) release_barriers();
      if (ready_.empty()) return;
      auto next = ready_.extract(ready_.begin());
      run_segment(block_.exact->segments[next.key()], std::move(next.mapped()));
    }
  }

 private:
  struct Waiter {
    const Segment* segment = nullptr;
    Lanes lanes;
  };

  struct Barrier {
    std::vector<Waiter> waiters;
    std::set<std::uint32_t> warps;  ///< That have arrived.
    std::uint64_t count = 0;        ///< Of threads; 0 for all that have not exited.
  };

  bool must_stop() {
    const std::size_t kept = block_.memory->cells();
    if (effects_->cost + kCellCost * static_cast<double>(kept) > run_->budget ||
        block_.registers.bytes() > kMostRegisterBytes || kept > kMostCells)
      block_.stop(Unproved::too_long_to_check);
    if (run_->tolerated != nullptr && !effects_->faults.empty()) {
      if (const auto fault = new_fault(effects_->faults, *run_->tolerated)) effects_->stopped = fault;
    }
    return effects_->stopped.has_value();
  }

  void send(int segment, Lanes lanes) {
    if (lanes.empty()) return;
    if (segment == kNone) {
      for (const std::uint32_t lane : lanes) block_.has_exited[lane] = true;
      return block_.registers.retire(lanes.size());
    }
    Lanes& waiting = ready_[segment];
    if (!waiting.empty()) {
      Lanes merged(waiting.size() + lanes.size());
      std::ranges::merge(waiting, lanes, merged.begin());
      lanes = std::move(merged);
    }
    waiting = std::move(lanes);
  }

  struct Split {
    Lanes passing;
    Lanes others;
  };

  Split split(const Step& step, const Lanes& lanes) {
    if (step.guard == kNone) return {lanes};
    const LaneReader guard = block_.read(step.guard);
    Split parts;
    for (const std::uint32_t lane : lanes)
      (((guard[lane] & 1) != 0) != step.guard_negated ? parts.passing : parts.others).push_back(lane);
    return parts;
  }

  void branch(const Segment& segment, Split parts) {
    send(segment.taken, std::move(parts.passing));
    send(segment.next, std::move(parts.others));
  }

  void run_segment(const Segment& segment, Lanes lanes) {
    for (int number = segment.first; number < segment.end && !effects_->stopped; ++number) {
      const Step& step = program_->steps[number];
      const Form form = block_.exact->forms[number];
      effects_->cost += kStepCost + cost_of(form, step) * static_cast<double>(lanes.size());
      if (form == Form::control) return branch(segment, split(step, lanes));
      if (form == Form::block_barrier) return arrive(segment, step, split(step, lanes));
      if (step.guard == kNone) {
        run_step(form, step, lanes);
      } else if (const Split parts = split(step, lanes); !parts.passing.empty()) {
        run_step(form, step, parts.passing);
      }
      for (const int dead : block_.exact->released[number]) block_.registers.set(dead, 0);
    }
    send(segment.next, std::move(lanes));
  }

  void run_step(Form form, const Step& step, const Lanes& lanes) {
    switch (form) {
      case Form::arithmetic:
        return compute_step(step, lanes, block_.registers);
      case Form::not_computed:
        if (step.needed && !is_float(step.result_type) && !has_pairs_of_halves(*step.source))
          return block_.stop({Unproved::not_followed, step.source->name()});
        return block_.make_up_results(step, lanes);
      case Form::access:
        return run_access(block_, step, lanes);
      case Form::warp_wide:
        return run_warp_wide(block_, step, lanes);
      case Form::matrix:
        return run_matrix(block_, step, lanes);
      case Form::special_register:
        return read_special_register(step, lanes);
      case Form::trap:
        block_.fault(Wrong::traps);
        return block_.stop(Wrong::traps);
      case Form::unsupported:
        return block_.stop({Unproved::not_followed, name_of(step)});
      default:
        return;
    }
  }

  void read_special_register(const Step& step, const Lanes& lanes) {
    using enum ptx::Special;
    const ptx::Operand& read = step.source->inputs[0];
    const bool is_mask = read.special >= lanemask_eq && read.special <= lanemask_gt;
    const bool is_size = read.text == "%dynamic_smem_size";
    if (!is_mask && !is_size && (step.needed || read.is(cluster)))
      return block_.stop({Unproved::not_followed, read.is(envreg) ? "a grid-wide barrier" : read.text});
    for (const std::uint32_t lane : lanes) {
      const std::uint32_t own = 1U << lane % kWarpSize;
      const std::uint32_t mask = (read.is(lanemask_lt) || read.is(lanemask_le) ? own - 1 : 0) |
                                 (read.is(lanemask_gt) || read.is(lanemask_ge) ? ~(own - 1) ^ own : 0) |
                                 (read.is(lanemask_lt) || read.is(lanemask_gt) ? 0 : own);
      block_.results[lane] = is_mask ? mask : is_size ? static_cast<std::uint64_t>(run_->shared_bytes) : 0;
    }
    block_.write(step.results[0], lanes);
  }

  void arrive(const Segment& segment, const Step& step, Split parts) {
    send(segment.next, std::move(parts.others));
    const bool has_count = step.inputs.size() > (step.results.empty() ? 1U : 2U);
    const bool waits = !step.source->has(ptx::Modifier::arrive);
    std::map<std::uint64_t, Lanes> by_barrier;
    const LaneReader id = block_.input(step, 0);
    if (!id.uniform()) {
      for (const std::uint32_t lane : parts.passing) by_barrier[id[lane] % 16].push_back(lane);
    } else if (!parts.passing.empty()) {
      by_barrier[id[0] % 16] = std::move(parts.passing);
    }
    for (auto& [number, lanes] : by_barrier) {
      Barrier& barrier = barriers_[number];
      barrier.count = has_count ? static_cast<std::uint32_t>(block_.input(step, 1)[lanes.front()]) : 0;
      for (std::size_t at = 0; has_count && at < lanes.size(); ++at)
        barrier.warps.insert(lanes[at] / kWarpSize);
      waits ? static_cast<void>(barrier.waiters.emplace_back(Waiter{&segment, std::move(lanes)}))
            : send(segment.next, std::move(lanes));
    }
  }

  /// No thread can go on, so a barrier that lacks its count now never gets it.
  void release_barriers() {
    const auto waited_at =
        std::ranges::count_if(barriers_, [](const auto& entry) { return !entry.second.waiters.empty(); });
    const auto released = std::erase_if(barriers_, [&](auto& entry) {
      const Barrier& barrier = entry.second;
      const bool is_met =
          barrier.count == 0 ? waited_at == 1 : barrier.count == barrier.warps.size() * kWarpSize;
      if (is_met) release(barrier);
      return is_met;
    });
    if (released > 0) block_.memory->pass_barrier();
    if (waited_at > 0 && ready_.empty()) {
      block_.fault(Wrong::barrier_count);
      block_.stop(Wrong::barrier_count);
    }
  }

  void release(const Barrier& barrier) {
    std::uint64_t arrived = 0;
    std::uint64_t count = 0;
    for (const auto& [segment, lanes] : barrier.waiters) {
      const Step& step = program_->steps[segment->end - 1];
      const bool is_aligned = step.source->has(ptx::Modifier::aligned);
      if (is_aligned && barrier.count == 0 && segment != barrier.waiters.front().segment)
        block_.fault(Wrong::divergent_barrier);
      arrived += lanes.size();
      for (std::size_t at = 0; !step.results.empty() && at < lanes.size(); ++at)
        count += ((block_.read(step.inputs.back())[lanes[at]] & 1) != 0) != step.negates_input ? 1 : 0;
    }
    for (const auto& [segment, lanes] : barrier.waiters) {
      if (const Step& step = program_->steps[segment->end - 1]; !step.results.empty()) {
        const ptx::Operation how = step.source->operation;
        const bool holds = how == ptx::Operation::bit_and ? count == arrived : count > 0;
        block_.results[lanes.front()] = how == ptx::Operation::popc ? count : holds ? 1 : 0;
        block_.write(step.results[0], lanes, true);
      }
      send(segment->next, lanes);
    }
  }

  BlockState block_;
  const BlockRun* run_;
  const Program* program_;
  Effects* effects_;
  std::map<int, Lanes> ready_;  ///< By segment.
  std::map<std::uint64_t, Barrier> barriers_;
};

}  // namespace

Effects run_blocks(const ExactProgram& exact, const BlockRun& run) {
  Effects effects;
  const auto threads = static_cast<std::uint32_t>(run.lone_thread ? 1 : run.block.threads());
  BlockMemory memory(exact.program.memory, {run.shared_bytes, exact.may_write, run.ranges}, effects.faults);
  for (const Index& place : run.blocks) {
    if (effects.stopped) break;
    memory.start_block();
    BlockRunner({&exact, &memory, &effects, threads}, run, place).run();
  }
  if (!effects.stopped) memory.finish(effects);
  effects.cost += kCellCost * static_cast<double>(memory.cells());
  return effects;
}

}  // namespace ubench
