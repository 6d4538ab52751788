#include "ubench/capture/inject/historian.hpp"

#include <utility>

namespace ubench {
namespace {

constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kMostHostTimes = 256;

/// Returns whether something has changed that seldom does.
bool count_changes(LaunchHistory& history, const SampledLaunch& before, const SampledLaunch& now) {
  bool is_turn = false;
  const auto count = [&](std::int64_t& changes) {
    is_turn = (++changes * kLeastLaunchesAtSize <= history.launches) || is_turn;
  };
  if (before.shape.grid != now.shape.grid) count(history.grid_changes);
  for (std::size_t at = 0; at < std::min(before.parameters.size(), now.parameters.size()); ++at) {
    const std::span<const std::byte> one = before.parameters[at];
    const std::span<const std::byte> other = now.parameters[at];
    for (std::size_t word = 0; word < history.word_changes[at].size(); ++word) {
      const std::size_t first = word * kWordBytes;
      const std::size_t bytes = std::min(kWordBytes, one.size() - first);
      if (!std::ranges::equal(one.subspan(first, bytes), other.subspan(first, bytes)))
        count(history.word_changes[at][word]);
    }
  }
  return is_turn;
}

}  // namespace

void Historian::add_launch(std::size_t group, const LaunchCall& launch, const LoadedFunction& function,
                           std::span<void* const> parameters) {
  LaunchHistory& history = log_->groups[group].history;
  is_last_chained_ = std::exchange(last_stream_, launch.stream) == launch.stream;
  history.chained += is_last_chained_ ? 1 : 0;
  history.repeated += std::exchange(last_group_, group) == group ? 1 : 0;
  SampledLaunch now{launch.shape, function.copies_of(parameters)};
  SampledLaunch& before = recent_[group].launch;
  const bool is_first = ++history.launches == 1;
  for (std::size_t at = 0; is_first && at < now.parameters.size(); ++at)
    history.word_changes.emplace_back(ceil_div(now.parameters[at].size(), kWordBytes));
  if ((is_first || count_changes(history, before, now)) && history.turns.size() < kMostSpecialisations)
    history.turns.push_back(now);
  before = std::move(now);
}

/// The lower quartile, since a launch waits whenever the driver's queue is full.
void Historian::add_host_time(double time_us) {
  if (!last_group_ || !is_last_chained_) return;
  std::vector<double>& times_us = recent_[*last_group_].host_us;
  if (times_us.size() == kMostHostTimes) return;
  times_us.insert(std::ranges::upper_bound(times_us, time_us), time_us);
  log_->groups[*last_group_].history.host_us = times_us[times_us.size() / 4];
}

}  // namespace ubench
