#pragma once

// verify/: whether two launches do the same. docs/verdicts.md has the method and its limits.

#include <mutex>

#include "ubench/kernel/problem.hpp"
#include "ubench/verify/windows.hpp"

namespace ubench {

/// What a check found, and what it took in operations on single lanes.
struct Judgement {
  std::optional<Diagnostic> cause;  ///< Nothing if the blocks that were run agree.
  double cost = 0;
};

/// Runs some blocks of two launches on the job's data. That can show that a launch is wrong, and why, and
/// never that it is right. The problem must outlive it, and have its layout. Any thread may call `run`.
class CounterexampleSearch {
 public:
  CounterexampleSearch(const Problem& problem, const Config& reference);

  /// What the reference itself does that it should not.
  const Faults& faults() const { return faults_; }
  /// The cost of running one of the reference's blocks, in operations on single lanes.
  double block_cost() const { return block_cost_; }

  Judgement run(const Config& config, double budget) const;

 private:
  Subject subject(const Config& config) const;
  double cost_of(std::span<const SharedWindow> windows) const;
  std::vector<SharedWindow> windows_for(const Subject& tried, double budget) const;
  std::shared_ptr<const Effects> reference_effects(const BlockBox& box, double budget) const;
  std::optional<Diagnostic> compare(const Effects& expected, const Effects& found) const;

  const Problem* problem_;
  Subject reference_;
  Faults faults_;
  std::optional<Diagnostic> obstacle_;  ///< Why the reference cannot be run.
  double block_cost_ = 0;

  mutable std::mutex mutex_;
  mutable std::map<BlockBox, std::shared_ptr<const Effects>> remembered_;
  mutable std::size_t remembered_bytes_ = 0;
};

}  // namespace ubench
