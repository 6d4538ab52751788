#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "ubench/gpu/clock.hpp"
#include "ubench/gpu/launcher.hpp"

namespace ubench {

/// Times launches with CUDA events and counts them with CUPTI.
class CudaBench : public Bench {
 public:
  /// The launchers take turns. `prepare`, if set, queues work before each launch, outside the timed window.
  CudaBench(std::vector<std::shared_ptr<Launcher>> launchers, std::function<void()> prepare);
  /// For work that no Launcher holds, such as a library's call. `enqueue` throws if it fails.
  explicit CudaBench(std::function<void(Shape)> enqueue);
  /// For a launch that may hang: `before_wait` is called with a launch's index before the wait for it.
  CudaBench(std::function<cudaError_t(const Config&)> try_enqueue, std::function<void()> prepare,
            std::function<void(std::size_t)> before_wait);

  TimedBatch time_configs(std::span<const Config> configs) override;
  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override;

 private:
  std::function<void(const Config&)> enqueue_;
  std::function<cudaError_t(const Config&)> try_enqueue_;
  std::function<void()> prepare_;
  std::function<void(std::size_t)> before_wait_;
  std::vector<Event> events_;
  ClockReader clock_;
  double shortest_us_ = std::numeric_limits<double>::infinity();
};

/// What to queue before each launch for this cache state; empty for back-to-back launches.
std::function<void()> cache_preparation(CacheState cache, std::int64_t l2_bytes);

}  // namespace ubench
