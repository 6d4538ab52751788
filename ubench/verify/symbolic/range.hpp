#pragma once

#include <algorithm>

namespace ubench::symbolic {

__extension__ using Wide = __int128;

/// Stands for any larger magnitude, and stays so under arithmetic.
inline constexpr Wide kUnbounded = Wide{1} << 100;

constexpr Wide power_of_two(int exponent) { return Wide{1} << exponent; }
constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }
constexpr Wide floor_div(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }
constexpr Wide floor_mod(Wide a, Wide b) { return a - b * floor_div(a, b); }
constexpr Wide common_divisor(Wide a, Wide b) { return b == 0 ? magnitude(a) : common_divisor(b, a % b); }

/// The integers from `low` to `high`.
struct Range {
  Wide low = -kUnbounded;
  Wide high = kUnbounded;

  static constexpr Range of_width(int bits, bool is_signed) {
    const Wide low = is_signed ? -power_of_two(bits - 1) : 0;
    return {low, low + power_of_two(bits) - 1};
  }

  constexpr bool is_single() const { return low == high && is_bounded(); }
  constexpr bool is_bounded() const { return low > -kUnbounded && high < kUnbounded; }
  constexpr bool holds(const Range& inner) const { return low <= inner.low && inner.high <= high; }
  constexpr Range joined(const Range& other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  constexpr Range narrowed(const Range& other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  friend constexpr bool operator==(const Range&, const Range&) = default;
};

constexpr Range operator+(const Range& a, const Range& b) {
  const bool falls = a.low <= -kUnbounded || b.low <= -kUnbounded;
  const bool rises = a.high >= kUnbounded || b.high >= kUnbounded;
  return {falls ? -kUnbounded : std::clamp(a.low + b.low, -kUnbounded, kUnbounded - 1),
          rises ? kUnbounded : std::clamp(a.high + b.high, 1 - kUnbounded, kUnbounded)};
}

constexpr Range operator*(const Range& a, const Range& b) {
  const auto times = [](Wide x, Wide y) {
    Wide product = 0;
    if (!__builtin_mul_overflow(x, y, &product)) return std::clamp(product, -kUnbounded, kUnbounded);
    return (x < 0) == (y < 0) ? kUnbounded : -kUnbounded;
  };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {std::min(low, kUnbounded - 1), std::max(high, 1 - kUnbounded)};
}

}  // namespace ubench::symbolic
