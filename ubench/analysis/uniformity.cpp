#include "ubench/analysis/uniformity.hpp"

#include <set>

#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {
namespace {

Sources sources_of(const Operand& special) {
  switch (special.special) {
    case Special::tid:
      return kTid << special.axis;
    case Special::ntid:
      return kNtid << special.axis;
    case Special::ctaid:
      return kCtaid << special.axis;
    case Special::nctaid:
      return kNctaid << special.axis;
    default:
      return kThreadState;
  }
}

bool may_be_on_chip(const Instruction& access) {
  return access.space == StateSpace::generic || access.space == StateSpace::shared ||
         access.space == StateSpace::local;
}

bool add_sources(Sources& to, Sources more) {
  const Sources before = to;
  return (to |= more) != before;
}

class Spreader {
 public:
  Spreader(const KernelInfo& info, const Spreading& rules)
      : code_(&info.function().instructions),
        flow_(&info.control_flow()),
        def_use_(&info.def_use()),
        liveness_(&info.liveness()),
        rules_(&rules) {}

  Uniformity run() && {
    out_.of_register.resize(def_use_->readers.size());
    out_.of_instruction.resize(code_->size());
    out_.of_block.resize(flow_->blocks.size());
    for (int at = 0; at < std::ssize(*code_); ++at) reach(at, rules_->own(at));
    while (!pending_.empty()) {
      const int at = pending_.extract(pending_.begin()).value();
      const Instruction& instruction = (*code_)[at];
      const Sources sources = out_.of_instruction[at];
      instruction.for_each_written([&](int reg) { mark(reg, sources); });
      pass_on_state(at, sources);
      const bool decides = instruction.is_branch() || instruction.ends_thread();
      if (rules_->through_branches && decides) spread_from_branch(flow_->block_of[at], sources);
    }
    return std::move(out_);
  }

 private:
  void reach(int at, Sources sources) {
    if (add_sources(out_.of_instruction[at], sources)) pending_.insert(at);
  }

  void mark(int reg, Sources sources) {
    if (!add_sources(out_.of_register[reg], sources)) return;
    for (const int reader : def_use_->readers[reg])
      reach(reader, rules_->passes ? sources & rules_->passes(reader) : sources);
  }

  /// The carry flag and on-chip memory each count as one register.
  void pass_on_state(int at, Sources sources) {
    const Instruction& instruction = (*code_)[at];
    const bool stores =
        instruction.is({Opcode::st, Opcode::atom, Opcode::red}) && may_be_on_chip(instruction);
    const bool changes_carry = instruction.sets_carry() && add_sources(carry_, sources);
    const bool changes_memory = rules_->through_memory && stores && add_sources(memory_, sources);
    for (int other = 0; (changes_carry || changes_memory) && other < std::ssize(*code_); ++other) {
      const Instruction& reader = (*code_)[other];
      if (reader.reads_carry()) reach(other, carry_);
      if (reader.is({Opcode::ld, Opcode::atom}) && may_be_on_chip(reader)) reach(other, memory_);
    }
  }

  /// The registers that are live where threads may meet that took different ways from the block.
  std::set<int> live_at_joins(const BasicBlock& block) const {
    std::vector<int> ways(flow_->blocks.size());
    std::set<int> live;
    for (const int start : block.successors) {
      const std::vector<bool> is_reached = flow_->reached_from({start}, block.post_dominator);
      for (std::size_t other = 0; other < ways.size(); ++other) {
        if (is_reached[other] && ++ways[other] == 2)
          live.insert(liveness_->live_in[other].begin(), liveness_->live_in[other].end());
      }
    }
    return live;
  }

  void spread_from_branch(int block, Sources sources) {
    const std::set<int> live = live_at_joins(flow_->blocks[block]);
    for (const int inside : flow_->region(block)) {
      out_.of_block[inside] |= sources;
      for (int at = flow_->blocks[inside].first; at < flow_->blocks[inside].end; ++at) {
        (*code_)[at].for_each_written([&](int reg) {
          if (live.contains(reg)) mark(reg, sources);
        });
        pass_on_state(at, sources);
      }
    }
  }

  const std::vector<Instruction>* code_;
  const ControlFlow* flow_;
  const DefUse* def_use_;
  const Liveness* liveness_;
  const Spreading* rules_;
  Uniformity out_;
  std::set<int> pending_;
  Sources carry_ = 0;
  Sources memory_ = 0;
};

}  // namespace

Sources own_sources(const Instruction& instruction) {
  Sources sources = instruction.is_understood ? 0U : kThreadState;
  for_each_leaf_in(instruction.inputs, [&](const Operand& leaf) {
    if (leaf.kind == Operand::Kind::special) sources |= sources_of(leaf);
  });
  switch (instruction.kind()) {
    case OpcodeClass::load:
      if (instruction.space == StateSpace::param || instruction.space == StateSpace::constant) return sources;
      // A generic address may be one in local memory.
      return sources | kMemory |
             (instruction.space == StateSpace::local || instruction.space == StateSpace::generic
                  ? kThreadState
                  : 0U);
    case OpcodeClass::texture_read:
    case OpcodeClass::barrier:
      return sources | kMemory;
    case OpcodeClass::atomic:
    case OpcodeClass::warp_wide:
      return sources | kMemory | kThreadState;
    default:
      return instruction.opcode == Opcode::call ? sources | kMemory | kThreadState : sources;
  }
}

}  // namespace ubench::ptx

ubench::ptx::Uniformity ubench::KernelInfo::spread(const ptx::Spreading& rules) const {
  return ptx::Spreader(*this, rules).run();
}
