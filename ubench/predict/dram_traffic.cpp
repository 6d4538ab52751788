// The traffic between L2 and DRAM.

#include <algorithm>
#include <cmath>

#include "ubench/predict/demands.hpp"

namespace ubench {
namespace {

/// Blocks that start within this fraction of a wave stay in step. It was chosen to suit matrix products on an
/// RTX 2070 Super.
constexpr double kPhasesOfWave = 32;

/// A sector that is written in part has to be read first. None are when stores fill this share of their
/// sectors, and all are when they fill 1 / kPartialSectorSlope less.
constexpr double kFullSectorShare = 0.85;
constexpr double kPartialSectorSlope = 4;

/// Fixed-point iterations: for the run of blocks that just fills L2, and for the miss rate of blocks out of
/// step.
constexpr int kCachedRunRounds = 3;
constexpr int kMissRateRounds = 8;
constexpr double kNegligibleMissRate = 1e-3;

/// Groups in one buffer may overlap, so each buffer counts for no more than its size.
template <class Size>
double sum_over_buffers(const TracedLaunch& launch, Size size) {
  const std::vector<AccessGroup>& groups = launch.trace.groups;
  double total = 0;
  for (std::size_t first = 0, end = 0; first < groups.size(); first = end) {
    double sum = 0;
    double reach = 0;
    for (; end < groups.size() && groups[end].region == groups[first].region; ++end) {
      sum += size(end);
      reach = std::max(reach, groups[end].buffer_bytes);
    }
    total += std::min(sum, reach);
  }
  return total;
}

double data_bytes(const TracedLaunch& launch, const RunOfBlocks& run) {
  return sum_over_buffers(launch, [&](std::size_t index) { return launch.bytes(index, run, Unit::burst); });
}

/// DRAM on Kepler and earlier GPUs delivers single sectors.
Unit dram_unit(const TracedLaunch& launch, AccessKind kind) {
  if (launch.memory.coalescing != Coalescing::sectors)
    return kind == AccessKind::load ? launch.l1_fill : Unit::sector;
  return kind == AccessKind::store ? Unit::sector : Unit::burst;
}

/// Groups of one kind that together exceed their buffer overlap, and L2 serves the overlap.
double own_share(const TracedLaunch& launch, const AccessGroup& group, const RunOfBlocks& all) {
  const std::vector<AccessGroup>& groups = launch.trace.groups;
  double together = 0;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (groups[index].region == group.region && groups[index].kind == group.kind)
      together += launch.bytes(index, all, Unit::sector);
  }
  return std::min(group.buffer_bytes / together, 1.0);
}

/// How often the group's data is read from DRAM. A second pass misses L2 if one wave's data does not fit in
/// it.
double dram_passes(const TracedLaunch& launch, std::size_t index, const RunOfBlocks& wave,
                   const RunOfBlocks& all, double capacity) {
  const AccessGroup& group = launch.trace.groups[index];
  if (group.writes()) return 1;
  const GroupFootprint& footprint = launch.footprints.groups[index];
  // A long loop's offsets are a sample, so its second pass shows only in a footprint that outgrows its
  // reach.
  const double spanned = group.copies * footprint.whole.bytes(all.place, Unit::sector, kLineBytes);
  const double unseen =
      group.table.empty() ? std::max(spanned / launch.bytes(index, all, Unit::sector), 1.0) : 1;
  const double held = launch.bytes(index, wave, Unit::sector) / unseen;
  const double lost = 1 / (1 + std::pow(capacity / held, launch.architecture.l2_edge_sharpness));
  return std::lerp(1.0, footprint.passes * unseen, lost);
}

/// After the first wave, blocks are at different trips of a long loop. A line serves the next block only if
/// that comes before a cache's worth of other misses, so at random phases the miss rate m is exp(-capacity
/// / (m × footprint)).
double drifted_miss_rate(const TracedLaunch& launch, const RunOfBlocks& wave, double capacity) {
  const double footprint = sum_over_buffers(launch, [&](std::size_t index) {
    return launch.trace.groups[index].is_stream() ? launch.bytes(index, wave, Unit::burst) : 0;
  });
  double rate = footprint > capacity ? 1 : 0;
  for (int round = 0; round < kMissRateRounds && rate > kNegligibleMissRate; ++round)
    rate = std::exp(-capacity / (rate * footprint));
  return rate * (1 - launch.plain_wave_blocks / launch.blocks);
}

/// Of the bytes that the group moves, the share that is read from DRAM.
double dram_read_share(const Trace& trace, const AccessGroup& group, double filled) {
  if (group.kind != AccessKind::store) return 1;
  const bool is_also_loaded = std::ranges::any_of(trace.groups, [&](const AccessGroup& other) {
    return other.region == group.region && !other.writes() && other.stride == group.stride;
  });
  return is_also_loaded ? 0 : std::clamp(kPartialSectorSlope * (kFullSectorShare - filled), 0.0, 1.0);
}

}  // namespace

