#include "ubench/analysis/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ubench::ptx {
namespace evaluation {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;
using Bits = std::optional<std::uint64_t>;
using Inputs = std::span<const std::uint64_t>;

Wide integer_of(Type type, std::uint64_t bits) {
  return is_signed(type) ? Wide{static_cast<std::int64_t>(extended(type, bits))} : Wide{cut_to(type, bits)};
}

/// Neither is a NaN.
template <class Number>
Bits compared(Comparison comparison, Number one, Number other) {
  using enum Comparison;
  switch (comparison) {
    case eq:
    case equ:
      return one == other;
    case ne:
    case neu:
      return one != other;
    case lt:
    case ltu:
      return one < other;
    case le:
    case leu:
      return one <= other;
    case gt:
    case gtu:
      return one > other;
    case ge:
    case geu:
      return one >= other;
    default:
      return comparison == num;
  }
}

Bits integer_result(const Instruction& one, Inputs inputs) {
  using enum Opcode;
  const int width = bits_of(one.type);
  const Wide a = integer_of(one.type, inputs[0]);
  const Wide b = inputs.size() > 1 ? integer_of(one.type, inputs[1]) : 0;
  const auto low = [](auto number) { return static_cast<std::uint64_t>(number); };
  const UnsignedWide product = static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b);
  const auto count = [&] { return std::min<std::uint64_t>(cut_to(Type::u32, inputs[1]), 64); };
  switch (one.opcode) {
    case add:
      return low(a + b);
    case sub:
      return low(a - b);
    case mul:
    case mad:
      return low(one.has(Modifier::hi) ? product >> width : product) + (one.opcode == mad ? inputs[2] : 0);
    case div:
      return b == 0 ? Bits() : low(a / b);
    case rem:
      return b == 0 ? Bits() : low(a % b);
    case min:
      return low(std::min(a, b));
    case max:
      return low(std::max(a, b));
    case abs:
      return low(a < 0 ? -a : a);
    case neg:
      return low(-a);
    case bit_and:
      return low(a & b);
    case bit_or:
      return low(a | b);
    case bit_xor:
      return low(a ^ b);
    case bit_not:
      return low(~a);
    case shl:
      return low(static_cast<UnsignedWide>(a) << count());
    case shr:
      return low(a >> count());
    case setp:
      return compared(one.comparison, a, b);
    default:
      return std::nullopt;
  }
}

/// A GPU may flush any other, and has its own NaN.
template <class Float>
bool is_ordinary(Float number) {
  return !std::isnan(number) && std::fpclassify(number) != FP_SUBNORMAL;
}

template <class Float>
using WordOf = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;

template <class Float>
Float float_of(std::uint64_t bits) {
  return std::bit_cast<Float>(static_cast<WordOf<Float>>(bits));
}

/// The least normal number may be a subnormal that was rounded up, which a GPU flushes first.
template <class Float>
Bits bits_if_ordinary(Float number) {
  const bool is_sure = is_ordinary(number) && std::abs(number) != std::numeric_limits<Float>::min();
  return is_sure ? Bits(std::bit_cast<WordOf<Float>>(number)) : std::nullopt;
}

template <class Number>
Bits rounded_to_float(Type type, Number number) {
  return type == Type::f32   ? bits_if_ordinary(static_cast<float>(number))
         : type == Type::f64 ? bits_if_ordinary(static_cast<double>(number))
                             : std::nullopt;
}

template <class Float>
Bits converted_float(const Instruction& one, Float number) {
  if (one.rounding == Rounding::none || one.rounding == Rounding::rn)
    return rounded_to_float(one.result_type, number);
  if (one.rounding < Rounding::rni) return std::nullopt;
  const Float whole = one.rounding == Rounding::rni   ? std::nearbyint(number)
                      : one.rounding == Rounding::rzi ? std::trunc(number)
                      : one.rounding == Rounding::rmi ? std::floor(number)
                                                      : std::ceil(number);
  if (!is_integer(one.result_type)) return rounded_to_float(one.result_type, whole);
  if (std::abs(whole) > 0x1p62) return std::nullopt;
  const auto integer = static_cast<std::int64_t>(whole);
  const auto bits = static_cast<std::uint64_t>(integer);
  return integer_of(one.result_type, bits) == integer ? Bits(bits) : std::nullopt;
}

template <class Float>
Bits float_result(const Instruction& one, Inputs inputs) {
  using enum Opcode;
  std::array<Float, 3> numbers{};
  std::ranges::transform(inputs, numbers.begin(), float_of<Float>);
  if (!std::ranges::all_of(numbers, is_ordinary<Float>)) return std::nullopt;
  const auto [a, b, c] = numbers;
  if (one.opcode == cvt) return converted_float(one, a);
  if (one.opcode == setp) return compared(one.comparison, a, b);
  if (one.is({neg, abs})) return bits_if_ordinary(one.opcode == neg ? -a : std::abs(a));
  // With no rounding named, ptxas may fuse it.
  if (one.rounding != Rounding::rn) return std::nullopt;
  switch (one.opcode) {
    case add:
      return bits_if_ordinary(a + b);
    case sub:
      return bits_if_ordinary(a - b);
    case mul:
      return bits_if_ordinary(a * b);
    case fma:
      return bits_if_ordinary(std::fma(a, b, c));
    case div:
      return bits_if_ordinary(a / b);
    case rcp:
      return bits_if_ordinary(1 / a);
    case sqrt:
      return bits_if_ordinary(std::sqrt(a));
    default:
      return std::nullopt;
  }
}

Bits converted_integer(const Instruction& one, std::uint64_t bits) {
  const std::uint64_t whole = extended(one.type, bits);
  if (is_integer(one.result_type)) return whole;
  if (one.rounding != Rounding::rn) return std::nullopt;
  return is_signed(one.type) ? rounded_to_float(one.result_type, static_cast<std::int64_t>(whole))
                             : rounded_to_float(one.result_type, whole);
}

Bits result_of(const Instruction& one, Inputs inputs) {
  if (one.opcode == Opcode::mov) return inputs[0];
  if (inputs.size() > (one.is({Opcode::mad, Opcode::fma}) ? 3U : one.opcode == Opcode::cvt ? 1U : 2U))
    return std::nullopt;
  if (one.type == Type::f32) return float_result<float>(one, inputs);
  if (one.type == Type::f64) return float_result<double>(one, inputs);
  if (!is_integer(one.type) && one.type != Type::pred) return std::nullopt;
  return one.opcode == Opcode::cvt ? converted_integer(one, inputs[0]) : integer_result(one, inputs);
}

}  // namespace
}  // namespace evaluation

std::uint64_t cut_to(Type type, std::uint64_t bits) {
  return bits_of(type) >= 64 ? bits : bits & ((std::uint64_t{1} << bits_of(type)) - 1);
}

std::uint64_t extended(Type type, std::uint64_t bits) {
  if (!is_signed(type)) return cut_to(type, bits);
  const int unused = 64 - bits_of(type);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
}

std::optional<std::uint64_t> evaluate(const Instruction& instruction, std::span<const std::uint64_t> inputs) {
  using enum Modifier;
  if (!instruction.is_understood || instruction.kind() != OpcodeClass::pure || inputs.empty() ||
      instruction.results.size() != 1 || bits_of(instruction.type) > 64 ||
      !instruction.modifiers.are_among({lo, hi, wide, ftz}))
    return std::nullopt;
  const std::optional<std::uint64_t> bits = evaluation::result_of(instruction, inputs);
  return bits ? std::optional(extended(instruction.result_type, *bits)) : std::nullopt;
}

}  // namespace ubench::ptx
