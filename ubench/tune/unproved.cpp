#include "ubench/tune/unproved.hpp"

#include <algorithm>

#include "ubench/kernel/variant_space.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/verify/verdicts.hpp"

namespace ubench {
namespace {

void add_in_order(std::vector<Config>& all, std::span<const Config> more) {
  all.insert(all.end(), more.begin(), more.end());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
}

}  // namespace

void UnprovedLaunches::set_aside(TunePlan& plan, const KernelJob& job, const Config& reference,
                                 KernelSweep& sweep) {
  // Counterexamples are sought for a few launches only. Where there are some, the rest would mostly cost
  // restarts.
  const bool is_choosy =
      !job.accepts_tested && std::ranges::any_of(plan.refused, gives_wrong_results, &Refusal::reason);
  std::erase_if(plan.launchable, [&](const Config& config) {
    if (config == reference) return false;
    if (const std::optional<Refusal> open = plan.problem->why_unproven(config)) {
      if (!is_choosy || may_well_be_right(open->reason.code) ||
          std::ranges::count(job.blocks, config.block) > 0)
        configs_.push_back(config);
      sweep.refused.push_back(*open);
      return true;
    }
    const LaunchVerdict verdict = plan.problem->verdict(config);
    const bool changes_bits = verdict.is_proved() && !accepts(job, verdict);
    if (changes_bits) sweep.refused.push_back(refuse(config, Obstacle::reorders_sum));
    return changes_bits;
  });
  std::ranges::set_intersection(configs_, plan.legal, std::back_inserter(allowed_));
  std::erase_if(plan.legal,
                [&](const Config& config) { return !std::ranges::binary_search(plan.launchable, config); });
  if (plan.legal.empty()) plan.legal.push_back(reference);
  std::ranges::sort(sweep.refused, {}, config_of);
}

void UnprovedLaunches::search(const Search& search, const SearchSpace& proved,
                              std::span<const Config> baselines, KernelSweep& sweep) {
  std::vector<Config> own_baselines{proved.bench.reference_config()};
  std::vector<Config> configs = configs_;
  add_in_order(configs, own_baselines);
  std::ranges::copy_if(baselines, std::back_inserter(own_baselines),
                       [&](const Config& config) { return std::ranges::binary_search(configs_, config); });
  SearchSpace space = proved;
  space.configs = configs;
  space.plan.baselines = own_baselines;
  timed_.kernel = sweep.kernel;
  search(space, timed_);
  proved.bench.verify_configs(own_baselines);
  std::erase_if(timed_.timings, [&](const Timing& timing) {
    const Config config = config_of(timing);
    return proved.bench.failure(config) || !std::ranges::binary_search(configs_, config);
  });
  note_failures(proved.bench, sweep);
  sweep.timing_wall_s += timed_.timing_wall_s;
  sweep.kernel_time_s += timed_.kernel_time_s;
}

void UnprovedLaunches::note_failures(const Supervisor& bench, KernelSweep& sweep) const {
  for (Refusal& refusal : sweep.refused) {
    const std::optional<Refusal> failure = bench.failure(config_of(refusal));
    if (failure && !was_not_tried(failure->reason) &&
        std::ranges::binary_search(configs_, config_of(refusal)))
      refusal = *failure;
  }
}

void UnprovedLaunches::accept(TunePlan& plan, KernelSweep& sweep) const {
  add_in_order(plan.launchable, configs_);
  add_in_order(plan.legal, allowed_);
  std::erase_if(sweep.refused, [&](const Refusal& refusal) { return timing(config_of(refusal)) != nullptr; });
  sweep.timings.insert(sweep.timings.end(), timed_.timings.begin(), timed_.timings.end());
  std::ranges::sort(sweep.timings, {}, config_of);
}

std::vector<RankedShape> UnprovedLaunches::faster_than(double best_us, std::size_t most, Supervisor& bench,
                                                       KernelSweep& sweep) const {
  std::vector<RankedShape> faster;
  if (timed_.timings.empty()) return faster;
  for (RankedShape shape : rank_timings(timed_.timings)) {
    if (faster.size() == most || shape.time_us * (1 + kTieMargin) >= best_us) break;
    bench.verify_configs(std::array{config_of(shape)});
    shape.ties_best = false;
    if (bench.is_right(config_of(shape))) faster.push_back(std::move(shape));
  }
  note_failures(bench, sweep);
  return faster;
}

}  // namespace ubench
