#include "ubench/capture/program/forecast.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "ubench/base/parallel.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/search/anchoring.hpp"

namespace ubench {
namespace {

/// What events in a program may add to a launch's own cost, as measured on an H100.
constexpr double kMostEventUs = 5;
constexpr std::size_t kMostGridsPredicted = 4;
/// Of the program's time. A change that saves less is not worth a proof, or the reader's time.
constexpr double kLeastSavedShare = 0.002;

bool is_model_of(const Model& model, const DeviceKey& device) {
  return model.predictor && model.device.name == device.name &&
         model.device.limits.sm_count == device.sm_count;
}

double mean_time_us(const LaunchTotal& total) {
  return total.time_us / static_cast<double>(std::max<std::int64_t>(total.launches, 1));
}

/// Of each grid the latest, as a first launch's data is often trivial. The grid with most time comes first.
std::vector<CapturedLaunch> captures_to_predict(const LaunchGroup& group) {
  std::vector<CapturedLaunch> chosen;
  for (const CapturedLaunch& launch : group.captures) {
    std::erase_if(chosen, [&](const CapturedLaunch& earlier) { return earlier.shape == launch.shape; });
    if (group.sizes.contains(launch.shape)) chosen.push_back(launch);
  }
  std::ranges::stable_sort(chosen, std::greater{}, [&](const CapturedLaunch& launch) {
    return group.sizes.at(launch.shape).time_us;
  });
  chosen.resize(std::min(chosen.size(), kMostGridsPredicted));
  return chosen;
}

/// Captures that fit in the host's memory together, with room for their traces.
std::size_t captures_at_once(const ProgramProfile& profile) {
  std::int64_t largest = 1;
  for (const KernelShare& kernel : profile.kernels) {
    for (const CapturedLaunch& launch : kernel.group.captures)
      largest = std::max(largest, launch.loaded_bytes);
  }
  const std::int64_t fitting = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (4 * largest);
  return std::clamp<std::size_t>(fitting, 1, profile.kernels.size());
}

/// Without code, only the limits that no compiler changes can be checked.
std::optional<Diagnostic> why_no_launch(const LaunchShape& shape, const LaunchGroup& group,
                                        const DeviceLimits& limits) {
  if (auto cause = check_block(limits, shape.block)) return cause;
  if (auto cause = check_grid(limits, shape.grid)) return cause;
  return check_resources(limits,
                         {.static_shared_bytes = group.resources ? group.resources->static_shared_bytes : 0,
                          .dynamic_shared_bytes = shape.shared_bytes},
                         shape.block);
}

/// A proof is of one grid, so a needed change mends no other.
void check_every_grid(KernelOnDevice& on, const LaunchGroup& group, const DeviceLimits& limits) {
  const std::optional<BlockChange> needed = on.change && !on.change->gain ? on.change : std::nullopt;
  for (const auto& [shape, total] : group.sizes) {
    if (needed && needed->from == shape) continue;
    if (const std::optional<Diagnostic> cause = why_no_launch(shape, group, limits))
      on = {.obstacle = to_string(*cause), .cannot_run = true, .change = needed};
  }
}

/// One captured grid, by each model.
struct ModelledGrid {
  LaunchShape shape;
  std::vector<LaunchForecast> on;
  double home_work_us = 0;  ///< By the model of the GPU that ran it.
};

/// A kernel's measured time, and what it becomes on a device.
struct ScaledTime {
  double overhead_us = 0;
  double work_us = 0;
  double work_there_us = 0;
  double other_grids_us = 0;
};

class Forecaster {
 public:
  Forecaster(ProgramForecast& forecast, std::span<const Model> models)
      : forecast_(&forecast), asked_(models.size()), times_(forecast.kernels.size()) {
    for (const Model& model : models) {
      if (!home_ && is_model_of(model, forecast.captured_on)) home_ = models_.size();
      models_.push_back(&model);
    }
    if (!home_) bundled_ = bundled_model_of(forecast.captured_on.name);
    if (bundled_ && is_model_of(bundled_->model, forecast.captured_on)) {
      home_ = models_.size();
      models_.push_back(&bundled_->model);
    }
    launch_us_ = predictor_of(*models_[home_.value_or(0)]).rates.launch_us;
  }

