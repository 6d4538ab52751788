#include <nlohmann/json.hpp>

#include "geometry/baselines.hpp"
#include "tools/benchmarks/archive.hpp"
#include "tools/benchmarks/corpus/corpus.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/predict/features.hpp"
#include "ubench/search/stages.hpp"
#include "ubench/sweep/ranking.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench {
namespace {

/// A launch in a run of ten takes this on an H100's stream, where a lone one takes the model's `launch_us`.
constexpr double kLaunchInRunUs = 2.2;

Json stages_of(const StageCheck& check) {
  Json json = {
      {"limiter", to_string(check.predicted_limiter)},
      {"limiters_agree", check.limiters_agree()},
      {"busiest", check.loads.empty() ? Json() : Json{to_string(check.loads[0].unit), check.loads[0].share}}};
  for (const auto& [key, predicted, measured] : check.counts) json["counts"][key] = {predicted, measured};
  return json;
}

/// Before each timed launch, the buffers that a kernel updates were copied anew, and their source passed
/// through L2.
double restored_bytes(const Trace& trace) {
  std::map<int, double> by_region;
  for (const AccessGroup& group : trace.groups) {
    const auto reads_it = [&](const AccessGroup& other) {
      return other.region == group.region && other.kind != AccessKind::store;
    };
    if (group.writes() && std::ranges::any_of(trace.groups, reads_it))
      by_region[group.region] = group.buffer_bytes;
  }
  double bytes = 0;
  for (const auto& [region, own] : by_region) bytes += own;
  return bytes;
}

}  // namespace

Json score_sweep(const Model& model, const TracedKernel& traced, const KernelSweep& sweep, bool restores) {
  const Predictor& predictor = predictor_of(model);
  const bool is_in_runs = std::ranges::count(sweep.stability.flags, text_of(JobNote::timed_in_runs, 10)) > 0;
  const double saved_us = is_in_runs ? predictor.rates.launch_us - kLaunchInRunUs : 0;
  std::vector<Prediction> predictions = traced.predict(map_to_vector(sweep.timings, config_of));
  const double copied_bytes = restores ? restored_bytes(traced.trace()) : 0;
  const auto demands_of = [&](const Prediction& one) {
    Demands demands = traced.demands(config_of(one));
    demands.data_bytes += copied_bytes;
    return demands;
  };
  for (Prediction& one : predictions)
    one.time_us *= traced.time(demands_of(one)).time_us / traced.time_us(config_of(one));
  std::ranges::stable_sort(predictions, {}, &Prediction::time_us);
  std::vector<RankedShape> ranking = map_to_vector(predictions, [](const Prediction& one) {
    return RankedShape{.block = one.block, .time_us = one.time_us, .settings = one.settings};
  });
  put_shippable_first(ranking, traced.reference());
  const std::optional<Familiarity> familiarity = traced.familiarity(config_of(predictions.front()));
  Json score = {{"kernel", sweep.kernel.name},
                {"rank", sweep.kernel.block_rank()},
                {"is_in_runs", is_in_runs},
                {"distance", familiarity ? Json(familiarity->distance) : Json()},
                {"warnings", map_to_vector(traced.warnings(config_of(ranking.front()), familiarity),
                                           [](const Diagnostic& one) { return to_string(one); })}};
  const auto time_us = [&](const Config& config) {
    const Timing* timing = sweep.find(config);
    return timing != nullptr ? std::optional(timing->time_us()) : std::nullopt;
  };
  std::vector<Config> first{traced.reference()};
  for (const Baseline& baseline :
       baselines_for(traced.limits(), sweep.kernel.resources, sweep.kernel.block_rank()))
    first.emplace_back(baseline.block);
  score["tuned_us"] =
      fastest_of(replay_guide(Guide(sweep.kernel, predictions), first, kTunedShapes, time_us)).second;
  for (Prediction& one : predictions) {
    if (familiarity) one.time_ratios = familiarity->time_ratios;
    const Demands demands = demands_of(one);
    const Interval interval = one.interval_us().value_or(Interval{one.time_us, one.time_us});
    if (config_of(one) == traced.reference()) score["shipped"] = score["launches"].size();
    if (config_of(one) == config_of(ranking.front())) score["chosen"] = score["launches"].size();
    score["launches"].push_back(
        {{"launch", to_string(config_of(one), 3)},
         {"measured_us", sweep.find(config_of(one))->time_us()},
         {"predicted_us", one.time_us - saved_us},
         {"interval_us", {interval.low - saved_us, interval.high - saved_us}},
         {"limiter", one.limiter},
         {"features", features_of(demands, traced.time(demands), predictor, traced.limits())}});
  }
  if (const auto check = check_stages(model, traced, sweep, config_of(rank_timings(sweep.timings).front())))
    score["stages"] = stages_of(*check);
  return score;
}

Json score_kernel(const Model& model, const std::filesystem::path& folder) {
  const KernelSweep sweep = load_sweep(folder / kCorpusSweep).kernels.at(0);
  const auto traced = trace_capture(load_capture(folder / kCorpusCapture), model,
                                    map_to_vector(sweep.timings, &Timing::block));
  Json score = score_sweep(model, *traced, sweep, true);
  score["folder"] = folder.filename().string();
  return score;
}

}  // namespace ubench
