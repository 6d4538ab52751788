#pragma once

#include "ubench/predict/evidence.hpp"
#include "ubench/predict/launch_time.hpp"

namespace ubench {

/// As a model file names them.
std::span<const std::string_view, kFeatureCount> feature_names();

/// `time` is the equation's for these demands, which must have no rework left.
Features features_of(const Demands& demands, const LaunchTime& time, const Predictor& predictor,
                     const DeviceLimits& limits);

}  // namespace ubench
