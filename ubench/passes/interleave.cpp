#include "ubench/passes/interleave.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ubench/passes/waiting_loops.hpp"

namespace ubench {
namespace {

using namespace ptx;

/// A longer stretch is worth the branch around it.
constexpr int kMostPredicated = 40;
/// The trips that a loop is taken to make, in weighing its instructions.
constexpr double kTripsOfLoop = 16;

/// To memory other than the thread's own.
bool stores_memory(const Instruction& one) {
  return one.is({Opcode::st, Opcode::atom, Opcode::red, Opcode::sust, Opcode::sured, Opcode::call}) &&
         one.space != StateSpace::local;
}

bool names_local_memory(const Function& function, const Instruction& one) {
  return any_leaf(one.inputs, [&](const Operand& leaf) {
    return leaf.kind == Operand::Kind::variable && function.variables[leaf.index].space == StateSpace::local;
  });
}

}  // namespace

Interleaver::Interleaver(const KernelInfo& code, int axis)
    : info_(&code),
      code_(&code.function().instructions),
      flow_(&code.control_flow()),
      axis_(axis),
      ways_(flow_->blocks.size(), Way::together) {
  std::vector<int> storing;
  for (int at = 0; const Instruction& one : *code_) {
    if (stores_memory(one)) storing.push_back(flow_->block_of[at]);
    is_seed_.push_back(reads_special(one, Special::ctaid, axis) || names_local_memory(code.function(), one) ||
                       (stores_memory(one) && one.opcode != Opcode::st) || one.has(Modifier::is_volatile));
    if (one.opcode == Opcode::brx) is_possible_ = false;
    ++at;
  }
  for (const int block : flow_->order) {
    if (flow_->blocks[block].post_dominator == kNone && !flow_->blocks[block].may_end) is_possible_ = false;
  }
  follows_store_ = flow_->reached_from(storing);
  find_carry_chains();
  do {
    spread_ownership();
  } while (is_possible_ && classify_branches());
}

void Interleaver::find_carry_chains() {
  for (const BasicBlock& block : flow_->blocks) {
    int first = kNone;
    for (int at = block.first; at < block.end; ++at) {
      const Instruction& one = (*code_)[at];
      if (one.reads_carry() && first == kNone) is_possible_ = false;
      if (!one.reads_carry() && !one.sets_carry()) continue;
      if (first == kNone) first = at;
      carry_chains_[first] = at;
    }
  }
  for (const auto& [first, last] : carry_chains_)
    std::fill(is_seed_.begin() + first, is_seed_.begin() + last + 1, true);
}

/// Every writer of a register that each copy has for itself runs for each copy.
void Interleaver::spread_ownership() {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    own_ = info_->spread(
        {.own = [&](int at) -> Sources { return is_seed_[at] ? 1 : 0; }, .through_branches = false});
    for (int at = 0; at < std::ssize(*code_); ++at) {
      (*code_)[at].for_each_written([&](int reg) {
        if (is_own_register(reg) && !is_own(at)) is_seed_[at] = has_grown = true;
      });
    }
  }
}

bool Interleaver::is_straight(int block) const {
  const BasicBlock& head = flow_->blocks[block];
  const int join = flow_->blocks[head.post_dominator].first;
  if (head.taken[0] != head.post_dominator || join < head.end || join - head.end >= kMostPredicated)
    return false;
  for (int at = head.end; at < join; ++at) {
    const Instruction& one = (*code_)[at];
    bool writes_guard = false;
    one.for_each_written(
        [&](int reg) { writes_guard = writes_guard || reg == (*code_)[head.end - 1].guard; });
    // An inlined function's last `ret` goes to the next instruction.
    const bool jumps = one.is_branch() && one.targets[0] != at + 1;
    if (jumps || one.is_guarded() || carry_chains_.contains(at) || one.opcode == Opcode::pragma ||
        writes_guard)
      return false;
  }
  return true;
}

/// Returns whether more has become each copy's own.
bool Interleaver::classify_branches() {
  const auto loads_own = [&](int at) -> Sources {
    return is_own(at) && (loads_memory((*code_)[at]) || (*code_)[at].opcode == Opcode::call) ? 1 : 0;
  };
  const Uniformity from_data = info_->spread({.own = loads_own, .through_branches = false});
  bool has_grown = false;
  for (const int block : flow_->order) {
    const int branch = flow_->blocks[block].end - 1;
    if (flow_->blocks[block].successors.size() < 2 || !is_own(branch) || ways_[block] > Way::agree_or_restart)
      continue;
    const std::vector<int> region = flow_->decided_by(block);
    const bool may_restart = !follows_store_[block] && from_data.of_instruction[branch] == 0;
    const bool guards_store =
        std::ranges::any_of(region, [&](int inside) { return stores_memory((*code_)[inside]); });
    ways_[block] = is_straight(block) && !(may_restart && guards_store) ? Way::predicated
                   : may_restart                                        ? Way::agree_or_restart
                                                                        : Way::in_turn;
    if (ways_[block] == Way::agree_or_restart) continue;
    for (const int inside : region) is_seed_[inside] = true;
    has_grown = true;
  }
  return has_grown;
}

Repetition Interleaver::repetition() const {
  std::vector<bool> is_serial(code_->size());
  for (const int number : flow_->order) {
    const BasicBlock& block = flow_->blocks[number];
    // Copies that must agree at every trip of a loop seldom do.
    if (ways_[number] == Way::agree_or_restart && flow_->blocks[block.taken[0]].position <= block.position)
      return {1, 1};
    if (ways_[number] != Way::in_turn) continue;
    for (const int inside : flow_->decided_by(number)) is_serial[inside] = true;
  }
  double all = 0;
  double own = 0;
  double loads = 0;
  double serial = 0;
  for (int at = 0; at + 1 < std::ssize(*code_); ++at) {
    const Instruction& one = (*code_)[at];
    // ptxas makes nothing of these.
    if (one.is_call_glue || one.is({Opcode::mov, Opcode::cvta}) || one.space == StateSpace::param) continue;
    const int loop = flow_->blocks[flow_->block_of[at]].loop;
    const double weight = std::pow(kTripsOfLoop, loop == kNone ? 0 : std::min(flow_->loops[loop].depth, 3));
    all += weight;
    own += is_own(at) ? weight : 0;
    if (!loads_memory(one) || one.space == StateSpace::local) continue;
    loads += weight;
    serial += is_serial[at] ? weight : 0;
  }
  return {all > 0 ? own / all : 1, loads > 0 ? serial / loads : 0};
}

}  // namespace ubench
