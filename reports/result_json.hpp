#pragma once

#include "ubench/base/json.hpp"
#include "ubench/compare/compare.hpp"

// What `report --json` and `compare --json` print.

namespace ubench {

Json report_json(const DeviceTimes& device);
Json comparison_json(const DeviceComparison& comparison);
Json regressions_json(std::span<const DeviceTimes> devices, std::span<const Regression> regressions);

}  // namespace ubench
