#include "ubench/kernel/argument_numbers.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"

namespace ubench {
namespace {

bool is_signed(ScalarType type) { return type <= ScalarType::i64; }

bool holds(ScalarType type, double number) {
  if (is_float(type)) return std::isfinite(decode(type, encode(type, number)));
  const double end = std::ldexp(1.0, 8 * size_of(type) - (is_signed(type) ? 1 : 0));
  return number >= (is_signed(type) ? -end : 0) && number < end;
}

/// After an operand an "x" multiplies, as in "64x64". Elsewhere it is the extent's first side, or
/// the mark of a hexadecimal number.
std::string with_stars(std::string_view size) {
  std::string text;
  for (const char letter : size) {
    const std::string_view before = trim(text);
    const std::size_t word = text.find_last_not_of("0123456789abcdefxyz") + 1;
    const bool starts_hex = std::string_view(text).substr(word) == "0";
    const bool after_operand =
        before.ends_with(')') ||
        (!before.empty() && std::isalnum(static_cast<unsigned char>(before.back())) != 0);
    text += letter == 'x' && after_operand && !starts_hex ? '*' : letter;
  }
  return text;
}

}  // namespace

void NumberParser::reject(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", what_, problem));
}

std::int64_t NumberParser::calculated(std::string_view text) const {
  if (!extent_) return evaluate_with(text, what_, {});
  return evaluate_with(text, what_, {{"x", extent_->x}, {"y", extent_->y}, {"z", extent_->z}});
}

ScalarType NumberParser::type_named(std::string_view name) const {
  if (const auto type = scalar_type_named(trim(name) == "bool" ? "u8" : trim(name))) return *type;
  reject(
      fmt::format("'{:.40}' is not a type; write i8 to i64, u8 to u64, f16, bf16, f32, f64 or bool", name));
}

double NumberParser::number(std::string_view text) const {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  const bool is_real = text.find_first_of(".e") < text.find("0x");
  if (is_real) return parse_number(text.substr(0, text.size() - (text.ends_with('f') ? 1 : 0)), what_);
  if (text.find('/') != std::string_view::npos) reject("'/' would round down here; write the number out");
  return static_cast<double>(calculated(text));
}

double NumberParser::element(ScalarType type, double given) const {
  if (!holds(type, given)) reject(fmt::format("{} is outside the range of {}", given, to_string(type)));
  return given;
}

double NumberParser::exact_element(ScalarType type, std::string_view text) const {
  const double given = element(type, number(text));
  if (!is_float(type) && given != std::floor(given)) reject(fmt::format("{} is not a whole number", given));
  return given;
}

/// Seeds and masks need all 64 bits, which a double does not hold.
std::uint64_t NumberParser::scalar_bits(ScalarType type, std::string_view text) const {
  if (is_float(type) && (text == "inf" || text == "-inf" || text == "nan"))
    return encode(type, text == "nan" ? NAN : text == "inf" ? HUGE_VAL : -HUGE_VAL);
  if (is_float(type) || text.find_first_of(".e") < text.find('x'))
    return encode(type, exact_element(type, text));
  const bool is_hex = text.starts_with("0x");
  std::uint64_t bits = 0;
  const auto [end, status] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), bits, is_hex ? 16 : 10);
  if (status == std::errc{} && end == text.end()) {
    const int width = 8 * size_of(type) - (is_signed(type) && !is_hex ? 1 : 0);
    if (width < 64 && bits >> width != 0)
      reject(fmt::format("{} is outside the range of {}", text, to_string(type)));
    return bits;
  }
  const std::int64_t whole = calculated(text);
  element(type, static_cast<double>(whole));
  return static_cast<std::uint64_t>(whole);
}

std::int64_t NumberParser::size(std::string_view text) const {
  return calculated(with_stars(lower_case(text)));
}

Value NumberParser::scalar(std::string_view type_name, std::string_view text) const {
  const ScalarType type = type_named(type_name);
  const std::uint64_t bits = scalar_bits(type, text);
  if (type_name == "bool" && bits > 1) reject("a bool is true, false, 1 or 0");
  Value result{type, Bytes(static_cast<std::size_t>(size_of(type)))};
  std::memcpy(result.bytes.data(), &bits, result.bytes.size());
  return result;
}

Fill NumberParser::fill(const Buffer& target, std::string_view text) const {
  const ScalarType type = target.type;
  const std::size_t open = text.find('(');
  const std::string_view name = trim(text.substr(0, open));
  const bool is_word =
      name.size() > 1 && name[0] >= 'a' && name[1] >= 'a' && name != "true" && name != "false";
  if (!is_word) return constant(exact_element(type, text));
  const bool known = (name == "uniform" || name == "randint" || name == "ramp") && text.ends_with(')');
  const auto bounds = split(known ? text.substr(open + 1, text.size() - open - 2) : "", ",");
  if (bounds.size() != 2)
    reject("the initialiser is a number, uniform(LOW,HIGH), randint(LOW,HIGH) or ramp(FIRST,STEP)");
  const double first = element(type, number(bounds[0]));
  const double second = number(bounds[1]);
  if (name == "ramp") {
    element(type, first + second * static_cast<double>(target.count - 1));
    return ramp(first, second);
  }
  if (second <= first) reject("HIGH, which is never drawn, must be above LOW");
  element(type, std::nextafter(second, first));
  return name == "uniform" ? uniform(first, second) : randint(first, second);
}

}  // namespace ubench
