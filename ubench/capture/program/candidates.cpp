#include "ubench/capture/program/candidates.hpp"

#include <set>

#include "geometry/occupancy.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/capture/program/sizes.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/kernel/variables.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/trace/influence.hpp"
#include "ubench/tune/supervisor.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostPlainCandidates = 3;
constexpr std::size_t kReplaySamples = 7;
/// Less is lost in the gaps between a program's launches, unless they follow one another directly.
constexpr double kLeastSavingUs = 1;
constexpr double kLeastChainedSavingUs = 0.2;
constexpr double kWorstLoss = 1.01;
/// Of its saving, what an entry is worth that holds at one size alone, and one that holds where its
/// conditions do.
constexpr double kWorthAtOneSize = 0.6;
constexpr double kWorthWithConditions = 0.95;
/// The kernels around it have another carve-out, and a replay does not pay for the change.
constexpr double kWorthWithCarveout = 0.6;
/// Other values need other code, and `__constant__` ones are costly to check.
constexpr double kWorthSpecialised = 0.92;
constexpr double kWorthSpecialisedToConstants = 0.85;
/// Of a kernel's time, what overlap alone must save to be worth loading its code.
constexpr double kLeastGapShare = 0.01;
constexpr std::size_t kMostReplayed = 4;

void drop(PlanCandidate& candidate, std::int64_t launch_number, const Diagnostic& cause) {
  candidate.failure = Diagnostic(Obstacle::fails_on_other_launch, candidate.name(), launch_number, cause);
}

/// A launch that is only tested has no proof to say what it rests on, so it keeps the sizes that it was
/// tested at.
Conditions tested_conditions(const KernelJob& job) {
  Conditions conditions;
  if (job.captured->kernel.ptx.empty()) return conditions;
  for (const ParameterUse& use : find_influence(job.captured->kernel).uses) {
    const auto& given = std::get<Value>(job.arguments.at(use.parameter));
    if (!use.decides || use.bytes > 8 || is_float(use.type) ||
        std::ranges::count(given.pointers, use.offset / 8 * 8, &Pointer::offset) > 0)
      continue;
    const std::int64_t size =
        signed_integer_at(&given.bytes.at(static_cast<std::size_t>(use.offset)), use.bytes);
    conditions.emplace_back(assume::InRange{{use.parameter, {}, use.offset, use.bytes}, size, size});
  }
  return conditions;
}

/// Without a recipe, it has code for its own values alone.
bool serves_launch(const PlanEntry& entry, const LaunchShape& shape, std::span<const Bytes> parameters,
                   ProgramState& state) {
  const std::optional<ChangedShape> change = changed_shape(entry, shape);
  if (!change || !are_met(change->conditions, parameters, state)) return false;
  const std::optional<Specialisation>& known = entry.variant.specialised;
  const auto sizes = known ? specialised_to(*known, change->kernel_grid, parameters, state) : std::nullopt;
  return sizes == known || (sizes && entry.recipe);
}

bool serves(const PlanEntry& entry, const Capture& capture) {
  CapturedState state(capture);
  return serves_launch(entry, capture.key.shape, capture.parameters, state);
}

/// Shapes are checked on all the launches, conditions on parameters on the sampled ones, and those on memory
/// on the captures.
double coverage_of(const PlanEntry& entry, const LaunchGroup& group, std::span<const Capture> captures) {
  double served_us = 0;
  for (const auto& [shape, total] : group.sizes) served_us += changed_shape(entry, shape) ? total.time_us : 0;
  PlanEntry on_parameters{.key = entry.key,
                          .launch = entry.launch,
                          .rule = entry.rule,
                          .variant = entry.variant,
                          .recipe = entry.recipe};
  std::ranges::copy_if(entry.conditions, std::back_inserter(on_parameters.conditions), is_about_parameters);
  const auto captured = [&](const PlanEntry& some) {
    return static_cast<double>(
        std::ranges::count_if(captures, [&](const Capture& capture) { return serves(some, capture); }));
  };
  CapturedState constants(captures.back());
  double sampled = 0;
  double suited = 0;
  for (const SampledLaunch& sample : group.samples) {
    sampled += changed_shape(on_parameters, sample.shape) ? 1 : 0;
    suited += serves_launch(on_parameters, sample.shape, sample.parameters, constants) ? 1 : 0;
  }
  const double by_parameters = sampled == 0 ? captured(on_parameters) / static_cast<double>(captures.size())
                                            : std::max(suited, 1.0) / sampled;
  return (group.time_us > 0 ? served_us / group.time_us : 1) * by_parameters * captured(entry) /
         captured(on_parameters);
}

