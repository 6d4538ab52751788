#pragma once

#include "ubench/kernel/problem.hpp"

namespace ubench {

/// The job compiled, with its launch rule, and a verdict on each config and on the baselines. `extra` are
/// further blocks to compile and judge. Throws InputError.
Problem pose_problem(const KernelJob& job, const DeviceLimits& limits, std::span<const Shape> extra = {},
                     const CompileProgress& progress = {});

/// The same for a problem that is compiled. Without a job, its rule stays as it is.
void settle_problem(Problem& problem, const KernelJob* job, const DeviceLimits& limits,
                    std::span<const Shape> extra);

/// Gives these launches, which there was no time to judge, as much as if the user had named them.
void judge_again(Problem& problem, std::span<const Config> configs);

}  // namespace ubench
