#pragma once

#include "ubench/kernel/problem.hpp"

namespace ubench {

/// The job compiled, with its launch rule, and a verdict on each config and on the baselines. `extra` are
/// further blocks to compile and judge. Throws InputError.
Problem make_judged_problem(const KernelJob& job, const DeviceLimits& limits,
                            std::span<const Shape> extra = {}, const CompileProgress& progress = {});

/// The job compiled, with its launch rule and no verdicts.
Problem make_ruled_problem(const KernelJob& job, const DeviceLimits& limits);

/// `make_judged_problem` for a problem that is compiled. Without a job, its rule stays as it is.
void judge_problem(Problem& problem, const KernelJob* job, const DeviceLimits& limits,
                   std::span<const Shape> extra);

}  // namespace ubench
