#include "ubench/search/variant_forecast.hpp"

#include <cmath>
#include <set>

#include "ubench/analysis/known_values.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/passes/fixed_values.hpp"
#include "ubench/predict/variant_code.hpp"

namespace ubench {
namespace {

/// A smaller predicted gain is too often the model's own error.
constexpr double kClearPredictedGain = 1.02;
constexpr std::size_t kAssembledCodes = 4;
constexpr std::size_t kTracedCodes = 2;
/// The remapped launches to which other changes are added.
constexpr std::size_t kCombinedRemaps = 4;
/// The gain of specialised code, or of interleaved loops, is the ratio of two traces, each with its own
/// error.
constexpr double kClearTracedGain = 1.1;
constexpr std::size_t kAssembledSpecialisedCodes = 2;

/// A remapped launch may be traced over another box of threads than the launch as it is written. This is the
/// factor by which the two traces differ at the shipped block.
double as_written_over_remapped(const TracedKernel& traced, const Config& remapped) {
  const Config shipped = remapped.as_written();
  const Config same = shipped.with({.remap = Remap{shipped.block, shipped.block}});
  return traced.time_us(shipped) / traced.time_us(same);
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

/// The fastest of these that is proved and clearly faster than `best`, once the code of the likeliest is
/// built.
std::optional<Prediction> leader_of(VariantForecast& forecast, VariantSpace& space,
                                    std::vector<Prediction> guesses, const Prediction& best,
                                    std::size_t codes) {
  guesses = clear_winners(std::move(guesses), best);
  std::erase_if(guesses, [&](const Prediction& one) { return !space.verdict(config_of(one)).is_proved(); });
  const std::vector<Config> built = space.build(forecast.with_leading_codes(guesses, codes));
  std::vector<Prediction> leaders = clear_winners(forecast.predict(built), best);
  if (!leaders.empty() && forecast.interleaves_loops(config_of(leaders.front()))) {
    forecast.hold_to_own_code(leaders);
    std::erase_if(leaders, [&](const Prediction& one) {
      return forecast.interleaves_loops(config_of(one)) && one.time_us * kClearTracedGain > best.time_us;
    });
    std::ranges::stable_sort(leaders, {}, &Prediction::time_us);
  }
  return leaders.empty() ? std::nullopt : std::optional(leaders.front());
}

/// To its values and its block alone, since the model sees no effect of alignment or of `.reqntid`.
std::optional<Config> plainly_specialised(VariantSpace& space, const Config& config) {
  for (const Config& form : space.variants_of(config, std::array{&kSpecialise})) {
    const Specialisation& known = form.settings.variant.specialised.value();
    if (known.aligned.empty() && !known.requires_block) return form;
  }
  return std::nullopt;
}

bool is_division_or_root(const ptx::Instruction& one) {
  using enum ptx::Opcode;
  return one.is({div, rem, rcp, sqrt}) && !one.is_approximate();
}

/// Whether a division gets a constant divisor, or a root a constant operand. What else folds is too cheap for
/// the model to tell.
bool saves_costly_work(const KernelInfo& code, const Specialisation& fixed) {
  const KernelInfo specialised(with_fixed_values(code, fixed, {}));
  const ptx::KnownValues known(specialised);
  return std::ranges::any_of(specialised.function().instructions, [&](const ptx::Instruction& one) {
    return is_division_or_root(one) && one.inputs.back().is_register() && known.of(one.inputs.back());
  });
}

/// The fastest specialised variant that is clearly faster than `general`. Its code has the block in it, and
/// costs a trace of its own, so all are made from the launch that `general` is made from.
std::optional<Prediction> specialised_leader(VariantForecast& forecast, VariantSpace& space,
                                             const Prediction& general, std::vector<Config> remapped) {
  const double wanted_us = general.time_us / kClearTracedGain;
  const Config start = config_of(general);
  const Config launch = start.as_written();
  const KernelInfo& code = space.rewriter(launch).code();
  if (std::ranges::none_of(code.function().instructions, is_division_or_root) ||
      forecast.memory_bound_us(start) > wanted_us)
    return std::nullopt;
  const std::optional<Config> alone = plainly_specialised(space, launch);
  if (!alone || !space.verdict(*alone).is_proved() ||
      !saves_costly_work(code, alone->settings.variant.specialised.value()) ||
      !forecast.trace_specialised(*alone))
    return std::nullopt;
  const std::vector<Prediction> simple = forecast.predict({&*alone, 1});
  if (simple.empty()) return std::nullopt;

  std::vector<Config> combined = space.variants_of(*alone);
  if (start.settings.variant.remap) remapped.push_back(start);
  for (const Config& other : remapped) {
    if (other.as_written() != launch) continue;
    if (const std::optional<Config> both = plainly_specialised(space, other)) combined.push_back(*both);
  }
  Prediction to_beat = simple.front();
  to_beat.time_us = std::min(to_beat.time_us, wanted_us * kClearPredictedGain);
  const Prediction leader =
      leader_of(forecast, space, forecast.predict(combined), to_beat, kAssembledSpecialisedCodes)
          .value_or(simple.front());
  return leader.time_us <= wanted_us ? std::optional(leader) : std::nullopt;
}

}  // namespace

double VariantForecast::memory_bound_us(const Config& config) {
  const TracedKernel& traced = *basis_of(config).traced;
  const Amounts<Limiter> alone_us = traced.time(traced.demands(config)).alone_us;
  return std::max({alone_us[Limiter::launch], alone_us[Limiter::dram], alone_us[Limiter::l2],
                   alone_us[Limiter::atomics]});
}

bool VariantForecast::trace_specialised(const Config& config) {
  if (space_->build({&config, 1}).empty()) return false;
  const Config launch = config.as_written();
  const std::array kernels{predictor_->problem().kernel_at(launch), &space_->built(config)->kernel};
  std::array<std::shared_ptr<const TracedKernel>, 2> apart;
  parallel_for(apart.size(), [&](std::size_t index) {
    apart.at(index) = predictor_->traced_apart(*kernels.at(index), launch);
    apart.at(index)->trace();
  });
  const auto& [general, specialised] = apart;
  // Work that one trace misses would count as a gain or a loss.
  const std::set<Diagnostic>& warnings = general->trace().warnings;
  if (warnings.contains(TraceNote::trace_cut_short) ||
      !std::ranges::includes(warnings, specialised->trace().warnings))
    return false;
  const auto time_us = [&](const TracedKernel& traced) { return traced.time_us(launch); };
  specialised_[launch] = {specialised, time_us(*basis_of(launch).traced) / time_us(*general)};
  return true;
}

bool VariantForecast::interleaves_loops(const Config& config) {
  return config.settings.variant.coarsening == Coarsening::unrolled &&
         !space_->rewriter(config).code().control_flow().loops.empty();
}

void VariantForecast::hold_to_own_code(std::vector<Prediction>& leaders) {
  std::set<Config> codes;
  std::erase_if(leaders, [&](const Prediction& one) {
    const Config config = config_of(one);
    return interleaves_loops(config) &&
           (codes.size() == kTracedCodes || !codes.insert(space_->code_key(config)).second);
  });
  std::vector<Prediction*> checked;
  std::vector<Launch> launches;
  for (Prediction& one : leaders) {
    const Config config = config_of(one);
    if (!interleaves_loops(config)) continue;
    checked.push_back(&one);
    launches.push_back(resolve(space_->built(config)->kernel, config));
    launches.push_back(resolve(predictor_->problem(), config.as_written()));
  }
  std::vector<double> times_us(launches.size());
  parallel_for(launches.size(),
               [&](std::size_t at) { times_us[at] = predictor_->time_of_code(launches[at]); });
  for (std::size_t at = 0; Prediction * one : checked) {
    const Config launch = config_of(*one).as_written();
    const TracedKernel& traced = *basis_of(launch).traced;
    const double own_us = traced.time_us(launch) * times_us[at] / times_us[at + 1];
    one->time_us = std::max(one->time_us, own_us);
    at += 2;
  }
}

VariantForecast::Basis& VariantForecast::basis_of(const Config& config) {
  if (const auto found = specialised_.find(config.as_written());
      found != specialised_.end() && config.settings.variant.specialised)
    return found->second;
  Basis& basis = general_[predictor_->problem().kernel_at(config)];
  if (!basis.traced) basis.traced = predictor_->traced_at(config.as_written());
  return basis;
}

std::vector<Prediction> VariantForecast::predict(std::span<const Config> configs) {
  struct Task {
    const Config* config;
    const TracedKernel* traced;
    VariantCode code;
    double scale;
  };
  std::vector<Task> tasks;
  for (const Config& config : configs) {
    auto& [traced, scale, remap_scale] = basis_of(config);
    const Kernel* kernel = &traced->kernel();
    const Rewriter& rewriter = space_->rewriter(config);
    const Variant& variant = config.settings.variant;
    const BuiltKernel* built = space_->built(config);
    const Assembled assembled =
        built != nullptr ? Assembled{built->kernel.resources.registers, built->kernel.resources.local_bytes}
                         : expected_of_ptxas(rewriter, kernel->resources, variant);
    if (!can_launch(traced->limits(), *kernel, config, assembled)) continue;
    if (variant.remap && !remap_scale) remap_scale = as_written_over_remapped(*traced, config);
    tasks.push_back({&config, traced.get(), variant_code(rewriter, kernel->resources, variant, assembled),
                     scale * (variant.remap ? *remap_scale : 1)});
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
    if (&one == &ranking.front() || is_round(one.block) || problem.is_shipped(config))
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
  std::optional<Prediction> leader = leader_of(forecast, space, std::move(guesses), best, kAssembledCodes);
  if (auto faster = problem.kernel().ptx.empty()
                        ? std::nullopt
                        : specialised_leader(forecast, space, leader.value_or(best), remapped))
    leader = std::move(faster);
  if (!leader) return std::nullopt;
  return space.offer(config_of(*leader), leader->time_us, best.time_us);
}

}  // namespace ubench
