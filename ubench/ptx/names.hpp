#pragma once

// From the text of operands to what they name.

#include <map>

#include "ubench/ptx/function.hpp"

namespace ubench::ptx {

using Symbols = std::map<std::string, Operand, std::less<>>;

/// The declaration must outlive the result.
Variable variable_of(const PtxVariable& declared, bool is_module_scope);

/// The pieces between the commas that are outside brackets.
std::vector<std::string_view> items_in(std::string_view bracketed);

/// The names that one inlined copy of a function sees. Registers are numbered as they are first used.
class Scopes {
 public:
  /// All must outlive it.
  Scopes(const PtxModule& module, const Symbols& globals, const PtxFunction& source, Function& out)
      : module_(&module), globals_(&globals), source_(&source), out_(&out), symbols_(source.scopes.size()) {}

  void declare(std::size_t scope, const std::string& name, Operand meaning) {
    symbols_[scope][name] = std::move(meaning);
  }
  /// A name that nothing declares becomes a register whose type is `none`, and is listed as not understood.
  Operand operand(std::size_t scope, std::string_view text);

 private:
  Operand named(std::size_t scope, std::string_view name);
  Operand with_suffix(std::size_t scope, std::string_view text);
  Operand address(std::size_t scope, std::string_view text);
  Operand new_register(const PtxRegisters& declared);
  Operand callee(const PtxFunction& function);

  const PtxModule* module_;
  const Symbols* globals_;
  const PtxFunction* source_;
  Function* out_;
  std::vector<Symbols> symbols_;  ///< By scope.
};

/// Until they are lowered, an operand of the kind `variable` names the nth `.param` variable of the calls by
/// this negative index. The function is its own inverse.
inline int call_parameter_index(int number) { return -2 - number; }

/// The inliner's last step: the `.param` variables through which calls pass things become registers.
void lower_call_parameters(Function& function, const std::vector<Variable>& call_parameters);

}  // namespace ubench::ptx
