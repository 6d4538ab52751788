#include "ubench/predict/thread_view.hpp"

#include <bit>
#include <cmath>

#include "ubench/kernel/expression.hpp"

namespace ubench {
namespace {

/// The share of the usual effort that each trace gets when a kernel needs a few dozen.
constexpr double kShareOfMany = 1.0 / 10;

int followed_side(const GridAxis& axis) {
  return static_cast<int>(std::ranges::find(axis.follows, true) - axis.follows.begin());
}

class Viewer {
 public:
  Viewer(const Kernel& kernel, const LaunchSetting& setting, const Config& config)
      : kernel_(&kernel),
        setting_(&setting),
        layout_(setting.layout),
        config_(config),
        view_{.config = config} {
    view_.options.pinned_sides = setting.pinned_sides;
    view_.options.axes.is_folded = layout_.is_folded;
  }

  ThreadView run() {
    const LaunchRule& rule = kernel_->rule;
    const bool passes_block = std::ranges::any_of(rule.arguments, [&](const auto& entry) {
      return std::holds_alternative<Value>(kernel_->arguments.at(entry.first));
    });
    for (const Parameter& parameter : config_.settings.parameters) {
      if (std::ranges::any_of(rule.arguments,
                              [&](const auto& entry) { return mentions(entry.second, parameter.name); }))
        view_.parameters.push_back(parameter);
    }
    if (config_.settings.variant.remap) return remapped();
    std::array<bool, 3> is_given{passes_block, passes_block, passes_block};
    if (rule.grid.empty() && !config_.settings.grid) {
      stand_in(is_given);
      view_.extent = kernel_->extent;
      return view_;
    }
    flatten();
    for (int side = 0; side < 3; ++side) {
      const auto* axis =
          std::ranges::find_if(layout_.axes, [&](const GridAxis& some) { return some.follows[side]; });
      is_given[side] = is_given[side] || axis == layout_.axes.end() || axis->offset != 0;
    }
    stand_in(is_given);
    place_axes();
    set_extent();
    return view_;
  }

 private:
  /// The code sees the shipped block whatever the launched one is, so a thread's work follows from its place
  /// in the shipped launch's box of threads.
  ThreadView remapped() {
    const Shape shipped = config_.kernel_block();
    view_.options = {.pinned_sides = {shipped.x, shipped.y, shipped.z}};
    view_.extent = kernel_->extent;
    if (kernel_->rule.grid.empty() && !config_.settings.grid) return view_;
    view_.extent = resolve(*kernel_, config_.as_written()).threads();
    view_.extent.rank = std::max(view_.extent.rank, kernel_->block_rank());
    return view_;
  }

  /// If the code uses only a thread's linear index in its block, the block is traced as a single row.
  void flatten() {
    for (GridAxis& axis : layout_.axes) {
      if (std::ranges::count(axis.follows, true) < 2 ||
          axis.threads(config_.block) != config_.block.threads())
        continue;
      axis.follows = {true, false, false};
      view_.config.block = {config_.block.threads(), 1, 1};
      view_.options.pinned_sides = {0, 1, 1};
    }
  }

  /// Each size of a given side needs a trace of its own, so sizes are rounded up to share a few traces.
  void stand_in(const std::array<bool, 3>& is_given) {
    Shape& block = view_.config.block;
    Index& pinned = view_.options.pinned_sides;
    std::vector<int> varying;
    for (int side = 0; side < kernel_->block_rank(); ++side) {
      if (is_given[side] && pinned[side] == 0) varying.push_back(side);
    }
    for (const int side :
         config_.block == setting_->reference.block || std::ranges::count(setting_->asked, config_.block) > 0
             ? std::vector<int>{}
             : varying) {
      int& size = *std::array{&block.x, &block.y, &block.z}.at(side);
      const int others = block.threads() / size;
      const auto power = static_cast<int>(std::bit_ceil(static_cast<unsigned>(size)));
      const int rounded =
          varying.size() == 1 && size > kWarpSize ? round_up(size, std::max(power / 8, kWarpSize)) : power;
      if (rounded * others <= 1024) size = rounded;
    }
    for (int side = 0; side < 3; ++side) {
      if (is_given[side]) pinned[side] = block[side];
    }
    view_.has_stand_ins = !varying.empty();
    if (!varying.empty()) view_.options.share = kShareOfMany;
  }

