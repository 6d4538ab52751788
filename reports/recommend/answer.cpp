#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "reports/kernel_text.hpp"
#include "reports/recommendation.hpp"
#include "reports/variant_text.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

/// A tiny extent has thousands.
constexpr std::size_t kMostTiesListed = 100;

Json outcome_json(const Comparison& outcome, const Recommendation& device) {
  const std::optional<Prediction>& prediction = outcome.prediction;
  Json json = {{"time_us", nullptr},
               {"interval_us", nullptr},
               {"limiter", nullptr},
               {"occupancy", nullptr},
               {"slowdown", nullptr}};
  if (prediction) {
    const std::optional<Interval> interval = prediction->interval_us();
    json = {{"time_us", rounded(prediction->time_us, 5)},
            {"interval_us", interval ? Json{rounded(interval->low), rounded(interval->high)} : Json()},
            {"limiter", prediction->limiter},
            {"occupancy", rounded(prediction->occupancy)},
            {"slowdown", rounded(prediction->time_us / device.best().time_us)},
            {"load_transactions_per_request", number_or_null(prediction->load_transactions, 4)},
            {"store_transactions_per_request", number_or_null(prediction->store_transactions, 4)}};
  }
  if (!outcome.reason.empty()) json["reason"] = outcome.reason;
  return json;
}

/// With several devices, the time and the limiter are the first's, and the slowdown is the worst.
Json candidate_json(const Answer& answer, const Contender& candidate) {
  Json json = Json::object();
  if (!candidate.name.empty()) json["name"] = candidate.name;
  json["block"] = candidate.block;
  json["grid"] = nullptr;
  if (const std::optional<Prediction>& first = candidate.on.front().prediction; first && candidate.slowdown)
    json.update(launch_json(config_of(*first), first->grid, first->shared_bytes));
  json.update(
      verdict_json(candidate.slowdown ? answer.choice.verdict(config_of(candidate)) : LaunchVerdict{}));
  if (!candidate.slowdown) json["verdict"] = objection_to(candidate.on[candidate.worst].code);
  json.update(outcome_json(candidate.on.front(), answer.choice.devices.front()));
  if (candidate.on.size() == 1) return json;
  json["slowdown"] = number_or_null(candidate.slowdown, 4);
  if (json.contains("reason")) json["reason"] = answer.reason(candidate);
  for (std::size_t device = 0; device < candidate.on.size(); ++device) {
    Json& entry = json["devices"].emplace_back(Json{{"model", answer.labels[device]}});
    entry.update(outcome_json(candidate.on[device], answer.choice.devices[device]));
  }
  return json;
}

Json candidates_json(const Answer& answer, const std::vector<Contender>& candidates) {
  Json list = Json::array();
  for (const Contender& candidate : candidates) list.push_back(candidate_json(answer, candidate));
  return list;
}

Json launches_json(const Answer& answer, std::span<const Prediction> predictions) {
  Json list = Json::array();
  for (const Prediction& one : predictions.first(std::min(predictions.size(), kMostTiesListed))) {
    list.push_back(launch_json(config_of(one), one.grid, one.shared_bytes));
    list.back()["time_us"] = rounded(one.time_us, 5);
    list.back().update(verdict_json(answer.choice.verdict(config_of(one))));
  }
  return list;
}

Json launches_json(const Answer& answer, std::span<const Config> configs) {
  std::vector<Prediction> predictions;
  for (const Config& config : configs)
    predictions.push_back(*std::ranges::find(answer.choice.devices.front().ranking, config, config_of));
  return launches_json(answer, predictions);
}

/// The fastest launch of the best block, and of each whose sides are powers of two.
Json map_json(std::span<const Prediction> ranking) {
  std::map<Shape, double> times_us;
  for (const Prediction& one : ranking) {
    if (times_us.empty() || is_power_of_two(one.block)) times_us.emplace(one.block, one.time_us);
  }
  return shape_map_json(times_us);
}

Json device_json(const Answer& answer, std::size_t device) {
  const Model& model = *answer.questions[device].model;
  const Recommendation& own = answer.choice.devices[device];
  const FitQuality fit = model.predictor->fit.value_or(FitQuality{});
  Json best = launch_json(config_of(own.best()), own.best().grid, own.best().shared_bytes);
  best.update(verdict_json(answer.choice.problems.at(device)->verdict(config_of(own.best()))));
  best.update(outcome_json({own.best().block, own.best(), own.reason}, own));
  return {{"model", answer.labels[device]},
          {"device", model.device.name},
          {"provenance", answer.provenance(device)},
          {"resources", answer.kernel(device).resources},
          {"best", best},
          {"left_out_median_error", number_or_null(fit.median_error, 4)},
          {"left_out_90th_percentile_error", number_or_null(fit.ninetieth_percentile_error, 4)}};
}

}  // namespace

Kernel Answer::kernel(std::size_t device) const {
  const Question& question = questions.at(device);
  const std::map<Shape, Kernel>& variants = question.options.variants;
  const std::shared_ptr<const Problem>& problem = question.options.problem;
  Kernel launched = problem && !problem->builds.empty() ? *problem->kernel_at(config_of(choice.best))
                    : variants.empty()                  ? question.kernel
                                                        : variants.at(choice.best.block);
  launched.extent = question.extent();
  return launched;
}

Kernel Answer::users_kernel() const {
  Kernel launched = kernel();
  if (job.source.empty()) launched.name = "kernel";
  return launched;
}

std::string_view Answer::provenance(std::size_t device) const {
  return questions.at(device).model->provenance == Provenance::estimated ? "estimated" : "predicted";
}

std::string_view Answer::provenance() const {
  const auto weakest = std::ranges::max_element(
      questions, {}, [](const Question& question) { return question.model->provenance; });
  return provenance(static_cast<std::size_t>(weakest - questions.begin()));
}

