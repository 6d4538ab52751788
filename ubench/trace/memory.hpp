#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "ubench/kernel/kernel.hpp"
#include "ubench/kernel/memory_image.hpp"
#include "ubench/ptx/function.hpp"

namespace ubench {

enum class Space : std::uint8_t { generic, global, shared, local, constant };

/// A buffer, a variable or a parameter, at an address of its own.
struct Region {
  std::string name;  ///< "argument 2".
  Space space = Space::global;
  std::int64_t bytes = 0;
  std::shared_ptr<const Buffer> buffer;
  std::uint64_t seed = 0;    ///< Of the buffer's fill.
  Bytes contents;            ///< If it is no buffer, or one that holds pointers. Zeros follow.
  std::size_t argument = 0;  ///< The position of the one that brings the buffer.
  bool is_parameter = false;
};

struct SharedArray {
  std::string name;
  int offset = 0;
  std::int64_t bytes = 0;  ///< 0 for the dynamic one.
};

/// The memory that a kernel sees as it starts. Regions lie far apart, so an address tells its region.
class AddressSpace {
 public:
  static constexpr int kStray = 0;  ///< The region of every address that is in no other.
  static constexpr int kShared = 1;
  static constexpr int kLocal = 2;

  AddressSpace();

  /// Returns its address.
  std::uint64_t add_variable(const ptx::Variable& variable);
  /// Comes after the module's variables, which it may set. Returns the address of each parameter.
  std::vector<std::uint64_t> place(const MemoryImage& image);

  /// Its low 32 bits are zero, so an address in shared memory survives in a 32-bit register.
  static std::uint64_t base(int region) { return static_cast<std::uint64_t>(region) << kRegionBits; }
  /// The nearest, so that a negative index stays with its array.
  int region_of(std::uint64_t address) const {
    const std::uint64_t region = (address + base(1) / 2) >> kRegionBits;
    return region < regions_.size() ? static_cast<int>(region) : kStray;
  }
  const Region& operator[](int region) const { return regions_[static_cast<std::size_t>(region)]; }

  int regions() const { return static_cast<int>(regions_.size()); }
  /// The nearest to this offset in shared memory. They lie far apart too, so that an overrun shows.
  const SharedArray& shared_array(std::int64_t offset) const {
    const std::int64_t slot = (offset + kSharedSlotBytes / 2) / kSharedSlotBytes - 1;
    return shared_arrays_[static_cast<std::size_t>(
        std::clamp<std::int64_t>(slot, 0, std::ssize(shared_arrays_) - 1))];
  }

  /// Up to 8 bytes, as they are before any launch. What lies outside a region reads as zero.
  std::uint64_t read(std::uint64_t address, int bytes) const;

 private:
  static constexpr int kRegionBits = 44;
  static constexpr int kSharedSlotBytes = 1 << 19;

  std::uint64_t add(Region region);

  std::vector<Region> regions_;
  std::vector<SharedArray> shared_arrays_{{"dynamic shared memory", kSharedSlotBytes}};
};

}  // namespace ubench
