#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// Why a launch is refused, beyond the limits that geometry/ checks.
enum class NoLaunch : std::uint8_t {
  cluster_does_not_divide,
  cluster_is_missing,
  device_lacks_clusters,
  rule_fails,
  macro_axes_differ,
  does_not_compile,
  not_compiled,
  launch_failed,
};
constexpr Topic topic_of(NoLaunch /*code*/) { return Topic::no_launch; }

/// Why a launch was not tried.
enum class NotRun : std::uint8_t {
  like_a_crash,
  out_of_restarts,
  not_reached,
  not_searched,
};
constexpr Topic topic_of(NotRun /*code*/) { return Topic::not_run; }

/// How a launch gives wrong results.
enum class Wrong : std::uint8_t {
  partial_warp,
  warp_names_several_tiles,
  traps,
  barrier_count,
  divergent_barrier,
  reads_outside,
  misaligned,
  reads_unwritten,
  races,
  repeats_stores,
  skips_stores,
  skips_loads,
  stores_elsewhere,
  stores_other_values,
  wrote_outside,
  left_unwritten,
  wrong_output,
  crashed,
};
constexpr Topic topic_of(Wrong /*code*/) { return Topic::wrong; }

/// Why a launch is not shown to be right or wrong.
enum class Unproved : std::uint8_t {
  computed_otherwise,
  follows_launch,
  extra_threads_work,
  missing_threads_work,
  follows_thread_count,
  may_read_outside,
  needs_same_warps,
  splits_warps,
  items_may_conflict,
  items_not_covered,
  order_may_matter,
  cooperation_not_proved,
  may_read_unset,
  may_wait,
  only_sampled,
  no_proof_tried,
  parts_not_compared,
  divergent_warp,
  depends_on_order,
  not_followed,
  reference_fails,
  too_long_to_check,
  not_checked,
};
constexpr Topic topic_of(Unproved /*code*/) { return Topic::unproved; }

}  // namespace ubench
