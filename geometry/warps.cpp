// What becomes of the warps when one box of threads is tiled by other blocks.

#include <algorithm>
#include <numeric>

#include "geometry/shape.hpp"

namespace ubench {
namespace {

/// Whether a box lies in one warp of `block` wherever shipped blocks put it. Along each axis those places
/// are the box's own plus any multiple of the two sides' greatest common divisor.
bool stays_in_one_warp(const Index& corner, const Index& sides, Shape shipped, Shape block) {
  const Index step{std::gcd(shipped.x, block.x), std::gcd(shipped.y, block.y), std::gcd(shipped.z, block.z)};
  const auto warp_of = [&](std::int64_t x, std::int64_t y, std::int64_t z) {
    return (x + block.x * (y + block.y * z)) / kWarpSize;
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (corner[axis] % step[axis] + sides[axis] > step[axis]) return false;
  }
  for (std::int64_t z = corner[2] % step[2]; z < block.z; z += step[2]) {
    for (std::int64_t y = corner[1] % step[1]; y < block.y; y += step[1]) {
      for (std::int64_t x = corner[0] % step[0]; x < block.x; x += step[0]) {
        if (warp_of(x, y, z) != warp_of(x + sides[0] - 1, y + sides[1] - 1, z + sides[2] - 1)) return false;
      }
    }
  }
  return true;
}

}  // namespace

bool keeps_warps(Shape shipped, Shape block) {
  if (shipped == block) return true;
  for (int first = 0; first < shipped.threads(); first += kWarpSize) {
    const int lanes = std::min(kWarpSize, shipped.threads() - first);
    const Index low = thread_index(shipped, first);
    const Index high = thread_index(shipped, first + lanes - 1);
    const Index sides{high[0] - low[0] + 1, high[1] - low[1] + 1, high[2] - low[2] + 1};
    const bool is_box = std::ranges::min(sides) > 0 && sides[0] * sides[1] * sides[2] == lanes;
    if (!is_box || !stays_in_one_warp(low, sides, shipped, block)) return false;
  }
  return true;
}

bool has_same_warps(Shape one, Shape other) {
  // A box of 32 threads that lies in one warp is all of it, in the same order.
  return one == other || (is_warp_multiple(one) && is_warp_multiple(other) && keeps_warps(one, other));
}

}  // namespace ubench
