#pragma once

// trace/: what a kernel's threads do, in a form that can be regrouped into the warps and blocks of any shape.

#include <limits>
#include <set>
#include <string>
#include <vector>

#include "geometry/diagnostic.hpp"
#include "geometry/phases.hpp"
#include "geometry/requests.hpp"
#include "geometry/spans.hpp"
#include "ubench/compile/sass.hpp"
#include "ubench/kernel/kernel.hpp"
#include "ubench/trace/architecture.hpp"
#include "ubench/trace/thread_axes.hpp"
#include "ubench/trace/thread_sample.hpp"
#include "ubench/trace/work.hpp"

namespace ubench {

enum class AccessKind { load, uncached_load, store, atomic, constant_load };
inline constexpr std::size_t kAccessKinds = 5;

/// Accesses to one buffer whose addresses differ only by amounts that are the same in every thread, such as
/// the taps of a stencil or the trips of a loop. An address is the thread's part plus one of the offsets.
struct AccessGroup {
  static constexpr std::int64_t kInactive = std::numeric_limits<std::int64_t>::min();

  std::string buffer;
  int region = 0;
  double buffer_bytes = 0;
  AccessKind kind = AccessKind::load;
  int bytes = 4;

  /// The thread's part is its index times this. With a table, it only tells how blocks are aligned.
  Index stride{};
  /// If not empty: the thread's part for each thread of the window, or kInactive.
  std::vector<std::int64_t> table;

  double executions = 0;  ///< By each thread.
  Phases phases;          ///< Of the offsets; its weights add up to `executions`.
  Spans offsets;
  Spans first_trip;             ///< The offsets of each instruction's first execution.
  double trips = 1;             ///< All the executions over those first ones.
  double copies = 1;            ///< The whole footprint over that of `offsets`, which may be a sample.
  double reach_bytes = 0;       ///< No footprint is larger.
  bool summed_in_warp = false;  ///< An atomic that the compiler makes once for a whole warp.
  bool in_argument = false;     ///< Not in a variable.
  bool is_float = false;

  bool writes() const { return kind == AccessKind::store || kind == AccessKind::atomic; }
  /// Loads in a loop, at addresses that are linear in the thread's index.
  bool is_stream() const { return !writes() && table.empty() && trips > 1; }
};

/// What one block was seen to do, in the parts of a kernel that depend on the block's shape.
struct BlockSample {
  Work work;
  std::array<RequestCounts, kAccessKinds> requests;
  double read_bytes = 0;  ///< In distinct sectors.
  int warps = 0;          ///< 0 if it was not traced.
  Work lag{};             ///< What the warp with the longest chain does beyond the mean.
};

/// The threads that run longest, among those that were traced.
struct SlowestPart {
  double instructions = 0;  ///< Of each.
  double place = 0;         ///< In the order of launch, from 0 to 1.
};

struct Trace {
  Window window;
  std::vector<AccessGroup> groups;  ///< Those of one buffer are together.
  /// The mean work of a warp, by the box that its lanes cover: a node of `warp_lattice`.
  std::vector<std::optional<Work>> warp_work;
  double unevenness = 1;  ///< The work of the busier parts of the extent over the mean.
  Work idle_work;         ///< Of a warp outside the extent.

  /// By node of `block_lattice`. Empty if each thread does the same at every shape.
  std::vector<BlockSample> blocks;
  double block_read_reach_bytes = 0;  ///< The sizes of the buffers that those parts read and write.
  double block_write_reach_bytes = 0;
  bool has_float_block_atomics = false;

  std::set<Diagnostic> notes;     ///< What was assumed.
  std::set<Diagnostic> warnings;  ///< What could not be followed.
  double clustering = 0;          ///< From 0 to 1: how far the busier parts follow one another in the grid.
  SlowestPart slowest{};
};

struct TraceOptions {
  ThreadAxes axes;
  Index pinned_sides{};  ///< The sides of the block that are given; 0 for those that may be any.
  double share = 1;      ///< Of the usual effort, if this is one trace of many.
  const Sass* machine_code = nullptr;  ///< Without it, instructions and waits are estimated from the PTX.
};

/// Interprets the kernel's PTX with its real arguments. The cost does not grow with the extent.
/// `rule` is that by which `blocks` are counted. Throws InputError for malformed PTX.
Trace trace_kernel(const Kernel& kernel, Coalescing rule = Coalescing::sectors,
                   const Architecture& architecture = {}, const TraceOptions& options = {});

}  // namespace ubench
