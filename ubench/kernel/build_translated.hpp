#pragma once

#include "ubench/kernel/load_kernel.hpp"
#include "ubench/kernel/translation.hpp"

namespace ubench {

/// The job's entry in this PTX, checked against the arguments and assembled. Throws InputError.
BuiltKernel build_translated(const KernelJob& job, const Translation& translation,
                             const DeviceLimits& limits);

}  // namespace ubench
