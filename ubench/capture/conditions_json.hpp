#pragma once

#include "ubench/capture/conditions.hpp"

namespace ubench {

/// As a plan holds them. docs/formats.md describes each.
Json conditions_json(const Conditions& conditions);
Conditions read_conditions(const Field& field);

}  // namespace ubench
