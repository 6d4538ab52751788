#pragma once

#include "ubench/passes/rewriter.hpp"
#include "ubench/predict/traced_kernel.hpp"

namespace ubench {

/// What ptxas made of a variant.
struct Assembled {
  int registers = 0;
  int local_bytes = 0;
};

/// A guess, for choosing which variants to assemble. `own` is the kernel's as it is written.
Assembled expected_of_ptxas(const Rewriter& rewriter, const KernelResources& own, const Variant& variant);

/// The config must be one that can be launched as it is written.
bool can_launch(const DeviceLimits& limits, const Kernel& kernel, const Config& config,
                const Assembled& assembled);

VariantCode variant_code(const Rewriter& rewriter, const KernelResources& own, const Variant& variant,
                         const Assembled& assembled);

}  // namespace ubench
