#include "ubench/verify/checker.hpp"
#include "ubench/verify/coverage.hpp"

namespace ubench {
namespace {

// In operations on single lanes.
constexpr double kStudyBudget = 5e7;
constexpr double kFirstBlockBudget = 3e6;
constexpr double kDearCheck = 2e7;      ///< Above this, the window in the middle is left out.
constexpr double kCheapCheck = 1.5e6;   ///< Below this, more windows are compared.
constexpr double kDecodingCost = 1500;  ///< For each step.
constexpr double kFingerprintCost = 12;

constexpr std::size_t kMostRememberedBytes = std::size_t{32} << 20;
constexpr int kFurtherWindows = 5;
/// A block's trips through a grid-stride loop that are always run in full.
constexpr std::int64_t kFewTrips = 8;

void add_faults(Faults& all, const Faults& more) {
  for (const auto& [fault, bytes] : more) all[fault] = std::max(all[fault], bytes);
}

double first_block_budget(Shape block) {
  return is_power_of_two(block) ? kFirstBlockBudget : kFirstBlockBudget / 10;
}

}  // namespace

Checker::Checker(const Problem& problem, const Config& reference, bool is_shipped)
    : problem_(&problem), layout_(&problem.layout), is_shipped_(is_shipped) {
  reference_ = subject(reference);
  const ExactProgram& exact = *reference_.exact;
  const bool are_threads_apart = !exact.threads_cooperate && exact.per_block.empty();
  const auto is_index_alone = [&](const std::optional<Shape>& block) {
    Geometry one = geometry_of(reference_, 0);
    Geometry other = geometry_of(reference_, 1);
    one.block = other.block = block;
    return are_threads_apart && fingerprint(exact, *layout_, one) == fingerprint(exact, *layout_, other);
  };
  const bool has_one_code = problem.builds.empty() && problem.kernel().rule.arguments.empty();
  is_proven_for_all_ = has_one_code && is_index_alone(std::nullopt);
  if (!serves_any_block()) {
    study_reference();
    find_strides();
    imagine_lengths();
    is_proven_for_all_ = has_one_code && is_index_alone(std::nullopt);
  } else if (is_shipped) {
    look_for_races();
  }
  if (is_index_alone(reference.block))
    fingerprint_ = fingerprint(exact, *layout_, geometry_of(reference_, 0));
  unstrided_reference_ = unstrided(reference_);
}

bool Checker::is_followed(int side) const {
  return std::ranges::any_of(layout_->axes, [&](const GridAxis& some) { return some.follows.at(side); });
}

bool Checker::serves_any_block() const {
  for (int side = 0; side < problem_->kernel().block_rank(); ++side) {
    const std::vector<bool>& is_read = reference_.exact->is_read;
    if (!is_followed(side) && (is_read[kThreadIndex + side] || is_read[kBlockSize + side])) return false;
  }
  return is_proven_for_all_;
}

Subject Checker::subject(const Config& config) const {
  const Launch launch = resolve(*problem_, config);
  const bool is_same_code = reference_.exact && launch.own_arguments.empty() &&
                            launch.kernel == problem_->kernel_at(reference_.config);
  return {config,
          is_same_code ? reference_.exact
                       : std::make_shared<ExactProgram>(*launch.kernel, launch.arguments(),
                                                        ThreadAxes{.is_folded = layout_->is_folded}),
          layout_->unfolded(launch.grid, config), launch.shared_bytes};
}

Index Checker::threads_of(const Config& config, const Grid& grid) const {
  Index threads{};
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout_->axes[axis];
    threads[axis] = strides_[axis] ? ceil_div(use.items, use.factor) : grid[axis] * use.threads(config.block);
  }
  return threads;
}

Geometry Checker::geometry_of(const Subject& launch, std::uint64_t draw) const {
  return {launch.config.block, launch.config.block, launch.grid, strides_, draw};
}

void Checker::study_reference() {
  const Grid& grid = reference_.grid;
  std::vector<Index> neighbours{Index{}};
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] > 1) neighbours.emplace_back()[axis] = 1;
  }
  add_faults(faults_,
             run_blocks(*reference_.exact, reference_.run_of({Index{}}, 2 * kFirstBlockBudget)).faults);
  const Index last{grid.x - 1, grid.y - 1, grid.z - 1};
  const Index middle{last[0] / 2, last[1] / 2, last[2] / 2};
  for (const std::vector<Index>& blocks : {std::vector{last}, std::vector{middle}, neighbours}) {
    if (block_cost_ * static_cast<double>(blocks.size()) > kStudyBudget / 3) continue;
    const Effects effects = run_blocks(*reference_.exact, reference_.run_of(blocks, kStudyBudget));
    add_faults(faults_, effects.faults);
    block_cost_ = std::max(block_cost_, effects.cost / static_cast<double>(blocks.size()));
    if (effects.stopped && effects.stopped->code != Code::too_long_to_check) obstacle_ = effects.stopped;
    if (effects.stopped || grid.blocks() == 1) break;
  }
}

