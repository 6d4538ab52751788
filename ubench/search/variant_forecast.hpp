#pragma once

#include "ubench/kernel/variant_space.hpp"
#include "ubench/search/answer.hpp"
#include "ubench/search/launch_predictor.hpp"

namespace ubench {

/// Predicts a problem's variants. Both arguments must outlive it.
class VariantForecast {
 public:
  VariantForecast(const LaunchPredictor& predictor, VariantSpace& space)
      : predictor_(&predictor), space_(&space) {}

  /// Fastest first, without those that cannot be launched. Until a variant is built, its registers are a
  /// guess.
  std::vector<Prediction> predict(std::span<const Config> configs);
  /// Those of all the variants that make one change to one of these launches.
  std::vector<Prediction> predict_variants_of(std::span<const Config> launches);
  /// Those of `predictions` that need none but their first `count` codes.
  std::vector<Config> with_leading_codes(std::span<const Prediction> predictions, std::size_t count) const;

 private:
  const LaunchPredictor* predictor_;
  VariantSpace* space_;
  std::map<const Kernel*, std::shared_ptr<const TracedKernel>> traced_;
  std::optional<double> remap_scale_;  ///< Only the shipped launch is remapped.
};

/// The variant of one of `ranking` that is predicted to be clearly faster than the first, if there is one.
std::optional<VariantOffer> recommend_variant(const LaunchPredictor& predictor, const KernelJob& job,
                                              std::span<const LaunchResult> ranking);

}  // namespace ubench
