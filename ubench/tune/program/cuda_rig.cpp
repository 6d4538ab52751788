#include "ubench/tune/cuda_rig.hpp"

#include "ubench/kernel/load_kernel.hpp"
#include "ubench/tune/cuda_runner.hpp"

namespace ubench {

/// The build generates its definition, from main.cpp.
std::string_view worker_program();

RigFactory cuda_rigs(KernelJob job, int ordinal, CacheState cache, SpareProcess* spare) {
  return RunnerSetup{uncompiled_kernel(job), job.tolerance, std::move(job.ignored_outputs), ordinal, cache,
                     worker_program(),       spare};
}

}  // namespace ubench
