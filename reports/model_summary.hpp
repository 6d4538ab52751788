#pragma once

#include <string>

#include "ubench/compare/device_times.hpp"

namespace ubench {

/// The device, its ceilings and what each probe found, for a terminal of kTerminalColumns.
std::string model_summary(const Model& model);

/// The device's lessons, and then its ceilings and probes by family, with labels and units.
std::string model_overview(const DeviceTimes& device);

/// A sentence on how far its times can be trusted.
std::string predictor_error(const Predictor& predictor);

}  // namespace ubench
