#include "reports/tune_summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/kernel_text.hpp"
#include "reports/numbers.hpp"
#include "reports/stage_table.hpp"
#include "reports/table.hpp"
#include "reports/variant_text.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

constexpr std::array<std::string_view, 3> kRoleNames{"input", "output", "in place"};

std::string_view role_name(const BufferUse& use) { return kRoleNames.at(static_cast<std::size_t>(use.role)); }

Table ranking_table(const TuneResult& result, int rank) {
  Table table{{{"block"}, {"time", Align::right}, {"of best", Align::right}, {"samples", Align::right}, {""}},
              {}};
  for (const RankedShape& shape : result.ranking) {
    table.rows.push_back({to_string(config_of(shape), rank), format_time(shape.time_us),
                          format_percent(result.best.time_us / shape.time_us),
                          std::to_string(shape.samples)});
    std::vector<std::string> notes;
    if (shape.ties_best) notes.emplace_back(config_of(shape) == config_of(result.best) ? "best" : "tie");
    if (const LaunchVerdict verdict = result.verdict(config_of(shape)); !verdict.is_proved()) {
      notes.emplace_back("not proved");
    } else if (!verdict.proof->is_bit_exact) {
      notes.emplace_back("reorders a sum");
    }
    if (!notes.empty()) table.rows.back().push_back(join(notes));
  }
  return table;
}

std::string worth_tuning_text(const TuneResult& result, int rank) {
  if (result.worth_tuning.empty()) return {};
  Table table{{{"launch"}, {"time", Align::right}, {"gain", Align::right}, {"not proved, as"}}, {}};
  for (const RankedShape& shape : result.worth_tuning)
    table.rows.push_back({to_string(config_of(shape), rank), format_time(shape.time_us),
                          format_ratio(result.best.time_us / shape.time_us),
                          result.verdict(config_of(shape)).reason});
  return '\n' +
         paragraph(
             "These are faster, and their output was equal on this data. They are not proved, so it may "
             "differ on other data. `--accept tested` takes them.",
             0) +
         to_text(table);
}

Table baselines_table(const TuneResult& result, int rank) {
  Table table{{{"against"}, {"block"}, {"time", Align::right}, {"gain", Align::right}, {""}}, {}};
  for (const Rival& baseline : result.rivals) {
    table.rows.push_back(
        {std::isdigit(static_cast<unsigned char>(baseline.name[0])) != 0 ? "baseline" : baseline.name,
         to_string(config_of(baseline), rank), baseline.time_us ? format_time(*baseline.time_us) : "-",
         baseline.time_us ? fmt::format("{:.2f}x", *baseline.time_us / result.best.time_us) : "-"});
    if (!baseline.time_us) {
      table.rows.back().push_back(baseline.missing_reason);
    } else if (!result.verdict(config_of(baseline)).is_proved()) {
      table.rows.back().emplace_back("not proved");
    }
  }
  return table;
}

std::string method(const TuneResult& result, int rank) {
  std::vector<std::string> written;
  for (const BufferUse& use : result.buffers) {
    if (use.role != BufferRole::input)
      written.push_back(fmt::format(
          "{} ({})", use.variable.empty() ? std::to_string(use.position + 1) : use.variable, role_name(use)));
  }
  return paragraph(fmt::format("Timed {} of {} legal shapes in {:.1f} s{}. Verified {} against {}, "
                               "among them all that are shown. "
                               "Arguments written: {}.{}",
                               count_of(result.sweep.kernels.front().timings.size()),
                               count_of(result.legal_shapes), result.sweep.run.wall_s,
                               result.restarts > 0 ? fmt::format(" (restarts: {})", result.restarts) : "",
                               count_of(result.verified_shapes), to_string(result.reference, rank),
                               written.empty() ? "none" : join(written),
                               result.guide.empty() ? "" : " The search was guided by " + result.guide + "."),
                   0);
}

std::string variants_method(const TuneResult& result, int rank) {
  std::vector<std::string> sentences;
  if (const std::size_t timed = result.sweep.kernels.front().variants.size(); timed > 0)
    sentences.push_back(
        fmt::format("Variants timed: {}. {}", count_of(timed),
                    result.variant ? "The one shown is verified." : "None is clearly faster."));
  if (!result.variant_obstacle.empty())
    sentences.push_back("Blocks were not coarsened, as " + result.variant_obstacle + ".");
  if (const std::vector<Refusal>& wrong = result.refused_variants; !wrong.empty())
    sentences.push_back(
        fmt::format("Variants that gave another result: {}, such as {} ({}). The result may depend on the "
                    "order of blocks.",
                    count_of(wrong.size()), to_string(config_of(wrong.front()), rank), wrong.front().reason));
  return sentences.empty() ? "" : paragraph(join(sentences, " "), 0);
}

Json shape_json(const RankedShape& shape, const TuneResult& result) {
  const Launch launch = resolve(result.sweep.kernels.front().kernel, config_of(shape));
  Json json = launch_json(config_of(shape), launch.grid, launch.shared_bytes);
  json.update({{"time_us", rounded(shape.time_us, 5)},
               {"interval_us", {rounded(shape.interval_us.low, 5), rounded(shape.interval_us.high, 5)}},
               {"samples", shape.samples},
               {"ties_best", shape.ties_best}});
  const LaunchVerdict verdict = result.verdict(config_of(shape));
  json.update(verdict_json(verdict));
  if (!verdict.is_proved()) json["why_not_proved"] = verdict.reason;
  if (const Variant& variant = shape.settings.variant; !variant.empty())
    json["changes"] = variant_changes(variant);
  return json;
}

