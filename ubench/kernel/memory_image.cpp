#include "ubench/kernel/memory_image.hpp"

#include <fmt/core.h>

#include <map>

#include "ubench/base/error.hpp"

namespace ubench {
namespace {

constexpr std::int64_t kPointerBytes = 8;

class ImageBuilder {
 public:
  ImageBuilder(std::span<const Argument> arguments, std::span<const Symbol> symbols) : arguments_(arguments) {
    for (const Argument& argument : arguments)
      add_allocations(argument, fmt::format("argument {}", owned_.size() + 1), false);
    for (const Symbol& symbol : symbols) add_allocations(symbol.contents, symbol.name, true);
    for (const Buffer* buffer : buffers_) {
      Allocation& allocation = image_.allocations[numbers_.at(buffer)];
      allocation.relocations = relocations(buffer->pointers, buffer->bytes(), allocation.name);
    }
    for (const Argument& argument : arguments)
      image_.parameters.push_back(
          parameter(argument, fmt::format("argument {}", image_.parameters.size() + 1)));
    for (const Symbol& symbol : symbols) {
      const auto* array = std::get_if<Buffer>(&symbol.contents);
      const std::size_t seed = arguments.size() + image_.variables.size();
      image_.variables.push_back(array == nullptr
                                     ? parameter(symbol.contents, symbol.name)
                                     : Datum{symbol.name, initial_contents(*array, seed),
                                             relocations(array->pointers, array->bytes(), symbol.name)});
    }
  }

  MemoryImage image() && { return std::move(image_); }

 private:
  /// A symbol's own buffer is the variable's contents, and no allocation.
  void add_allocations(const Argument& argument, const std::string& name, bool is_symbol) {
    std::vector<const Buffer*> buffers;
    for_each_buffer(argument, [&](const Buffer& buffer) {
      if (!is_symbol || &buffer != std::get_if<Buffer>(&argument)) buffers.push_back(&buffer);
    });
    const std::size_t position = owned_.size();
    std::vector<std::size_t>& owned = owned_.emplace_back();
    const Buffer* own = is_symbol ? nullptr : std::get_if<Buffer>(&argument);
    for (const Buffer* buffer : buffers) {
      buffers_.push_back(buffer);
      constexpr std::uint64_t kSeedStep = 257;  // Only 16 bits of a seed count, and these stay apart in them.
      const std::uint64_t seed = position + kSeedStep * owned.size();
      owned.push_back(numbers_[buffer] = image_.allocations.size());
      image_.allocations.push_back(
          {buffers.size() == 1 || buffer == own
               ? name
               : fmt::format("{}, buffer {}", name, owned.size() - (own != nullptr ? 1 : 0)),
           position,
           seed,
           {.type = buffer->type,
            .count = buffer->count,
            .fill = buffer->fill,
            .file = buffer->file,
            .contents = buffer->contents,
            .mapped = buffer->mapped}});
    }
  }

  std::size_t target_of(const Pointer& pointer, const std::string& holder) const {
    if (!pointer.target.empty()) return numbers_.at(&pointer.target.front());
    const bool is_argument = pointer.argument < arguments_.size();
    const bool skips_own =
        is_argument && pointer.is_inside && std::holds_alternative<Buffer>(arguments_[pointer.argument]);
    const std::size_t ordinal = pointer.ordinal + (skips_own ? 1 : 0);
    if (pointer.argument >= owned_.size() || ordinal >= owned_[pointer.argument].size())
      throw InputError(fmt::format("{} points into buffer {} of argument {}, and there is no such buffer",
                                   holder, pointer.ordinal + 1, pointer.argument + 1));
    return owned_[pointer.argument][ordinal];
  }

  std::optional<std::size_t> add_texture(const Pointer& pointer, std::size_t number,
                                         const std::string& holder) {
    if (!pointer.texture) return std::nullopt;
    const Buffer& target = *buffers_[number];
    if (!target.pointers.empty()) throw InputError(holder + ": a texture's buffer cannot hold pointers");
    if (const auto problem = texture_problem(*pointer.texture, target.type, target.count - pointer.element))
      throw InputError(fmt::format("{}: {}", holder, *problem));
    image_.textures.push_back({holder, *pointer.texture, number, pointer.element});
    return image_.textures.size() - 1;
  }

  std::vector<Relocation> relocations(const std::vector<Pointer>& pointers, std::int64_t bytes,
                                      const std::string& holder) {
    std::vector<Relocation> all;
    for (const Pointer& pointer : pointers) {
      const std::size_t number = target_of(pointer, holder);
      const Allocation& target = image_.allocations[number];
      if (pointer.offset < 0 || pointer.offset > bytes - kPointerBytes)
        throw InputError(fmt::format("{} has a pointer at byte {} of its {}", holder, pointer.offset, bytes));
      if (pointer.element < 0 || pointer.element > target.buffer.count)
        throw InputError(fmt::format("{} points to element {} of {}, which has {}", holder, pointer.element,
                                     target.name, target.buffer.count));
      all.push_back({pointer.offset, number, pointer.element * size_of(target.buffer.type),
                     add_texture(pointer, number, holder)});
    }
    return all;
  }

  Datum parameter(const Argument& argument, const std::string& name) {
    if (const auto* buffer = std::get_if<Buffer>(&argument))
      return {name, Bytes(kPointerBytes), {{0, numbers_.at(buffer), 0}}};
    const auto& passed = std::get<Value>(argument);
    return {name, passed.bytes, relocations(passed.pointers, std::ssize(passed.bytes), name)};
  }

  std::span<const Argument> arguments_;
  MemoryImage image_;
  std::vector<const Buffer*> buffers_;  ///< One for each allocation.
  std::map<const Buffer*, std::size_t> numbers_;
  /// The allocations of each argument, and then of each symbol.
  std::vector<std::vector<std::size_t>> owned_;
};

}  // namespace

Bytes Datum::placed(std::span<const std::uint64_t> bases, std::span<const std::uint64_t> handles) const {
  Bytes result = bytes;
  for (const Relocation& relocation : relocations) {
    std::uint64_t address = relocation.address(bases);
    if (const auto texture = relocation.texture) address = handles.empty() ? *texture + 1 : handles[*texture];
    std::memcpy(&result[static_cast<std::size_t>(relocation.offset)], &address, sizeof address);
  }
  return result;
}

MemoryImage memory_image(std::span<const Argument> arguments, std::span<const Symbol> symbols) {
  return ImageBuilder(arguments, symbols).image();
}

}  // namespace ubench
