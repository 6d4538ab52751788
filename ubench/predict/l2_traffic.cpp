// The traffic between L1 and L2.

#include <algorithm>
#include <cmath>

#include "ubench/predict/demands.hpp"

namespace ubench {
namespace {

/// L1 merges more of the stores to one sector when an SM holds more blocks: half of them with 32, by an
/// H200's counters on HeCBench's blockScan.
constexpr double kMergingExponent = 0.2;

/// With exactly one SM, `unshared` would take the logarithm of 0.
constexpr double kFewestSms = 1.001;

/// The share of a block's footprint that no other block of the run has brought to the same SM.
double unshared(const TracedLaunch& launch, std::size_t index, const RunOfBlocks& one,
                const RunOfBlocks& run) {
  const double users = std::max(run.blocks / one.blocks * launch.bytes(index, one, launch.l1_fill) /
                                    launch.bytes(index, run, launch.l1_fill),
                                1.0);
  return -std::expm1(users * std::log1p(-1 / std::max(launch.sms, kFewestSms))) * launch.sms / users;
}

/// The sectors that go to L2 if blocks share nothing and each trip of a loop begins with an empty L1.
double sectors_by_trip(const TracedLaunch& launch, std::size_t index, const RunOfBlocks& one,
                       const Demands& out) {
  const AccessGroup& group = launch.trace.groups[index];
  const Unit unit = group.kind == AccessKind::load ? launch.l1_fill : Unit::sector;
  const double trip = launch.trip_bytes(index, one, unit);
  return std::min(launch.blocks / one.blocks * group.trips * trip / kSectorBytes,
                  out.by_group[index].sectors);
}

}  // namespace

double unmerged_stores(const TracedLaunch& launch, double sectors) {
  if (launch.memory.coalescing != Coalescing::sectors) return 0;  // They were not measured before Volta.
  return sectors * std::pow(launch.fit.blocks_per_sm, -kMergingExponent);
}

void add_slice_turns(const TracedLaunch& launch, double sectors, double spanned_bytes, Demands& out) {
  const double slices = std::max(spanned_bytes / launch.architecture.l2_slice_bytes, 1.0);
  out.hottest_slice_turns = std::max(out.hottest_slice_turns, sectors / slices);
}

std::vector<double> add_l2_reads(const TracedLaunch& launch, Demands& out) {
  const std::vector<AccessGroup>& groups = launch.trace.groups;
  const RunOfBlocks one = launch.run_of(launch.walk.interleaved());
  const RunOfBlocks launched = launch.run_of(launch.walk.neighbours());
  double block_bytes = 1;
  double most_trips = 1;
  for (const AccessGroup& group : groups) most_trips = std::max(most_trips, group.trips);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (groups[index].kind == AccessKind::uncached_load) continue;
    block_bytes += launch.bytes(index, one, Unit::line);
    if (groups[index].kind != AccessKind::load) continue;
    const Footprint& trip = launch.footprints.groups[index].first_trip;
    // Accesses outside the longest loop do not compete for L1 while it runs.
    out.working_set_bytes +=
        std::pow(groups[index].trips / most_trips, 2) * launch.trip_bytes(index, one, Unit::line);
    out.block_pages += trip.bytes(one.place, Unit::page, kLineBytes) / kUnitBytes.back();
  }
  const double blocks_in_l1 = out.l1_bytes / block_bytes * launched.blocks;
  const double overflow = std::clamp(1 - blocks_in_l1 * launch.sms / launch.wave_blocks, 0.0, 1.0);
  // After the first wave blocks start at different times, and what a long loop read is gone before
  // another block reaches it.
  const double out_of_step =
      std::min(launched.blocks / blocks_in_l1, 1.0) * (1 - launch.wave_blocks / launch.blocks);
  const RunOfBlocks wave = launch.run_of(launch.wave_blocks);
  const RunOfBlocks remembered =
      launch.run_of(std::max(launch.wave_blocks, launch.sms * blocks_in_l1 * one.blocks / launched.blocks));
  std::vector<double> far_share(groups.size());
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const GroupFootprint& footprint = launch.footprints.groups[index];
    const RequestCounts& counts = out.by_group[index];
    if (groups[index].kind == AccessKind::uncached_load) far_share[index] = 1;
    if (groups[index].kind == AccessKind::load && counts.requests > 0) {
      const double unshared_in_step = unshared(launch, index, launched, remembered);
      const double fresh = std::lerp(unshared_in_step, 1.0, groups[index].is_stream() ? out_of_step : 0);
      const double passes = std::lerp(1.0, footprint.passes, overflow);
      // A trip finds in L1 what the one before it loaded.
      const double each = launch.bytes(index, one, launch.l1_fill) / one.blocks;
      const double kept =
          std::lerp(launch.bytes(index, launched, launch.l1_fill) / launched.blocks, each, overflow);
      const double sectors = std::min(launch.blocks * kept / kSectorBytes * fresh * passes, counts.sectors);
      out.l2_read_sectors += sectors;
      out.l2_reread_sectors += std::max(sectors_by_trip(launch, index, one, out) - sectors, 0.0);
      out.l2_read_requests += sectors * counts.lines / counts.sectors;
      far_share[index] = passes * unshared_in_step / unshared(launch, index, launched, wave) * (kept / each);
    }
    out.far_rounds += footprint.sector_waits * far_share[index];
  }
  return far_share;
}

void find_sharing_warps(const TracedLaunch& launch, const Box& warp_box, Demands& out) {
  const RunOfBlocks one = launch.run_of(1);
  RunOfBlocks warp = one;
  warp.place = launch.footprints.lattice.place(warp_box);
  double by_blocks = 0;
  double by_warps = 0;
  for (std::size_t index = 0; index < launch.trace.groups.size(); ++index) {
    if (launch.trace.groups[index].kind != AccessKind::load) continue;
    const double once = launch.blocks * launch.bytes(index, one, launch.l1_fill);
    by_blocks += once;
    by_warps += std::max(once, std::min(out.busy_warps * launch.bytes(index, warp, launch.l1_fill),
                                        kSectorBytes * out.by_group[index].sectors));
  }
  if (by_blocks > 0) out.sharing_warps = by_warps / by_blocks;
}

void add_l2_writes(const TracedLaunch& launch, Demands& out) {
  const RunOfBlocks one = launch.run_of(launch.walk.interleaved());
  for (std::size_t index = 0; index < launch.trace.groups.size(); ++index) {
    const AccessGroup& group = launch.trace.groups[index];
    if (group.kind != AccessKind::store) continue;
    // With one store a trip, only different warps share sectors, and those are seldom merged.
    const bool merges = group.first_trip.bytes() > group.bytes;
    const double sectors = merges ? sectors_by_trip(launch, index, one, out) : out.by_group[index].sectors;
    out.l2_write_sectors += sectors;
    add_slice_turns(launch, unmerged_stores(launch, sectors),
                    launch.bytes(index, launch.plain_wave, Unit::line), out);
  }
}

}  // namespace ubench
