#include <nlohmann/json.hpp>

#include "reports/workloads.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

using namespace workloads;

Json figure(std::optional<double> value) { return number_or_null(value, 4); }

/// The median, under `key`, with its 95% interval.
Json sampled(const std::vector<double>& samples, const std::string& key = "time_us") {
  if (samples.empty()) return nullptr;
  const Interval interval = median_interval(samples);
  return {{key, rounded(median(samples))},
          {"interval", {rounded(interval.low), rounded(interval.high)}},
          {"samples", samples.size()}};
}

/// Samples of a time, and the rate that the median gives.
Json rated(const std::vector<double>& samples_us, const char* key, std::optional<double> rate) {
  Json json = sampled(samples_us);
  if (rate) json[key] = figure(rate);
  return json;
}

Json study_json(const ShapeStudy& study) {
  const auto shape = [&](const Timing& timing) {
    Json json{{"block", timing.block}, {"fraction_of_best", figure(study.fraction_of_best(timing))}};
    json.update(sampled(timing.samples_us));
    return json;
  };
  return {{"kernel", study.kernel},
          {"extent", study.extent},
          {"legal_shapes", study.legal_shapes},
          {"habitual", shape(study.usual)},
          {"recommended", shape(study.recommended)},
          {"best", study.best ? shape(*study.best) : Json()},
          {"best_missing_reason", text_or_null(study.best_missing_reason)},
          {"disturbances", study.disturbances}};
}

Json preamble(const char* workload, const WorkloadRun& run) {
  return {{"workload", workload},
          {"device", run.device ? Json(*run.device) : Json()},
          {"model", text_or_null(run.model)},
          {"wall_s", rounded(run.wall_s)}};
}

Json case_json(const GemmCase& one) {
  const auto row_json = [&](const GemmRow& row) {
    return Json{{"implementation", row.implementation},
                {"product", rated(row.samples_us, "gflops", one.gflops(row.samples_us))},
                {"with_transfers", rated(row.with_transfers_us, "gflops", one.gflops(row.with_transfers_us))},
                {"error", figure(row.error)},
                {"missing_reason", text_or_null(row.missing_reason)}};
  };
  return {{"precision", to_string(one.precision)},
          {"m", one.size.m},
          {"n", one.size.n},
          {"k", one.size.k},
          {"rows", map_to_vector(one.rows, row_json)},
          {"naive_shapes", one.naive ? study_json(*one.naive) : Json()}};
}

Json speed_json(const BatchSpeed& speed) {
  const auto steps = [&](const std::vector<double>& samples_us) {
    return rated(samples_us, "examples_per_s", speed.examples_per_s(samples_us));
  };
  const auto stage_json = [](const FixedStage& stage) {
    Json json{{"stage", stage.name}};
    json.update(sampled(stage.samples_us));
    return json;
  };
  return {{"batch", speed.batch},
          {"cpu", steps(speed.cpu_us)},
          {"gpu_habitual", steps(speed.usual_us)},
          {"gpu_recommended", steps(speed.recommended_us)},
          {"gpu_over_cpu", figure(speed.gpu_over_cpu())},
          {"gain", sampled(speed.gains(), "ratio")},
          {"shape_free_kernels", map_to_vector(speed.shape_free, study_json)},
          {"other_stages", map_to_vector(speed.fixed, stage_json)}};
}

}  // namespace

Json workload_json(const GemmReport& report) {
  Json json = preamble("gemm", report.run);
  json["checked_elements"] = report.checked_elements;
  json["implementations"] = map_to_vector(report.result.implementations, [](const GemmImplementation& one) {
    return Json{{"name", one.name},
                {"description", text_or_null(one.description)},
                {"missing_reason", text_or_null(one.missing_reason)}};
  });
  json["cases"] = map_to_vector(report.result.cases, case_json);
  return json;
}

Json workload_json(const CslmReport& report) {
  const Corpus& corpus = report.corpus;
  const Topology& net = corpus.topology;
  const Descent& descent = report.request.descent;
  const CslmResult& result = report.result;
  const Training& training = result.training;
  const auto as_float = [](double value) { return rounded(value, 7); };
  Json json = preamble("cslm", report.run);
  json["text"] = {{"source", report.text},
                  {"words", corpus.words.size()},
                  {"training_examples", corpus.training.size()},
                  {"evaluated_examples", training.evaluated_examples},
                  {"shortlist_coverage", rounded(corpus.coverage)}};
  json["network"] = {{"context", net.context},
                     {"vocabulary", net.vocabulary},
                     {"projection", net.projection},
                     {"hidden", net.hidden},
                     {"shortlist", net.shortlist}};
  json["training"] = {{"steps", training.loss.size()},  {"batch", descent.batch},
                      {"rate", as_float(descent.rate)}, {"decay", as_float(descent.decay)},
                      {"seed", report.request.seed},    {"examples_per_s", rounded(training.examples_per_s)}};
  json["loss"] = map_to_vector(training.loss, as_float);
  json["perplexity"] = {{"before", rounded(training.perplexity_before)},
                        {"after", rounded(training.perplexity)},
                        {"unigram", rounded(training.unigram_perplexity)}};
  json["gpu_blas"] = text_or_null(result.gpu_blas);
  json["cpu_blas"] = text_or_null(result.cpu_blas);
  json["cpu_missing_reason"] = text_or_null(result.cpu_missing_reason);
  json["cpu_loss"] = result.cpu_loss.empty() ? Json() : Json(map_to_vector(result.cpu_loss, as_float));
  json["loss_difference"] = figure(result.loss_difference);
  json["timer_floor_us"] = figure(result.timer_floor_us);
  json["batches"] = map_to_vector(result.speeds, speed_json);
  return json;
}

}  // namespace ubench
