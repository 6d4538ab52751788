#pragma once

#include <cstdint>
#include <span>

#include "geometry/shape.hpp"

namespace ubench {

inline constexpr int kSectorBytes = 32;
inline constexpr int kLineBytes = 128;

/// How many aligned units of `unit_bytes` (sectors, lines) accesses of `bytes` at these addresses touch.
int units_touched(std::span<const std::int64_t> addresses, int bytes, int unit_bytes);

/// An access whose address is linear in the global thread index.
struct LinearAccess {
  std::int64_t offset_bytes = 0;  ///< From a base aligned to a line.
  Index stride_bytes{};
  int bytes = 4;
};

struct Traffic {
  std::int64_t requests = 0;  ///< Warps with a thread inside the extent.
  std::int64_t sectors = 0;
  std::int64_t lines = 0;

  friend bool operator==(const Traffic&, const Traffic&) = default;
};

/// What a whole launch asks of L1 for one access, exactly. Threads outside the extent make no access.
Traffic launch_traffic(const Extent& extent, Shape block, const LinearAccess& access);

}  // namespace ubench
