// Changes between launches. One launch cannot show what they gain, so they are timed in runs of launches.

#include "ubench/base/statistics.hpp"
#include "ubench/tune/variant_trials.hpp"

namespace ubench {
namespace {

constexpr std::size_t kRunSamples = 3;
/// A run takes about this long, within these counts of launches, which are even so that both directions
/// count.
constexpr double kRunUs = 4000;
constexpr int kFewestPairs = 2;
constexpr int kMostPairs = 12;

/// Overlap saves 1 to 2 µs on an H100, which is under 1% of a longer kernel. Less than the least is noise.
constexpr double kLongestOverlappedUs = 200;
constexpr double kLeastGapUs = 0.3;
constexpr double kLargestGapUs = 2;
/// L2 fills in some 20 µs, so a much shorter kernel's data fits, and a much longer one gains nothing by
/// order.
constexpr double kShortestEvictingUs = 10;
constexpr double kLongestAlternatedUs = 1000;
constexpr double kLongestStreamedUs = 10'000;
constexpr double kClearCacheGain = 1.02;

class RunTimer {
 public:
  explicit RunTimer(VariantTrials& trials) : trials_(&trials) {}

  /// For a launch in a run of them, by config. One that cannot be built, or is wrong, has none.
  std::map<Config, double> times_us(std::span<const Config> wanted, double each_us) const try {
    Supervisor& bench = trials_->shapes().bench;
    std::vector<Config> configs = trials_->load(wanted);
    bench.verify_configs(configs);
    std::erase_if(configs, [&](const Config& config) { return !bench.is_right(config); });
    std::vector<Config> rounds;
    for (std::size_t round = 0; round < kRunSamples; ++round)
      rounds.insert(rounds.end(), configs.begin(), configs.end());
    const int pairs = std::clamp(static_cast<int>(kRunUs / each_us / 2), kFewestPairs, kMostPairs);
    std::map<Config, std::vector<double>> samples_us;
    for (auto config = rounds.begin(); const Sample& sample : bench.time_runs(rounds, 2 * pairs).samples) {
      if (!sample.failure) samples_us[*config].push_back(sample.time_us);
      ++config;
    }
    std::map<Config, double> medians;
    for (const auto& [config, samples] : samples_us) medians[config] = median(samples);
    return medians;
  } catch (const NoGpuError&) {
    throw;
  } catch (const Error&) {
    return {};  // It does not survive being run on its own output.
  }

  /// With the one of these changes that gains most, if any clearly does.
  std::optional<VariantOffer> best_with(const VariantOffer& base, Transforms transforms) const {
    std::vector<Config> configs = trials_->space().variants_of(base.config, transforms);
    if (configs.empty()) return std::nullopt;
    configs.push_back(base.config);
    const std::map<Config, double> times = times_us(configs, base.time_us);
    if (!times.contains(base.config)) return std::nullopt;
    const auto best = std::ranges::min_element(times, {}, [](const auto& entry) { return entry.second; });
    const double gain = times.at(base.config) / best->second;
    if (gain < kClearCacheGain) return std::nullopt;
    VariantOffer offer = trials_->space().offer(best->first, base.time_us / gain, base.time_us * base.gain);
    offer.cache_gain = base.cache_gain * gain;
    return offer;
  }

 private:
  VariantTrials* trials_;
};

/// The fastest, and the fastest that can alternate.
std::vector<VariantOffer> with_warm_cache(const RunTimer& timer, std::span<const VariantOffer> offers,
                                          const ProgramContext& context) {
  std::vector<VariantOffer> found;
  const double time_us = offers.front().time_us;
  std::vector<const Transform*> transforms;
  if (time_us < kLongestAlternatedUs) transforms.push_back(&kAlternate);
  // The next kernel misses what is evicted first, and a run shows that only of a kernel that follows itself.
  if (time_us < kLongestStreamedUs && context.follows_itself()) transforms.push_back(&kStream);
  const auto in_order = std::ranges::find_if(offers, [](const VariantOffer& offer) {
    return offer.config.settings.variant.coarsening != Coarsening::strided;
  });
  for (auto base = offers.begin(); base != offers.end() && time_us >= kShortestEvictingUs; ++base) {
    if (base != offers.begin() && base != in_order) continue;
    if (const std::optional<VariantOffer> first = timer.best_with(*base, transforms))
      found.push_back(timer.best_with(*first, transforms).value_or(*first));
  }
  return found;
}

std::vector<VariantOffer> overlapped(VariantTrials& trials, std::span<const VariantOffer> offers,
                                     RunTimes& shipped) {
  std::vector<std::pair<const VariantOffer*, Config>> pairs;
  std::vector<Config> configs;
  for (const VariantOffer& base : offers) {
    if (base.time_us > kLongestOverlappedUs) continue;
    configs.push_back(base.config);
    for (const Config& config : trials.space().variants_of(base.config, std::array{&kOverlap}))
      pairs.emplace_back(&base, configs.emplace_back(config));
  }
  if (pairs.empty()) return {};
  const std::map<Config, double> times = RunTimer(trials).times_us(configs, offers.front().time_us);
  const Config& reference = trials.shapes().problem.reference.value();
  if (times.contains(reference)) shipped.plain_us = times.at(reference);
  std::vector<VariantOffer> found;
  for (const auto& [base, config] : pairs) {
    if (!times.contains(config) || !times.contains(base->config)) continue;
    const double saved_us = times.at(base->config) - times.at(config);
    if (base->config == reference) shipped.overlapped_us = times.at(config);
    if (saved_us < kLeastGapUs) continue;
    VariantOffer& offer =
        found.emplace_back(trials.space().offer(config, base->time_us, base->time_us * base->gain));
    offer.cache_gain = base->cache_gain;
    offer.gap_saved_us = std::min(saved_us, kLargestGapUs);
  }
  return found;
}

}  // namespace

std::vector<VariantOffer> search_sequences(VariantTrials& trials, std::vector<VariantOffer> offers,
                                           const ProgramContext& context, RunTimes& shipped) {
  if (!context.is_on_stream) return {};
  const auto own = std::ranges::find(trials.ranking(), trials.shapes().problem.reference, config_of);
  if (own == trials.ranking().end()) return {};
  if (const RankedShape& best = trials.ranking().front(); best.time_us * kClearCacheGain < own->time_us)
    offers.push_back(trials.space().offer(config_of(best), best.time_us, own->time_us));
  offers.push_back(trials.space().offer(config_of(*own), own->time_us, own->time_us));
  std::ranges::stable_sort(offers, {}, &VariantOffer::time_us);
  std::vector<VariantOffer> found = with_warm_cache(RunTimer(trials), offers, context);
  offers.insert(offers.end(), found.begin(), found.end());
  if (context.chained_share > 0)
    std::ranges::move(overlapped(trials, offers, shipped), std::back_inserter(found));
  return found;
}

}  // namespace ubench
