#pragma once

// Division by a constant, to the same bits and in fewer instructions. ptxas reduces none.

#include "ubench/passes/builder.hpp"

namespace ubench {

/// Rounded toward zero. The type has 16, 32 or 64 bits, and `divisor` is not 0 in it.
ptx::Operand integer_quotient(Builder& out, ptx::Type type, const ptx::Operand& dividend,
                              std::uint64_t divisor);

/// Writes a `div` or a `rem` whose second input has these bits. False if it knows no better way.
bool reduce_division(Builder& out, const ptx::Instruction& division, std::uint64_t divisor);

}  // namespace ubench
