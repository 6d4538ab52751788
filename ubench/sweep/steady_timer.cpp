#include "ubench/sweep/steady_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ubench/base/statistics.hpp"

namespace ubench {
namespace {

// Two samples of a shape differ by under 2% nineteen times in twenty on an H100, so a median of three that
// moves by 3% is no accident. Short kernels also get kEventJitterUs.
constexpr double kDrift = 0.03;

constexpr int kRetriesPerBatch = 2;
constexpr double kWarmUpUs = 20000;
constexpr double kBatchUs = 60000;

}  // namespace

SteadyTimer::SteadyTimer(Bench& bench, Config reference) : bench_(&bench), reference_(std::move(reference)) {
  stability_.reference = reference_.block;
  constexpr std::size_t kMostWarmUpLaunches = 500;
  Reading reading = read({});
  if (kernel_time_us_ < kWarmUpUs) {
    const auto launches = static_cast<std::size_t>(kWarmUpUs / std::max(reading.reference_us, 1.0));
    reading = read(std::vector(std::min(launches, kMostWarmUpLaunches), reference_));
  }
  stability_.reference_us.push_back(reading.reference_us);
  stability_.clock_mhz.push_back(reading.clock_mhz);
}

SteadyTimer::Reading SteadyTimer::read(std::span<const Config> configs) {
  // The first launch after a pause is not typical and is thrown away. The reference then runs at the start,
  // in the middle and at the end.
  const std::size_t half = configs.size() / 2;
  std::vector<Config> queue{reference_, reference_};
  for (const auto part : {configs.first(half), configs.subspan(half)}) {
    queue.insert(queue.end(), part.begin(), part.end());
    queue.push_back(reference_);
  }
  TimedBatch batch = bench_->time_configs(queue);
  for (const Sample& sample : batch.samples) kernel_time_us_ += sample.time_us;
  launches_ += queue.size();

  Reading reading{{}, 0, batch.clock_mhz};
  std::vector<double> reference_us;
  for (std::size_t index = 1; index < queue.size(); ++index) {
    Sample& sample = batch.samples.at(index);
    if (index != 1 && index != half + 2 && index != queue.size() - 1) {
      reading.samples.push_back(std::move(sample));
    } else if (!sample.failure) {
      reference_us.push_back(sample.time_us);
    } else if (stability_.reference_us.empty()) {
      throw Error(fmt::format("the reference block {} does not run: {}", to_string(reference_, 3),
                              to_string(*sample.failure)));
    }
  }
  // A bench that had to stop part-way says nothing about drift.
  reading.reference_us = median(reference_us.empty() ? stability_.reference_us : reference_us);
  return reading;
}

std::vector<Sample> SteadyTimer::time(std::span<const Config> configs) {
  for (int attempt = 0;; ++attempt) {
    const double usual_us = median(stability_.reference_us);
    const double usual_mhz = median(stability_.clock_mhz);
    Reading reading = read(configs);
    const bool throttled = std::abs(reading.clock_mhz - usual_mhz) > kDrift * usual_mhz;
    const bool drifted = std::abs(reading.reference_us - usual_us) > kDrift * usual_us + kEventJitterUs;
    // Over the whole sweep, repeats may add about a tenth.
    const bool may_repeat = attempt < kRetriesPerBatch &&
                            stability_.remeasured_batches < 4 + std::ssize(stability_.reference_us) / 10;
    if ((throttled || drifted) && may_repeat) {
      ++stability_.remeasured_batches;
      // Disturbances only slow a GPU down. If the first batch beats the warm-up, the warm-up was at fault.
      const bool is_faster = throttled ? reading.clock_mhz > usual_mhz : reading.reference_us < usual_us;
      if (is_faster && stability_.reference_us.size() == 1) {
        stability_.reference_us = {reading.reference_us};
        stability_.clock_mhz = {reading.clock_mhz};
      }
      continue;
    }
    throttled_batches_ += throttled ? 1 : 0;
    drifted_batches_ += drifted && !throttled ? 1 : 0;
    stability_.reference_us.push_back(reading.reference_us);
    stability_.clock_mhz.push_back(reading.clock_mhz);
    return std::move(reading.samples);
  }
}

void SteadyTimer::time_in_batches(
    std::span<const Config> queue,
    const std::function<bool(std::span<const Config>, std::span<const Sample>)>& take) {
  while (!queue.empty()) {
    const auto batch = queue.first(std::min(batch_size(), queue.size()));
    if (!take(batch, time(batch))) return;
    queue = queue.subspan(batch.size());
  }
}

std::size_t SteadyTimer::batch_size() const {
  const double mean_us = std::max(kernel_time_us_ / static_cast<double>(launches_), 1.0);
  // The driver queues about 480 launches with their events. Short ones must all be queued before the first
  // runs.
  return std::clamp<std::size_t>(static_cast<std::size_t>(kBatchUs / mean_us), 32, mean_us < 25 ? 480 : 960);
}

Stability SteadyTimer::stability() const {
  Stability result = stability_;
  const std::size_t batches = result.reference_us.size() - 1;
  if (throttled_batches_ > 0) {
    const auto [low, high] = std::ranges::minmax(result.clock_mhz);
    result.flags.push_back(
        fmt::format("the clock moved between {:.0f} and {:.0f} MHz in {} of {} batches: power or heat is "
                    "limiting the GPU",
                    low, high, throttled_batches_, batches));
  }
  if (drifted_batches_ > 0) {
    result.flags.push_back(
        fmt::format("the reference shape drifted by over {:.0f}% in {} of {} batches: another process may be "
                    "using the GPU",
                    100 * kDrift, drifted_batches_, batches));
  }
  return result;
}

}  // namespace ubench
