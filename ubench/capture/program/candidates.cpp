#include "ubench/capture/program/candidates.hpp"

#include "ubench/base/statistics.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/trace/influence.hpp"
#include "ubench/tune/supervisor.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostCandidates = 4;
constexpr std::size_t kReplaySamples = 7;
/// Changing a launch costs the host about half of this.
constexpr double kLeastSavingUs = 1;
constexpr double kWorstLoss = 1.01;

void drop(PlanCandidate& candidate, std::int64_t launch_number, const Diagnostic& cause) {
  candidate.failure =
      Diagnostic(Obstacle::fails_on_other_launch,
                 to_string(candidate.found, candidate.code.kernel.block_rank()), launch_number, cause);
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

bool meets(const Capture& capture, const Conditions& conditions) {
  CapturedState state(capture);
  return are_met(conditions, capture.parameters, state);
}

/// The share of launches that meet the conditions. Those on parameters are checked on the sampled launches,
/// and those on memory on the captures.
double coverage_of(const Conditions& conditions, const LaunchGroup& group,
                   std::span<const Capture> captures) {
  Conditions on_parameters;
  std::ranges::copy_if(conditions, std::back_inserter(on_parameters), is_about_parameters);
  const auto captured = [&](const Conditions& some) {
    return static_cast<double>(
        std::ranges::count_if(captures, [&](const Capture& capture) { return meets(capture, some); }));
  };
  if (group.samples.empty()) return captured(conditions) / static_cast<double>(captures.size());
  CapturedState unasked(captures.front());
  const auto suited =
      static_cast<double>(std::ranges::count_if(group.samples, [&](const std::vector<Bytes>& sample) {
        return are_met(on_parameters, sample, unasked);
      }));
  return std::max(suited, 1.0) / static_cast<double>(group.samples.size()) * captured(conditions) /
         captured(on_parameters);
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
  return before >= std::max(kLeastGain * after, after + kLeastSavingUs) &&
         std::ranges::all_of(times_us,
                             [](const auto& times) { return times.second <= kWorstLoss * times.first; });
}

double PlanCandidate::saved_share() const {
  const auto [before, after] = mean_us();
  return coverage * (1 - after / before);
}

std::vector<PlanCandidate> candidates_in(const Answer& answer) {
  std::vector<PlanCandidate> all;
  const auto add = [&](const Config& config, const BuiltKernel& code, double time_us,
                       const LaunchVerdict& verdict) {
    const Launch launch = resolve(code.kernel, config);
    PlanCandidate candidate{config,
                            code,
                            {launch.grid, launch.block, static_cast<int>(launch.shared_bytes)},
                            launch.kernel_grid,
                            verdict,
                            {},
                            {{answer.baselines.at(0).time_us, time_us}}};
    if (all.size() == kMostCandidates || !candidate.is_clearly_faster()) return;
    candidate.conditions = verdict.is_proved() ? verdict.proof->assumes : tested_conditions(answer.job);
    candidate.code.kernel.arguments.clear();
    candidate.code.kernel.symbols.clear();
    all.push_back(std::move(candidate));
  };
  if (const auto& offer = answer.variant) add(offer->config, offer->code, offer->time_us, offer->verdict);
  for (const Candidate& row : answer.ranking)
    add(config_of(row), answer.devices.front().problem->built_at(config_of(row)), row.time_us, row.verdict);
  return all;
}

void weigh_conditions(std::span<PlanCandidate> candidates, const LaunchGroup& group,
                      std::span<const Capture> captures, const Capture& main) {
  for (PlanCandidate& candidate : candidates) {
    if (meets(main, candidate.conditions)) {
      candidate.coverage = coverage_of(candidate.conditions, group, captures);
    } else {
      drop(candidate, main.launch_number, Obstacle::conditions_not_checked);
    }
  }
}

void replay_candidates(std::span<PlanCandidate> candidates, const Capture& capture, const KernelJob& job,
                       const RigFactory& runners) {
  std::vector<PlanCandidate*> tried;
  for (PlanCandidate& candidate : candidates) {
    if (!candidate.failure && meets(capture, candidate.conditions)) tried.push_back(&candidate);
  }
  if (tried.empty()) return;
  Supervisor bench(runners, job, CacheState::back_to_back);
  const BuiltKernel own = build_kernel(job, bench.device().limits, {});
  std::vector<Config> configs{{job.reference.value(), {{}, job.reference_grid}}};
  std::vector<Binary> binaries{{std::nullopt, own.kernel.entry, own.image}};
  for (const PlanCandidate* candidate : tried) {
    configs.push_back(candidate->config());
    if (const Variant code = candidate->found.settings.variant.code(); !code.empty())
      binaries.push_back({std::nullopt, own.kernel.entry, candidate->code.image, {.variant = code}});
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
      tried[at - 1]->times_us.emplace_back(median(samples_us.front()), median(samples_us[at]));
    } else {
      drop(*tried[at - 1], capture.launch_number, batch.samples[at].failure.value());
    }
  }
}

}  // namespace ubench
