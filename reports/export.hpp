#pragma once

#include <span>
#include <string>

#include "ubench/sweep/sweep.hpp"

// A sweep in other tools' formats. docs/reference.md describes each.

namespace ubench {

/// CSV is written a kernel at a time, with a row for every shape, timed or refused, and for every timed
/// variant. Each of `keys` is a counter's column.
std::vector<std::string> counter_keys(std::span<const KernelSweep> kernels);
std::string csv_heading(const std::vector<std::string>& keys);
std::string csv_rows(const DeviceInfo& device, const KernelSweep& sweep,
                     const std::vector<std::string>& keys);

/// The auto-tuning community's results format, version 1.0.0.
std::string to_t4(const DeviceInfo& device, const RunRecord& run, const KernelSweep& sweep);

/// A cache file that Kernel Tuner can replay or resume.
std::string to_kernel_tuner_cache(const DeviceInfo& device, const RunRecord& run, const KernelSweep& whole);

}  // namespace ubench
