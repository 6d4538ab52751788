#pragma once

#include "ubench/gpu/device_info.hpp"

namespace ubench {

/// Bandwidths, latencies, cache sizes and arithmetic rates of the current GPU, which `device` describes.
Ceilings measure_ceilings(const DeviceInfo& device);

}  // namespace ubench
