#pragma once

// Which threads are traced.

#include <vector>

#include "geometry/footprint.hpp"
#include "geometry/shape.hpp"

namespace ubench {

/// The boxes that a warp's lanes can cover, and the blocks whose sides are powers of two.
BoxLattice warp_lattice(const Extent& extent);
BoxLattice block_lattice(const Extent& extent);

/// The threads that blocks of every shape cover if they all start at one point inside the extent. It wraps
/// round at the extent's ends. Over one axis it is long enough to hold several real blocks.
class Window {
 public:
  Window() = default;
  /// `place` is the share of each axis that lies before it.
  Window(const Extent& extent, const std::array<double, 3>& place);

  const Index& origin() const { return origin_; }
  /// In lane order: each thread's place from the origin, and its point in the extent.
  std::vector<Index> places() const;
  std::vector<Index> points() const;
  bool holds(const Index& sides) const;
  /// The lane of the first thread in a row; the rest follow it.
  int row(std::int64_t y, std::int64_t z) const { return rows_[z][y]; }
  std::int64_t row_length(std::int64_t y, std::int64_t z) const;

 private:
  Extent extent_;
  Index origin_{};
  std::vector<std::vector<int>> rows_;
};

/// In lane order: single threads all over the extent, which say how often things happen; tiles, which say
/// how neighbours differ; and the window, if there is one.
struct ThreadSample {
  static constexpr int kScattered = 1024;

  /// A `share` under 1 takes fewer tiles.
  explicit ThreadSample(const Extent& extent, double share = 1);

  int tile_size() const { return static_cast<int>(tile.size()); }
  int window_begin() const { return kScattered + tiles * tile_size(); }

  /// The threads of a tile, from its corner: the union of the boxes of `warp_lattice` that fit in a warp.
  std::vector<Index> tile;
  int tiles = 0;
  /// Each tile's threads are reordered by an exclusive or with these, so that its boxes stay aligned yet
  /// start anywhere in it.
  std::vector<Index> flips;
  std::vector<Index> points;
};

}  // namespace ubench
