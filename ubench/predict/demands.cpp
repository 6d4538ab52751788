// The work and the memory requests of a launch's warps. The other stages follow them through the caches.

#include "ubench/predict/demands.hpp"

#include <algorithm>
#include <utility>

#include "ubench/predict/older_memory.hpp"
#include "ubench/predict/regroup.hpp"

namespace ubench {
namespace {

/// The code that depends on the block's shape. Blocks are assumed to share its data only through L2.
void add_sampled_part(const TracedLaunch& launch, Demands& out) {
  const Trace& trace = launch.trace;
  const BlockSample warp = warp_sample(trace, launch.extent, launch.block);
  out.warp.add(warp.work);
  // A block lasts as long as its slowest warp.
  for (const Effort wait : {Effort::chain, Effort::load_rounds, Effort::covered})
    out.warp[wait] = std::max(out.warp[wait] + warp.lag[wait], 0.0);
  for (std::size_t kind = 0; kind < kAccessKinds; ++kind)
    out.requests[kind].add(warp.requests[kind], out.busy_warps);
  const RequestCounts& loads = out.of(AccessKind::load);
  const RequestCounts& atomics = out.of(AccessKind::atomic);
  out.l2_read_sectors = warp.read_bytes * out.busy_warps / kSectorBytes;
  out.l2_read_requests = out.l2_read_sectors * loads.lines / std::max(loads.sectors, 1.0);
  out.dram_read_bytes =
      std::min(kSectorBytes * (out.l2_read_sectors + out.of(AccessKind::uncached_load).sectors),
               trace.block_read_reach_bytes);
  out.dram_write_bytes = std::min(kSectorBytes * (out.of(AccessKind::store).sectors + atomics.sectors),
                                  trace.block_write_reach_bytes);
  out.l2_write_sectors = out.of(AccessKind::store).sectors;
  out.data_bytes = out.dram_read_bytes + out.dram_write_bytes;
  out.dram_pages = out.data_bytes / kUnitBytes.back();
  out.atomic_turns = atomics.sectors * atomics.lanes / std::max(atomics.addresses, 1.0);
  add_slice_turns(launch, out.atomic_turns + unmerged_stores(launch, out.l2_write_sectors),
                  trace.block_write_reach_bytes, out);
  if (trace.has_float_block_atomics)
    out.hottest_float_turns = out.atomic_turns / std::max(trace.block_write_reach_bytes / kSectorBytes, 1.0);
  out.constant_words = out.of(AccessKind::constant_load).addresses;
  out.far_rounds = loads.requests / out.busy_warps;
}

void add_work(const TracedLaunch& launch, const BusyWarps& busy, Demands& out) {
  const Trace& trace = launch.trace;
  out.busy_warps = busy.warps;
  out.busy_warps_per_block = busy.in_fullest_block;
  out.fullest_warp_share =
      std::max(1.0 / busy.in_fullest_block, std::min(1.0 * kWarpSize / launch.block.threads(), 1.0));
  out.heaviest_block = trace.unevenness * busy.in_fullest_block * launch.blocks / busy.warps;
  out.light_share = trace.clustering * (1 - 1 / trace.unevenness);
  out.warp = warp_work(trace, launch.extent, busy.box);
  if (!trace.blocks.empty()) add_sampled_part(launch, out);
  out.slowest_warp = std::max(trace.slowest.instructions / std::max(out.warp[Effort::issue], 1.0), 1.0);
  out.slowest_place = trace.slowest.place;
  out.work.add(out.warp, busy.warps);
  out.work.add(trace.idle_work, std::max(launch.blocks * out.warps_per_block - busy.warps, 0.0));
}

void add_requests(const TracedLaunch& launch, Demands& out) {
  for (std::size_t index = 0; index < launch.trace.groups.size(); ++index) {
    const AccessGroup& group = launch.trace.groups[index];
    RequestCounts& counts = out.by_group[index];
    counts = as_served_by(launch.memory, group.kind, counts);
    // Interleaved blocks that all need the same address load it once.
    if (launch.walk.interleaved() > 1 && !group.writes() &&
        launch.footprints.groups[index].is_uniform.at(launch.walk.side())) {
      const RequestCounts by_each = std::exchange(counts, {});
      counts.add(by_each, 1 / launch.walk.interleaved());
    }
    // L1 returns one word a lane a cycle, even to lanes that share an address.
    if (!group.writes() && launch.memory.coalescing == Coalescing::sectors)
      counts.wavefronts = std::max(counts.wavefronts, counts.requests * group.bytes / 4);
    out.requests[static_cast<std::size_t>(group.kind)].add(counts);
    if (group.kind == AccessKind::store)
      out.unfilled_store_bytes += kSectorBytes * counts.sectors - counts.addresses * group.bytes;
    if (group.kind == AccessKind::constant_load)
      out.constant_words += counts.addresses * std::max(group.bytes / 4, 1);
    if (group.kind != AccessKind::atomic || counts.requests == 0) continue;
    const double turns = counts.sectors * (group.summed_in_warp ? 1 : counts.lanes / counts.addresses);
    out.atomic_turns += turns;
    add_slice_turns(launch, turns, launch.bytes(index, launch.plain_wave, Unit::line), out);
    const double sectors = std::max(launch.bytes(index, launch.plain_wave, Unit::sector) / kSectorBytes, 1.0);
    if (group.is_float) out.hottest_float_turns = std::max(out.hottest_float_turns, turns / sectors);
  }
}

/// A sector of local memory holds one word of each of eight lanes.
void add_local_stores(const TracedLaunch& launch, Demands& out) {
  constexpr int kLanes = kSectorBytes / 4;
  const double words = out.warp[Effort::local_store_lines];
  const int spare_lanes = round_up(launch.block.threads(), kLanes) - launch.block.threads();
  out.local_store_sectors =
      words * (static_cast<double>(launch.extent.size()) + launch.blocks * spare_lanes) / kLanes;
  out.partial_local_sectors = spare_lanes > 0 ? words * launch.blocks : 0;
}

}  // namespace

Demands launch_demands(const TracedLaunch& launch) {
  const MemorySystem& memory = launch.memory;
  Demands out{launch.blocks, launch.block.warps(), launch.fit.blocks_per_sm};
  out.l1_bytes = static_cast<double>(
      std::max<std::int64_t>(memory.l1_and_shared_bytes - launch.fit.shared_bytes_per_sm, 1));
  if (memory.l1_bytes > 0) out.l1_bytes = static_cast<double>(memory.l1_bytes);

  const std::vector<BlockKind> kinds = block_kinds(launch.extent, launch.block);
  out.by_group = group_requests(launch.trace, launch.extent, launch.block, kinds, memory.coalescing);
  const BusyWarps busy = busy_warps(launch.block, kinds);
  add_work(launch, busy, out);
  // So far, only the code that depends on the shape has added any traffic.
  double dram_rounds =
      out.far_rounds * out.dram_read_bytes / std::max(kSectorBytes * out.l2_read_sectors, 1.0);
  add_requests(launch, out);
  const std::vector<double> far_share = add_l2_reads(launch, out);
  if (memory.l1_caches_loads) find_sharing_warps(launch, busy.box, out);
  add_l2_writes(launch, out);
  add_local_stores(launch, out);
  add_dram(launch, far_share, dram_rounds, out);
  const double rounds = out.warp[Effort::load_rounds];
  out.far_rounds = memory.l1_caches_loads ? std::min(out.far_rounds, rounds) : rounds;
  out.dram_round_share = std::min(dram_rounds / std::max(out.far_rounds, 1e-9), 1.0);
  if (memory.l2_bytes == 0) send_all_to_dram(launch, out);
  return out;
}

}  // namespace ubench
