#pragma once

#include <array>
#include <cstddef>

#include "ubench/kernel/element.hpp"

namespace ubench {

/// A buffer on the GPU between two guard zones, and what they should all hold.
struct BufferComparison {
  const std::byte* buffer = nullptr;
  std::size_t bytes = 0;
  std::size_t guard_bytes = 0;  ///< On each side; a multiple of kComparedBytes.
  ScalarType type = ScalarType::f32;
  std::uint64_t guard_bits = 0;  ///< Of one element.

  /// With room up to the next multiple of kComparedBytes. If null, only the guard zones are compared.
  const std::byte* expected = nullptr;
  /// Floats agree within `tolerance` times the larger of `scale` and the expected value, and so do two NaNs.
  /// If it is negative, they must have the same bits.
  double tolerance = -1;
  double scale = 0;

  /// If set, an element may hold `poison_bits` where `expected` equals this: the kernel does not write there.
  const std::byte* initial = nullptr;
  std::uint64_t poison_bits = 0;
};

inline constexpr std::size_t kComparedBytes = 16;

/// Queues a kernel that lowers `*first`, on the GPU, to the first element that differs. That is counted in
/// bytes from the start of the leading guard zone.
void enqueue_comparison(const BufferComparison& comparison, unsigned long long* first);

/// Finds the elements that a kernel stores to, though it may store what they hold already.
struct StoreSearch {
  static constexpr std::size_t kMarks = 7;

  std::byte* buffer = nullptr;
  std::size_t count = 0;
  int element_bytes = 4;
  /// Each element is first given one of these, by its place.
  std::array<std::uint64_t, kMarks> marks{};
  const std::byte* initial = nullptr;
  std::uint64_t poison_bits = 0;
};

void enqueue_marks(const StoreSearch& search);
/// After the kernel has run: elements that lost their mark get the poison, and the others their initial
/// value. If any did, `*found` becomes 0.
void enqueue_poison_where_stored(const StoreSearch& search, unsigned long long* found);

}  // namespace ubench
