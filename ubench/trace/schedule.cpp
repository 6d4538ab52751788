// How long a warp waits in each basic block, if the assembler moves loads as early as it may.

#include <algorithm>
#include <map>
#include <span>

#include "ubench/trace/program.hpp"

namespace ubench {
namespace {

bool is_global(const Step& step) {
  return step.is_access() && (step.space == Space::global || step.space == Space::generic);
}

/// Its rare cases are left to a subroutine, and ptxas moves no load above the call.
bool calls_slow_path(const Step& step) {
  if (step.op != Op::divide && step.op != Op::root && step.op != Op::reciprocal) return false;
  return is_float(step.type) ? step.source->rounding != ptx::Rounding::none : size_of(step.type) == 8;
}

/// Numbers the rounds of loads: a value of level n is there once the warp has waited n times.
class LoadRounds {
 public:
  LoadRounds(int registers, double most_words) : level_(registers), most_words_(most_words) {}

  int waited() const { return waited_; }
  /// The highest level of a load so far.
  int issued() const { return issued_; }
  void wait_for_all() { waited_ = std::max(waited_, issued_); }

  /// No later load starts before all that was waited for so far.
  void fence() {
    earliest_ = waited_;
    words_ = 0;
  }

  /// Returns the level of a global load, and 0 for any other step.
  int add(const Step& step) {
    int level = step.guard == kNone ? 0 : level_[step.guard];
    for (const int input : step.inputs) level = std::max(level, level_[input]);
    if (step.op != Op::move) waited_ = std::max(waited_, level);
    if (step.op == Op::barrier || calls_slow_path(step)) fence();
    if (step.op == Op::branch) earliest_ = std::max(earliest_, level);
    if (is_global(step) && step.op != Op::load) stored_ = std::max({stored_, level, earliest_});
    const bool is_load = is_global(step) && !step.results.empty();
    if (is_load) {
      if (words_ >= most_words_) {
        ++earliest_;
        words_ = 0;
      }
      words_ += std::max(step.bytes / 4, 1);
      // A load cannot pass a store that may alias it.
      level = 1 + std::max({level, earliest_, step.read_only ? 0 : stored_});
      issued_ = std::max(issued_, level);
    }
    for (const int result : step.results) level_[result] = level;
    return is_load ? level : 0;
  }

 private:
  std::vector<int> level_;
  double most_words_;
  int waited_ = 0;
  int issued_ = 0;
  int earliest_ = 0;
  int stored_ = 0;
  int words_ = 0;
};

void add_up_steps(const Program& program, BasicBlock& block, std::vector<double>& ready) {
  double longest = 0;
  for (int index = block.first; index < block.end; ++index) {
    const Step& step = program.steps[index];
    double depth = step.guard == kNone ? 0 : ready[step.guard];
    for (const int input : step.inputs) depth = std::max(depth, ready[input]);
    depth += step.cost[Effort::chain];
    for (const int result : step.results) ready[result] = depth;
    longest = std::max(longest, depth);
    block.cost.add(step.cost);
  }
  block.cost[Effort::chain] = longest;
  for (int index = block.first; index < block.end; ++index) {
    for (const int result : program.steps[index].results) ready[result] = 0;
  }
}

/// nvcc keeps every `__ldg`, and leaves it to ptxas to drop those of an address that was just loaded.
void merge_repeated_loads(Program& program, const BasicBlock& block) {
  std::map<int, std::vector<const Step*>> by_address;
  for (Step& step : std::span(program.steps).subspan(block.first, block.end - block.first)) {
    if (step.op == Op::load && step.read_only && step.guard == kNone) {
      std::vector<const Step*>& earlier = by_address[step.inputs[0]];
      step.repeats_load = std::ranges::any_of(earlier, [&](const Step* one) {
        return one->offset == step.offset && one->source->spelling == step.source->spelling;
      });
      if (step.repeats_load) {
        step.cost = {};
      } else {
        earlier.push_back(&step);
      }
    }
    for (const int result : step.results) by_address.erase(result);
  }
}

/// Whether an address or a branch of one trip is what the trip before loaded.
bool chases_loads(const Program& program, const Loop& loop) {
  return std::ranges::any_of(loop.carried, [&](int carried) { return is_global(program.steps[carried]); });
}

/// ptxas unrolls a short counted loop further, which saves counting and lets more loads overlap.
void unroll(const Program& program, const Loop& loop, BasicBlock& body, const Architecture& architecture) {
  const std::span steps(program.steps.begin() + body.first, program.steps.begin() + body.end);
  if (body.taken != loop.header || loop.exit_compares.size() != 1 ||
      body.cost[Effort::issue] > architecture.unrolled_instructions ||
      std::ranges::any_of(steps, &Step::keeps_loop_rolled) ||
      is_float(program.steps[loop.exit_compares[0]].type))
    return;
  const double saved = 1 - 1 / std::max(architecture.unrolling, 1.0);
  Work counting = steps.back().cost;
  counting.add(program.steps[loop.exit_compares[0]].cost);
  for (const int carried : loop.carried) {
    if (program.steps[carried].op == Op::add || program.steps[carried].op == Op::move)
      counting.add(program.steps[carried].cost);
  }
  counting[Effort::chain] = 0;
  body.cost.add(counting, -saved);
  int words = 0;
  bool stores = false;
  bool may_alias = false;
  for (const Step& step : steps) {
    if (!is_global(step)) continue;
    stores = stores || step.op != Op::load;
    may_alias = may_alias || (step.op == Op::load && !step.read_only);
    words += step.op == Op::load ? std::max(step.bytes / 4, 1) : 0;
  }
  if (!(stores && may_alias) && !chases_loads(program, loop))
    body.cost[Effort::load_rounds] *= std::clamp(words / architecture.words_in_flight, 1 - saved, 1.0);
}

/// Gives each round of loads to a block.
class RoundLedger {
 public:
  explicit RoundLedger(Program& program) : program_(&program) {}

