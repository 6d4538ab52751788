#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// Why one launch is slower than another, here or on another device, and what to change in the code.
enum class Cause : std::uint8_t {
  is_best,
  faster_but_excluded,
  ties_with_best,
  no_one_cause,
  more_blocks,
  fewer_warps,
  slowest_warp,
  more_pages,
  uneven_blocks,
  partial_warps,
  idle_threads,
  divergence,
  more_instructions,
  more_bank_passes,
  warp_touches_more,
  half_warp_moves_more,
  partition_camping,
  more_atomics,
  less_l1_reuse,
  less_l2_reuse,
  limiter_takes_longer,
  limited_by,
  limited_in_model,
  baseline_ties,
  baseline_slower,
  baseline_far_slower,
  measured_slower,
  yours_is_slower,
  by_the_model,
  occupancy_falls,
  last_wave_emptier,
  less_l2,
  faster_dram,
  predicted_cause,
  fuse_launches,
  more_work_per_thread,
  sum_in_block,
  strided_layout,
  scattered_addresses,
  larger_grid,
  grow_buffers,
  grow_any_buffer,
  too_few_threads,
  keep_but_see_advice,
};
constexpr Topic topic_of(Cause /*code*/) { return Topic::cause; }

}  // namespace ubench
