#pragma once

#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {

/// Constant propagation, along the branches that can be taken. A register is known if every instruction that
/// can run gives it the same value. The code must outlive this object.
class KnownValues {
 public:
  explicit KnownValues(const KernelInfo& code);

  /// Of a literal or a register.
  std::optional<std::uint64_t> of(const Operand& operand) const;
  /// The same, unless it is a literal that would have to be converted to the instruction's type.
  std::optional<std::uint64_t> of_input(const Instruction& instruction, std::size_t number) const;
  /// True also for one that has no guard.
  std::optional<bool> passes_guard(const Instruction& instruction) const;
  bool can_run(int at) const;

 private:
  enum class State : std::uint8_t { unwritten, known, varying };

  void follow(const Instruction& one);
  void follow_vectors(const Instruction& copy);
  void write(const Operand& result, std::optional<std::uint64_t> bits);
  void reach_successors(const BasicBlock& block);

  const KernelInfo* code_;
  std::vector<State> states_;  ///< These two are by register.
  std::vector<std::uint64_t> bits_;
  std::vector<bool> is_reached_;  ///< By block.
  bool has_changed_ = true;
};

}  // namespace ubench::ptx
