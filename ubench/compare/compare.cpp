#include "ubench/compare/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "geometry/baselines.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/search/causes.hpp"

namespace ubench {
namespace {

// About how well the best times of two profiles agree (docs/results.md).
constexpr double kLeastNoise = 0.02;
constexpr double kLeastNoiseUs = 1;

constexpr std::size_t kFewestCardsInFleet = 3;
/// A card is odd if it strays by twice the noise on this share of the probes, or by kFarOff on any.
constexpr double kOddShare = 0.1;
constexpr double kFarOff = 1.25;

double half_interval(const RankedShape& best) {
  return (best.interval_us.high - best.interval_us.low) / 2 / best.time_us;
}

double threads_per_us(const ProbeTimes& probe, double time_us) {
  return static_cast<double>(probe.summary.extent.size()) / time_us;
}

bool swept_alike(const DeviceTimes& one, const DeviceTimes& other) {
  return !one.model.run || !other.model.run ||
         one.model.run->options.shapes == other.model.run->options.shapes;
}

/// Compares the kernels' signatures and not their PTX, which any new compiler changes.
bool was_rewritten(const DeviceTimes& one, const DeviceTimes& other, std::string_view probe) {
  const auto entry = [&](const DeviceTimes& device) -> std::string_view {
    const ProbeTimes* times = device.find(probe);
    return device.from_sweep && times != nullptr && times->kernel ? std::string_view(times->kernel->entry)
                                                                  : "";
  };
  return !entry(one).empty() && !entry(other).empty() && entry(one) != entry(other);
}

/// A sweep of fewer shapes must not look slower for having missed the best one.
double best_shared_us(const ProbeTimes& probe, const ProbeTimes& other) {
  std::optional<double> best_us;
  for (const ShapeTime& time : probe.times) {
    if ((!best_us || time.time_us < *best_us) && other.time_us(time.block)) best_us = time.time_us;
  }
  return best_us.value_or(probe.summary.best.time_us);
}

/// `rows` holds where in each probe's times to look first, and is moved on. Blocks must come in ascending
/// order.
std::optional<Compromise> as_compromise(std::span<const ProbeTimes* const> probes, Shape block,
                                        std::vector<std::size_t>& rows) {
  Compromise result{block};
  double log_sum = 0;
  for (std::size_t at = 0; at < probes.size(); ++at) {
    const std::vector<ShapeTime>& times = probes[at]->times;
    std::size_t& row = rows[at];
    while (row < times.size() && times[row].block < block) ++row;
    if (row == times.size() || times[row].block != block) return std::nullopt;
    const double slowdown = times[row].time_us / probes[at]->summary.best.time_us;
    log_sum += std::log(slowdown);
    if (slowdown > result.worst_slowdown) result = {block, 1, slowdown, at};
  }
  result.mean_slowdown = std::exp(log_sum / static_cast<double>(probes.size()));
  return result;
}

void add_cause(Cost& cost, const DeviceTimes& device, const ProbeTimes& probe, Shape block) {
  if (!differs(cost.slowdown.value_or(1), 1) || !device.model.predictor || !probe.kernel) return;
  const TracedKernel traced(device.model, *probe.kernel);
  const std::array<Config, 2> shapes{block, probe.summary.best.block};
  if (!split_launchable(traced.limits(), traced.kernel(), shapes).refused.empty()) return;
  const std::vector<Prediction> predictions = traced.predict(shapes);
  if (predictions[0].time_us <= predictions[1].time_us * (1 + kTieMargin)) return;
  cost.predicted_cause = to_string(why_slower({&traced, shapes[0]}, {&traced, shapes[1]}));
  const auto fetched = [&](const Config& shape) {
    const Demands demands = traced.demands(shape);
    return std::array{demands.loads().lines, traced.time(demands).l2_read_sectors};
  };
  cost.loads_more = !std::ranges::equal(fetched(shapes[0]), fetched(shapes[1]), [](double own, double best) {
    return own <= best || !differs(own, best);
  });
}

ProbeComparison compare_probe(std::span<const DeviceTimes> devices, const std::string& id) {
  ProbeComparison result;
  for (const DeviceTimes& device : devices) {
    result.times.push_back(device.find(id));
    result.speeds.push_back(speed_against(devices.front(), device, id));
  }
  for (const ProbeTimes* from : result.times) {
    std::vector<Cost>& costs = result.carried.emplace_back();
    for (std::size_t to = 0; to < devices.size(); ++to)
      costs.push_back(cost_of(devices[to], *result.times[to], from->summary.best.block));
  }
  for (std::size_t at = 1; at < devices.size(); ++at) {
    add_cause(result.carried[0][at], devices[at], *result.times[at], result.times[0]->summary.best.block);
    add_cause(result.carried[at][0], devices[0], *result.times[0], result.times[at]->summary.best.block);
  }
  result.best_for_all = compromise(result.times, &Compromise::worst_slowdown);
  return result;
}

std::optional<OddCard> as_odd_card(const DeviceComparison& comparison, std::size_t card,
                                   const std::vector<std::size_t>& peers) {
  OddCard odd{card, peers};
  std::vector<double> strays;
  bool far_off = false;
  for (const ProbeComparison& probe : comparison.probes) {
    std::vector<double> ratios;
    double noise = 0;
    for (const std::size_t peer : peers) {
      const Speed speed = speed_against(comparison.devices[peer], comparison.devices[card], probe.id());
      ratios.push_back(speed.ratio);
      noise = std::max(noise, speed.noise);
    }
    const double ratio = median(ratios);
    const double factor = std::max(ratio, 1 / ratio);
    if (factor <= 1 + 2 * noise) continue;
    far_off |= factor > kFarOff;
    strays.push_back(ratio);
    odd.probes.push_back(probe.id());
  }
  const double enough = kOddShare * static_cast<double>(comparison.probes.size());
  if (strays.empty() || (!far_off && static_cast<double>(strays.size()) < enough)) return std::nullopt;
  odd.speed_ratio = geometric_mean(strays);
  return odd;
}

void find_odd_cards(DeviceComparison& comparison) {
  std::map<std::string, std::vector<std::size_t>> products;
  for (std::size_t at = 0; at < comparison.devices.size(); ++at) {
    const DeviceTimes& device = comparison.devices[at];
    if (!device.estimated()) products[device.model.device.name].push_back(at);
  }
  for (const auto& [name, cards] : products) {
    if (cards.size() < kFewestCardsInFleet || comparison.probes.empty()) continue;
    comparison.has_fleet = true;
    for (const std::size_t card : cards) {
      if (auto odd = as_odd_card(comparison, card, cards)) comparison.odd_cards.push_back(std::move(*odd));
    }
  }
}

void require_checkable(const DeviceTimes& baseline, const DeviceTimes& device) {
  if (device.estimated() || !device.model.run || !baseline.model.run)
    throw InputError(fmt::format("--fail-over checks measurements, and {} is estimated", device.source));
  if (device.model.run->options.cache != baseline.model.run->options.cache) {
    throw InputError(
        fmt::format("--fail-over: only one of {} and {} was measured with L2 flushed; profile both alike",
                    baseline.source, device.source));
  }
  const auto was_tried = [&](const ProbeTimes& probe) {
    return std::ranges::count(device.model.probes, probe.id(), &ProbeSummary::id) > 0 &&
           !was_rewritten(baseline, device, probe.id());
  };
  if (std::ranges::none_of(baseline.probes, was_tried))
    throw InputError(
        fmt::format("--fail-over: {} and {} have no probe in common", baseline.source, device.source));
}

}  // namespace

std::string_view to_string(SpeedVerdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"same", "faster", "slower", "estimated"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Speed speed_against(const DeviceTimes& baseline, const DeviceTimes& device, std::string_view probe) {
  const ProbeTimes& before = *baseline.find(probe);
  const ProbeTimes& after = *device.find(probe);
  const bool alike = swept_alike(baseline, device);
  const double before_us = alike ? before.summary.best.time_us : best_shared_us(before, after);
  const double after_us = alike ? after.summary.best.time_us : best_shared_us(after, before);
  const double ratio = threads_per_us(after, after_us) / threads_per_us(before, before_us);
  if (baseline.estimated() || device.estimated()) return {ratio, 0, SpeedVerdict::estimated};
  const double noise = std::max({kLeastNoise, kLeastNoiseUs / std::min(before_us, after_us),
                                 half_interval(before.summary.best) + half_interval(after.summary.best)});
  if (std::max(ratio, 1 / ratio) <= 1 + noise) return {ratio, noise, SpeedVerdict::same};
  return {ratio, noise, ratio > 1 ? SpeedVerdict::faster : SpeedVerdict::slower};
}

Cost cost_of(const DeviceTimes& device, const ProbeTimes& probe, Shape block) {
  const ProbeSummary& summary = probe.summary;
  if (const auto time_us = probe.time_us(block)) return {*time_us / summary.best.time_us};
  if (auto reason = check_launch(
          device.model.device.limits,
          Kernel{.extent = summary.extent, .resources = summary.resources, .rule = summary.rule}, block))
    return {std::nullopt, true, to_string(*reason)};
  return {std::nullopt, false,
          device.from_sweep ? "the sweep has no time for it" : "the model does not keep this shape's time"};
}

std::vector<const ProbeTimes*> without_launch_rules(std::vector<const ProbeTimes*> probes) {
  const auto has_rule = [](const ProbeTimes* probe) { return !probe->summary.rule.empty(); };
  if (!std::ranges::all_of(probes, has_rule)) std::erase_if(probes, has_rule);
  return probes;
}

std::optional<Compromise> compromise(std::span<const ProbeTimes* const> probes,
                                     double Compromise::*objective) {
  // Of shapes that tie, the first probe's best comes first, and then the plainest.
  const Shape own = probes.front()->summary.best.block;
  std::vector<std::size_t> rows(probes.size());
  std::optional<Compromise> best = as_compromise(probes, own, rows);
  std::ranges::fill(rows, 0);
  const auto is_better = [&](const Compromise& one, const Compromise& other) {
    if (one.*objective != other.*objective) return one.*objective < other.*objective;
    return other.block != own && is_plainer(one.block, other.block);
  };
  for (const ShapeTime& time : probes.front()->times) {
    const std::optional<Compromise> candidate = as_compromise(probes, time.block, rows);
    if (candidate && (!best || is_better(*candidate, *best))) best = candidate;
  }
  return best;
}

DeviceComparison compare_devices(std::span<const DeviceTimes> devices) {
  DeviceComparison comparison{devices};
  std::vector<std::string> shared;
  for (const DeviceTimes& device : devices) {
    for (const ProbeTimes& probe : device.probes) {
      const auto has_it = [&](const DeviceTimes& other) { return other.find(probe.id()) != nullptr; };
      if (!std::ranges::all_of(devices, has_it)) {
        if (std::ranges::count(comparison.left_out, probe.id()) == 0)
          comparison.left_out.push_back(probe.id());
      } else if (&device == &devices.front()) {
        const auto changed = [&](const DeviceTimes& other) {
          return was_rewritten(device, other, probe.id());
        };
        (std::ranges::any_of(devices, changed) ? comparison.rewritten : shared).push_back(probe.id());
      }
    }
  }
  comparison.probes.resize(shared.size());
  parallel_for(shared.size(),
               [&](std::size_t at) { comparison.probes[at] = compare_probe(devices, shared[at]); });
  find_odd_cards(comparison);
  return comparison;
}

std::vector<Regression> find_regressions(std::span<const DeviceTimes> devices, double percent) {
  const DeviceTimes& baseline = devices.front();
  std::vector<Regression> regressions;
  for (std::size_t at = 0; at < devices.size(); ++at) {
    require_checkable(baseline, devices[at]);
    for (const ProbeSummary& probe : devices[at].model.probes) {
      if (baseline.find(probe.id) == nullptr) continue;
      if (!probe.timed()) {
        regressions.push_back({at, probe.id, std::nullopt, probe.skipped_reason});
        continue;
      }
      if (devices[at].find(probe.id) == nullptr || was_rewritten(baseline, devices[at], probe.id)) continue;
      const Speed speed = speed_against(baseline, devices[at], probe.id);
      const double slower_percent = 100 * (1 / speed.ratio - 1);
      if (speed.verdict == SpeedVerdict::slower && slower_percent > percent)
        regressions.push_back({at, probe.id, slower_percent});
    }
  }
  return regressions;
}

}  // namespace ubench
