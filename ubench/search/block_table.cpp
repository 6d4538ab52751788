#include "ubench/search/block_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>

#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench {
namespace {

/// Even at 255 registers a thread, such a block fits the 65,536 that a block may have today.
constexpr int kSafeThreads = 256;

/// Blocks as they are ranked, with what each rests on.
struct RankedBlocks {
  std::vector<Shape> blocks;
  BlockProofs proofs;
};

/// Where the user named no block and all do the same, the usual one stands for theirs.
Config shipped_in(const Problem& problem) {
  if (problem.has_reference()) return problem.judged_by();
  return nearest_to_usual(map_to_vector(problem.proved, [](const auto& entry) { return entry.first; }),
                          problem.kernel().block_rank());
}

bool is_shipped(const RankedBlocks& ranked, Shape block) {
  return ranked.proofs.contains(block) && ranked.proofs.at(block) == nullptr;
}

/// Whether the proof of `block` holds wherever that of `other` does.
bool holds_as_widely(const RankedBlocks& ranked, Shape block, Shape other) {
  if (ranked.proofs.empty()) return true;
  const Proof& proof = *ranked.proofs.at(block);
  const Proof& others = *ranked.proofs.at(other);
  const auto is_assumed = [&](const Assumption& one) { return std::ranges::count(others.assumes, one) > 0; };
  return std::ranges::all_of(proof.assumes, is_assumed) &&
         (!others.largest_extent || proof.largest_extent == others.largest_extent);
}

/// The powers of two as they are ranked, and then the largest others, but none that serves no more extents
/// than one before.
std::vector<Shape> reserves_from(const RankedBlocks& ranked, bool needs_whole_blocks) {
  std::vector<Shape> blocks = ranked.blocks;
  std::erase_if(blocks, [&](Shape block) { return is_shipped(ranked, block); });
  const auto others = std::stable_partition(blocks.begin(), blocks.end(), is_power_of_two);
  std::ranges::stable_sort(others, blocks.end(), std::greater{}, &Shape::threads);
  if (needs_whole_blocks) blocks.erase(others, blocks.end());
  std::vector<Shape> kept;
  for (const Shape candidate : blocks) {
    const auto serves_as_well = [&](Shape earlier) {
      return (needs_whole_blocks ? covers(candidate, earlier) : covers(earlier, candidate)) &&
             holds_as_widely(ranked, earlier, candidate);
    };
    if (std::ranges::none_of(kept, serves_as_well)) kept.push_back(candidate);
  }
  return kept;
}

using VerdictOf = std::function<LaunchVerdict(const Config&)>;

/// Those that a header can give: by the table's rule and parameters, or as they are shipped.
RankedBlocks blocks_with(const BlockTable& table, std::span<const Config> configs, const Problem& problem,
                         const VerdictOf& verdict_of) {
  RankedBlocks ranked;
  const std::optional<Config> own = table.fallback ? std::optional(shipped_in(problem)) : std::nullopt;
  for (const Config& config : configs) {
    const bool is_own = config == own;
    if (!is_own && config.settings != Settings{table.parameters}) continue;
    const std::shared_ptr<const Proof> proof = is_own || !table.shipped ? nullptr : verdict_of(config).proof;
    if (table.shipped && !((is_own || proof != nullptr) && ranked.proofs.emplace(config.block, proof).second))
      continue;
    ranked.blocks.push_back(config.block);
  }
  if (table.fallback && ranked.proofs.emplace(*table.fallback, nullptr).second)
    ranked.blocks.push_back(*table.fallback);
  return ranked;
}

/// The caller compiles and calls the kernel with the table's parameters, and only the grid is the header's
/// own.
bool can_fall_back(const BlockTable& table, const Problem& problem) {
  return std::ranges::all_of(table.parameters, [&](const Parameter& chosen) {
    const auto names_it = [&](const auto& argument) { return mentions(argument.second, chosen.name); };
    return std::ranges::count(table.shipped->settings.parameters, chosen) > 0 ||
           (std::ranges::count(problem.code_parameters, chosen.name) == 0 &&
            !mentions(table.rule.shared_bytes, chosen.name) &&
            std::ranges::none_of(table.rule.arguments, names_it));
  });
}

/// Comes after the table has its rule and parameters, and this extent.
void adopt_shipped_launch(BlockTable& table, const Problem& problem, const Origin& origin) {
  const Config shipped = shipped_in(problem);
  table.kernels.emplace_back(problem.built_at(shipped).kernel).origin = origin;
  const Grid grid = table.shipped_grids.emplace_back(resolve(problem, shipped).grid);
  const KernelJob* job = origin.job.get();
  if (!table.shipped) {
    table.shipped = shipped;
    if (can_fall_back(table, problem)) table.fallback = shipped.block;
    if (job == nullptr || !job->reference_grid || !job->rule.grid.empty())
      table.shipped_rule = job == nullptr ? table.rule.grid : job->rule.grid;
  }
  if (shipped.block != table.shipped->block)
    throw InputError(
        "the block that is taken to be right differs by device or extent; name yours with --reference");
  if (!table.shipped_rule) return;
  const LaunchRule stated{.grid = *table.shipped_rule, .sms = table.rule.sms};
  if (grid_of(stated, table.extents.back(), {shipped.block, {table.shipped->settings.parameters}}) != grid)
    table.shipped_rule.reset();
}

/// Blocks that are right at one extent are offered at others, so all must have one rule.
void adopt_rule(BlockTable& table, const Question& question, const Answer& choice) {
  if (table.extents.size() == 1) {
    table.rule = question.problem->kernel().rule;
    const auto by_rule =
        std::ranges::find_if(choice.order, [](const Config& config) { return !config.settings.grid; });
    table.parameters = (by_rule == choice.order.end() ? choice.order.front() : *by_rule).settings.parameters;
  }
  for (const DeviceAnswer& device : choice.devices) {
    const Problem* problem = device.problem.get();
    if (table.rule.grid != problem->kernel().rule.grid)
      throw InputError("the launch rule differs by device or extent; state one with --grid");
    if (problem->is_judged && shipped_in(*problem).block != shipped_in(*choice.devices.front().problem).block)
      throw InputError("the block that is taken to be right differs by device; name yours with --reference");
  }
  if (choice.devices.front().problem->is_judged)
    adopt_shipped_launch(table, *choice.devices.front().problem, question.problem->kernel().origin);
  table.needs_whole_blocks =
      table.needs_whole_blocks ||
      (table.rule.grid.empty() && std::ranges::any_of(choice.devices.front().refused, [](const Refusal& one) {
         return one.reason.code == Unproved::extra_threads_work;
       }));
}

void record(const BlockTable& table, DeviceBlocks& device, const RankedBlocks& ranked) {
  const Extent& extent = table.extents.back();
  const auto best = std::ranges::find_if(ranked.blocks, [&](Shape block) {
    const Grid grid = is_shipped(ranked, block) ? table.shipped_grids.back()
                                                : grid_of(table.rule, extent, {block, {table.parameters}});
    return grid.x <= device.max_grid.x && grid.y <= device.max_grid.y && grid.z <= device.max_grid.z;
  });
  if (best == ranked.blocks.end())
    throw InputError(fmt::format("no block can cover {} on {}, as its grid would be too large",
                                 to_string(extent),
                                 device.name.empty() ? "all of these devices" : device.name));
  device.best.push_back(*best);
  std::vector<Shape> given = reserves_from(ranked, table.needs_whole_blocks);
  for (const Shape block : given) {
    if (std::ranges::count(device.reserves, block) == 0) device.reserves.push_back(block);
  }
  if (!table.shipped) return;
  given.push_back(*best);
  BlockProofs& proofs = device.proofs.emplace_back();
  for (const Shape block : given) proofs[block] = ranked.proofs.at(block);
}

/// `grid_for` is not told the device, so its rule counts the first one's SMs on all. The shipped grid stays.
void count_sms(Problem& problem, int sms) {
  Config shipped = shipped_in(problem);
  const Grid grid = resolve(problem, shipped).grid;
  LaunchRule rule = problem.kernel().rule;
  rule.sms = sms;
  problem.set_rule(rule, problem.kernel().extent);
  if (resolve(problem, shipped).grid == grid) return;
  shipped.settings.grid = grid;
  problem.set_reference(shipped);
}

/// A shape whose grid is too large at this extent may be the one that another extent needs.
Answer choose_with_any_grid(std::vector<Question> questions, std::deque<Model>& models) {
  constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max() >> 16;
  const int sms = questions.front().problem->kernel().rule.sms;
  for (Question& question : questions) {
    const DeviceLimits& own = question.model->device.limits;
    Model& model = models.emplace_back(*question.model);
    model.device.limits.max_grid = {kAny, kAny, kAny};
    question.model = &model;
    const std::shared_ptr<const Problem> judged = question.problem;
    if (!judged->is_judged) continue;
    const auto launchable = [&](const DeviceLimits& limits) {
      return split_launchable(limits, *judged, judged->space).legal.size();
    };
    const LaunchRule& rule = question.problem->kernel().rule;
    const bool counts_other_sms =
        rule.sms != sms && mentions(join(rule.grid) + ',' + rule.shared_bytes, "sms");
    if (!counts_other_sms && launchable(own) == launchable(model.device.limits)) continue;
    // These launches have no verdicts yet.
    auto problem = std::make_shared<Problem>(*judged);
    if (counts_other_sms) count_sms(*problem, sms);
    judge_problem(*problem, nullptr, model.device.limits, {});
    question.problem = problem;
  }
  return choose(questions);
}

BlockTable empty_table(const std::vector<Question>& questions) {
  const Question& first = questions.at(0);
  BlockTable table{first.problem->kernel().name, first.problem->kernel().resources};
  Grid& least = table.unknown.max_grid = first.model->device.limits.max_grid;
  for (const Question& question : questions) {
    const DeviceInfo& device = question.model->device;
    if (std::ranges::count(table.devices, device.name, &DeviceBlocks::name) > 0)
      throw InputError(fmt::format("two models are of {}, and a header tells devices apart by name; give one",
                                   device.name));
    const Grid& most = device.limits.max_grid;
    table.devices.push_back({device.name, question.model->provenance, most});
    table.devices.back().sms = device.limits.sm_count;
    least = {std::min(least.x, most.x), std::min(least.y, most.y), std::min(least.z, most.z)};
  }
  return table;
}

void add_extent(BlockTable& table, const std::vector<Question>& questions) {
  const Extent& extent = table.extents.emplace_back(questions.at(0).extent);
  if (extent.rank != table.extents.front().rank)
    throw InputError(fmt::format("the extents {} and {} differ in their number of axes",
                                 to_string(table.extents.front()), to_string(extent)));
  std::deque<Model> models;
  const Answer choice = choose_with_any_grid(questions, models);
  adopt_rule(table, questions.front(), choice);
  for (std::size_t device = 0; const DeviceAnswer& answer : choice.devices) {
    const std::vector<Config> ranked = map_to_vector(answer.ranking, config_of);
    const Problem& problem = *answer.problem;
    record(table, table.devices.at(device++),
           blocks_with(table, ranked, problem, std::bind_front(&Problem::verdict, &problem)));
    for (const auto* some : {&answer.findings, &answer.warnings, &answer.model_warnings})
      std::ranges::copy_if(*some, std::back_inserter(table.warnings), [&](const Diagnostic& warning) {
        return std::ranges::count(table.warnings, warning) == 0;
      });
  }
  RankedBlocks order = blocks_with(table, choice.order, *choice.devices.front().problem,
                                   std::bind_front(&Answer::verdict, &choice));
  std::stable_partition(order.blocks.begin(), order.blocks.end(),
                        [](Shape block) { return block.threads() <= kSafeThreads; });
  record(table, table.unknown, order);
}

}  // namespace

