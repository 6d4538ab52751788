#include "ubench/predict/rates.hpp"

#include <array>

namespace ubench {

std::span<const RateField> rate_fields() {
#define UBENCH_RATE(name) \
  RateField { #name, &Rates::name }
  static constexpr std::array kFields{
      UBENCH_RATE(launch_us),
      UBENCH_RATE(block_dispatch_ns),
      UBENCH_RATE(first_wave_share),
      UBENCH_RATE(warp_launch_cycles),
      UBENCH_RATE(block_turnaround_cycles),
      UBENCH_RATE(issue_cycles),
      UBENCH_RATE(integer_cycles),
      UBENCH_RATE(fp64_cycles),
      UBENCH_RATE(sfu_cycles),
      UBENCH_RATE(l1_wavefront_cycles),
      UBENCH_RATE(l1_tag_cycles),
      UBENCH_RATE(l1_usable_share),
      UBENCH_RATE(l1_edge_sharpness),
      UBENCH_RATE(store_merge_lines),
      UBENCH_RATE(local_store_share),
      UBENCH_RATE(l2_partial_local_ns),
      UBENCH_RATE(port_read_cycles),
      UBENCH_RATE(port_write_cycles),
      UBENCH_RATE(port_read_sector_cycles),
      UBENCH_RATE(port_write_sector_cycles),
      UBENCH_RATE(l2_read_ns),
      UBENCH_RATE(l2_write_ns),
      UBENCH_RATE(l2_read_sector_ns),
      UBENCH_RATE(l2_write_sector_ns),
      UBENCH_RATE(l2_partial_sector_ns),
      UBENCH_RATE(l2_atomic_sector_ns),
      UBENCH_RATE(l2_same_slice_atomic_ns),
      UBENCH_RATE(dram_read_gb_s),
      UBENCH_RATE(dram_write_gb_s),
      UBENCH_RATE(dram_turnaround_share),
      UBENCH_RATE(dram_page_ns),
      UBENCH_RATE(dependent_issue_cycles),
      UBENCH_RATE(barrier_cycles),
      UBENCH_RATE(l1_latency_cycles),
      UBENCH_RATE(l2_latency_cycles),
      UBENCH_RATE(dram_extra_latency_cycles),
      UBENCH_RATE(store_drain_cycles),
      UBENCH_RATE(slowest_warp_share),
      UBENCH_RATE(slowest_line_share),
      UBENCH_RATE(slowest_page_share),
      UBENCH_RATE(own_block_share),
      UBENCH_RATE(own_block_fading),
      UBENCH_RATE(uneven_block_share),
      UBENCH_RATE(uneven_placement_share),
      UBENCH_RATE(straggler_share),
      UBENCH_RATE(resource_overlap),
      UBENCH_RATE(pipe_overlap),
      UBENCH_RATE(latency_overlap),
      UBENCH_RATE(one_wave_overlap),
      UBENCH_RATE(last_wave_exponent),
      UBENCH_RATE(l1_shared_miss_share),
      UBENCH_RATE(l1_large_block_share),
      UBENCH_RATE(fp32_cycles),
      UBENCH_RATE(l2_write_limit_ns),
      UBENCH_RATE(constant_word_cycles),
      UBENCH_RATE(float_atomic_turns),
      UBENCH_RATE(slowest_warp_life_share),
  };
#undef UBENCH_RATE
  static_assert(kFields.size() * sizeof(double) == sizeof(Rates));
  return kFields;
}

std::span<const VariantRateField> variant_rate_fields() {
#define UBENCH_RATE(name) \
  VariantRateField { #name, &VariantRates::name }
  static constexpr std::array kFields{
      UBENCH_RATE(remap_instructions), UBENCH_RATE(trip_instructions), UBENCH_RATE(hoisted_share),
      UBENCH_RATE(shared_share),       UBENCH_RATE(trip_round_share),  UBENCH_RATE(copy_round_share),
      UBENCH_RATE(copy_chain_share),   UBENCH_RATE(copy_instructions), UBENCH_RATE(loads_per_register),
      UBENCH_RATE(rolled_tail_share),  UBENCH_RATE(copy_loss_share),   UBENCH_RATE(spill_accesses),
      UBENCH_RATE(scatter_share),
  };
#undef UBENCH_RATE
  static_assert(kFields.size() * sizeof(double) == sizeof(VariantRates));
  return kFields;
}

}  // namespace ubench
