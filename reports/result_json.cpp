#include "reports/result_json.hpp"

#include <nlohmann/json.hpp>

#include "reports/figures.hpp"
#include "reports/findings.hpp"
#include "reports/reasons.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"

namespace ubench {
namespace {

Json device_json(const DeviceTimes& device) {
  return {{"label", device.label},
          {"model", device.source},
          {"sweep", text_or_null(device.sweep_file)},
          {"name", device.model.device.name},
          {"uuid", text_or_null(device.model.device.uuid)},
          {"provenance", to_string(device.model.provenance)}};
}

Json best_json(const DeviceTimes& device, const ProbeSummary& probe) {
  return {{"provenance", to_string(device.model.provenance)},
          {"extent", probe.extent},
          {"block", probe.best.block},
          {"grid", probe.grid(probe.best.block)},
          {"time_us", rounded(probe.best.time_us)}};
}

Json figures_json(const std::vector<Figure>& figures) {
  Json json = Json::object();
  for (const Figure& figure : figures) {
    for (std::size_t at = 0; at < figure.values.size(); ++at) {
      json[figure.name]["values"].push_back(number_or_null(figure.values[at]));
      json[figure.name]["ratios"].push_back(number_or_null(figure.ratio(at), 4));
    }
  }
  return json;
}

Json standing_json(const DeviceComparison& comparison, const ProbeComparison& probe, std::size_t at) {
  Json json = {{"label", comparison.devices[at].label}};
  json.update(best_json(comparison.devices[at], probe.times[at]->summary));
  if (const Speed& speed = probe.speeds[at]; at > 0) {
    json.update({{"speed_ratio", rounded(speed.ratio)},
                 {"noise", speed.verdict == SpeedVerdict::estimated ? Json() : Json(rounded(speed.noise, 2))},
                 {"verdict", to_string(speed.verdict)}});
  }
  for (std::size_t to = 0; to < probe.times.size(); ++to) {
    if (to == at) continue;
    const Cost& cost = probe.carried[at][to];
    json["carried"].push_back({{"to", comparison.devices[to].label},
                               {"slowdown", number_or_null(cost.slowdown, 4)},
                               {"missing_reason", text_or_null(cost.missing_reason)}});
  }
  return json;
}

Json probe_json(const DeviceComparison& comparison, const ProbeComparison& probe) {
  Json json = {{"id", probe.id()}, {"devices", Json::array()}, {"best_for_all", nullptr}};
  for (std::size_t at = 0; at < probe.times.size(); ++at)
    json["devices"].push_back(standing_json(comparison, probe, at));
  if (const std::optional<Compromise>& shared = probe.best_for_all)
    json["best_for_all"] = {{"block", shared->block}, {"worst_slowdown", rounded(shared->worst_slowdown)}};
  json["reasons"] = shape_reasons(comparison, probe);
  return json;
}

}  // namespace

void to_json(Json& json, const Finding& finding) {
  json = {{"headline", finding.headline}, {"detail", finding.detail}};
  for (const Bar& bar : finding.bars)
    json["bars"].push_back({{"label", bar.label}, {"length", rounded(bar.length)}, {"text", bar.text}});
}

Json report_json(const DeviceTimes& device) {
  Json probes = Json::array();
  for (const ProbeTimes& probe : device.probes)
    probes.push_back({{"id", probe.id()}, {"best", best_json(device, probe.summary)}});
  return {{"device", device_json(device)},
          {"findings", device_findings(device)},
          {"caveats", caveats({&device, 1})},
          {"probes", probes}};
}

Json comparison_json(const DeviceComparison& comparison) {
  const auto of_probe = [&](const ProbeComparison& probe) { return probe_json(comparison, probe); };
  Json json = {{"devices", map_to_vector(comparison.devices, device_json)},
               {"findings", comparison_findings(comparison)},
               {"caveats", caveats(comparison.devices)},
               {"limits", figures_json(limit_figures(comparison.devices))},
               {"ceilings", figures_json(ceiling_figures(comparison.devices))},
               {"probes", map_to_vector(comparison.probes, of_probe)},
               {"left_out", comparison.left_out},
               {"rewritten", comparison.rewritten},
               {"odd_cards", Json::array()}};
  for (const OddCard& odd : comparison.odd_cards) {
    const DeviceTimes& card = comparison.devices[odd.device];
    json["odd_cards"].push_back({{"label", card.label},
                                 {"model", card.source},
                                 {"speed_ratio", rounded(odd.speed_ratio)},
                                 {"probes", odd.probes}});
  }
  return json;
}

Json regressions_json(std::span<const DeviceTimes> devices, std::span<const Regression> regressions) {
  Json json = Json::array();
  for (const Regression& regression : regressions) {
    json.push_back({{"label", devices[regression.device].label},
                    {"probe", regression.probe},
                    {"slower_percent", number_or_null(regression.slower_percent, 4)},
                    {"skipped_reason", text_or_null(regression.skipped_reason)}});
  }
  return json;
}

}  // namespace ubench
