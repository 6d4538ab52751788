// Writes the copies that an Interleaver has planned.

#include <algorithm>

#include "ubench/passes/interleave.hpp"

namespace ubench {

using namespace ptx;

class Interleaver::Emitter {
 public:
  Emitter(const Interleaver& plan, const Operand& index, int copies, Builder::Label restart, Builder& out)
      : plan_(&plan),
        code_(plan.code_),
        flow_(plan.flow_),
        copies_(copies),
        restart_(restart),
        out_(&out),
        indices_{index} {}

  void run() {
    for (int copy = 1; copy < copies_; ++copy)
      indices_.push_back(out_->compute("add.u32", {indices_[0], literal(copy)}));
    for (std::size_t block = 0; block < flow_->blocks.size(); ++block) labels_.push_back(out_->new_label());
    for (const int block : joint_blocks()) add_jointly(block);
  }

 private:
  /// Those that the copies reach together.
  std::set<int> joint_blocks() const {
    std::set<int> joint;
    for (std::vector<int> pending{0}; !pending.empty();) {
      const int block = pending.back();
      pending.pop_back();
      if (!joint.insert(block).second) continue;
      if (plan_->ways_[block] > Way::agree_or_restart) {
        pending.push_back(flow_->blocks[block].post_dominator);
      } else {
        std::ranges::copy(flow_->blocks[block].successors, std::back_inserter(pending));
      }
    }
    return joint;
  }

  int own_register(int reg, int copy) {
    if (copy == 0 || !plan_->is_own_register(reg)) return reg;
    const auto [entry, is_new] = registers_.try_emplace({reg, copy});
    if (is_new) entry->second = out_->function().add_register(out_->function().registers[reg]);
    return entry->second;
  }

  int own_variable(int index, int copy) {
    std::vector<Variable>& variables = out_->function().variables;
    if (copy == 0 || variables[index].space != StateSpace::local) return index;
    const auto [entry, is_new] = variables_.try_emplace({index, copy}, static_cast<int>(variables.size()));
    if (is_new) variables.emplace_back(variables[index]).is_module_scope = false;
    return entry->second;
  }

  Instruction copy_of(int at, int copy) {
    Instruction one = (*code_)[at];
    const auto rename = [&](Operand& leaf) {
      if (leaf.is_register()) leaf.index = own_register(leaf.index, copy);
      if (leaf.kind == Operand::Kind::variable) leaf.index = own_variable(leaf.index, copy);
    };
    for_each_leaf_in(one.results, rename);
    for_each_leaf_in(one.inputs, rename);
    if (one.is_guarded()) one.guard = own_register(one.guard, copy);
    substitute_special(one, Special::ctaid, plan_->axis_, indices_[copy]);
    return one;
  }

  /// Of the branch that ends the block, if it has a choice.
  Operand guard_of(const BasicBlock& block, int copy) {
    const Instruction& branch = (*code_)[block.end - 1];
    return Operand::of_register(own_register(branch.guard, copy), branch.is_guard_negated);
  }

  /// Where the block's instructions end, apart from its branch or the `ret`.
  int end_of_work(const BasicBlock& block) const {
    return (*code_)[block.end - 1].is({Opcode::bra, Opcode::ret}) ? block.end - 1 : block.end;
  }

  /// ptxas drops a jump to the next instruction.
  template <class LabelOf>
  void add_exits(const BasicBlock& block, int copy, const LabelOf& label_of) {
    if (block.successors.size() > 1) out_->jump(label_of(block.taken[0]), guard_of(block, copy));
    out_->jump(block.successors.empty() ? Builder::end() : label_of(block.successors.back()));
  }

