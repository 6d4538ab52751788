#pragma once

#include <span>

#include "ubench/verify/effects.hpp"
#include "ubench/verify/exact_program.hpp"

namespace ubench {

struct BlockRun {
  Shape block;
  Grid grid;
  std::int64_t shared_bytes = 0;
  std::vector<Index> blocks;  ///< They run in this order, on one memory.
  double budget = 0;          ///< In operations on single lanes.
  /// If set, any other fault ends the run.
  const Faults* tolerated = nullptr;
  /// If set, only the thread with this index runs, for a kernel whose threads do not cooperate.
  std::optional<Index> lone_thread{};
  /// If set, it has one for each region, and they are widened by every access.
  std::vector<ReachedRange>* ranges = nullptr;
};

/// Runs every thread of these blocks, with shared memory, barriers and warp-wide instructions.
Effects run_blocks(const ExactProgram& exact, const BlockRun& run);

}  // namespace ubench
