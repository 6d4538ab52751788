#include "ubench/verify/infer_rule.hpp"

#include <fmt/core.h>

#include <bit>

#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/job_shapes.hpp"
#include "ubench/trace/affine.hpp"
#include "ubench/trace/find_layout.hpp"
#include "ubench/verify/proof/prover.hpp"

namespace ubench {
namespace {

constexpr std::string_view kWaves = "waves";
constexpr std::array kExtentNames{"X", "Y", "Z"};
/// Past this many blocks for each SM, only the grid that makes one trip is tried.
constexpr std::int64_t kMostWaves = 256;
/// With fewer threads for each SM, no kernel hides its latency.
constexpr std::int64_t kFewestThreads = 128;

std::vector<KernelAt> layout_samples(const Problem& problem) {
  const Config& reference = problem.judged_by();
  std::vector<KernelAt> samples{{problem.kernel_at(reference), reference}};
  if (!problem.compiles_each_block || problem.builds.empty())
    samples = with_other_blocks(*samples.front().kernel, reference);
  // Some that differ from the reference in one thing each.
  std::map<std::string, int> taken;
  std::vector<Config> others = problem.space;
  std::ranges::stable_sort(others, {},
                           [&](const Config& config) { return distance(config.block, reference.block); });
  for (const Config& config : others) {
    std::string changes;
    for (int axis = 0; axis < 3; ++axis)
      changes += config.block[axis] == reference.block[axis] ? "" : kAxisNames.at(axis);
    const bool is_new_block = !changes.empty() && problem.compiles_each_block && !problem.builds.empty();
    if (!changes.empty() && !is_new_block) continue;
    for (const Parameter& parameter : config.settings.parameters)
      changes += std::ranges::count(reference.settings.parameters, parameter) > 0 ? "" : ' ' + parameter.name;
    const Kernel* kernel = problem.kernel_at(config);
    if (!changes.empty() && kernel != nullptr && samples.size() < 16 && ++taken[changes] <= 2)
      samples.push_back({kernel, config});
  }
  return samples;
}

/// Code that divides its work by `gridDim * blockDim` looks as if its grid were fixed. If the user's rule
/// says that it is not, a thread's work goes with its global index.
void follow_stated_rule(Problem& problem) {
  const Kernel& kernel = problem.kernel();
  std::array<GridAxis, 3>& axes = problem.layout.axes;
  for (int axis = 0; axis < std::ssize(kernel.rule.grid); ++axis) {
    const bool is_free =
        std::ranges::none_of(axes, [&](const GridAxis& some) { return some.follows.at(axis); });
    if (is_free && axes[axis].is_fixed() && axes[axis].reads_size && !axes[axis].may_stride())
      axes[axis].follows.at(axis) = mentions(kernel.rule.grid[axis], kAxisNames.at(axis));
  }
}

class RuleWriter {
 public:
  RuleWriter(Problem& problem, const KernelJob& job, const DeviceLimits& limits)
      : problem_(&problem),
        job_(&job),
        limits_(&limits),
        layout_(&problem.layout),
        reference_(problem.judged_by()),
        shipped_(resolve(problem, reference_).grid),
        grid_(layout_->unfolded(shipped_, reference_)),
        rule_(problem.kernel().rule),
        extent_(job.extent) {
    rule_.sms = limits.sm_count;
  }

  void run() {
    const bool may_tune_grid = job_->reference_grid && rank_of(shipped_) == 1 &&
                               layout_->axes[0].reads_size && !has_buffer_per_block() &&
                               std::ranges::count(job_->parameters, kWaves, &Tunable::name) == 0;
    const bool tunes_grid = may_tune_grid && takes_another_grid();
    // Other blocks then need the shipped count of threads, whatever the loop's bound.
    if (may_tune_grid && !tunes_grid) layout_->axes[0].items = 0;
    choose_block_rank();
    if (!job_->reference_grid && keeps_default_grid()) return;
    const int rank = std::max(rank_of(grid_), last_moving_axis() + 1);
    if (!job_->has_own_extent) extent_ = {1, 1, 1, rank};
    for (int axis = 0; axis < rank; ++axis) rule_.grid.push_back(side_text(axis, tunes_grid));
    if (layout_->is_folded) rule_.grid = {fmt::format("{}*{}", rule_.grid.at(0), rule_.grid.at(1))};
    if (tunes_grid) rule_.grid[0] = fmt::format("min({}, {}*sms)", rule_.grid[0], kWaves);
    rule_.block_rank = block_rank_;
    if (is_default_rule()) rule_.grid.clear();
    if (rule_.grid.empty() && rule_.block_rank == extent_.rank) rule_.block_rank = 0;
    problem_->set_rule(rule_, extent_);
    if (block_rank_ != job_->block_rank()) {
      KernelJob wider = *job_;
      wider.rule.block_rank = block_rank_;
      problem_->space = job_configs(wider, *limits_);
    }
    if (tunes_grid) add_waves();
    keep_shipped_grid();
  }

 private:
  /// Tries a grid with one more block. Only a proof finds the bound of a loop that counts its trips first.
  bool takes_another_grid() {
    const Config longer(reference_.block, {reference_.settings.parameters, Grid{shipped_.x + 1}});
    const ProofResults proofs = prove_launches(*problem_, {&longer, 1});
    GridAxis& axis = problem_->layout.axes[0];
    if (std::holds_alternative<Diagnostic>(proofs.outcomes[0])) return false;
    if (axis.items == 0) axis.items = proofs.strided_items;
    return axis.items > 0;
  }

  bool has_buffer_per_block() const {
    return std::ranges::any_of(rule_.arguments, [&](const auto& entry) {
      return buffer_bytes({job_->arguments.at(entry.first)}) > 0;
    });
  }

