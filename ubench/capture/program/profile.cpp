#include "ubench/capture/program/profile.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "geometry/diagnostic.hpp"
#include "ubench/base/error.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

void add_group(LaunchGroup& sum, const LaunchGroup& group) {
  sum.launches += group.launches;
  sum.time_us += group.time_us;
  sum.is_estimated = sum.is_estimated || group.is_estimated;
  if (sum.obstacle.empty()) sum.obstacle = group.obstacle;
  std::ranges::copy_if(group.captures, std::back_inserter(sum.captures),
                       [](const CapturedLaunch& launch) { return std::filesystem::exists(launch.file); });
  std::ranges::stable_sort(sum.captures, {}, &CapturedLaunch::number);
  sum.samples.insert(sum.samples.end(), group.samples.begin(), group.samples.end());
  sum.history.add(group.history);
  if (!sum.resources) sum.resources = group.resources;
  for (const auto& [shape, total] : group.sizes) {
    sum.sizes[shape].launches += total.launches;
    sum.sizes[shape].time_us += total.time_us;
  }
  sum.key.shape =
      std::ranges::max_element(sum.sizes, {}, [](const auto& size) { return size.second.time_us; })->first;
}

std::string why_not_captured(const KernelShare& kernel) {
  if (!kernel.group.captures.empty()) return {};
  if (kernel.share < kLeastShare) return text_of(Obstacle::share_is_small);
  return kernel.group.obstacle.empty() ? text_of(Obstacle::share_was_small) : kernel.group.obstacle;
}

std::vector<KernelShare> kernel_shares(const std::map<LaunchKey, LaunchGroup>& groups, double total_us) {
  std::vector<KernelShare> kernels;
  for (const auto& [key, group] : groups) {
    if (group.launches == 0) continue;
    KernelShare& kernel = kernels.emplace_back(
        KernelShare{key.entry.empty() ? "(graphs)" : demangle_kernel(key.entry).qualified, group,
                    total_us > 0 ? group.time_us / total_us : 0});
    kernel.group.obstacle = why_not_captured(kernel);
  }
  std::ranges::stable_sort(kernels, std::greater{}, &KernelShare::share);
  return kernels;
}

}  // namespace

void add_logs(ProgramProfile& profile, std::span<const std::filesystem::path> folders) {
  std::map<LaunchKey, LaunchGroup> groups;
  for (const std::filesystem::path& folder : folders) {
    const ProcessLog log = load_log(folder);
    double busy_us = 0;
    for (const LaunchGroup& group : log.groups) {
      add_group(groups.try_emplace(at_any_size(group.key), LaunchGroup{group.key}).first->second, group);
      busy_us += group.time_us;
    }
    profile.gpu_time_us += busy_us;
    profile.entries.resize(std::max(profile.entries.size(), log.entries.size()));
    for (auto sum = profile.entries.begin(); const EntryUse& use : log.entries) sum++->add(use);
    profile.capture_s = std::max(profile.capture_s, log.capture_s);
    profile.was_cut_short = profile.was_cut_short || log.was_cut_short;
    if (log.span_s) profile.idle_s = profile.idle_s.value_or(0) + std::max(*log.span_s - 1e-6 * busy_us, 0.0);
    const std::string name = folder.filename().string();
    if (!log.failure.empty()) {
      profile.warnings.push_back(fmt::format("in {}, {}", name, log.failure));
    } else if (!log.is_complete && !log.was_cut_short) {
      profile.warnings.push_back(
          fmt::format("{} did not end by exit, so its last launches may not be counted", name));
    }
  }
  profile.processes = folders.size();
  profile.kernels = kernel_shares(groups, profile.gpu_time_us);
}

void save_run(const ProgramProfile& profile) {
  require_own_run_file(profile.folder);  // The program may have written one of that name.
  write_private_file(profile.folder / kRunName, to_text({{"command", profile.command},
                                                         {"exit_status", profile.exit.status},
                                                         {"wall_s", profile.wall_s}}));
}

ProgramProfile load_profile(const std::filesystem::path& folder) {
  const std::string source = (folder / kRunName).string();
  if (!std::filesystem::exists(source))
    throw InputError(
        fmt::format("{} is a folder, but not one that `ubench capture` has finished", folder.string()));
  const Json document = parse_json(read_file(source), source);
  const Field run(document, source);
  ProgramProfile profile{
      folder, run["command"].texts(), {run["exit_status"].small_integer(0, 255)}, run["wall_s"].number(0)};
  add_logs(profile, process_folders(folder));
  return profile;
}

}  // namespace ubench
