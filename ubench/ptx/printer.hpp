#pragma once

#include <string>

#include "ubench/ptx/function.hpp"

namespace ubench::ptx {

/// The function's body as PTX, with its braces, to stand in the module that it was decoded from. All of it
/// must be understood. The names that it declares start with "ub_" after their first character.
std::string print_body(const Function& function);

}  // namespace ubench::ptx
