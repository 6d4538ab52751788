#include "ubench/model/summary.hpp"

#include <algorithm>
#include <map>

#include "geometry/baselines.hpp"
#include "ubench/base/json.hpp"

namespace ubench {
namespace {

std::string why_not_timed(const KernelSweep& sweep, const DeviceLimits& limits, Shape block) {
  const auto refusal = std::ranges::find(sweep.refused, block, &Refusal::block);
  if (refusal != sweep.refused.end()) return to_string(refusal->reason);
  const std::optional<Diagnostic> cause = check_launch(limits, sweep.kernel, block);
  return cause ? to_string(*cause) : "not among the shapes swept";
}

std::vector<BaselineCost> baseline_costs(const KernelSweep& sweep, const DeviceLimits& limits,
                                         double best_us) {
  std::vector<BaselineCost> costs;
  for (const Baseline& baseline : baselines_for(limits, sweep.kernel.resources, sweep.kernel.block_rank())) {
    BaselineCost& cost = costs.emplace_back(
        BaselineCost{.name = baseline.name, .block = baseline.block, .kind = baseline.kind});
    if (const Timing* timing = sweep.find(baseline.block)) {
      cost.time_us = rounded(timing->time_us());
      cost.fraction_of_best = rounded(best_us / timing->time_us(), 3);
    } else {
      cost.missing_reason = why_not_timed(sweep, limits, baseline.block);
    }
  }
  return costs;
}

void add_size_sensitivity(ProbeSummary& summary, const std::vector<RankedShape>& ranking) {
  std::map<int, double> best_us;
  double slowest_us = 0;
  for (const RankedShape& shape : ranking) {
    if (best_us.try_emplace(shape.block.warps(), shape.time_us).second) slowest_us = shape.time_us;
  }
  for (const auto& [warps, time_us] : best_us) summary.best_by_size.push_back({warps, rounded(time_us)});
  if (best_us.size() > 1) summary.size_sensitivity = rounded(slowest_us / ranking.front().time_us);
}

std::optional<double> shape_sensitivity(const std::vector<RankedShape>& ranking) {
  std::map<int, std::vector<double>> ascending_us;
  for (const RankedShape& shape : ranking) {
    if (is_warp_multiple(shape.block)) ascending_us[shape.block.threads()].push_back(shape.time_us);
  }
  std::vector<double> spreads;
  for (const auto& [threads, times_us] : ascending_us) {
    if (times_us.size() > 1) spreads.push_back(times_us.back() / times_us.front());
  }
  if (spreads.empty()) return std::nullopt;
  return rounded(median(spreads));
}

std::optional<double> median_clock_mhz(std::vector<double> readings) {
  std::erase(readings, 0.0);
  if (readings.empty()) return std::nullopt;
  return rounded(median(readings));
}

void add_counters(ProbeSummary& summary, const CounterTable& counters) {
  summary.counters_missing_reason = counters.missing_reason;
  if (counters.rows.empty()) {
    if (counters.missing_reason.empty()) summary.counters_missing_reason = "not collected";
    return;
  }
  const auto at = [&](Shape block, const Metric& metric) {
    const std::optional<double> value = counters.find(block, metric.key);
    return value ? std::optional(rounded(*value)) : std::nullopt;
  };
  for (const Metric& metric : counters.metrics) {
    summary.counters.push_back(
        {metric.key, at(summary.best.block, metric), at(usual_block(summary.extent.rank), metric)});
  }
}

void add_ranking(ProbeSummary& summary, const std::vector<RankedShape>& ranking) {
  summary.best = ranking.front();
  summary.best.time_us = rounded(summary.best.time_us);
  summary.best.interval_us = {rounded(summary.best.interval_us.low), rounded(summary.best.interval_us.high)};
  summary.ties = static_cast<int>(std::ranges::count_if(ranking, &RankedShape::ties_best));
  summary.worst_over_best = rounded(ranking.back().time_us / ranking.front().time_us);
  for (const RankedShape& shape : ranking) {
    if (summary.leaders.size() < kLeadersKept)
      summary.leaders.push_back({shape.block, rounded(shape.time_us)});
    if (is_power_of_two(shape.block)) summary.powers_of_two.push_back({shape.block, rounded(shape.time_us)});
  }
  std::ranges::sort(summary.powers_of_two, {}, &ShapeTime::block);
}

std::vector<ChangeTime> best_by_change(std::span<const VariantTiming> timings) {
  std::map<std::size_t, const Timing*> fastest;
  for (const Timing& timing : timings) {
    const Variant& variant = timing.settings.variant;
    const bool unrolls = variant.coarsening == Coarsening::unrolled;
    const std::array made{variant.coarsening != Coarsening::none && !unrolls, unrolls,
                          variant.order != BlockOrder::rows, variant.resident_blocks > 0,
                          variant.max_registers > 0};
    if (std::ranges::count(made, true) != 1 || variant.remap) continue;
    const Timing*& best = fastest[std::ranges::find(made, true) - made.begin()];
    if (best == nullptr || timing.time_us() < best->time_us()) best = &timing;
  }
  std::vector<ChangeTime> all;
  all.reserve(fastest.size());
  for (const auto& [change, timing] : fastest)
    all.push_back({change, config_of(*timing), rounded(timing->time_us())});
  return all;
}

}  // namespace

std::optional<double> ProbeSummary::time_us(Shape block) const {
  for (const std::vector<ShapeTime>* table : {&leaders, &powers_of_two}) {
    const auto found = std::ranges::find(*table, block, &ShapeTime::block);
    if (found != table->end()) return found->time_us;
  }
  const auto baseline = std::ranges::find(baselines, block, &BaselineCost::block);
  return baseline == baselines.end() ? std::nullopt : baseline->time_us;
}

ProbeSummary summarise(const KernelSweep& sweep, const DeviceLimits& limits) {
  ProbeSummary summary{.id = sweep.kernel.name,
                       .isolates = sweep.isolates,
                       .extent = sweep.kernel.extent,
                       .resources = sweep.kernel.resources,
                       .shapes_timed = static_cast<int>(sweep.timings.size()),
                       .shapes_refused = static_cast<int>(sweep.refused.size()),
                       .rule = sweep.kernel.rule,
                       .buffer_sets = sweep.kernel.buffer_sets};
  if (!summary.timed()) {
    summary.skipped_reason = sweep.skipped_reason.empty() ? "every shape was refused" : sweep.skipped_reason;
    return summary;
  }
  const std::vector<RankedShape> ranking = rank_timings(sweep.timings);
  add_ranking(summary, ranking);
  add_size_sensitivity(summary, ranking);
  add_counters(summary, sweep.counters);
  summary.baselines = baseline_costs(sweep, limits, ranking.front().time_us);
  summary.shape_sensitivity = shape_sensitivity(ranking);
  summary.mean_idle_share = rounded(mean_idle_share(sweep));
  summary.clock_mhz = median_clock_mhz(sweep.stability.clock_mhz);
  summary.variants = best_by_change(sweep.variants);
  summary.flags = sweep.stability.flags;
  summary.timing_wall_s = rounded(sweep.timing_wall_s);
  summary.kernel_time_s = rounded(sweep.kernel_time_s);
  return summary;
}

}  // namespace ubench
