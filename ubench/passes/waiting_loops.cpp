#include "ubench/passes/waiting_loops.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace ubench {
namespace {

using namespace ptx;

/// Whether the compiler must read it anew each time, as a value that another block may change.
bool polls(const Instruction& load, bool is_fenced) {
  using enum Modifier;
  if (!loads_memory(load) || load.space == StateSpace::shared || load.space == StateSpace::local)
    return false;
  return load.opcode == Opcode::atom || (is_fenced && !load.has(nc)) ||
         std::ranges::any_of(std::array{is_volatile, relaxed, acquire, cg, cv},
                             [&](Modifier one) { return load.has(one); });
}

/// The loop that a branch controls: the blocks that it decides on, which include its own.
class BranchLoop {
 public:
  BranchLoop(const KernelInfo& code, int block)
      : info_(&code),
        code_(&code.function().instructions),
        flow_(&code.control_flow()),
        block_(block),
        members_(flow_->decided_by(block)) {}

  const Instruction* waiting_load() const {
    const bool is_fenced =
        std::ranges::any_of(members_, [&](int at) { return (*code_)[at].kind() == OpcodeClass::fence; });
    for (const int load : members_) {
      if (!polls((*code_)[load], is_fenced)) continue;
      const Uniformity reach = info_->spread(
          {.own = [load](int at) -> Sources { return at == load ? 1 : 0; }, .through_memory = true});
      if (reach.of_instruction[flow_->blocks[block_].end - 1] != 0 && !is_retry(load)) return &(*code_)[load];
    }
    return nullptr;
  }

 private:
  /// The registers to which the loop writes only the result of `source`, or copies of it.
  std::set<int> copies_of(int source) const {
    std::set<int> copies;
    for (const int at : members_) {
      const Instruction& one = (*code_)[at];
      if ((at == source || one.opcode == Opcode::mov) && one.results[0].is_register())
        copies.insert(one.results[0].index);
    }
    for (std::size_t before = 0; std::exchange(before, copies.size()) != copies.size();) {
      for (const int at : members_) {
        const Instruction& one = (*code_)[at];
        if (at != source && !(one.opcode == Opcode::mov && holds(copies, one.inputs[0])))
          one.for_each_written([&](int reg) { copies.erase(reg); });
      }
    }
    return copies;
  }

  static bool holds(const std::set<int>& registers, const Operand& operand) {
    return operand.is_register() && registers.contains(operand.index);
  }

  bool ends_on_success(int at, int swap, const std::set<int>& seen) const {
    const Instruction& branch = (*code_)[at];
    const int writer = branch.opcode == Opcode::bra && branch.is_guarded()
                           ? info_->def_use().only_writer(branch.guard)
                           : kNone;
    if (writer == kNone) return false;
    const Instruction& test = (*code_)[writer];
    const bool is_equal = test.comparison == Comparison::eq;
    if (test.opcode != Opcode::setp || (!is_equal && test.comparison != Comparison::ne) ||
        test.inputs.size() != 2 || test.results.size() != 1 || !holds(seen, test.inputs[0]) ||
        !holds(seen, test.inputs[1]))
      return false;
    const BasicBlock& block = flow_->blocks[flow_->block_of[at]];
    const int next = is_equal != branch.is_guard_negated ? block.taken[0] : block.next;
    return !flow_->reached_from({next}, flow_->blocks[block_].post_dominator)[flow_->block_of[swap]];
  }

  /// A compare-and-swap that expects what it last saw, in a loop that ends once it succeeds, waits for
  /// nobody.
  bool is_retry(int swap) const {
    if ((*code_)[swap].operation != Operation::cas) return false;
    const std::set<int> seen = copies_of(swap);
    return holds(seen, (*code_)[swap].inputs[1]) &&
           std::ranges::any_of(members_, [&](int at) { return ends_on_success(at, swap, seen); });
  }

  const KernelInfo* info_;
  const std::vector<Instruction>* code_;
  const ControlFlow* flow_;
  int block_;
  std::vector<int> members_;
};

}  // namespace

bool loads_memory(const ptx::Instruction& instruction) {
  return instruction.is({Opcode::ld, Opcode::ldu, Opcode::atom, Opcode::tex, Opcode::tld4, Opcode::suld}) &&
         instruction.space != StateSpace::param && instruction.space != StateSpace::constant;
}

const ptx::Instruction* find_waiting_load(const KernelInfo& code) {
  const ControlFlow& flow = code.control_flow();
  for (const int block : flow.order) {
    if (flow.blocks[block].successors.size() < 2 || flow.blocks[block].loop == kNone) continue;
    if (!std::ranges::binary_search(flow.region(block), block)) continue;
    if (const Instruction* load = BranchLoop(code, block).waiting_load()) return load;
  }
  return nullptr;
}

}  // namespace ubench
