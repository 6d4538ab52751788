#pragma once

// Values that a thread may use without having set them. What it then finds depends on the machine code.

#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {

/// Whether on some path such a register reaches memory, a branch or another thread. The program may never
/// take that path.
bool may_use_unset_register(const KernelInfo& code);

/// Whether a load from local memory may find bytes that no store at a known offset has written on every path.
bool may_load_unset_local_memory(const KernelInfo& code);

}  // namespace ubench::ptx
