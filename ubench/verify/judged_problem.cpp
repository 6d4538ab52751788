#include "ubench/verify/judged_problem.hpp"

#include <fmt/core.h>
#include <bit>
#include <utility>

#include "geometry/baselines.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/trace/affine.hpp"
#include "ubench/trace/find_layout.hpp"
#include "ubench/verify/counterexamples.hpp"
#include "ubench/verify/infer_rule.hpp"
#include "ubench/verify/verdicts.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostAssumed = 80;
constexpr double kAssumingBudget = 2e8;

/// The blocks that a kernel was most likely written for, first. Where its size is a literal, smaller blocks
/// skip work and show no fault, so the larger come first.
std::vector<Config> likely_references(const Problem& problem, std::vector<Config> legal) {
  const int rank = problem.kernel().block_rank();
  const Config usual = nearest_to_usual(legal, rank);
  const KernelAt sample{problem.kernel_at(usual), usual};
  const Grid grid = resolve(problem, usual).grid;
  const Index literal = problem.builds.empty() ? literal_sides(sample, grid) : Index{};
  const std::array<bool, 3> reads_thread = find_index_uses(*sample.kernel, usual, grid).reads_thread_index;
  const Extent& extent = problem.kernel().extent;
  const auto unlikelihood = [&](const Config& config) {
    const Shape block = config.block;
    int oddities = 0;
    int room = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_round =
          std::has_single_bit(static_cast<unsigned>(block[axis])) || block[axis] == literal[axis];
      oddities += is_round ? 0 : extent[axis] % block[axis] == 0 || block[axis] % kWarpSize == 0 ? 1 : 3;
      oddities +=
          (!reads_thread[axis] && block[axis] > 1) || (literal[axis] > 1 && block[axis] > literal[axis]) ? 4
                                                                                                         : 0;
      room *= literal[axis] > 0 ? block[axis] : 1;
    }
    return std::tuple(oddities, -room, distance(usual_block(rank), block), config);
  };
  auto keyed = map_to_vector(legal, unlikelihood);
  legal.resize(std::min(legal.size(), kMostAssumed));
  std::ranges::partial_sort(keyed, keyed.begin() + std::ssize(legal));
  for (std::size_t at = 0; at < legal.size(); ++at) legal[at] = std::get<Config>(keyed[at]);
  return legal;
}

/// A store that several threads repeat is harmless, but it also shows a block that is wider than was meant.
int fault_severity(const Faults& faults) {
  int worst = 0;
  for (const auto& [fault, bytes] : faults)
    worst = std::max(worst, fault.code == Wrong::repeats_stores                                ? 1
                            : fault.code == Wrong::traps || fault.code == Wrong::barrier_count ? 3
                                                                                               : 2);
  return worst;
}

bool assume_reference(Problem& problem, const DeviceLimits& limits) {
  // A narrow choice of shapes is no sign of what the kernel was written for.
  std::vector<Config> pool =
      map_to_vector(all_shapes(limits, problem.kernel().block_rank()),
                    [&](Shape block) { return Config(block, Settings{problem.shipped_parameters}); });
  pool = split_launchable(limits, problem, pool).legal;
  if (pool.empty()) return false;
  const std::vector<Config> likely = likely_references(problem, pool);
  problem.assumed_reference = likely.front();
  read_layout(problem);
  int least = 4;
  double spent = 0;
  for (const Config& config : likely) {
    const CounterexampleSearch checker(problem, config);
    if (fault_severity(checker.faults()) < least) problem.assumed_reference = config;
    least = std::min(least, fault_severity(checker.faults()));
    spent += 5 * checker.block_cost();
    if (least == 0 || spent > kAssumingBudget) break;
  }
  return true;
}

void warn_of_missing_axes(Problem& problem, const KernelJob& job) {
  for (int axis = job.extent.rank; axis < 3 && !job.reference_grid && job.rule.grid.empty(); ++axis) {
    const GridAxis& use = problem.layout.axes[axis];
    if (use.follows[axis] && use.items != 1 && !use.reads_size)
      problem.warnings.emplace_back(JobNote::extent_lacks_axis, kAxisNames.at(axis), to_string(job.extent));
  }
}

bool can_be_traced(const Problem& problem, const Config& config, const DeviceLimits& limits) {
  const Kernel* kernel = problem.kernel_at(config);
  if (kernel == nullptr) return false;
  // It may be shipped for a larger device than the one that is asked about.
  DeviceLimits largest;
  largest.sm_count = limits.sm_count;
  largest.max_grid = {INT64_MAX, INT64_MAX, INT64_MAX};
  const std::optional<Diagnostic> cause = check_launch(largest, *kernel, config);
  return !cause || is_between(cause->code, Code::over_launch_bounds, Code::block_does_not_fit);
}

/// False if nothing can be launched.
bool find_rule(Problem& problem, const KernelJob* job, const DeviceLimits& limits) {
  if (!problem.reference) {
    if (!assume_reference(problem, limits)) return false;
  } else if (!can_be_traced(problem, *problem.reference, limits)) {
    // What is proved is proved against the reference, so no other block may stand in for it.
    const Diagnostic cause =
        split_launchable(limits, problem, std::array{*problem.reference}).refused.at(0).reason;
    const char* remedy = job != nullptr && job->reference_grid ? "Check --reference and --reference-grid"
                         : cause.code == NoLaunch::cluster_does_not_divide
                             ? "State the grid that you launch, as in --grid 'cdiv(X, 4*x)*4'"
                             : "Give --reference the block that you launch";
    throw InputError(fmt::format("the reference block {} cannot be launched: {}. {}",
                                 to_string(problem.reference->block, 1), to_string(cause), remedy));
  }
  read_layout(problem);
  if (job != nullptr) warn_of_missing_axes(problem, *job);
  if (job != nullptr && job->rule.grid.empty()) infer_rule(problem, *job, limits);
  problem.layout.keep_sides(problem.kernel().block_rank());
  return true;
}

}  // namespace

Problem make_judged_problem(const KernelJob& job, const DeviceLimits& limits, std::span<const Shape> extra,
                            const CompileProgress& progress) {
  Problem problem = make_problem(job, limits, extra, progress);
  judge_problem(problem, &job, limits, extra);
  return problem;
}

Problem make_ruled_problem(const KernelJob& job, const DeviceLimits& limits) {
  Problem problem = make_problem(job, limits);
  find_rule(problem, &job, limits);
  return problem;
}

void judge_problem(Problem& problem, const KernelJob* job, const DeviceLimits& limits,
                   std::span<const Shape> extra) {
  if (std::exchange(problem.is_judged, true)) {
    problem.proved.clear();
    problem.race_freedom.reset();
    problem.unknown.clear();
    problem.refused.clear();
  }
  if (problem.kernel().ptx.empty() && problem.reference) {
    problem.proved[*problem.reference] = std::make_shared<Proof>();
    return;
  }
  if (!find_rule(problem, job, limits)) return;
  std::vector<Config> others =
      map_to_vector(problem.asked, [&](Shape block) { return problem.config_for(block); });
  for (const Shape block : extra) others.push_back(problem.config_for(block));
  for (const Baseline& baseline :
       baselines_for(limits, problem.kernel().resources, problem.kernel().block_rank()))
    others.push_back(problem.config_for(baseline.block));
  give_verdicts(problem, limits, others, job == nullptr || job->seeks_counterexamples);
}

}  // namespace ubench
