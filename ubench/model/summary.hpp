#pragma once

#include <optional>
#include <string>
#include <vector>

#include "geometry/baselines.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/sweep/ranking.hpp"

// What a model keeps of one probe's sweep. docs/model.schema.json defines each figure.

namespace ubench {

inline constexpr std::size_t kLeadersKept = 12;

struct ShapeTime {
  Shape block;
  double time_us = 0;
};

/// What a baseline shape costs.
struct BaselineCost {
  std::string name;
  Shape block;
  std::optional<double> time_us;
  std::optional<double> fraction_of_best;  ///< Of the best shape's speed.
  std::string missing_reason;              ///< Why there is no time.
  Baseline::Kind kind = Baseline::Kind::usual;
};

/// The best time among blocks that take this many warps.
struct SizeTime {
  int warps = 0;
  double time_us = 0;
};

struct CounterPair {
  std::string key;
  std::optional<double> at_best;
  std::optional<double> at_usual;
};

inline constexpr std::array<std::string_view, 5> kChangeNames{"coarsening", "unrolling", "block_order",
                                                              "resident_limit", "register_cap"};

/// The fastest of the variants that make one kind of change.
struct ChangeTime {
  std::size_t change = 0;  ///< In kChangeNames.
  Config config;
  double time_us = 0;
};

struct ProbeSummary {
  std::string id;
  std::string isolates;
  Extent extent;
  KernelResources resources;
  int shapes_timed = 0;
  int shapes_refused = 0;
  std::string skipped_reason;  ///< Why no shape was timed. If set, nothing below is.

  RankedShape best;
  int ties = 0;  ///< Shapes that tie for best, the best included.
  double worst_over_best = 0;
  std::vector<BaselineCost> baselines;  ///< The usual block first.
  std::vector<SizeTime> best_by_size;
  /// The slowest of `best_by_size` over the fastest. Nothing if one size was timed.
  std::optional<double> size_sensitivity;
  /// Slowest over fastest among shapes of one whole-warp thread count; the median over those counts.
  std::optional<double> shape_sensitivity;
  double mean_idle_share = 0;
  std::optional<double> clock_mhz;  ///< The median reading.
  std::vector<std::string> flags;
  std::vector<CounterPair> counters;
  std::string counters_missing_reason;
  double timing_wall_s = 0;
  double kernel_time_s = 0;
  std::vector<ShapeTime> leaders;        ///< Fastest first.
  std::vector<ShapeTime> powers_of_two;  ///< Ascending by block.
  LaunchRule rule{};
  int buffer_sets = 1;
  std::vector<ChangeTime> variants{};

  Grid grid(Shape block) const { return grid_of(rule, extent, block); }
  bool timed() const { return shapes_timed > 0; }
  /// The measured time of a leader, a power of two or a baseline.
  std::optional<double> time_us(Shape block) const;
};

/// Figures are rounded as the model file holds them, so a model is the same before and after it is saved.
ProbeSummary summarise(const KernelSweep& sweep, const DeviceLimits& limits);

}  // namespace ubench