  void add_jointly(int number) {
    const BasicBlock& block = flow_->blocks[number];
    out_->place(labels_[number]);
    for (int at = block.first, last = 0; at < end_of_work(block); at = last + 1) {
      const auto chain = plan_->carry_chains_.find(at);
      last = chain == plan_->carry_chains_.end() ? at : chain->second;
      for (int copy = 0; copy < (plan_->is_own(at) && (*code_)[at].opcode != Opcode::pragma ? copies_ : 1);
           ++copy) {
        for (int inside = at; inside <= last; ++inside) out_->add(copy_of(inside, copy));
      }
    }
    const Way way = plan_->ways_[number];
    if (way == Way::agree_or_restart) restart_unless_agreed(block);
    if (way <= Way::agree_or_restart) return add_exits(block, 0, [&](int to) { return labels_[to]; });
    if (way == Way::predicated) add_predicated(block);
    for (int copy = 0; way == Way::in_turn && copy < copies_; ++copy) add_turn(number, copy);
    out_->jump(labels_[block.post_dominator]);
  }

  void restart_unless_agreed(const BasicBlock& block) {
    const auto guard = [&](int copy) { return Operand::of_register(guard_of(block, copy).index); };
    Operand differs = out_->compute("xor.pred", {guard(0), guard(1)});
    for (int copy = 2; copy < copies_; ++copy)
      differs = out_->compute("or.pred", {differs, out_->compute("xor.pred", {guard(0), guard(copy)})});
    out_->jump(restart_, differs);
  }

  void add_predicated(const BasicBlock& block) {
    const int join = flow_->blocks[block.post_dominator].first;
    for (int inside = block.end; inside < join; ++inside) {
      for (int copy = 0; copy < copies_ && !(*code_)[inside].is_branch(); ++copy) {
        Instruction guarded = copy_of(inside, copy);
        if (!is_harmless(inside, join)) {
          guarded.guard = guard_of(block, copy).index;
          guarded.is_guard_negated = !guard_of(block, copy).is_negated;
        }
        out_->add(std::move(guarded));
      }
    }
  }

  /// Arithmetic whose result does not outlive its stretch needs no guard, which would cost a select.
  bool is_harmless(int at, int join) const {
    using enum Opcode;
    const DefUse& uses = plan_->info_->def_use();
    bool stays_inside = true;
    (*code_)[at].for_each_written([&](int reg) {
      stays_inside =
          stays_inside && uses.only_writer(reg) == at &&
          std::ranges::all_of(uses.readers[reg], [&](int reader) { return reader > at && reader < join; });
    });
    return stays_inside && (*code_)[at].is({add,     sub, mul, mad, fma, shl, shr,  bit_and, bit_or, bit_xor,
                                            bit_not, neg, abs, min, max, cvt, cvta, mov,     selp,   setp});
  }

  /// One copy alone, from a block's branch to its join.
  void add_turn(int number, int copy) {
    const BasicBlock& head = flow_->blocks[number];
    const std::vector<int> region = flow_->region(number);
    std::map<int, Builder::Label> labels{{head.post_dominator, out_->new_label()}};
    for (const int inside : region) labels[inside] = out_->new_label();
    const auto label_of = [&](int to) { return labels.at(to); };
    add_exits(head, copy, label_of);
    for (const int inside : region) {
      const BasicBlock& block = flow_->blocks[inside];
      out_->place(labels[inside]);
      for (int at = block.first; at < end_of_work(block); ++at) out_->add(copy_of(at, copy));
      add_exits(block, copy, label_of);
    }
    out_->place(labels[head.post_dominator]);
  }

  const Interleaver* plan_;
  const std::vector<Instruction>* code_;
  const ControlFlow* flow_;
  int copies_;
  Builder::Label restart_;
  Builder* out_;
  std::vector<Operand> indices_;        ///< By copy.
  std::vector<Builder::Label> labels_;  ///< By block, where the copies run it together.
  std::map<std::pair<int, int>, int> registers_;
  std::map<std::pair<int, int>, int> variables_;
};

void Interleaver::emit(const Operand& index, int copies, Builder::Label restart, Builder& out) const {
  Emitter(*this, index, copies, restart, out).run();
}

}  // namespace ubench