/// Threads that do the same in every launch may still race in all of them.
void Checker::look_for_races() {
  std::vector<Index> blocks{Index{}};
  if (reference_.grid.x > 1) blocks.push_back({1, 0, 0});
  for (const auto& fault :
       run_blocks(*reference_.exact, reference_.run_of(blocks, kFirstBlockBudget)).faults) {
    if (fault.first.code == Code::races) faults_.insert(fault);
  }
}

void Checker::find_strides() {
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout_->axes[axis];
    if (!use.may_stride() || obstacle_) continue;
    const std::int64_t whole = ceil_div(use.items, use.span(reference_.config));
    // Enough trips to pass through an unrolled loop and its remainder, on grids that divide nothing.
    strides_[axis] = std::ranges::none_of(
        std::array{whole * 2 / 11 | 1, whole * 2 / 5 | 1, whole + 3}, [&](std::int64_t length) {
          return check_stride(reference_, axis, length, kStudyBudget).cause.has_value();
        });
    if (strides_[axis]) floors_[axis] = find_floor(axis);
    if (strides_[axis])
      block_cost_ *= std::min(static_cast<double>(reference_.grid[axis]) / static_cast<double>(whole), 1.0);
  }
}

std::int64_t Checker::find_floor(int axis) const {
  const Subject whole = unstrided(reference_);
  const auto reached = [&](std::int64_t block) {
    Index place{whole.grid.x / 2, whole.grid.y / 2, whole.grid.z / 2};
    place[axis] = block;
    BlockRun run = whole.run_of({place}, kStudyBudget);
    run.is_imagined = true;
    return run_blocks(*whole.exact, run).reached;
  };
  // The strides were checked from here on.
  std::int64_t plain = whole.grid[axis] * 2 / 11 | 1;
  const std::vector<bool> usual = reached(plain);
  const auto does_more = [&](std::int64_t block) {
    const std::vector<bool> own = reached(block);
    for (std::size_t at = 0; const Step& step : whole.exact->program.steps) {
      if (own[at] && !usual[at] && step.is_access()) return true;
      ++at;
    }
    return false;
  };
  std::int64_t special = -1;
  for (std::int64_t block = 0; block < plain; block = 4 * block + 1)
    special = does_more(block) ? block : special;
  plain = std::min(plain, 4 * special + 1);
  while (plain - special > 1) {
    const std::int64_t middle = (special + plain) / 2;
    (does_more(middle) ? special : plain) = middle;
  }
  return std::min(special + 1, reference_.grid[axis]) * layout_->axes[axis].span(reference_.config);
}

bool Checker::is_under_floor(const Subject& launch) const {
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout_->axes[axis];
    if (launch.grid[axis] * use.span(launch.config) < std::min(floors_[axis], use.items)) return true;
  }
  return false;
}

/// Rows that are all short hide what a block does with long ones.
void Checker::imagine_lengths() {
  constexpr std::int64_t kLongerThanAnyBlock = 1024 + 77;
  if (reference_.exact->bounding_buffers.empty() || obstacle_ ||
      !std::ranges::all_of(layout_->axes, &GridAxis::is_fixed))
    return;
  for (const std::int64_t length : {std::int64_t{reference_.config.block.threads()}, kLongerThanAnyBlock}) {
    BlockRun run = reference_.run_of({Index{}}, kFirstBlockBudget);
    run.imagined_length = length;
    Effects effects = run_blocks(*reference_.exact, run);
    // If the reference takes on no more, longer rows are not its job, and nor are they where it fails.
    const bool is_saturated = !imagined_.empty() && effects.cost < 1.05 * imagined_.front().second.cost;
    if (effects.stopped || is_saturated || new_fault(effects.faults, faults_)) return;
    imagined_.emplace_back(length, std::move(effects));
  }
}

Judgement Checker::check_lengths(const Subject& launch, double budget) const {
  Judgement result;
  for (const auto& [length, expected] : imagined_) {
    BlockRun run = launch.run_of({Index{}}, budget, &faults_);
    run.imagined_length = length;
    const Effects found = run_blocks(*launch.exact, run);
    result.cost += found.cost;
    if (compare(expected, found, 1)) result.cause = Code::right_for_these_lengths;
  }
  return result;
}

Subject Checker::unstrided(Subject launch) const {
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout_->axes[axis];
    if (strides_[axis])
      launch.grid = with_side(launch.grid, axis, ceil_div(use.items, use.span(launch.config)));
  }
  return launch;
}

