#pragma once

#include "geometry/diagnostic.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

/// The edit to paste makes a kernel's body a lambda that copies the parameters, and has a `blockIdx` and a
/// `gridDim` of its own, and with `hides_threads` a `threadIdx` and a `blockDim`. This says why that would
/// change what the kernel does. It compiles the job's source once more.
std::optional<Diagnostic> why_body_cannot_be_wrapped(const KernelJob& job, const DeviceLimits& limits,
                                                     Shape block, bool hides_threads = false);

}  // namespace ubench
