#include "ubench/advise/assessor.hpp"

#include <set>

#include "geometry/habits.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/kernel/shape_filter.hpp"
#include "ubench/trace/dependence.hpp"
#include "ubench/verify/pose.hpp"
#include "ubench/verify/verdicts.hpp"

namespace ubench {
namespace {

/// The factor by which a block may differ from the reference and be predicted with nothing known of it.
constexpr double kFarthestUnchecked = 4;

/// A short list is a list of blocks that the caller wants to hear about.
std::vector<Shape> asked_about(const RecommendOptions& options) {
  constexpr std::size_t kShortList = 8;
  std::vector<Shape> asked = options.compare;
  if (options.candidates.size() <= kShortList)
    asked.insert(asked.end(), options.candidates.begin(), options.candidates.end());
  return asked;
}

Problem problem_of_job(Kernel kernel, const RecommendOptions& options, const DeviceLimits& limits) {
  KernelJob job = *kernel.origin.job;
  if (job.has_own_extent) job.extent = kernel.extent;
  job.arguments = kernel.arguments;
  job.blocks = asked_about(options);
  if (!options.candidates.empty()) job.shapes = shape_list(options.candidates);
  // The rule is inferred again, from where it started.
  kernel.extent = job.extent;
  kernel.rule = job.rule;
  kernel.rule.sms = job.rule.empty() ? 0 : limits.sm_count;
  Problem problem = make_problem(job, limits, std::array{textbook_block(job.block_rank())}, {}, &kernel);
  settle_problem(problem, &job, limits, {});
  return problem;
}

Problem problem_of_kernel(const Kernel& kernel, const RecommendOptions& options, const DeviceLimits& limits) {
  Problem problem{.main = {kernel}};
  problem.space =
      configs_of(options.candidates.empty() ? all_shapes(limits, kernel.block_rank()) : options.candidates);
  for (const auto& [block, variant] : options.variants)
    problem.builds[block] = std::make_shared<BuiltKernel>(BuiltKernel{variant});
  problem.asked = asked_about(options);
  settle_problem(problem, nullptr, limits, {});
  return problem;
}

/// The caller may have changed the kernel and the options since the problem was made.
Problem amended(Problem problem, const Kernel& kernel, const RecommendOptions& options,
                const DeviceLimits& limits) {
  bool is_stale = !(problem.kernel() == kernel);
  problem.main.kernel = kernel;
  if (!options.candidates.empty()) {
    std::set<Shape> wanted(options.candidates.begin(), options.candidates.end());
    std::erase_if(problem.space, [&](const Config& config) { return !wanted.contains(config.block); });
    for (const Config& config : problem.space) wanted.erase(config.block);
    for (const Shape block : wanted) problem.space.push_back(problem.config_for(block));
    std::ranges::sort(problem.space);
    is_stale = is_stale || !wanted.empty();
  }
  for (const Shape block : options.compare) {
    if (std::ranges::count(problem.asked, block) > 0) continue;
    problem.asked.push_back(block);
    is_stale = true;
  }
  if (is_stale && problem.is_judged) settle_problem(problem, nullptr, limits, {});
  return problem;
}

}  // namespace

Problem problem_for(const Kernel& kernel, const RecommendOptions& options, const DeviceLimits& limits) {
  Problem problem = options.problem ? amended(*options.problem, kernel, options, limits)
                    : kernel.origin.job && options.variants.empty()
                        ? problem_of_job(kernel, options, limits)
                        : problem_of_kernel(kernel, options, limits);
  std::ranges::copy(options.refused, std::back_inserter(problem.refused));
  std::ranges::stable_sort(problem.refused, {}, config_of);
  return problem;
}

Assessor::Assessor(const Model& model, Problem problem, std::optional<Extent> full_extent)
    : predictor_(&predictor_of(model)),
      limits_(&model.device.limits),
      problem_(std::move(problem)),
      full_extent_(full_extent) {}

std::shared_ptr<const TracedKernel> Assessor::traced_at(const Config& config) const {
  const Kernel* kernel = problem_.kernel_at(config);
  if (kernel == &problem_.kernel() && problem_.disassembling.valid()) problem_.disassembling.wait();
  std::optional<LaunchSetting> setting;
  if (problem_.is_judged)
    setting = {problem_.layout, problem_.assumed_reference.value_or(problem_.reference.value_or(config)),
               problem_.pinned_sides, problem_.asked};
  if (setting && !problem_.builds.empty() && problem_.compiles_each_block) {
    setting->pinned_sides = {config.block.x, config.block.y, config.block.z};
    return std::make_shared<TracedKernel>(*predictor_, *limits_, *kernel, setting);
  }
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const TracedKernel>& traced = traced_[kernel];
  if (!traced) traced = std::make_shared<TracedKernel>(*predictor_, *limits_, *kernel, setting);
  return traced;
}

std::vector<Prediction> Assessor::predict(std::span<const Config> configs) const {
  std::map<const Kernel*, std::vector<std::size_t>> by_build;
  for (std::size_t at = 0; at < configs.size(); ++at) by_build[problem_.kernel_at(configs[at])].push_back(at);
  std::vector<Prediction> predictions(configs.size());
  parallel_for(by_build.size(), [&](std::size_t build) {
    const std::vector<std::size_t>& places =
        std::next(by_build.begin(), static_cast<std::ptrdiff_t>(build))->second;
    std::vector<Config> own;
    own.reserve(places.size());
    for (const std::size_t at : places) own.push_back(configs[at]);
    for (std::size_t next = 0; Prediction & prediction : traced_at(own.front())->predict(own))
      predictions[places[next++]] = std::move(prediction);
  });
  if (!full_extent_) return predictions;
  const double scale =
      static_cast<double>(extent().size()) / static_cast<double>(problem_.kernel().extent.size());
  const double launch_us = predictor_->rates.launch_us;
  for (Prediction& prediction : predictions) {
    prediction.grid = grid_of(problem_.kernel().rule, extent(), config_of(prediction));
    prediction.time_us = launch_us + scale * (prediction.time_us - launch_us);
  }
  return predictions;
}

bool Assessor::judge_promising(const Assessment& assessment) {
  constexpr double kLeastPromise = 1.05;
  constexpr std::size_t kMostJudged = 3;
  if (assessment.predictions.empty() || !(problem_.reference || problem_.assumed_reference)) return false;
  const double proven_us = std::ranges::min(assessment.predictions, {}, &Prediction::time_us).time_us;
  std::vector<Prediction> promising;
  std::ranges::copy_if(assessment.unproven, std::back_inserter(promising), [&](const Prediction& one) {
    const Code code = problem_.why_unproven(config_of(one)).value().code;
    return kLeastPromise * one.time_us < proven_us &&
           (code == Code::too_long_to_check || code == Code::not_checked) &&
           with_sides(one.block, problem_.pinned_sides) == one.block;
  });
  // Powers of two line up with the reference soonest, so they are the cheapest to compare.
  std::ranges::sort(promising, {}, [](const Prediction& one) {
    return std::pair(!is_power_of_two(one.block), one.time_us);
  });
  std::vector<Config> configs;
  std::ranges::transform(std::span(promising).first(std::min(promising.size(), kMostJudged)),
                         std::back_inserter(configs), config_of);
  if (!configs.empty()) judge_again(problem_, configs);
  return !configs.empty();
}

Assessment Assessor::assess(std::span<const Config> configs) const {
  // What the device refuses at the extent asked about comes first, whatever the kernel.
  const ConfigSpace fitting =
      full_extent_
          ? split_launchable(*limits_, Kernel{.extent = extent(), .rule = problem_.kernel().rule}, configs)
          : ConfigSpace{{configs.begin(), configs.end()}};
  ConfigSpace space = split_launchable(*limits_, problem_, fitting.legal);
  Assessment all{.refused = fitting.refused};
  std::ranges::move(space.refused, std::back_inserter(all.refused));
  std::erase_if(space.legal, [&](const Config& config) {
    std::optional<Refusal> open = problem_.why_unproven(config);
    if (open) all.refused.push_back(std::move(*open));
    if (!open) return false;
    const Code cause = all.refused.back().code;
    if (!is_warp_multiple(config.block) || !(cause == Code::not_checked || may_well_be_right(cause)))
      return true;
    const bool was_run = cause != Code::not_checked && cause != Code::too_long_to_check &&
                         (cause != Code::not_followed || problem_.kernel().resources.barriers == 0);
    // With barriers, each size of block needs a trace of its own.
    return !was_run && (!is_power_of_two(config.block) ||
                        (problem_.kernel().resources.barriers > 0 &&
                         distance(config.block, problem_.judged_by().block) > kFarthestUnchecked));
  });
  for (Prediction& prediction : predict(space.legal)) {
    const bool is_proven = !problem_.is_judged || problem_.proved.contains(config_of(prediction));
    (is_proven ? all.predictions : all.unproven).push_back(std::move(prediction));
  }
  return all;
}

}  // namespace ubench
