#include "ubench/model/cluster_rates.hpp"

#include <fmt/core.h>

#include <bit>

#include "ubench/base/json.hpp"

namespace ubench {

ClusterRates cluster_rates(const Ceilings& ceilings, const DeviceLimits& limits) {
  const double launch_us = ceilings.find("launch_interval_us").value_or(0);
  ClusterRates rates{.barrier_us = rounded(ceilings.find("cluster_barrier_us").value_or(0))};
  const auto first = std::ranges::find(ceilings.cluster_times, "dispatch", &ClusterTime::probe);
  // The probe starts with its smallest block, in rows of one cluster size after another.
  for (auto one = first; one != ceilings.cluster_times.end() && one->time_us > launch_us; ++one) {
    const auto blocks = static_cast<unsigned>(rates.sm_shares.size() + 1);
    if (one->probe != first->probe || one->cluster != Shape{static_cast<int>(blocks)}) break;
    // Where no cluster of whole SMs fits at the next power of two, nothing is known of this size.
    const double counted =
        ceilings.find(fmt::format("cluster_{}_sm_count", std::bit_ceil(blocks))).value_or(0);
    const double sms = counted > 0 ? counted : limits.sm_count;
    rates.dispatch_factors.push_back(rounded((one->time_us - launch_us) / (first->time_us - launch_us), 3));
    rates.sm_shares.push_back(rounded(std::min(sms / limits.sm_count, 1.0)));
  }
  return rates;
}

const ClusterTime* fastest_cluster_time(const Ceilings& ceilings, std::string_view probe,
                                        bool is_in_clusters) {
  const ClusterTime* fastest = nullptr;
  for (const ClusterTime& one : ceilings.cluster_times) {
    if (one.probe == probe && (one.cluster != Shape{}) == is_in_clusters &&
        (fastest == nullptr || one.time_us < fastest->time_us))
      fastest = &one;
  }
  return fastest;
}

}  // namespace ubench
