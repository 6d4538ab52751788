#pragma once

#include "ubench/sweep/ranking.hpp"
#include "ubench/tune/plan.hpp"
#include "ubench/tune/search_space.hpp"

namespace ubench {

/// The launches that are neither proved nor known to be wrong. They get a search of their own, so that they
/// take no timing from the proved ones and never enter the answer unasked.
class UnprovedLaunches {
 public:
  /// Takes them out of the plan, and gives each its reason in `sweep`. So it does with those whose proof
  /// reorders a sum, if the job keeps its bits.
  void set_aside(TunePlan& plan, const KernelJob& job, const Config& reference, KernelSweep& sweep);

  std::size_t count() const { return configs_.size(); }

  /// `proved` is the space of the first search. In `sweep`, those that fail on the GPU get that as their
  /// reason.
  void search(const Search& search, const SearchSpace& proved, std::span<const Config> baselines,
              KernelSweep& sweep);
  /// Null if it was not timed.
  const Timing* timing(const Config& config) const { return timed_.find(config); }

  /// Puts them back in the plan, and their timings in `sweep`.
  void accept(TunePlan& plan, KernelSweep& sweep) const;
  /// At most `most` that are clearly faster than `best_us` and whose output is equal, fastest first.
  std::vector<RankedShape> faster_than(double best_us, std::size_t most, Supervisor& bench,
                                       KernelSweep& sweep) const;

 private:
  void note_failures(const Supervisor& bench, KernelSweep& sweep) const;

  std::vector<Config> configs_;  ///< Ascending.
  std::vector<Config> allowed_;  ///< Those of them that the job allows. The rest are the user's own blocks.
  KernelSweep timed_;
};

}  // namespace ubench
