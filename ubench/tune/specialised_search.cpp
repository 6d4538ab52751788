// The search among specialised variants. A trace of the kernel as it is written does not foresee them, so it
// climbs by timings alone.

#include "ubench/tune/variant_trials.hpp"

namespace ubench {
namespace {

constexpr std::size_t kSpecialisedLeaders = 3;
/// Past this gain, what limited the kernel is gone, and another schedule may now be the best.
constexpr double kNewLimiterGain = 1.04;
/// What a form must gain for each thing more that it assumes.
constexpr double kCostOfAlignment = 1.005;
constexpr double kCostOfConstants = 1.02;
constexpr double kCostOfRaceFreedom = 1.02;

double cost_of(const Specialisation& known) {
  const auto is_constant = [](const FixedValue& value) { return !value.field.variable.empty(); };
  return (known.aligned.empty() ? 1 : kCostOfAlignment) * (known.reorders_accesses ? kCostOfRaceFreedom : 1) *
         (std::ranges::any_of(known.values, is_constant) ? kCostOfConstants : 1);
}

class Climber {
 public:
  explicit Climber(VariantTrials& trials) : trials_(&trials) {}

  /// The fastest of them. Once the time is up, only the first is tried.
  std::optional<Config> fastest_of(std::span<const Config> configs) {
    std::optional<Config> best;
    double least = 0;
    for (const Config& config : trials_->load(configs)) {
      if (best && !has_time()) break;
      const std::optional<double> time_us = trials_->try_out(config);
      const std::optional<Specialisation>& known = config.settings.variant.specialised;
      const double cost = time_us.value_or(0) * (known ? cost_of(*known) : 1);
      if (!time_us || (best && cost >= least)) continue;
      best = config;
      least = cost;
    }
    return best;
  }

  std::vector<Config> with(const Transform& transform, const Config& from) {
    return trials_->space().variants_of(from, std::array{&transform});
  }

  bool has_time() const { return trials_->shapes().plan.progress(1); }

 private:
  VariantTrials* trials_;
};

/// Small factors, as the best is seldom far from them.
bool is_usual_coarsening(const Config& config) {
  const Variant& variant = config.settings.variant;
  return variant.coarsening == Coarsening::unrolled ? variant.factor <= 4 : variant.factor == 4;
}

bool is_like(const Config& config, const Specialisation& form) {
  const Specialisation& own = config.settings.variant.specialised.value();
  return own.aligned == form.aligned && own.values == form.values &&
         (own.reorders_accesses ? form.reorders_accesses
                                : !form.reorders_accesses || !keeps_lock_step(config.settings.variant)) &&
         (own.requires_block == form.requires_block || config.settings.variant.remap);
}

}  // namespace

std::optional<Config> specialise_launch(VariantTrials& trials, const Config& launch) {
  Climber climber(trials);
  std::vector<Config> forms = climber.with(kSpecialise, launch);
  // The one that is told most is the likeliest.
  std::ranges::stable_sort(forms, std::greater{}, [](const Config& config) {
    const Specialisation& known = config.settings.variant.specialised.value();
    return std::tuple(known.values.size(), known.aligned.size(), known.requires_block);
  });
  return climber.fastest_of(forms);
}

void specialise_leaders(VariantTrials& trials, const Config& specialised, double as_written_us) {
  Climber climber(trials);
  std::vector<Config> configs;
  const auto add = [&](const std::vector<Config>& more, const auto& is_wanted) {
    std::ranges::copy_if(more, std::back_inserter(configs), is_wanted);
  };
  const auto any = [](const Config&) { return true; };
  std::vector<Config> leaders = trials.leaders(kSpecialisedLeaders, false);
  leaders.push_back(config_of(trials.ranking().front()));
  for (const Config& leader : leaders)
    add(climber.with(kSpecialise, leader),
        [&](const Config& one) { return is_like(one, specialised.settings.variant.specialised.value()); });
  add(climber.with(kRegisterCap, specialised), any);
  if (as_written_us > kNewLimiterGain * trials.try_out(specialised).value_or(as_written_us))
    add(climber.with(kCoarsen, specialised), is_usual_coarsening);
  climber.fastest_of(configs);
  if (!climber.has_time()) return;

  configs.clear();
  for (const Config& best : trials.leaders(1)) {
    Variant general = best.settings.variant;
    general.specialised.reset();
    add(climber.with(kSpecialise, best.with(general)), any);
    add(climber.with(kRegisterCap, best), any);
    add(climber.with(kPrefetch, best), any);
  }
  climber.fastest_of(configs);
}

}  // namespace ubench