  /// A loop waits for its own loads on every trip, though the first trip's join a round from before it.
  void note_issued(int block, int level) {
    issuers_.resize(std::max<std::size_t>(issuers_.size(), level), block);
    int& issuer = issuers_[level - 1];
    if (!program_->inside(issuer, program_->blocks[block].loop)) issuer = block;
  }

  /// A load is waited for once, whichever branch or loop is the first to use it, so the round is that of the
  /// block that issued it.
  void charge(int block, int from_level, int to_level) {
    for (int level = from_level; level < to_level; ++level) {
      const int issuer = issuers_[level];
      int above = block;
      while (above != kNone && above != issuer) above = program_->blocks[above].dominator;
      const bool is_shared = above == issuer && program_->inside(block, program_->blocks[issuer].loop);
      ++program_->blocks[is_shared ? issuer : block].cost[Effort::load_rounds];
    }
  }

 private:
  Program* program_;
  std::vector<int> issuers_;  ///< By level less one.
};

}  // namespace

void cost_blocks(Program& program, const Architecture& architecture) {
  std::vector<double> ready(program.registers);
  LoadRounds rounds(program.registers, architecture.words_in_flight);
  RoundLedger ledger(program);
  std::vector<int> waited_before(program.blocks.size());
  std::vector<int> issued_before(program.blocks.size());
  const BasicBlock* previous = nullptr;
  for (const int index : program.order) {
    BasicBlock& block = program.blocks[index];
    merge_repeated_loads(program, block);
    add_up_steps(program, block, ready);
    const auto is_short = [&](const BasicBlock& some) {
      return some.cost[Effort::issue] <= architecture.predicated_instructions;
    };
    const bool joined =
        previous != nullptr && previous->loop == block.loop && (is_short(*previous) || is_short(block));
    if (!joined) rounds.fence();
    waited_before[index] = rounds.waited();
    issued_before[index] = rounds.issued();
    for (int at = block.first; at < block.end; ++at) {
      if (const int level = rounds.add(program.steps[at]); level > 0) ledger.note_issued(index, level);
    }
    // The next trip needs what this one loaded last.
    if (block.loop != kNone && block.taken == program.loops[block.loop].header &&
        chases_loads(program, program.loops[block.loop]) &&
        rounds.waited() - waited_before[block.taken] < rounds.issued() - issued_before[block.taken])
      rounds.wait_for_all();
    ledger.charge(index, waited_before[index], rounds.waited());
    previous = &block;
  }
  for (const Loop& loop : program.loops) unroll(program, loop, program.blocks[loop.header], architecture);
}

}  // namespace ubench