/// Nothing if it holds only for the launch that was tuned.
std::optional<LaunchChange> rule_for(const VariantOffer& offer, const LaunchShape& shipped,
                                     const DeviceLimits& limits) {
  const Config& config = offer.config;
  if (!offer.verdict.is_proved()) return std::nullopt;
  const Proof& proof = *offer.verdict.proof;
  LaunchChange rule{config.kernel_block()};
  const Launch launch = offer.launch();
  rule.is_persistent =
      config.settings.variant.coarsening == Coarsening::strided &&
      launch.grid.blocks() <=
          std::int64_t{limits.sm_count} * occupancy(limits, launch.resources(), launch.block).blocks_per_sm;
  if (proof.holds_at_any_size) return rule;
  // The proof counts an extent as the kernel's own rule does, and a plan has only the launch's threads to go
  // by.
  const Kernel& kernel = offer.code.kernel;
  const Extent threads = shipped.threads();
  if (!proof.largest_extent || !kernel.rule.grid.empty() ||
      grid_for(threads, rule.block) != launch.kernel_grid)
    return std::nullopt;
  rule.largest_extent = proof.largest_extent;
  return rule;
}

PlanEntry entry_for(const VariantOffer& offer, const Answer& answer, const Capture& capture) {
  const Launch launch = offer.launch();
  const Variant& variant = launch.variant;
  const DeviceLimits& limits = answer.devices.front().device.limits;
  PlanEntry entry{
      .key = capture.key,
      .conditions = offer.verdict.is_proved() ? offer.verdict.proof->assumes : tested_conditions(answer.job),
      .launch = {launch.grid, launch.block, static_cast<int>(launch.shared_bytes)},
      .extra_arguments = extra_arguments(variant, launch.kernel_grid),
      .rule = rule_for(offer, capture.key.shape, limits),
      .variant = variant};
  std::erase_if(entry.conditions, [](const Assumption& one) {
    return std::holds_alternative<assume::Specialised>(one) || std::holds_alternative<assume::Aligned>(one);
  });
  // The code counts on these, proved or not.
  const Specialisation known = variant.specialised.value_or(Specialisation{});
  for (const ArgumentField& pointer : known.aligned) entry.conditions.emplace_back(assume::Aligned{pointer});
  // Code that uses the module's variables must be loaded with them, so no more can be made later.
  if (const Kernel& code = offer.code.kernel; variant.specialised && module_variables(code).empty())
    entry.recipe = {offer.ptx_to_rewrite, target_for(shared_module(code.ptx)->target, limits),
                    answer.job.nvcc_options};
  if (!variant.code().empty()) {
    entry.cubin = offer.code.image;
    entry.ptx = offer.code.kernel.ptx;
    entry.carveout_percent = capture.resources.carveout_percent;
  }
  if (variant.resident_blocks > 0) entry.carveout_percent = variant.carveout_percent;
  return entry;
}

