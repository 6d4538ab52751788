#include "reports/model_details.hpp"

#include <algorithm>
#include <utility>

#include "reports/figure_labels.hpp"
#include "reports/numbers.hpp"
#include "reports/table.hpp"

namespace ubench {
namespace {

std::optional<double> dram_gb_s(const ProbeSummary& probe) {
  double bytes = 0;
  for (const char* key : {"dram_read_bytes", "dram_write_bytes"}) {
    const auto counter = std::ranges::find(probe.counters, key, &CounterPair::key);
    if (counter == probe.counters.end() || !counter->at_best) return std::nullopt;
    bytes += *counter->at_best;
  }
  return bytes / probe.best.time_us / 1000;
}

}  // namespace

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

std::string probes_by_family(const Model& model) {
  const std::optional<double> ceiling = model.ceilings.find("dram_copy_gb_s");
  Table table{{{"probe"},
               {},
               {"best block"},
               {"time", Align::right},
               {"DRAM GB/s", Align::right},
               {"of ceiling", Align::right},
               {"usual block", Align::right}}};
  for (std::string last; const ProbeSummary& probe : model.probes) {
    if (!probe.timed()) continue;
    const std::size_t colon = std::min(probe.id.find(':'), probe.id.size());
    const std::string family = probe.id.substr(0, colon);
    const std::optional<double> gb_s = dram_gb_s(probe);
    table.rows.push_back(
        {std::exchange(last, family) == family ? "" : family,
         probe.id.substr(std::min(colon + 1, probe.id.size())),
         to_string(probe.best.block, probe.extent.rank), format_time(probe.best.time_us),
         format_number(gb_s, 1),
         format_percent(gb_s && ceiling ? std::optional(*gb_s / *ceiling) : std::nullopt),
         format_percent(probe.baselines.empty() ? std::nullopt : probe.baselines.front().fraction_of_best)});
  }
  if (table.rows.empty()) return "";
  return '\n' + to_text(table) + '\n' +
         paragraph(
             "DRAM's traffic is by the counters, against the ceiling of a copy. The last column is the speed "
             "of 256, 16x16 or 8x8x8 against the best block's. `ubench show --all` has more columns.",
             0);
}

}  // namespace ubench
