#include "reports/model_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "reports/figures.hpp"
#include "reports/findings.hpp"
#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "reports/variant_worth.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compare/round_block.hpp"

namespace ubench {
namespace {

/// The width that is left for a probe's id beside its figures.
constexpr std::size_t kIdColumns = 32;

std::string device_lines(const DeviceInfo& device) {
  const DeviceLimits& limits = device.limits;
  return paragraph(fmt::format(
             "{}: compute capability {}.{}, {} SMs at {} MHz, {} of memory, {} L2", device.name,
             limits.compute_major, limits.compute_minor, limits.sm_count, format_number(device.sm_clock_mhz),
             format_bytes(static_cast<double>(device.memory_bytes)),
             device.l2_bytes > 0 ? format_bytes(static_cast<double>(device.l2_bytes)) + " of" : "no")) +
         paragraph(fmt::format("An SM holds {} warps, {} blocks, {} registers and {} of shared memory.",
                               limits.max_warps_per_sm, limits.max_blocks_per_sm,
                               format_count(limits.registers_per_sm),
                               format_bytes(limits.shared_bytes_per_sm)));
}

std::string provenance_lines(const Model& model) {
  if (model.provenance == Provenance::estimated || !model.run) {
    return paragraph("Provenance: estimated. No figure here was measured by ubench.");
  }
  const RunRecord& run = *model.run;
  return paragraph(
      fmt::format("Provenance: measured {} in {} s by ubench {}, CUDA {}, driver {}; shapes {}, {}{}.",
                  run.started_at, format_number(run.wall_s), run.build.version, run.build.toolkit,
                  model.device.driver.empty() ? "unknown" : model.device.driver, run.options.shapes,
                  run.options.cache == CacheState::cold ? "L2 flushed" : "back to back",
                  run.options.quick ? ", quick" : ""));
}

std::string predictor_lines(const Model& model) {
  if (!model.predictor) return paragraph("Predictor: none, so `recommend` cannot use this model.");
  const std::optional<FitQuality>& fit = model.predictor->fit;
  return paragraph(fmt::format(
      "Predictor: {} rates of the hardware, {}, from which `recommend` times any kernel's shapes. {}",
      rate_fields().size(), fit ? fmt::format("fitted to {} probes", fit->probes) : "estimated",
      predictor_error(*model.predictor)));
}

std::string ceilings_table(const Ceilings& ceilings) {
  const auto rows = ceil_div<std::size_t>(ceilings.figures.size(), 2);
  if (rows == 0) return "";
  Table table{{{"ceiling"}, {"", Align::right}, {""}, {"ceiling"}, {"", Align::right}}};
  table.rows.resize(rows);
  for (std::size_t at = 0; at < ceilings.figures.size(); ++at) {
    const Ceiling& figure = ceilings.figures[at];
    std::vector<std::string>& row = table.rows[at % rows];
    if (!row.empty()) row.emplace_back();
    row.push_back(figure.name);
    row.push_back(format_number(figure.value));
  }
  return '\n' + to_text(table);
}

std::string column_name(const BaselineCost& baseline) {
  return baseline.kind == Baseline::Kind::occupancy_api ? "API" : baseline.name;
}

std::vector<std::string> baseline_columns(const std::vector<ProbeSummary>& probes) {
  std::vector<std::string> names;
  for (const ProbeSummary& probe : probes) {
    for (const BaselineCost& baseline : probe.baselines) {
      if (std::ranges::count(names, column_name(baseline)) == 0) names.push_back(column_name(baseline));
    }
  }
  return names;
}

std::vector<std::string> probe_row(const ProbeSummary& probe, const std::vector<std::string>& baselines) {
  if (!probe.timed()) return {probe.id, "skipped"};
  std::vector<std::string> row{probe.id + (probe.flags.empty() ? "" : " !"),
                               to_string(probe.best.block, probe.extent.rank),
                               format_number(probe.best.time_us), format_count(probe.ties)};
  for (const std::string& name : baselines) {
    const auto baseline = std::ranges::find(probe.baselines, name, column_name);
    row.push_back(
        format_percent(baseline == probe.baselines.end() ? std::nullopt : baseline->fraction_of_best));
  }
  row.push_back(format_number(probe.size_sensitivity));
  row.push_back(format_number(probe.shape_sensitivity));
  row.push_back(format_number(probe.worst_over_best));
  return row;
}

/// Breaks a long id between its parameters, and puts the figures beside the last part.
void add_row(Table& table, std::vector<std::string> row) {
  while (text_width(row.front()) > kIdColumns) {
    const std::size_t cut = row.front().find_last_of(":,", kIdColumns - 1);
    if (cut == std::string::npos || cut < 2) break;
    table.rows.push_back({row.front().substr(0, cut + 1)});
    row.front().replace(0, cut + 1, "  ");
  }
  table.rows.push_back(std::move(row));
}

std::string probes_table(const std::vector<ProbeSummary>& probes) {
  if (probes.empty()) return "";
  const std::vector<std::string> baselines = baseline_columns(probes);
  Table table{{{"probe"}, {"best"}, {"µs", Align::right}, {"ties", Align::right}}};
  for (const std::string& name : baselines) table.columns.push_back({name, Align::right});
  for (const char* name : {"size", "shape", "worst"}) table.columns.push_back({name, Align::right});
  for (const ProbeSummary& probe : probes) add_row(table, probe_row(probe, baselines));
  return '\n' + to_text(table) + '\n' +
         paragraph(
             "Percentages are a baseline's speed against the best shape's; API is the occupancy API's block "
             "size, and - is illegal or not timed. The last three columns are slowdowns: size, of the worst "
             "block size at its best shape; shape, of the worst shape at a typical size; worst, of the worst "
             "shape of all.",
             0);
}

std::optional<double> dram_gb_s(const ProbeSummary& probe) {
  double bytes = 0;
  for (const char* key : {"dram_read_bytes", "dram_write_bytes"}) {
    const auto counter = std::ranges::find(probe.counters, key, &CounterPair::key);
    if (counter == probe.counters.end() || !counter->at_best) return std::nullopt;
    bytes += *counter->at_best;
  }
  return bytes / probe.best.time_us / 1000;
}

std::string ceilings_by_group(const Ceilings& ceilings) {
  std::vector<Ceiling> figures = ceilings.figures;
  std::ranges::stable_sort(figures, {}, [](const Ceiling& figure) {
    return std::ranges::find(figure_labels(), figure.name, &FigureLabel::key);
  });
  Table table{{{}, {}, {}}};
  for (std::string_view last; const Ceiling& figure : figures) {
    const FigureLabel label = label_of_figure(figure.name);
    table.rows.push_back({std::string(std::exchange(last, label.group) == label.group ? "" : label.group),
                          std::string(label.label), figure_text(figure.name, figure.value)});
  }
  return figures.empty() ? "" : '\n' + to_text(table);
}

/// Each family's rows follow a line on what it isolates.
std::string probes_by_family(const Model& model) {
  const std::optional<double> ceiling = model.ceilings.find("dram_copy_gb_s");
  Table table{{{"probe"},
               {"best block"},
               {"time", Align::right},
               {"DRAM GB/s", Align::right},
               {"of ceiling", Align::right},
               {"usual block", Align::right}}};
  std::vector<std::string> headings{""};
  for (std::string last; const ProbeSummary& probe : model.probes) {
    if (!probe.timed()) continue;
    const std::string family = probe_family(probe.id);
    const std::string heading = family + (probe.isolates.empty() ? "" : ": " + probe.isolates);
    headings.push_back(std::exchange(last, heading) == heading ? "" : paragraph(heading));
    const std::optional<double> gb_s = dram_gb_s(probe);
    const ShapeTime best = round_best(probe);
    table.rows.push_back(
        {"    " + probe.id.substr(std::min(family.size() + 1, probe.id.size())),
         to_string(best.block, probe.extent.rank), format_time(best.time_us), format_number(gb_s, 1),
         format_percent(gb_s && ceiling ? std::optional(*gb_s / *ceiling) : std::nullopt),
         format_percent(probe.baselines.empty() ? std::nullopt : probe.baselines.front().fraction_of_best)});
  }
  if (table.rows.empty()) return "";
  std::string text = "\n";
  std::istringstream lines(to_text(table));
  for (std::string line; const std::string& heading : headings) {
    std::getline(lines, line);
    text += heading + line + '\n';
  }
  return text + '\n' +
         paragraph(fmt::format("The best block is a round one within {:g}% of the fastest, if there is any. "
                               "The other columns are of the fastest: "
                               "DRAM's traffic by the counters, against the ceiling of a copy, and the speed "
                               "of 256, 16x16 or 8x8x8 against it. `ubench show --all` names the fastest, "
                               "and has more columns.",
                               100 * kAsGoodMargin),
                   0);
}

/// A note that holds for many probes is given once.
std::string notes(const Model& model) {
  std::map<std::string, std::vector<std::string>> subjects;
  for (const Ceiling& figure : model.ceilings.figures) {
    if (!figure.value) subjects["No figure: " + figure.missing_reason].push_back(figure.name);
  }
  for (const ProbeSummary& probe : model.probes) {
    if (!probe.timed()) subjects["Skipped: " + probe.skipped_reason].push_back(probe.id);
    for (const std::string& flag : probe.flags) subjects["! Unsteady: " + flag].push_back(probe.id);
    if (!probe.counters_missing_reason.empty()) {
      subjects["Counters missing: " + probe.counters_missing_reason].push_back(probe.id);
    }
  }
  std::vector<std::string> every_probe;
  for (const ProbeSummary& probe : model.probes) {
    if (probe.timed()) every_probe.push_back(probe.id);
  }
  std::string text;
  for (const auto& [note, names] : subjects) {
    text += paragraph(fmt::format("{} ({})", note, names == every_probe ? "every probe" : join(names)));
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string predictor_error(const Predictor& predictor) {
  if (!predictor.fit) return "Its rates are estimates; docs/results.md says how far they have been checked.";
  if (!predictor.fit->median_error)
    return "Its error is unknown, as there were too few probes to leave some out of the fit.";
  return fmt::format(
      "On probes left out of the fit, its times were off by {} (median) and {} (90th percentile).",
      format_percent(predictor.fit->median_error), format_percent(predictor.fit->ninetieth_percentile_error));
}

std::string model_overview(const DeviceTimes& device) {
  const Model& model = device.model;
  const std::string findings = findings_text(device_findings(device));
  return device_lines(model.device) + provenance_lines(model) + (findings.empty() ? "" : '\n' + findings) +
         ceilings_by_group(model.ceilings) + probes_by_family(model) + notes(model) + '\n' +
         predictor_lines(model);
}

std::string model_summary(const Model& model) {
  return device_lines(model.device) + provenance_lines(model) + predictor_lines(model) +
         ceilings_table(model.ceilings) + probes_table(model.probes) + variant_worth_text(model.probes) +
         notes(model);
}

}  // namespace ubench
