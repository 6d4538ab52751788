#pragma once

#include "ubench/gpu/cuda.hpp"
#include "ubench/kernel/memory_image.hpp"
#include "ubench/tune/difference.hpp"
#include "ubench/tune/kernel_runner.hpp"

namespace ubench {

/// One of a kernel's buffers between its guard zones, with copies of what it holds before and after a right
/// launch. Work is queued on the default stream.
class GuardedBuffer {
 public:
  /// `memory` holds the initial contents and has `guard_bytes` to spare on each side.
  GuardedBuffer(const Allocation& allocation, std::byte* memory, std::size_t guard_bytes);

  BufferUse use() const { return {position_, role_, weakness_}; }
  void set_role(BufferRole role) { role_ = role; }

  /// The guard zones and the initial contents.
  void reset() const;
  void restore() const;
  /// All of it, or else what `keep_as_poisoned` kept.
  void poison() const;
  StoreSearch store_search() const;
  /// What it holds now is its initial contents, with poison where the kernel stores.
  void keep_as_poisoned() { poisoned_ = snapshot(); }
  void forget_poisoned() { poisoned_.reset(); }
  bool holds_pointers() const { return holds_pointers_; }

  /// What it holds now is right, within `tolerance` or else the default for its type.
  void keep_as_expected(std::optional<double> tolerance);

  /// Notes whether what the kernel has just written here is all NaN, or all one value.
  void weigh_evidence();

  /// For a buffer whose size follows the launch, and that now has `count` elements where the reference's had
  /// `expected_count`. They must agree one by one, or else as a block's parts of one sum, maximum or minimum.
  OutputCheck check_parts(std::int64_t count, std::int64_t expected_count) const;

  BufferComparison guards_alone() const;
  /// With the expected contents, or the initial ones if it has none.
  BufferComparison comparison() const;
  /// The same, but poison may remain where the kernel writes nothing.
  BufferComparison comparison_after_poisoning() const;

  /// Explains what `enqueue_comparison` found.
  OutputCheck verdict(std::size_t first_difference) const;

 private:
  std::size_t bytes() const { return static_cast<std::size_t>(buffer_.bytes()); }
  double guard_value() const;
  std::uint64_t poison_bits() const;
  std::uint64_t element(const std::byte* memory, std::size_t offset) const;
  std::vector<double> numbers(const std::byte* memory, std::int64_t first, std::int64_t count) const;
  DeviceMemory snapshot() const;
  double typical_magnitude() const;

  Buffer buffer_;
  std::string name_;
  std::size_t position_;
  std::uint64_t seed_;
  std::byte* memory_;
  std::size_t guard_bytes_;
  bool holds_pointers_;
  BufferRole role_ = BufferRole::input;
  Code weakness_ = Code::other;
  DeviceMemory initial_;
  DeviceMemory poisoned_;
  DeviceMemory expected_;
  double tolerance_ = -1;
  double scale_ = 0;
};

}  // namespace ubench
