#pragma once

#include <string>
#include <vector>

#include "geometry/limits.hpp"

namespace ubench {

/// A model file identifies the baseline of Kind::occupancy_api by this name.
inline constexpr const char* kOccupancyApiName = "occupancy API";

/// A block that the best is compared with.
struct Baseline {
  enum class Kind : std::uint8_t { usual, occupancy_api, reference, named_by_user };

  std::string name;
  Shape block;
  Kind kind = Kind::usual;
};

/// 256, 16x16 or 8x8x8: the usual block for this rank.
Shape usual_block(int rank);

/// Of two shapes that tie, whether people would sooner write the first: a power of two, flat and wide.
bool is_plainer(Shape one, Shape other);

/// The usual block first, then those of "256", "16x16" and "32x8" that the rank allows, then "occupancy
/// API". A baseline may be illegal for the kernel.
std::vector<Baseline> baselines_for(const DeviceLimits& limits, const KernelResources& kernel, int rank);

}  // namespace ubench
