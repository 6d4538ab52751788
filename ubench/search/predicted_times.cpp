#include "ubench/search/predicted_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/messages/cause.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/search/causes.hpp"
#include "ubench/search/grid_advice.hpp"
#include "ubench/search/variant_forecast.hpp"
#include "ubench/trace/dependence.hpp"
#include "ubench/verify/verdicts.hpp"

namespace ubench {
namespace {

/// With fewer, some resources were never the limit, and their rates are only where the fit started.
constexpr int kEnoughProbes = 24;
/// The factor by which a block may differ from the reference and be predicted with nothing known of it.
constexpr double kFarthestUnchecked = 4;
/// A second try at a proof takes up to a second, so it goes to a few launches that promise this gain.
constexpr double kLeastPromise = 1.05;
constexpr std::size_t kMostSecondTries = 3;

/// Of shapes that the model cannot tell apart, the wider is the safer.
bool is_faster(const Prediction& a, const Prediction& b) {
  return a.time_us != b.time_us ? a.time_us < b.time_us : config_of(a) > config_of(b);
}

/// The model cannot tell the best from the launches that it passed or that are as near, so they get one time.
void level_leaders(std::vector<LaunchResult>& ranking) {
  const double best_us = ranking.front().time_us;
  const double level_us = std::ranges::min(ranking, {}, &LaunchResult::time_us).time_us * (1 + kRoundMargin);
  const auto end = std::ranges::find_if(ranking.begin() + 1, ranking.end(), [&](const LaunchResult& one) {
    return one.time_us > level_us && one.time_us >= best_us;
  });
  std::stable_partition(ranking.begin() + 1, end,
                        [](const LaunchResult& one) { return is_warp_multiple(one.block); });
  for (LaunchResult& leader : std::span(ranking.begin(), end))
    leader.time_us = leader.prediction->time_us = best_us;
}

/// Adds each once, in the order in which they read.
void add_sorted(std::vector<Diagnostic>& all, const auto& more) {
  std::map<std::string, Diagnostic> sorted;
  for (const Diagnostic& one : more) sorted.emplace(to_string(one), one);
  for (const auto& [text, one] : sorted) all.push_back(one);
}

bool has_stores(const Trace& trace) {
  return std::ranges::any_of(std::array{AccessKind::store, AccessKind::atomic}, [&](AccessKind kind) {
    return std::ranges::count(trace.groups, kind, &AccessGroup::kind) > 0 ||
           std::ranges::any_of(trace.blocks, [&](const BlockSample& block) {
             return block.requests[static_cast<std::size_t>(kind)].requests > 0;
           });
  });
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
                     to_string(example.reason));
}

/// Whether a launch that is not proved is likely enough to be right, and cheap enough to trace.
bool is_worth_predicting(const Problem& problem, Shape block, Code cause) {
  if (!is_warp_multiple(block) || !(cause == Unproved::not_checked || may_well_be_right(cause))) return false;
  const bool has_barriers = problem.kernel().resources.barriers > 0;
  const bool was_run = cause != Unproved::not_checked && cause != Unproved::too_long_to_check &&
                       (cause != Unproved::not_followed || !has_barriers);
  // With barriers, each size of block needs a trace of its own.
  return was_run || (is_power_of_two(block) &&
                     (!has_barriers || distance(block, problem.judged_by().block) <= kFarthestUnchecked));
}

}  // namespace

PredictedTimes::PredictedTimes(const Question& question, const KernelJob* with_variants)
    : question_(&question),
      with_variants_(with_variants),
      problem_(std::make_shared<Problem>(*question.problem)),
      predictor_(*question.model, *problem_) {}

std::vector<Prediction> PredictedTimes::predict_at_full_extent(std::span<const Config> configs) const {
  std::vector<Prediction> predictions = predictor_.predict(configs);
  const Kernel& kernel = problem_->kernel();
  if (question_->extent == kernel.extent) return predictions;
  const double launch_us = question_->model->predictor->rates.launch_us;
  for (Prediction& prediction : predictions) {
    prediction.grid = grid_of(kernel.rule, question_->extent, config_of(prediction));
    prediction.time_us = launch_us + size() * (prediction.time_us - launch_us);
  }
  return predictions;
}

