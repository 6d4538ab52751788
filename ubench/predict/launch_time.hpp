#pragma once

#include <string_view>

#include "ubench/predict/demands.hpp"

namespace ubench {

enum class Limiter {
  launch,
  dispatch,
  issue,
  integer,
  fp64,
  sfu,
  l1,
  l2,
  atomics,
  dram,
  latency,
  fp32,
  constant,
  count
};

/// "dram": as `--json` gives it.
std::string_view to_string(Limiter limiter);
/// "DRAM bandwidth".
std::string_view describe(Limiter limiter);

/// Under this share of every peak, Nsight Compute calls a kernel latency-bound.
inline constexpr double kBusyShare = 0.6;

struct LaunchTime {
  double time_us = 0;
  Amounts<Limiter> alone_us;    ///< What each resource would take if the others were free.
  double l2_read_sectors = 0;   ///< With what L1 loses between trips.
  double l2_write_sectors = 0;  ///< With those that L1 does not merge, and those of local memory.
  double dram_share = 1;        ///< Of the demand on DRAM, what the launch before has not left in L2.
  /// How long Nsight Compute would find each unit busy: over all SMs, and without the stalls that it does not
  /// count.
  Amounts<Limiter> busy_us{};

  /// What would take all the time alone, if anything. Otherwise the busiest unit, as in Nsight Compute, or
  /// latency.
  Limiter limiter() const;
};

/// It follows the busiest SM, which runs its blocks n at a time. With |.| for a p-norm, whose p is a fitted
/// overlap:
///
///     service = | arithmetic, L1, link to L2, L2, DRAM, atomics, warp launch |    for one block
///     wave(n) = | a block's life, n * service |
///     time    = launch + max(the sum of the waves, the dispatch of all blocks + one life)
LaunchTime launch_time(const Demands& demands, const Predictor& predictor, const DeviceLimits& limits);

}  // namespace ubench
