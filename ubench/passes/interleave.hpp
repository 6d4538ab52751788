#pragma once

#include <map>
#include <set>

#include "ubench/analysis/kernel_info.hpp"
#include "ubench/passes/builder.hpp"

namespace ubench {

/// Of all the copies together. More outgrow the instruction cache, and take ptxas seconds.
inline constexpr std::size_t kMostUnrolledInstructions = 4000;

/// How much of a kernel is done anew for the next block along an axis. Instructions count by their depth in
/// loops.
struct Repetition {
  double instructions = 1;  ///< The share that depends on the block's index.
  double serial_loads = 0;  ///< The share of loads that cannot be issued together with the next block's.
};

/// Runs the same thread of several blocks in lock step. Each copy keeps its own order, so this is right
/// whatever aliases what within a thread. The threads must not cooperate.
///
/// What does not depend on the block is done once. Where the copies may take different branches:
///  - before any store, a branch on the index alone is taken together, or else the thread starts again in
///    the rolled loop;
///  - a short straight stretch is predicated;
///  - anything else is run by one copy after another, up to where its paths join.
class Interleaver {
 public:
  /// The copies differ in `blockIdx` along `axis`. The code must have one end, and outlive this object.
  Interleaver(const KernelInfo& code, int axis);

  /// Not with jump tables, endless loops, or a carry flag that lives across a branch.
  bool is_possible() const { return is_possible_; }
  Repetition repetition() const;

  /// Adds the copies for `index` and the values after it. They end by a jump to the builder's end.
  void emit(const ptx::Operand& index, int copies, Builder::Label restart, Builder& out) const;

 private:
  enum class Way : std::uint8_t { together, agree_or_restart, predicated, in_turn };
  class Emitter;

  bool is_own(int at) const { return own_->of_instruction[at] != 0; }
  bool is_own_register(int reg) const { return own_->of_register[reg] != 0; }
  void find_carry_chains();
  void spread_ownership();
  bool classify_branches();
  bool is_straight(int block) const;

  const KernelInfo* info_;
  const std::vector<ptx::Instruction>* code_;
  const ptx::ControlFlow* flow_;
  int axis_;
  std::vector<bool> is_seed_;           ///< By instruction: each copy has its own, whatever it reads.
  std::optional<ptx::Uniformity> own_;  ///< What each copy has for itself.
  std::vector<Way> ways_;               ///< By block, of its branch.
  std::vector<bool> follows_store_;     ///< By block, at its end.
  std::map<int, int> carry_chains_;     ///< From first to last, what nothing may come between.
  bool is_possible_ = true;
};

}  // namespace ubench
