#pragma once

#include "ubench/predict/launch_time.hpp"

// A launch as a point among others: what the correction learns from, and what tells a kernel from the probes.

namespace ubench {

inline constexpr std::size_t kFeatureCount = 40;

/// Each is a share or a logarithm.
using Features = std::array<float, kFeatureCount>;

/// As a model file names them.
std::span<const std::string_view, kFeatureCount> feature_names();

/// `time` is the equation's for these demands, which must have no rework left.
Features features_of(const Demands& demands, const LaunchTime& time, const Predictor& predictor,
                     const DeviceLimits& limits);

}  // namespace ubench
