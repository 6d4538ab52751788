#pragma once

#include <functional>
#include <type_traits>
#include <vector>

namespace ubench {

/// The result of `convert`, a function or a member, for each item in order. C++20 has no `ranges::to`.
auto map_to_vector(const auto& items, auto convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(convert, item));
  return results;
}

}  // namespace ubench
