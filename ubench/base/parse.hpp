#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "geometry/shape.hpp"

// Values as people type them. `what` names the flag or field in the InputError that bad text gets.

namespace ubench {

/// The most threads that an extent may hold.
inline constexpr std::int64_t kMaxExtentSize = std::int64_t{1} << 40;

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// The start of `text`, as far as it has letters, digits and underscores.
std::string_view leading_identifier(std::string_view text);
bool is_identifier(std::string_view text);
/// With an underscore for all but letters and digits.
std::string underscored(std::string text);

/// Trimmed pieces, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
/// The same, at the commas that are outside any of these brackets.
std::vector<std::string_view> split_list(std::string_view list, std::string_view opening,
                                         std::string_view closing);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

std::int64_t parse_integer(std::string_view text, std::string_view what, std::int64_t low, std::int64_t high);

/// A finite number.
double parse_number(std::string_view text, std::string_view what);

/// X, XxY or XxYxZ; "X", "×", "*" and "," also separate.
Extent parse_extent(std::string_view text, std::string_view what = "--extent");
Shape parse_shape(std::string_view text, std::string_view what = "--block");

/// Whether all of it matches this extended regular expression of POSIX.
bool matches_pattern(const std::string& text, const std::string& pattern);

}  // namespace ubench
