#pragma once

#include <span>
#include <string>
#include <vector>

#include "ubench/base/json.hpp"
#include "ubench/compare/compare.hpp"

// What a report says first, in words that the terminal and the page share.

namespace ubench {

/// A bar in a finding's chart. The longest one spans the whole width.
struct Bar {
  std::string label;
  double length = 0;
  std::string text;
};

struct Finding {
  std::string headline;
  std::string detail;
  std::vector<Bar> bars{};
};

void to_json(Json& json, const Finding& finding);

/// For one kernel, what to launch. For a profile, the device's `lessons`; if it has none, what the baselines
/// cost.
std::vector<Finding> device_findings(const DeviceTimes& device);

/// An overview names no probe by its id, and has only the first few lessons, without their bars.
enum class Depth { overview, whole };

/// For a pair of devices, they open with the `porting_lessons`.
std::vector<Finding> comparison_findings(const DeviceComparison& comparison, Depth depth = Depth::whole);

/// What a reader must know to trust the figures: estimates, absent sweeps, unsteady runs, unlike methods.
std::vector<std::string> caveats(std::span<const DeviceTimes> devices, Depth depth = Depth::whole);
std::string caveats_text(std::span<const DeviceTimes> devices, Depth depth = Depth::whole);

/// Their ids, or in an overview how many there are.
std::string probe_list(const std::vector<std::string>& ids, Depth depth);

/// The label, with "(est.)" after that of an estimated device.
std::string heading_of(const DeviceTimes& device);

/// "NVIDIA H200, measured 2026-01-02T03:04:05Z, driver 580.1".
std::string description_of(const DeviceTimes& device);

/// Paragraphs for a terminal.
std::string findings_text(std::span<const Finding> findings);

}  // namespace ubench
