#pragma once

#include <functional>
#include <span>

#include "ubench/sweep/sweep.hpp"

namespace ubench {

/// Which timed shapes get counters, ascending. A sample holds the baselines, the leaders, powers of two,
/// and shapes spread evenly from the fastest to the slowest.
std::vector<Config> configs_to_count(const KernelSweep& timed, std::span<const Config> baselines,
                                     const SweepOptions& options);

/// If counters stop being available, the table keeps the rows that it has and says why.
CounterTable count_configs(Bench& bench, std::span<const Config> configs, const std::vector<Metric>& metrics,
                           const std::function<void(double)>& progress = {});

}  // namespace ubench
