#pragma once

// Runs a program for many threads in step, as one very wide warp.

#include <optional>
#include <set>
#include <span>

#include "ubench/trace/program.hpp"
#include "ubench/trace/registers.hpp"

namespace ubench {

/// Threads of a launch, by global index. They need not be neighbours, nor inside the extent.
struct TracedThreads {
  Extent extent;  ///< The threads that have work.
  Shape block;
  std::vector<Index> points;
  /// If not 0, only the first this many are an unbiased sample, to take means over.
  std::uint32_t fair_lanes = 0;
};

/// One trip that was run stands for `count` trips of its loop.
struct Repeat {
  std::int64_t count = 1;
  std::optional<std::int64_t> step_bytes;  ///< How an address moves each trip, if alike in all lanes.
};

struct Access {
  int step = 0;
  int region = 0;
  const Lanes* lanes = nullptr;
  std::span<const std::int64_t> offsets;  ///< From the start of the region, by lane.
  double weight = 1;                      ///< How many executions it stands for.
  std::span<const Repeat> repeats;
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_block(int block, const Lanes& lanes, double weight) = 0;
  /// For global and shared memory, and for constant memory where lanes differ.
  virtual void on_access(const Access& access) = 0;
  /// For local memory, where lanes differ.
  virtual void on_local_scatter(const Access& /*access*/) {}
  /// Before a step that is needed, and is no access.
  virtual void on_compute(int /*step*/, const Lanes& /*lanes*/, const Registers& /*registers*/,
                          double /*weight*/) {}
  /// An address or a branch depends on what this buffer holds.
  virtual void on_data_use(const Region& /*buffer*/) {}
  /// True ends the run.
  virtual bool satisfied() const { return false; }
};

/// Always ends, after about `budget` operations on single lanes at most. Returns what it could not follow.
std::set<Diagnostic> interpret(const Program& program, const TracedThreads& threads, double budget,
                               Observer& observer);

}  // namespace ubench
