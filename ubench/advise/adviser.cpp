#include "ubench/advise/adviser.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "geometry/habits.hpp"
#include "ubench/advise/causes.hpp"
#include "ubench/base/error.hpp"

namespace ubench {
namespace {

/// With fewer, some resources were never the limit, and their rates are only where the fit started.
constexpr int kEnoughProbes = 24;

/// Far below the model's error, so it is no reason to launch 994 threads where whole warps would do.
constexpr double kIndifference = 0.005;

/// Of shapes that the model cannot tell apart, the wider is the safer.
bool is_faster(const Prediction& a, const Prediction& b) {
  return a.time_us != b.time_us ? a.time_us < b.time_us : config_of(a) > config_of(b);
}

/// Puts first the one that a person would ship: the user's own if it ties, else a round one. Those that it
/// passes are given its time, as the model cannot tell them apart.
void choose_among_ties(std::vector<Prediction>& ranking, const std::optional<Config>& reference) {
  const double fastest_us = ranking.front().time_us;
  const auto within = [&](double margin) {
    return std::ranges::upper_bound(ranking, fastest_us * (1 + margin), {}, &Prediction::time_us);
  };
  const auto merit = [&](const Prediction& one) {
    const bool is_level = one.time_us <= fastest_us * (1 + kIndifference);
    return std::tuple(config_of(one) == reference, is_warp_multiple(one.block), is_level,
                      is_level && is_power_of_two(one.block));
  };
  const auto chosen = std::ranges::max_element(ranking.begin(), within(kPredictedTieMargin), {}, merit);
  const auto level_end = std::max(within(kIndifference), chosen + 1);
  const double time_us = chosen->time_us;
  std::rotate(ranking.begin(), chosen, chosen + 1);
  std::stable_partition(ranking.begin() + 1, level_end,
                        [](const Prediction& one) { return is_warp_multiple(one.block); });
  for (Prediction& leader : std::span(ranking.begin(), level_end)) leader.time_us = time_us;
}

/// In the order of their texts.
std::vector<std::string> sorted_texts(const std::set<Diagnostic>& diagnostics) {
  const std::vector<std::string> texts = texts_of(diagnostics);
  const std::set<std::string> distinct(texts.begin(), texts.end());
  return {distinct.begin(), distinct.end()};
}

std::string why_nothing_launches(const DeviceLimits& limits, const Kernel& kernel, const Extent& extent,
                                 const Refusal& example) {
  for (int axis = 0; axis < 3 && kernel.rule.grid.empty(); ++axis) {
    if (const std::int64_t most = limits.max_grid[axis] * limits.max_block[axis]; extent[axis] > most)
      return fmt::format("a launch covers at most {} threads along {}. {} several elements", most,
                         "xyz"[axis],
                         axis == 0 ? "Give each thread" : "Put the long axis on x, or give each thread");
  }
  return fmt::format("for example, at {}, {}", to_string(config_of(example), kernel.block_rank()),
                     example.reason);
}

/// Of the blocks that can be launched, with the commonest reason. Empty if there are none.
std::vector<const Refusal*> commonest_objection(std::span<const Refusal> refused, Shape apart_from) {
  std::map<std::string_view, std::vector<const Refusal*>> groups;
  for (const Refusal& refusal : refused) {
    if (refusal.block != apart_from && (gives_wrong_results(refusal.code) || is_unproven(refusal.code)))
      groups[refusal.reason].push_back(&refusal);
  }
  const auto most = std::ranges::max_element(groups, {}, [](const auto& group) {
    return std::tuple(
        gives_wrong_results(group.second.front()->code), group.second.front()->code != Code::not_checked,
        std::ranges::count_if(group.second, [](const Refusal* one) { return is_warp_multiple(one->block); }));
  });
  return most == groups.end() ? std::vector<const Refusal*>{} : most->second;
}

}  // namespace

Adviser::Adviser(const Model& model, const Kernel& kernel, const RecommendOptions& options)
    : model_(&model),
      assessor_(model, problem_for(kernel, options, model.device.limits), options.full_extent),
      is_users_kernel_(kernel.origin.job != nullptr) {
  rank();
  state_findings();
  best_ = assessor_.traced_at(config_of(result_.best()));
  explain();
  for (const Shape block : options.compare) result_.compared.push_back(compare(problem().config_for(block)));
}

Comparison Adviser::compare(const Config& config) const {
  const auto ranked = std::ranges::find(result_.ranking, config, config_of);
  const Assessment own =
      ranked != result_.ranking.end() ? Assessment{{*ranked}} : assessor_.assess(std::array{config});
  if (own.predictions.empty())
    return {config.block, std::nullopt, own.refused.front().reason, config.settings,
            own.refused.front().code};
  const Diagnostic cause =
      why_slower({assessor_.traced_at(config).get(), config}, {best_.get(), config_of(result_.best())});
  return {config.block, own.predictions.front(), to_string(cause), config.settings, cause.code};
}

void Adviser::rank() {
  Assessment all = assessor_.assess(problem().space);
  if (assessor_.judge_promising(all)) all = assessor_.assess(problem().space);
  result_.ranking = std::move(all.predictions);
  result_.refused = std::move(all.refused);
  const std::optional<Config>& known =
      problem().assumed_reference ? problem().assumed_reference : problem().reference;
  // The shapes that were allowed may all be wrong.
  if (result_.ranking.empty() && known && !commonest_objection(result_.refused, {0, 0, 0}).empty())
    result_.ranking = assessor_.assess(std::array{*known}).predictions;
  if (result_.ranking.empty())
    throw InputError(fmt::format("no block can launch {} over {} on {}: {}", problem().kernel().name,
                                 to_string(assessor_.extent()), model_->device.name,
                                 why_nothing_launches(model_->device.limits, problem().kernel(),
                                                      assessor_.extent(), result_.refused.back())));
  std::ranges::sort(result_.ranking, is_faster);
  const double fastest_us = result_.best().time_us;
  result_.ties = static_cast<int>(std::ranges::count_if(result_.ranking, [&](const Prediction& other) {
    return other.time_us <= fastest_us * (1 + kPredictedTieMargin);
  }));
  choose_among_ties(result_.ranking, problem().reference);
  std::erase_if(all.unproven, [&](const Prediction& other) {
    return other.time_us * (1 + kPredictedTieMargin) >= fastest_us;
  });
  std::ranges::sort(all.unproven, is_faster);
  result_.worth_tuning = std::move(all.unproven);
}

void Adviser::state_findings() {
  const int rank = problem().kernel().block_rank();
  if (const std::optional<Config>& assumed = problem().assumed_reference)
    result_.findings.push_back(text_of(Code::reference_assumed, to_string(assumed->block, rank)));
  const std::vector<const Refusal*> objections = commonest_objection(result_.refused, result_.best().block);
  const Shape best = result_.best().block;
  if (objections.empty() ||
      std::ranges::count(result_.ranking, best, &Prediction::block) < std::ssize(result_.ranking))
    return;
  const Refusal& example = **std::ranges::min_element(objections, {}, [&](const Refusal* one) {
    return std::pair(!is_power_of_two(one->block), distance(one->block, best));
  });
  result_.findings.push_back(text_of(std::ranges::any_of(result_.refused, is_unproven, &Refusal::code)
                                         ? Code::only_one_is_shown_right
                                         : Code::only_one_is_right,
                                     to_string(best, rank), to_string(example.block, rank), example.reason));
}

void Adviser::explain() {
  const Prediction& best = result_.best();
  const TracedConfig winner{best_.get(), config_of(best)};
  result_.reason = to_string(what_limits(winner));
  const int rank = problem().kernel().block_rank();
  const Comparison usual = compare(problem().config_for(textbook_block(rank)));
  if (usual.prediction && config_of(usual) != winner.config && usual.prediction->time_us >= best.time_us) {
    const double slowdown = usual.prediction->time_us / best.time_us;
    const std::string name = to_string(config_of(usual), rank);
    result_.reason +=
        ' ' + to_string(slowdown <= 1 + kPredictedTieMargin ? Diagnostic(Code::baseline_ties, name)
                        : slowdown < 2
                            ? Diagnostic(Code::baseline_slower, name, 100 * (slowdown - 1), usual.reason)
                            : Diagnostic(Code::baseline_far_slower, name, slowdown, usual.reason));
  }
  result_.advice = texts_of(code_advice(winner));

  const Trace& trace = best_->trace(winner.config);
  result_.notes = sorted_texts(trace.notes);
  if (best.shared_bytes + best_->kernel().resources.static_shared_bytes > kDefaultSharedBytes)
    result_.notes.push_back(text_of(Code::opt_in_to_shared, best.shared_bytes));

  result_.warnings = sorted_texts({problem().warnings.begin(), problem().warnings.end()});
  result_.doubts = result_.warnings;
  std::ranges::copy(sorted_texts(trace.warnings), std::back_inserter(result_.doubts));
  const auto stores = [](const AccessGroup& group) {
    return group.kind == AccessKind::store || group.kind == AccessKind::atomic;
  };
  const auto stores_by_block = [](const BlockSample& block) {
    return block.requests[static_cast<std::size_t>(AccessKind::store)].requests +
               block.requests[static_cast<std::size_t>(AccessKind::atomic)].requests >
           0;
  };
  if (is_users_kernel_ && std::ranges::none_of(trace.groups, stores) &&
      std::ranges::none_of(trace.blocks, stores_by_block))
    result_.doubts.push_back(text_of(Code::nothing_written));
  if (const std::optional<FitQuality>& fit = model_->predictor->fit; fit && fit->probes < kEnoughProbes)
    result_.doubts.push_back(text_of(Code::few_probes, fit->probes));
  if (model_->provenance == Provenance::estimated)
    result_.doubts.push_back(text_of(Code::model_is_estimated));
}

}  // namespace ubench
