#include "ubench/tune/variant_trials.hpp"

#include "geometry/shape.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/sweep/variant_pass.hpp"

namespace ubench {
namespace {

constexpr std::size_t kLeadingShapes = 2;
constexpr std::size_t kTrialSamples = 4;
/// Past this a launch varies too little for luck to matter, and timing it again takes seconds.
constexpr double kLongKernelUs = 10'000;
constexpr std::size_t kFinalists = 6;
constexpr std::size_t kPlanFinalists = 4;
/// Less is not worth an edit, and may not carry over to another card.
constexpr double kClearGain = 1.02;
/// Of the time, what a variant with no edit to paste must save over one that has.
constexpr double kWorthOfEdit = 0.005;

}  // namespace

VariantTrials::VariantTrials(const SearchSpace& shapes, const KernelJob& job,
                             std::vector<RankedShape> ranking)
    : shapes_(&shapes),
      ranking_(std::move(ranking)),
      space_(shapes.problem, shapes.bench.device().limits, &job),
      is_for_plan_(job.is_for_plan) {}

std::vector<Config> VariantTrials::starting_points() {
  const Problem& problem = shapes_->problem;
  std::set<Config> points;
  for (std::size_t place = 0; const RankedShape& shape : ranking_) {
    const bool is_wanted = place++ < kLeadingShapes || is_round(shape.block) ||
                           problem.is_shipped(config_of(shape)) ||
                           std::ranges::count(problem.asked, shape.block) > 0;
    if (is_wanted && shapes_->bench.is_right(config_of(shape))) points.insert(config_of(shape));
  }
  for (const Config& config : shapes_->configs) {
    if (is_round(config.block) && !shapes_->bench.failure(config) && !problem.why_unproven(config) &&
        std::ranges::binary_search(problem.space, config))
      points.insert(config);
  }
  // A remapped launch is as fast, and needs no proof where it keeps the warps.
  for (const Config& config :
       is_for_plan_ ? space_.variants_of(problem.reference.value()) : std::vector<Config>{}) {
    const std::optional<Remap>& remap = config.settings.variant.remap;
    if (remap && keeps_warps(remap->shipped, remap->block)) points.erase(problem.config_for(remap->block));
  }
  return {points.begin(), points.end()};
}

std::vector<Config> VariantTrials::load(std::span<const Config> configs) {
  std::vector<Config> launchable = space_.build(configs);
  std::vector<Binary> binaries;
  for (const Config& config : launchable) {
    const Config key = space_.code_key(config);
    if (key.settings.variant.empty() || !loaded_.insert(key).second) continue;
    const BuiltKernel& built = *space_.built(config);
    binaries.push_back({shapes_->problem.compiles_each_block ? std::optional(key.block) : std::nullopt,
                        built.kernel.entry, built.image, key.settings});
  }
  if (!binaries.empty()) shapes_->bench.add(binaries);
  return launchable;
}

std::optional<double> VariantTrials::try_out(const Config& config) {
  Supervisor& bench = shapes_->bench;
  if (const auto known = timings_.find(config); known != timings_.end() && bench.is_right(config))
    return known->second.time_us();
  tried_.insert(config);
  bench.verify_configs({&config, 1});
  if (!bench.is_right(config)) return std::nullopt;
  const KernelResources& resources = space_.built(config)->kernel.resources;
  VariantTiming timing{{config.block, {}, config.settings}, resources.registers, resources.local_bytes};
  for (const Sample& sample : bench.time_configs(std::vector(kTrialSamples, config)).samples) {
    if (!sample.failure) timing.samples_us.push_back(sample.time_us);
  }
  if (timing.samples_us.empty()) return std::nullopt;
  return (timings_[config] = std::move(timing)).time_us();
}

SamplingPlan VariantTrials::next_plan() {
  return {.seed = shapes_->plan.seed + ++passes_, .progress = shapes_->plan.progress};
}

void VariantTrials::time_all(std::vector<Config> configs) {
  std::erase_if(configs, [&](const Config& config) { return !tried_.insert(config).second; });
  if (configs.empty()) return;
  const Config best = config_of(ranking_.front());
  for (VariantTiming& timing : time_variants(shapes_->bench, space_, configs, best, next_plan())) {
    if (config_of(timing) != best) timings_[config_of(timing)] = std::move(timing);
  }
}

std::vector<Config> VariantTrials::leaders(std::size_t count, bool may_be_specialised) {
  std::vector<std::pair<double, Config>> all;
  all.reserve(timings_.size());
  for (const auto& [config, timing] : timings_) {
    if (may_be_specialised || !config.settings.variant.specialised)
      all.emplace_back(timing.time_us(), config);
  }
  std::ranges::sort(all);
  std::vector<Config> right;
  for (auto next = all.begin(); next != all.end() && right.size() < count; ++next) {
    shapes_->bench.verify_configs({&next->second, 1});
    if (shapes_->bench.is_right(next->second)) right.push_back(next->second);
  }
  return right;
}

/// As `time_variants` gives them.
std::vector<VariantTiming> VariantTrials::known_timings(std::span<const Config> configs,
                                                        const RankedShape& best) const {
  std::vector<VariantTiming> all =
      map_to_vector(configs, [&](const Config& config) { return timings_.at(config); });
  all.push_back({{best.block, {best.time_us}, best.settings}});
  return all;
}

std::vector<Config> VariantTrials::finalists() {
  std::vector<Config> ranked = leaders(is_for_plan_ ? timings_.size() : kFinalists);
  const std::vector<Config> general = leaders(1, false);
  if (!general.empty() && std::ranges::count(ranked, general.front()) == 0) ranked.push_back(general.front());
  // Beside the leaders come the fastest that is not specialised, and for a plan the fastest that has an edit,
  // and those that hold at any size. A plan takes each also with no limit on resident blocks, as it is wary
  // of a change of carve-out.
  std::vector<Config> chosen;
  std::set<std::tuple<int, bool, bool>> kinds;
  for (const Config& one : ranked) {
    const bool is_specialised = one.settings.variant.specialised.has_value();
    const bool is_limited = is_for_plan_ && one.settings.variant.resident_blocks > 0;
    const LaunchVerdict verdict = space_.verdict(one);
    const std::array is_of_kind{true, is_for_plan_ && !space_.why_no_edit(one),
                                is_for_plan_ && verdict.is_proved() && verdict.proof->holds_at_any_size};
    bool is_wanted = chosen.size() < (is_for_plan_ ? kPlanFinalists : kFinalists);
    for (int kind = 0; const bool is_of_it : is_of_kind) {
      is_wanted = (is_of_it && kinds.emplace(kind, is_specialised, is_limited).second) || is_wanted;
      ++kind;
    }
    if (is_wanted) chosen.push_back(one);
  }
  return chosen;
}

std::vector<VariantOffer> VariantTrials::finish() {
  const auto shipped = std::ranges::find(ranking_, shapes_->problem.reference, config_of);
  const RankedShape& best = is_for_plan_ && shipped != ranking_.end() ? *shipped : ranking_.front();
  const std::vector<Config> chosen = finalists();
  if (chosen.empty() || timings_.at(chosen.front()).time_us() > best.time_us) return {};
  const std::vector<VariantTiming> again =
      best.time_us > kLongKernelUs
          ? known_timings(chosen, best)
          : time_variants(shapes_->bench, space_, chosen, config_of(best),
                          {.seed = next_plan().seed, .least_samples = static_cast<int>(kFullSamples)});
  std::vector<VariantOffer> winners;
  const auto cost = [](const VariantOffer& offer) {
    return offer.time_us * (offer.why_no_edit ? 1 + kWorthOfEdit : 1) *
           (offer.config.settings.variant.specialised ? kClearGain : 1);
  };
  for (const VariantTiming& timing : std::span(again).first(again.empty() ? 0 : again.size() - 1)) {
    timings_[config_of(timing)] = timing;
    const bool is_clear =
        timing.time_us() * kClearGain <= std::min(best.time_us, again.back().time_us()) &&
        median_interval(timing.samples_us).high < median_interval(again.back().samples_us).low;
    if (is_clear) winners.push_back(space_.offer(config_of(timing), timing.time_us(), best.time_us));
  }
  std::ranges::stable_sort(winners, {}, cost);
  return winners;
}

std::vector<VariantTiming> VariantTrials::timings() const {
  std::vector<VariantTiming> all;
  for (const auto& [config, timing] : timings_) {
    if (!shapes_->bench.failure(config)) all.push_back(timing);
  }
  return all;
}

std::vector<Refusal> VariantTrials::refused() const {
  std::vector<Refusal> all;
  for (const Config& config : tried_) {
    if (const auto failure = shapes_->bench.failure(config); failure && gives_wrong_results(failure->reason))
      all.push_back(*failure);
  }
  return all;
}

}  // namespace ubench
