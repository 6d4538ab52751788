#pragma once

#include "ubench/trace/program.hpp"

namespace ubench {

/// What the assembler typically makes of the step's instruction. `chain` is its latency in dependent
/// additions.
Work instruction_cost(const Step& step, const Architecture& architecture);

}  // namespace ubench