/// With its grid stated, so that it is the entry's launch whatever rule this capture's job has.
Config config_on(const PlanCandidate& candidate, const Capture& capture) {
  const LaunchShape& asked = capture.key.shape;
  const Config& found = candidate.offer.config;
  const Grid grid = asked == candidate.entry.key.shape ? candidate.offer.launch().kernel_grid
                                                       : grid_for(asked.threads(), found.kernel_block());
  Variant variant = variant_at(candidate.entry, grid);
  CapturedState state(capture);
  if (variant.specialised)
    variant.specialised = specialised_to(*variant.specialised, grid, capture.parameters, state);
  return {found.block, {{}, grid, variant}};
}

}  // namespace

std::pair<double, double> PlanCandidate::mean_us() const {
  std::pair<double, double> mean;
  for (const auto& [before, after] : times_us) {
    mean.first += before / static_cast<double>(times_us.size());
    mean.second += after / static_cast<double>(times_us.size());
  }
  return mean;
}

bool PlanCandidate::is_clearly_faster() const {
  const auto [before, after] = mean_us();
  const bool gains =
      entry.only_overlaps()
          ? gap_saved_us >= kLeastGapShare * before
          : before >= std::max(kLeastGain * after,
                               after + (gap_saved_us > 0 ? kLeastChainedSavingUs : kLeastSavingUs));
  return gains && std::ranges::all_of(times_us, [&](const auto& times) {
           return times.second - gap_saved_us <= kWorstLoss * times.first;
         });
}

double PlanCandidate::saved_share() const {
  const auto [before, after] = mean_us();
  return coverage * (1 - (after - gap_saved_us) / before);
}

double PlanCandidate::worth() const {
  if (failure || !is_clearly_faster()) return 0;
  const auto pins_size = [](const Assumption& condition) {
    const auto* range = std::get_if<assume::InRange>(&condition);
    return range != nullptr && range->low == range->high;
  };
  const bool has_one_size = !entry.rule || std::ranges::any_of(entry.conditions, pins_size);
  double kept = entry.variant.resident_blocks > 0 ? kWorthWithCarveout : 1;
  if (const auto& known = entry.variant.specialised)
    kept *= std::ranges::all_of(conditions_of(*known), is_about_parameters) ? kWorthSpecialised
                                                                            : kWorthSpecialisedToConstants;
  return saved_share() * kept *
         (has_one_size               ? kWorthAtOneSize
          : entry.conditions.empty() ? 1
                                     : kWorthWithConditions);
}

std::vector<PlanCandidate> candidates_in(const Answer& answer, const Capture& main) {
  std::vector<PlanCandidate> all;
  const double shipped_us = answer.baselines.at(0).time_us;
  const auto add = [&](VariantOffer offer) {
    offer.gain = shipped_us / offer.time_us;
    PlanCandidate candidate{offer, entry_for(offer, answer, main), {{shipped_us, offer.time_us}}};
    candidate.gap_saved_us = offer.gap_saved_us * answer.job.context.chained_share;
    candidate.offer.is_persistent = candidate.entry.rule && candidate.entry.rule->is_persistent;
    candidate.offer.code.kernel.arguments.clear();
    candidate.offer.code.kernel.symbols.clear();
    if (candidate.is_clearly_faster()) all.push_back(std::move(candidate));
  };
  if (answer.variant) add(*answer.variant);
  for (const VariantOffer& offer : answer.other_variants) add(offer);
  for (const Candidate& row :
       std::span(answer.ranking).first(std::min(answer.ranking.size(), kMostPlainCandidates)))
    add({.config = config_of(row),
         .code = answer.devices.front().problem->built_at(config_of(row)),
         .time_us = row.time_us,
         .verdict = row.verdict});
  return all;
}

void weigh_conditions(std::span<PlanCandidate> candidates, const LaunchGroup& group,
                      std::span<const Capture> captures, const Capture& main) {
  for (PlanCandidate& candidate : candidates) {
    if (serves(candidate.entry, main)) {
      candidate.coverage = coverage_of(candidate.entry, group, captures);
    } else {
      drop(candidate, main.launch_number, Obstacle::conditions_not_checked);
    }
  }
}

