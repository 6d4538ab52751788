#include "ubench/trace/thread_sample.hpp"

#include <algorithm>
#include <bit>

#include "ubench/base/hash.hpp"

namespace ubench {
namespace {

constexpr std::int64_t kBlockThreads = 1024;
constexpr std::int64_t kBlockDepth = 64;
constexpr std::int64_t kLineThreads = 8192;
constexpr std::int64_t kLongAxis = 256;

std::int64_t power_above(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// Over long axes the hypercube's points have low bits that go together, so that all might be red squares, or
/// one in 32 the first thread of its block. These take every place in a box of 32x32, 16x16x4 or 8x8x16
/// alike.
Index place_in_box(int number) {
  constexpr int kLow = kWarpSize - 1;
  const auto mixed = [](int half) {
    return static_cast<int>(mix_bits(static_cast<std::uint64_t>(half)) & kLow);
  };
  int x = (number & kLow) ^ mixed(number >> 5);
  const int y = (number >> 5) ^ mixed(x + kWarpSize);
  x ^= mixed(y + 2 * kWarpSize);
  return {x, y, x >> 4 | (y >> 4) << 1 | (x & 8) >> 1 | (y & 8) | (mixed(number) & 16)};
}

/// One of `count` points that fall evenly along every axis (a Latin hypercube), at no regular spacing.
Index spread_point(const Extent& extent, int number, int count) {
  constexpr std::array kStrides{1, 397, 659};  // Primes, so that each visits every stratum.
  Index point{};
  for (int axis = 0; axis < 3; ++axis) {
    const double within = static_cast<double>(mix_bits(3 * (number + 4096 * count) + axis) >> 11) * 0x1p-53;
    const double share = (number * kStrides[axis] % count + within) / count;
    point[axis] =
        std::min(static_cast<std::int64_t>(share * static_cast<double>(extent[axis])), extent[axis] - 1);
    const std::int64_t box = point[axis] / kWarpSize * kWarpSize;
    if (extent.rank > 1 && extent[axis] >= kLongAxis && box + kWarpSize <= extent[axis])
      point[axis] = box + place_in_box(number)[axis];
  }
  return point;
}

}  // namespace

BoxLattice warp_lattice(const Extent& extent) {
  const auto side = [&](int axis) { return std::min<std::int64_t>(extent[axis], kWarpSize); };
  return BoxLattice({side(0), side(1), side(2)});
}

BoxLattice block_lattice(const Extent& extent) {
  const auto side = [&](int axis, std::int64_t most) { return std::min(power_above(extent[axis]), most); };
  return BoxLattice({side(0, kBlockThreads), side(1, kBlockThreads), side(2, kBlockDepth)});
}

Window::Window(const Extent& extent, const std::array<double, 3>& place) : extent_(extent) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto wanted = static_cast<std::uint64_t>(place[axis] * static_cast<double>(extent[axis]));
    // A short axis gives up alignment rather than start on the extent's face.
    origin_[axis] = static_cast<std::int64_t>(wanted < kWarpSize ? std::bit_floor(wanted)
                                                                 : wanted / kWarpSize * kWarpSize);
  }
  if (extent.rank == 1)
    origin_[0] = std::min(origin_[0], (extent.x - row_length(0, 0)) / kWarpSize * kWarpSize);
  int lanes = 0;
  for (std::int64_t z = 0; z < std::min(extent.z, kBlockDepth); ++z) {
    std::vector<int>& rows = rows_.emplace_back();
    for (std::int64_t y = 0; y < extent.y && row_length(y, z) > 0; ++y) {
      rows.push_back(lanes);
      lanes += static_cast<int>(row_length(y, z));
    }
  }
}

std::int64_t Window::row_length(std::int64_t y, std::int64_t z) const {
  return std::min(extent_.x, extent_.rank == 1 ? kLineThreads : kBlockThreads / ((y + 1) * (z + 1)));
}

bool Window::holds(const Index& sides) const {
  return sides[2] <= std::ssize(rows_) && sides[1] <= extent_.y &&
         sides[0] <= row_length(sides[1] - 1, sides[2] - 1);
}

std::vector<Index> Window::places() const {
  std::vector<Index> places;
  for (std::int64_t z = 0; z < std::ssize(rows_); ++z) {
    for (std::int64_t y = 0; y < std::ssize(rows_[z]); ++y) {
      for (std::int64_t x = 0; x < row_length(y, z); ++x) places.push_back({x, y, z});
    }
  }
  return places;
}

std::vector<Index> Window::points() const {
  std::vector<Index> points = places();
  for (Index& point : points) {
    for (int axis = 0; axis < 3; ++axis) point[axis] = (origin_[axis] + point[axis]) % extent_[axis];
  }
  return points;
}

ThreadSample::ThreadSample(const Extent& extent, double share) {
  const Index most = warp_lattice(extent).sides({5, 5, 5});
  for (std::int64_t z = 0; z < most[2]; ++z) {
    for (std::int64_t y = 0; y < most[1]; ++y) {
      for (std::int64_t x = 0;
           x < most[0] && power_above(x + 1) * power_above(y + 1) * power_above(z + 1) <= kWarpSize; ++x)
        tile.push_back({x, y, z});
    }
  }
  constexpr int kTileLanes = 8192;
  tiles = std::max(static_cast<int>(share * std::min(kTileLanes / tile_size(), 256)), 4);
  for (int number = 0; number < kScattered; ++number)
    points.push_back(spread_point(extent, number, kScattered));
  for (int number = 0; number < tiles; ++number) {
    Index corner = spread_point(extent, number, tiles);
    Index& flip = flips.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      flip[axis] = corner[axis] % (power_above(most[axis]) == most[axis] ? most[axis] : 1);
      corner[axis] = std::min(corner[axis], extent[axis] - most[axis]) / kWarpSize * kWarpSize;
    }
    for (const auto& [x, y, z] : tile)
      points.push_back({corner[0] + (x ^ flip[0]), corner[1] + (y ^ flip[1]), corner[2] + (z ^ flip[2])});
  }
}

}  // namespace ubench
