#pragma once

#include <utility>
#include "ubench/capture/inject/graphs.hpp"
#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/capture/inject/launch_timer.hpp"
#include "ubench/capture/inject/snapshot.hpp"
#include "ubench/capture/process_log.hpp"

namespace ubench {

/// Counts and times a process's launches in its log, and captures those that matter. The program runs once,
/// so it goes by each kernel's share so far.
class Recorder {
 public:
  Recorder(CaptureOptions options, std::filesystem::path folder, ProcessLog& log)
      : options_(std::move(options)), folder_(std::move(folder)), log_(&log) {}

  /// The calls to follow besides kernel launches.
  static std::vector<CUpti_CallbackId> calls();
  void follow(const ApiCall& call);

  void before_launch(const ApiCall& call, const LaunchCall& launch,
                     const std::shared_ptr<const LoadedFunction>& function, const DeviceKey& device);
  /// Marks the end of what this thread has just launched. It needs no lock.
  static void end_timing(const ApiCall& call);
  void after_launch(const ApiCall& call);

  /// Counts the launches that have ended, or that do within this time.
  void collect_times(double patience_s = 0);
  void forget(CUcontext context) { timer_.forget(context); }
  /// Whether a capture has been saved since this was last asked.
  bool has_news() { return std::exchange(has_news_, false); }

 private:
  struct KernelTally {
    std::int64_t launches = 0;
    int groups = 0;
    double longest_us = 0;
    std::int64_t largest_bytes = 0;  ///< Of its captures.
  };

  /// What the log does not keep of a group.
  struct Tally {
    KernelTally* kernel = nullptr;
    const KernelStudy* study = nullptr;  ///< Null if it is not to be captured.
    bool is_among_first = false;         ///< Of its kernel's groups.
    double direct_us = 0;                ///< Of its launches outside graphs.
    int direct_launches = 0;
  };

  std::size_t group_for(const LaunchKey& key, const LoadedFunction* function);
  bool is_wanted(const std::string& entry) const;
  void count(std::size_t group, const LoadedFunction& function, std::span<void* const> parameters,
             CUstream stream);
  bool is_due(std::size_t group) const;
  bool becomes_idle(CUstream stream);
  bool is_minor(std::size_t group) const;
  bool matters(std::size_t group) const;
  void capture(std::size_t group, const LoadedFunction& function, std::vector<Bytes> parameters,
               CUstream stream);
  void before_graph(const ApiCall& call);
  void credit_graph(const std::vector<GraphNode>& nodes, double time_us);

  CaptureOptions options_;
  std::filesystem::path folder_;
  ProcessLog* log_;
  Allocations allocations_;
  Graphs graphs_;
  KernelStudies studies_;
  LaunchTimer timer_;
  std::map<LaunchKey, std::size_t> groups_;
  std::vector<Tally> tallies_;  ///< By group.
  std::map<std::pair<std::string, std::string>, KernelTally> kernels_;
  std::int64_t untimed_bytes_ = 0;  ///< Saved for kernels whose share was not yet known.
  std::int64_t written_bytes_ = 0;  ///< With the captures that were deleted since.
  int waits_given_up_ = 0;
  bool has_news_ = false;
};

}  // namespace ubench
