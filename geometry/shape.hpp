#pragma once

// geometry/: arithmetic with no CUDA and no I/O: shapes, limits, grids, occupancy, sectors and lines.

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <string>

namespace ubench {

inline constexpr int kWarpSize = 32;
inline constexpr std::array kAxisNames{"x", "y", "z"};

template <class T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T unit) {
  return ceil_div(value, unit) * unit;
}

/// The dimensions of a thread block.
struct Shape {
  int x = 1;
  int y = 1;
  int z = 1;

  constexpr int threads() const { return x * y * z; }
  constexpr int warps() const { return ceil_div(threads(), kWarpSize); }
  constexpr int operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  friend constexpr bool operator==(const Shape&, const Shape&) = default;
  friend constexpr auto operator<=>(const Shape&, const Shape&) = default;
};

/// The size of a problem, in points. The rank is how many axes were named: 64x1 has rank 2.
struct Extent {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
  int rank = 3;

  constexpr std::int64_t size() const { return x * y * z; }
  constexpr std::int64_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  friend constexpr bool operator==(const Extent&, const Extent&) = default;
};

/// Blocks along each axis.
struct Grid {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr std::int64_t blocks() const { return x * y * z; }
  constexpr std::int64_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  friend constexpr bool operator==(const Grid&, const Grid&) = default;
  friend constexpr auto operator<=>(const Grid&, const Grid&) = default;
};

/// A thread's position, in a block or in an extent.
using Index = std::array<std::int64_t, 3>;

/// The grid that gives one thread to each point. `resolve` (ubench/kernel/launch.hpp) knows the other rules.
constexpr Grid grid_for(const Extent& extent, Shape block) {
  return {ceil_div<std::int64_t>(extent.x, block.x), ceil_div<std::int64_t>(extent.y, block.y),
          ceil_div<std::int64_t>(extent.z, block.z)};
}

/// `threadIdx` of the thread with this linear id. Warps are runs of 32 consecutive ids.
constexpr Index thread_index(Shape block, int linear) {
  return {linear % block.x, linear / block.x % block.y, linear / (block.x * block.y)};
}

/// The fewest axes that describe the shape.
constexpr int rank_of(Shape block) { return block.z > 1 ? 3 : block.y > 1 ? 2 : 1; }
template <std::same_as<Grid> G>  // A braced list stays a Shape.
constexpr int rank_of(const G& grid) {
  return grid.z > 1 ? 3 : grid.y > 1 ? 2 : 1;
}

/// The share of launched threads that fall outside the extent.
double idle_share(const Extent& extent, Shape block);

bool is_warp_multiple(Shape block);
bool is_power_of_two(Shape block);
inline bool is_round(Shape block) { return is_power_of_two(block) && is_warp_multiple(block); }

/// Which of equally fast blocks to tell people of: whole warps count most, then powers of two, then rows that
/// hold a warp. At DRAM's limit a narrower block ties too, but it loses once DRAM is faster.
int roundness(Shape block);

/// Whether `outer` is at least as large along every axis.
constexpr bool covers(Shape outer, Shape inner) {
  return outer.x >= inner.x && outer.y >= inner.y && outer.z >= inner.z;
}

/// With one box of threads tiled by either: whether the blocks are equal, or each shipped warp is a box of
/// threads that lies inside one warp of `block`.
bool keeps_warps(Shape shipped, Shape block);
/// Whether the blocks are equal, or both have the same whole warps, with the same lane for each thread.
bool has_same_warps(Shape one, Shape other);

/// "32x8x1", or "32x8" at rank 2. An axis longer than 1 is never left out.
std::string to_string(Shape block, int rank = 3);
/// Without trailing ones.
std::string to_string(const Grid& grid);
std::string to_string(const Extent& extent);

}  // namespace ubench
