#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "ubench/kernel/element.hpp"

namespace ubench {

using Bytes = std::vector<std::byte>;

std::string_view to_string(ScalarType type);
std::optional<ScalarType> scalar_type_named(std::string_view name);

template <class T>
constexpr ScalarType scalar_type_of() {
  static_assert(std::is_arithmetic_v<T>);
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? ScalarType::f32 : ScalarType::f64;
  constexpr int kLog2 = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  return static_cast<ScalarType>(kLog2 + (std::is_signed_v<T> ? 0 : 4));
}

/// Of 1 to 8 bytes.
std::int64_t signed_integer_at(const std::byte* start, int bytes);

/// How a texture object reads a buffer. Rows and planes follow each other in the buffer with no padding.
struct Texture {
  enum class Addressing : std::uint8_t { clamp, wrap, mirror, border };

  std::vector<std::int64_t> sides;  ///< In texels. None for one axis that covers the whole buffer.
  int channels = 1;
  Addressing addressing = Addressing::clamp;
  bool is_array = false;       ///< In a CUDA array, rather than in linear or pitched memory.
  bool is_filtered = false;    ///< cudaFilterModeLinear.
  bool is_normalized = false;  ///< Coordinates run from 0 to 1.
  bool to_float = false;       ///< cudaReadModeNormalizedFloat.

  friend bool operator==(const Texture&, const Texture&) = default;
};

inline constexpr std::array<std::string_view, 4> kAddressingNames{"clamp", "wrap", "mirror", "border"};

/// Why CUDA would refuse or misread this texture over `count` elements, or nothing if it would not.
std::optional<std::string> texture_problem(const Texture& texture, ScalarType type, std::int64_t count);

struct Buffer;
class MappedFile;

/// A stretch of a file, or without one of the caller's memory. It is never copied on the host.
struct MappedBytes {
  std::shared_ptr<const MappedFile> file;
  std::span<const std::byte> bytes;
};

/// A device address among the bytes of a value or a buffer.
struct Pointer {
  std::int64_t offset = 0;  ///< Where its eight bytes lie.
  /// The one buffer that it owns. If empty, it points into the buffer that `argument` and `ordinal` name.
  std::vector<Buffer> target;
  std::size_t argument = 0;  ///< A position among the arguments. Symbols follow the arguments.
  std::size_t ordinal = 0;   ///< Which of that argument's buffers, in the order in which they are written.
  std::int64_t element = 0;  ///< The element that it points to.
  bool is_inside = false;    ///< Whether `ordinal` leaves out the buffer that the argument itself is.
  std::optional<Texture> texture{};  ///< If set, the bytes are the handle of a texture over the target.

  bool operator==(const Pointer& other) const;
};

/// A parameter passed by value.
struct Value {
  std::optional<ScalarType> type;  ///< Nothing for a struct.
  Bytes bytes;
  std::vector<Pointer> pointers{};

  friend bool operator==(const Value&, const Value&) = default;
};

/// A parameter that points to device memory.
struct Buffer {
  ScalarType type = ScalarType::f32;
  std::int64_t count = 0;
  Fill fill;
  std::string file;                       ///< Where `contents` came from. A sweep keeps only this name.
  std::shared_ptr<const Bytes> contents;  ///< Used in place of `fill` if set.
  std::vector<Pointer> pointers{};
  bool is_listed = false;  ///< Whether `contents` were written out in the argument. A sweep keeps those.
  MappedBytes mapped{};    ///< In place of `contents`, for a capture's memory or Python's.

  std::int64_t bytes() const { return count * size_of(type); }
  /// Empty if it follows `fill`.
  std::span<const std::byte> given_bytes() const { return contents ? std::span(*contents) : mapped.bytes; }
  friend bool operator==(const Buffer& one, const Buffer& other);
};

using Argument = std::variant<Value, Buffer>;

/// What the host would copy to a `__constant__` or `__device__` variable: a value, or an array's contents.
struct Symbol {
  std::string name;  ///< As the PTX spells it, once the kernel is loaded.
  Argument contents;

  friend bool operator==(const Symbol&, const Symbol&) = default;
};

template <class T>
Argument value(const T& passed) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
  Value result{std::nullopt, Bytes(sizeof passed)};
  if constexpr (std::is_arithmetic_v<T>) result.type = scalar_type_of<T>();
  std::memcpy(result.bytes.data(), &passed, sizeof passed);
  return result;
}

template <class T>
Argument buffer(std::int64_t count, Fill fill = uniform(0, 1)) {
  return Buffer{scalar_type_of<T>(), count, fill, {}, {}};
}

/// What the buffer holds before any launch. `position` is its place among the arguments.
Bytes initial_contents(const Buffer& buffer, std::size_t position);

/// Calls `visit` with each buffer that the argument brings, at any depth, a holder before what it holds.
template <class Holder, class Visit>
void for_each_buffer(Holder& holder, const Visit& visit) {
  if constexpr (std::is_same_v<std::remove_const_t<Holder>, Argument>) {
    std::visit([&](auto& held) { for_each_buffer(held, visit); }, holder);
  } else {
    if constexpr (std::is_same_v<std::remove_const_t<Holder>, Buffer>) visit(holder);
    for (auto& pointer : holder.pointers) {
      for (auto& target : pointer.target) for_each_buffer(target, visit);
    }
  }
}

/// The bytes of all the buffers together.
std::int64_t buffer_bytes(const std::vector<Argument>& arguments);

}  // namespace ubench
