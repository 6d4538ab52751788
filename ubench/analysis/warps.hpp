#pragma once

// What becomes of the warps when one box of threads is tiled by other blocks.

#include "geometry/shape.hpp"

namespace ubench {

/// Whether the blocks are equal, or each shipped warp is a box of threads that lies inside one warp of
/// `block`.
bool keeps_warps(Shape shipped, Shape block);

/// Whether the blocks are equal, or both have the same whole warps, with the same lane for each thread.
bool has_same_warps(Shape one, Shape other);

}  // namespace ubench
