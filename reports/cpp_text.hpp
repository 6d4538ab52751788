#pragma once

// Text from the user must pass through one of these before it goes into a generated header.

#include <string>
#include <string_view>

#include "geometry/config.hpp"

namespace ubench {

std::string string_literal(std::string_view text);
/// An expression of a launch rule, in 64 bits and with the parameters' values in it. It must have been
/// evaluated, so that it holds nothing but numbers, operators and the rule's own names.
std::string expression_code(std::string_view expression, const std::vector<Parameter>& parameters = {});
/// `wanted`, or if that is empty one made from the kernel's name. Throws InputError if it is no identifier.
std::string namespace_for(const std::string& kernel, const std::string& wanted);

}  // namespace ubench
