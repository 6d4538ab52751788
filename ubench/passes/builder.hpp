#pragma once

#include <functional>
#include <initializer_list>

#include "geometry/variant.hpp"
#include "ubench/ptx/function.hpp"

namespace ubench {

/// The parameters that hold the `grid_words`.
inline constexpr std::array kGridWordNames{"ub_grid_x", "ub_grid_y", "ub_grid_z", "ub_step"};
inline constexpr int kStepWord = 3;

/// Writes a function's code anew, around its old code. Both end with their only `ret`.
class Builder {
 public:
  struct Label {
    int number = 0;
  };

  explicit Builder(ptx::Function& function);

  /// The old code, without its `ret`. A branch to that is one to `body().size()`.
  std::vector<ptx::Instruction>& body() { return body_; }
  ptx::Function& function() { return *function_; }

  Label new_label();
  void place(Label label);
  /// That of the new `ret`.
  static Label end() { return {0}; }

  ptx::Operand new_register(ptx::Type type) {
    return ptx::Operand::of_register(function_->add_register(type));
  }
  void add(ptx::Instruction instruction) { code_.push_back(std::move(instruction)); }
  void set(const ptx::Operand& result, std::string_view spelling, std::vector<ptx::Operand> inputs);
  /// In a new register.
  ptx::Operand compute(std::string_view spelling, std::vector<ptx::Operand> inputs);
  ptx::Operand read(ptx::Special special, int axis);
  ptx::Operand grid_word(int number);
  ptx::Operand parameter_word(int index);

  /// The guard may be negated.
  void jump(Label to, const ptx::Operand& guard = {});
  /// Compares two u32.
  void jump_if(const ptx::Operand& one, std::string_view relation, const ptx::Operand& other, Label to);

  /// In the body, for what it reads of a special register.
  void substitute(ptx::Special special, int axis, const ptx::Operand& value);
  bool body_reads(ptx::Special special, int axis) const;
  void add_body();
  /// With what `write` adds in place of each instruction. It may add that as it is.
  void add_body(const std::function<void(int at, ptx::Instruction)>& write);
  /// Under the guard of `like`.
  void set_as(const ptx::Instruction& like, const ptx::Operand& result, std::string_view spelling,
              std::vector<ptx::Operand> inputs);
  /// A `mov` of a register's whole width, likewise.
  void copy_as(const ptx::Instruction& like, const ptx::Operand& result, const ptx::Operand& value);
  void set_bits_as(const ptx::Instruction& like, const ptx::Operand& result, std::uint64_t bits);
  /// A copy of a register whose value ptxas cannot work out. It would compute an approximate function of a
  /// constant itself, to other bits than the GPU does.
  ptx::Operand hidden(const ptx::Operand& reg);
  /// Puts the new code in the function.
  void finish();

 private:
  ptx::Function* function_;
  std::vector<ptx::Instruction> body_;
  std::vector<ptx::Instruction> code_;  ///< Targets are labels.
  std::vector<int> places_{0};          ///< By label.
};

inline ptx::Operand literal(std::int64_t value) { return ptx::Operand::of_integer(value); }

bool reads_special(const ptx::Instruction& instruction, ptx::Special special, int axis);
void substitute_special(ptx::Instruction& instruction, ptx::Special special, int axis,
                        const ptx::Operand& value);

/// Turns each `ret` and `exit` into a branch to the last instruction.
ptx::Function with_one_end(ptx::Function function);

/// Adds the parameters for the `grid_words`, from which the code then takes `gridDim`.
void pass_grid_words(ptx::Function& function);

}  // namespace ubench