/// L2's miss rate is the rate at which the footprint grows at the point where it has just filled L2.
void add_dram(const TracedLaunch& launch, std::span<const double> far_share, double& dram_rounds,
              Demands& out) {
  const std::vector<AccessGroup>& groups = launch.trace.groups;
  const RunOfBlocks all = launch.run_of(launch.blocks);
  const RunOfBlocks& wave = launch.plain_wave;
  const double capacity = launch.architecture.l2_reuse_share * static_cast<double>(launch.memory.l2_bytes);
  out.data_bytes += data_bytes(launch, all);
  RunOfBlocks cached = wave;
  for (int round = 0; round < kCachedRunRounds; ++round)
    cached = launch.run_of(std::max(launch.plain_wave_blocks,
                                    cached.blocks * capacity / std::max(data_bytes(launch, cached), 1.0)));
  const RunOfBlocks twice = launch.run_of(2 * cached.blocks);
  const RunOfBlocks in_step = launch.run_of(launch.plain_wave_blocks / kPhasesOfWave);
  const double drift = drifted_miss_rate(launch, wave, capacity);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const AccessGroup& group = groups[index];
    const Unit unit = dram_unit(launch, group.kind);
    const double held = launch.bytes(index, cached, unit);
    const double rate =
        (launch.bytes(index, twice, unit) - held) / std::max(twice.blocks - cached.blocks, 1.0);
    const double moved =
        own_share(launch, group, all) *
        std::max(launch.bytes(index, all, unit), held + rate * (launch.blocks - cached.blocks));
    const double filled = out.by_group[index].lanes * group.bytes / moved;
    const double read = dram_read_share(launch.trace, group, filled);
    const double drifted =
        group.is_stream() ? drift * launch.blocks / in_step.blocks * launch.bytes(index, in_step, unit) : 0;
    out.dram_read_bytes += std::max(read * moved * dram_passes(launch, index, wave, all, capacity), drifted);
    if (group.writes()) out.dram_write_bytes += moved;
    const double in_wave = launch.bytes(index, wave, unit);
    out.dram_pages += (read + (group.writes() ? 1 : 0)) * moved / in_wave *
                      launch.bytes(index, wave, Unit::page) / kUnitBytes.back();
    dram_rounds += launch.footprints.groups[index].burst_waits * far_share[index] *
                   std::min(moved * launch.plain_wave_blocks / launch.blocks / in_wave, 1.0);
  }
}

/// With no L2, each transaction goes to the partition that its address belongs to.
void send_all_to_dram(const TracedLaunch& launch, Demands& out) {
  const double atomics = out.atomic_turns;
  out.dram_read_bytes =
      kSectorBytes * (out.l2_read_sectors + out.of(AccessKind::uncached_load).sectors + atomics);
  out.dram_write_bytes = kSectorBytes * (out.of(AccessKind::store).sectors + atomics);
  out.dram_round_share = 1;
  const int partitions = launch.memory.camping_partitions;
  for (std::size_t index = 0; partitions > 0 && index < launch.trace.groups.size(); ++index) {
    const AccessGroup& group = launch.trace.groups[index];
    // In a loop, blocks drift apart.
    if (!group.table.empty() || group.trips > 1 || out.by_group[index].sectors == 0) continue;
    const auto reached = partitions_reached(group.stride, launch.run_of(launch.wave_blocks).box, partitions);
    out.dram_crowding += (partitions / reached - 1) * kSectorBytes * out.by_group[index].sectors /
                         (out.dram_read_bytes + out.dram_write_bytes);
  }
}

}  // namespace ubench
