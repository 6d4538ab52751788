#include "ubench/tune/unproved.hpp"

#include <algorithm>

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
      !job.accepts_tested && std::ranges::any_of(plan.refused, gives_wrong_results, &Refusal::code);
  std::erase_if(plan.launchable_configs, [&](const Config& config) {
    if (config == reference) return false;
    if (const std::optional<Refusal> open = plan.problem.why_unproven(config)) {
      if (!is_choosy || may_well_be_right(open->code) || std::ranges::count(job.blocks, config.block) > 0)
        configs_.push_back(config);
      sweep.refused.push_back(*open);
      return true;
    }
    const LaunchVerdict verdict = plan.problem.verdict(config);
    const bool changes_bits = job.keeps_bits && verdict.is_proved() && !verdict.proof->is_bit_exact;
    if (changes_bits) sweep.refused.push_back(refuse(config, Code::reorders_sum));
    return changes_bits;
  });
  std::ranges::set_intersection(configs_, plan.legal_configs, std::back_inserter(allowed_));
  std::erase_if(plan.legal_configs, [&](const Config& config) {
    return !std::ranges::binary_search(plan.launchable_configs, config);
  });
  if (plan.legal_configs.empty()) plan.legal_configs.push_back(reference);
  plan.launchable = blocks_of(plan.launchable_configs);
  std::ranges::sort(sweep.refused, {}, config_of);
}

void UnprovedLaunches::search(const Search& search, const SearchSpace& proved,
                              std::span<const Config> baselines, KernelSweep& sweep) {
  std::vector<Config> own_baselines{proved.bench.reference_config()};
  std::vector<Config> configs = configs_;
  add_in_order(configs, own_baselines);
  std::ranges::copy_if(baselines, std::back_inserter(own_baselines),
                       [&](const Config& config) { return std::ranges::binary_search(configs_, config); });
  const std::vector<Shape> blocks = blocks_of(configs);
  timed_.kernel = sweep.kernel;
  search({proved.kernel,
          proved.device,
          blocks,
          proved.bench,
          {blocks_of(own_baselines), proved.plan.seed, proved.plan.progress, proved.plan.least_samples,
           own_baselines},
          configs,
          proved.problem},
         timed_);
  proved.bench.verify_configs(own_baselines);
  std::erase_if(timed_.timings, [&](const Timing& timing) {
    const Config config = config_of(timing);
    const bool has_failed = proved.bench.verdict(config) != nullptr && !proved.bench.is_right(config);
    return has_failed || !std::ranges::binary_search(configs_, config);
  });
  note_failures(proved.bench, sweep);
  sweep.timing_wall_s += timed_.timing_wall_s;
  sweep.kernel_time_s += timed_.kernel_time_s;
}

void UnprovedLaunches::note_failures(const Supervisor& bench, KernelSweep& sweep) const {
  for (Refusal& refusal : sweep.refused) {
    const Verdict* verdict = bench.verdict(config_of(refusal));
    if (verdict == nullptr || verdict->failure.empty() || was_not_tried(verdict->code) ||
        !std::ranges::binary_search(configs_, config_of(refusal)))
      continue;
    refusal.reason = verdict->failure;
    refusal.code = verdict->code;
  }
}

void UnprovedLaunches::accept(TunePlan& plan, KernelSweep& sweep) const {
  add_in_order(plan.launchable_configs, configs_);
  add_in_order(plan.legal_configs, allowed_);
  plan.launchable = blocks_of(plan.launchable_configs);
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
