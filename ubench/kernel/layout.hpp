#pragma once

#include <array>
#include <string>

#include "geometry/config.hpp"

namespace ubench {

/// How a kernel's code uses one axis of its grid. From one block to the next, its index moves by a span:
/// `factor` times the block's sides that it `follows` times any `parameter`, plus `offset`.
struct GridAxis {
  std::array<bool, 3> follows{};
  std::string parameter;
  std::int64_t factor = 1;
  std::int64_t offset = 0;
  std::int64_t items = 0;   ///< What that index is checked against; 0 if no check was found.
  bool reads_size = false;  ///< The code reads `gridDim` for this axis.

  bool is_fixed() const { return follows == std::array<bool, 3>{} && parameter.empty(); }
  bool may_stride() const { return reads_size && items > 0; }
  /// The threads of a block that lie along it.
  int threads(Shape block) const;
  /// At least 1.
  std::int64_t span(const Config& config) const;
  /// As an expression: "x", "4*x", "x - 2".
  std::string span_text() const;
};

struct Layout {
  std::array<GridAxis, 3> axes;
  /// The grid has one axis, which the code divides into columns and rows. Those are `axes` 0 and 1.
  bool is_folded = false;

  /// Forgets the sides that a block of this rank does not have.
  void keep_sides(int rank);
  /// The launch's grid, unfolded if need be.
  Grid unfolded(const Grid& grid, const Config& config) const;
};

}  // namespace ubench
