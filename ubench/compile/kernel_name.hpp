#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ubench/ptx/module.hpp"

namespace ubench {

struct KernelName {
  std::string qualified;  ///< "ns::blur<float, 3>". Anonymous namespaces are left out.
  /// As C++ spells them: "float const*", "int". Nothing for an `extern "C"` kernel, whose symbol has none.
  std::optional<std::vector<std::string>> parameter_types;
};

/// It serves for variables too.
KernelName demangle_kernel(const std::string& mangled);

std::string without_template_arguments(const std::string& name);

/// As a launch is written: without the template arguments from the first lambda on, which only the compiler
/// can name.
std::string name_in_source(const std::string& qualified);

/// "blur" for "ns::blur<float, 3>", and for a symbol that is too long for the demangler.
std::string base_name(const std::string& qualified);

/// What a kernel that is a template only calls: "viscosity_kernel#1" for that function's first lambda, or the
/// functor of a library's launcher. Empty if there is none.
std::string callable_in(const std::string& qualified);

/// The entries that `wanted` names: a symbol, a qualified name, or one with its leading namespaces or its
/// template arguments left out. Spaces do not matter. Only the closest matches are returned.
std::vector<const PtxFunction*> entries_named(const PtxModule& module, std::string_view wanted);

/// The same for `__device__` and `__constant__` variables.
std::vector<const PtxVariable*> variables_named(const PtxModule& module, std::string_view wanted);

}  // namespace ubench
