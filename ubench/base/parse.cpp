#include "ubench/base/parse.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "ubench/base/error.hpp"

namespace ubench {
namespace {

template <class T>
std::errc read_whole(std::string_view text, T& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? status : std::errc::invalid_argument;
}

Extent parse_axes(std::string_view text, std::string_view what, std::int64_t max_size) {
  constexpr std::string_view kTimes = "×";
  std::string plain(trim(text));
  if ((plain.starts_with('(') && plain.ends_with(')')) || (plain.starts_with('[') && plain.ends_with(']')))
    plain = plain.substr(1, plain.size() - 2);
  for (std::size_t at = 0; (at = plain.find(kTimes)) != std::string::npos;)
    plain.erase(at, kTimes.size() - 1).at(at) = 'x';
  const auto pieces = split(plain, "xX*,");
  if (pieces.size() > 3) throw InputError(fmt::format("{} '{}': write X, XxY or XxYxZ", what, text));
  // "1,024" has a thousands separator, and must not be read as 1x24.
  if (plain.find(',') != std::string::npos && std::ranges::any_of(pieces, [](std::string_view piece) {
        return piece.size() == 3 && piece[0] == '0';
      }))
    throw InputError(
        fmt::format("{} '{}': a comma parts axes; write numbers without thousands separators", what, text));
  Index sizes{1, 1, 1};
  std::int64_t product = 1;
  for (std::size_t axis = 0; axis < pieces.size(); ++axis) {
    sizes.at(axis) = parse_integer(pieces[axis], fmt::format("{} '{}'", what, text), 1, max_size);
    if (sizes.at(axis) > max_size / product) {
      throw InputError(fmt::format("{} '{}' is over the limit of {} threads", what, text, max_size));
    }
    product *= sizes.at(axis);
  }
  return {sizes[0], sizes[1], sizes[2], static_cast<int>(pieces.size())};
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string_view leading_identifier(std::string_view text) {
  return {text.begin(),
          std::ranges::find_if_not(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; })};
}

std::string underscored(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return text;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && leading_identifier(text) == text && text.find_first_of("0123456789") != 0;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_list(std::string_view list, std::string_view opening,
                                         std::string_view closing) {
  std::vector<std::string_view> items;
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (opening.find(list[at]) != std::string_view::npos) ++depth;
    if (closing.find(list[at]) != std::string_view::npos) --depth;
    if (depth > 0 || list[at] != ',') continue;
    items.push_back(trim(list.substr(begin, at - begin)));
    begin = at + 1;
  }
  items.push_back(trim(list.substr(begin)));
  return items;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::int64_t parse_integer(std::string_view text, std::string_view what, std::int64_t low,
                           std::int64_t high) {
  std::int64_t value = 0;
  const std::errc status = read_whole(trim(text), value);
  if (status == std::errc::invalid_argument)
    throw InputError(fmt::format("{}: '{}' is not a whole number", what, text));
  if (status != std::errc{} || value < low || value > high) {
    throw InputError(fmt::format("{}: {} is outside the range {} to {}", what, trim(text), low, high));
  }
  return value;
}

double parse_number(std::string_view text, std::string_view what) {
  double value = 0;
  if (read_whole(trim(text), value) != std::errc{} || !std::isfinite(value)) {
    throw InputError(fmt::format("{}: '{}' is not a finite number", what, text));
  }
  return value;
}

Extent parse_extent(std::string_view text, std::string_view what) {
  return parse_axes(text, what, kMaxExtentSize);
}

Shape parse_shape(std::string_view text, std::string_view what) {
  // Far above any device's limit, which is checked later with a better message, yet safe in an int.
  const Extent axes = parse_axes(text, what, 1 << 30);
  return {static_cast<int>(axes.x), static_cast<int>(axes.y), static_cast<int>(axes.z)};
}

bool matches_pattern(const std::string& text, const std::string& pattern) {
  // std::regex takes seconds to compile.
  regex_t compiled;
  if (regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw std::bad_alloc();
  const bool is_match = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return is_match;
}

}  // namespace ubench
