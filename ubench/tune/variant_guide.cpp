#include "ubench/tune/variant_guide.hpp"

#include "ubench/tune/guide.hpp"

namespace ubench {
namespace {

/// Each takes a run of ptxas.
constexpr std::size_t kMostCodes = 16;
constexpr std::size_t kMostCombinedCodes = 6;
/// One timing in this many is kept for combinations.
constexpr std::size_t kCombinedPart = 5;
/// Once their code is made, the likeliest few are timed even if that overruns the budget.
constexpr std::size_t kLeastTimings = 3;

class GuidedVariants {
 public:
  GuidedVariants(const LaunchPredictor& predictor, VariantSpace& space, const VariantBench& bench,
                 std::size_t most)
      : predictor_(&predictor),
        space_(&space),
        bench_(&bench),
        forecast_(predictor, space),
        most_(most),
        times_us_(bench.as_written_us) {}

  void run() {
    std::vector<Config> known;
    known.reserve(times_us_.size());
    for (const auto& [config, time_us] : times_us_) known.push_back(config);
    predictions_ = predictor_->predict(known);
    add(forecast_.predict_variants_of(bench_->starting_points), kMostCodes);
    time_until(most_ - most_ / kCombinedPart);
    const Config leader =
        std::ranges::min_element(times_us_, {}, [](const auto& entry) { return entry.second; })->first;
    if (!leader.settings.variant.empty())
      add(forecast_.predict_variants_of({&leader, 1}), kMostCombinedCodes);
    time_until(most_);
  }

 private:
  void add(const std::vector<Prediction>& guesses, std::size_t codes) {
    std::ranges::move(forecast_.predict(bench_->load(forecast_.with_leading_codes(guesses, codes))),
                      std::back_inserter(predictions_));
  }

  void time_until(std::size_t count) {
    Guide guide(predictor_->problem().kernel(), predictions_);
    for (const auto& [config, time_us] : times_us_) guide.learn(config, time_us);
    for (const Config& config : wrong_) guide.drop(config);
    for (; timed_ < count; ++timed_) {
      if (!bench_->progress(static_cast<double>(timed_) / static_cast<double>(most_)) &&
          timed_ >= kLeastTimings)
        return;
      const std::optional<Config> next = guide.next();
      if (!next) return;
      if (const std::optional<double> time_us = bench_->time_us(*next)) {
        guide.learn(*next, times_us_[*next] = *time_us);
      } else {
        guide.drop(wrong_.emplace_back(*next));
      }
    }
  }

  const LaunchPredictor* predictor_;
  VariantSpace* space_;
  const VariantBench* bench_;
  VariantForecast forecast_;
  std::size_t most_;
  std::size_t timed_ = 0;
  std::vector<Prediction> predictions_;
  std::map<Config, double> times_us_;
  std::vector<Config> wrong_;
};

}  // namespace

void guide_variants(const LaunchPredictor& predictor, VariantSpace& space, const VariantBench& bench,
                    std::size_t most) {
  GuidedVariants(predictor, space, bench, most).run();
}

}  // namespace ubench
