#pragma once

#include "ubench/base/stopwatch.hpp"
#include "ubench/tune/tune.hpp"
#include "ubench/tune/unproved.hpp"

namespace ubench {

/// The rest of a budget is for verifying the leaders and sampling them again.
inline constexpr double kSearchShare = 0.8;

/// One kernel on its worker, with all that has been measured of it. What it is given must outlive it.
class TuningRun {
 public:
  TuningRun(const KernelJob& given, const SweepOptions& options, const RigFactory& make_runner,
            const SearchGuide& guide, const TuneProgress& progress);

  SearchSpace space();
  bool is_within(double budget_share) const;
  /// Of the timed launches that the job allows. A user's own block may be timed and yet not be one.
  std::vector<RankedShape> ranking() const;
  /// Verifies the leaders, drops those that are wrong, and samples the rest fully.
  void settle_leaders();
  void collect_counters();

  const KernelJob& job;
  Stopwatch watch;
  RunRecord record;
  Supervisor bench;
  TunePlan plan;
  KernelSweep sweep;
  UnprovedLaunches unproved;
  std::size_t legal_count = 0;   ///< Proved or not.
  std::vector<Config> compared;  ///< The baselines, whether or not they can be launched.

 private:
  std::vector<Config> leaders(std::size_t count) const;
  bool drop_failures();
  bool verify_leaders();
  void sample_leaders_again();
  void prepare_counters();

  const TuneProgress* progress_;
  double excused_s_ = 0;
  std::vector<Config> baselines_;
  std::vector<Metric> metrics_;
};

/// How many launches were proved, and failed on the GPU.
std::size_t refuted_launches(const TuningRun& run);

/// What makes a finished run's times or checks less sure.
std::vector<Diagnostic> warnings_of(const TuningRun& run);

}  // namespace ubench
