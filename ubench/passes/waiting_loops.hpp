#pragma once

#include "ubench/analysis/kernel_info.hpp"

namespace ubench {

/// From memory that other threads, or this one's own stores, may have changed.
bool loads_memory(const ptx::Instruction& instruction);

/// The load of a loop that runs until a value in global memory changes, or null.
const ptx::Instruction* find_waiting_load(const KernelInfo& code);

}  // namespace ubench
