#pragma once

#include <span>
#include <vector>

namespace ubench {

/// Interpolates between order statistics. `values` must not be empty, here and below.
double quantile(std::vector<double> values, double fraction);
double median(std::vector<double> values);
double geometric_mean(std::span<const double> values);

struct Interval {
  double low = 0;
  double high = 0;
};

/// A 95% interval for the median that assumes no distribution. Under six samples it is their range.
Interval median_interval(std::vector<double> values);

}  // namespace ubench
