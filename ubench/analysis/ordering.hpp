#pragma once

#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {

/// Whether it takes the greater or the lesser of values from memory or from other lanes, or compares them.
/// A kernel that does not cannot reduce its data to an extreme.
bool orders_data(const KernelInfo& code);

}  // namespace ubench::ptx
