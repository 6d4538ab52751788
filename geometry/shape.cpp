#include "geometry/shape.hpp"

#include <algorithm>
#include <bit>

namespace ubench {

double idle_share(const Extent& extent, Shape block) {
  const double launched = static_cast<double>(grid_for(extent, block).blocks()) * block.threads();
  return 1.0 - static_cast<double>(extent.size()) / launched;
}

bool is_warp_multiple(Shape block) { return block.threads() % kWarpSize == 0; }

int roundness(Shape block) {
  return (is_warp_multiple(block) ? 4 : 0) + (is_power_of_two(block) ? 2 : 0) +
         (block.x >= kWarpSize ? 1 : 0);
}

bool is_power_of_two(Shape block) { return std::has_single_bit(static_cast<unsigned>(block.threads())); }

std::string to_string(Shape block, int rank) {
  return to_string(Extent{block.x, block.y, block.z, std::max(rank, rank_of(block))});
}

std::string to_string(const Grid& grid) { return to_string(Extent{grid.x, grid.y, grid.z, rank_of(grid)}); }

std::string to_string(const Extent& extent) {
  std::string text = std::to_string(extent.x);
  for (int axis = 1; axis < extent.rank; ++axis) text.append("x").append(std::to_string(extent[axis]));
  return text;
}

}  // namespace ubench
