#include "ubench/model/model_file.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "ubench/base/document.hpp"
#include "ubench/base/files.hpp"
#include "ubench/model/generations.hpp"
#include "ubench/model/predictor_json.hpp"
#include "ubench/sweep/kernel_json.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

constexpr ColumnRule kTimeRule{kMinTimeUs, kMaxTimeUs};
constexpr ColumnRule kTimeOrNullRule{.low = kMinTimeUs, .high = kMaxTimeUs, .nullable = true};
constexpr double kMaxRatio = kMaxTimeUs / kMinTimeUs;

std::optional<double> unless_nan(double value) {
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

Json best_json(const RankedShape& best) {
  return {{"block", best.block},
          {"time_us", compact_number(best.time_us)},
          {"interval_us", compact_column(std::array{best.interval_us.low, best.interval_us.high})},
          {"samples", best.samples}};
}

RankedShape read_best(const Field& field) {
  const std::vector<double> interval_us = read_column(field["interval_us"], kTimeRule, 2);
  return {field["block"].shape(),
          field["time_us"].number(kMinTimeUs, kMaxTimeUs),
          {interval_us[0], interval_us[1]},
          field["samples"].small_integer(1),
          true};
}

Json baselines_json(const std::vector<BaselineCost>& baselines) {
  Json json = Json::array();
  for (const BaselineCost& baseline : baselines) {
    json.push_back({{"name", baseline.name},
                    {"block", baseline.block},
                    {"time_us", number_or_null(baseline.time_us)},
                    {"fraction_of_best", number_or_null(baseline.fraction_of_best)}});
    if (!baseline.time_us) json.back()["missing_reason"] = baseline.missing_reason;
  }
  return json;
}

BaselineCost read_baseline(const Field& field) {
  const std::string name = field["name"].text();
  return {name,
          field["block"].shape(),
          optional_number(field, "time_us", kMinTimeUs, kMaxTimeUs),
          optional_number(field, "fraction_of_best", 1 / kMaxRatio, 1),
          optional_text(field, "missing_reason"),
          name == kOccupancyApiName ? Baseline::Kind::occupancy_api : Baseline::Kind::usual};
}

/// Position n holds blocks of n + 1 warps.
Json sizes_json(const std::vector<SizeTime>& sizes) {
  Json column = Json::array();
  for (const SizeTime& size : sizes)
    column[static_cast<std::size_t>(size.warps - 1)] = compact_number(size.time_us);
  return column;
}

std::vector<SizeTime> read_sizes(const Field& field) {
  std::vector<SizeTime> sizes;
  int warps = 0;
  for (const double time_us : read_column(field, kTimeOrNullRule)) {
    ++warps;
    if (!std::isnan(time_us)) sizes.push_back({warps, time_us});
  }
  return sizes;
}

Json counters_json(const ProbeSummary& probe) {
  Json json = {{"keys", Json::array()}, {"best", Json::array()}, {"textbook", Json::array()}};
  for (const CounterPair& counter : probe.counters) {
    json["keys"].push_back(counter.key);
    json["best"].push_back(number_or_null(counter.at_best));
    json["textbook"].push_back(number_or_null(counter.at_usual));
  }
  if (!probe.counters_missing_reason.empty()) json["missing_reason"] = probe.counters_missing_reason;
  return json;
}

std::vector<CounterPair> read_counters(const Field& field) {
  const std::vector<std::string> keys = field["keys"].texts();
  const std::vector<double> best = read_column(field["best"], kCounterRule, keys.size());
  const std::vector<double> usual = read_column(field["textbook"], kCounterRule, keys.size());
  std::vector<CounterPair> counters;
  counters.reserve(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    counters.push_back({keys[row], unless_nan(best[row]), unless_nan(usual[row])});
  }
  return counters;
}

Json leaders_json(const std::vector<ShapeTime>& leaders) {
  std::vector<Shape> shapes;
  Json times_us = Json::array();
  for (const ShapeTime& leader : leaders) {
    shapes.push_back(leader.block);
    times_us.push_back(compact_number(leader.time_us));
  }
  Json json = shape_columns(shapes);
  json["time_us"] = times_us;
  return json;
}

Json times_at(const std::vector<ShapeTime>& times, std::span<const Shape> shapes) {
  Json column = Json::array();
  for (const Shape block : shapes) {
    const auto found = std::ranges::find(times, block, &ShapeTime::block);
    column.push_back(found == times.end() ? Json() : compact_number(found->time_us));
  }
  return column;
}

std::vector<ShapeTime> read_times_at(const Field& field, std::span<const Shape> shapes) {
  const std::vector<double> times_us = read_column(field, kTimeOrNullRule, shapes.size());
  std::vector<ShapeTime> times;
  for (std::size_t row = 0; row < shapes.size(); ++row) {
    if (!std::isnan(times_us[row])) times.push_back({shapes[row], times_us[row]});
  }
  return times;
}

void read_results(ProbeSummary& probe, const Field& field, std::span<const Shape> powers_of_two) {
  probe.best = read_best(field["best"]);
  probe.ties = field["ties"].small_integer(1, probe.shapes_timed);
  probe.worst_over_best = field["worst_over_best"].number(1);
  probe.size_sensitivity = optional_number(field, "size_sensitivity", 1, kMaxRatio);
  probe.shape_sensitivity = optional_number(field, "shape_sensitivity", 1, kMaxRatio);
  probe.mean_idle_share = field["mean_idle_share"].number(0, 1);
  probe.clock_mhz = optional_number(field, "clock_mhz", 1, kMaxClockMhz);
  probe.flags = field["flags"].texts();
  probe.timing_wall_s = field["timing_wall_s"].number(0);
  probe.kernel_time_s = field["kernel_time_s"].number(0);
  for (const Field& baseline : field["habits"].items()) probe.baselines.push_back(read_baseline(baseline));
  probe.counters = read_counters(field["counters"]);
  probe.counters_missing_reason = optional_text(field["counters"], "missing_reason");
  probe.leaders = read_times_at(field["leaders"]["time_us"], read_shape_columns(field["leaders"]));
  probe.best_by_size = read_sizes(field["best_us_by_warps"]);
  probe.powers_of_two = read_times_at(field["powers_of_two_us"], powers_of_two);
  const std::optional<Field> variants = field.find("variants");
  for (std::size_t change = 0; variants && change < kChangeNames.size(); ++change) {
    if (const auto best = variants->find(kChangeNames.at(change)))
      probe.variants.push_back({change,
                                Config((*best)["block"].shape()).with(read_variant((*best)["variant"])),
                                (*best)["time_us"].number(kMinTimeUs, kMaxTimeUs)});
  }
}

/// `powers_of_two` is the file's table of such shapes, here and below.
Json summary_json(const ProbeSummary& probe, std::span<const Shape> powers_of_two) {
  Json json = {{"id", probe.id},
               {"isolates", probe.isolates},
               {"extent", probe.extent},
               {"resources", probe.resources},
               {"shapes_timed", probe.shapes_timed},
               {"shapes_refused", probe.shapes_refused}};
  if (!probe.rule.empty()) json["rule"] = probe.rule;
  if (probe.buffer_sets > 1) json["buffer_sets"] = probe.buffer_sets;
  if (!probe.timed()) {
    json["skipped_reason"] = probe.skipped_reason;
    return json;
  }
  json.update({{"best", best_json(probe.best)},
               {"ties", probe.ties},
               {"worst_over_best", compact_number(probe.worst_over_best)},
               {"size_sensitivity", number_or_null(probe.size_sensitivity)},
               {"shape_sensitivity", number_or_null(probe.shape_sensitivity)},
               {"mean_idle_share", compact_number(probe.mean_idle_share)},
               {"clock_mhz", number_or_null(probe.clock_mhz)},
               {"flags", probe.flags},
               {"timing_wall_s", compact_number(probe.timing_wall_s)},
               {"kernel_time_s", compact_number(probe.kernel_time_s)},
               {"habits", baselines_json(probe.baselines)},
               {"counters", counters_json(probe)},
               {"leaders", leaders_json(probe.leaders)},
               {"best_us_by_warps", sizes_json(probe.best_by_size)},
               {"powers_of_two_us", times_at(probe.powers_of_two, powers_of_two)}});
  for (const ChangeTime& best : probe.variants) {
    json["variants"][std::string(kChangeNames.at(best.change))] = {{"block", best.config.block},
                                                                   {"variant", best.config.settings.variant},
                                                                   {"time_us", compact_number(best.time_us)}};
  }
  return json;
}

ProbeSummary read_summary(const Field& field, std::span<const Shape> powers_of_two) {
  ProbeSummary probe{.id = field["id"].text(),
                     .isolates = field["isolates"].text(),
                     .extent = field["extent"].extent(),
                     .resources = read_resources(field["resources"]),
                     .shapes_timed = field["shapes_timed"].small_integer(),
                     .shapes_refused = field["shapes_refused"].small_integer()};
  if (const auto rule = field.find("rule")) probe.rule = read_rule(*rule);
  if (const auto sets = field.find("buffer_sets")) probe.buffer_sets = sets->small_integer(1);
  if (probe.timed()) {
    read_results(probe, field, powers_of_two);
  } else {
    probe.skipped_reason = field["skipped_reason"].text();
  }
  return probe;
}

std::vector<Shape> powers_of_two_in(const Model& model) {
  std::set<Shape> shapes;
  for (const ProbeSummary& probe : model.probes) {
    for (const ShapeTime& time : probe.powers_of_two) shapes.insert(time.block);
  }
  return {shapes.begin(), shapes.end()};
}

/// The oldest format version that holds the whole model.
int version_needed(const Model& model) {
  const bool is_implied =
      !model.predictor || model.predictor->architecture == implied_architecture(model.device.limits);
  const auto is_new = [](const ProbeSummary& probe) { return !probe.rule.empty() || probe.buffer_sets > 1; };
  const bool has_narrow_fp32 =
      model.predictor && model.predictor->rates.fp32_cycles > 1.5 * model.predictor->rates.issue_cycles;
  return is_implied && !has_narrow_fp32 && std::ranges::none_of(model.probes, is_new) ? 1 : 2;
}

}  // namespace

