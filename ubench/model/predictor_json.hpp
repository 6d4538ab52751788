#pragma once

#include "geometry/limits.hpp"
#include "ubench/base/json.hpp"
#include "ubench/predict/predictor.hpp"

namespace ubench {

/// Within these, no product of a rate and a demand overflows or vanishes.
inline constexpr double kLeastRate = 1e-9;
inline constexpr double kMostRate = 1e9;

Json predictor_json(const Predictor& predictor);
MemorySystem read_memory_system(const Field& field);
/// Figures that `field` lacks keep their values.
void read_architecture(const Field& field, Architecture& architecture);
Predictor read_predictor(const Field& field, const DeviceLimits& limits = {});

}  // namespace ubench
