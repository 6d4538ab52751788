// Which block of the PTX each machine instruction runs with.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "ubench/base/statistics.hpp"
#include "ubench/trace/machine_code.hpp"

namespace ubench {
namespace {

bool is_one_of(const SassInstruction& instruction, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, instruction.name()) != names.end();
}

bool ends_machine_block(const SassInstruction& instruction) {
  return is_one_of(instruction, {"BRA", "BRX", "EXIT", "RET", "CALL"});
}

/// ptxas moves arithmetic between blocks, but these only by predicating them.
bool is_pinned(const SassInstruction& instruction) {
  if (instruction.is_predicated) return is_one_of(instruction, {"BRA", "EXIT"});
  return is_one_of(instruction, {"LDG", "STG", "LD", "ST", "LDS", "STS", "ATOM", "ATOMG", "ATOMS", "RED",
                                 "REDG", "BAR", "SHFL", "CALL"});
}

/// Whether ptxas makes exactly one such instruction of the step, so that their number is that of the unrolled
/// copies.
bool counts_copies(const SassInstruction& instruction, const Step& step) {
  if (step.is_access()) return is_one_of(instruction, {"LDG", "STG", "LD", "ST", "ATOMG", "RED", "REDG"});
  return is_float(step.type) && step.op >= Op::add && step.op <= Op::multiply_add &&
         is_one_of(instruction, {"FFMA", "FADD", "FMUL", "DFMA", "DADD", "DMUL"});
}

/// The PTX's blocks and loops, by line. A function that is called twice is known by its first call.
class PtxLines {
 public:
  explicit PtxLines(const Program& program) : program_(&program) {
    for (const int block : program.order) {
      for (int step = program.blocks[block].first; step < program.blocks[block].end; ++step) {
        if (program.steps[step].line > 0) places_.try_emplace(program.steps[step].line, step, block);
      }
    }
  }

  bool has(int line) const { return places_.contains(line); }
  const Step& step(int line) const { return program_->steps[places_.at(line).first]; }
  int block(int line) const { return places_.at(line).second; }

  /// The first line of the same function in the same block, which stands for that block.
  int leader(int line) const {
    const int function = step(line).function;
    for (int at = program_->blocks[block(line)].first;; ++at) {
      if (program_->steps[at].function == function) return program_->steps[at].line;
    }
  }

  /// The last line of the block that every way to this one's passes, or 0 if that is another function's.
  int line_above(int line) const {
    const int above = program_->blocks[block(line)].dominator;
    if (above == kNone) return 0;
    const Step& last = program_->steps[program_->blocks[above].end - 1];
    return last.function == step(line).function ? last.line : 0;
  }

  /// The loops of its own function that hold the line, by their first lines, the innermost first.
  std::vector<int> loops(int line) const {
    std::vector<int> firsts;
    for (int loop = program_->blocks[block(line)].loop; loop != kNone; loop = program_->loops[loop].parent) {
      const Step& first = program_->steps[program_->blocks[program_->loops[loop].header].first];
      if (first.function == step(line).function) firsts.push_back(first.line);
    }
    return firsts;
  }

 private:
  const Program* program_;
  std::map<int, std::pair<int, int>> places_;  ///< The step and the block.
};

/// Instructions from `first` up to `end`.
struct Stretch {
  int first = 0;
  int end = 0;

  bool holds(int at) const { return first <= at && at < end; }
  int size() const { return end - first; }
};

class Placer {
 public:
  Placer(const Program& program, const Sass& code)
      : ptx_(program), code_(code), kept_(code.size(), true), placements_(code.size()) {}

  std::vector<Placement> run() && {
    split_into_blocks();
    drop_slow_paths();
    match_loops();
    drop_remainders();
    count_copies();
    int previous = 0;
    for (const Stretch& block : blocks_) {
      const int home = home_of(block, previous);
      for (int at = block.first; at < block.end && home > 0; ++at) {
        if (!kept_[at]) continue;
        Placement& placement = placements_[at];
        placement.line = previous = home;
        placement.share = 1 / copies(home);
        if (may_run_in(code_[at].ptx_line, placement.loop))
          placement.own_share = 1 / copies(code_[at].ptx_line);
      }
    }
    return std::move(placements_);
  }

 private:
  int size() const { return static_cast<int>(code_.size()); }

