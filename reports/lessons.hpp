#pragma once

#include "reports/findings.hpp"

namespace ubench {

/// Rules for writing kernels on this device, each with its figures. One whose probes were not timed is left
/// out.
std::vector<Finding> lessons(const DeviceTimes& device);

/// Those of them that need no probe.
std::vector<Finding> ceiling_lessons(const DeviceTimes& device);

/// A kernel that does as little for each thread as any does.
inline constexpr std::string_view kLightProbe = "copy:bytes=4";

/// The threads in a block at which that is about as fast as at its best, ascending. Empty if it is not known.
std::vector<int> light_kernel_sizes(const DeviceTimes& device);
/// What the device takes to start one small block.
std::optional<double> dispatch_ns(const DeviceTimes& device);
/// A probe's time for each thread over another's, each at its best shape.
std::optional<double> cost_over(const DeviceTimes& device, std::string_view probe, std::string_view base);

/// The probes that the lessons need, as `--probe` takes them.
std::vector<std::string> lesson_probes();

}  // namespace ubench
