#pragma once

#include <deque>
#include <functional>
#include <map>

#include "ubench/capture/inject/driver.hpp"

namespace ubench {

/// Times a program's launches with an event on each side, and never makes it wait. CUPTI's own records would
/// slow large blocks more than small ones.
class LaunchTimer {
 public:
  /// Is given the time once the launch has ended.
  using Credit = std::function<void(double time_us)>;

  struct Timing {
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    CUevent start = nullptr;
    CUevent end = nullptr;
    Credit credit;
    bool has_ended = false;

    /// Once the launch is made. It touches nothing of the timer's, so it needs no lock.
    void record_end();
  };

  /// Nothing if the stream takes no event.
  std::optional<Timing> start(CUcontext context, CUstream stream, Credit credit);
  /// Queues it for `collect`, or drops it if its end was not recorded.
  void stop(Timing timing);

  /// Credits the launches that have ended, and returns how many have not.
  std::size_t collect();
  /// For a context that is being destroyed, along with its events.
  void forget(CUcontext context);

 private:
  void recycle(const Timing& timing);
  void collect_from(std::deque<Timing>& queue);

  std::map<CUcontext, std::vector<CUevent>> spare_;
  std::map<std::pair<CUcontext, CUstream>, std::deque<Timing>> running_;
  std::size_t stopped_ = 0;
};

}  // namespace ubench
