#pragma once

#include "ubench/ptx/instruction.hpp"
#include "ubench/verify/symbolic/launch_symbols.hpp"

namespace ubench::symbolic {

/// The first result of a pure instruction, where its meaning is known. `inputs` has each element of a vector,
/// and a condition for a predicate. The result is right wherever `path` holds.
std::optional<Term> interpreted(Terms& terms, const LaunchSymbols& launch,
                                const ptx::Instruction& instruction, std::span<const Term> inputs, Term path);

/// The tag of the function that gives this one of an instruction's results, and that is known by name alone.
int uninterpreted(Terms& terms, const ptx::Instruction& instruction, int result, int bits, Traits traits = 0);

/// The lane that a `shfl` reads, as the PTX manual defines it. Nothing if that is out of range.
std::optional<int> shuffle_source(const ptx::Instruction& shuffle, int lane, std::uint64_t operand,
                                  std::uint64_t control);

/// The tag of the commutative operation that an atomic or a warp's reduction applies, if it is one.
std::optional<int> reduction_by(Terms& terms, ptx::Operation operation, ptx::Type type);

}  // namespace ubench::symbolic