  /// A kernel may be shipped as 256x1 and yet index by rows.
  void choose_block_rank() {
    block_rank_ = job_->block_rank();
    const bool may_widen = !job_->has_own_extent && problem_->builds.empty();
    for (int axis = 0; axis < 3 && may_widen; ++axis) {
      for (int side = block_rank_; side < 3 && grid_[axis] > 1; ++side) {
        if (layout_->axes[axis].follows[side] && layout_->axes[axis].threads({2, 2, 2}) == 2)
          block_rank_ = side + 1;
      }
    }
    layout_->keep_sides(block_rank_);
  }

  int last_moving_axis() const {
    return !layout_->axes[2].is_fixed() ? 2 : !layout_->axes[1].is_fixed() ? 1 : 0;
  }

  bool follows_own_side(int axis) const {
    const GridAxis& use = layout_->axes[axis];
    return use.follows[axis] && use.threads({2, 2, 2}) == 2 && use.offset == 0 && use.parameter.empty();
  }

  bool keeps_default_grid() const {
    const Kernel& kernel = *problem_->kernel_at(reference_);
    const Index literal = literal_sides({&kernel, reference_}, shipped_);
    const std::array<bool, 3> reads_thread = find_index_uses(kernel, reference_, shipped_).reads_thread_index;
    for (int axis = 0; axis < job_->extent.rank; ++axis) {
      const bool is_pinned =
          layout_->axes[axis].is_fixed() && (!reads_thread[axis] || literal[axis] == reference_.block[axis]);
      if (!follows_own_side(axis) && !is_pinned) return false;
    }
    return !layout_->is_folded;
  }

  bool is_default_rule() const {
    for (int axis = 0; axis < std::ssize(rule_.grid); ++axis) {
      if (rule_.grid[axis] != fmt::format("cdiv({}, {})", kExtentNames.at(axis), kAxisNames.at(axis)))
        return false;
    }
    return std::ssize(rule_.grid) == extent_.rank && block_rank_ == extent_.rank;
  }

  std::string side_text(int axis, bool tunes_grid) {
    const GridAxis& use = layout_->axes[axis];
    const std::int64_t span = use.span(reference_);
    const std::int64_t covered = grid_[axis] * span;
    const bool bound_holds = use.items > 0 && (tunes_grid || (use.items <= covered && !use.is_fixed()));
    std::int64_t items = bound_holds ? use.items : covered;
    const std::string name = kExtentNames.at(axis);
    std::string text = name;
    if (!job_->has_own_extent) {
      *std::array{&extent_.x, &extent_.y, &extent_.z}.at(axis) = items;
    } else if (job_->reference_grid || layout_->is_folded) {
      if (!tunes_grid && ceil_div(extent_[axis], span) == grid_[axis]) items = extent_[axis];
      text = items == extent_[axis] ? name : std::to_string(items);
    } else if (span != reference_.block[axis]) {
      // The reference's own blocks, at whatever extent.
      text = reference_.block[axis] == 1 ? name : fmt::format("cdiv({}, {})", name, reference_.block[axis]);
      if (span != 1) text = fmt::format("{}*{}", span, text);
    }
    return use.is_fixed() ? text : fmt::format("cdiv({}, {})", text, use.span_text());
  }

  void add_waves() {
    const GridAxis& use = layout_->axes[0];
    const auto all_waves = [&](const Config& config) {
      return static_cast<std::int64_t>(
          std::bit_ceil(static_cast<std::uint64_t>(ceil_div(use.items, use.span(config) * rule_.sms))));
    };
    const auto with = [](Config config, std::int64_t waves) {
      config.settings.parameters.push_back({std::string(kWaves), waves});
      return config;
    };
    std::vector<Config> space;
    for (const Config& config : problem_->space) {
      for (std::int64_t waves = 1;
           is_warp_multiple(config.block) && waves <= kMostWaves && waves < all_waves(config); waves *= 2) {
        if (waves * config.block.threads() >= kFewestThreads) space.push_back(with(config, waves));
      }
      space.push_back(with(config, all_waves(config)));
    }
    problem_->space = std::move(space);
    const auto shipped = static_cast<std::uint64_t>(ceil_div<std::int64_t>(shipped_.x, rule_.sms));
    reference_ =
        with(reference_, std::min(static_cast<std::int64_t>(std::bit_ceil(shipped)), all_waves(reference_)));
  }

  void keep_shipped_grid() {
    reference_.settings.grid.reset();
    if (grid_of(rule_, extent_, reference_) != shipped_) reference_.settings.grid = shipped_;
    problem_->set_reference(reference_);
  }

  Problem* problem_;
  const KernelJob* job_;
  const DeviceLimits* limits_;
  Layout* layout_;
  Config reference_;
  Grid shipped_;
  Grid grid_;
  LaunchRule rule_;
  Extent extent_;
  int block_rank_ = 1;
};

}  // namespace

void read_layout(Problem& problem) {
  problem.layout = find_layout(layout_samples(problem), resolve(problem, problem.judged_by()).grid);
  follow_stated_rule(problem);
}

void infer_rule(Problem& problem, const KernelJob& job, const DeviceLimits& limits) {
  const Shape unit = problem.kernel().grid_unit;
  if (unit == Shape{} || job.reference_grid) return RuleWriter(problem, job, limits).run();
  LaunchRule rule = problem.kernel().rule;
  for (int axis = 0; axis < job.extent.rank; ++axis)
    rule.grid.push_back(
        fmt::format("cdiv({}, {}*{})", kExtentNames.at(axis), unit[axis], kAxisNames.at(axis)));
  problem.set_rule(rule, job.extent);
}

}  // namespace ubench
