#pragma once

// search/: candidates, ranking, ties and reasons, to an Answer.

#include "ubench/search/answer.hpp"

namespace ubench {

/// Where a search gets one device's times: from its model, or from the GPU.
class TimeSource {
 public:
  virtual ~TimeSource() = default;

  /// With a ranking that is fastest first, and not empty.
  virtual DeviceAnswer rank() = 0;
  /// Called once the best leads the ranking. Adds refusals and reasons to `own`, and any variant to `answer`.
  virtual void complete(DeviceAnswer& own, Answer& answer) = 0;
  /// Any launch, held against the best.
  virtual LaunchResult compare(const Config& config, const DeviceAnswer& own) const = 0;
};

/// The job's reference, then `named`, the usual blocks and the occupancy API's.
std::vector<Baseline> baselines_of(const KernelJob& job, std::span<const Shape> named,
                                   const DeviceLimits& limits, const Kernel& kernel);

/// What `recommend` and `tune` run. Throws InputError if the devices have no launch in common.
Answer search(const KernelJob& job, std::span<TimeSource* const> sources);

/// Which block was taken to be right, and whether only the best's is.
std::vector<Diagnostic> findings_of(const DeviceAnswer& answer);

}  // namespace ubench
