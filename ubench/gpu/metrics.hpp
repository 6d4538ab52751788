#pragma once

#include <string>
#include <vector>

#include "ubench/gpu/cupti_host.hpp"

namespace ubench {

/// The default metrics that this chip has, under its own names for them, and then `extra`, each once.
/// Throws InputError for an extra name that the chip does not have.
std::vector<Metric> choose_metrics(const Chip& chip, const std::vector<std::string>& extra);

}  // namespace ubench
