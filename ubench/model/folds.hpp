#pragma once

// What the fits of the rates and of the variants' rates share.

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "ubench/base/json.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/predict/launch_time.hpp"
#include "ubench/sweep/sweep.hpp"

namespace ubench {

struct FitPoint {
  Demands demands;
  double time_us = 0;
  double weight = 0;

  double log_error(const Predictor& predictor, const DeviceLimits& limits) const {
    return std::log(launch_time(demands, predictor, limits).time_us / time_us);
  }
};

/// Deals probes into the folds that a fit leaves out in turn, a whole family at a time.
class Folds {
 public:
  static constexpr std::size_t kCount = 5;

  /// Families are dealt in the order in which they are first asked about.
  std::size_t of(const std::string& probe) {
    return families_.try_emplace(probe_family(probe), families_.size()).first->second % kCount;
  }
  bool has_enough_families() const { return families_.size() >= 2 * kCount; }

 private:
  std::map<std::string, std::size_t> families_;
};

inline void set_left_out_errors(FitQuality& quality, const std::vector<double>& errors) {
  quality.median_error = rounded(median(errors), 3);
  quality.ninetieth_percentile_error = rounded(quantile(errors, 0.9), 3);
}

}  // namespace ubench