std::string model_to_text(const Model& model) {
  const std::vector<Shape> powers_of_two = powers_of_two_in(model);
  Json probes = Json::array();
  for (const ProbeSummary& probe : model.probes) probes.push_back(summary_json(probe, powers_of_two));
  return to_text({{"format", kModelFormat},
                  {"format_version", version_needed(model)},
                  {"provenance", to_string(model.provenance)},
                  {"device", model.device},
                  {"run", model.run ? Json(*model.run) : Json()},
                  {"ceilings", model.ceilings},
                  {"predictor", model.predictor ? predictor_json(*model.predictor) : Json()},
                  {"powers_of_two", shape_columns(powers_of_two)},
                  {"probes", std::move(probes)}});
}

Model model_from_text(std::string_view text, const std::string& source) {
  const Json document = parse_json(text, source);
  const Field root(document, source);
  require_format(root, kModelFormat, kModelFormatVersion);
  Model model{.provenance = static_cast<Provenance>(read_choice(root["provenance"], kProvenanceNames)),
              .device = read_device(root["device"]),
              .ceilings = read_ceilings(root["ceilings"])};
  if (model.provenance == Provenance::measured || root.find("run")) model.run = read_run(root["run"]);
  if (const auto predictor = root.find("predictor"))
    model.predictor = read_predictor(*predictor, model.device.limits);
  const std::vector<Shape> powers_of_two = read_shape_table(root["powers_of_two"]);
  for (const Field& probe : root["probes"].items())
    model.probes.push_back(read_summary(probe, powers_of_two));
  return model;
}

void save_model(const Model& model, const std::filesystem::path& path) {
  write_file(path, model_to_text(model));
}

}  // namespace ubench
