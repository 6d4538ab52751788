#include "ubench/verify/edges.hpp"

namespace ubench {
namespace {

/// A thread that does more than this has not failed its bounds check.
constexpr double kIdleBudget = 1e5;
constexpr double kCornerBudget = 4e6;
/// Where the other axes are sampled, as shares of their lengths. Corners alone are often idle.
constexpr std::array kShares{0.47, 0.0, 1.0, 0.13, 0.83};
constexpr std::int64_t kDenseThreads = 33;

}  // namespace

Edges::Edges(const Subject& reference, const Layout& layout, const Index& needed, const Index& fewest,
             const Index& most)
    : reference_(&reference), layout_(&layout), needed_(needed) {
  for (int axis = 0; axis < 3; ++axis) {
    least_[axis] = scan(axis, needed[axis] - 1, std::min(fewest[axis], needed[axis]) - 1) + 1;
    most_[axis] = scan(axis, needed[axis], std::max(most[axis], needed[axis]));
  }
}

Effects Edges::run_thread(const Index& position, int sample, double budget) const {
  const Shape block = reference_->config.block;
  Index place{};
  Index thread{};
  for (int side = 0; side < 3; ++side) thread[side] = std::llround(kShares.at(sample) * (block[side] - 1));
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout_->axes[axis];
    place[axis] = position[axis] / use.threads(block);
    std::int64_t rest = position[axis] % use.threads(block);
    for (int side = 0; side < 3; ++side) {
      if (!use.follows[side]) continue;
      thread[side] = rest % block[side];
      rest /= block[side];
    }
  }
  BlockRun run = reference_->run_of({place}, budget);
  run.lone_thread = thread;
  // A column past the last would be taken for the next row's first.
  if (layout_->is_folded && place[0] >= run.grid.x) {
    thread[0] += (place[0] - run.grid.x + 1) * block.x;
    run.blocks[0][0] = run.grid.x - 1;
    run.lone_thread = thread;
  }
  return run_blocks(*reference_->exact, run);
}

bool Edges::is_active(int axis, std::int64_t position, bool counts_faults) const {
  const bool is_line =
      needed_[(axis + 1) % 3] * needed_[(axis + 2) % 3] == 1 &&
      layout_->axes[axis].threads(reference_->config.block) == reference_->config.block.threads();
  for (int number = 0; number < (is_line ? 1 : std::ssize(kShares) + 2); ++number) {
    const int sample = number % static_cast<int>(kShares.size());
    Index point{};
    for (int other = 0; other < 3; ++other)
      point[other] = std::llround(kShares.at(sample) * static_cast<double>(needed_[other] - 1));
    // The last two lie on diagonals: through the origin, and through the far corner.
    for (int other = 0; other < 3 && number != sample; ++other) {
      if (layout_->axes[other].is_fixed() || needed_[other] == 1) continue;
      point[other] = sample == 0 ? std::min(position, needed_[other] - 1)
                                 : std::max<std::int64_t>(needed_[other] + position - needed_[axis], 0);
    }
    point[axis] = position;
    const Effects effects = run_thread(point, sample, kIdleBudget);
    if (!effects.stores.empty() || effects.stopped || (counts_faults && !effects.faults.empty())) return true;
    // A bound that every thread loads is no work, but data of its own might have been.
    if (effects.deciding_loads.empty()) continue;
    ++point[axis];
    if (run_thread(point, sample, kIdleBudget).deciding_loads != effects.deciding_loads) return true;
  }
  return false;
}

/// Bounds checks are monotone, so after the first few threads the steps grow, and a hit is traced back.
std::int64_t Edges::scan(int axis, std::int64_t from, std::int64_t end) const {
  const std::int64_t direction = end > from ? 1 : -1;
  const std::int64_t length = std::abs(end - from);
  const auto hits = [&](std::int64_t distance) {
    return is_active(axis, from + direction * distance, direction > 0);
  };
  for (std::int64_t idle = -1; idle < length - 1;) {
    std::int64_t next = std::min(idle < kDenseThreads ? idle + 1 : idle + idle / 8, length - 1);
    if (!hits(next)) {
      idle = next;
      continue;
    }
    while (next - idle > 1) {
      const std::int64_t middle = (idle + next) / 2;
      (hits(middle) ? next : idle) = middle;
    }
    return from + direction * next;
  }
  return end;
}

std::optional<Diagnostic> Edges::check(int axis, std::int64_t threads) const {
  if (threads < least_[axis]) return Code::too_few_threads;
  if (threads > most_[axis]) return Code::no_bounds_check;
  return std::nullopt;
}

Faults Edges::corner_faults() const {
  Faults all;
  const auto add = [&](const Index& point, int sample) {
    for (const auto& [fault, bytes] : run_thread(point, sample, kCornerBudget).faults)
      all[fault] = std::max(all[fault], bytes);
  };
  Index last{};
  for (int axis = 0; axis < 3; ++axis)
    last[axis] = std::max<std::int64_t>(scan(axis, needed_[axis] - 1, -1), 0);
  add({}, 1);
  add(last, 2);
  add({needed_[0] - 1, needed_[1] - 1, needed_[2] - 1}, 2);
  add({last[0] / 2, last[1] / 2, last[2] / 2}, 0);
  return all;
}

}  // namespace ubench
