#pragma once

// The one causal analysis: why a launch is as slow as it is, slower than another, or slower on another
// device.

#include <string>
#include <vector>

#include "ubench/model/model.hpp"
#include "ubench/predict/traced_kernel.hpp"

namespace ubench {

/// A legal config, with the kernel as it is compiled for it.
struct TracedConfig {
  const TracedKernel* traced = nullptr;
  Config config;
  double size = 1;  ///< Of the launch that is asked about, over the one that is traced.
};

/// The difference that costs most: "each warp's store touches 32 sectors; 8x32 touches 8". Whether it is
/// slower at all goes by `shown`, the ratio of the times that the reader sees, if they are not the model's
/// own.
Diagnostic why_slower(const TracedConfig& other, const TracedConfig& best, std::optional<double> shown = {});

/// Unless the time that is shown is the model's own, the sentence says that the share is not of that time.
Diagnostic what_limits(const TracedConfig& launch, bool is_shown_time = false);

/// Removes what the model says of a launch's limit, where its counters say otherwise or say it themselves.
/// The unit is named as a limiter is, and `share` is of its ceiling.
void drop_contradicted(std::vector<Diagnostic>& sentences, std::string_view busiest_unit, double share);

/// What no launch can mend.
std::vector<Diagnostic> code_advice(const TracedConfig& best);

/// A probe as it ran, or is estimated to run, on one device.
struct ProbeOnDevice {
  const Model& model;
  const ProbeSummary& summary;
  const CounterTable& counters;

  Shape best() const { return summary.best.block; }
  Occupancy resident(Shape block) const { return occupancy(model.device.limits, summary.resources, block); }
  /// Whether its best shape moves over 70% of what DRAM can, by the counters.
  bool is_dram_bound() const;
};

/// Read and written, if the counters have both.
std::optional<double> dram_bytes(const CounterTable& counters, Shape block);

/// Whether two figures are over 5% apart, which two measurements of one ceiling or one shape seldom are.
bool differs(double one, double other);

/// Why the best block of `from` is `slowdown` times as slow as the best on `to`: what differs between the
/// devices, and then Cause::predicted_cause if that does not account for it, so that `why_slower` is wanted.
std::vector<Diagnostic> why_slower_on(const ProbeOnDevice& from, const ProbeOnDevice& to, double slowdown);

}  // namespace ubench
