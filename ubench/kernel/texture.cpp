#include "ubench/kernel/argument.hpp"

#include <fmt/core.h>

namespace ubench {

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

}  // namespace ubench
