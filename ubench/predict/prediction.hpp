#pragma once

#include "geometry/config.hpp"
#include "ubench/base/statistics.hpp"

namespace ubench {

struct Prediction {
  Shape block;
  Grid grid;
  double time_us = 0;
  std::string limiter;   ///< As `to_string(Limiter)` gives it.
  double occupancy = 0;  ///< The share of an SM's warp slots that its resident blocks can fill.
  /// For each request, as the device's profiler counts them. Nothing if there is no such access.
  std::optional<double> load_transactions;
  std::optional<double> store_transactions;
  Settings settings{};
  std::int64_t shared_bytes = 0;          ///< Dynamic.
  std::optional<Interval> time_ratios{};  ///< Of the model's `FitQuality`, for this limiter.

  /// Where the measured time is expected four times in five, since applications fare worse than probes.
  /// Nothing if the model's errors are not known.
  std::optional<Interval> interval_us() const {
    if (!time_ratios) return std::nullopt;
    return Interval{time_us * time_ratios->low, time_us * time_ratios->high};
  }
};

}  // namespace ubench
