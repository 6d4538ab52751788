#pragma once

// A captured program on other devices. docs/comparing.md gives the method.

#include "ubench/capture/program/launch_forecast.hpp"
#include "ubench/capture/program/profile.hpp"

namespace ubench {

/// What a time rests on, from the firmest.
enum class TimeBasis : std::uint8_t {
  measured,
  predicted,
  estimated,  ///< By an estimated model, or as a share of a graph's time.
  carried,    ///< The kernel's code is not predicted, so its measured time is scaled as others are.
};

std::string_view to_string(TimeBasis basis);

struct BlockChange {
  LaunchShape from;
  LaunchShape to;
  LaunchVerdict verdict;
  std::optional<double> gain{};  ///< Nothing if `from` cannot launch. The kernel's time is then that of `to`.
  double saved_us = 0;           ///< Over the program's launches of that grid.
};

struct KernelOnDevice {
  std::optional<double> time_us{};  ///< Of all its launches. Nothing if it cannot run, or nothing scales it.
  TimeBasis basis = TimeBasis::carried;
  std::string limiter{};   ///< By the model, at the grid that took most time.
  std::string obstacle{};  ///< Why the program's launch is not predicted, or cannot run.
  bool cannot_run = false;
  std::optional<std::string> rebuilt_from{};
  std::optional<BlockChange> change{};
};

struct KernelForecast {
  std::vector<KernelOnDevice> on;  ///< By device.
  /// Its work as it was measured, over the model's for the same GPU, if they are so far apart that the model
  /// may not see what limits it.
  std::optional<double> far_from_model{};
  bool lacks_ptx = false;
};

struct ProgramOnDevice {
  std::string label;
  const Model* model = nullptr;
  std::optional<double> time_us{};  ///< Of all the kernels. Nothing if one has none.
  TimeBasis basis = TimeBasis::predicted;
  /// These three are of the measured time: in kernels that are carried, in grids that are scaled as another
  /// grid of their kernel, and in kernels that cannot run.
  double carried_share = 0;
  double other_grids_share = 0;
  double cannot_run_share = 0;
  bool carries_by_bandwidth = false;  ///< No kernel was predicted.
  double saved_us = 0;                ///< By all the changes.
  std::optional<double> dram_gb_s{};
  std::optional<double> time_by_bandwidth_us{};  ///< The measured time, scaled by DRAM's bandwidth alone.
};

struct ProgramForecast {
  ProgramProfile profile;
  DeviceKey captured_on;
  bool is_anchored = false;   ///< There is a model of that GPU. Otherwise the times are the models' own.
  double overhead_share = 0;  ///< Of the measured time, what launches and events take. It is not scaled.
  std::vector<ProgramOnDevice> devices{};
  std::vector<KernelForecast> kernels{};  ///< One for each of the profile's.
};

/// The models must outlive the forecast, and there is a label for each. Throws InputError if the program ran
/// no kernel or ran on unlike GPUs, or if a model has no predictor.
ProgramForecast forecast_program(ProgramProfile profile, std::span<const Model> models,
                                 std::span<const std::string> labels);

}  // namespace ubench