  void split_into_blocks() {
    std::set<int> starts{0, size()};
    for (int at = 0; at < size(); ++at) {
      if (ends_machine_block(code_[at])) starts.insert(at + 1);
      if (code_[at].target >= 0) starts.insert(code_[at].target);
      if (code_[at].is_predicated && ends_machine_block(code_[at]) && ptx_.has(code_[at].ptx_line))
        branching_.insert(ptx_.block(code_[at].ptx_line));
    }
    for (auto start = starts.begin(); *start != size(); ++start)
      blocks_.push_back({*start, *std::next(start)});
  }

  void drop(Stretch stretch) { std::fill(kept_.begin() + stretch.first, kept_.begin() + stretch.end, false); }

  /// A division tries its fast path, and branches around a call for the rest. What follows the last exit is
  /// padding.
  void drop_slow_paths() {
    for (const Stretch& block : blocks_) {
      const SassInstruction& last = code_[block.end - 1];
      const bool is_skipped = block.first > 0 && code_[block.first - 1].is_predicated &&
                              code_[block.first - 1].name() == "BRA" &&
                              code_[block.first - 1].ptx_line == last.ptx_line;
      const bool calls_builtin = last.name() == "CALL" && last.target >= 0 && code_[last.target].is_builtin;
      if (last.is_builtin || (calls_builtin && is_skipped) || last.target == block.end - 1) drop(block);
    }
    for (int at = 0; at < size(); ++at) kept_[at] = kept_[at] && code_[at].name() != "NOP";
  }

  /// A branch backwards closes a version of the PTX loop that its line is in.
  void match_loops() {
    std::map<std::pair<int, int>, int> ends;  // By PTX loop and first instruction.
    for (int at = 0; at < size(); ++at) {
      const SassInstruction& branch = code_[at];
      if (!kept_[at] || branch.name() != "BRA" || branch.target < 0 || branch.target > at ||
          !ptx_.has(branch.ptx_line) || !leads_to(branch.target, at))
        continue;
      if (const int loop = loop_closed_by({branch.target, at + 1})) ends[{loop, branch.target}] = at + 1;
    }
    for (const auto& [start, end] : ends) {
      const auto [loop, first] = start;
      versions_.emplace_back(loop, Stretch{first, end});
    }
    // Outer loops first. A version inside one that was dropped cannot be the usual one.
    std::ranges::sort(versions_, std::greater{}, [](const auto& version) { return version.second.size(); });
    for (const auto& [loop, stretch] : versions_) {
      if (!kept_[stretch.end - 1]) continue;
      const auto [usual, is_first] = usual_.try_emplace(loop, stretch);
      if (is_first) {
        for (int at = stretch.first; at < stretch.end; ++at) placements_[at].loop = loop;
      } else if (!usual->second.holds(stretch.first)) {
        drop(stretch);
      }
    }
  }

  /// Whether control can get from one to the other. Code that is laid out after the exit also jumps
  /// backwards.
  bool leads_to(int from, int to) const {
    std::vector<bool> is_reached(to - from + 2);
    is_reached[0] = true;
    for (int at = from; at < to; ++at) {
      const SassInstruction& one = code_[at];
      if (!is_reached[at - from]) continue;
      if (one.is_predicated || !is_one_of(one, {"BRA", "EXIT", "RET"})) is_reached[at + 1 - from] = true;
      if (one.name() == "BRA" && one.target > at && one.target <= to) is_reached[one.target - from] = true;
    }
    return is_reached[to - from];
  }

  /// 0 for a loop of ptxas's own, such as one that retries an atomic.
  int loop_closed_by(Stretch stretch) const {
    const int line = code_[stretch.end - 1].ptx_line;
    const std::vector<int> loops = ptx_.loops(line);
    return loops.empty() || ptx_.step(line).op != Op::branch ? 0 : loops.front();
  }

  /// The innermost loop around the line that is still one in the machine code.
  int rolled_loop(int line) const {
    for (const int loop : ptx_.loops(line)) {
      if (usual_.contains(loop)) return loop;
    }
    return 0;
  }

  bool may_run_in(int line, int loop) const {
    if (!ptx_.has(line)) return false;
    const int own = rolled_loop(line);
    const int function = ptx_.step(line).function;
    // A function may have been inlined into its caller's loop.
    return own == loop || (own == 0 && function != ptx_.step(loop).function && ptx_.step(line).is_called);
  }

