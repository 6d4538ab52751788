#pragma once

#include <deque>
#include <functional>
#include <map>

#include "ubench/capture/inject/driver.hpp"

namespace ubench {

void pause_briefly();

/// Times a program's launches with an event on each side, and never makes it wait. CUPTI's own records would
/// slow large blocks more than small ones.
class LaunchTimer {
 public:
  /// Is given the time once the launch has ended.
  using Credit = std::function<void(double time_us)>;

  struct Timing {
    ContextId context = 0;
    CUstream stream = nullptr;
    CUevent start = nullptr;
    CUevent end = nullptr;
    Credit credit;
    bool has_ended = false;

    /// Once the launch is made. It touches nothing of the timer's, so it needs no lock.
    void record_end();
  };

  /// Makes the events for so many launches ahead of them.
  void reserve(ContextId context, std::size_t launches);
  /// Nothing if the stream takes no event.
  std::optional<Timing> start(ContextId context, CUstream stream, Credit credit);
  /// Queues it for `collect`, or drops it if its end was not recorded.
  void stop(Timing timing);

  /// Credits the launches that have ended, and returns how many have not.
  std::size_t collect();
  /// The error with which a launch has ended, if one has. It has no time, nor have those that follow it.
  CUresult fault() const { return fault_; }
  /// Gives up every event, before a context may be destroyed along with its own.
  void forget_events();

 private:
  void recycle(const Timing& timing);
  void collect_from(std::deque<Timing>& queue);

  std::map<ContextId, std::vector<CUevent>> spare_;
  std::map<std::pair<ContextId, CUstream>, std::deque<Timing>> running_;
  std::size_t stopped_ = 0;
  CUresult fault_ = CUDA_SUCCESS;
};

}  // namespace ubench
