#pragma once

#include <memory>

#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/layout.hpp"
#include "ubench/verify/run_blocks.hpp"

namespace ubench {

/// A launch that is being judged, or that others are judged by.
struct Subject {
  Config config;
  std::shared_ptr<const ExactProgram> exact;
  Grid grid;  ///< Unfolded.
  std::int64_t shared_bytes = 0;

  BlockRun run_of(std::vector<Index> blocks, double budget, const Faults* tolerated = nullptr) const {
    return {config.block, grid, shared_bytes, std::move(blocks), budget, tolerated};
  }
};

/// What a check found, and what it took in operations on single lanes.
struct Judgement {
  std::optional<Diagnostic> cause;  ///< Nothing if the blocks that were run agree.
  double cost = 0;
};

}  // namespace ubench
