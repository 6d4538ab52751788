#pragma once

#include <optional>
#include <string>

#include "ubench/compare/device_times.hpp"

namespace ubench {

/// Whether standard output is a terminal that wants colour: NO_COLOR is unset or empty, and TERM not dumb.
bool stdout_takes_colour();

/// The classic table of times, with a row for each y and a column for each x: the powers of two, and the
/// best shape's. `z` is the best shape's unless given.
std::string shape_grid(const ProbeTimes& probe, Provenance provenance, std::optional<int> z, bool colour);

}  // namespace ubench
