#pragma once

#include <array>

namespace ubench {

/// How a grid's axes lie in the box of threads that is traced.
struct ThreadAxes {
  std::array<int, 3> of_grid{0, 1, 2};  ///< For each axis of the grid, the side of the block that it repeats.
  bool is_folded = false;               ///< `blockIdx.x` counts the blocks of the first two axes, row by row.
};

}  // namespace ubench
