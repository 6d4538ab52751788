#pragma once

#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {

/// By instruction, whether it is one of two accesses to one buffer or to shared memory, at least one of which
/// stores, that a thread may make with no barrier in between. Lanes in lock step may count on their order.
std::vector<bool> accesses_in_order(const KernelInfo& code);

}  // namespace ubench::ptx
