#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ubench/sweep/sweep.hpp"

namespace ubench {

/// How far an event interval strays on an idle GPU, however short the kernel.
inline constexpr double kEventJitterUs = 1.0;

/// Times batches with a reference shape mixed in. A batch during which the reference or the clock moved is
/// measured again, a bounded number of times; what is still disturbed after that is flagged.
class SteadyTimer {
 public:
  /// Warms the device up. Throws Error if the reference shape cannot be launched.
  SteadyTimer(Bench& bench, Config reference);

  /// `take` gets each batch in order, with its samples, and returns whether to go on.
  void time_in_batches(std::span<const Config> queue,
                       const std::function<bool(std::span<const Config>, std::span<const Sample>)>& take);

  double kernel_time_s() const { return kernel_time_us_ * 1e-6; }
  Stability stability() const;

 private:
  struct Reading {
    std::vector<Sample> samples;
    double reference_us = 0;
    double clock_mhz = 0;
  };

  Reading read(std::span<const Config> configs);
  std::vector<Sample> time(std::span<const Config> configs);
  /// Long beside a batch's overhead, yet cheap to repeat.
  std::size_t batch_size() const;

  Bench* bench_;
  Config reference_;
  Stability stability_;
  double kernel_time_us_ = 0;
  std::size_t launches_ = 0;
  int drifted_batches_ = 0;
  int throttled_batches_ = 0;
};

}  // namespace ubench
