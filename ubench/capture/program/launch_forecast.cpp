#include "ubench/capture/program/launch_forecast.hpp"

#include <cmath>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/capture/program/retarget.hpp"
#include "ubench/kernel/shape_filter.hpp"
#include "ubench/passes/rewriter.hpp"
#include "ubench/search/predicted_times.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostBlocksProved = 6;

ModelledLaunch modelled(const Prediction& prediction, const Question& question) {
  return {{prediction.grid, prediction.block, static_cast<int>(prediction.shared_bytes)},
          std::max(prediction.time_us - predictor_of(*question.model).rates.launch_us, kLeastWorkUs),
          prediction.limiter,
          question.problem->verdict(config_of(prediction))};
}

/// With its launch rule, and with nothing proved but the program's own launch.
Question unproved_question(const Model& model, KernelJob job) {
  job.shapes = to_string(job.reference.value());
  Problem problem = make_ruled_problem(job, model.device.limits);
  problem.is_judged = true;
  problem.proved[problem.reference.value()] = std::make_shared<Proof>();
  const Extent extent = problem.kernel().extent;
  return {&model, std::move(job), std::make_shared<Problem>(std::move(problem)), extent};
}

bool may_change_block(const KernelJob& job) {
  const Kernel& code = job.captured->kernel;
  return job.rule.grid.empty() && !Rewriter(code.ptx, code.entry).hazards().against_all;
}

/// The few fastest round blocks that take under `most_us`, right or not.
std::vector<Shape> promising_blocks(const PredictedTimes& times, const KernelJob& job, double most_us) {
  std::vector<Config> round;
  for (const Shape block : all_shapes(times.predictor().limits(), job.block_rank())) {
    if (is_round(block) && block != job.reference) round.emplace_back(block);
  }
  std::vector<Prediction> found = times.assess(round).unproven;
  std::erase_if(found, [&](const Prediction& one) { return one.time_us >= most_us; });
  // A kernel that is tied to one side of its block can only have those that keep it, so they come first.
  const auto changed_sides = [&](const Prediction& one) {
    return std::ranges::count_if(std::array{0, 1, 2},
                                 [&](int axis) { return one.block[axis] != job.reference.value()[axis]; });
  };
  std::ranges::stable_sort(found, {}, &Prediction::time_us);
  if (found.size() > kMostBlocksProved) {
    std::ranges::stable_sort(found.begin() + kMostBlocksProved / 2, found.end(), {}, changed_sides);
    found.resize(kMostBlocksProved);
  }
  return map_to_vector(found, &Prediction::block);
}

/// What is proved decides how launches are traced, so the program's own is predicted again beside the others.
void add_proved_launch(LaunchForecast& forecast, KernelJob job, const Model& model, std::vector<Shape> blocks,
                       double least_gain) {
  blocks.push_back(job.reference.value());
  job.shapes = shape_list(blocks);
  job.seeks_counterexamples = false;
  const Question question = question_for(model, job);
  const Problem& problem = *question.problem;
  std::vector<Config> configs = map_to_vector(blocks, [&](Shape block) { return problem.config_for(block); });
  std::erase_if(configs, [&](const Config& config) {
    const LaunchVerdict verdict = problem.verdict(config);
    return !verdict.is_proved() || !verdict.proof->is_bit_exact;
  });
  if (std::ranges::all_of(configs, [&](const Config& config) { return config == problem.reference; })) return;
  const std::vector<Prediction> offered = PredictedTimes(question).assess(configs).offered;
  if (offered.empty()) return;
  const Prediction& best = *std::ranges::min_element(offered, {}, &Prediction::time_us);
  const auto own = std::ranges::find(offered, job.reference, &Prediction::block);
  if (forecast.own && (own == offered.end() || own->time_us < least_gain * best.time_us)) return;
  forecast.other = modelled(best, question);
  if (forecast.own) forecast.other->work_us *= forecast.own->work_us / modelled(*own, question).work_us;
}

}  // namespace

LaunchForecast forecast_launch(KernelJob job, const Model& model, std::optional<double> least_gain) {
  LaunchForecast forecast;
  try {
    forecast.rebuilt_from = retarget_capture(job, model.device);
    const Question question = unproved_question(model, job);
    const PredictedTimes times(question);
    const PredictedTimes::Assessment own = times.assess(std::array{question.problem->reference.value()});
    double most_us = HUGE_VAL;
    if (own.offered.empty()) {
      forecast.obstacle = to_string(own.refused.at(0).reason);
      forecast.cannot_run = true;
    } else {
      forecast.own = modelled(own.offered.front(), question);
      if (!least_gain) return forecast;
      most_us = own.offered.front().time_us / *least_gain;
    }
    if (!may_change_block(job)) return forecast;
    if (const std::vector<Shape> blocks = promising_blocks(times, job, most_us); !blocks.empty())
      add_proved_launch(forecast, job, model, blocks, least_gain.value_or(1));
  } catch (const CodeNeedsOtherGpu& failure) {
    return {.obstacle = failure.what(), .cannot_run = true};
  } catch (const Error& failure) {
    // A failure with other launches takes nothing from what is known of the program's own.
    if (!forecast.own && !forecast.cannot_run) forecast.obstacle = failure.what();
  }
  return forecast;
}

}  // namespace ubench
