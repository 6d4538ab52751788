#include "ubench/trace/memory.hpp"

#include <algorithm>
#include <cstring>

#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/variables.hpp"
#include "ubench/ptx/spelling.hpp"

namespace ubench {
namespace {

std::uint64_t read_bytes(std::span<const std::byte> contents, std::uint64_t offset, int bytes) {
  std::uint64_t bits = 0;
  if (offset < contents.size())
    std::memcpy(&bits, &contents[offset], std::min<std::size_t>(bytes, contents.size() - offset));
  return bits;
}

void append(Bytes& contents, std::uint64_t bits, int bytes) {
  for (int byte = 0; byte < bytes; ++byte) contents.push_back(static_cast<std::byte>(bits >> (8 * byte)));
}

/// The address of a function, or of a variable that is declared later, reads as zero.
std::uint64_t initial_bits(std::string_view text, ptx::Type type, const std::vector<Region>& regions) {
  if (const InitialAddress address = address_in(text); !address.variable.empty()) {
    const auto target = std::ranges::find(regions, address.variable, &Region::name);
    if (target == regions.end()) return 0;
    return (AddressSpace::base(static_cast<int>(target - regions.begin())) + address.offset) >> address.shift;
  }
  const std::optional<ptx::Operand> literal = ptx::read_literal(text);
  if (!literal) return 0;
  return type == ptx::Type::f32 || type == ptx::Type::f64 ? ptx::as_floating(*literal, type).bits
                                                          : literal->bits;
}

}  // namespace

AddressSpace::AddressSpace()
    : regions_{{"memory outside its arguments", Space::global, std::int64_t{1} << 32},
               {"shared memory", Space::shared},
               {"local memory", Space::local}} {}

std::uint64_t AddressSpace::add(Region region) {
  regions_.push_back(std::move(region));
  return base(static_cast<int>(regions_.size()) - 1);
}

std::vector<std::uint64_t> AddressSpace::place(const MemoryImage& image) {
  std::vector<std::uint64_t> bases = map_to_vector(image.allocations, [&](const Allocation& allocation) {
    return add({allocation.name,
                Space::global,
                allocation.buffer.bytes(),
                std::make_shared<Buffer>(allocation.buffer),
                allocation.seed,
                {},
                allocation.argument});
  });
  for (std::size_t number = 0; const Allocation& allocation : image.allocations) {
    Region& region = regions_[region_of(bases[number++])];
    if (!allocation.relocations.empty())
      region.contents =
          Datum{{}, initial_contents(allocation.buffer, allocation.seed), allocation.relocations}.placed(
              bases);
  }
  for (const Datum& variable : image.variables) {
    const auto region = std::ranges::find(regions_, variable.name, &Region::name);
    if (region == regions_.end()) continue;
    const Bytes given = variable.placed(bases);
    region->contents.resize(std::max(region->contents.size(), given.size()));
    std::ranges::copy(given, region->contents.begin());
  }
  return map_to_vector(image.parameters, [&](const Datum& parameter) {
    return add({.name = parameter.name,
                .space = Space::constant,
                .bytes = std::ssize(parameter.bytes),
                .contents = parameter.placed(bases),
                .is_parameter = true});
  });
}

std::uint64_t AddressSpace::add_variable(const ptx::Variable& variable) {
  if (variable.space == ptx::StateSpace::shared && variable.bytes == 0)
    return base(kShared) + kSharedSlotBytes;
  if (variable.space == ptx::StateSpace::shared) {
    const auto offset = static_cast<std::int64_t>(shared_arrays_.size() + 1) * kSharedSlotBytes;
    if (offset > INT32_MAX) throw InputError("the kernel has too many shared variables to trace");
    const std::string name = demangle_kernel(variable.name).qualified;
    shared_arrays_.push_back(
        {"the shared array " + name.substr(name.rfind(':') + 1), static_cast<int>(offset), variable.bytes});
    regions_[kShared].bytes += variable.bytes;
    return base(kShared) + static_cast<std::uint64_t>(offset);
  }
  if (variable.space == ptx::StateSpace::local) {
    const auto offset = round_up<std::int64_t>(regions_[kLocal].bytes, variable.alignment);
    regions_[kLocal].bytes = offset + variable.bytes;
    return base(kLocal) + static_cast<std::uint64_t>(offset);
  }
  Region region{variable.name, variable.space == ptx::StateSpace::constant ? Space::constant : Space::global,
                variable.bytes};
  const ptx::Type type = ptx::type_named(variable.declaration->type).value_or(ptx::Type::b32);
  for (const std::string& text : variable.declaration->initial_values)
    append(region.contents, initial_bits(text, type, regions_), std::min(ptx::bytes_of(type), 8));
  return add(std::move(region));
}

std::uint64_t AddressSpace::read(std::uint64_t address, int bytes) const {
  const int number = region_of(address);
  const Region& region = (*this)[number];
  const std::uint64_t offset = address - base(number);
  if (region.buffer == nullptr || !region.contents.empty()) return read_bytes(region.contents, offset, bytes);
  const Buffer& buffer = *region.buffer;
  if (const auto given = buffer.given_bytes(); !given.empty()) return read_bytes(given, offset, bytes);
  if (offset >= static_cast<std::uint64_t>(region.bytes)) return 0;
  const int size = size_of(buffer.type);
  std::uint64_t bits = 0;
  for (int done = 0; done < bytes; done += size)
    bits |= element_bits(buffer.type, buffer.fill, region.seed, (offset + done) / size) << (8 * done);
  return bits >> (8 * (offset % size));
}

}  // namespace ubench
