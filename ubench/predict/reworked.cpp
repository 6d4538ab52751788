#include <algorithm>
#include <cmath>
#include <utility>

#include "ubench/predict/demands.hpp"

namespace ubench {

Demands reworked(Demands demands, const VariantRates& rates) {
  const Rework rework = std::exchange(demands.rework, {});
  const bool interleaves = rework.coarsening == Coarsening::unrolled;
  const double trips = rework.trips;
  // Of the work of all the trips, what is left if each after the first does only this share.
  const auto left = [&](double share) { return (1 + (trips - 1) * share) / trips; };
  const auto scale = [&](Effort effort, double factor) {
    demands.warp[effort] *= factor;
    demands.work[effort] *= factor;
  };
  const auto add = [&](Effort effort, double each_warp) {
    demands.warp[effort] += each_warp;
    demands.work[effort] += each_warp * demands.blocks * demands.warps_per_block;
  };

  const double saved = std::min(interleaves ? rates.shared_share : rates.hoisted_share, 1.0);
  const double repeated = std::lerp(left(1 - saved * (1 - rework.repeated)), 1.0, rework.rolled_share);
  for (const Effort effort : {Effort::issue, Effort::integer, Effort::fp32, Effort::fp64, Effort::sfu})
    scale(effort, repeated);
  const auto overlapped = [&](double share) { return left(std::lerp(share, 1.0, rework.serial_loads)); };
  double rounds = left(rates.trip_round_share);
  double chain = repeated;
  if (interleaves) {
    const double fewest =
        demands.loads().requests / demands.busy_warps / (rates.loads_per_register * rework.registers);
    rounds = std::max(overlapped(rates.copy_round_share),
                      std::min(fewest / std::max(demands.warp[Effort::load_rounds], 1.0), 1.0));
    rounds = std::lerp(rounds, 1.0, rework.rolled_share);
    chain = std::lerp(overlapped(rates.copy_chain_share), 1.0, rework.rolled_share);
    demands.longest_life +=
        rates.rolled_tail_share * std::max(rework.rolled_trips / (trips * rounds) - 1, 0.0);
    demands.slowdown = 1 + rates.copy_loss_share * (trips - 1);
  }
  scale(Effort::load_rounds, rounds);
  scale(Effort::covered, std::min(rounds, chain));
  demands.far_rounds *= rounds;
  scale(Effort::chain, chain);

  const bool loops = trips > 1 && !interleaves;
  const double own = (rework.remaps_blocks ? rates.remap_instructions : 0) +
                     trips * rework.index_instructions + (loops ? trips * rates.trip_instructions : 0) +
                     (interleaves ? trips * rates.copy_instructions : 0);
  for (const Effort effort : {Effort::issue, Effort::integer}) add(effort, own);
  if (loops && rework.has_barrier) add(Effort::barriers, trips - 1);
  for (const Effort effort : {Effort::issue, Effort::shared_wavefronts, Effort::local_store_lines})
    add(effort, rework.spilled_words * rates.spill_accesses * (loops ? trips : 1));
  if (rework.coarsening == Coarsening::adjacent)
    demands.dram_crowding *= 1 + rates.scatter_share * std::log(trips);
  return demands;
}

}  // namespace ubench
