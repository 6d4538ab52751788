#pragma once

// PTX lets ptxas fuse a `mul` with an `add` or a `sub` if neither names a rounding, and it chooses anew for
// any other code. So before a kernel is rewritten, its choices for the original are spelled out as `fma.rn`,
// `mul.rn` and `add.rn`.

#include <map>

#include "geometry/variant.hpp"
#include "ubench/analysis/kernel_info.hpp"

namespace ubench {

/// The floating-point instructions that ptxas made from one line of PTX.
struct MachineArithmetic {
  int products = 0;
  int sums = 0;
  int fused = 0;
};
using ArithmeticByLine = std::map<int, MachineArithmetic>;

/// Whether ptxas has any such choice.
bool leaves_fusion_open(const ptx::Function& function);

/// A sum or a product that ptxas may fuse becomes one that it may not. Any other instruction stays.
ptx::Instruction with_rounding_named(ptx::Instruction one);

struct PinnedFunction {
  ptx::Function function;
  /// The lines leave some choice in doubt. It is right if it assembles to the original's very machine code.
  bool is_guess = false;
};

/// `made` is of the original's machine code.
PinnedFunction pin_fusion(const KernelInfo& code, const ArithmeticByLine& made);

/// An edit to the source pins nothing. This is whether nvcc or ptxas has cause to choose otherwise after it:
/// a product could leave the loop or become a constant, or has its sums in several places.
bool edit_may_fuse_otherwise(const KernelInfo& code, const Variant& variant);

}  // namespace ubench
