#pragma once

#include "ubench/base/json.hpp"
#include "ubench/sweep/sweep.hpp"

// The generated probes of a profile: many kernels, each timed at a few shapes.

namespace ubench {

/// Of a default profile.
inline constexpr int kGeneratedProbes = 1280;

/// A seeded sample, ascending: mostly round blocks, as people choose, and some odd ones.
std::vector<Config> sampled_configs(const Kernel& kernel, const DeviceLimits& limits, std::uint64_t seed);

/// Each config's median, as its one sample. Those that fail are left out.
std::vector<Timing> time_sampled(Bench& bench, std::vector<Config> configs, std::uint64_t seed);

/// Probes with the same entry share one kernel, and differ in their extents and the sizes of their arguments.
Json generated_json(std::span<const KernelSweep> probes);
std::vector<KernelSweep> read_generated(const Field& field);

}  // namespace ubench
