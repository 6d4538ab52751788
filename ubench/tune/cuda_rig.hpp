#pragma once

#include "ubench/kernel/job.hpp"
#include "ubench/tune/kernel_runner.hpp"

namespace ubench {

class Child;

/// Runners for the job's kernel on the GPU with this CUDA ordinal. Only a runner touches CUDA. Each runs in
/// the worker program, which the library carries inside it, so the caller may have used CUDA and may be
/// anywhere. With `spare`, which must outlive the workers, one process serves one kernel after another.
RigFactory cuda_rigs(KernelJob job, int ordinal, CacheState cache, std::unique_ptr<Child>* spare = nullptr);

}  // namespace ubench
