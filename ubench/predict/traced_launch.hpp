#pragma once

// How much memory each group of accesses touches in a run of consecutive blocks.

#include "geometry/occupancy.hpp"
#include "ubench/predict/block_walk.hpp"
#include "ubench/predict/predictor.hpp"
#include "ubench/trace/trace.hpp"

namespace ubench {

struct GroupFootprint {
  Footprint whole;
  Footprint first_trip;
  double passes = 1;                 ///< How often a thread comes back to the same bytes.
  double sector_waits = 0;           ///< How often some lane of a warp comes to a new sector,
  double burst_waits = 0;            ///< and to a new burst of DRAM.
  std::array<bool, 3> is_uniform{};  ///< Along each axis, whether all threads have one address.
};

/// These do not depend on the block, so every launch that shares the trace shares them.
struct Footprints {
  Footprints(const Trace& trace, const Extent& extent);

  BoxLattice lattice;
  std::vector<GroupFootprint> groups;  ///< In the order of the trace's.
};

/// Consecutive blocks, as a box of threads.
struct RunOfBlocks {
  double blocks = 0;
  Box box{};
  BoxLattice::Place place;
  std::array<bool, 3> partial{};  ///< The axes along which runs start at different places.
};

/// A legal launch of a traced kernel on a device. Blocks are the kernel's own, even if the launch's variant
/// runs several in one. An `index` is that of one of the trace's groups.
struct TracedLaunch {
  const Trace& trace;
  const Footprints& footprints;
  const MemorySystem& memory;
  const Architecture& architecture;
  Extent extent;
  Shape block;
  Grid grid;
  BlockWalk walk;
  Occupancy fit;
  double sms = 0;

  double blocks = static_cast<double>(grid.blocks());
  /// One wave, and one wave if no blocks were coarsened. Waves run in turn, so only one's data is in use at
  /// once.
  double wave_blocks = std::min(blocks, sms* fit.blocks_per_sm* walk.neighbours());
  double plain_wave_blocks = std::min(blocks, sms* fit.blocks_per_sm);
  RunOfBlocks plain_wave = run_of(plain_wave_blocks);
  /// What L1 fetches on a miss.
  Unit l1_fill = memory.coalescing == Coalescing::lines ? Unit::line : Unit::sector;

  RunOfBlocks run_of(double count) const;
  /// What the group touches, in whole units: in all, and in the first trip of its loops.
  double bytes(std::size_t index, const RunOfBlocks& run, Unit unit) const;
  double trip_bytes(std::size_t index, const RunOfBlocks& run, Unit unit) const;
};

}  // namespace ubench
