#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "ubench/base/document.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/sweep/generated_pass.hpp"
#include "ubench/sweep/kernel_json.hpp"
#include "ubench/sweep/record_json.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench {
namespace {

using ShapeTable = std::vector<Shape>;

constexpr ColumnRule kCountRule{.low = 1, .high = 1 << 30, .whole = true};

ColumnRule row_rule(const ShapeTable& table) {
  return {.low = 0, .high = static_cast<double>(table.size()) - 1, .whole = true};
}

/// The shapes that a column of ascending row numbers refers to.
std::vector<Shape> read_rows(const Field& field, const ShapeTable& table) {
  const auto rows = read_column(field, row_rule(table));
  if (const auto wrong = std::ranges::adjacent_find(rows, std::greater_equal{}); wrong != rows.end()) {
    field.reject(fmt::format("must ascend, and does not after {}", *wrong));
  }
  return map_to_vector(rows, [&](const double row) { return table[static_cast<std::size_t>(row)]; });
}

double max_ticks(int tick_ns) { return std::floor(kMaxTimeUs * 1000 / tick_ns); }

void add_further_samples(std::vector<Timing>& timings, const Field& field, const ShapeTable& table,
                         int tick_ns) {
  const std::vector<Shape> shapes = read_rows(field["shape"], table);
  const auto counts = read_column(field["count"], kCountRule, shapes.size());
  const auto total = static_cast<std::size_t>(std::reduce(counts.begin(), counts.end()));
  const std::vector<double> ticks =
      read_column(field["ticks"], {.low = 1, .high = max_ticks(tick_ns), .whole = true}, total);
  auto next = ticks.begin();
  for (std::size_t row = 0; row < shapes.size(); ++row) {
    const auto timing = std::ranges::lower_bound(timings, shapes[row], {}, &Timing::block);
    if (timing == timings.end() || timing->block != shapes[row]) {
      field["shape"].reject(fmt::format("names {}, which has no first sample", to_string(shapes[row])));
    }
    for (int left = static_cast<int>(counts[row]); left > 0; --left)
      timing->samples_us.push_back(*next++ * tick_ns / 1000);
  }
}

std::vector<Timing> read_timings(const Field& field, const ShapeTable& table, const DeviceLimits& limits) {
  const int tick_ns = field["tick_ns"].small_integer(1, 32);
  const double most = max_ticks(tick_ns);
  const Field first = field["first_ticks_delta"];
  const auto deltas =
      read_column(first, {.low = -most, .high = most, .whole = true, .nullable = true}, table.size());
  std::vector<double> masks(ceil_div(table.size(), kRowsInMask));
  if (const auto marks = field.find("in_part"))
    masks = read_column(*marks, {.low = 0, .high = UINT32_MAX, .whole = true}, masks.size());
  std::vector<Timing> timings;
  timings.reserve(table.size());
  double ticks = 0;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (std::isnan(deltas[row])) continue;
    ticks += deltas[row];
    if (ticks < 1 || ticks > most) {
      first.items()[row].reject(
          fmt::format("makes a time of {} ticks; it must be from 1 to {}", ticks, most));
    }
    if (table[row].threads() > limits.max_threads_per_block) {
      first.reject(fmt::format("has a time for {}, which the device cannot launch", to_string(table[row])));
    }
    const auto mask = static_cast<std::uint32_t>(masks[row / kRowsInMask]);
    timings.push_back({table[row], {ticks * tick_ns / 1000}, {}, ((mask >> (row % kRowsInMask)) & 1) != 0});
  }
  add_further_samples(timings, field["further"], table, tick_ns);
  return timings;
}

std::vector<Refusal> read_refusals(const Field& field, const ShapeTable& table) {
  std::vector<Refusal> refused;
  for (const Field& group : field.items()) {
    const std::string reason = group["reason"].text();
    for (const Shape block : read_rows(group["shape"], table))
      refused.push_back({block, {Code::other, reason}});
  }
  std::ranges::stable_sort(refused, {}, &Refusal::block);
  return refused;
}

CounterTable read_counters(const Field& field, const ShapeTable& table) {
  CounterTable counters{.passes = field["passes"].small_integer(),
                        .wall_s = field["wall_s"].number(0),
                        .missing_reason = optional_text(field, "missing_reason")};
  for (const Shape block : read_rows(field["shape"], table)) counters.rows.push_back({block, {}});
  for (const Field& metric : field["metrics"].items()) {
    counters.metrics.push_back({metric["key"].text(), metric["name"].text()});
    const auto values = read_column(metric["values"], kCounterRule, counters.rows.size());
    for (std::size_t row = 0; row < values.size(); ++row) counters.rows[row].values.push_back(values[row]);
  }
  return counters;
}

