#pragma once

#include "ubench/kernel/load_kernel.hpp"
#include "ubench/passes/rewriter.hpp"

namespace ubench {

/// The kernel with the products that its machine code fuses spelled out, or nothing if they cannot be told.
/// `options` and `limits` are those that it was built with. It runs ptxas.
std::optional<ptx::Function> pinned_code(const BuiltKernel& original, const Rewriter& rewriter,
                                         const std::vector<std::string>& options, const DeviceLimits& limits);

}  // namespace ubench
