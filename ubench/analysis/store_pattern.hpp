#pragma once

// How a kernel's stores to global memory can meet its other accesses, whatever the sizes are.

#include <set>

#include "geometry/variant.hpp"
#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {

/// Of a kernel whose threads load, from a buffer that they store to, only words that they store to
/// themselves. So as long as the buffers are apart, two threads can meet only where both store.
struct StorePattern {
  std::set<ArgumentField> written;
  std::set<ArgumentField> accessed;  ///< Without those that the code declares read-only.
  std::set<ArgumentField> read_only;
  /// Each written buffer has one store, which a thread runs at most once, and no load. Then not even the
  /// order of a warp's lanes can show: which of two lanes' stores lands is undefined as it is.
  bool is_free_of_order = true;
};

/// Nothing for any other kernel, and for one whose addresses are not all made from its parameters.
std::optional<StorePattern> find_store_pattern(const KernelInfo& code);

}  // namespace ubench::ptx
