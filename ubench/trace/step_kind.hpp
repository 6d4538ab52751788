#pragma once

#include "ubench/trace/program.hpp"

namespace ubench {

/// Two 16-bit numbers in a register.
bool has_pairs_of_halves(const ptx::Instruction& instruction);

/// All of a step but its registers, its target and its cost. The instruction must outlive it.
Step step_kind(const ptx::Instruction& instruction);

/// What the assembler typically makes of the step's instruction. `chain` is its latency in dependent
/// additions.
Work instruction_cost(const Step& step, const Architecture& architecture);

}  // namespace ubench
