#pragma once

// sweep/: the probe registry, sampling, the journal and the sweep file.

#include <optional>
#include <string>
#include <vector>

#include "geometry/legality.hpp"
#include "ubench/base/build_info.hpp"
#include "ubench/gpu/bench.hpp"
#include "ubench/gpu/device_info.hpp"
#include "ubench/kernel/kernel.hpp"

// Everything that one run measured.

namespace ubench {

/// A probe's id without its parameters.
inline std::string probe_family(const std::string& id) { return id.substr(0, id.find(':')); }

struct Timing {
  Shape block;
  std::vector<double> samples_us;  ///< At least one, in the order taken.
  Settings settings{};
  /// Its one sample is scaled from a launch of a part of its grid. Only clear losers of a profile are.
  bool is_in_part = false;

  /// The median.
  double time_us() const;
};

/// A variant's samples, and what ptxas made of its code.
struct VariantTiming : Timing {
  int registers = 0;
  int local_bytes = 0;
};

struct CounterRow {
  Shape block;
  std::vector<double> values;  ///< By metric. NaN where the hardware gave none.
  Settings settings{};
};

struct CounterTable {
  std::vector<Metric> metrics;
  std::vector<CounterRow> rows;  ///< Ascending by config.
  int passes = 0;
  double wall_s = 0;
  std::string missing_reason;  ///< Why there are no rows, or fewer than were asked for.

  std::optional<double> find(const Config& config, std::string_view key) const;
};

/// How steady the device was. The reference shape and the clock are read with every batch.
struct Stability {
  Shape reference;
  std::vector<double> reference_us;  ///< By batch.
  std::vector<double> clock_mhz;     ///< By batch.
  int remeasured_batches = 0;
  std::vector<std::string> flags;  ///< Disturbances that re-measuring did not clear, in words.
};

/// How near the times from parts came, on shapes that were timed both ways.
struct PartCheck {
  int shapes = 0;
  double median_error = 0;
  double share_within_5_percent = 0;
};

struct KernelSweep {
  Kernel kernel;
  std::string isolates;          ///< The effect that a probe shows; empty for a user's kernel.
  std::vector<Timing> timings;   ///< Ascending by config.
  std::vector<Refusal> refused;  ///< Illegal, failed or wrong. Ascending by config.
  CounterTable counters;
  Stability stability;
  double timing_wall_s = 0;               ///< Wall time of the timing pass, with all its bookkeeping.
  double kernel_time_s = 0;               ///< The sum of every time measured in it.
  std::string skipped_reason;             ///< Why nothing was measured.
  std::vector<VariantTiming> variants{};  ///< Ascending by config. All else here is of the kernel as written.
  std::optional<PartCheck> part_check{};  ///< If any shape was timed in part.

  const Timing* find(const Config& config) const;
};

/// The distinct settings of what was timed or refused, ascending.
std::vector<Settings> settings_in(const KernelSweep& sweep);

KernelSweep part_with(const KernelSweep& sweep, const Settings& settings);

/// What a picture or a table of shapes can show: the part with the fastest launch's parameters, which become
/// numbers in its rule and are added to its name.
KernelSweep shapes_alone(KernelSweep sweep);

/// The share of threads outside the extent, averaged over the timed shapes. There must be one.
double mean_idle_share(const KernelSweep& sweep);

enum class CounterScope { none, sample, all };

inline constexpr int kMostLeastSamples = 100;

struct SweepOptions {
  std::string shapes = "all";  ///< As `--shapes` takes it.
  CounterScope counters = CounterScope::sample;
  std::vector<std::string> extra_metrics;
  CacheState cache = CacheState::back_to_back;
  bool quick = false;
  std::uint32_t seed = 1;
  int least_samples = 1;  ///< Of every shape, however slow.

  friend bool operator==(const SweepOptions&, const SweepOptions&) = default;
};

/// Where, when and how a measurement was made.
struct RunRecord {
  std::string started_at;  ///< UTC, ISO 8601.
  double wall_s = 0;       ///< Over all attempts, if the run was resumed.
  BuildInfo build;
  SweepOptions options;
};

struct Sweep {
  DeviceInfo device;
  RunRecord run;
  Ceilings ceilings;  ///< Empty in the sweep of a user's kernel.
  std::vector<KernelSweep> kernels;
  /// The generated probes. Each has only its kernel, and one time at each of a few shapes.
  std::vector<KernelSweep> generated{};
};

/// A record of a run that starts now, with this build.
RunRecord start_run(const SweepOptions& options);

}  // namespace ubench