  void run() {
    forecast_->is_anchored = home_.has_value();
    parallel_for(times_.size(), captures_at_once(profile()), [&](std::size_t at) { predict_kernel(at); });
    for (std::size_t device = 0; device < asked_; ++device) add_up(device);
    for (const std::vector<ScaledTime>& kernel : times_)
      forecast_->overhead_share += kernel.front().overhead_us / profile().gpu_time_us;
  }

 private:
  const ProgramProfile& profile() const { return forecast_->profile; }

  /// The part of a launch's measured time that a device can change. As far as events can account for the
  /// excess over the model's time, it is theirs.
  double work_in(double measured_us, double modelled_work_us) const {
    const double most_us = measured_us - launch_us_;
    return std::max(std::clamp(modelled_work_us, most_us - kMostEventUs, most_us), 0.0);
  }

  std::optional<double> gain_to_seek(const LaunchTotal& total) const {
    const double needed = kLeastSavedShare * profile().gpu_time_us / total.time_us;
    if (needed >= 1 - launch_us_ / mean_time_us(total)) return std::nullopt;
    return std::max(kLeastForecastGain, 1 / (1 - needed));
  }

  /// Throws Error if the capture cannot be read, or has nothing to anchor.
  ModelledGrid model_grid(const CapturedLaunch& launch, const LaunchGroup& group, bool seeks_change,
                          KernelForecast& kernel) const {
    Capture capture = load_capture(launch.file);
    if (at_any_size(capture.key) != at_any_size(group.key) || capture.key.shape != launch.shape)
      throw InputError(launch.file.string() + " is not the capture that the run made");
    const KernelJob job = replay_job(std::move(capture), launch.file);
    kernel.lacks_ptx = job.captured->kernel.ptx.empty();
    if (kernel.lacks_ptx) throw InputError("the program has no PTX of it");
    const LaunchTotal& total = group.sizes.at(launch.shape);
    ModelledGrid grid{launch.shape};
    for (std::size_t at = 0; at < models_.size(); ++at)
      grid.on.push_back(forecast_launch(job, *models_[at],
                                        seeks_change && at < asked_ ? gain_to_seek(total) : std::nullopt));
    if (home_ && !grid.on[*home_].own) throw InputError(grid.on[*home_].obstacle);
    // With no model of that GPU the measurement stands in for one, and so each device gets its model's time.
    grid.home_work_us = home_ ? grid.on[*home_].own.value().work_us
                              : std::max(mean_time_us(total) - launch_us_, kLeastWorkUs);
    return grid;
  }

  void predict_kernel(std::size_t at) {
    const LaunchGroup& group = profile().kernels[at].group;
    KernelForecast& kernel = forecast_->kernels[at];
    std::vector<ModelledGrid> grids;
    // The log does not tell a capture that was removed from one that was never made.
    std::string obstacle = group.obstacle.empty() || group.obstacle == text_of(Obstacle::share_was_small)
                               ? "the folder has no capture of it; `ubench capture --kernel` saves one"
                               : group.obstacle;
    for (const CapturedLaunch& launch : captures_to_predict(group)) {
      try {
        grids.push_back(model_grid(launch, group, grids.empty(), kernel));
      } catch (const Error& failure) {
        obstacle = failure.what();
      }
    }
    for (std::size_t device = 0; device < asked_; ++device) {
      KernelOnDevice& on = kernel.on.emplace_back(KernelOnDevice{.obstacle = obstacle});
      if (!grids.empty()) describe(on, group, grids, device);
      if (device != home_ && !on.cannot_run) check_every_grid(on, group, models_[device]->device.limits);
      const bool is_predicted = on.basis != TimeBasis::carried;
      const ScaledTime& time = times_[at].emplace_back(
          scaled(group, std::span(grids).first(is_predicted ? grids.size() : 0), device));
      if (is_predicted) on.time_us = time.overhead_us + time.work_there_us;
      if (is_predicted && time.overhead_us > time.work_there_us) on.limiter = "launch";
      if (device != home_) continue;
      on.time_us = group.time_us;
      on.basis = group.is_estimated ? TimeBasis::estimated : TimeBasis::measured;
    }
    if (home_ && !grids.empty()) kernel.far_from_model = far_from_model(group, grids.front());
  }

