#pragma once

// A kernel with its calls inlined. It holds no arguments and no costs. To get one, see `kernel_info`.

#include <optional>
#include <string>
#include <vector>

#include "geometry/shape.hpp"
#include "ubench/ptx/instruction.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench::ptx {

struct Variable {
  std::string name;  ///< As the PTX spells it. Two inside functions may have the same.
  StateSpace space = StateSpace::global;
  std::int64_t bytes = 0;  ///< 0 for dynamic shared memory. All such variables start at one address.
  int alignment = 1;
  bool is_module_scope = false;
  const PtxVariable* declaration =
      nullptr;  ///< With its initial values. Null if the inliner or a pass made it.
};

/// A function that is called and not inlined, or whose address is taken.
struct Callee {
  std::string name;
  bool has_body = false;  ///< Then a call is recursive or nested too deep, and is not understood.
  const PtxFunction* declaration = nullptr;
};

struct Function {
  std::string name;
  std::vector<Variable> parameters;
  /// All of the module's, in its order, and then those of the functions. Each inlined call has local memory
  /// of its own, and all calls of a function share its shared memory.
  std::vector<Variable> variables;
  std::vector<Callee> callees;
  std::vector<Type> registers;  ///< As declared. Each element of a vector register is a register.
  /// The last is an unguarded `ret`, and no branch goes beyond it.
  std::vector<Instruction> instructions;

  bool uses_clusters = false;                          ///< By any directive.
  std::vector<std::string> directives_not_understood;  ///< Also names that nothing declares.

  int add_register(Type type) {
    registers.push_back(type);
    return static_cast<int>(registers.size()) - 1;
  }
  /// The first directive, or the spelling of the first instruction, that is not understood.
  std::optional<std::string> first_not_understood() const;
  AsyncCopy async_copy(const Instruction& copy) const;
};

/// Inlines every call of a function that has a body. What a call passes is in registers, unless its address
/// is taken: then it is in local memory. The module must outlive the result.
/// Throws InputError, naming `source`, if there is no such entry or the code is malformed or too long.
Function decode(const PtxModule& module, std::string_view entry, std::string_view source = "PTX");

/// The function's body as PTX, with its braces, to stand in the module that it was decoded from. All of it
/// must be understood. The names that it declares start with "ub_" after their first character.
std::string print_body(const Function& function);

}  // namespace ubench::ptx
