#pragma once

#include <string>
#include <vector>

#include "geometry/diagnostic.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/kernel/kernel.hpp"

// From a user's file to a Kernel, with nvcc and no GPU. Everything here throws InputError for bad input.

namespace ubench {

/// All of the job's kernel but its code.
Kernel uncompiled_kernel(const KernelJob& job);

/// Called before the first of several compilations, and after each, from one thread at a time.
using CompileProgress = std::function<void(std::size_t done, std::size_t total)>;

struct BuiltKernel {
  Kernel kernel;
  std::string image;  ///< What the device loads: machine code, or PTX if it is newer than the toolkit.
};

/// The job's one entry, compiled for the device and checked against the arguments. Its block macros, if it
/// has any, are set to `block`.
BuiltKernel build_kernel(const KernelJob& job, const DeviceLimits& limits, Shape block);

/// What to assemble PTX for, whose `.target` is `own`.
/// PTX for one architecture alone, such as sm_90a, is assembled as it asks. So is any PTX for a device that
/// is older than the toolkit, since that only serves to count registers.
std::string target_for(const std::string& own, const DeviceLimits& limits);

/// With the resources that ptxas gives its PTX, whose `.target` is `ptx_target`. `name` is for messages.
BuiltKernel assemble_kernel(Kernel kernel, const std::string& name, const std::string& ptx_target,
                            const std::vector<std::string>& nvcc_options, const DeviceLimits& limits);

/// How the kernel may behave otherwise here than in the user's program.
std::vector<Diagnostic> check_kernel(const Kernel& kernel);

/// A kernel from a file, such as a sweep's, whose machine code for this device is to be read when it is
/// traced.
Kernel with_machine_code(Kernel kernel, const DeviceLimits& limits);

}  // namespace ubench
