#pragma once

#include "ubench/gpu/device.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench {

/// What its buffers hold before a launch, by argument.
HostBuffers initial_buffers(const Kernel& kernel);

/// Runs the instance over a small prime domain at awkward shapes and compares every buffer with the host
/// reference. Throws Error, naming the shape and the element, if they differ.
void check_probe(Device& device, const ProbeInstance& instance, const Machine& machine);

}  // namespace ubench
