#include "geometry/legality.hpp"

#include <algorithm>

#include "geometry/occupancy.hpp"

namespace ubench {

std::vector<Shape> all_shapes(const DeviceLimits& limits, int rank) {
  const int most = limits.max_threads_per_block;
  const int max_y = rank >= 2 ? limits.max_block.y : 1;
  const int max_z = rank >= 3 ? limits.max_block.z : 1;
  std::vector<Shape> shapes;
  for (int x = 1; x <= std::min(limits.max_block.x, most); ++x) {
    for (int y = 1; y <= std::min(max_y, most / x); ++y) {
      for (int z = 1; z <= std::min(max_z, most / (x * y)); ++z) shapes.push_back({x, y, z});
    }
  }
  return shapes;
}

std::optional<Diagnostic> check_block(const DeviceLimits& limits, Shape block) {
  for (int axis = 0; axis < 3; ++axis) {
    if (block[axis] < 1) return Diagnostic(Code::block_side_under_one, kAxisNames.at(axis));
    if (block[axis] > limits.max_block[axis])
      return Diagnostic(Code::block_side_over_limit, kAxisNames.at(axis), limits.max_block[axis]);
  }
  if (block.threads() > limits.max_threads_per_block)
    return Diagnostic(Code::too_many_threads, limits.max_threads_per_block);
  return std::nullopt;
}

std::optional<Diagnostic> check_grid(const DeviceLimits& limits, const Grid& grid) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] > limits.max_grid[axis])
      return Diagnostic(Code::grid_side_over_limit, kAxisNames.at(axis), limits.max_grid[axis]);
  }
  return std::nullopt;
}

std::optional<Diagnostic> check_resources(const DeviceLimits& limits, const KernelResources& kernel,
                                          Shape block) {
  if (kernel.required_block && block != *kernel.required_block)
    return Diagnostic(Code::block_is_required, to_string(*kernel.required_block));
  if (kernel.max_threads && block.threads() > *kernel.max_threads)
    return Diagnostic(Code::over_launch_bounds, *kernel.max_threads);
  const Occupancy resident = occupancy(limits, kernel, block);
  if (resident.blocks_per_sm > 0) return std::nullopt;
  if (resident.limit == OccupancyLimit::registers)
    return Diagnostic(Code::too_many_registers, kernel.registers);
  if (resident.limit == OccupancyLimit::shared_memory)
    return Diagnostic(Code::too_much_shared_memory, limits.shared_bytes_per_block);
  return Diagnostic(Code::block_does_not_fit, to_string(resident.limit));
}

std::optional<Diagnostic> why_refused(const DeviceLimits& limits, const KernelResources& kernel,
                                      const Extent& extent, Shape block) {
  if (auto cause = check_block(limits, block)) return cause;
  if (auto cause = check_grid(limits, grid_for(extent, block))) return cause;
  if (rank_of(block) > extent.rank) return Diagnostic(Code::block_has_more_axes, to_string(extent));
  return check_resources(limits, kernel, block);
}

ShapeSpace split_by_legality(const DeviceLimits& limits, const KernelResources& kernel, const Extent& extent,
                             std::span<const Shape> shapes) {
  ShapeSpace space;
  for (const Shape block : shapes) {
    if (const auto cause = why_refused(limits, kernel, extent, block)) {
      space.refused.push_back(refuse(block, *cause));
    } else {
      space.legal.push_back(block);
    }
  }
  return space;
}

}  // namespace ubench
