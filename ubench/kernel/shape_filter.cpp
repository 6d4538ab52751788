#include "ubench/kernel/shape_filter.hpp"

#include <fmt/core.h>

#include <cctype>
#include <set>

#include "geometry/legality.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

/// The powers of two, and a fixed pseudo-random sample of the rest that favours whole warps.
bool is_in_spread(Shape block) {
  const std::uint64_t draw = mix_bits((static_cast<std::uint64_t>(block.x) * 2048 + block.y) * 128 + block.z);
  return is_power_of_two(block) || draw % (is_warp_multiple(block) ? 8 : 48) == 0;
}

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

/// A space separates two shapes only between digits, so that "32 x 8" is one.
std::string with_commas(std::string_view list) {
  std::string text;
  for (const std::string_view word : split(list, " \t\r\n")) {
    if (!text.empty() && !word.empty() && is_digit(text.back()) && is_digit(word.front())) text += ',';
    text += word;
  }
  return text;
}

std::vector<Shape> listed_shapes(std::string_view list) {
  const std::string text = with_commas(list);
  std::set<Shape> shapes;
  for (const std::string_view item : split(text, ",;")) {
    if (!item.empty()) shapes.insert(parse_shape(item, "--shapes"));
  }
  return {shapes.begin(), shapes.end()};
}

}  // namespace

std::string shape_list(std::span<const Shape> shapes) {
  std::string list;
  for (const Shape block : shapes) list.append(to_string(block)) += ',';
  return list;
}

std::vector<Shape> select_shapes(std::string_view filter, const DeviceLimits& limits, int rank) {
  const std::string name = lower_case(trim(filter));
  if (!name.empty() && is_digit(name.front())) return listed_shapes(name);
  std::vector<Shape> shapes = all_shapes(limits, rank);
  if (name == "all") return shapes;
  const auto keep = name == "warps"    ? is_warp_multiple
                    : name == "pow2"   ? is_power_of_two
                    : name == "spread" ? is_in_spread
                                       : nullptr;
  if (keep == nullptr) {
    throw InputError(
        fmt::format("--shapes '{}': write all, warps, pow2, spread, or a list such as 32x8,16x16", filter));
  }
  std::erase_if(shapes, [&](Shape block) { return !keep(block); });
  return shapes;
}

}  // namespace ubench
