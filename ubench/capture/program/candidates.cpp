#include "ubench/capture/program/candidates.hpp"

#include "ubench/base/statistics.hpp"
#include "ubench/verify/pose.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostCandidates = 4;
constexpr std::size_t kReplaySamples = 7;
/// Changing a launch costs the host about half of this.
constexpr double kLeastSavingUs = 1;
constexpr double kWorstLoss = 1.01;

void drop(Candidate& candidate, std::int64_t launch_number, const std::string& cause) {
  candidate.failure =
      text_of(Code::fails_on_other_launch, to_string(candidate.found, candidate.code.kernel.block_rank()),
              launch_number, cause);
}

}  // namespace

std::pair<double, double> Candidate::mean_us() const {
  std::pair<double, double> mean;
  for (const auto& [before, after] : times_us) {
    mean.first += before / static_cast<double>(times_us.size());
    mean.second += after / static_cast<double>(times_us.size());
  }
  return mean;
}

bool Candidate::is_clearly_faster() const {
  const auto [before, after] = mean_us();
  return before >= std::max(kLeastGain * after, after + kLeastSavingUs) &&
         std::ranges::all_of(times_us,
                             [](const auto& times) { return times.second <= kWorstLoss * times.first; });
}

std::vector<Candidate> candidates_in(const TuneResult& result, const KernelJob& job) {
  std::vector<Candidate> all;
  const std::optional<double> reference_us = result.rivals.at(0).time_us;
  const auto add = [&](const Config& config, const BuiltKernel& code, double time_us) {
    const Launch launch = resolve(code.kernel, config);
    Candidate candidate{config,
                        code,
                        {launch.grid, launch.block, static_cast<int>(launch.shared_bytes)},
                        launch.kernel_grid,
                        launch.block == job.reference && launch.kernel_grid == job.reference_grid,
                        {{reference_us.value_or(0), time_us}}};
    candidate.code.kernel.arguments.clear();
    candidate.code.kernel.symbols.clear();
    if (all.size() < kMostCandidates && candidate.is_clearly_faster()) all.push_back(std::move(candidate));
  };
  if (result.variant) add(result.variant->config, result.variant->code, result.variant->time_us);
  for (const RankedShape& shape : result.ranking) add(config_of(shape), result.code, shape.time_us);
  return all;
}

Problem judge_candidates(std::span<Candidate> candidates, KernelJob job, std::int64_t launch_number,
                         const DeviceLimits& limits) {
  const auto needs_verdict = [](const Candidate& candidate) {
    return candidate.failure.empty() && !candidate.keeps_launch;
  };
  std::vector<Config> launches;
  for (const Candidate& candidate : candidates) {
    if (needs_verdict(candidate)) launches.push_back(candidate.config().as_written());
  }
  scramble_free_scalars(job.arguments, find_influence(job.captured->kernel));
  Problem problem = judge_launches(std::move(job), limits, launches);
  for (Candidate& candidate : candidates) {
    const Config config = candidate.config().as_written();
    if (!needs_verdict(candidate) || problem.proved.contains(config)) continue;
    const std::vector<Refusal> refused = split_launchable(limits, problem, {&config, 1}).refused;
    drop(candidate, launch_number,
         refused.empty() ? problem.why_unproven(config).value().reason : refused.front().reason);
  }
  return problem;
}

void replay_candidates(std::span<Candidate> candidates, const KernelJob& job, std::int64_t launch_number,
                       const RigFactory& rigs) {
  Supervisor bench(rigs, job, CacheState::back_to_back);
  const DeviceLimits& limits = bench.device().limits;
  const BuiltKernel own = build_kernel(job, limits, {});
  if (!own.kernel.ptx.empty() && !std::ranges::all_of(candidates, &Candidate::keeps_launch))
    judge_candidates(candidates, job, launch_number, limits);

  std::vector<Config> configs{{job.reference.value(), {{}, job.reference_grid}}};
  std::vector<Binary> binaries{{std::nullopt, own.kernel.entry, own.image}};
  std::vector<Candidate*> tried;
  for (Candidate& candidate : candidates) {
    if (!candidate.failure.empty()) continue;
    configs.push_back(tried.emplace_back(&candidate)->config());
    if (const Variant code = candidate.found.settings.variant.code(); !code.empty())
      binaries.push_back({std::nullopt, own.kernel.entry, candidate.code.image, {.variant = code}});
  }
  if (tried.empty()) return;
  bench.adopt(own.kernel);
  bench.load_configs(std::move(binaries), std::span(configs).first(1));
  bench.verify_configs(configs);

  std::vector<Config> rounds;
  for (std::size_t round = 0; round < kReplaySamples; ++round)
    rounds.insert(rounds.end(), configs.begin(), configs.end());
  std::vector<std::vector<double>> samples_us(configs.size());
  const TimedBatch batch = bench.time_configs(rounds);
  for (std::size_t at = 0; const Sample& sample : batch.samples) {
    if (sample.failure.empty()) samples_us[at % configs.size()].push_back(sample.time_us);
    ++at;
  }
  if (samples_us.front().empty()) throw Error(batch.samples.front().failure);
  for (std::size_t at = 1; at < configs.size(); ++at) {
    if (bench.is_right(configs[at]) && !samples_us[at].empty()) {
      tried[at - 1]->times_us.emplace_back(median(samples_us.front()), median(samples_us[at]));
    } else {
      drop(*tried[at - 1], launch_number, batch.samples[at].failure);
    }
  }
}

}  // namespace ubench
