#include "ubench/capture/room.hpp"

#include "geometry/diagnostic.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

/// The share of GPU time that is assumed for a kernel that has not been timed yet.
constexpr double kUnknownShare = 0.05;
constexpr double kWorthOfAnother = 0.05;

double total_time_us(std::span<const LaunchGroup> groups) {
  double total_us = 0;
  for (const LaunchGroup& group : groups) total_us += group.time_us;
  return total_us;
}

}  // namespace

std::optional<double> share_so_far(std::span<const LaunchGroup> groups, const LaunchGroup& group) {
  if (group.time_us == 0) return std::nullopt;
  return group.time_us / total_time_us(groups);
}

void delete_capture(LaunchGroup& group, const std::filesystem::path& file) {
  std::error_code ignored;
  std::filesystem::remove(file, ignored);
  std::erase_if(group.captures, [&](const CapturedLaunch& launch) { return launch.file == file; });
}

bool make_room(std::span<LaunchGroup> groups, std::size_t wanted, std::int64_t bytes,
               std::int64_t max_bytes) {
  struct Kept {
    double worth;
    LaunchGroup* group;
    CapturedLaunch launch;
  };
  const double total_us = total_time_us(groups);
  const auto share = [&](const LaunchGroup& group) {
    return group.time_us == 0 ? kUnknownShare : group.time_us / total_us;
  };
  LaunchGroup& own = groups[wanted];
  const double worth = share(own) * (own.captures.empty() ? 1 : kWorthOfAnother);
  std::vector<Kept> spare;
  std::int64_t excess = bytes - max_bytes;
  for (LaunchGroup& group : groups) {
    const std::vector<CapturedLaunch>& launches = group.captures;
    for (std::size_t later = launches.size(); const CapturedLaunch& launch : launches) {
      excess += launch.bytes;
      const double kept = share(group) * std::pow(kWorthOfAnother, --later + (&group == &own ? 1 : 0));
      if (kept < worth || &group == &own) spare.push_back({kept, &group, launch});
    }
  }
  std::ranges::stable_sort(spare, {}, &Kept::worth);
  std::size_t count = 0;
  while (excess > 0 && count < spare.size()) excess -= spare[count++].launch.bytes;
  if (excess > 0) return false;
  for (const Kept& kept : std::span(spare).first(count)) {
    delete_capture(*kept.group, kept.launch.file);
    kept.group->obstacle = text_of(Obstacle::out_of_room);
  }
  return true;
}

}  // namespace ubench
