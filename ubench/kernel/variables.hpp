#pragma once

#include "ubench/kernel/kernel.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {

/// Strings, initialisers, virtual tables and the maths library's constants, which no source can name.
bool is_compilers_own(const std::string& symbol);

/// The module's variables that the entry or a function that it calls names, apart from the compiler's own.
std::vector<const PtxVariable*> variables_used(const PtxModule& module, const PtxFunction& entry);

/// Those of them in constant or global memory.
std::vector<const PtxVariable*> settable_variables(const PtxModule& module, const PtxFunction& entry);
/// Their names in the PTX. Each time that the code is loaded, it gets its own copies of these.
std::vector<std::string> module_variables(const Kernel& kernel);

/// Turns the source's names in the kernel's symbols into those of its PTX, which is taken from `module`.
/// Throws InputError for an unknown name, or contents that do not suit the variable.
void resolve_symbols(Kernel& kernel, const PtxModule& module, const std::string& file);

/// One of a variable's initial values: "generic(table)+16", or for its second byte alone
/// "0xFF00(generic(table)+16)".
struct InitialAddress {
  std::string_view variable;  ///< Empty if the value is a number.
  std::int64_t offset = 0;
  int shift = 0;  ///< The bits below those that the value holds.
};

InitialAddress address_in(std::string_view initial_value);

}  // namespace ubench