double PredictedTimes::size() const {
  return static_cast<double>(question_->extent.size()) /
         static_cast<double>(problem_->kernel().extent.size());
}

void PredictedTimes::hold_against_probes(Assessment& all) {
  const Config fastest = config_of(std::ranges::min(all.offered, is_faster));
  familiarity_ = predictor_.traced_at(fastest)->familiarity(fastest);
  if (!familiarity_) return;
  for (std::vector<Prediction>* some : {&all.offered, &all.unproven}) {
    for (Prediction& prediction : *some) prediction.time_ratios = familiarity_->time_ratios;
  }
}

/// A launch's time may depend on which others are predicted with it, so the shipped one's is taken from
/// `all`.
void PredictedTimes::anchor_on_shipped(Assessment& all) {
  if (!question_->anchor || !problem_->reference) return;
  std::vector<Prediction> shipped;
  std::ranges::copy_if(all.offered, std::back_inserter(shipped),
                       [&](const Prediction& one) { return config_of(one) == problem_->reference; });
  if (shipped.empty()) shipped = assess(std::array{*problem_->reference}).offered;
  if (shipped.empty()) return;
  anchoring_ =
      Anchoring::between(*question_->anchor, shipped.front(), question_->model->predictor->rates.launch_us);
  if (!anchoring_) return;
  for (std::vector<Prediction>* some : {&all.offered, &all.unproven}) {
    for (Prediction& prediction : *some) anchoring_->apply(prediction);
  }
}

PredictedTimes::Assessment PredictedTimes::assess(std::span<const Config> configs) const {
  const DeviceLimits& limits = predictor_.limits();
  // What the device refuses at the extent asked about comes first, whatever the kernel.
  const ConfigSpace fitting =
      question_->extent != problem_->kernel().extent
          ? split_launchable(limits, Kernel{.extent = question_->extent, .rule = problem_->kernel().rule},
                             configs)
          : ConfigSpace{{configs.begin(), configs.end()}};
  ConfigSpace space = split_launchable(limits, *problem_, fitting.legal);
  Assessment all{.refused = fitting.refused};
  std::ranges::move(space.refused, std::back_inserter(all.refused));
  std::erase_if(space.legal, [&](const Config& config) {
    const std::optional<Refusal> open = problem_->why_unproven(config);
    return open && !is_worth_predicting(*problem_, config.block, all.refused.emplace_back(*open).reason.code);
  });
  for (Prediction& prediction : predict_at_full_extent(space.legal)) {
    if (familiarity_) prediction.time_ratios = familiarity_->time_ratios;
    if (anchoring_) anchoring_->apply(prediction);
    const bool is_proven = !problem_->is_judged || problem_->proved.contains(config_of(prediction));
    (is_proven ? all.offered : all.unproven).push_back(std::move(prediction));
  }
  return all;
}

/// Tries again to prove launches for which there was no time. Returns whether there were any.
bool PredictedTimes::prove_promising(const Assessment& assessment) {
  if (assessment.offered.empty() || !problem_->has_reference()) return false;
  const double proven_us = std::ranges::min(assessment.offered, {}, &Prediction::time_us).time_us;
  std::vector<Prediction> promising;
  std::ranges::copy_if(assessment.unproven, std::back_inserter(promising), [&](const Prediction& one) {
    const Code code = problem_->why_unproven(config_of(one)).value().reason.code;
    return kLeastPromise * one.time_us < proven_us &&
           (code == Unproved::too_long_to_check || code == Unproved::not_checked) &&
           with_sides(one.block, problem_->pinned_sides) == one.block;
  });
  // Powers of two line up with the reference soonest, so they are the cheapest to compare.
  std::ranges::sort(promising, {}, [](const Prediction& one) {
    return std::pair(!is_power_of_two(one.block), one.time_us);
  });
  promising.resize(std::min(promising.size(), kMostSecondTries));
  if (!promising.empty()) revise_verdicts(*problem_, map_to_vector(promising, config_of));
  return !promising.empty();
}

