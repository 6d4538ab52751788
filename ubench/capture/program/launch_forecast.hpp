#pragma once

// One captured launch on one device, by the device's model alone.

#include "ubench/capture/capture.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/kernel/verdict.hpp"
#include "ubench/model/model.hpp"

namespace ubench {

/// A model tells a smaller gain from a loss too seldom.
inline constexpr double kLeastForecastGain = 1.05;
/// So that the ratio of two empty kernels' work is 1.
inline constexpr double kLeastWorkUs = 0.01;

/// What a model makes of a launch.
struct ModelledLaunch {
  LaunchShape shape;
  double work_us = 0;  ///< Without what an empty launch takes.
  std::string limiter;
  LaunchVerdict verdict{};
};

struct LaunchForecast {
  std::optional<ModelledLaunch> own{};  ///< Nothing if there is an `obstacle`.
  std::optional<ModelledLaunch>
      other{};  ///< Proved to give the same bits, and faster, or legal where `own` is not.
  std::string obstacle{};
  bool cannot_run = false;                    ///< The obstacle is the device's, and not ubench's.
  std::optional<std::string> rebuilt_from{};  ///< Its PTX's target, if the device does not take that.
};

/// The job is a capture's, with PTX. Other launches are proved only if they promise `least_gain` or the
/// program's is illegal, and are not looked for without one. A failure becomes the obstacle.
LaunchForecast forecast_launch(KernelJob job, const Model& model, std::optional<double> least_gain);

}  // namespace ubench
