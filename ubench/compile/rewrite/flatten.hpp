#pragma once

#include <optional>

#include "geometry/diagnostic.hpp"
#include "ubench/compile/rewrite/statement.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {

/// The last statement of a flattened kernel. Every `ret` and `exit` has become a branch to it.
inline constexpr const char* kEndLabel = "$ub_end";

struct FlatKernel {
  FlatBody body;
  bool uses_shared = false;
  bool exits_explicitly = false;       ///< Has an `exit`, which a `return` in the source does not make.
  std::optional<Diagnostic> obstacle;  ///< If set, the body is incomplete.
};

/// Inlines every function that does more than compute, load and store, so that all which depends on the block
/// or on other threads is in the body.
FlatKernel flatten(const PtxModule& module, const PtxFunction& entry);

}  // namespace ubench
