#include "ubench/verify/verdicts.hpp"

#include <fmt/core.h>

#include <numeric>

#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/verify/counterexamples.hpp"
#include "ubench/verify/proof/prover.hpp"

namespace ubench {
namespace {

/// In operations on single lanes: about a quarter of a second on two cores. Counting them, not seconds, makes
/// verdicts repeat.
constexpr double kSamplingBudget = 1e8;
/// For each block that the user asks about.
constexpr double kAskedBudget = 1.5e8;
/// Enough for the round blocks of two axes that are nearest to the reference.
constexpr std::size_t kMostSampled = 48;
/// A space with fewer configs is too small to show that the kernel fixes a side of its block.
constexpr std::size_t kWideSpace = 64;

/// What was asked about, then round blocks, and in each class those that line up with the reference soonest.
std::vector<Config> in_order_of_promise(const Problem& problem, std::span<const Config> configs,
                                        const std::set<Config>& wanted) {
  const Config& reference = problem.judged_by();
  const auto promise = [&](const Config& config) {
    const Shape block = config.block;
    const int kind = std::ranges::count(problem.asked, block) > 0 ? 0
                     : wanted.contains(config)                    ? 1
                     : is_warp_multiple(block)                    ? (is_power_of_two(block) ? 2 : 3)
                                                                  : (is_power_of_two(block) ? 4 : 5);
    double window = 1;
    for (const GridAxis& axis : problem.layout.axes)
      window *= static_cast<double>(std::lcm(axis.span(config), axis.span(reference)));
    return std::tuple(kind, window, distance(block, reference.block));
  };
  std::multimap<decltype(promise(reference)), const Config*> ordered;
  for (const Config& config : configs) ordered.emplace(promise(config), &config);
  return map_to_vector(ordered, [](const auto& entry) { return *entry.second; });
}

void report_faults(Problem& problem, const Faults& faults) {
  const std::string name = to_string(problem.judged_by(), problem.kernel().block_rank());
  for (const auto& [fault, bytes] : faults) {
    if (fault.code == Wrong::traps || fault.code == Wrong::barrier_count)
      throw InputError(fmt::format(
          "at the block {}, {}. Check the arguments{}", name, to_string(fault),
          problem.assumed_reference ? ", and give the block that you ship with --reference" : ""));
    if (fault.code == Wrong::wrote_outside || fault.code == Wrong::reads_outside) {
      problem.warnings.emplace_back(JobNote::reference_overruns, name, fault, bytes);
    } else if (fault.code == Wrong::races || fault.code == Wrong::reads_unwritten ||
               fault.code == Wrong::misaligned) {
      problem.warnings.emplace_back(JobNote::reference_has_fault, name, fault);
    }
  }
}

struct OpenLaunch {
  Config config;
  Diagnostic cause;
  bool may_be_right = false;
};

void take_sample(OpenLaunch& one, const Judgement& found) {
  if (found.cause &&
      (found.cause->code == Unproved::too_long_to_check || found.cause->code == Unproved::not_checked)) {
    one.may_be_right = one.may_be_right || is_round(one.config.block);
    return;
  }
  const Diagnostic unproved = one.cause.code == Unproved::not_checked ? Unproved::no_proof_tried : one.cause;
  if (found.cause && found.cause->code == Unproved::parts_not_compared) {
    one = {one.config, unproved, true};
    return;
  }
  one.cause = found.cause.value_or(Diagnostic(Unproved::only_sampled, unproved));
  one.may_be_right = !gives_wrong_results(one.cause);
}

void seek_counterexamples(const Problem& problem, const CounterexampleSearch& search,
                          std::span<OpenLaunch> all) {
  constexpr std::size_t kBatch = 4;
  std::vector<OpenLaunch*> open;
  for (OpenLaunch& one : all) {
    // The interpreter runs a warp's threads in step, so it cannot tell what splitting them does.
    if (one.cause.code != Unproved::splits_warps && open.size() < kMostSampled + problem.asked.size())
      open.push_back(&one);
  }
  double left = kSamplingBudget;
  for (std::size_t first = 0; first < open.size(); first += kBatch) {
    const auto batch = std::span(open).subspan(first, std::min(kBatch, open.size() - first));
    std::vector<double> costs(batch.size());
    parallel_for(batch.size(), [&](std::size_t at) {
      const bool is_asked = std::ranges::count(problem.asked, batch[at]->config.block) > 0;
      if (!is_asked && left <= 0) return;
      const Judgement found = search.run(batch[at]->config, is_asked ? kAskedBudget : kSamplingBudget / 2);
      take_sample(*batch[at], found);
      costs[at] = found.cost;
    });
    left -= std::accumulate(costs.begin(), costs.end(), 0.0);
  }
}

/// Finds the sides of the block that are the same in all configs that are proved or likely to be right.
void find_pinned_sides(Problem& problem, std::span<const OpenLaunch> unproved) {
  problem.pinned_sides = {};
  if (problem.space.size() < kWideSpace || problem.proved.empty()) return;
  const Shape first = problem.proved.begin()->first.block;
  problem.pinned_sides = {first.x, first.y, first.z};
  const auto meet = [&](Shape block) {
    for (int axis = 0; axis < 3; ++axis) {
      if (block[axis] != first[axis]) problem.pinned_sides[axis] = 0;
    }
  };
  for (const auto& [config, proof] : problem.proved) meet(config.block);
  for (const OpenLaunch& one : unproved) {
    if (one.may_be_right) meet(one.config.block);
  }
}

void record(Problem& problem, std::span<const OpenLaunch> unproved) {
  for (const auto& [config, cause, may_be_right] : unproved)
    (gives_wrong_results(cause) ? problem.refused : problem.unknown).push_back(refuse(config, cause));
  std::ranges::sort(problem.unknown, {}, config_of);
  std::ranges::sort(problem.refused, {}, config_of);
}

}  // namespace

bool may_well_be_right(Code cause) {
  return is_unproven(cause) && !is_between(cause, Unproved::follows_launch, Unproved::needs_same_warps) &&
         !is_between(cause, Unproved::items_not_covered, Unproved::may_read_unset) &&
         cause != Unproved::not_checked;
}

void give_verdicts(Problem& problem, const DeviceLimits& limits, std::span<const Config> extra,
                   bool seeks_counterexamples) {
  const Config reference = problem.judged_by();
  const std::set<Config> wanted(extra.begin(), extra.end());
  std::set<Config> all = wanted;
  all.insert(problem.space.begin(), problem.space.end());
  all.insert(reference);
  const std::vector<Config> configs = in_order_of_promise(
      problem, split_launchable(limits, problem, std::vector(all.begin(), all.end())).legal, wanted);
  const auto asked = std::ranges::count_if(
      configs, [&](const Config& one) { return std::ranges::count(problem.asked, one.block) > 0; });

  ProofResults proofs;
  std::optional<CounterexampleSearch> search;
  parallel_for(2, [&](std::size_t task) {
    if (task == 0) proofs = prove_launches(problem, configs, {static_cast<std::size_t>(asked), true});
    if (task == 1 && seeks_counterexamples) search.emplace(problem, reference);
  });
  if (search) report_faults(problem, search->faults());

  std::vector<OpenLaunch> unproved;
  for (std::size_t at = 0; const Config& config : configs) {
    auto& outcome = proofs.outcomes[at++];
    if (config == reference && proofs.needs_reference) outcome = std::make_shared<const Proof>();
    if (auto* cause = std::get_if<Diagnostic>(&outcome)) {
      const bool may_be_right = cause->code == Unproved::splits_warps;
      unproved.push_back({config, std::move(*cause), may_be_right});
    } else {
      problem.proved[config] = std::get<std::shared_ptr<const Proof>>(outcome);
    }
  }
  problem.race_freedom = proofs.race_freedom;
  if (search) seek_counterexamples(problem, *search, unproved);
  record(problem, unproved);
  find_pinned_sides(problem, unproved);
  if (!proofs.needs_reference) problem.assumed_reference.reset();
}

void revise_verdicts(Problem& problem, std::span<const Config> configs) {
  const ProofResults proofs = prove_launches(problem, configs, {configs.size()});
  for (std::size_t at = 0; const Config& config : configs) {
    const auto* proof = std::get_if<std::shared_ptr<const Proof>>(&proofs.outcomes[at++]);
    if (proof == nullptr) continue;
    problem.proved[config] = *proof;
    std::erase_if(problem.unknown, [&](const Refusal& open) { return config_of(open) == config; });
  }
}

}  // namespace ubench
