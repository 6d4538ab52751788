#include "ubench/gpu/cuda_bench.hpp"

#include <algorithm>

#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/counters.hpp"
#include "ubench/gpu/l2_flush.hpp"
#include "ubench/gpu/nothing.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

/// On an H100, the last dozen launches in a queue read 0.8 µs shorter than the others. Empty launches take
/// those places, or the shapes that are sampled in small batches would win.
constexpr int kTrailingLaunches = 24;

/// To queue a launch and its event: twice what a virtual machine was seen to need.
constexpr double kHostLaunchUs = 8;

}  // namespace

std::function<void()> cache_preparation(CacheState cache, std::int64_t l2_bytes) {
  if (cache == CacheState::back_to_back) return {};
  return make_l2_flush(static_cast<std::size_t>(l2_bytes));
}

CudaBench::CudaBench(std::vector<std::shared_ptr<Launcher>> launchers, std::function<void()> prepare)
    : prepare_(std::move(prepare)) {
  const auto next = [all = std::move(launchers), turn = std::make_shared<std::size_t>()] {
    return all[(*turn)++ % all.size()].get();
  };
  enqueue_ = [next](const Config& config) { next()->enqueue(config); };
  try_enqueue_ = [next](const Config& config) { return next()->try_enqueue(config); };
}

CudaBench::CudaBench(std::function<void(Shape)> enqueue)
    : enqueue_([enqueue = std::move(enqueue)](const Config& config) { enqueue(config.block); }),
      try_enqueue_([this](const Config& config) {
        enqueue_(config);
        return cudaSuccess;
      }) {}

CudaBench::CudaBench(std::function<cudaError_t(const Config&)> try_enqueue, std::function<void()> prepare,
                     std::function<void(std::size_t)> before_wait)
    : enqueue_([try_enqueue](const Config& config) { check(try_enqueue(config), "launch a kernel"); }),
      try_enqueue_(std::move(try_enqueue)),
      prepare_(std::move(prepare)),
      before_wait_(std::move(before_wait)) {}

TimedBatch CudaBench::time_configs(std::span<const Config> configs) {
  release_counters();
  const Stopwatch watch;
  // Back to back, the event that ends one launch starts the next.
  const std::size_t step = prepare_ ? 2 : 1;
  while (events_.size() <= step * configs.size() + 1) events_.push_back(make_event());

  TimedBatch batch;
  batch.samples.resize(configs.size());
  // Give the host a head start, or kernels that end faster than it queues them would show its launch time.
  if (!prepare_ && shortest_us_ < kHostLaunchUs)
    enqueue_pause(static_cast<int>((kHostLaunchUs - shortest_us_) *
                                   static_cast<double>(configs.size() + kTrailingLaunches)));
  // An idle GPU would stamp the first event at once, and the first sample would hold the host's launch
  // delay. The clock reading keeps it busy while the queue fills.
  clock_.enqueue();
  for (std::size_t index = 0; index < configs.size(); ++index) {
    if (prepare_) prepare_();
    if (prepare_ || index == 0) record(events_[step * index]);
    if (const cudaError_t status = try_enqueue_(configs[index]); status != cudaSuccess) {
      batch.samples[index].failure = {NoLaunch::launch_failed, launch_failure(status)};
    }
    record(events_[step * index + 1]);
  }
  clock_.enqueue();
  for (int index = 0; index < kTrailingLaunches; ++index) {
    launch_nothing();
    record(events_.back());
  }

  // Reading each interval as it completes hides that cost behind the launches still queued.
  for (std::size_t index = 0; index < configs.size(); ++index) {
    const Event& end = events_[step * index + 1];
    if (before_wait_) before_wait_(index);
    check(cudaEventSynchronize(end.get()), "finish a launch");
    Sample& sample = batch.samples[index];
    if (sample.failure) continue;
    sample.time_us = elapsed_us(events_[step * index], end);
    shortest_us_ = std::min(shortest_us_, sample.time_us);
  }
  synchronize();
  batch.clock_mhz = clock_.mhz();
  batch.wall_s = watch.seconds();
  return batch;
}

CounterBatch CudaBench::count_configs(std::span<const Config> configs, std::span<const Metric> metrics) {
  return collect_counters(metrics, configs.size(), [&](std::size_t index) { enqueue_(configs[index]); });
}

}  // namespace ubench
