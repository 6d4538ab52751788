#pragma once

#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/capture/inject/modules.hpp"
#include "ubench/capture/process_log.hpp"

namespace ubench {

/// Keeps the `LaunchHistory` of each group of a log, which must outlive it.
class Historian {
 public:
  explicit Historian(ProcessLog& log) : log_(&log) {}

  void add_launch(std::size_t group, const LaunchCall& launch, const LoadedFunction& function,
                  std::span<void* const> parameters);
  /// For the launch that was added last: the time since the one before it, without ubench's own.
  void add_host_time(double time_us);
  /// For any other work that the program queues or waits for.
  void break_chain() { last_stream_.reset(); }

 private:
  struct Recent {
    SampledLaunch launch;
    std::vector<double> host_us{};
  };

  ProcessLog* log_;
  std::map<std::size_t, Recent> recent_;  ///< By group.
  std::optional<std::size_t> last_group_;
  std::optional<CUstream> last_stream_;
  bool is_last_chained_ = false;
};

}  // namespace ubench
