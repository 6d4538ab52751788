#pragma once

// verify/: whether two launches do the same. docs/verdicts.md has the method and its limits.

// A tag stands for the expression that made a value. It is a number modulo the prime 2^61 - 1: an input gets
// one from its address, sums and products of values are sums and products of tags, and any other operation
// hashes its operands. So two values have one tag if they are made of the same inputs in the same way, apart
// from the order of a sum, whatever the inputs hold.

#include <bit>
#include <cmath>
#include <cstdint>

#include "ubench/kernel/element.hpp"

namespace ubench {

using Tag = std::uint64_t;

namespace tags {

inline constexpr Tag kPrime = (Tag{1} << 61) - 1;
/// Set in every tag that is kept. A value with none, such as an index, is known by its bits.
inline constexpr Tag kSet = Tag{1} << 63;

constexpr Tag reduced(std::uint64_t number) {
  const Tag folded = (number & kPrime) + (number >> 61);
  return folded >= kPrime ? folded - kPrime : folded;
}

constexpr Tag sum(Tag a, Tag b) { return reduced(a + b); }
constexpr Tag negated(Tag a) { return reduced(kPrime - a); }

constexpr Tag product(Tag a, Tag b) {
  __extension__ const auto wide = static_cast<unsigned __int128>(a) * b;
  return reduced((static_cast<Tag>(wide) & kPrime) + static_cast<Tag>(wide >> 61));
}

constexpr Tag hashed(Tag a, Tag b) { return reduced(mix_bits(a * 0x9e3779b97f4a7c15ULL + std::rotl(b, 23))); }

constexpr Tag of_integer(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  return number < 0 ? negated(reduced(-bits)) : reduced(bits);
}

/// A finite float is an integer times a power of two, and 2^61 is 1.
inline Tag of_real(double number) {
  constexpr int kBits = 53;
  if (number == 0) return 0;
  if (!std::isfinite(number)) return hashed(std::isnan(number) ? 1 : number > 0 ? 2 : 3, 0);
  int exponent = 0;
  const auto digits = static_cast<std::int64_t>(std::frexp(number, &exponent) * 0x1p53);
  return product(of_integer(digits), Tag{1} << ((exponent - kBits) % 61 + 61) % 61);
}

/// Integers count as signed, so that adding 0xffffffff subtracts one.
inline Tag of_bits(ScalarType type, std::uint64_t bits) {
  if (is_float(type)) return of_real(decode(type, bits));
  const int unused = 64 - 8 * size_of(type);
  return of_integer(static_cast<std::int64_t>(bits << unused) >> unused);
}

inline Tag of(ScalarType type, std::uint64_t bits, Tag kept) {
  return kept != 0 ? kept & kPrime : of_bits(type, bits);
}

/// The tag of an input. Its low bits check its high ones, which tells it from the result of arithmetic.
constexpr Tag input(std::uint64_t place) {
  const Tag high = mix_bits(place) >> 24;
  return high << 20 | mix_bits(high) >> 44;
}

constexpr bool is_input(Tag tag) { return (tag & 0xfffff) == mix_bits(tag >> 20) >> 44; }

}  // namespace tags

struct TaggedValue {
  std::uint64_t bits = 0;
  Tag tag = 0;  ///< 0, or it has `tags::kSet`.
};

}  // namespace ubench
