#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "ubench/trace/registers.hpp"
#include "ubench/trace/thread_sample.hpp"
#include "ubench/trace/work.hpp"

namespace ubench {

/// The share of all threads that are among `lanes`.
double thread_share(const Lanes& lanes);

/// Adds up the work of a warp for each box that its lanes may cover. A warp runs what any of its lanes runs.
class WarpActivity {
 public:
  WarpActivity(const Extent& extent, const ThreadSample& sample);

  void add(const Work& cost, const Lanes& lanes, double weight);

  /// By node of `warp_lattice`; nothing for a box too large for a warp.
  std::vector<std::optional<Work>> work() const;

  /// The work of the busier parts of the extent over the mean: 2 if only one triangle has any.
  double unevenness() const;
  /// How alike the work is of parts that are launched one after the other: from 0 at random to 1 in long
  /// stretches.
  double clustering() const;
  /// The instructions of a thread in the busiest tile, and that tile's first thread.
  std::pair<double, Index> busiest_tile() const;

 private:
  using TileMask = std::bitset<320>;  ///< A tile has at most 272 threads.
  struct WarpBox {
    int node = 0;
    TileMask lanes;
    Work work;
  };

  const ThreadSample* sample_;
  int nodes_;
  std::vector<WarpBox> boxes_;
  std::vector<double> tile_instructions_;
};

}  // namespace ubench
