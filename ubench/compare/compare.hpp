#pragma once

// compare/: the differences between devices. docs/comparing.md defines each figure.

#include <array>
#include <span>

#include "ubench/compare/device_times.hpp"
#include "ubench/search/causes.hpp"

namespace ubench {

enum class SpeedVerdict { same, faster, slower, estimated };

std::string_view to_string(SpeedVerdict verdict);

/// A device against a baseline on one probe, each at its best shape.
struct Speed {
  double ratio = 1;  ///< Threads a second, over the baseline's.
  double noise = 0;  ///< The ratio, or its inverse, must pass 1 by this much to count.
  SpeedVerdict verdict = SpeedVerdict::same;
};

/// Both devices must have the probe.
Speed speed_against(const DeviceTimes& baseline, const DeviceTimes& device, std::string_view probe);

/// What a shape costs on a device.
struct Cost {
  std::optional<double> slowdown;  ///< Its time over that of the device's best shape.
  bool illegal = false;
  std::string missing_reason;
  std::string predicted_cause;  ///< Why it loses, if it does notably and the device's predictor agrees.
  bool loads_more = false;      ///< Lines, or sectors from L2, than the best shape, by the predictor's trace.
};

Cost cost_of(const DeviceTimes& device, const ProbeTimes& probe, Shape block);

/// One shape for several probes or devices, among the shapes that have a time on all.
struct Compromise {
  Shape block;
  double mean_slowdown = 1;  ///< Geometric.
  double worst_slowdown = 1;
  std::size_t worst_at = 0;
};

/// Those with one thread a point, if there are any. A launch rule would confine a compromise to its own axes.
std::vector<const ProbeTimes*> without_launch_rules(std::vector<const ProbeTimes*> probes);

/// The shape for which `objective` is least, or nothing if the probes share no shape.
std::optional<Compromise> compromise(std::span<const ProbeTimes* const> probes,
                                     double Compromise::*objective);

/// Each vector is by device.
struct ProbeComparison {
  std::vector<const ProbeTimes*> times;
  std::vector<Speed> speeds;               ///< Against the first device.
  std::vector<std::vector<Cost>> carried;  ///< [from][to]: one device's best shape, run on another.
  std::optional<Compromise> best_for_all;

  const std::string& id() const { return times.front()->id(); }
};

/// A card that strays from the median of its product's.
struct OddCard {
  std::size_t device = 0;
  std::vector<std::size_t> peers;   ///< Every card of the product, this one too.
  std::vector<std::string> probes;  ///< Where it strays.
  double speed_ratio = 1;           ///< Against the median on those probes; a geometric mean.
};

/// It points into the devices, which must outlive it.
struct DeviceComparison {
  std::span<const DeviceTimes> devices;
  std::vector<ProbeComparison> probes;  ///< Those that every device has.
  std::vector<std::string> left_out;    ///< The others.
  std::vector<std::string> rewritten;   ///< Also left out: those whose kernel changed between the runs.
  bool has_fleet = false;               ///< Whether any product has enough cards to tell an odd one.
  std::vector<OddCard> odd_cards;
};

DeviceComparison compare_devices(std::span<const DeviceTimes> devices);

/// A probe that got slower than on the first device, or no longer runs.
struct Regression {
  std::size_t device = 0;
  std::string probe;
  std::optional<double> slower_percent;
  std::string skipped_reason;
};

/// Those beyond both the noise and `percent`. Throws InputError if a device is estimated, or cannot be
/// checked against the first.
std::vector<Regression> find_regressions(std::span<const DeviceTimes> devices, double percent);

}  // namespace ubench
