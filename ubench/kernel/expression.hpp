#pragma once

#include <cstdint>
#include <string_view>

#include "geometry/config.hpp"

namespace ubench {

using Variables = std::vector<std::pair<std::string_view, std::int64_t>>;

/// A whole-number expression as C writes it, with `+ - * / % <<`, comparisons, `&& || !`, brackets, `cdiv`,
/// `min` and `max`. Throws InputError, which starts with `what`.
std::int64_t evaluate_with(std::string_view text, std::string_view what, const Variables& variables);

/// `x`, `y`, `z` and `threads` for the block, `X`, `Y` and `Z` for the extent, `sms`, and the config's
/// parameters, whose names it refers to.
Variables launch_variables(const Extent& extent, const Config& config, int sms);

/// The text with each of these names replaced by its value. An "x" after an operand, as in "64 x 64", stays.
std::string substituted(std::string_view text, const Variables& variables);
/// The same, with each argument of a call worked out where that is possible: "cdiv(2*X, x)" is "cdiv(64, x)".
std::string simplified(std::string_view text, const Variables& variables);
bool mentions(std::string_view text, std::string_view name);

}  // namespace ubench
