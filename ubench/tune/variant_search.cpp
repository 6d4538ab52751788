#include "ubench/tune/variant_trials.hpp"

#include "geometry/occupancy.hpp"
#include "ubench/tune/variant_guide.hpp"

namespace ubench {
namespace {

/// A shape that is this much slower than the best, both as written and coarsened, has the wrong footprint.
constexpr double kHopeless = 1.75;
constexpr int kScreeningFactor = 8;
constexpr std::size_t kCombinedLeaders = 6;
constexpr std::size_t kPlanLeaders = 3;
/// Of the fastest, beside the round ones. An exhaustive search has timed thousands.
constexpr std::size_t kLearntShapes = 32;

void append(std::vector<Config>& all, const std::vector<Config>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

/// The starting points that come near the best, either as they are or with the cost of dispatch taken away.
std::vector<Config> screened(VariantTrials& trials) {
  std::vector<Config> launches;
  for (const Config& point : trials.starting_points()) {
    launches.push_back(point);
    const std::vector<Config> variants = trials.space().variants_of(point);
    const auto coarse = std::ranges::find_if(variants, [](const Config& config) {
      return config.settings.variant.coarsening == Coarsening::adjacent &&
             config.settings.variant.factor == kScreeningFactor;
    });
    if (coarse != variants.end()) launches.push_back(*coarse);
  }
  launches = trials.load(launches);
  const TimedBatch batch = trials.shapes().bench.time_configs(launches);
  std::set<Config> kept{config_of(trials.ranking().front())};
  for (std::size_t at = 0; const Sample& sample : batch.samples) {
    // However slow it is, it is the one that can be remapped.
    const Problem& problem = trials.shapes().problem;
    const bool is_shipped = problem.is_shipped(launches[at]);
    const bool is_named = std::ranges::count(problem.asked, launches[at].block) > 0;
    if (!sample.failure &&
        (is_named || is_shipped || sample.time_us < kHopeless * trials.ranking().front().time_us))
      kept.insert(launches[at].as_written());
    ++at;
  }
  return {kept.begin(), kept.end()};
}

bool is_persistent(const Config& config, VariantTrials& trials, const Config& from) {
  if (config.settings.variant.coarsening != Coarsening::strided) return false;
  const DeviceLimits& limits = trials.shapes().bench.device().limits;
  const Launch launch = resolve(trials.space().built(from)->kernel, config);
  const std::int64_t wave =
      std::int64_t{limits.sm_count} * occupancy(limits, launch.resources(), launch.block).blocks_per_sm;
  return launch.grid.blocks() <= wave && 2 * launch.grid.blocks() > wave;
}

/// A register cap changes the code in ways that the model cannot foresee. And a grid of one wave pays only
/// with the registers that it was sized for, so it is tried with each cap, and with each block that keeps the
/// warps.
std::vector<Config> capped_and_persistent(VariantTrials& trials) {
  const auto variants_of = [&](const Config& from) {
    std::vector<Config> some = trials.space().variants_of(from);
    std::erase_if(some, [&](const Config& one) {
      const Variant& added = one.settings.variant;
      const Variant& before = from.settings.variant;
      if (added.max_registers != before.max_registers) return before.remap.has_value();
      if (added.remap != before.remap) return !keeps_lock_step(added);
      return before.coarsening != Coarsening::none || !is_persistent(one, trials, from);
    });
    return some;
  };
  const std::vector<Config> single = trials.load(variants_of(trials.shapes().problem.reference.value()));
  std::set<Config> all(single.begin(), single.end());
  for (const Config& first : single) std::ranges::copy(variants_of(first), std::inserter(all, all.end()));
  return {all.begin(), all.end()};
}

}  // namespace

void search_all_variants(VariantTrials& trials) {
  std::vector<Config> configs;
  for (const Config& point : screened(trials)) append(configs, trials.space().variants_of(point));
  trials.time_all(trials.load(configs));
  for (int round = 0; round < 2; ++round) {
    std::set<Config> combined;
    for (const Config& leader : trials.leaders(kCombinedLeaders)) {
      const std::vector<Config> more = trials.space().variants_of(leader);
      combined.insert(more.begin(), more.end());
    }
    trials.time_all(trials.load(std::vector(combined.begin(), combined.end())));
  }
}

void search_variants_with_model(VariantTrials& trials, const LaunchPredictor& predictor, std::size_t most) {
  VariantBench bench{.starting_points = trials.starting_points(),
                     .load = [&](std::span<const Config> configs) { return trials.load(configs); },
                     .time_us = [&](const Config& config) { return trials.try_out(config); },
                     .progress = trials.shapes().plan.progress};
  for (const RankedShape& shape : trials.ranking()) {
    if (bench.as_written_us.size() < kLearntShapes || is_round(shape.block))
      bench.as_written_us[config_of(shape)] = shape.time_us;
  }
  if (trials.is_for_plan()) {
    bench.most_changes = 3;  // A remap, and the two that a launch as it is written can get.
    bench.extended_leaders = kPlanLeaders;
    bench.sure_trials = capped_and_persistent(trials);
    most += most / 2;
  }
  guide_variants(predictor, trials.space(), bench, most);
}

}  // namespace ubench
