#pragma once

#include <array>
#include <optional>
#include <vector>

namespace ubench {

/// Where a gain is in doubt, a few launches are timed each way before the change is kept.
class Trial {
 public:
  static constexpr std::size_t kTimedLaunches = 8;

  struct Turn {
    bool is_changed = false;
    bool is_timed = false;
  };

  /// While the times are awaited, a launch is changed if the change `is_likely_faster`.
  Turn next(bool is_likely_faster);
  void add_time(bool is_changed, double time_us);

  /// True once, when the program has queued further launches and the times have not come. It would otherwise
  /// queue a whole loop before they do.
  bool is_overdue() { return !outcome_ && started_ == kOrder.size() && ++awaiting_ == kQueuedBehind; }

  void decide(bool is_won) { outcome_ = is_won; }
  /// Whether the change is kept. Nothing until that is known.
  std::optional<bool> outcome() const { return outcome_; }

 private:
  /// Whether each timed launch is changed. A program that alternates between two kinds of launch has both
  /// kinds timed each way, and after a pair of alternating launches the next finds L2 as it would without
  /// them.
  static constexpr std::array<bool, kTimedLaunches> kOrder{true,  true,  false, false,
                                                           false, false, true,  true};
  /// These keep the GPU busy while the host waits.
  static constexpr std::size_t kQueuedBehind = 3;

  std::size_t started_ = 0;
  std::size_t awaiting_ = 0;
  std::array<std::vector<double>, 2> times_us_;  ///< As asked, and as changed.
  std::optional<bool> outcome_;
};

}  // namespace ubench
