#include "reports/page/probe_data.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "geometry/occupancy.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/search/causes.hpp"

namespace ubench {
namespace {

constexpr int kLeadingDigits = static_cast<int>(kPackingDigits.size()) - kFinalDigits;

void append_leading(std::string& text, int value) {
  if (value == 0) return;
  append_leading(text, value / kLeadingDigits);
  text += kPackingDigits[kFinalDigits + value % kLeadingDigits];
}

/// `runs` are the rows of `detail.shapes` at which times start and stop being present, alternately. `levels`
/// has round(ln(time_us) / step) for each row that is present.
Json times_data(std::span<const ShapeTime> times, const PageDetail& detail) {
  const std::vector<Shape>& table = detail.shapes;
  std::vector<int> edges;
  std::vector<int> levels;
  auto time = times.begin();
  for (std::size_t row = 0; row < table.size(); ++row) {
    while (time != times.end() && time->block < table[row]) ++time;
    const bool present = time != times.end() && time->block == table[row];
    if (present != (edges.size() % 2 == 1)) edges.push_back(static_cast<int>(row));
    if (present) levels.push_back(static_cast<int>(std::lround(std::log(time->time_us) / detail.step)));
  }
  return {{"runs", pack_differences(edges)}, {"levels", pack_differences(levels)}};
}

/// [threads, blocks an SM, limit] for each block size from which those hold.
Json residency_data(const ProbeTimes& probe, const DeviceLimits& limits) {
  std::set<int> sizes;
  for (const ShapeTime& time : probe.times) sizes.insert(time.block.threads());
  Json steps = Json::array();
  std::optional<Occupancy> before;
  for (const int threads : sizes) {
    const Occupancy now = occupancy(limits, probe.summary.resources, {threads, 1, 1});
    if (!before || now.blocks_per_sm != before->blocks_per_sm || now.limit != before->limit)
      steps.push_back({threads, now.blocks_per_sm, to_string(now.limit)});
    before = now;
  }
  return steps;
}

/// The marked shapes, and an even spread of the rest.
Json counters_data(const ProbeTimes& probe, std::size_t most_rows) {
  const CounterTable& counters = probe.counters;
  const std::set<Shape> marked = marked_shapes(probe.summary);
  const std::size_t stride = ceil_div(counters.rows.size() + 1, most_rows + 1);
  Json json = {{"keys", map_to_vector(counters.metrics, &Metric::key)},
               {"rows", Json::array()},
               {"missing_reason", counters.missing_reason}};
  for (std::size_t at = 0; at < counters.rows.size(); ++at) {
    const CounterRow& row = counters.rows[at];
    if (!marked.contains(row.block) && (most_rows == 0 || at % stride != 0)) continue;
    const auto values = map_to_vector(row.values, [](double value) { return rounded(value, 3); });
    json["rows"].push_back({row.block, compact_column(values)});
  }
  return json;
}

Json baselines_data(const ProbeSummary& probe) {
  Json baselines = Json::array();
  for (const BaselineCost& baseline : probe.baselines) {
    if (baseline.time_us)
      baselines.push_back(
          {{"name", baseline.name}, {"block", baseline.block}, {"time_us", *baseline.time_us}});
  }
  return baselines;
}

/// Warp instructions for each DRAM byte, and in a nanosecond, at the best shape.
Json roofline_data(const ProbeTimes& probe) {
  const RankedShape& best = probe.summary.best;
  const double instructions = probe.counters.find(best.block, "instructions").value_or(0);
  const double bytes = dram_bytes(probe.counters, best.block).value_or(0);
  if (instructions <= 0 || bytes <= 0) return nullptr;
  return {rounded(instructions / bytes), rounded(instructions / best.time_us / 1e3)};
}

}  // namespace

std::string pack_differences(std::span<const int> values) {
  std::string text;
  int before = 0;
  for (const int value : values) {
    const int difference = value - std::exchange(before, value);
    const int folded = difference < 0 ? -2 * difference - 1 : 2 * difference;
    append_leading(text, folded / kFinalDigits);
    text += kPackingDigits[folded % kFinalDigits];
  }
  return text;
}

Json probe_data(const ProbeTimes& probe, const DeviceLimits& limits, const PageDetail& detail) {
  const ProbeSummary& summary = probe.summary;
  return {{"extent", summary.extent},
          {"block_rank", std::max(summary.rule.block_rank, summary.extent.rank)},
          {"covers_extent", summary.rule.grid.empty()},
          {"shapes_timed", summary.shapes_timed},
          {"best",
           {{"block", summary.best.block},
            {"grid", to_string(summary.grid(summary.best.block))},
            {"time_us", rounded(summary.best.time_us)}}},
          {"ties", summary.ties},
          {"baselines", baselines_data(summary)},
          {"times", times_data(probe.times, detail)},
          {"predicted", times_data(probe.predicted, detail)},
          {"residency", residency_data(probe, limits)},
          {"counters", counters_data(probe, detail.counter_rows)},
          {"roofline", roofline_data(probe)}};
}

}  // namespace ubench
