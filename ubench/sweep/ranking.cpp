#include "ubench/sweep/ranking.hpp"

#include <algorithm>

namespace ubench {

std::vector<RankedShape> rank_timings(std::span<const Timing> timings) {
  // The records are large, so their places are sorted.
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(timings.size());
  for (const Timing& timing : timings) order.emplace_back(timing.time_us(), order.size());
  std::ranges::sort(order);
  std::vector<RankedShape> ranking;
  ranking.reserve(timings.size());
  for (const auto& [time_us, at] : order) {
    const std::vector<double>& samples_us = timings[at].samples_us;
    ranking.push_back({timings[at].block, time_us,
                       samples_us.size() == 1 ? Interval{time_us, time_us} : median_interval(samples_us),
                       static_cast<int>(samples_us.size()), false, timings[at].settings});
  }
  mark_ties(ranking);
  return ranking;
}

}  // namespace ubench
