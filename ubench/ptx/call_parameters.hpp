#pragma once

// The inliner's last step: the `.param` variables through which calls pass things become registers.

#include "ubench/ptx/function.hpp"

namespace ubench::ptx {

/// Until then, an operand of the kind `variable` names the nth of them by this index, and the other way
/// round.
inline int call_parameter_index(int number) { return -2 - number; }

void lower_call_parameters(Function& function, const std::vector<Variable>& call_parameters);

}  // namespace ubench::ptx
