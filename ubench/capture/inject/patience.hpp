#pragma once

#include <algorithm>

#include "ubench/base/stopwatch.hpp"

namespace ubench {

/// What `apply` may spend in all on waiting for the GPU, which costs a program that has other work for the
/// host.
class Patience {
 public:
  /// Calls `wait` with the seconds that it may take, which are at most `most_s`, and perhaps none.
  template <class Wait>
  void spend(double most_s, const Wait& wait) {
    const Stopwatch watch;
    wait(std::clamp(kFirstS + kShare * since_start_.seconds() - spent_s_, 0.0, most_s));
    spent_s_ += watch.seconds();
  }

 private:
  static constexpr double kFirstS = 0.1;
  static constexpr double kShare = 0.005;

  Stopwatch since_start_;
  double spent_s_ = 0;
};

}  // namespace ubench