LaunchResult PredictedTimes::result_of(const Prediction& prediction) const {
  return {{.block = prediction.block, .time_us = prediction.time_us, .settings = prediction.settings},
          prediction.grid,
          prediction.shared_bytes,
          problem_->verdict(config_of(prediction)),
          prediction};
}

DeviceAnswer PredictedTimes::rank() {
  const Model& model = *question_->model;
  anchoring_.reset();
  Assessment all = assess(problem_->space);
  if (prove_promising(all)) all = assess(problem_->space);
  // The shapes that were allowed may all be wrong.
  const auto can_launch = [](const Refusal& one) {
    return gives_wrong_results(one.reason) || is_unproven(one.reason);
  };
  if (all.offered.empty() && problem_->has_reference() && std::ranges::any_of(all.refused, can_launch)) {
    Assessment reference = assess(std::array{problem_->judged_by()});
    if (reference.offered.empty() && !reference.refused.empty())
      throw InputError(fmt::format(
          "your block {} cannot launch {} on {}, and no other is proved to stand in for it: {}",
          to_string(problem_->judged_by(), problem_->kernel().block_rank()), problem_->kernel().name,
          model.device.name, to_string(reference.refused.back().reason)));
    all.offered = std::move(reference.offered);
  }
  if (all.offered.empty())
    throw InputError(fmt::format("no block can launch {} over {} on {}: {}", problem_->kernel().name,
                                 to_string(question_->extent), model.device.name,
                                 why_nothing_launches(model.device.limits, problem_->kernel(),
                                                      question_->extent, all.refused.back())));
  hold_against_probes(all);
  anchor_on_shipped(all);
  DeviceAnswer own{question_->label, model.device, &model, problem_, question_->extent};
  if (anchoring_) own.anchor = anchoring_->anchor();
  own.refused = std::move(all.refused);
  std::ranges::sort(all.offered, is_faster);
  std::ranges::sort(all.unproven, is_faster);
  own.ranking = map_to_vector(all.offered, [&](const Prediction& one) { return result_of(one); });
  for (const Prediction& one : all.unproven) {
    if (one.time_us * (1 + kTieMargin) < own.best().time_us) own.worth_tuning.push_back(result_of(one));
  }
  return own;
}

/// Variants are predicted in the model's own times.
std::optional<VariantOffer> PredictedTimes::variant_of(std::vector<LaunchResult> ranking) const {
  if (!anchoring_) return recommend_variant(predictor_, *with_variants_, ranking);
  const double best_us = ranking.front().time_us;
  for (LaunchResult& one : ranking)
    one.time_us = one.prediction->time_us = anchoring_->unanchored_us(one.time_us);
  std::optional<VariantOffer> offer = recommend_variant(predictor_, *with_variants_, ranking);
  if (!offer) return offer;
  offer->time_us = anchoring_->anchored_us(offer->time_us);
  offer->gain = best_us / offer->time_us;
  return offer->gain > 1 + kTieMargin ? offer : std::nullopt;
}

void PredictedTimes::complete(DeviceAnswer& own, Answer& answer) {
  level_leaders(own.ranking);
  best_ = predictor_.traced_at(config_of(own.best()));
  explain(own);
  if (with_variants_ == nullptr || with_variants_->variants == VariantScope::none) return;
  answer.variant = variant_of(own.ranking);
  if (answer.variant) {
    if (!own.model->predictor->variant_fit) own.notes.emplace_back(JobNote::variants_not_fitted);
  } else if (const auto obstacle = VariantSpace(*problem_, predictor_.limits(), with_variants_)
                                       .obstacle(config_of(own.best()))) {
    own.notes.emplace_back(JobNote::variants_barred, to_string(*obstacle));
  } else {
    own.notes.emplace_back(JobNote::no_faster_variant);
  }
}

