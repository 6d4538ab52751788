#pragma once

// The rewriting that needs to see what ptxas makes of the code.

#include "ubench/kernel/load_kernel.hpp"
#include "ubench/passes/rewriter.hpp"

namespace ubench {

/// The kernel with the products that its machine code fuses spelled out, or nothing if they cannot be told.
/// `options` and `limits` are those that it was built with. It runs ptxas.
std::optional<ptx::Function> pinned_code(const BuiltKernel& original, const Rewriter& rewriter,
                                         const std::vector<std::string>& options, const DeviceLimits& limits);

/// `Rewriter::ptx`, for code that `target` and `options` will assemble. It runs ptxas for a variant that
/// overlaps, to see that no load has moved ahead of its wait.
std::string variant_ptx(const Rewriter& rewriter, const Variant& variant, const ptx::Function* pinned,
                        const std::string& target, const std::vector<std::string>& options);

}  // namespace ubench
