#pragma once

#include <string>

#include "reports/table.hpp"
#include "ubench/compare/compare.hpp"

namespace ubench {

/// A row for each probe: every device's best time, and its speed against the first's.
Table speeds_table(const DeviceComparison& comparison);

/// A row for each probe: every device's best shape, what it costs elsewhere, and the best shape for all.
Table shapes_table(const DeviceComparison& comparison);

/// The findings and the main figures, on one screen.
std::string comparison_overview(const DeviceComparison& comparison);
/// With every figure and every probe.
std::string comparison_text(const DeviceComparison& comparison);
std::string regressions_text(std::span<const DeviceTimes> devices, std::span<const Regression> regressions,
                             double percent);

}  // namespace ubench
