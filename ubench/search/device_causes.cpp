// The part of causes.hpp that holds one device against another.

#include <algorithm>
#include <cmath>

#include "ubench/messages/cause.hpp"
#include "ubench/search/causes.hpp"

namespace ubench {
namespace {

/// The share of block slots in use, over all the waves of a launch.
double wave_fill(const ProbeOnDevice& side, Shape block) {
  const double waves = static_cast<double>(side.summary.grid(block).blocks()) /
                       side.model.device.limits.sm_count / std::max(side.resident(block).blocks_per_sm, 1);
  return waves / std::ceil(waves);
}

std::optional<Diagnostic> by_occupancy(const ProbeOnDevice& from, const ProbeOnDevice& to) {
  const Occupancy there = to.resident(from.best());
  const Occupancy at_home = from.resident(from.best());
  if (there.fraction > 0.9 * std::min(at_home.fraction, to.resident(to.best()).fraction)) return {};
  return Diagnostic(Cause::occupancy_falls, 100 * at_home.fraction, 100 * there.fraction);
}

std::optional<Diagnostic> by_last_wave(const ProbeOnDevice& from, const ProbeOnDevice& to) {
  const double fill = wave_fill(to, from.best());
  const double better = std::min(wave_fill(from, from.best()), wave_fill(to, to.best()));
  if (fill > better || !differs(fill, better)) return {};
  return Diagnostic(Cause::last_wave_emptier, 100 * fill, to.model.device.limits.sm_count);
}

std::optional<Diagnostic> by_dram_traffic(const ProbeOnDevice& from, const ProbeOnDevice& to) {
  const auto carried = dram_bytes(to.counters, from.best());
  const auto own = dram_bytes(to.counters, to.best());
  if (!carried || !own || *own <= 0 || *carried < *own || !differs(*carried, *own)) return {};
  if (from.model.device.l2_bytes <= to.model.device.l2_bytes) return {};
  return Diagnostic(Cause::less_l2, *carried / *own);
}

std::optional<Diagnostic> by_faster_memory(const ProbeOnDevice& from, const ProbeOnDevice& to) {
  const auto home_gb_s = from.model.ceilings.find("dram_copy_gb_s");
  const auto there_gb_s = to.model.ceilings.find("dram_copy_gb_s");
  if (!home_gb_s || !there_gb_s || *there_gb_s < *home_gb_s || !differs(*there_gb_s, *home_gb_s) ||
      !from.is_dram_bound())
    return {};
  return Diagnostic(Cause::faster_dram, *there_gb_s, *home_gb_s, from.model.device.name);
}

}  // namespace

bool differs(double one, double other) { return std::max(one, other) > 1.05 * std::min(one, other); }

std::optional<double> dram_bytes(const CounterTable& counters, Shape block) {
  const auto read = counters.find(block, "dram_read_bytes");
  const auto written = counters.find(block, "dram_write_bytes");
  return read && written ? std::optional(*read + *written) : std::nullopt;
}

bool ProbeOnDevice::is_dram_bound() const {
  const auto ceiling_gb_s = model.ceilings.find("dram_copy_gb_s");
  const auto bytes = dram_bytes(counters, best());
  return ceiling_gb_s && bytes && *bytes / summary.best.time_us / 1e3 > 0.7 * *ceiling_gb_s;
}

std::vector<Diagnostic> why_slower_on(const ProbeOnDevice& from, const ProbeOnDevice& to, double slowdown) {
  std::vector<Diagnostic> causes;
  for (const auto find : {by_occupancy, by_last_wave, by_dram_traffic, by_faster_memory}) {
    if (const std::optional<Diagnostic> cause = find(from, to)) causes.push_back(*cause);
  }
  // Losing some of the warps cannot cost more than their share.
  const double warps_lost = 1.0 * to.resident(to.best()).warps_per_sm / to.resident(from.best()).warps_per_sm;
  if (causes.empty() || (causes.front().code == Cause::occupancy_falls && slowdown > warps_lost))
    causes.emplace_back(Cause::predicted_cause);
  return causes;
}

}  // namespace ubench