Json shapes_json(std::span<const RankedShape> shapes, const TuneResult& result) {
  Json list = Json::array();
  for (const RankedShape& shape : shapes) list.push_back(shape_json(shape, result));
  return list;
}

Kernel winning_kernel(const TuneResult& result) {
  Kernel kernel = result.sweep.kernels.front().kernel;
  if (!result.name.empty()) kernel.name = result.name;
  return kernel;
}

Json baseline_json(const Rival& baseline, const TuneResult& result) {
  const double best_us = result.best.time_us;
  return {{"name", baseline.name},
          {"block", baseline.block},
          {"time_us", number_or_null(baseline.time_us, 5)},
          {"gain", baseline.time_us ? Json(rounded(*baseline.time_us / best_us)) : Json()},
          {"verdict", verdict_json(result.verdict(config_of(baseline)))["verdict"]},
          {"missing_reason", baseline.time_us ? Json() : Json(baseline.missing_reason)}};
}

}  // namespace

std::string tune_summary(const KernelJob& job, const TuneResult& result) {
  const Kernel kernel = winning_kernel(result);
  const int rank = kernel.block_rank();
  const Config best = config_of(result.best);
  std::string text = kernel_heading(kernel, result.sweep.device);
  for (const std::string& warning : result.warnings) text += paragraph("Warning: " + warning);
  for (const std::string& finding : result.findings) text += paragraph(finding, 0);
  text += rule_text(kernel);
  text +=
      fmt::format("\nBest: {}, measured at {}\n", to_string(best, rank), format_time(result.best.time_us));
  text += launch_text_at(job, kernel, best);
  text +=
      result.keeps_reference ? paragraph(text_of(Code::keep_reference)) : verdict_lines(result.verdict(best));
  if (!result.reason.empty()) text += paragraph(result.reason, 0);
  if (!result.ties.empty())
    text += paragraph(
        "Ties: " +
        some_configs(result.tied_configs.empty() ? configs_of(result.ties) : result.tied_configs, rank));
  if (result.variant) text += variant_text(job, *result.variant, "measured");
  text += "\n" + to_text(ranking_table(result, rank)) + worth_tuning_text(result, rank);
  text += "\n" + to_text(baselines_table(result, rank));
  if (result.stages) text += "\n" + to_text(stage_table(*result.stages));
  return text + "\n" + method(result, rank) + variants_method(result, rank) +
         left_out_text(result.rejections, {}, rank);
}

std::string tune_json(const KernelJob& job, const TuneResult& result) {
  const KernelSweep& sweep = result.sweep.kernels.front();
  Json rivals = Json::array();
  for (const Rival& baseline : result.rivals) rivals.push_back(baseline_json(baseline, result));
  Json buffers = Json::array();
  for (const BufferUse& use : result.buffers)
    buffers.push_back(use.variable.empty() ? Json{{"argument", use.position + 1}, {"role", role_name(use)}}
                                           : Json{{"variable", use.variable}, {"role", role_name(use)}});

  constexpr std::size_t kMostMapped = 512;
  std::map<Shape, double> times_us;
  for (const RankedShape& shape : rank_timings(sweep.timings)) {
    if (times_us.empty() || sweep.timings.size() <= kMostMapped || is_power_of_two(shape.block))
      times_us.emplace(shape.block, shape.time_us);
  }

  Json document = kernel_head_json(sweep.kernel, result.sweep.device, result.legal_shapes);
  document.update({{"provenance", "measured"},
                   {"best", shape_json(result.best, result)},
                   {"variant", variant_json(job, result.variant)},
                   {"launch", launch_line(resolve(winning_kernel(result), config_of(result.best)))},
                   {"define", definitions_at(job, config_of(result.best))},
                   {"keep_reference", result.keeps_reference},
                   {"findings", result.findings},
                   {"reason", text_or_null(result.reason)},
                   {"ranking", shapes_json(result.ranking, result)},
                   {"ties", result.ties},
                   {"tied_launches", shapes_json(result.tied_launches, result)},
                   {"worth_tuning", shapes_json(result.worth_tuning, result)},
                   {"map", shape_map_json(times_us)},
                   {"compared", rivals},
                   {"stages", result.stages ? stages_json(*result.stages) : Json()},
                   {"reference", result.reference},
                   {"buffers", buffers},
                   {"guided_by", text_or_null(result.guide)},
                   {"timed_shapes", sweep.timings.size()},
                   {"verified_shapes", result.verified_shapes},
                   {"refuted_shapes", result.refuted_shapes},
                   {"timed_variants", sweep.variants.size()},
                   {"refuted_variants", result.refused_variants.size()},
                   {"variant_obstacle", text_or_null(result.variant_obstacle)},
                   {"launches_per_sample", result.pace.launches},
                   {"restarts", result.restarts},
                   {"wall_s", rounded(result.sweep.run.wall_s)}});
  return closed_json(std::move(document), result.rejections, result.warnings);
}

std::string plan_summary(const TunePlan& plan, const DeviceInfo& device) {
  return kernel_heading(plan.kernel, device) + rule_text(plan.kernel) +
         fmt::format("It compiles, its arguments fit, and {} shapes are legal. Nothing was run.\n",
                     count_of(plan.legal.size())) +
         left_out_text(group_by_reason(plan.refused), plan.warnings, plan.kernel.block_rank());
}

std::string plan_json(const TunePlan& plan, const DeviceInfo& device) {
  return closed_json(kernel_head_json(plan.kernel, device, plan.legal.size()), group_by_reason(plan.refused),
                     plan.warnings);
}

}  // namespace ubench
