#include "ubench/capture/inject/launch_timer.hpp"

#include <thread>

namespace ubench {
namespace {

constexpr std::size_t kLaunchesPerCollection = 64;

}  // namespace

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

void LaunchTimer::Timing::record_end() {
  if (has_ended) return;
  const OutsideStreamCapture outside;
  has_ended = UBENCH_DRIVER(cuEventRecord)(end, stream) == CUDA_SUCCESS;
}

void LaunchTimer::reserve(ContextId context, std::size_t launches) {
  std::vector<CUevent>& spare = spare_[context];
  for (CUevent made = nullptr;
       spare.size() < 2 * launches && UBENCH_DRIVER(cuEventCreate)(&made, CU_EVENT_DEFAULT) == CUDA_SUCCESS;)
    spare.push_back(made);
}

std::optional<LaunchTimer::Timing> LaunchTimer::start(ContextId context, CUstream stream, Credit credit) {
  reserve(context, 1);
  std::vector<CUevent>& spare = spare_[context];
  if (spare.size() < 2 || UBENCH_DRIVER(cuEventRecord)(spare.back(), stream) != CUDA_SUCCESS)
    return std::nullopt;
  Timing timing{context, stream, spare.back(), spare[spare.size() - 2], std::move(credit)};
  spare.resize(spare.size() - 2);
  return timing;
}

void LaunchTimer::recycle(const Timing& timing) {
  std::vector<CUevent>& spare = spare_[timing.context];
  spare.insert(spare.end(), {timing.start, timing.end});
}

void LaunchTimer::stop(Timing timing) {
  if (!timing.has_ended) return recycle(timing);
  running_[{timing.context, timing.stream}].push_back(std::move(timing));
  if (++stopped_ % kLaunchesPerCollection == 0) collect();
}

void LaunchTimer::collect_from(std::deque<Timing>& queue) {
  for (; !queue.empty(); queue.pop_front()) {
    const Timing& timing = queue.front();
    float milliseconds = 0;
    const CUresult result = UBENCH_DRIVER(cuEventElapsedTime)(&milliseconds, timing.start, timing.end);
    if (result == CUDA_ERROR_NOT_READY) return;
    // Other errors are of a context or a driver that has gone.
    if (result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
        (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED))
      fault_ = result;
    if (result != CUDA_SUCCESS) continue;
    timing.credit(1000.0 * milliseconds);
    recycle(timing);
  }
}

std::size_t LaunchTimer::collect() {
  std::size_t running = 0;
  for (auto& [stream, queue] : running_) {
    collect_from(queue);
    running += queue.size();
  }
  std::erase_if(running_, [](const auto& entry) { return entry.second.empty(); });
  return running;
}

void LaunchTimer::forget_events() {
  spare_.clear();
  running_.clear();
}

}  // namespace ubench