  /// The trips that an unrolled loop leaves over are further copies of its instructions, outside it.
  void drop_remainders() {
    std::set<std::pair<int, std::string_view>> in_loops;
    const auto is_outside = [&](int at) {
      const int line = code_[at].ptx_line;
      return ptx_.has(line) && rolled_loop(line) != 0 && !usual_.at(rolled_loop(line)).holds(at);
    };
    for (int at = 0; at < size(); ++at) {
      if (kept_[at] && !is_outside(at)) in_loops.emplace(code_[at].ptx_line, code_[at].name());
    }
    for (int at = 0; at < size(); ++at) {
      if (is_outside(at) && in_loops.contains({code_[at].ptx_line, code_[at].name()})) kept_[at] = false;
    }
  }

  void count_copies() {
    std::map<int, double> exact;
    std::map<int, double> all;
    for (int at = 0; at < size(); ++at) {
      const int line = code_[at].ptx_line;
      if (!kept_[at] || !may_run_in(line, placements_[at].loop)) continue;
      const Step& step = ptx_.step(line);
      if (counts_copies(code_[at], step)) ++exact[line];
      if (step.op > Op::unpack && step.op < Op::load)
        all[line] += 1 / std::max(step.cost[Effort::issue], 1.0);
    }
    for (const auto& [line, count] : exact) {
      exact_by_block_[ptx_.leader(line)].push_back(count);
      exact_by_loop_[rolled_loop(line)].push_back(count);
    }
    for (const auto& [line, count] : all) rough_by_block_[ptx_.leader(line)].push_back(count);
  }

  /// How many the usual path has of the line's block.
  double copies(int line) const {
    const int leader = ptx_.leader(line);
    const std::vector<int> loops = ptx_.loops(line);
    const auto typical = [](const std::vector<double>& counts) {
      return std::max(std::round(median(counts)), 1.0);
    };
    if (exact_by_block_.contains(leader)) return typical(exact_by_block_.at(leader));
    if (loops.empty() && !ptx_.step(line).is_called) return 1;
    if (!loops.empty() && exact_by_loop_.contains(loops.front()))
      return typical(exact_by_loop_.at(loops.front()));
    return rough_by_block_.contains(leader) ? typical(rough_by_block_.at(leader)) : 1;
  }

  /// The PTX block that most of a machine block's instructions come from. If all were hoisted, it is the
  /// previous one's.
  int home_of(Stretch block, int previous) const {
    constexpr int kPinnedVotes = 100;
    const int loop = placements_[block.first].loop;
    std::map<int, int> votes;
    for (int at = block.first; at < block.end; ++at) {
      const SassInstruction& one = code_[at];
      if (kept_[at] && may_run_in(one.ptx_line, loop))
        votes[ptx_.leader(one.ptx_line)] += is_pinned(one) ? kPinnedVotes : one.is_predicated ? 0 : 1;
    }
    if (votes.empty()) return may_run_in(previous, loop) ? previous : loop;
    int home = std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })->first;
    // Where a branch has become predicates, both of its sides run with the block that had it.
    for (int above = ptx_.line_above(home); above > 0 && !branching_.contains(ptx_.block(above)) &&
                                            votes.contains(ptx_.leader(above)) && ptx_.leader(above) != home;
         above = ptx_.line_above(home))
      home = ptx_.leader(above);
    return home;
  }

  PtxLines ptx_;
  std::span<const SassInstruction> code_;
  std::vector<bool> kept_;  ///< By instruction, whether it is on the usual path.
  std::vector<Placement> placements_;
  std::vector<Stretch> blocks_;
  std::set<int> branching_;  ///< The PTX blocks whose branch is still one.
  std::vector<std::pair<int, Stretch>> versions_;
  std::map<int, Stretch> usual_;  ///< By PTX loop.
  std::map<int, std::vector<double>> exact_by_block_;
  std::map<int, std::vector<double>> exact_by_loop_;
  std::map<int, std::vector<double>> rough_by_block_;
};

}  // namespace

std::vector<Placement> place_machine_code(const Program& program, const Sass& code) {
  return Placer(program, code).run();
}

}  // namespace ubench
