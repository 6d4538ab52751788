#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ubench/base/statistics.hpp"
#include "ubench/sweep/sweep.hpp"

namespace ubench {

struct RankedShape {
  Shape block;
  double time_us = 0;    ///< The median.
  Interval interval_us;  ///< 95%, for the median.
  int samples = 0;
  bool ties_best = false;
  Settings settings{};
};

/// A shape needs this many samples before it can be said to tie.
inline constexpr int kSamplesToTie = 3;

/// Closer than this, two launches' order does not carry over from one run to the next.
inline constexpr double kTieMargin = 0.01;

/// Closer than this to the fastest, a launch is taken for being round.
inline constexpr double kRoundMargin = kTieMargin / 2;

/// `ranking` is fastest first. A launch ties with the fastest if it is within kTieMargin of it, or if its
/// time lies inside the fastest's interval. A predicted time has no samples.
template <std::derived_from<RankedShape> Ranked>
void mark_ties(std::vector<Ranked>& ranking) {
  if (ranking.empty()) return;
  const double tie_us =
      std::max(ranking.front().time_us * (1 + kTieMargin), ranking.front().interval_us.high);
  for (RankedShape& shape : ranking)
    shape.ties_best = (shape.samples == 0 || shape.samples >= kSamplesToTie) && shape.time_us <= tie_us;
  ranking.front().ties_best = true;
}

/// Of the launches that tie, puts first the one that a person would ship: the user's own, else a round one.
template <class Ranked>
void put_shippable_first(std::vector<Ranked>& ranking, const std::optional<Config>& reference) {
  mark_ties(ranking);
  const double fastest_us = ranking.front().time_us;
  const auto chosen = std::ranges::max_element(ranking, {}, [&](const RankedShape& one) {
    return std::tuple(one.ties_best, config_of(one) == reference,
                      one.time_us <= fastest_us * (1 + kTieMargin) && is_warp_multiple(one.block),
                      one.time_us <= fastest_us * (1 + kRoundMargin) && is_power_of_two(one.block));
  });
  std::rotate(ranking.begin(), chosen, chosen + 1);
}

/// Fastest first, with the ties marked.
std::vector<RankedShape> rank_timings(std::span<const Timing> timings);

}  // namespace ubench
