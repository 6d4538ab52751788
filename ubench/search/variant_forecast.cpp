#include "ubench/search/variant_forecast.hpp"

#include <cmath>
#include <set>

#include "ubench/base/parallel.hpp"
#include "ubench/predict/variant_code.hpp"

namespace ubench {
namespace {

/// A smaller predicted gain is too often the model's own error.
constexpr double kClearPredictedGain = 1.02;
constexpr std::size_t kAssembledCodes = 4;
/// The remapped launches to which other changes are added.
constexpr std::size_t kCombinedRemaps = 4;

/// A remapped launch may be traced over another box of threads than the launch as it is written. This is the
/// factor by which the two traces differ at the shipped block.
double as_written_over_remapped(const TracedKernel& traced, const Config& remapped) {
  const Config shipped = remapped.as_written();
  const Config same = shipped.with({.remap = Remap{shipped.block, shipped.block}});
  return traced.time(traced.demands(shipped)).time_us / traced.time(traced.demands(same)).time_us;
}

/// Of thousands of variants, the one that looks best is likely to be one that the model flatters, and more so
/// the more it is coarsened. The margin was chosen on the probes.
std::vector<Prediction> clear_winners(std::vector<Prediction> variants, const Prediction& best) {
  constexpr double kMarginPerDoubling = 0.01;
  for (Prediction& one : variants)
    one.time_us *= 1 + kMarginPerDoubling * std::log2(one.settings.variant.factor);
  std::erase_if(variants,
                [&](const Prediction& one) { return one.time_us * kClearPredictedGain > best.time_us; });
  std::ranges::stable_sort(variants, {}, &Prediction::time_us);
  return variants;
}

}  // namespace

std::vector<Prediction> VariantForecast::predict(std::span<const Config> configs) {
  struct Task {
    const Config* config;
    const TracedKernel* traced;
    VariantCode code;
    double scale;
  };
  std::vector<Task> tasks;
  for (const Config& config : configs) {
    const Kernel* kernel = predictor_->problem().kernel_at(config);
    std::shared_ptr<const TracedKernel>& traced = traced_[kernel];
    if (!traced) traced = predictor_->traced_at(config.as_written());
    const Rewriter& rewriter = space_->rewriter(config);
    const Variant& variant = config.settings.variant;
    const BuiltKernel* built = space_->built(config);
    const Assembled assembled =
        built != nullptr ? Assembled{built->kernel.resources.registers, built->kernel.resources.local_bytes}
                         : expected_of_ptxas(rewriter, kernel->resources, variant);
    if (!can_launch(traced->limits(), *kernel, config, assembled)) continue;
    if (variant.remap && !remap_scale_) remap_scale_ = as_written_over_remapped(*traced, config);
    tasks.push_back({&config, traced.get(), variant_code(rewriter, kernel->resources, variant, assembled),
                     variant.remap ? *remap_scale_ : 1});
  }
  std::vector<Prediction> predictions(tasks.size());
  parallel_for(tasks.size(), [&](std::size_t index) {
    const auto& [config, traced, code, scale] = tasks[index];
    predictions[index] = traced->prediction(*config, traced->demands(*config, code));
    predictions[index].time_us *= scale;
  });
  std::ranges::stable_sort(predictions, {}, &Prediction::time_us);
  return predictions;
}

std::vector<Prediction> VariantForecast::predict_variants_of(std::span<const Config> launches) {
  std::vector<Config> configs;
  for (const Config& launch : launches)
    std::ranges::move(space_->variants_of(launch), std::back_inserter(configs));
  return predict(configs);
}

std::vector<Config> VariantForecast::with_leading_codes(std::span<const Prediction> predictions,
                                                        std::size_t count) const {
  std::set<Config> codes;
  std::vector<Config> configs;
  for (const Prediction& prediction : predictions) {
    const Config code = space_->code_key(config_of(prediction));
    if (codes.size() < count && !code.settings.variant.empty()) codes.insert(code);
    if (codes.contains(code) || code.settings.variant.empty()) configs.push_back(config_of(prediction));
  }
  return configs;
}

std::optional<VariantOffer> recommend_variant(const LaunchPredictor& predictor, const KernelJob& job,
                                              std::span<const LaunchResult> ranking) {
  const Problem& problem = predictor.problem();
  const Prediction& best = *ranking.front().prediction;
  std::vector<Config> launches;
  for (const LaunchResult& one : ranking) {
    const Config config = config_of(one);
    if (&one == &ranking.front() || is_round(one.block) || config == problem.reference ||
        config == problem.assumed_reference)
      launches.push_back(config);
  }
  VariantSpace space(problem, predictor.limits(), &job);
  VariantForecast forecast(predictor, space);
  std::vector<Prediction> guesses = forecast.predict_variants_of(launches);
  std::vector<Config> remapped;
  for (const Prediction& one : guesses) {
    if (one.settings.variant.remap && remapped.size() < kCombinedRemaps) remapped.push_back(config_of(one));
  }
  std::ranges::move(forecast.predict_variants_of(remapped), std::back_inserter(guesses));
  guesses = clear_winners(std::move(guesses), best);
  std::erase_if(guesses, [&](const Prediction& one) { return !space.verdict(config_of(one)).is_proved(); });
  const std::vector<Config> built = space.build(forecast.with_leading_codes(guesses, kAssembledCodes));
  const std::vector<Prediction> leaders = clear_winners(forecast.predict(built), best);
  if (leaders.empty()) return std::nullopt;
  return space.offer(config_of(leaders.front()), leaders.front().time_us, best.time_us);
}

}  // namespace ubench
