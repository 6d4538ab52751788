#include "reports/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "reports/lessons.hpp"
#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "reports/variant_worth.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

std::string ties_sentence(int ties) {
  if (ties == 1) return " No other is as fast within noise.";
  return ties == 2 ? " One other is as fast within noise."
                   : fmt::format(" {} others are as fast within noise.", format_count(ties - 1));
}

std::vector<Finding> kernel_findings(const ProbeSummary& kernel, bool estimated) {
  const Grid grid = kernel.grid(kernel.best.block);
  const int rank = kernel.extent.rank;
  std::vector<Finding> findings{
      {fmt::format("Launch {} in blocks of {}", kernel.id, to_string(kernel.best.block, rank)),
       fmt::format("It takes {} on a grid of {}, and the slowest of {} shapes {} times as long.{}",
                   format_time(kernel.best.time_us), to_string(Extent{grid.x, grid.y, grid.z, rank}),
                   format_count(kernel.shapes_timed), format_number(kernel.worst_over_best),
                   estimated ? "" : ties_sentence(kernel.ties))}};
  std::vector<std::string> costs;
  for (const BaselineCost& baseline : kernel.baselines) {
    if (baseline.fraction_of_best)
      costs.push_back(baseline.name + ": " + format_percent(baseline.fraction_of_best));
  }
  if (!costs.empty())
    findings.push_back({"What the baselines cost", "Of the best shape's speed: " + join(costs) + "."});
  return findings;
}

void add_one_shape(std::vector<Finding>& findings, const DeviceTimes& device) {
  const std::vector<const ProbeTimes*> probes =
      without_launch_rules(map_to_vector(device.probes, [](const ProbeTimes& probe) { return &probe; }));
  const std::optional<Compromise> shape = compromise(probes, &Compromise::mean_slowdown);
  if (!shape) return;
  const std::string mean = format_percent(1 / shape->mean_slowdown);
  const std::string worst = format_percent(1 / shape->worst_slowdown);
  findings.push_back(
      {fmt::format("Knowing nothing of the kernel, launch {}", to_string(shape->block)),
       fmt::format("Over {} probes it averages {} of the best shape's speed.", probes.size(), mean) +
           (worst == mean ? ""
                          : fmt::format(" It falls to {} on {}.", worst, probes[shape->worst_at]->id()))});
}

void add_baselines(std::vector<Finding>& findings, const DeviceTimes& device) {
  std::map<std::string, std::vector<double>> fractions;
  for (const ProbeTimes& probe : device.probes) {
    for (const BaselineCost& baseline : probe.summary.baselines) {
      if (baseline.fraction_of_best) fractions[baseline.name].push_back(*baseline.fraction_of_best);
    }
  }
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [name, values] : fractions) ranked.emplace(geometric_mean(values), name);
  if (ranked.empty()) return;
  std::vector<std::string> costs;
  for (const auto& [mean, name] : ranked) costs.push_back(name + ": " + format_percent(mean));
  findings.push_back(
      {fmt::format("Baselines average {} to {} of the best speed", format_percent(ranked.rbegin()->first),
                   format_percent(ranked.begin()->first)),
       join(costs) + "."});
}

double best_baseline(const ProbeTimes& probe) {
  std::optional<double> best;
  for (const BaselineCost& baseline : probe.summary.baselines)
    best = std::max(best, baseline.fraction_of_best);
  return best.value_or(1);
}

void add_hardest_probe(std::vector<Finding>& findings, const DeviceTimes& device) {
  constexpr double kWorthTuning = 0.95;
  const auto count = std::ranges::count_if(
      device.probes, [](const ProbeTimes& probe) { return best_baseline(probe) < kWorthTuning; });
  if (count == 0) return;
  const ProbeTimes& hardest = *std::ranges::min_element(device.probes, {}, best_baseline);
  findings.push_back(
      {fmt::format("On {} of {} probes every baseline loses over 5%", count, device.probes.size()),
       fmt::format("On {} ({}) the best shape, {}, is {} times as fast as any baseline.", hardest.id(),
                   hardest.summary.isolates,
                   to_string(hardest.summary.best.block, hardest.summary.extent.rank),
                   format_number(1 / best_baseline(hardest)))});
}

std::vector<Finding> shape_findings(const DeviceTimes& device) {
  std::vector<Finding> findings;
  if (device.probes.size() == 1) {
    findings = kernel_findings(device.probes.front().summary, device.estimated());
  } else if (!device.probes.empty()) {
    add_one_shape(findings, device);
    add_baselines(findings, device);
    add_hardest_probe(findings, device);
  }
  const std::vector<ProbeSummary> summaries = map_to_vector(device.probes, &ProbeTimes::summary);
  std::ranges::move(variant_findings(summaries), std::back_inserter(findings));
  return findings;
}

