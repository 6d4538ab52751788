#pragma once

// model/: a device's model: its file, the fit, estimates and the bundled ones.

#include <optional>
#include <string_view>
#include <vector>

#include "ubench/model/summary.hpp"
#include "ubench/predict/predictor.hpp"

namespace ubench {

enum class Provenance { measured, estimated };

inline constexpr std::array<std::string_view, 2> kProvenanceNames{"measured", "estimated"};

constexpr std::string_view to_string(Provenance provenance) {
  return kProvenanceNames.at(static_cast<std::size_t>(provenance));
}

/// What is known of one device.
struct Model {
  Provenance provenance = Provenance::measured;
  DeviceInfo device;
  std::optional<RunRecord> run;  ///< An estimated model has no run and no probes.
  Ceilings ceilings;
  std::vector<ProbeSummary> probes;
  std::optional<Predictor> predictor;  ///< Nothing if no probe could be traced.
};

/// Throws InputError if the model has none.
inline const Predictor& predictor_of(const Model& model) {
  if (!model.predictor)
    throw InputError("the model of " + model.device.name +
                     " has no predictor; `ubench fit` makes one from a profile's sweep");
  return *model.predictor;
}

}  // namespace ubench