  /// A fixed axis of the grid goes along a side of 1 where there is one, so that addresses stay linear.
  void place_axes() {
    const Grid grid = layout_.unfolded(grid_of(kernel_->rule, kernel_->extent, config_), config_);
    std::array<int, 3>& sides = view_.options.axes.of_grid = {-1, -1, -1};
    const auto is_free = [&](int side) { return std::ranges::count(sides, side) == 0; };
    for (int axis = 0; axis < 3; ++axis) {
      if (const int side = followed_side(layout_.axes[axis]); side < 3) sides[axis] = side;
    }
    std::vector<int> thin;
    std::vector<int> long_axes;
    for (int at = 0; at < 3; ++at) {
      if (is_free(at) && (at >= kernel_->block_rank() || setting_->pinned_sides[at] == 1)) thin.push_back(at);
      if (sides[at] < 0 && (grid[at] > 1 || layout_.axes[at].may_stride())) long_axes.push_back(at);
    }
    for (std::size_t at = 0; at < long_axes.size() && long_axes.size() <= thin.size(); ++at)
      sides[long_axes[at]] = thin[at];
    for (int axis = 0; axis < 3; ++axis) {
      for (int tried = 0; sides[axis] < 0; ++tried)
        sides[axis] = is_free((axis + tried) % 3) ? (axis + tried) % 3 : -1;
    }
  }

  void set_extent() {
    const auto unfolded = [&](const Config& config) {
      const Grid grid = grid_of(kernel_->rule, kernel_->extent, config);
      const Shape unit = kernel_->grid_unit;
      return setting_->layout.unfolded({grid.x * unit.x, grid.y * unit.y, grid.z * unit.z}, config);
    };
    const Grid grid = unfolded(config_);
    const Grid shipped = unfolded(setting_->reference);
    const Shape block = view_.config.block;
    Index threads{};
    for (int axis = 0; axis < 3; ++axis) {
      const GridAxis& use = layout_.axes[axis];
      const int side = view_.options.axes.of_grid.at(axis);
      const std::int64_t covered = shipped[axis] * setting_->layout.axes[axis].span(setting_->reference);
      const std::int64_t items =
          use.items > 0 && (use.items <= covered || use.reads_size) ? use.items : covered;
      std::int64_t& own = threads.at(side) = use.is_fixed() && !use.may_stride()
                                                 ? grid[axis] * block[side]
                                                 : ceil_div(items * block[side], use.span(view_.config));
      // Strided launches share the trace of the nearest power of two of threads for each SM.
      const auto launched = static_cast<double>(grid[axis] * block[side]);
      if (!use.may_stride() || use.is_fixed() || launched >= static_cast<double>(own)) continue;
      const double sms = std::max(kernel_->rule.sms, 1);
      own = std::clamp<std::int64_t>(std::llround(sms * std::exp2(std::round(std::log2(launched / sms)))), 1,
                                     own);
      view_.options.share = std::min(view_.options.share, 2 * kShareOfMany);
    }
    view_.extent = {threads[0], threads[1], threads[2],
                    std::max(rank_of(Grid{threads[0], threads[1], threads[2]}), rank_of(block))};
    for (int side = view_.extent.rank; side < 3; ++side) view_.options.pinned_sides[side] = 1;
  }

  const Kernel* kernel_;
  const LaunchSetting* setting_;
  Layout layout_;
  Config config_;
  ThreadView view_;
};

}  // namespace

ThreadView thread_view(const Kernel& kernel, const LaunchSetting& setting, const Config& config) {
  return Viewer(kernel, setting, config).run();
}

}  // namespace ubench
