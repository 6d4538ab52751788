#pragma once

#include "ubench/kernel/problem.hpp"

namespace ubench {

/// Gives a verdict to each config of the space, to the reference and to `extra`: it joins the problem's
/// `proved`, `refused` or `unknown`. The problem must have its layout, and a reference or an assumed one.
/// Throws InputError if the reference traps or hangs.
void give_verdicts(Problem& problem, const DeviceLimits& limits, std::span<const Config> extra,
                   bool seeks_counterexamples);

/// Tries again to prove these configs, whose verdicts are `unknown`, with time for each.
void revise_verdicts(Problem& problem, std::span<const Config> configs);

/// Whether a launch that is unknown for this cause is likely to be right. Where the code follows the launch,
/// or has no guard, it is not, unless its blocks were run.
bool may_well_be_right(Code cause);

}  // namespace ubench
