#include <nlohmann/json.hpp>

#include "reports/launch_text.hpp"
#include "reports/program/figure_text.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "reports/program/source_edit.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/sweep/kernel_json.hpp"

namespace ubench {
namespace {

Json share_json(const KernelShare& kernel, const std::string& name) {
  const LaunchGroup& group = kernel.group;
  Json json = {{"name", name},
               {"kernel", kernel.name},
               {"entry", text_or_null(group.key.entry)},
               {"share", rounded(kernel.share)},
               {"time_us", rounded(group.time_us, 6)},
               {"provenance", group.is_estimated ? "estimated" : "measured"},
               {"launches", group.launches},
               {"launch_shapes", kernel.group.sizes.size()},
               {"launch", group.key.entry.empty() ? Json() : Json(group.key.shape)},
               {"captures", Json::array()},
               {"not_captured", text_or_null(group.obstacle)}};
  json.update(resources_json(group.resources));
  for (const CapturedLaunch& launch : group.captures)
    json["captures"].push_back(
        {{"file", launch.file.string()}, {"launch", launch.number}, {"bytes", launch.bytes}});
  return json;
}

Json better_json(const BetterLaunch& better, const std::string& edit) {
  Json json = better.entry.launch;
  const Variant& variant = better.config.settings.variant;
  json.update({{"variant", variant.empty() ? Json() : Json(variant)},
               {"gain", rounded(better.entry.gain)},
               {"before_us", rounded(better.before_us, 5)},
               {"time_us", rounded(better.after_us, 5)},
               {"gap_saved_us", rounded(better.gap_saved_us)},
               {"coverage", rounded(better.coverage)},
               {"rule", trim(rule_text(better.kernel))},
               {"edit", edit}});
  json.update(verdict_json(better.verdict));
  return json;
}

Json source_change_json(const KernelShare& kernel, const SourceChange& change) {
  const VariantOffer& offer = change.offer;
  const SourceEdit edit = source_edit(kernel, offer);
  const Launch launch = offer.launch();
  Json json = launch_json(offer.config, launch.grid, launch.shared_bytes);
  json.update({{"variant", launch.variant.empty() ? Json() : Json(launch.variant)},
               {"gain", rounded(offer.gain)},
               {"time_us", rounded(offer.time_us, 5)},
               {"ties_with_plan", change.is_plans},
               {"summary", edit.summary},
               {"warning", launch.variant.remaps_blocks() ? Json(kWrappedBodyWarning) : Json()},
               {"edit", edit_json(edit.pieces, edit.text)}});
  json.update(verdict_json(offer.verdict));
  return json;
}

Json worth_tuning_json(const std::optional<UnprovedLaunch>& open) {
  if (!open) return Json::array();
  Json json = open->launch;
  json.update(verdict_json(open->verdict));
  json.update({{"gain", rounded(open->gain)}, {"why_not_proved", to_string(open->verdict.reason)}});
  return Json::array({json});
}

}  // namespace

Json profile_json(const ProgramProfile& profile) {
  Json kernels = Json::array();
  for (const std::string& name : distinct_names(profile.kernels))
    kernels.push_back(share_json(profile.kernels[kernels.size()], name));
  return {{"command", profile.command},
          {"exit_status", profile.exit.status},
          {"processes", profile.processes},
          {"wall_s", rounded(profile.wall_s)},
          {"capture_s", rounded(profile.capture_s)},
          {"gpu_time_us", rounded(profile.gpu_time_us, 6)},
          {"idle_s", number_or_null(profile.idle_s, 4)},
          {"was_cut_short", profile.was_cut_short},
          {"warnings", profile.warnings},
          {"kernels", kernels}};
}

Json tuned_program_json(const TunedProgram& program) {
  Json json = launch_plan_json(program.plan());
  const std::string late = out_of_time_sentence(program);
  json.update({{"summary", (late.empty() ? "" : late + ' ') + gain_sentence(program)},
               {"predicted_kernel_gain", rounded(program.kernel_gain())},
               {"predicted_run_gain", rounded(program.run_gain())},
               {"predicted_gaps_saved_s", rounded(program.gaps_saved_s())},
               {"host_limit", nullptr},
               {"tuning_s", rounded(program.wall_s)}});
  if (const std::optional<HostLimit> limit = program.host_limit())
    json["host_limit"] = {{"host_us", rounded(limit->host_us)},
                          {"gpu_us", rounded(limit->gpu_us)},
                          {"predicted_graph_gain", rounded(limit->host_us / limit->gpu_us)}};
  json.update(profile_json(program.profile));
  for (std::size_t at = 0; const TunedKernel& tuned : program.kernels) {
    Json& own = json["kernels"][at++];
    own.update(figures_json(tuned.figures));
    own.update({{"better", tuned.better ? better_json(*tuned.better, edit_advice(tuned)) : Json()},
                {"source_change",
                 tuned.source_change ? source_change_json(tuned.kernel, *tuned.source_change) : Json()},
                {"no_edit_reason", tuned.why_no_edit ? Json(to_string(*tuned.why_no_edit)) : Json()},
                {"worth_tuning", worth_tuning_json(tuned.worth_tuning)},
                {"why", why_text(tuned)},
                {"advice", advice_for(tuned)},
                {"was_timed", tuned.was_timed},
                {"ran_out_of_time", lacked_time(tuned)},
                {"tuning_s", rounded(tuned.wall_s)}});
  }
  return json;
}

}  // namespace ubench
