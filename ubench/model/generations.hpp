#pragma once

#include "geometry/limits.hpp"
#include "ubench/trace/architecture.hpp"

namespace ubench {

/// What a file that names no architecture means, as every file of format version 1 does.
Architecture implied_architecture(const DeviceLimits& limits);

/// What a new fit or estimate takes the device's instruction costs and cache structure to be.
Architecture generation_architecture(const DeviceLimits& limits);

}  // namespace ubench
