#include "ubench/kernel/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

struct Operator {
  std::string_view mark;
  int precedence;
};

// A mark comes before any shorter one that it starts with.
constexpr std::array<Operator, 14> kOperators{{{"||", 1},
                                               {"&&", 2},
                                               {"==", 3},
                                               {"!=", 3},
                                               {"<<", 5},
                                               {"<=", 4},
                                               {">=", 4},
                                               {"<", 4},
                                               {">", 4},
                                               {"+", 6},
                                               {"-", 6},
                                               {"*", 7},
                                               {"/", 7},
                                               {"%", 7}}};

constexpr int kMaxNesting = 64;
/// Operators up to this precedence give 0 or 1.
constexpr int kLastComparison = 4;

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_'; }

bool compare(std::string_view mark, std::int64_t left, std::int64_t right) {
  if (mark == "||") return left != 0 || right != 0;
  if (mark == "&&") return left != 0 && right != 0;
  if (mark == "!=") return left != right;
  return left == right ? mark.ends_with('=') : mark.starts_with(left < right ? '<' : '>');
}

class Evaluator {
 public:
  Evaluator(std::string_view text, std::string_view what, const Variables& variables)
      : rest_(trim(text)), what_(what), variables_(&variables) {}

  std::int64_t whole() {
    const std::int64_t value = binary(1, 0);
    if (!rest_.empty()) reject(fmt::format("expected an operator at '{:.20}'", rest_));
    return value;
  }

 private:
  [[noreturn]] void reject(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", what_, problem));
  }

  bool accept(std::string_view mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_ = trim(rest_.substr(mark.size()));
    return true;
  }

  std::int64_t binary(int lowest, int depth) {
    std::int64_t left = operand(depth);
    while (true) {
      const auto* next = std::ranges::find_if(
          kOperators, [&](const Operator& known) { return rest_.starts_with(known.mark); });
      if (next == kOperators.end() || next->precedence < lowest) return left;
      accept(next->mark);
      // As in C, the right side of `x > 1 && 64 % (x - 1) == 0` cannot fail where the left decides.
      const bool decided = (next->mark == "&&" && left == 0) || (next->mark == "||" && left != 0);
      unused_ += decided ? 1 : 0;
      const std::int64_t right = binary(next->precedence + 1, depth);
      unused_ -= decided ? 1 : 0;
      left = next->precedence <= kLastComparison ? static_cast<int>(compare(next->mark, left, right))
                                                 : calculate(next->mark.front(), left, right);
    }
  }

  std::int64_t calculate(char mark, std::int64_t left, std::int64_t right) const {
    if (unused_ > 0) return 0;
    std::int64_t result = 0;
    bool overflows = false;
    if (mark == '+') {
      overflows = __builtin_add_overflow(left, right, &result);
    } else if (mark == '-') {
      overflows = __builtin_sub_overflow(left, right, &result);
    } else if (mark == '*') {
      overflows = __builtin_mul_overflow(left, right, &result);
    } else if (mark == '<') {
      overflows = right < 0 || right > 62 || __builtin_mul_overflow(left, std::int64_t{1} << right, &result);
    } else if (right <= 0) {
      reject("a divisor must be above 0");
    } else {
      result = mark == '/' ? left / right : left % right;
    }
    if (overflows) reject("the number overflows 64 bits");
    return result;
  }

  std::int64_t operand(int depth) {
    if (depth > kMaxNesting) reject(fmt::format("nested deeper than the limit of {} levels", kMaxNesting));
    if (accept("-")) return calculate('-', 0, operand(depth + 1));
    if (accept("!")) return operand(depth + 1) == 0 ? 1 : 0;
    if (accept("+")) return operand(depth + 1);
    if (!accept("(")) return word(depth);
    const std::int64_t value = binary(1, depth + 1);
    if (!accept(")")) reject("a ')' is missing");
    return value;
  }

  std::int64_t call(std::string_view name, int depth) {
    std::int64_t value = binary(1, depth + 1);
    int count = 1;
    for (; accept(","); ++count) {
      const std::int64_t next = binary(1, depth + 1);
      value = name == "min"   ? std::min(value, next)
              : name == "max" ? std::max(value, next)
                              : calculate('/', value, next) + (calculate('%', value, next) > 0 ? 1 : 0);
    }
    if (!accept(")")) reject("a ')' is missing");
    if (count < 2 || (count > 2 && name == "cdiv")) reject(fmt::format("write {}(A, B)", name));
    return value;
  }

  std::int64_t word(int depth) {
    const std::string_view text(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    if (text.empty())
      reject(rest_.empty() ? "a number is missing" : fmt::format("expected a number at '{:.20}'", rest_));
    accept(text);
    if ((text == "cdiv" || text == "min" || text == "max") && accept("(")) return call(text, depth);
    for (const auto& [name, value] : *variables_) {
      if (text == name) return value;
    }
    const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
    std::int64_t value = 0;
    const auto [end, status] =
        std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), value, is_hex ? 16 : 10);
    if (end != text.end() || status == std::errc::invalid_argument) {
      std::string names;
      for (const auto& variable : *variables_)
        names.append(&variable == &variables_->back() ? " or " : ", ").append(variable.first);
      reject(fmt::format("'{:.40}' is not a whole number{}", text, names));
    }
    if (status != std::errc{}) reject("the number overflows 64 bits");
    return value;
  }

  std::string_view rest_;
  std::string_view what_;
  const Variables* variables_;
  int unused_ = 0;  ///< Above 0 on the side of a `&&` or `||` that C would not evaluate.
};

}  // namespace

std::int64_t evaluate_with(std::string_view text, std::string_view what, const Variables& variables) {
  return Evaluator(text, what, variables).whole();
}

std::string substituted(std::string_view text, const Variables& variables) {
  std::string result;
  while (!text.empty()) {
    const std::string_view word(text.begin(),
                                std::max(std::ranges::find_if_not(text, is_in_word), text.begin() + 1));
    const std::string_view before = trim(result);
    const bool follows_operand = !before.empty() && (before.back() == ')' || is_in_word(before.back()));
    const auto found = std::ranges::find(variables, word, &Variables::value_type::first);
    result += found == variables.end() || follows_operand ? std::string(word) : std::to_string(found->second);
    text.remove_prefix(word.size());
  }
  return result;
}

std::string simplified(std::string_view text, const Variables& variables) try {
  return std::to_string(evaluate_with(text, {}, variables));
} catch (const InputError&) {
  std::string result;
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
    const bool opens = text[at] == '(' && depth == 1;
    if (!opens && !(text[at] == ',' && depth == 1) && !(text[at] == ')' && depth == 0)) continue;
    const std::string_view piece = text.substr(begin, at - begin);
    result += (opens ? substituted(piece, variables) : simplified(trim(piece), variables)) + text[at] +
              (text[at] == ',' ? " " : "");
    begin = at + 1;
  }
  return result + substituted(text.substr(begin), variables);
}

bool mentions(std::string_view text, std::string_view name) { return substituted(text, {{name, 0}}) != text; }

Variables launch_variables(const Extent& extent, const Config& config, int sms) {
  const Shape block = config.kernel_block();
  Variables variables{{"x", block.x},  {"y", block.y},  {"z", block.z},  {"threads", block.threads()},
                      {"X", extent.x}, {"Y", extent.y}, {"Z", extent.z}, {"sms", sms}};
  for (const auto& [name, value] : config.settings.parameters) variables.emplace_back(name, value);
  return variables;
}

}  // namespace ubench
