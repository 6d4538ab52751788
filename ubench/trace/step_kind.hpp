#pragma once

#include "ubench/trace/program.hpp"

namespace ubench {

/// Bits count as unsigned, and a predicate as a byte. Nothing for types that the arithmetic lacks.
std::optional<ScalarType> scalar_type_of(ptx::Type type);

/// Two 16-bit numbers in a register.
bool has_pairs_of_halves(const ptx::Instruction& instruction);

/// All of a step but its registers, its target and its cost. The instruction must outlive it.
Step step_kind(const ptx::Instruction& instruction);

}  // namespace ubench