Judgement Checker::check_stride(const Subject& launch, int axis, std::int64_t length, double budget) const {
  const GridAxis& use = layout_->axes[axis];
  const std::int64_t whole = ceil_div(use.items, use.span(launch.config));
  const Grid base = unstrided(launch).grid;
  Judgement result;
  for (const std::int64_t own : std::set<std::int64_t>{0, (whole - 1) % length, length - 1}) {
    Index place{base.x / 2, base.y / 2, base.z / 2};
    BlockRun apart = launch.run_of({}, budget - result.cost);
    for (place[axis] = own; place[axis] < whole; place[axis] += length) apart.blocks.push_back(place);
    place[axis] = own;
    BlockRun together = launch.run_of({place}, budget - result.cost);
    apart.grid = with_side(base, axis, whole);
    together.grid = with_side(base, axis, length);
    apart.is_imagined = true;
    together.is_imagined = length != launch.grid[axis];
    const Effects expected = run_blocks(*launch.exact, apart);
    Faults tolerated = faults_;
    add_faults(tolerated, expected.faults);
    together.tolerated = &tolerated;
    const Effects found = run_blocks(*launch.exact, together);
    result.cost += expected.cost + found.cost;
    // A block past the items may well add a zero to a sum, which changes nothing.
    if (apart.blocks.empty() && !found.stopped && !found.changes_memory) continue;
    result.cause = compare(expected, found, 1.0 / static_cast<double>(apart.blocks.size()));
    if (result.cause) break;
  }
  return result;
}

Judgement Checker::check_strides(const Subject& launch, double budget) const {
  Judgement result;
  for (int axis = 0; axis < 3 && !result.cause; ++axis) {
    const std::int64_t whole = unstrided(launch).grid[axis];
    if (whole == launch.grid[axis]) continue;
    const std::int64_t length =
        whole <= kFewTrips * launch.grid[axis] ? launch.grid[axis] : whole * 2 / 11 | 1;
    const Judgement own = check_stride(launch, axis, length, budget - result.cost);
    result = {own.cause, result.cost + own.cost};
  }
  return result;
}

void Checker::find_edges(std::span<const Config> configs) {
  if (!fingerprint_) return;
  Index needed = threads_of(reference_.config, reference_.grid);
  const Kernel& kernel = problem_->kernel();
  for (int axis = 0; axis < 3 && !is_shipped_ && serves_any_block() && kernel.rule.grid.empty(); ++axis)
    needed[axis] = strides_[axis] ? needed[axis] : std::min(needed[axis], kernel.extent[axis]);
  Index fewest = needed;
  Index most = needed;
  for (const Config& config : configs) {
    const Index threads =
        threads_of(config, layout_->unfolded(grid_of(kernel.rule, kernel.extent, config), config));
    for (int axis = 0; axis < 3; ++axis) {
      fewest[axis] = std::min(fewest[axis], threads[axis]);
      most[axis] = std::max(most[axis], threads[axis]);
    }
  }
  edges_.emplace(unstrided_reference_, *layout_, needed, fewest, most);
  add_faults(faults_, edges_->corner_faults());
}

std::optional<Judgement> Checker::prove(const Config& config) const {
  if (!edges_) return std::nullopt;
  const Subject launch = subject(config);
  const auto steps = static_cast<double>(launch.exact->forms.size());
  Judgement result{.cost = launch.exact == reference_.exact ? 0 : kDecodingCost * steps};
  if (serves_any_block() && !launch.exact->has_effects && !launch.exact->is_read[kThreadIndex]) return result;
  bool is_settled = is_proven_for_all_;
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout_->axes[axis];
    if (!is_followed(axis) && config.block[axis] != reference_.config.block[axis]) {
      if (is_proven_for_all_ && config.block[axis] > reference_.config.block[axis] &&
          !launch.exact->is_read[kThreadIndex + axis])
        return Judgement{Diagnostic(Code::ignores_axis, kAxisNames.at(axis))};
      return std::nullopt;
    }
    is_settled =
        is_settled && (!use.is_fixed() || strides_[axis] || launch.grid[axis] == reference_.grid[axis]);
  }
  if (layout_->is_folded && launch.grid.blocks() != resolve(*problem_, config).grid.blocks())
    return std::nullopt;
  if (!is_settled) {
    result.cost += kFingerprintCost * steps;
    if (launch.exact->threads_cooperate ||
        fingerprint(*launch.exact, *layout_, geometry_of(launch, 1)) != fingerprint_)
      return std::nullopt;
  }
  const Index threads = threads_of(config, launch.grid);
  if (is_under_floor(launch)) result.cause = Code::too_few_threads;
  for (int axis = 0; axis < 3 && !result.cause; ++axis) result.cause = edges_->check(axis, threads[axis]);
  return result;
}

