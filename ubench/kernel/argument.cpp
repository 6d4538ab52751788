#include "ubench/kernel/argument.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace ubench {
namespace {

constexpr std::array<std::string_view, 12> kScalarTypeNames{"i8",  "i16", "i32", "i64",  "u8",  "u16",
                                                            "u32", "u64", "f16", "bf16", "f32", "f64"};

}  // namespace

bool Pointer::operator==(const Pointer& other) const = default;

bool operator==(const Buffer& one, const Buffer& other) {
  const auto all_but_contents = [](const Buffer& of) {
    return std::tie(of.type, of.count, of.fill, of.file, of.pointers, of.is_listed);
  };
  return all_but_contents(one) == all_but_contents(other) &&
         (one.given_bytes().data() == other.given_bytes().data() ||
          (one.is_listed && one.contents && other.contents && *one.contents == *other.contents));
}

std::string_view to_string(ScalarType type) { return kScalarTypeNames.at(static_cast<std::size_t>(type)); }

std::optional<ScalarType> scalar_type_named(std::string_view name) {
  const auto* found = std::ranges::find(kScalarTypeNames, name);
  if (found == kScalarTypeNames.end()) return std::nullopt;
  return static_cast<ScalarType>(found - kScalarTypeNames.begin());
}

Bytes initial_contents(const Buffer& buffer, std::size_t position) {
  if (const auto given = buffer.given_bytes(); !given.empty()) return {given.begin(), given.end()};
  const auto size = static_cast<std::size_t>(size_of(buffer.type));
  Bytes contents(static_cast<std::size_t>(buffer.bytes()));
  for (std::size_t index = 0; index < static_cast<std::size_t>(buffer.count); ++index) {
    const std::uint64_t bits = element_bits(buffer.type, buffer.fill, position, index);
    std::memcpy(&contents[index * size], &bits, size);
  }
  return contents;
}

std::int64_t buffer_bytes(const std::vector<Argument>& arguments) {
  std::int64_t total = 0;
  for (const Argument& argument : arguments)
    for_each_buffer(argument, [&](const Buffer& buffer) { total += buffer.bytes(); });
  return total;
}

std::optional<std::string> texture_problem(const Texture& texture, ScalarType type, std::int64_t count) {
  using enum Texture::Addressing;
  if (texture.channels != 1 && texture.channels != 2 && texture.channels != 4)
    return "a texture has 1, 2 or 4 channels";
  if (size_of(type) == 8 && texture.channels == 4)
    return "a texel has at most 16 bytes, which is two channels of this type";
  if (texture.sides.size() > 3 || (texture.sides.size() == 3 && !texture.is_array))
    return "a texture has at most three axes, and with three it is an array";
  std::int64_t room = count / texture.channels;
  for (const std::int64_t side : texture.sides) {
    if (side < 1) return "each side of a texture must be at least 1";
    room /= side;
  }
  if (room < 1)
    return fmt::format("the texture's sides and channels need more than the {} elements of its buffer",
                       count);
  if (texture.to_float && (is_float(type) || size_of(type) > 2))
    return "to_float is for integers of 8 and 16 bits";
  if (texture.is_filtered && !texture.to_float && type != ScalarType::f16 && type != ScalarType::f32)
    return "linear filtering needs f16, f32 or to_float";
  if (texture.sides.size() < 2 && !texture.is_array &&
      (texture.is_filtered || texture.is_normalized || texture.addressing != clamp))
    return "tex1Dfetch has no filtering, normalized coordinates or address mode; for tex1D, add 'array'";
  if (!texture.is_normalized && (texture.addressing == wrap || texture.addressing == mirror))
    return "wrap and mirror need 'normalized'";
  return std::nullopt;
}

std::int64_t signed_integer_at(const std::byte* start, int bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, start, static_cast<std::size_t>(bytes));
  const int unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

}  // namespace ubench
