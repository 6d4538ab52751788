#pragma once

#include <string>
#include <vector>

#include "geometry/limits.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

/// The job's `shapes`, or else "all", or "pow2" if each shape needs a compilation of its own.
std::string shape_filter_of(const KernelJob& job);

/// The shapes that the job's filter, conditions and block macros allow, ascending. They may be illegal for
/// the kernel. Throws InputError if there is none.
std::vector<Shape> job_shapes(const KernelJob& job, const DeviceLimits& limits);

/// The same with every combination of the job's parameters, which its conditions may name.
std::vector<Config> job_configs(const KernelJob& job, const DeviceLimits& limits);

/// False if one macro stands for two axes that differ in this block.
bool suits_block_macros(const KernelJob& job, Shape block);

}  // namespace ubench
