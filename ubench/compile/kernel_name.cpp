#include "ubench/compile/kernel_name.hpp"

#include <cxxabi.h>

#include <algorithm>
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

/// One of the parts of a name between "::": "blur<float, 3>(int) const" or "{lambda(int)#2}".
struct Scope {
  std::string_view name;
  std::vector<std::string_view> template_arguments{};
  std::string_view lambda_number{};
};

Scope read_scope(std::string_view text) {
  if (text.starts_with("{lambda") && text.find('#') != std::string_view::npos) {
    text.remove_prefix(text.rfind('#') + 1);
    return {.name = {}, .lambda_number = text.substr(0, text.find('}'))};
  }
  const std::size_t open = text.find_first_of("<(");
  Scope scope{trim(text.substr(0, open))};
  if (open == std::string_view::npos || text[open] != '<') return scope;
  std::size_t close = open + 1;
  for (int depth = 1; close < text.size() && (depth += nesting_change(text[close])) > 0;) ++close;
  scope.template_arguments = split_list(text.substr(open + 1, close - open - 1), "<({", ">)}");
  return scope;
}

std::vector<Scope> scopes_of(std::string_view name) {
  std::vector<Scope> scopes;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    depth += nesting_change(name[at]);
    if (depth != 0 || at < start || name.substr(at, 2) != "::") continue;
    scopes.push_back(read_scope(name.substr(start, at - start)));
    start = at + 2;
  }
  scopes.push_back(read_scope(name.substr(start)));
  return scopes;
}

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != std::string_view::npos; });
}

bool is_in_known_library(const std::vector<Scope>& scopes) {
  return scopes.size() > 1 &&
         matches_pattern(std::string(scopes[0].name), "std|cuda|cub|thrust|at|c10|Kokkos|RAJA");
}

struct Callable {
  /// From the weakest sign that a type is what the kernel calls.
  enum class Kind : std::uint8_t { none, users_class, functor, lambda };

  Kind kind = Kind::none;
  std::string name{};
};

Callable callable_among(const std::vector<std::string_view>& types, int depth);

/// `scopes` lead to the function that holds it. nvcc writes that as "&(f(int))" or "&(void f<1>(int))".
Callable lambda_in(const std::vector<Scope>& scopes, std::string_view number, int depth) {
  std::vector<std::string> numbers;
  const Scope* function = &scopes.front();
  for (const Scope& scope : scopes) {
    if (!scope.lambda_number.empty()) numbers.emplace_back(scope.lambda_number);
    if (numbers.empty() && scope.name != "operator") function = &scope;
  }
  if (!number.empty()) numbers.emplace_back(number);
  // A library wraps the user's callable in a lambda of its own.
  Callable wrapped = callable_among(function->template_arguments, depth + 1);
  if (wrapped.kind >= (is_in_known_library(scopes) ? Callable::Kind::functor : Callable::Kind::lambda))
    return wrapped;
  return {Callable::Kind::lambda,
          std::string(function->name.substr(function->name.rfind(' ') + 1)) + '#' + join(numbers, ".")};
}

Callable callable_of(std::string_view type, int depth) {
  const std::vector<Scope> scopes = scopes_of(type);
  const auto& [name, arguments, number] = scopes.back();
  if (!number.empty()) return lambda_in(scopes, {}, depth);
  if (name.starts_with("__nv_dl_") && name.ends_with("tag") && arguments.size() >= 3) {
    std::string_view function = arguments[1];
    function.remove_prefix(std::min(function.find_first_not_of("&("), function.size()));
    return lambda_in(scopes_of(function), arguments.back().substr(0, arguments.back().find('u')), depth);
  }
  Callable inner = callable_among(arguments, depth + 1);
  if (inner.kind >= Callable::Kind::functor) return inner;
  const bool is_in_library = is_in_known_library(scopes);
  const std::string word = lower_case(name);
  if (is_in_library && has_any_of(word, {"iterator", "ptr", "policy"})) return {};
  const bool is_named_so =
      word.find("functor") != std::string::npos || name.ends_with("Op") || name.ends_with("Ops");
  if (is_named_so && (!is_in_library || inner.kind == Callable::Kind::none))
    return {Callable::Kind::functor, std::string(name)};
  if (is_in_library) return inner;
  const bool is_class = is_identifier(name) && !matches_pattern(word,
                                                                "bool|char|short|int|long|float|double|"
                                                                "void|true|false|[a-z]+[1-4]|__.*");
  return is_class ? Callable{Callable::Kind::users_class, std::string(name)} : Callable{};
}

Callable callable_among(const std::vector<std::string_view>& types, int depth) {
  constexpr int kDeepest = 12;
  Callable best;
  for (const std::string_view type : types) {
    Callable found = depth < kDeepest ? callable_of(type, depth) : Callable{};
    if (found.kind > best.kind) best = std::move(found);
  }
  return best;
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

std::string name_in_source(const std::string& qualified) {
  const auto is_unnameable = [](std::string_view text) {
    return text.find("{lambda") != std::string_view::npos || text.find("__nv_") != std::string_view::npos;
  };
  if (!qualified.ends_with('>') || !is_unnameable(qualified)) return qualified;
  const std::vector<std::string_view> arguments = scopes_of(qualified).back().template_arguments;
  const std::vector<std::string> kept(arguments.begin(), std::ranges::find_if(arguments, is_unnameable));
  return without_template_arguments(qualified) + (kept.empty() ? "" : '<' + join(kept) + '>');
}

std::string base_name(const std::string& qualified) {
  if (!qualified.starts_with("_Z")) {
    const std::string_view name = scopes_of(qualified).back().name;
    return name.empty() ? qualified : std::string(name);
  }
  std::string_view name = qualified;
  for (std::string_view rest = name.substr(2); !rest.empty();) {
    rest.remove_prefix(std::min(rest.find_first_not_of("NL"), rest.size()));
    std::size_t length = 0;
    rest.remove_prefix(static_cast<std::size_t>(
        std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr - rest.data()));
    if (length == 0 || length > rest.size()) break;
    name = rest.substr(0, length);
    rest.remove_prefix(length);
  }
  return std::string(name);
}

std::string callable_in(const std::string& qualified) {
  const Scope kernel = scopes_of(qualified).back();
  const Callable found = callable_among(kernel.template_arguments, 0);
  // The launchers of PyTorch, Thrust, CUB, Kokkos and RAJA. Any other kernel's own name says more.
  const bool is_launcher =
      has_any_of(kernel.name, {"elementwise_kernel", "reduce_kernel", "_kernel_agent", "static_kernel",
                               "transform_kernel", "cuda_parallel_launch", "forall"});
  return is_launcher || found.kind == Callable::Kind::lambda ? found.name : "";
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
