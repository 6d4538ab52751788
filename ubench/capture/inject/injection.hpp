#pragma once

#include <atomic>
#include <mutex>

#include "ubench/capture/inject/applier.hpp"
#include "ubench/capture/inject/recorder.hpp"

namespace ubench {

/// All the state of a process that has called the driver. Nothing is thrown from it into the program. It is
/// never destroyed, as the program's threads may outlive `exit`.
class Injection {
 public:
  /// The settings and the plan must outlive it. Throws Error if it cannot make its folder.
  Injection(const InjectionSettings& settings, const Plan& plan);

  /// Makes the call, and returns its result.
  int run(ApiCall& call);
  void finish();
  /// A forked child has a copy of all this, with the lock in any state.
  void stop() { is_stopped_ = true; }

 private:
  template <class Action>
  void guarded(const Action& action);

  const Context& context();
  void follow(const ApiCall& call);
  int run_launch(ApiCall& call, const LaunchCall& asked);
  int run_graph(ApiCall& call);
  void end_timing(std::optional<LaunchTimer::Timing>& timing, const ApiCall& call, LaunchTimer& timer);
  void end_program_if_due();
  void save_if_due();
  void save();
  void write_log(const ProcessLog& log);
  void keep_saving();

  const InjectionSettings* settings_;
  std::filesystem::path folder_;
  std::mutex mutex_;
  std::mutex file_mutex_;  ///< Of the log. It is taken after the other.
  std::atomic<bool> is_stopped_ = false;
  ProcessLog log_;
  Modules modules_;
  Allocations allocations_;
  std::map<ContextId, Context> contexts_;
  std::optional<Recorder> recorder_;
  std::optional<Applier> applier_;
  Stopwatch since_saving_;
  double saving_interval_s_ = 0;
};

}  // namespace ubench