BlockTable block_table(const std::vector<std::vector<Question>>& by_extent) {
  BlockTable table = empty_table(by_extent.at(0));
  for (const std::vector<Question>& questions : by_extent) add_extent(table, questions);
  return table;
}

BlockTable table_of_launch(const Answer& answer) {
  const KernelJob& job = answer.job;
  const Problem& problem = *answer.devices.front().problem;
  const DeviceInfo& device = answer.devices.front().device;
  const LaunchVerdict& verdict = answer.best.verdict;
  const bool is_tested = verdict.kind == LaunchVerdict::Kind::tested;
  const Config given = compiles_each_block(job) || !(verdict.is_proved() || is_tested)
                           ? shipped_in(problem)
                           : config_of(answer.best);
  const Kernel& kernel = problem.built_at(given).kernel;
  BlockTable table{kernel.name, kernel.resources, {kernel.extent}};
  table.rule = kernel.rule;
  table.parameters = given.settings.parameters;
  table.has_tested_block = is_tested && given != shipped_in(problem);
  adopt_shipped_launch(table, problem, {std::make_shared<KernelJob>(job)});
  const auto verdict_of = [&](const Config&) {
    return is_tested ? LaunchVerdict::by(std::make_shared<Proof>()) : verdict;
  };
  DeviceBlocks& own = table.devices.emplace_back(
      DeviceBlocks{.name = device.name, .max_grid = device.limits.max_grid, .sms = device.limits.sm_count});
  const RankedBlocks ranked = blocks_with(table, std::array{given}, problem, verdict_of);
  record(table, own, ranked);
  table.unknown.max_grid = own.max_grid;
  record(table, table.unknown, ranked);
  return table;
}

}  // namespace ubench
