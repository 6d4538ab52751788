#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// Findings, notes and warnings about a job, a model or a tuning run.
enum class JobNote : std::uint8_t {
  reference_assumed,
  reference_overruns,
  reference_has_fault,
  extent_lacks_axis,
  only_one_is_right,
  only_one_is_shown_right,
  keep_reference,
  variables_unset,
  no_dynamic_shared,
  macros_change_nothing,
  block_cannot_launch,
  block_is_wrong,
  buffers_too_large,
  buffer_too_long,
  registers_of_other_device,
  registers_assumed,
  probe_scaled_up,
  opt_in_to_shared,
  few_probes,
  unlike_probes,
  at_l2_edge,
  variants_not_fitted,
  no_faster_variant,
  variants_barred,
  model_is_estimated,
  counters_missing,
  nothing_written,
  output_is_nan,
  output_is_constant,
  unproven_left_out,
  verdict_refuted,
  shapes_disagree,
  may_have_race,
  not_all_timed,
  no_time_for_variants,
  no_energy,
  counted_limiter,
  no_counted_limiter,
  timed_in_runs,
  timed_with_floor,
  block_is_unproved,
  anchor_not_logged,
  anchor_is_split,
  anchor_is_unfinished,
  anchor_is_short,
  anchor_is_cold,
  anchor_varies,
  anchor_is_other_launch,
  anchor_is_far,
};
constexpr Topic topic_of(JobNote /*code*/) { return Topic::job_note; }

}  // namespace ubench
