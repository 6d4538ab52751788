#pragma once

// What `compare --program` prints. docs/comparing.md describes it.

#include "ubench/capture/program/forecast.hpp"

namespace ubench {

/// Unless it `lists_all`, only the kernels with most time get a row.
std::string forecast_text(const ProgramForecast& forecast, bool lists_all);
Json forecast_json(const ProgramForecast& forecast);

/// For code whose PTX has a target that the device does not take.
std::string rebuild_sentence(std::string_view target, std::string_view device);

}  // namespace ubench
