#pragma once

#include <optional>
#include <span>

#include "ubench/ptx/instruction.hpp"

namespace ubench::ptx {

/// The low bits that a value of the type has.
std::uint64_t cut_to(Type type, std::uint64_t bits);
/// Those, extended to 64 as the type's sign says.
std::uint64_t extended(Type type, std::uint64_t bits);

/// The result of an instruction that has one, to the very bits that a GPU gives, from those of its inputs.
/// Nothing for what is approximate or left to the machine, for a NaN or a subnormal, and for rare
/// instructions.
std::optional<std::uint64_t> evaluate(const Instruction& instruction, std::span<const std::uint64_t> inputs);

}  // namespace ubench::ptx
