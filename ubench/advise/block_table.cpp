#include "ubench/advise/block_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <limits>

#include "ubench/base/error.hpp"
#include "ubench/verify/pose.hpp"

namespace ubench {
namespace {

/// Even at 255 registers a thread, such a block fits the 65,536 that a block may have today.
constexpr int kSafeThreads = 256;

bool fits(const BlockTable& table, const Grid& most, Shape block) {
  const Grid grid = grid_of(table.rule, table.extents.back(), {block, {table.parameters}});
  return grid.x <= most.x && grid.y <= most.y && grid.z <= most.z;
}

/// The powers of two as they are ranked, and then the largest others, but none that covers no more than one
/// before.
std::vector<Shape> reserves_from(std::vector<Shape> ranked) {
  const auto others = std::stable_partition(ranked.begin(), ranked.end(), is_power_of_two);
  std::ranges::stable_sort(others, ranked.end(), std::greater{}, &Shape::threads);
  std::vector<Shape> kept;
  for (const Shape block : ranked) {
    if (std::ranges::none_of(kept, [&](Shape other) { return covers(other, block); })) kept.push_back(block);
  }
  return kept;
}

/// The powers of two as they are ranked, but none that divides no more than one before.
std::vector<Shape> dividers_from(const std::vector<Shape>& ranked) {
  std::vector<Shape> kept;
  for (const Shape block : ranked) {
    if (is_power_of_two(block) &&
        std::ranges::none_of(kept, [&](Shape inner) { return covers(block, inner); }))
      kept.push_back(block);
  }
  return kept;
}

std::vector<Shape> blocks_with(const BlockTable& table, std::span<const Config> ranked) {
  std::vector<Shape> blocks;
  for (const Config& config : ranked) {
    if (config.settings == Settings{table.parameters}) blocks.push_back(config.block);
  }
  return blocks;
}

/// Blocks that are right at one extent are offered at others, so all must have one rule.
void adopt_rule(BlockTable& table, const Question& question, const Choice& choice) {
  if (table.extents.size() == 1) {
    table.rule = question.kernel.rule;
    const auto by_rule =
        std::ranges::find_if(choice.configs, [](const Config& config) { return !config.settings.grid; });
    if (by_rule == choice.configs.end())
      throw InputError(
          "only the grid that you ship is known to be right, and a header needs a rule; state one with "
          "--grid");
    table.parameters = by_rule->settings.parameters;
  }
  if (table.rule.grid != question.kernel.rule.grid)
    throw InputError("the launch rule differs from extent to extent; state one with --grid");
  if (const auto& problem = question.options.problem;
      problem && problem->is_judged && !problem->proved.begin()->second->largest_extent)
    table.fallback = problem->judged_by().block;
  table.needs_whole_blocks =
      table.needs_whole_blocks ||
      (table.rule.grid.empty() &&
       std::ranges::count(choice.devices.front().refused, Code::no_bounds_check, &Refusal::code) > 0);
}

void record(const BlockTable& table, DeviceBlocks& device, const std::vector<Shape>& ranked) {
  const Extent& extent = table.extents.back();
  const auto best =
      std::ranges::find_if(ranked, [&](Shape block) { return fits(table, device.max_grid, block); });
  if (best == ranked.end())
    throw InputError(fmt::format("no block can cover {} on {}, as its grid would be too large",
                                 to_string(extent),
                                 device.name.empty() ? "all of these devices" : device.name));
  device.best.push_back(*best);
  if (device.reserves.empty())
    device.reserves = table.needs_whole_blocks ? dividers_from(ranked) : reserves_from(ranked);
}

/// A shape whose grid is too large at this extent may be the one that another extent needs.
Choice choose_with_any_grid(std::vector<Question> questions) {
  constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max() >> 16;
  std::deque<Model> models;
  for (Question& question : questions) {
    Model& model = models.emplace_back(*question.model);
    model.device.limits.max_grid = {kAny, kAny, kAny};
    question.model = &model;
    // The shapes that could not be launched have no verdicts yet.
    if (const auto& posed = question.options.problem; posed && posed->is_judged) {
      auto problem = std::make_shared<Problem>(*posed);
      settle_problem(*problem, nullptr, model.device.limits, {});
      question.options.problem = problem;
    }
  }
  return choose(questions);
}

BlockTable empty_table(const std::vector<Question>& questions) {
  const Question& first = questions.at(0);
  BlockTable table{first.kernel.name, first.kernel.resources};
  Grid& least = table.unknown.max_grid = first.model->device.limits.max_grid;
  for (const Question& question : questions) {
    const DeviceInfo& device = question.model->device;
    if (std::ranges::count(table.devices, device.name, &DeviceBlocks::name) > 0)
      throw InputError(fmt::format("two models are of {}, and a header tells devices apart by name; give one",
                                   device.name));
    const Grid& most = device.limits.max_grid;
    table.devices.push_back({device.name, question.model->provenance, most});
    least = {std::min(least.x, most.x), std::min(least.y, most.y), std::min(least.z, most.z)};
  }
  return table;
}

void add_extent(BlockTable& table, const std::vector<Question>& questions) {
  const Extent& extent = table.extents.emplace_back(questions.at(0).extent());
  if (extent.rank != table.extents.front().rank)
    throw InputError(fmt::format("the extents {} and {} differ in their number of axes",
                                 to_string(table.extents.front()), to_string(extent)));
  const Choice choice = choose_with_any_grid(questions);
  adopt_rule(table, questions.front(), choice);
  for (std::size_t device = 0; const Recommendation& answer : choice.devices) {
    std::vector<Config> ranked(answer.ranking.size());
    std::ranges::transform(answer.ranking, ranked.begin(), config_of);
    record(table, table.devices.at(device++), blocks_with(table, ranked));
    for (const std::string& finding : answer.findings) {
      if (std::ranges::count(table.doubts, finding) == 0) table.doubts.push_back(finding);
    }
    for (const std::string& warning : answer.doubts) {
      if (std::ranges::count(table.doubts, warning) == 0) table.doubts.push_back(warning);
    }
  }
  std::vector<Shape> order = blocks_with(table, choice.configs);
  std::stable_partition(order.begin(), order.end(),
                        [](Shape block) { return block.threads() <= kSafeThreads; });
  record(table, table.unknown, order);
}

}  // namespace

BlockTable block_table(const std::vector<std::vector<Question>>& by_extent) {
  BlockTable table = empty_table(by_extent.at(0));
  for (const std::vector<Question>& questions : by_extent) add_extent(table, questions);
  return table;
}

}  // namespace ubench