  std::optional<double> far_from_model(const LaunchGroup& group, const ModelledGrid& grid) const {
    const double error = (launch_us_ + work_in(mean_time_us(group.sizes.at(grid.shape)), grid.home_work_us)) /
                         (launch_us_ + grid.home_work_us);
    return is_far_off(error) ? std::optional(error) : std::nullopt;
  }

  /// The launch that the device would run: the program's, or else the one that must take its place.
  static const std::optional<ModelledLaunch>& launch_run(const LaunchForecast& forecast) {
    return forecast.own ? forecast.own : forecast.other;
  }

  /// All but the time. The basis stays `carried` unless each grid is predicted.
  void describe(KernelOnDevice& on, const LaunchGroup& group, std::span<const ModelledGrid> grids,
                std::size_t device) const {
    for (const ModelledGrid& grid : grids) {
      const LaunchForecast& some = grid.on[device];
      if (launch_run(some)) continue;
      on = {.obstacle = some.obstacle, .cannot_run = some.cannot_run};
      return;
    }
    const ModelledGrid& grid = grids.front();
    const LaunchForecast& main = grid.on[device];
    const bool is_estimate = group.is_estimated || models_[device]->provenance == Provenance::estimated ||
                             (home_ && models_[*home_]->provenance == Provenance::estimated);
    on = {.basis = is_estimate ? TimeBasis::estimated : TimeBasis::predicted,
          .limiter = launch_run(main).value().limiter,
          .obstacle = main.obstacle,
          .rebuilt_from = main.rebuilt_from};
    if (!main.other) return;
    on.change = {grid.shape, main.other->shape, main.other->verdict};
    if (!main.own) return;
    const LaunchTotal& total = group.sizes.at(grid.shape);
    const double work_us = work_in(mean_time_us(total), grid.home_work_us);
    const auto time_us = [&](const ModelledLaunch& launch) {
      return mean_time_us(total) + work_us * (launch.work_us / grid.home_work_us - 1);
    };
    on.change->gain = time_us(*main.own) / time_us(*main.other);
    on.change->saved_us = static_cast<double>(total.launches) * (time_us(*main.own) - time_us(*main.other));
    if (on.change->gain < kLeastForecastGain) on.change.reset();
  }

  /// A grid with no capture is scaled as the captured one that is nearest in size.
  ScaledTime scaled(const LaunchGroup& group, std::span<const ModelledGrid> grids, std::size_t device) const {
    ScaledTime time;
    for (const auto& size : group.sizes) {
      const auto& [shape, total] = size;
      const auto size_over = [&](const ModelledGrid& grid) {
        return static_cast<double>(size.first.grid.blocks()) / static_cast<double>(grid.shape.grid.blocks());
      };
      const auto like = std::ranges::min_element(grids, {}, [&](const ModelledGrid& grid) {
        return std::pair(grid.shape != size.first, std::abs(std::log(size_over(grid))));
      });
      const double modelled_us = like == grids.end() ? 0 : like->home_work_us * size_over(*like);
      const double work_us = static_cast<double>(total.launches) * work_in(mean_time_us(total), modelled_us);
      time.work_us += work_us;
      if (like == grids.end()) continue;
      const double there_us = launch_run(like->on[device]).value().work_us;
      time.work_there_us += home_ ? work_us * there_us / like->home_work_us
                                  : static_cast<double>(total.launches) * there_us * size_over(*like);
      time.other_grids_us += like->shape == shape ? 0 : total.time_us;
    }
    time.overhead_us = home_ || grids.empty() ? group.time_us - time.work_us
                                              : static_cast<double>(group.launches) *
                                                    predictor_of(*models_[device]).rates.launch_us;
    return time;
  }

  std::optional<double> bandwidth_scale(std::size_t device) const {
    const auto there = models_[device]->ceilings.find("dram_copy_gb_s");
    const auto home = home_ ? models_[*home_]->ceilings.find("dram_copy_gb_s") : std::nullopt;
    return home > 0.0 && there > 0.0 ? std::optional(*home / *there) : std::nullopt;
  }

