#pragma once

#include "ubench/model/folds.hpp"
#include "ubench/model/swept_probes.hpp"

// The launches that a fit learns from, with their traced demands.

namespace ubench {

struct ProbePoints {
  std::string family;  ///< Probes of one family share their code, and are left out of a fit together.
  std::vector<FitPoint> points;  ///< For the fit.
  std::vector<FitPoint> spread;  ///< Evenly over the ranking, for its error.
};

/// Of the swept probes and then the generated ones, without those that cannot be traced.
std::vector<ProbePoints> trace_probes(const SweptProbes& source, const Predictor& start);

}  // namespace ubench
