#include <fmt/core.h>

#include <set>

#include "reports/kernel_text.hpp"
#include "reports/model_summary.hpp"
#include "reports/numbers.hpp"
#include "reports/recommendation.hpp"
#include "reports/table.hpp"
#include "reports/variant_text.hpp"
#include "reports/verdict_text.hpp"

namespace ubench {
namespace {

bool is_for_one(const Answer& answer) { return answer.questions.size() == 1; }

std::string share_of_best(std::optional<double> slowdown) {
  return format_percent(slowdown ? std::optional(1 / *slowdown) : std::nullopt);
}

std::string time_of(const Comparison& outcome) {
  return outcome.prediction ? format_time(outcome.prediction->time_us) : "-";
}

std::string interval_of(const Comparison& outcome) {
  const std::optional<Interval> interval =
      outcome.prediction ? outcome.prediction->interval_us() : std::nullopt;
  return interval ? fmt::format(" (80% interval: {} to {})", format_time(interval->low),
                                format_time(interval->high))
                  : "";
}

/// `first`, a time for each device, the share of the best shape's speed, and `last`.
Table times_table(const Answer& answer, std::vector<Column> first, const std::vector<Column>& last) {
  Table table{std::move(first)};
  for (const std::string& label : answer.labels)
    table.columns.push_back({is_for_one(answer) ? std::string(answer.provenance()) : label, Align::right});
  table.columns.push_back({is_for_one(answer) ? "of best" : "at worst", Align::right});
  table.columns.insert(table.columns.end(), last.begin(), last.end());
  return table;
}

std::vector<std::string> times_row(const Answer& answer, const Contender& candidate) {
  std::vector<std::string> row{to_string(config_of(candidate), answer.rank())};
  for (const Comparison& outcome : candidate.on) row.push_back(time_of(outcome));
  row.push_back(share_of_best(candidate.slowdown));
  return row;
}

Table ranking_table(const Answer& answer) {
  Table table =
      times_table(answer, {{"block"}}, {{"limiter"}, {answer.job.blocks.empty() ? "occupancy" : "why"}});
  for (const Contender& candidate : answer.choice.ranking) {
    const Prediction& worst = *candidate.on[candidate.worst].prediction;
    std::vector<std::string>& row = table.rows.emplace_back(times_row(answer, candidate));
    row.push_back(worst.limiter);
    row.push_back(answer.job.blocks.empty() ? format_percent(worst.occupancy) : answer.reason(candidate));
  }
  return table;
}

Table baselines_table(const Answer& answer) {
  Table table = times_table(answer, {{"against"}, {"block"}}, {{"why"}});
  std::set<Shape> shown(answer.job.blocks.begin(), answer.job.blocks.end());
  for (const Contender& baseline : answer.choice.rivals) {
    const bool is_baseline = baseline.name == to_string(baseline.block, 1);
    if (!shown.insert(baseline.block).second && is_baseline) continue;
    std::vector<std::string>& row = table.rows.emplace_back(times_row(answer, baseline));
    row.insert(row.begin(), is_baseline ? "baseline" : baseline.name);
    row.push_back(
        (baseline.slowdown ? "" : fmt::format("{}: ", objection_to(baseline.on[baseline.worst].code))) +
        answer.reason(baseline));
  }
  return table;
}

Table costs_table(const Answer& answer) {
  Table table{{{"model"},
               {"time", Align::right},
               {""},
               {"limiter"},
               {"own best"},
               {"time", Align::right},
               {"cost", Align::right},
               {"why"}}};
  for (std::size_t device = 0; const Comparison& outcome : answer.choice.best.on) {
    const Prediction& own = answer.choice.devices[device].best();
    table.rows.push_back({answer.labels[device], time_of(outcome), std::string(answer.provenance(device)),
                          outcome.prediction->limiter, to_string(config_of(own), answer.rank()),
                          format_time(own.time_us),
                          format_percent(outcome.prediction->time_us / own.time_us - 1), outcome.reason});
    ++device;
  }
  return table;
}

std::string verdict(const Answer& answer) {
  const Contender& best = answer.choice.best;
  const std::string block = to_string(config_of(best), answer.rank());
  std::string text =
      is_for_one(answer)
          ? fmt::format("Best: {}, {} at {}{}\n", block, answer.provenance(), time_of(best.on.front()),
                        interval_of(best.on.front()))
          : fmt::format("Best for all: {}, {} to reach at least {} of each device's best speed\n", block,
                        answer.provenance(), share_of_best(best.slowdown));
  text += launch_text_at(answer.job, answer.users_kernel(), config_of(best));
  // A probe says nothing of what the user's kernel computes.
  if (answer.keeps_reference()) {
    text += paragraph(text_of(Code::keep_reference));
  } else if (!answer.job.source.empty()) {
    text += verdict_lines(answer.choice.verdict(config_of(best)));
  }
  if (is_for_one(answer)) text += paragraph(answer.choice.devices.front().reason, 0);
  if (answer.choice.ties > 1)
    text += paragraph(fmt::format("Ties, within {}: {}", format_percent(kPredictedTieMargin),
                                  some_configs(answer.tied_configs(), answer.rank())));
  if (const std::vector<Prediction>& open = answer.choice.devices.front().worth_tuning; !open.empty()) {
    std::vector<Config> configs(open.size());
    std::ranges::transform(open, configs.begin(), config_of);
    text += paragraph(
        fmt::format("Worth a `tune`, as they may take as little as {} but are not shown to be right: {}",
                    format_time(open.front().time_us), some_configs(configs, answer.rank())));
  }
  if (!is_for_one(answer)) text += '\n' + to_text(costs_table(answer));
  for (const std::string& advice : answer.merged(&Recommendation::advice))
    text += paragraph("Advice: " + advice);
  return text;
}

/// Whether `tune` could settle a warning. It runs on Turing, compute capability 7.5, and later GPUs.
bool is_worth_tuning(const Answer& answer) {
  for (std::size_t device = 0; const Question& question : answer.questions) {
    const DeviceLimits& limits = question.model->device.limits;
    const bool has_warnings = !answer.choice.devices[device++].doubts.empty();
    if (has_warnings && 10 * limits.compute_major + limits.compute_minor >= 75) return true;
  }
  return false;
}

std::string confidence(const Answer& answer) {
  const std::vector<std::string> doubts = answer.merged(&Recommendation::doubts);
  std::string text = doubts.empty() ? "Confidence: normal.\n"
                     : is_worth_tuning(answer)
                         ? "Confidence: lower. Run `ubench tune` on the GPU to be sure, because:\n"
                         : "Confidence: lower, because:\n";
  const std::vector<std::string> shown = answer.merged(&Recommendation::warnings);
  if (!shown.empty())
    text += shown.size() == 1 ? "  - of the warning at the top\n" : "  - of the warnings at the top\n";
  for (const std::string& warning : doubts) {
    if (std::ranges::count(shown, warning) == 0) text += "  - " + paragraph(warning, 4);
  }
  text += fmt::format("Nothing was run: all times were {}. Launches ranked: {}.\n", answer.provenance(),
                      count_of(answer.choice.order.size()));
  for (std::size_t device = 0; const Question& question : answer.questions)
    text += paragraph(
        fmt::format("Model {}: {}", answer.labels[device++], predictor_error(*question.model->predictor)));
  return text;
}

}  // namespace

std::string answer_text(const Answer& answer) {
  std::string text;
  for (std::size_t device = 0; device < answer.questions.size(); ++device)
    text += kernel_heading(answer.kernel(device), answer.questions[device].model->device);
  for (const std::string& warning : answer.warnings()) text += paragraph("Warning: " + warning);
  for (const std::string& finding : answer.merged(&Recommendation::findings)) text += paragraph(finding, 0);
  if (!answer.job.source.empty()) text += rule_text(answer.kernel());
  text += '\n' + verdict(answer);
  if (answer.choice.variant) text += variant_text(answer.job, *answer.choice.variant, answer.provenance());
  if (!answer.choice.ranking.empty()) text += '\n' + to_text(ranking_table(answer));
  text += '\n' + to_text(baselines_table(answer));
  text += left_out_text(group_by_reason(answer.refused()), {}, answer.rank()) + '\n';
  for (const std::string& note : answer.merged(&Recommendation::notes)) text += paragraph("Note: " + note);
  return text + confidence(answer);
}

}  // namespace ubench
