#pragma once

#include "ubench/tune/tuning_run.hpp"

namespace ubench {

/// How many launches were proved, and failed on the GPU.
std::size_t refuted_launches(const TuningRun& run);

/// What makes a finished run's times or checks less sure.
std::vector<Diagnostic> warnings_of(const TuningRun& run);

}  // namespace ubench
