#pragma once

#include "geometry/diagnostic.hpp"
#include "ubench/analysis/kernel_info.hpp"

namespace ubench {

/// What must come between two of the kernel's blocks, where one launched block runs both.
enum class TripEnd : std::uint8_t {
  nothing,
  warp_sync,
  barrier,
  /// Threads that are done must answer the barriers of those that are not, as threads that have exited do.
  answer_barriers,
};

/// What stands in the way of running a kernel's threads in another schedule.
struct Hazards {
  std::optional<Diagnostic> against_all;
  std::optional<Diagnostic> against_rewriting;  ///< Any other machine code could compute something else.
  std::optional<Diagnostic> against_coarsening;
  TripEnd trip_end = TripEnd::nothing;
  bool needs_rows_of_warps = false;  ///< To be coarsened, `blockDim.x` must be a multiple of 32.
  /// Its threads cooperate, by any means that ends at the block's edge, or ask which warp they are in.
  bool sees_real_block = false;
  bool has_path_to_unset_register = false;  ///< A proof may show that no thread takes it.
  bool follows_other_grid = false;          ///< It may start while the kernel before it still writes.
  bool has_ordered_accesses = false;        ///< See `accesses_in_order`.
  bool reads_constant_memory = false;
  bool reads_lane = false;
  bool copies_asynchronously = false;
  bool reads_shared_size = false;
  bool exits_explicitly = false;  ///< Has an `exit`, which a `return` in the source does not make.
  /// It has floating-point atomics, exchanges, or atomics whose result is used.
  bool shows_order_of_atomics = false;
};

/// `one_ended` is `code` after `with_one_end`.
Hazards find_hazards(const KernelInfo& code, const KernelInfo& one_ended);

}  // namespace ubench
