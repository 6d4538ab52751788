#include "reports/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reports/figures.hpp"
#include "reports/findings.hpp"
#include "reports/numbers.hpp"
#include "reports/reasons.hpp"

namespace ubench {
namespace {

std::string marked(const std::string& figure, bool estimated) { return estimated ? '~' + figure : figure; }

std::string extra_time(double slowdown) { return '+' + format_percent(std::max(slowdown - 1, 0.0)); }

/// The most that a device's best shape costs on any other.
std::string worst_cost(const DeviceComparison& comparison, const ProbeComparison& probe, std::size_t from) {
  const std::vector<Cost>& costs = probe.carried[from];
  if (std::ranges::any_of(costs, &Cost::illegal)) return "illegal";
  std::optional<std::size_t> worst;
  for (std::size_t to = 0; to < costs.size(); ++to) {
    if (!costs[to].slowdown) return "-";
    if (to != from && (!worst || costs[to].slowdown > costs[*worst].slowdown)) worst = to;
  }
  const std::size_t to = worst.value_or(from);
  return marked(extra_time(costs[to].slowdown.value_or(1)), comparison.devices[to].estimated());
}

/// The costliest first.
std::string reasons_text(const DeviceComparison& comparison, std::size_t from, std::size_t to) {
  std::multimap<double, std::vector<std::string>, std::greater<>> rows;
  for (const ProbeComparison& probe : comparison.probes) {
    const std::string cause = carrying_cause(comparison, probe, from, to);
    if (cause.empty()) continue;
    const ProbeSummary& home = probe.times[from]->summary;
    const std::optional<double> slowdown = probe.carried[from][to].slowdown;
    rows.insert(
        {slowdown.value_or(HUGE_VAL),
         {probe.id(), to_string(home.best.block, home.extent.rank),
          slowdown ? marked(extra_time(*slowdown), comparison.devices[to].estimated()) : "illegal", cause}});
  }
  if (rows.empty()) return "";
  Table table{{{""}, {""}, {"", Align::right}, {""}}};
  for (const auto& [slowdown, row] : rows) table.rows.push_back(row);
  return fmt::format(
      "\n{}{}",
      paragraph(fmt::format("Why best shapes of {} lose over 5% on {}:", heading_of(comparison.devices[from]),
                            heading_of(comparison.devices[to]))),
      to_text(table));
}

std::string reasons_text(const DeviceComparison& comparison) {
  std::string text;
  for (std::size_t at = 1; at < comparison.devices.size(); ++at)
    text += reasons_text(comparison, 0, at) + reasons_text(comparison, at, 0);
  return text;
}

std::string probes_text(const DeviceComparison& comparison) {
  if (comparison.probes.empty()) return "";
  return '\n' + to_text(speeds_table(comparison)) + '\n' + to_text(shapes_table(comparison)) + '\n' +
         paragraph(
             "Each best shape is followed by the extra time that it takes elsewhere, against the best shape "
             "there; - is not timed there, and ~ is an estimate.",
             0) +
         reasons_text(comparison);
}

std::string opening_text(const DeviceComparison& comparison, Depth depth) {
  const std::span<const DeviceTimes> devices = comparison.devices;
  Table legend{{{""}, {""}}};
  for (const DeviceTimes& device : devices) {
    legend.rows.push_back(
        {device.label, description_of(device) + (device.source == device.label ? "" : ", " + device.source)});
  }
  return to_text(legend) + '\n' + findings_text(comparison_findings(comparison, depth)) +
         caveats_text(devices, depth);
}

}  // namespace

Table speeds_table(const DeviceComparison& comparison) {
  Table table{{{"probe"}}};
  for (const DeviceTimes& device : comparison.devices) {
    table.columns.push_back({heading_of(device) + " µs", Align::right});
    if (&device != &comparison.devices.front())
      table.columns.insert(table.columns.end(), {{"speed", Align::right}, {""}});
  }
  for (const ProbeComparison& probe : comparison.probes) {
    std::vector<std::string>& row = table.rows.emplace_back(1, probe.id());
    for (std::size_t at = 0; at < probe.times.size(); ++at) {
      const Speed& speed = probe.speeds[at];
      row.push_back(
          marked(format_number(probe.times[at]->summary.best.time_us), comparison.devices[at].estimated()));
      if (at == 0) continue;
      const bool estimated = speed.verdict == SpeedVerdict::estimated;
      row.push_back(marked(format_ratio(speed.ratio), estimated));
      row.emplace_back(estimated ? "" : to_string(speed.verdict));
    }
  }
  return table;
}

Table shapes_table(const DeviceComparison& comparison) {
  const std::span<const DeviceTimes> devices = comparison.devices;
  const bool pair = devices.size() == 2;
  const bool any_estimated = std::ranges::any_of(devices, &DeviceTimes::estimated);
  Table table{{{"probe"}}};
  for (std::size_t at = 0; at < devices.size(); ++at) {
    table.columns.push_back({heading_of(devices[at])});
    table.columns.push_back({pair ? "on " + devices[1 - at].label : "elsewhere", Align::right});
  }
  table.columns.insert(table.columns.end(), {{pair ? "for both" : "for all"}, {"at worst", Align::right}});
  for (const ProbeComparison& probe : comparison.probes) {
    std::vector<std::string>& row = table.rows.emplace_back(1, probe.id());
    const int rank = probe.times.front()->summary.extent.rank;
    for (std::size_t at = 0; at < devices.size(); ++at) {
      row.push_back(to_string(probe.times[at]->summary.best.block, rank));
      row.push_back(worst_cost(comparison, probe, at));
    }
    const std::optional<Compromise>& shared = probe.best_for_all;
    row.push_back(shared ? to_string(shared->block, rank) : "-");
    row.push_back(shared ? marked(extra_time(shared->worst_slowdown), any_estimated) : "-");
  }
  return table;
}

std::string comparison_overview(const DeviceComparison& comparison) {
  const std::span<const DeviceTimes> devices = comparison.devices;
  std::vector<Figure> all = limit_figures(devices);
  std::ranges::copy(ceiling_figures(devices), std::back_inserter(all));
  std::vector<Figure> main;
  for (const char* key : {"sm_count", "rated_sm_clock_mhz", "memory_mib", "l2_bytes", "max_warps_per_sm",
                          "max_blocks_per_sm", "shared_bytes_per_sm", "fp32_gflop_s", "fp64_gflop_s",
                          "dram_copy_gb_s", "l2_read_gb_s", "dram_latency_cycles"}) {
    if (const auto found = std::ranges::find(all, key, &Figure::name); found != all.end())
      main.push_back(*found);
  }
  return opening_text(comparison, Depth::overview) + '\n' +
         to_text(figures_table("", main, devices, FigureNames::labels)) +
         "\n--all gives every lesson, figure and probe. For your own code, use --kernel JOB or --program "
         "DIR.\n";
}

std::string comparison_text(const DeviceComparison& comparison) {
  const std::span<const DeviceTimes> devices = comparison.devices;
  std::string text = opening_text(comparison, Depth::whole);
  text += '\n' + to_text(figures_table("limit", limit_figures(devices), devices, FigureNames::keys));
  if (const std::vector<Figure> ceilings = ceiling_figures(devices); !ceilings.empty())
    text += '\n' + to_text(figures_table("ceiling", ceilings, devices, FigureNames::keys));
  return text + probes_text(comparison);
}

std::string regressions_text(std::span<const DeviceTimes> devices, std::span<const Regression> regressions,
                             double percent) {
  std::string text =
      '\n' + paragraph(fmt::format(
                 "{} over {}% longer than on {}, beyond noise{}",
                 regressions.empty() ? "Passed: no probe takes" : "FAILED: these do not run, or take",
                 percent, devices.front().label, regressions.empty() ? '.' : ':'));
  Table table{{{""}, {""}, {""}}};
  for (const Regression& regression : regressions) {
    table.rows.push_back({devices[regression.device].label, regression.probe,
                          regression.slower_percent ? fmt::format("+{:.1f}%", *regression.slower_percent)
                                                    : "skipped: " + regression.skipped_reason});
  }
  return text + to_text(table);
}

}  // namespace ubench
