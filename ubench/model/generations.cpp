#include "ubench/model/generations.hpp"

namespace ubench {
namespace {

/// With one partition no line is kept twice. Assumed: the shares are between Hopper's and the whole.
void use_whole_l2(Architecture& architecture) {
  architecture.l2_reuse_share = 0.9;
  architecture.l2_carried_share = 1;
}

/// An SM with two FP64 lanes. A latency counts in additions, of four cycles each.
void use_narrow_fp64(Architecture& architecture, double latency_cycles) {
  const double added = latency_cycles / 4 - architecture.fp64.latency;
  architecture.fp64.latency += added;
  architecture.fp64_divide.latency += added * architecture.fp64_divide.fp64;
}

}  // namespace

Architecture implied_architecture(const DeviceLimits& limits) {
  return {.schedulers = limits.compute_major >= 3 ? 4.0 : limits.compute_major};
}

Architecture generation_architecture(const DeviceLimits& limits) {
  Architecture architecture = implied_architecture(limits);
  // The A100, H100 and B200 have an L2 in two partitions, which shows as a second plateau of the latency in
  // RRZE-HPC/gpu-benches and markdewing/AI_kernels.
  if (limits.compute_major < 7 || limits.is_largest_chip()) return architecture;
  if (limits.compute_major != 10) use_whole_l2(architecture);
  // Measured on an RTX 5070 Ti in sunnypatell/basalt, and accel-sim's setting for an RTX 3070. It is assumed
  // for the rest.
  use_narrow_fp64(architecture, 64);
  return architecture;
}

}  // namespace ubench
