#pragma once

#include <cstddef>

#include "ubench/gpu/cupti_host.hpp"

struct CUpti_RangeProfiler_Object;

// CUPTI's range profiler on the current GPU: a range for each kernel, replayed by the caller.

namespace ubench {

/// Starts CUPTI's profiler interface and asks it what the current GPU is.
Chip current_chip();

/// The profiler is enabled for as long as this lives, and every kernel launched within a pass is a range.
class RangeSession {
 public:
  /// The schedule must outlive it.
  RangeSession(const MetricSchedule& schedule, std::size_t most_ranges);

  bool serves(const MetricSchedule& schedule, std::size_t ranges) const {
    return &schedule == schedule_ && ranges < capacity_;
  }
  /// Forgets the batch before.
  void begin_batch(std::size_t ranges);

  void begin_pass();
  /// Returns whether that was the last pass.
  bool end_pass();
  /// Ends a pass whose launches failed. It throws nothing that would hide their error.
  void abandon_pass();
  /// After the last pass. Throws CountersUnavailable unless exactly the promised ranges were recorded.
  const CuptiImage& decode();

 private:
  struct Disable {
    void operator()(CUpti_RangeProfiler_Object* profiler) const;
  };

  const MetricSchedule* schedule_;
  /// CUPTI sizes its buffers once, in the first pass. There is room for one range more than a batch holds, so
  /// that a stray launch is counted and reported rather than shifting the rest.
  std::size_t capacity_;
  std::size_t ranges_ = 0;
  CuptiImage data_;  // CUPTI points into it until the profiler is disabled, so it is declared first.
  std::unique_ptr<CUpti_RangeProfiler_Object, Disable> profiler_;
};

}  // namespace ubench
