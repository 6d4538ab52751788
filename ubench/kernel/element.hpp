#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "ubench/base/hash.hpp"

// The contents of a generated buffer are a function of the position alone. The GPU fills buffers with it,
// and host references and the tracer read the same values without holding them.

namespace ubench {

enum class ScalarType : std::uint8_t { i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

UBENCH_HOST_DEVICE constexpr bool is_float(ScalarType type) { return type >= ScalarType::f16; }

UBENCH_HOST_DEVICE constexpr int size_of(ScalarType type) {
  if (!is_float(type)) return 1 << (static_cast<int>(type) % 4);
  return type == ScalarType::f64 ? 8 : type == ScalarType::f32 ? 4 : 2;
}

/// How a buffer's elements are generated.
struct Fill {
  enum class Kind : std::uint8_t {
    constant,  ///< `low`.
    uniform,   ///< Reals from `low` up to but not including `high`.
    randint,   ///< Whole numbers from `low` up to but not including `high`.
    ramp,      ///< `low + index * high`, rounded down for integers: row offsets, identity maps.
  };
  Kind kind = Kind::constant;
  double low = 0;
  double high = 0;

  friend bool operator==(const Fill&, const Fill&) = default;
};

constexpr Fill constant(double value) { return {Fill::Kind::constant, value, 0}; }
constexpr Fill uniform(double low, double high) { return {Fill::Kind::uniform, low, high}; }
constexpr Fill randint(double low, double high) { return {Fill::Kind::randint, low, high}; }
constexpr Fill ramp(double first, double step) { return {Fill::Kind::ramp, first, step}; }

/// The nearest 16-bit float with this many mantissa bits: 10 for f16, 7 for bf16.
UBENCH_HOST_DEVICE inline std::uint64_t encode_short_float(double value, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const std::uint64_t infinity = std::uint64_t{2U * static_cast<unsigned>(bias) + 1} << mantissa_bits;
  const std::uint64_t sign = value < 0 ? 0x8000 : 0;
  const double magnitude = fabs(value);
  if (!(magnitude < ldexp(2.0, bias))) return sign | infinity | (magnitude >= 0 ? 0 : 1);
  const int exponent = magnitude < ldexp(1.0, 1 - bias) ? 1 - bias : ilogb(magnitude);
  const auto steps = static_cast<std::uint64_t>(rint(ldexp(magnitude, mantissa_bits - exponent)));
  return sign | ((static_cast<std::uint64_t>(exponent + bias - 1) << mantissa_bits) + steps);
}

/// `value` as `type` stores it, in the low bytes of the result.
UBENCH_HOST_DEVICE inline std::uint64_t encode(ScalarType type, double value) {
  std::uint64_t bits = 0;
  if (type == ScalarType::f64) {
    memcpy(&bits, &value, sizeof value);
  } else if (type == ScalarType::f32) {
    const auto narrow = static_cast<float>(value);
    memcpy(&bits, &narrow, sizeof narrow);
  } else if (is_float(type)) {
    bits = encode_short_float(value, type == ScalarType::f16 ? 10 : 7);
  } else {
    bits = value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(floor(value)))
                     : static_cast<std::uint64_t>(value);
    bits &= ~std::uint64_t{0} >> (64 - 8 * size_of(type));
  }
  return bits;
}

/// The inverse of `encode`.
double decode(ScalarType type, std::uint64_t bits);

/// Element `index` of a buffer. `seed` is the buffer's position among the kernel's arguments.
UBENCH_HOST_DEVICE inline std::uint64_t element_bits(ScalarType type, Fill fill, std::uint64_t seed,
                                                     std::uint64_t index) {
  if (fill.kind == Fill::Kind::constant) return encode(type, fill.low);
  // Explicit fma, so that host and device round alike whatever their compilers would fuse.
  if (fill.kind == Fill::Kind::ramp)
    return encode(type, fma(static_cast<double>(index), fill.high, fill.low));
  const double unit = static_cast<double>(mix_bits(index + (seed << 48)) >> 32) * 0x1p-32;
  const double value = fma(unit, fill.high - fill.low, fill.low);
  if (fill.kind == Fill::Kind::randint || !is_float(type)) return encode(type, floor(value));
  // Rounding to the type may reach `high`, which is never drawn, so that becomes the float below it.
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(type) - 1);
  const std::uint64_t rounded = encode(type, value);
  const std::uint64_t bits = rounded == sign ? 0 : rounded;
  if (bits != encode(type, fill.high) || bits == encode(type, fill.low)) return bits;
  return bits == 0 ? sign + 1 : (bits & sign) != 0 ? bits + 1 : bits - 1;
}

}  // namespace ubench
