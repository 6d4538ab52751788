#pragma once

#include "ubench/base/error.hpp"
#include "ubench/gpu/device_info.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

/// The kernel uses what the device does not have, so no rebuild would run there.
class CodeNeedsOtherGpu : public InputError {
 public:
  using InputError::InputError;
};

/// If a capture's PTX is for a newer architecture than the device's, or for another alone as sm_90a is, gives
/// it a target that the device takes, as a rebuild would, and returns the one that it had. Otherwise returns
/// nothing. Throws CodeNeedsOtherGpu, or Error if the PTX cannot be assembled at all.
std::optional<std::string> retarget_capture(KernelJob& job, const DeviceInfo& device);

}  // namespace ubench