LaunchResult PredictedTimes::compare(const Config& config, const DeviceAnswer& own) const {
  LaunchResult result{{.block = config.block, .settings = config.settings}};
  if (const auto ranked = std::ranges::find(own.ranking, config, config_of); ranked != own.ranking.end()) {
    result = *ranked;
  } else if (const Assessment alone = assess(std::array{config}); !alone.offered.empty()) {
    result = result_of(alone.offered.front());
  } else {
    result.objection = alone.refused.front().reason;
    return result;
  }
  result.reason =
      why_slower({predictor_.traced_at(config).get(), config, size()},
                 {best_.get(), config_of(own.best()), size()}, result.time_us / own.best().time_us);
  return result;
}

void PredictedTimes::explain(DeviceAnswer& own) const {
  const LaunchResult& best = own.best();
  const TracedConfig winner{best_.get(), config_of(best)};
  own.reason = {what_limits(winner, !anchoring_)};
  const int rank = problem_->kernel().block_rank();
  const LaunchResult usual = compare(problem_->config_for(usual_block(rank)), own);
  if (usual.reason && config_of(usual) != winner.config && usual.time_us >= best.time_us) {
    const double slowdown = usual.time_us / best.time_us;
    const std::string name = to_string(config_of(usual), rank);
    own.reason.push_back(slowdown <= 1 + kTieMargin ? Diagnostic(Cause::baseline_ties, name)
                         : slowdown < 2
                             ? Diagnostic(Cause::baseline_slower, name, 100 * (slowdown - 1), *usual.reason)
                             : Diagnostic(Cause::baseline_far_slower, name, slowdown, *usual.reason));
  }
  const bool is_far = anchoring_ && anchoring_->is_far();
  if (!is_far) own.advice = code_advice(winner);
  if (const auto grid = grid_advice(predictor_, *best_, own)) own.advice.insert(own.advice.begin(), *grid);

  const Trace& trace = best_->trace(winner.config);
  own.notes = question_->notes;
  if (question_->anchor && !anchoring_) own.notes.emplace_back(JobNote::anchor_is_other_launch);
  add_sorted(own.notes, trace.notes);
  if (best.shared_bytes + best_->kernel().resources.static_shared_bytes > kDefaultSharedBytes)
    own.notes.emplace_back(JobNote::opt_in_to_shared, best.shared_bytes);

  add_sorted(own.warnings, problem_->warnings);
  own.model_warnings = question_->model_warnings;
  if (is_far) own.model_warnings.emplace_back(JobNote::anchor_is_far, anchoring_->model_error());
  add_sorted(own.model_warnings, best_->warnings(winner.config, familiarity_));
  // A probe may store nothing on purpose.
  if (problem_->kernel().origin.job && !has_stores(trace))
    own.model_warnings.emplace_back(JobNote::nothing_written);
  if (const std::optional<FitQuality>& fit = own.model->predictor->fit; fit && fit->probes < kEnoughProbes)
    own.model_warnings.emplace_back(JobNote::few_probes, fit->probes);
  if (own.model->provenance == Provenance::estimated)
    own.model_warnings.emplace_back(JobNote::model_is_estimated);
}

Porting port_launches(std::span<const Question> questions) {
  std::deque<PredictedTimes> times;
  Porting porting;
  for (const Question& question : questions)
    porting.devices.push_back(std::move(times.emplace_back(question).answer().devices.front()));
  for (std::size_t other = 1; other < questions.size(); ++other) {
    for (const auto& [from, to] : {std::pair<std::size_t, std::size_t>{0, other}, {other, 0}})
      porting.launches.push_back(
          {from, to, times[to].compare(config_of(porting.devices[from].best()), porting.devices[to])});
  }
  return porting;
}

}  // namespace ubench