std::vector<Config> Answer::tied_configs() const {
  const std::vector<Config> all = choice.configs.empty() ? configs_of(choice.order) : choice.configs;
  std::vector<Config> tied(all.begin() + 1, all.begin() + static_cast<std::ptrdiff_t>(choice.ties));
  std::ranges::stable_sort(tied, std::greater{}, [](const Config& config) {
    return std::pair(is_warp_multiple(config.block), is_power_of_two(config.block));
  });
  return tied;
}

bool Answer::keeps_reference() const {
  return std::ranges::any_of(choice.rivals, [&](const Contender& baseline) {
    return baseline.name == "reference" && config_of(baseline) == config_of(choice.best);
  });
}

std::vector<Shape> Answer::ties() const { return blocks_of(tied_configs()); }

std::vector<std::string> Answer::merged(std::vector<std::string> Recommendation::*remarks) const {
  std::vector<std::string> all;
  std::map<std::string, std::vector<std::string>> holders;
  for (std::size_t device = 0; device < labels.size(); ++device) {
    for (const std::string& remark : choice.devices[device].*remarks) {
      if (!holders.contains(remark)) all.push_back(remark);
      holders[remark].push_back(labels[device]);
    }
  }
  for (std::string& remark : all) {
    if (holders[remark].size() < labels.size())
      remark = fmt::format("({}) {}", join(holders[remark]), remark);
  }
  return all;
}

std::string Answer::reason(const Contender& candidate) const {
  const std::string& text = candidate.on[candidate.worst].reason;
  const bool is_common =
      std::ranges::count(candidate.on, text, &Comparison::reason) == std::ssize(candidate.on);
  return is_common ? text : fmt::format("on {}, {}", labels[candidate.worst], text);
}

std::vector<Refusal> Answer::refused() const {
  std::vector<Refusal> all;
  std::set<Config> seen;
  for (const Recommendation& device : choice.devices) {
    for (const Refusal& refusal : device.refused) {
      if (seen.insert(config_of(refusal)).second) all.push_back(refusal);
    }
  }
  return all;
}

std::vector<std::string> Answer::warnings() const {
  std::vector<std::string> all = merged(&Recommendation::warnings);
  for (const Contender& candidate : choice.unlaunchable) {
    const Code code = candidate.on[candidate.worst].code;
    all.push_back(fmt::format("--block {} {}: {}", to_string(candidate.block, rank()),
                              gives_wrong_results(code) ? "gives wrong results"
                              : is_unproven(code)       ? "is not shown to be right"
                                                        : "cannot be launched",
                              reason(candidate)));
  }
  return all;
}

std::string answer_json(const Answer& answer) {
  const Choice& choice = answer.choice;
  const Kernel kernel = answer.kernel();
  std::vector<Config> ties = answer.tied_configs();
  ties.resize(std::min(ties.size(), kMostTiesListed));
  std::vector<Contender> unlaunchable = choice.unlaunchable;
  const auto launchable =
      std::stable_partition(unlaunchable.begin(), unlaunchable.end(), [](const Contender& candidate) {
        return !gives_wrong_results(candidate.on[candidate.worst].code) &&
               !is_unproven(candidate.on[candidate.worst].code);
      });
  const std::vector<std::string> doubts = answer.merged(&Recommendation::doubts);
  Json devices = Json::array();
  for (std::size_t device = 0; device < choice.devices.size(); ++device)
    devices.push_back(device_json(answer, device));

  Json best = candidate_json(answer, choice.best);
  if (choice.devices.size() == 1) best["reason"] = choice.devices.front().reason;
  Json document = kernel_head_json(kernel, answer.questions.front().model->device, choice.order.size());
  document.update({{"provenance", answer.provenance()},
                   {"best", best},
                   {"variant", variant_json(answer.job, choice.variant)},
                   {"launch", launch_line(resolve(answer.users_kernel(), config_of(choice.best)))},
                   {"define", definitions_at(answer.job, config_of(choice.best))},
                   {"keep_reference", answer.keeps_reference()},
                   {"findings", answer.merged(&Recommendation::findings)},
                   {"ranking", candidates_json(answer, choice.ranking)},
                   {"unlaunchable", candidates_json(answer, {unlaunchable.begin(), launchable})},
                   {"not_offered", candidates_json(answer, {launchable, unlaunchable.end()})},
                   {"worth_tuning", launches_json(answer, choice.devices.front().worth_tuning)},
                   {"map", map_json(choice.devices.front().ranking)},
                   {"tie_count", choice.ties - 1},
                   {"ties", blocks_of(ties)},
                   {"tied_launches", launches_json(answer, ties)},
                   {"compared", candidates_json(answer, choice.rivals)},
                   {"devices", devices},
                   {"advice", answer.merged(&Recommendation::advice)},
                   {"notes", answer.merged(&Recommendation::notes)},
                   {"confidence", doubts.empty() ? "normal" : "lower"},
                   {"doubts", doubts}});
  return closed_json(std::move(document), group_by_reason(answer.refused()), answer.warnings());
}

std::string block_header_json(const BlockTable& table, const std::string& name) {
  Json devices = Json::array();
  for (const DeviceBlocks& device : table.devices)
    devices.push_back({{"device", device.name},
                       {"provenance", device.provenance == Provenance::measured ? "predicted" : "estimated"},
                       {"blocks", device.best}});
  return to_text(Json{{"kernel", table.kernel},
                      {"extents", table.extents},
                      {"devices", devices},
                      {"unknown_device", table.unknown.best},
                      {"doubts", table.doubts},
                      {"header", block_header(table, name)}});
}

}  // namespace ubench
