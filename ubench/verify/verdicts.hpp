#pragma once

#include "ubench/kernel/problem.hpp"

namespace ubench {

/// Gives a verdict to each config of the space, to the reference and to `extra`: it joins the problem's
/// `same`, `refused` or `unknown`. If the problem has no reference, one is assumed. The problem must have its
/// layout. Throws InputError if the reference traps or hangs.
void give_verdicts(Problem& problem, const DeviceLimits& limits, std::span<const Config> extra);

/// Runs blocks of these configs, whose verdicts are `unknown`, on a budget for each.
void revise_verdicts(Problem& problem, std::span<const Config> configs);

}  // namespace ubench