std::shared_ptr<const Effects> Checker::reference_effects(const BlockBox& box, double budget) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = remembered_.find(box); found != remembered_.end()) return found->second;
  }
  BlockRun run = unstrided_reference_.run_of(box.blocks(), budget);
  run.is_imagined = run.grid != reference_.grid;
  auto effects = std::make_shared<const Effects>(run_blocks(*reference_.exact, run));
  const std::size_t bytes =
      sizeof(Effects::Store) * (effects->stores.size() + effects->deciding_loads.size() / 4);
  const std::scoped_lock lock(mutex_);
  if (!effects->stopped && remembered_bytes_ + bytes < kMostRememberedBytes &&
      remembered_.emplace(box, effects).second)
    remembered_bytes_ += bytes;
  return effects;
}

std::optional<Diagnostic> Checker::compare(const Effects& expected, const Effects& found,
                                           double blocks_ratio) const {
  if (expected.stopped)
    return gives_wrong_results(expected.stopped->code) ? Code::reference_fails : expected.stopped;
  if (found.stopped) return found.stopped;
  return difference(expected, found, blocks_ratio, reference_.exact->program.memory);
}

double Checker::cost_of(std::span<const SharedWindow> windows) const {
  double cost = 0;
  for (const SharedWindow& window : windows)
    cost += 1.5 * block_cost_ * window.reference.count() + 1000 * window.tried.count();
  return cost;
}

std::vector<SharedWindow> Checker::windows_for(const Subject& tried, double budget) const {
  std::vector<SharedWindow> windows = shared_windows(*layout_, unstrided_reference_, tried, 0);
  if (cost_of(windows) > kDearCheck && windows.size() > 2) windows.erase(windows.begin());
  // Where block stands for block, one is as good as another.
  if (cost_of(windows) > budget / 2 && tried.grid == unstrided_reference_.grid &&
      std::ranges::all_of(windows,
                          [](const SharedWindow& window) { return window.reference == window.tried; }))
    windows.resize(1);
  if (cost_of(windows) < kCheapCheck)
    windows = shared_windows(*layout_, unstrided_reference_, tried, kFurtherWindows);
  return windows;
}

Judgement Checker::run(const Config& config, double budget) const {
  if (obstacle_) return {gives_wrong_results(obstacle_->code) ? Code::reference_fails : obstacle_};
  const Subject launched = subject(config);
  if (is_under_floor(launched)) return {Code::too_few_threads};
  const Subject tried = unstrided(launched);
  Judgement result{.cost = tried.exact == reference_.exact
                               ? 0
                               : kDecodingCost * static_cast<double>(tried.exact->forms.size())};
  if (layout_->is_folded && launched.grid.blocks() != resolve(*problem_, config).grid.blocks())
    return {Code::not_checked};
  const std::vector<SharedWindow> windows = windows_for(tried, budget);
  // The start of one block often shows a fault, for far less than a window costs.
  if (cost_of(windows) > kCheapCheck) {
    const Effects first =
        run_blocks(*tried.exact, tried.run_of({Index{}}, first_block_budget(config.block), &faults_));
    result.cost += first.cost;
    if (first.stopped && first.stopped->code != Code::too_long_to_check) return {first.stopped, result.cost};
    if (cost_of(windows) > budget) return {Code::too_long_to_check, result.cost};
  }

  std::vector<std::shared_ptr<const Effects>> expected;
  Faults tolerated = faults_;
  for (const SharedWindow& window : windows) {
    const Effects& wanted = *expected.emplace_back(reference_effects(window.reference, budget));
    add_faults(tolerated, wanted.faults);
    BlockRun run = tried.run_of(window.tried.blocks(), budget - result.cost, &tolerated);
    run.is_imagined = run.grid != launched.grid;
    const Effects found = wanted.stopped ? Effects{} : run_blocks(*tried.exact, run);
    // Whether or not it was remembered, so that a verdict does not depend on the order of the threads.
    result.cost += found.cost + std::min(wanted.cost, found.cost) / 2 + (wanted.stopped ? wanted.cost : 0);
    const auto cause = compare(wanted, found, window.tried.count() / window.reference.count());
    if (cause) result.cause = cause;
    if (cause && (gives_wrong_results(cause->code) || wanted.stopped || found.stopped)) return result;
  }
  if (!result.cause) result.cause = why_agreement_is_weak(*reference_.exact, expected, tolerated);
  return with_further_checks(result, launched, budget);
}

Judgement Checker::with_further_checks(Judgement result, const Subject& launched, double budget) const {
  for (const auto check : {&Checker::check_lengths, &Checker::check_strides}) {
    if (result.cause) break;
    const Judgement further = (this->*check)(launched, budget);
    result = {further.cause, result.cost + further.cost};
  }
  return result;
}

}  // namespace ubench
