#include "ubench/verify/counterexamples.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

// In operations on single lanes.
constexpr double kStudyBudget = 1.5e7;
constexpr double kFirstBlockBudget = 3e6;
constexpr double kDearCheck = 2e7;      ///< Above this, the window in the middle is left out.
constexpr double kCheapCheck = 1.5e6;   ///< Below this, more windows are compared.
constexpr double kDecodingCost = 1500;  ///< For each step.

constexpr std::size_t kMostRememberedBytes = std::size_t{32} << 20;
constexpr int kFurtherWindows = 5;

void add_faults(Faults& all, const Faults& more) {
  for (const auto& [fault, bytes] : more) all[fault] = std::max(all[fault], bytes);
}

/// False if a block's items are spread over the grid: a few blocks of each launch then cover different items.
bool do_blocks_correspond(const Layout& layout, const Grid& one, const Grid& other) {
  return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
    const GridAxis& use = layout.axes[axis];
    return !use.reads_size || (use.is_fixed() && one[axis] == other[axis]);
  });
}

}  // namespace

CounterexampleSearch::CounterexampleSearch(const Problem& problem, const Config& reference)
    : problem_(&problem) {
  reference_ = subject(reference);
  const Grid& grid = reference_.grid;
  std::vector<Index> neighbours{Index{}};
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] > 1) neighbours.emplace_back()[axis] = 1;
  }
  add_faults(faults_, run_blocks(*reference_.exact, reference_.run_of({Index{}}, kFirstBlockBudget)).faults);
  const Index last{grid.x - 1, grid.y - 1, grid.z - 1};
  const Index middle{last[0] / 2, last[1] / 2, last[2] / 2};
  for (const std::vector<Index>& blocks : {std::vector{last}, std::vector{middle}, neighbours}) {
    if (block_cost_ * static_cast<double>(blocks.size()) > kStudyBudget / 3) continue;
    const Effects effects = run_blocks(*reference_.exact, reference_.run_of(blocks, kStudyBudget));
    add_faults(faults_, effects.faults);
    block_cost_ = std::max(block_cost_, effects.cost / static_cast<double>(blocks.size()));
    if (effects.stopped && effects.stopped->code != Unproved::too_long_to_check) obstacle_ = effects.stopped;
    if (effects.stopped || grid.blocks() == 1) break;
  }
}

Subject CounterexampleSearch::subject(const Config& config) const {
  const Launch launch = resolve(*problem_, config);
  const bool is_same_code = reference_.exact && launch.own_arguments.empty() &&
                            launch.kernel == problem_->kernel_at(reference_.config);
  return {config,
          is_same_code ? reference_.exact
                       : std::make_shared<ExactProgram>(*launch.kernel, launch.arguments(),
                                                        ThreadAxes{.is_folded = problem_->layout.is_folded}),
          problem_->layout.unfolded(launch.grid, config), launch.shared_bytes};
}

std::shared_ptr<const Effects> CounterexampleSearch::reference_effects(const BlockBox& box,
                                                                       double budget) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = remembered_.find(box); found != remembered_.end()) return found->second;
  }
  auto effects =
      std::make_shared<const Effects>(run_blocks(*reference_.exact, reference_.run_of(box.blocks(), budget)));
  const std::size_t bytes =
      sizeof(Effects::Store) * (effects->stores.size() + effects->deciding_loads.size() / 4);
  const std::scoped_lock lock(mutex_);
  if (!effects->stopped && remembered_bytes_ + bytes < kMostRememberedBytes &&
      remembered_.emplace(box, effects).second)
    remembered_bytes_ += bytes;
  return effects;
}

std::optional<Diagnostic> CounterexampleSearch::compare(const Effects& expected, const Effects& found) const {
  if (expected.stopped)
    return gives_wrong_results(*expected.stopped) ? Unproved::reference_fails : expected.stopped;
  if (found.stopped) return found.stopped;
  const ExactProgram& exact = *reference_.exact;
  if (auto differs = difference(expected, found, exact.program.memory, exact.per_block)) return differs;
  return stores_only_in(expected, exact.per_block) ? std::optional<Diagnostic>(Unproved::parts_not_compared)
                                                   : std::nullopt;
}

double CounterexampleSearch::cost_of(std::span<const SharedWindow> windows) const {
  double cost = 0;
  for (const SharedWindow& window : windows)
    cost += 1.5 * block_cost_ * window.reference.count() + 1000 * window.tried.count();
  return cost;
}

std::vector<SharedWindow> CounterexampleSearch::windows_for(const Subject& tried, double budget) const {
  std::vector<SharedWindow> windows = shared_windows(problem_->layout, reference_, tried, 0);
  if (cost_of(windows) > kDearCheck && windows.size() > 2) windows.erase(windows.begin());
  // If both launches give each block the same items, one window shows as much as several.
  if (cost_of(windows) > budget / 2 && tried.grid == reference_.grid &&
      std::ranges::all_of(windows,
                          [](const SharedWindow& window) { return window.reference == window.tried; }))
    windows.resize(1);
  if (cost_of(windows) < kCheapCheck)
    windows = shared_windows(problem_->layout, reference_, tried, kFurtherWindows);
  return windows;
}

Judgement CounterexampleSearch::run(const Config& config, double budget) const {
  if (obstacle_) return {gives_wrong_results(*obstacle_) ? Unproved::reference_fails : obstacle_};
  const Subject tried = subject(config);
  Judgement result{.cost = tried.exact == reference_.exact
                               ? 0
                               : kDecodingCost * static_cast<double>(tried.exact->forms.size())};
  if (problem_->layout.is_folded && tried.grid.blocks() != resolve(*problem_, config).grid.blocks())
    return {Unproved::not_checked};
  const bool blocks_correspond = do_blocks_correspond(problem_->layout, reference_.grid, tried.grid);
  const std::vector<SharedWindow> windows = windows_for(tried, budget);
  // The start of one block often shows a fault, for far less than a window costs.
  if (cost_of(windows) > kCheapCheck || !blocks_correspond) {
    const Effects first = run_blocks(*tried.exact, tried.run_of({Index{}}, kFirstBlockBudget, &faults_));
    result.cost += first.cost;
    if (first.stopped && first.stopped->code != Unproved::too_long_to_check)
      return {first.stopped, result.cost};
    if (cost_of(windows) > budget || !blocks_correspond) return {Unproved::too_long_to_check, result.cost};
  }
  Faults tolerated = faults_;
  for (const SharedWindow& window : windows) {
    const std::shared_ptr<const Effects> expected = reference_effects(window.reference, budget);
    add_faults(tolerated, expected->faults);
    const BlockRun run = tried.run_of(window.tried.blocks(), budget - result.cost, &tolerated);
    const Effects found = expected->stopped ? Effects{} : run_blocks(*tried.exact, run);
    // The reference's run is charged even if it was cached, so that verdicts do not depend on thread timing.
    result.cost +=
        found.cost + std::min(expected->cost, found.cost) / 2 + (expected->stopped ? expected->cost : 0);
    result.cause = compare(*expected, found);
    if (result.cause) break;
  }
  return result;
}

}  // namespace ubench
