#pragma once

#include "reports/findings.hpp"

namespace ubench {

/// Rules for writing kernels on this device, each with its figures. One whose probes were not timed is left
/// out.
std::vector<Finding> lessons(const DeviceTimes& device);

/// Those of them that need no probe.
std::vector<Finding> ceiling_lessons(const DeviceTimes& device);

/// The probes that the lessons need, as `--probe` takes them.
std::vector<std::string> lesson_probes();

}  // namespace ubench
