#include "reports/cpp_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "reports/table.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"

namespace ubench {
namespace {

/// The keywords of C++20, and the names that a header's own code needs.
constexpr std::string_view kReservedWords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float for friend "
    "goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename union "
    "unsigned using virtual void volatile wchar_t while xor xor_eq main std dim3 size_t";

}  // namespace

std::string string_literal(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' &&
                          letter != '?';  // '?' could start a trigraph.
    quoted += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
  }
  return quoted + '"';
}

std::string expression_code(std::string_view expression, const std::vector<Parameter>& parameters) {
  Variables values;
  for (const auto& [name, number] : parameters) values.emplace_back(name, number);
  const std::string plain = substituted(expression, values);
  std::string code;
  for (std::string_view rest = plain; !rest.empty();) {
    const std::string_view word = rest.substr(0, std::max<std::size_t>(leading_identifier(rest).size(), 1));
    const auto first = static_cast<unsigned char>(word.front());
    // A leading zero would make a number octal, and two signs an increment.
    if (code.ends_with(word) && (first == '-' || first == '+')) code += ' ';
    code += std::isdigit(first) != 0   ? fmt::format("{}LL", evaluate_with(word, "a number", {}))
            : std::isspace(first) != 0 ? " "
                                       : std::string(word);
    rest.remove_prefix(word.size());
  }
  return code;
}

std::string namespace_for(const std::string& kernel, const std::string& wanted) {
  if (!wanted.empty() && !is_identifier(wanted))
    throw InputError(fmt::format("--namespace '{}': write a C++ identifier", printable(wanted)));
  if (std::ranges::count(split(kReservedWords, " "), wanted) > 0)
    throw InputError(fmt::format("--namespace '{}': C++ or CUDA reserves that name; choose another", wanted));
  if (!wanted.empty()) return wanted;
  std::string name = "ubench_";
  for (const char kept : underscored(kernel)) {
    if (kept != '_' || !name.ends_with('_')) name += kept;
  }
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

}  // namespace ubench