  /// What the work of the predicted kernels is scaled by, together.
  std::optional<double> predicted_scale(std::size_t device) const {
    double home_us = 0;
    double there_us = 0;
    for (std::size_t at = 0; at < times_.size(); ++at) {
      if (forecast_->kernels[at].on[device].basis == TimeBasis::carried) continue;
      home_us += times_[at][device].work_us;
      there_us += times_[at][device].work_there_us;
    }
    return home_us > 0 ? std::optional(there_us / home_us) : std::nullopt;
  }

  void add_up(std::size_t device) {
    ProgramOnDevice& whole = forecast_->devices[device];
    const std::optional<double> by_bandwidth = bandwidth_scale(device);
    const std::optional<double> by_kernels = predicted_scale(device);
    const std::optional<double> scale = by_kernels ? by_kernels : by_bandwidth;
    whole.dram_gb_s = whole.model->ceilings.find("dram_copy_gb_s");
    if (by_bandwidth) whole.time_by_bandwidth_us = *by_bandwidth * profile().gpu_time_us;
    whole.carries_by_bandwidth = device != home_ && !by_kernels && by_bandwidth;
    whole.time_us = 0;
    std::optional<TimeBasis> weakest;
    for (std::size_t at = 0; at < times_.size(); ++at) {
      KernelOnDevice& on = forecast_->kernels[at].on[device];
      const ScaledTime& time = times_[at][device];
      const double share = profile().kernels[at].share;
      if (on.cannot_run) {
        whole.cannot_run_share += share;
      } else if (on.basis == TimeBasis::carried) {
        whole.carried_share += share;
        if (scale) on.time_us = time.overhead_us + *scale * time.work_us;
      } else {
        weakest = std::max(weakest.value_or(on.basis), on.basis);
        whole.other_grids_share += device == home_ ? 0 : time.other_grids_us / profile().gpu_time_us;
      }
      whole.saved_us += on.change ? on.change->saved_us : 0;
      whole.time_us =
          whole.time_us && on.time_us ? std::optional(*whole.time_us + *on.time_us) : std::nullopt;
    }
    // A graph's time is measured, however it is split. A whole that is mostly carried is no prediction.
    whole.basis = device == home_             ? TimeBasis::measured
                  : whole.carried_share > 0.5 ? TimeBasis::carried
                                              : weakest.value_or(TimeBasis::carried);
  }

  ProgramForecast* forecast_;
  std::size_t asked_;
  std::vector<const Model*> models_;  ///< Those asked about, and then `bundled_`.
  std::optional<ChosenModel> bundled_;
  std::optional<std::size_t> home_;  ///< The model of the GPU that ran the program.
  double launch_us_ = 0;
  std::vector<std::vector<ScaledTime>> times_;  ///< By kernel, and then by device.
};

}  // namespace

std::string_view to_string(TimeBasis basis) {
  constexpr std::array<std::string_view, 4> kNames{"measured", "predicted", "estimated", "carried"};
  return kNames.at(static_cast<std::size_t>(basis));
}

ProgramForecast forecast_program(ProgramProfile profile, std::span<const Model> models,
                                 std::span<const std::string> labels) {
  if (profile.kernels.empty() || profile.gpu_time_us <= 0)
    throw InputError(fmt::format("{} has no timed kernel to predict", profile.folder.string()));
  const DeviceKey device = profile.kernels.front().group.key.device;
  for (const KernelShare& kernel : profile.kernels) {
    if (const LaunchKey& key = kernel.group.key; key.device != device)
      throw InputError(fmt::format("the program in {} ran on unlike GPUs, {} and {}; capture it on one kind",
                                   profile.folder.string(), device.name, key.device.name));
  }
  ProgramForecast forecast{std::move(profile), device};
  forecast.kernels.resize(forecast.profile.kernels.size());
  for (const Model& model : models) {
    predictor_of(model);
    forecast.devices.push_back({labels[forecast.devices.size()], &model});
  }
  Forecaster(forecast, models).run();
  return forecast;
}

}  // namespace ubench
