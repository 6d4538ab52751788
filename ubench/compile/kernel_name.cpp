#include "ubench/compile/kernel_name.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

/// Without each piece that runs from `first` through `last`.
std::string without_spans(std::string text, std::string_view first, std::string_view last) {
  for (std::size_t at = 0; (at = text.find(first, at)) != std::string::npos;) {
    const std::size_t end = text.find(last, at);
    if (end == std::string::npos) break;
    text.erase(at, end + last.size() - at);
  }
  return text;
}

/// Relocatable code puts "__nv_static_", a length, and a tag of that length before what is static.
std::string without_static_prefix(const std::string& symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) return symbol;
  std::size_t length = 0;
  const char* tag =
      std::from_chars(symbol.data() + kPrefix.size(), symbol.data() + symbol.size(), length).ptr;
  const std::size_t rest = static_cast<std::size_t>(tag - symbol.data()) + length + 2;
  return length < symbol.size() && rest < symbol.size() ? symbol.substr(rest) : symbol;
}

int nesting_change(char c) {
  return c == '<' || c == '(' || c == '{' ? 1 : c == '>' || c == ')' || c == '}' ? -1 : 0;
}

/// Where the bracket that closes `text` was opened.
std::size_t opening_of_last(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += nesting_change(text[at]);
    if (depth == 0) return at;
  }
  return 0;
}

/// A template's symbol has its return type, which need not be spelt "void": std::enable_if<...>::type.
std::string without_return_type(const std::string& name) {
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    depth += nesting_change(name[at]);
    if (depth == 0 && name[at] == ' ') return name.substr(at + 1);
  }
  return name;
}

/// Without spaces, and without the suffixes that the demangler gives to numbers: "tile<float,16>".
std::string comparable(std::string_view name) {
  std::string text;
  bool in_number = false;
  for (const char c : name) {
    const bool digit = c >= '0' && c <= '9';
    if (c == ' ' || (in_number && std::string_view("uUlL").find(c) != std::string_view::npos)) continue;
    in_number = digit && (in_number || text.ends_with('<') || text.ends_with(',') || text.ends_with('-'));
    text += c;
  }
  return text.starts_with("::") ? text.substr(2) : text;
}

/// 0 for no match; higher is closer.
int closeness(const std::string& symbol, const std::string& wanted) {
  const std::string full = comparable(demangle_kernel(symbol).qualified);
  const std::string plain = without_template_arguments(full);
  if (symbol == wanted || full == wanted) return 4;
  if (plain == wanted) return 3;
  if (full.ends_with("::" + wanted)) return 2;
  return plain.ends_with("::" + wanted) ? 1 : 0;
}

template <class Named, class Test>
std::vector<const Named*> closest_to(std::string_view wanted, const std::vector<Named>& all,
                                     const Test& is_eligible) {
  const std::string target = comparable(wanted);
  std::vector<const Named*> matches;
  int closest = 1;
  for (const Named& candidate : all) {
    const int score = is_eligible(candidate) ? closeness(candidate.name, target) : 0;
    if (score < closest) continue;
    if (score > closest) matches.clear();
    closest = score;
    matches.push_back(&candidate);
  }
  return matches;
}

}  // namespace

std::string without_template_arguments(const std::string& name) {
  return name.ends_with('>') ? name.substr(0, opening_of_last(name)) : name;
}

KernelName demangle_kernel(const std::string& mangled) {
  const std::string symbol = without_static_prefix(mangled);
  if (!symbol.starts_with("_Z")) return {symbol, std::nullopt};
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return {symbol, std::nullopt};
  std::string text = without_spans(demangled.get(), "(anonymous namespace)::", "::");
  if (text.starts_with("_INTERNAL_"))
    text.erase(0, text.find("::") == std::string::npos ? 0 : text.find("::") + 2);
  text = without_spans(text, "[abi:", "]");
  if (!text.ends_with(')')) return {text, std::nullopt};
  const std::size_t open = opening_of_last(text);
  const std::string_view list = std::string_view(text).substr(open + 1, text.size() - open - 2);
  const auto types = list.empty() ? std::vector<std::string_view>{} : split_list(list, "<({", ">)}");
  return {without_return_type(text.substr(0, open)), std::vector<std::string>(types.begin(), types.end())};
}

std::vector<const PtxFunction*> entries_named(const PtxModule& module, std::string_view wanted) {
  return closest_to(wanted, module.functions,
                    [](const PtxFunction& function) { return function.is_entry && function.has_body; });
}

std::vector<const PtxVariable*> variables_named(const PtxModule& module, std::string_view wanted) {
  return closest_to(wanted, module.variables, [](const PtxVariable& variable) {
    return variable.space == "global" || variable.space == "const";
  });
}

}  // namespace ubench