std::vector<VariantTiming> read_variants(const Field& field, const ShapeTable& table) {
  std::vector<VariantTiming> timings;
  for (const Field& group : field.items()) {
    const VariantTiming common{{.settings = read_settings(group)},
                               group["registers"].small_integer(1, 255),
                               group["local_bytes"].small_integer()};
    if (common.settings.variant.empty()) group.reject("must have a variant");
    const auto rows = read_column(group["shape"], row_rule(table));
    const auto counts = read_column(group["count"], kCountRule, rows.size());
    const auto samples_us = read_column(group["samples_us"], {1e-3, kMaxTimeUs},
                                        static_cast<std::size_t>(std::reduce(counts.begin(), counts.end())));
    auto next = samples_us.begin();
    for (std::size_t at = 0; at < rows.size(); ++at) {
      VariantTiming& timing = timings.emplace_back(common);
      timing.block = table[static_cast<std::size_t>(rows[at])];
      if (const auto& remap = common.settings.variant.remap; remap && remap->block != timing.block)
        group.reject("must have the block that it is remapped to");
      timing.samples_us.assign(next, next + static_cast<std::ptrdiff_t>(counts[at]));
      next += std::ssize(timing.samples_us);
    }
  }
  std::ranges::stable_sort(timings, {}, config_of);
  return timings;
}

Stability read_stability(const Field& field) {
  return {.reference = field["reference"].shape(),
          .reference_us = read_column(field["reference_us"], {0, kMaxTimeUs}),
          .clock_mhz = read_column(field["clock_mhz"], {0, kMaxClockMhz}),
          .remeasured_batches = field["remeasured_batches"].small_integer(),
          .flags = field["flags"].texts()};
}

template <class Record>
void merge_in(std::vector<Record>& all, std::vector<Record> part, const Settings& settings) {
  for (Record& record : part) all.emplace_back(std::move(record)).settings = settings;
  std::ranges::stable_sort(all, {}, config_of);
}

KernelSweep read_kernel_sweep(const Field& field, const ShapeTable& table, const DeviceLimits& limits) {
  KernelSweep sweep{.kernel = read_kernel(field["kernel"]),
                    .isolates = optional_text(field, "isolates"),
                    .timings = read_timings(field["timings"], table, limits),
                    .refused = read_refusals(field["refused"], table),
                    .counters = read_counters(field["counters"], table),
                    .stability = read_stability(field["stability"]),
                    .timing_wall_s = field["timing_wall_s"].number(0),
                    .kernel_time_s = field["kernel_time_s"].number(0),
                    .skipped_reason = optional_text(field, "skipped_reason")};
  if (const auto check = field.find("part_check"))
    sweep.part_check = {(*check)["shapes"].small_integer(1), (*check)["median_error"].number(0),
                        (*check)["share_within_5_percent"].number(0, 1)};
  for (const Field& part : field.items_of("settings")) {
    const Settings settings = read_settings(part);
    if (!settings.variant.empty()) part.reject("has a variant, which belongs under \"variants\"");
    CounterTable counters = read_counters(part["counters"], table);
    if (counters.metrics != sweep.counters.metrics) part["counters"].reject("must have the kernel's metrics");
    merge_in(sweep.timings, read_timings(part["timings"], table, limits), settings);
    merge_in(sweep.refused, read_refusals(part["refused"], table), settings);
    merge_in(sweep.counters.rows, std::move(counters.rows), settings);
  }
  if (const auto variants = field.find("variants")) sweep.variants = read_variants(*variants, table);
  if (const auto remapped = field.find("remapped_variants")) {
    std::ranges::move(read_variants(*remapped, table), std::back_inserter(sweep.variants));
    std::ranges::stable_sort(sweep.variants, {}, config_of);
  }
  return sweep;
}

Sweep read_sweep_head(const Field& root) {
  require_format(root, kSweepFormat, kSweepFormatVersion);
  if (root["provenance"].text() != "measured") root["provenance"].reject("must be \"measured\" in a sweep");
  Sweep head{read_device(root["device"]), read_run(root["run"]), read_ceilings(root["ceilings"]), {}};
  if (const auto generated = root.find("generated")) head.generated = read_generated(*generated);
  return head;
}

}  // namespace

Sweep sweep_from_text(std::string_view text, const std::string& source) {
  const Json document = parse_json(text, source);
  const Field root(document, source);
  Sweep sweep = read_sweep_head(root);
  const ShapeTable table = read_shape_table(root["shapes"]);
  for (const Field& kernel : root["kernels"].items()) {
    sweep.kernels.push_back(read_kernel_sweep(kernel, table, sweep.device.limits));
  }
  return sweep;
}

Sweep load_sweep(const std::filesystem::path& path) try {
  return sweep_from_text(read_file(path), path.string());
} catch (const std::bad_alloc&) {
  throw_out_of_memory(path);
}

SweepReader::SweepReader(const std::filesystem::path& path) : source_(path.string()), text_(read_file(path)) {
  const Json document = parse_json_in_parts(text_, source_, "kernels", {});
  const Field root(document, source_);
  head_ = read_sweep_head(root);
  shapes_ = read_shape_table(root["shapes"]);
  if (!root["kernels"].items().empty()) root["kernels"].reject("must hold objects");
}

void SweepReader::for_each_kernel(const std::function<void(KernelSweep)>& take) const try {
  int number = 0;
  parse_json_in_parts(text_, source_, "kernels", [&](const Json& kernel) {
    take(read_kernel_sweep(Field(kernel, fmt::format("{}, kernels[{}]", source_, number++)), shapes_,
                           head_.device.limits));
  });
} catch (const std::bad_alloc&) {
  throw_out_of_memory(source_);
}

}  // namespace ubench