std::string bars_text(std::span<const Bar> bars) {
  constexpr double kWidth = 30;
  if (bars.empty()) return "";
  const double longest = std::ranges::max(bars, {}, &Bar::length).length;
  Table table{{{}, {"", Align::right}, {}}};
  for (const Bar& bar : bars) {
    std::string drawn;
    for (long cell = std::lround(std::clamp(kWidth * bar.length / longest, 1.0, kWidth)); cell > 0; --cell)
      drawn += "■";
    table.rows.push_back({"  ", bar.label, drawn + ' ' + bar.text});
  }
  return to_text(table);
}

void add_device_caveats(std::vector<std::string>& notes, const DeviceTimes& device, const std::string& name,
                        Depth depth) {
  if (device.estimated() && !device.model.predictor) {
    notes.push_back(name + " is estimated and has no predictor, so it has no times.");
  } else if (!device.estimated() && !device.from_sweep) {
    notes.push_back(
        "No sweep of " + name +
        " was found, so only the shapes that its model keeps are used: powers of two, leaders and "
        "baselines. --sweep FILE brings in the rest.");
  }
  notes.insert(notes.end(), device.warnings.begin(), device.warnings.end());
  std::vector<std::string> unsteady;
  for (const ProbeTimes& probe : device.probes) {
    if (!probe.summary.flags.empty()) unsteady.push_back(probe.id());
  }
  if (!unsteady.empty())
    notes.push_back(fmt::format("{} was unsteady during {}.", name, probe_list(unsteady, depth)));
  for (const ProbeSummary& probe : device.model.probes) {
    if (!probe.timed())
      notes.push_back(fmt::format("{} skipped {}: {}.", name, probe.id, probe.skipped_reason));
  }
}

void add_method_caveats(std::vector<std::string>& notes, const DeviceTimes& first,
                        const DeviceTimes& device) {
  const std::string both = first.label + " and " + device.label;
  const auto resized = std::ranges::count_if(device.probes, [&](const ProbeTimes& probe) {
    const ProbeTimes* other = first.find(probe.id());
    return other != nullptr && other->summary.extent != probe.summary.extent;
  });
  if (resized > 0) {
    notes.push_back(
        fmt::format("{} differ in the extent of {} probes. Speeds are of threads a second, so they "
                    "are not the ratios of the times.",
                    both, resized));
  }
  if (!first.model.run || !device.model.run) return;
  const SweepOptions& one = first.model.run->options;
  const SweepOptions& other = device.model.run->options;
  if (one.shapes != other.shapes) {
    notes.push_back(
        fmt::format("{} swept different shapes ({}; {}), so speeds compare the best of those in both.", both,
                    one.shapes, other.shapes));
  }
  if (one.cache != other.cache)
    notes.push_back("Only one of " + both + " was measured with L2 flushed, so their times are not alike.");
}

}  // namespace

std::vector<Finding> device_findings(const DeviceTimes& device) {
  constexpr std::size_t kFewestLessons = 3;
  std::vector<Finding> findings = lessons(device);
  const bool ignores_probes = findings.size() == ceiling_lessons(device).size();
  if (findings.size() < kFewestLessons || ignores_probes || device.probes.size() == 1)
    findings = shape_findings(device);
  if (device.estimated()) {
    for (Finding& finding : findings) finding.headline += " (estimated)";
  }
  return findings;
}

std::vector<std::string> caveats(std::span<const DeviceTimes> devices, Depth depth) {
  std::vector<std::string> notes;
  std::vector<std::string> estimated;
  for (const DeviceTimes& device : devices) {
    const std::string& name = devices.size() == 1 ? device.model.device.name : device.label;
    if (device.estimated() && device.model.predictor) estimated.push_back(name);
    add_device_caveats(notes, device, name, depth);
    add_method_caveats(notes, devices.front(), device);
  }
  if (!estimated.empty()) {
    notes.insert(
        notes.begin(),
        "Estimated: " + join(estimated) +
            ". Times and best shapes are predicted from a description of the device; none was measured.");
  }
  return notes;
}

std::string caveats_text(std::span<const DeviceTimes> devices, Depth depth) {
  std::string text;
  for (const std::string& note : caveats(devices, depth)) text += paragraph("! " + note);
  return text;
}

std::string probe_list(const std::vector<std::string>& ids, Depth depth) {
  if (depth == Depth::whole) return join(ids, "; ");
  return ids.size() == 1 ? "one probe" : fmt::format("{} probes", ids.size());
}

std::string heading_of(const DeviceTimes& device) {
  return device.label + (device.estimated() ? " (est.)" : "");
}

std::string description_of(const DeviceTimes& device) {
  const DeviceInfo& info = device.model.device;
  if (device.estimated() || !device.model.run) return info.name + ", estimated";
  return fmt::format("{}, measured {}, driver {}", info.name, device.model.run->started_at,
                     info.driver.empty() ? "unknown" : info.driver);
}

std::string findings_text(std::span<const Finding> findings) {
  std::string text;
  for (const Finding& finding : findings)
    text += paragraph(fmt::format("* {}. {}", finding.headline, finding.detail)) + bars_text(finding.bars);
  return text;
}

}  // namespace ubench
