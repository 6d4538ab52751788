#pragma once

// What ptxas made of the sums, the products and the wait of a kernel for Volta or later, read without a
// disassembler.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ubench/passes/pin_fusion.hpp"

namespace ubench {

using MachineWords = std::vector<std::array<std::uint64_t, 2>>;

/// The kernel's instructions. Empty if this is no cubin, or lacks the kernel.
MachineWords machine_words(std::string_view cubin, const std::string& entry);

/// Whether both have the same operations in the same order, and the same operands for their floating-point
/// sums and products. Other operands follow what else was in the module.
bool has_same_arithmetic(const MachineWords& one, const MachineWords& other);

/// Whether `griddepcontrol.wait` comes before any branch, and any access to memory but constant memory.
bool waits_first(const MachineWords& words);

/// From a cubin with a line table. Empty unless it has one kernel and no other code.
ArithmeticByLine arithmetic_by_line(std::string_view cubin, const std::string& entry);

}  // namespace ubench