void keep_likeliest(std::vector<PlanCandidate>& candidates) {
  std::ranges::stable_sort(candidates, std::greater{}, &PlanCandidate::worth);
  std::set<std::tuple<bool, bool, bool>> kinds;
  std::size_t place = 0;
  std::erase_if(candidates, [&](const PlanCandidate& one) {
    const bool is_new = kinds
                            .emplace(one.entry.variant.specialised.has_value(), one.entry.only_overlaps(),
                                     one.offer.why_no_edit.has_value())
                            .second;
    return ++place > kMostReplayed && !is_new;
  });
}

std::vector<const PlanCandidate*> fallbacks_for(const PlanCandidate& best,
                                                std::span<const PlanCandidate> all) {
  std::vector<const PlanCandidate*> fallbacks;
  const auto add_best = [&](const auto& suits) {
    const auto worth = [&](const PlanCandidate& one) { return suits(one.entry) ? one.worth() : 0; };
    if (const PlanCandidate& found = *std::ranges::max_element(all, {}, worth); worth(found) > 0)
      fallbacks.push_back(&found);
  };
  if (best.entry.variant.specialised)
    add_best([](const PlanEntry& entry) { return !entry.variant.specialised && !entry.only_overlaps(); });
  if (!best.entry.only_overlaps()) add_best([](const PlanEntry& entry) { return entry.only_overlaps(); });
  return fallbacks;
}

void replay_candidates(std::span<PlanCandidate> candidates, const Capture& capture, const KernelJob& job,
                       const RigFactory& runners) {
  std::vector<PlanCandidate*> tried;
  for (PlanCandidate& candidate : candidates) {
    if (!candidate.failure && serves(candidate.entry, capture)) tried.push_back(&candidate);
  }
  if (tried.empty()) return;
  Supervisor bench(runners, job, CacheState::back_to_back);
  const BuiltKernel own = build_kernel(job, bench.device().limits, {});
  std::vector<Config> configs{{job.reference.value(), {{}, job.reference_grid}}};
  std::vector<Binary> binaries{{std::nullopt, own.kernel.entry, own.image}};
  for (const PlanCandidate* candidate : tried) {
    const Variant code = configs.emplace_back(config_on(*candidate, capture)).settings.variant.code();
    if (code.empty()) continue;
    const bool is_tuned_size = code.specialised == candidate->entry.variant.specialised;
    binaries.push_back({std::nullopt,
                        own.kernel.entry,
                        is_tuned_size ? candidate->offer.code.image
                                      : code_for(candidate->entry, code.specialised.value()).cubin,
                        {.variant = code}});
  }
  bench.adopt(own.kernel);
  bench.load_configs(std::move(binaries), std::span(configs).first(1));
  bench.verify_configs(configs);

  std::vector<Config> rounds;
  for (std::size_t round = 0; round < kReplaySamples; ++round)
    rounds.insert(rounds.end(), configs.begin(), configs.end());
  std::vector<std::vector<double>> samples_us(configs.size());
  const TimedBatch batch = bench.time_configs(rounds);
  for (std::size_t at = 0; const Sample& sample : batch.samples) {
    if (!sample.failure) samples_us[at % configs.size()].push_back(sample.time_us);
    ++at;
  }
  if (samples_us.front().empty()) throw Error(to_string(batch.samples.front().failure.value()));
  for (std::size_t at = 1; at < configs.size(); ++at) {
    if (bench.is_right(configs[at]) && !samples_us[at].empty()) {
      // What a run of launches keeps in L2 is known only at the size that was tuned.
      const PlanCandidate& one = *tried[at - 1];
      const double cache_gain = capture.key.shape == one.entry.key.shape ? one.offer.cache_gain : 1;
      tried[at - 1]->times_us.emplace_back(median(samples_us.front()), median(samples_us[at]) / cache_gain);
    } else {
      drop(*tried[at - 1], capture.launch_number, batch.samples[at].failure.value());
    }
  }
}

}  // namespace ubench
