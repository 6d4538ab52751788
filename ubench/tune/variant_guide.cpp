#include "ubench/tune/variant_guide.hpp"

#include "ubench/base/map_to_vector.hpp"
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

}  // namespace

void guide_variants(const LaunchPredictor& predictor, VariantSpace& space, const VariantBench& bench,
                    std::size_t most) {
  VariantForecast forecast(predictor, space);
  std::map<Config, double> times_us = bench.as_written_us;
  std::vector<Prediction> predictions =
      predictor.predict(map_to_vector(times_us, [](const auto& entry) { return entry.first; }));
  std::vector<Config> wrong;
  std::size_t timed = 0;
  const auto add_variants_of = [&](std::span<const Config> launches, std::size_t codes) {
    const std::vector<Config> built =
        bench.load(forecast.with_leading_codes(forecast.predict_variants_of(launches), codes));
    std::ranges::move(forecast.predict(built), std::back_inserter(predictions));
  };
  const auto time_until = [&](std::size_t count) {
    Guide guide(predictor.problem().kernel(), predictions);
    for (const auto& [config, time_us] : times_us) guide.learn(config, time_us);
    for (const Config& config : wrong) guide.drop(config);
    for (; timed < count; ++timed) {
      if (!bench.progress(static_cast<double>(timed) / static_cast<double>(most)) && timed >= kLeastTimings)
        return;
      const std::optional<Config> next = guide.next();
      if (!next) return;
      const std::optional<double> time_us = bench.time_us(*next);
      time_us ? guide.learn(*next, times_us[*next] = *time_us) : guide.drop(wrong.emplace_back(*next));
    }
  };
  add_variants_of(bench.starting_points, kMostCodes);
  time_until(most - most / kCombinedPart);
  const Config leader =
      std::ranges::min_element(times_us, {}, [](const auto& entry) { return entry.second; })->first;
  if (!leader.settings.variant.empty()) add_variants_of({&leader, 1}, kMostCombinedCodes);
  time_until(most);
}

}  // namespace ubench
