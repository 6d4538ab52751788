#pragma once

#include "reports/findings.hpp"

namespace ubench {

/// What to do differently on the comparison's two devices, and why. The most general come first. One whose
/// probes were not timed, or in which the devices are alike, is left out.
std::vector<Finding> porting_lessons(const DeviceComparison& pair);

}  // namespace ubench
