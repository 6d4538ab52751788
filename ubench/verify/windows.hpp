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

/// A box of a grid's blocks.
struct BlockBox {
  Index first{};
  Index end{};

  double count() const;
  std::vector<Index> blocks() const;
  friend auto operator<=>(const BlockBox&, const BlockBox&) = default;
};

/// A part of the problem that whole blocks of both launches cover.
struct SharedWindow {
  BlockBox reference;
  BlockBox tried;

  friend bool operator==(const SharedWindow&, const SharedWindow&) = default;
};

/// Windows at the start, in the middle, and wherever the problem or either grid ends, and `further` more at
/// pseudo-random places.
std::vector<SharedWindow> shared_windows(const Layout& layout, const Subject& reference, const Subject& tried,
                                         int further);

}  // namespace ubench
