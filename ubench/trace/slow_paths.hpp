#pragma once

#include "ubench/trace/program.hpp"

namespace ubench {

/// A full-precision division, reciprocal or root calls a routine where an operand is zero, denormal, infinite
/// or NaN. This runs a few warps on the kernel's data, and adds that routine to the costs of `program`'s
/// blocks as often as they call it.
void cost_slow_paths(Program& program, const Kernel& kernel, const Architecture& architecture,
                     const ThreadAxes& axes, Shape block);

}  // namespace ubench
