#pragma once

#include <string>
#include <vector>

#include "ubench/compare/compare.hpp"

// The differences between devices, and the causes that ubench/search/causes.hpp finds, in words.

namespace ubench {

/// Whether its best shape moves over 70% of what DRAM can, by the counters.
bool is_dram_bound(const DeviceTimes& device, const ProbeTimes& probe);

/// Phrases such as "8 against 16 resident blocks", the first device's figure first.
std::vector<std::string> architectural_differences(const DeviceTimes& one, const DeviceTimes& other);

inline constexpr std::string_view kNoCauseShown = "the models show no cause";

/// Why the best shape of device `from` cannot launch on device `to`, or costs over 5% there. Otherwise empty.
std::string carrying_cause(const DeviceComparison& comparison, const ProbeComparison& probe, std::size_t from,
                           std::size_t to);

/// A sentence for each best shape that costs over 5% when carried to or from the first device.
std::vector<std::string> shape_reasons(const DeviceComparison& comparison, const ProbeComparison& probe);

}  // namespace ubench
