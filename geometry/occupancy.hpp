#pragma once

#include <string_view>

#include "geometry/limits.hpp"

namespace ubench {

enum class OccupancyLimit { warps, blocks, registers, shared_memory, barriers };

std::string_view to_string(OccupancyLimit limit);

struct Occupancy {
  int blocks_per_sm = 0;  ///< 0 if one block does not fit.
  int warps_per_sm = 0;
  double fraction = 0;                   ///< Of the SM's warp slots.
  std::int64_t shared_bytes_per_sm = 0;  ///< What the resident blocks take from L1's storage.
  OccupancyLimit limit = OccupancyLimit::warps;
};

Occupancy occupancy(const DeviceLimits& limits, const KernelResources& kernel, Shape block);

/// The size that `cudaOccupancyMaxPotentialBlockSize` returns: the largest that keeps most threads resident.
int max_potential_block_size(const DeviceLimits& limits, const KernelResources& kernel);

/// The most shared memory that the driver gives an SM for the kernel's carve-out. It reads the percentage as
/// room for the blocks' own bytes, and adds the reserved ones, where the occupancy API and `occupancy` do
/// not. Measured on the H100, by counting resident blocks.
std::int64_t driver_carveout_bytes(const DeviceLimits& limits, const KernelResources& kernel, Shape block);

}  // namespace ubench
