#include "ubench/kernel/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <functional>
#include <set>

#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench {
namespace {

/// The functions and variables that `function` names, and those that they name in turn.
void collect_names(const PtxModule& module, const PtxFunction& function, std::set<std::string_view>& names) {
  for (const PtxInstruction& instruction : function.instructions) {
    for (const std::string& operand : instruction.operands) {
      const std::string_view name =
          split(std::string_view(operand).substr(operand.starts_with('[') ? 1 : 0), "+]").front();
      if (name.starts_with('%') || !names.insert(name).second) continue;
      if (const PtxFunction* called = module.find(name)) collect_names(module, *called, names);
    }
  }
}

std::string names_of(const std::vector<const PtxVariable*>& variables) {
  std::vector<std::string> names = map_to_vector(
      variables, [&](const PtxVariable* variable) { return demangle_kernel(variable->name).qualified; });
  return join(names);
}

const PtxVariable& variable_named(const PtxModule& module, const std::string& name, const std::string& file) {
  const std::vector<const PtxVariable*> matches = variables_named(module, name);
  if (matches.size() == 1) return *matches.front();
  if (!matches.empty())
    throw InputError(fmt::format("symbol '{}': {} has several such variables; name one of {}", name, file,
                                 names_of(matches)));
  std::vector<const PtxVariable*> all;
  for (const PtxVariable& variable : module.variables) {
    if (variable.space != "shared" && !is_compilers_own(variable.name)) all.push_back(&variable);
  }
  throw InputError(
      fmt::format("symbol '{}': {} has no __constant__ or __device__ variable of that name{:.2000}", name,
                  file, all.empty() ? "" : ". It has " + names_of(all)));
}

void check_contents(const Symbol& symbol, const PtxVariable& variable) {
  const auto* array = std::get_if<Buffer>(&symbol.contents);
  const auto* passed = std::get_if<Value>(&symbol.contents);
  const std::int64_t bytes = array != nullptr ? array->bytes() : std::ssize(passed->bytes);
  if (bytes > variable.bytes) {
    const bool may_point = array != nullptr && variable.bytes == 8;
    throw InputError(fmt::format(
        "symbol '{}': the variable has {} bytes, but {} were given{}", symbol.name, variable.bytes, bytes,
        may_point ? "; if it is a pointer, put its buffer in braces: '{TYPE[COUNT]}'" : ""));
  }
  // PTX gives a type only to scalars.
  if (variable.is_array || passed == nullptr || !passed->type || variable.type.starts_with('b')) return;
  const bool wants_float = variable.type.starts_with('f');
  if (bytes != variable.bytes || is_float(*passed->type) != wants_float)
    throw InputError(fmt::format("symbol '{}': the variable is {} of {} bits, but one {} was given",
                                 symbol.name, wants_float ? "a float" : "an integer", 8 * variable.bytes,
                                 to_string(*passed->type)));
}

/// The name of a variable with internal linkage holds a hash that changes from one compilation to the next,
/// and one set of names must serve the code of every shape.
std::string with_stable_name(std::string& ptx, const std::string& symbol, std::size_t number) {
  if (symbol.find("_INTERNAL_") == std::string::npos && symbol.find("_GLOBAL__N_") == std::string::npos &&
      !symbol.starts_with("__nv_static_"))
    return symbol;
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  std::string name = fmt::format("{}${}", demangle_kernel(symbol).qualified, number);
  std::ranges::replace_if(name, std::not_fn(is_in_name), '_');
  for (std::size_t at = 0; (at = ptx.find(symbol, at + 1)) != std::string::npos;) {
    if (!is_in_name(ptx[at - 1]) && !is_in_name(ptx[at + symbol.size()]))
      ptx.replace(at, symbol.size(), name);
  }
  return name;
}

}  // namespace

bool is_compilers_own(const std::string& symbol) {
  // Whole names, since a user's may start as these do. `_ZTV` and the like are the ABI's codes for tables.
  return matches_pattern(
      symbol,
      R"(\$str(\$[0-9]+)?|__unnamed_[0-9]+|__T[0-9]+|__const_\$.*|__cudart_(i2opi_[fd]|sin_cos_coeffs)|_ZT[VTCIS].*)");
}

InitialAddress address_in(std::string_view initial_value) {
  InitialAddress address;
  for (const std::string_view part : split(initial_value, "()+")) {
    if (part.empty() || part == "generic") continue;
    const bool is_number = part.front() == '-' || std::isdigit(static_cast<unsigned char>(part.front())) != 0;
    const std::uint64_t number = is_number ? std::strtoull(std::string(part).c_str(), nullptr, 0) : 0;
    if (!is_number) {
      address.variable = part;
    } else if (address.variable.empty()) {
      address.shift = std::countr_zero(number) % 64;
    } else {
      address.offset = static_cast<std::int64_t>(number);
    }
  }
  return address;
}

std::vector<const PtxVariable*> variables_used(const PtxModule& module, const PtxFunction& entry) {
  std::set<std::string_view> names;
  collect_names(module, entry, names);
  std::vector<const PtxVariable*> used;
  for (const PtxVariable& variable : module.variables) {
    if (names.contains(variable.name) && (variable.space == "shared" || !is_compilers_own(variable.name)))
      used.push_back(&variable);
  }
  return used;
}

std::vector<const PtxVariable*> settable_variables(const PtxModule& module, const PtxFunction& entry) {
  std::vector<const PtxVariable*> variables = variables_used(module, entry);
  std::erase_if(variables, [](const PtxVariable* variable) { return variable->space == "shared"; });
  return variables;
}

std::vector<std::string> module_variables(const Kernel& kernel) {
  const std::shared_ptr<const PtxModule> module = shared_module(kernel.ptx, kernel.name);
  std::vector<std::string> names;
  for (const PtxVariable* variable : settable_variables(*module, *module->find(kernel.entry)))
    names.push_back(variable->name);
  return names;
}

void resolve_symbols(Kernel& kernel, const PtxModule& module, const std::string& file) {
  std::set<const PtxVariable*> taken;
  for (Symbol& symbol : kernel.symbols) {
    const PtxVariable& variable = variable_named(module, symbol.name, file);
    if (!taken.insert(&variable).second)
      throw InputError(fmt::format("symbol '{}': the variable is set twice", symbol.name));
    check_contents(symbol, variable);
    symbol.name = with_stable_name(kernel.ptx, variable.name, taken.size());
  }
}

}  // namespace ubench
