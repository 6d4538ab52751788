#pragma once

#include "ubench/kernel/problem.hpp"

namespace ubench {

/// Sets the problem's layout, as the code shows it around the config that it is judged by.
void read_layout(Problem& problem);

/// Gives the problem the rule that its layout calls for, under which the job's reference launch stays as it
/// is. That may change the extent, the block's rank and the space.
void infer_rule(Problem& problem, const KernelJob& job, const DeviceLimits& limits);

}  // namespace ubench
