#include "ubench/capture/program/tune_program.hpp"

#include <unistd.h>

#include <future>
#include <mutex>

#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/program/plan_modules.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

/// The part of the budget that is split evenly, since every kernel has to be loaded and traced. The rest is
/// split by the kernels' shares of GPU time.
constexpr double kEvenShare = 0.5;
/// The host's time is taken beside the events that time the launches, so it may be somewhat long.
constexpr double kLeastHostLimit = 1.2;
/// A worker holds its capture, the buffers that are launched on, and the results to compare with.
constexpr std::int64_t kCopiesOnDevice = 4;

std::size_t thread_count(std::span<TunedKernel* const> queue, const ProgramTuneOptions& options) {
  constexpr std::int64_t kContextBytes = std::int64_t{1} << 30;
  std::int64_t largest = 0;
  for (const TunedKernel* tuned : queue) {
    for (const CapturedLaunch& launch : tuned->kernel.group.captures)
      largest = std::max(largest, launch.loaded_bytes);
  }
  const auto fitting = static_cast<std::size_t>(
      std::min<std::int64_t>(options.device.memory_bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) /
      (kCopiesOnDevice * largest + kContextBytes));
  return std::max<std::size_t>(std::min({fitting, queue.size(), std::size_t{options.most_at_once}}), 1);
}

/// The costliest come first. The searches take turns on the GPU, and prove and assemble meanwhile.
void tune_all(std::span<TunedKernel* const> queue, const ProgramTuneOptions& options, double total_s) {
  const Stopwatch watch;
  const std::size_t threads = thread_count(queue, options);
  const auto count = static_cast<double>(queue.size());
  double shares = 1e-9;
  for (const TunedKernel* tuned : queue) shares += tuned->kernel.share;
  std::mutex mutex;
  std::size_t next = 0;
  double weight_left = 1;
  const auto work = [&] {
    for (std::unique_lock lock(mutex); next < queue.size(); lock.lock()) {
      TunedKernel& tuned = *queue[next];
      options.progress(tuned.kernel.name, static_cast<double>(next++) / count);
      const double weight = kEvenShare / count + (1 - kEvenShare) * tuned.kernel.share / shares;
      const double left_s = total_s - watch.seconds();
      const double own_s = std::min(left_s, left_s * static_cast<double>(threads) * weight / weight_left);
      weight_left -= weight;
      lock.unlock();
      if (options.budget_s && left_s <= 0) {
        tuned.obstacle = Obstacle::out_of_time;
      } else {
        tuned =
            tune_kernel(tuned.kernel, options, options.budget_s ? own_s : std::max(own_s, kKernelBudgetS));
      }
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < threads) others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

/// A run that was cut short stands for a longer one.
void drop_if_trial_costs_more(TunedKernel& tuned, const ProgramProfile& profile, double trial_cost_us) {
  if (!tuned.better || !tuned.better->entry.needs_trial || profile.was_cut_short) return;
  const double saved_us = tuned.saved_share() * profile.gpu_time_us +
                          tuned.better->gap_saved_us * static_cast<double>(tuned.kernel.group.launches);
  if (saved_us >= trial_cost_us) return;
  tuned.better.reset();
  tuned.source_change.reset();
  tuned.reason.clear();
  tuned.obstacle = {Obstacle::saves_less_than_trial, saved_us};
}

double saved_share_of(const TunedProgram& program) {
  double saved = 0;
  for (const TunedKernel& tuned : program.kernels) saved += tuned.saved_share();
  return saved;
}

}  // namespace

Plan TunedProgram::plan() const {
  Plan found{.modules = modules};
  for (const TunedKernel& tuned : kernels) {
    if (!tuned.better) continue;
    found.entries.push_back(tuned.better->entry);
    found.entries.insert(found.entries.end(), tuned.better->fallbacks.begin(), tuned.better->fallbacks.end());
  }
  return found;
}

double TunedProgram::kernel_gain() const { return 1 / (1 - saved_share_of(*this)); }

double TunedProgram::run_gain() const {
  // Streams and processes overlap, so their kernels can add up to more than the run.
  const double gpu_s = profile.gpu_time_us * 1e-6;
  const double saved_s = saved_share_of(*this) * gpu_s + gaps_saved_s();
  return 1 / (1 - saved_s / std::max({profile.own_s(), gpu_s + gaps_saved_s(), 1e-9}));
}

double TunedProgram::gaps_saved_s() const {
  double saved_us = 0;
  for (const TunedKernel& tuned : kernels)
    saved_us +=
        tuned.better ? tuned.better->gap_saved_us * static_cast<double>(tuned.kernel.group.launches) : 0;
  return 1e-6 * saved_us;
}

std::optional<HostLimit> TunedProgram::host_limit() const {
  HostLimit total;
  double chained = 0;
  double launches = 0;
  for (const TunedKernel& tuned : kernels) {
    const LaunchGroup& group = tuned.kernel.group;
    const auto count = static_cast<double>(group.history.chained);
    const double by_events_us = group.time_us / static_cast<double>(group.launches);
    total.host_us += count * group.history.host_us;
    total.gpu_us += count * tuned.in_run.overlapped_us.value_or(tuned.in_run.plain_us.value_or(by_events_us));
    chained += count;
    launches += static_cast<double>(group.launches);
  }
  if (2 * chained <= launches || total.host_us < kLeastHostLimit * total.gpu_us) return std::nullopt;
  return HostLimit{total.host_us / chained, total.gpu_us / chained};
}

bool TunedProgram::pays_for_apply() const { return profile.own_s() * (1 - 1 / run_gain()) > kApplyStartS; }

TunedProgram tune_program(ProgramProfile profile, const ProgramTuneOptions& options) {
  const Stopwatch watch;
  TunedProgram program{std::move(profile)};
  for (const KernelShare& kernel : program.profile.kernels) {
    TunedKernel& tuned = program.kernels.emplace_back(
        TunedKernel{.kernel = kernel, .figures = static_figures(kernel.group, options.device.limits)});
    if (!kernel.group.obstacle.empty()) tuned.obstacle = {Code::other, kernel.group.obstacle};
  }
  std::vector<TunedKernel*> queue;
  for (TunedKernel& tuned : program.kernels) {
    if (!tuned.obstacle) queue.push_back(&tuned);
  }
  // A program that takes longer has more to gain, and its launches take longer to replay.
  const double usual_s = kKernelBudgetS * static_cast<double>(queue.size()) +
                         std::min(program.profile.own_s(), 1e-6 * program.profile.gpu_time_us);
  tune_all(queue, options, options.budget_s.value_or(usual_s));
  for (TunedKernel& tuned : program.kernels)
    drop_if_trial_costs_more(tuned, program.profile, options.trial_cost_us);
  program.modules = build_modules(program.kernels);
  program.wall_s = watch.seconds();
  return program;
}

}  // namespace ubench
