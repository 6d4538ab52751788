#pragma once  // Public interface.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace ubench {

/// reports/wording.cpp has the sentence for each, which shows what data it takes.
enum class Code : std::uint8_t {
  other,  ///< Known only by its text, as from a file.

  // A launch that the device or the compiled kernel refuses.
  block_side_under_one,
  block_side_over_limit,
  too_many_threads,
  grid_side_over_limit,
  block_has_more_axes,
  block_is_required,
  over_launch_bounds,
  too_many_registers,
  too_much_shared_memory,
  block_does_not_fit,
  cluster_does_not_divide,
  rule_fails,
  macro_axes_differ,
  does_not_compile,
  not_compiled,
  launch_failed,

  // A launch that gives wrong results.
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

  // A launch that the trace could not show to be right or wrong.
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
  divergent_warp,
  depends_on_order,
  not_followed,
  reference_fails,
  too_long_to_check,
  not_checked,

  // A launch that was not tried.
  like_a_crash,
  out_of_restarts,
  not_reached,

  // What a trace assumed, or could not follow.
  depends_on_file,
  depends_on_constant,
  depends_on_ramp,
  depends_on_random,
  interpolated,
  stands_in,
  no_disassembly,
  rereads_stores,
  first_thread_dominates,
  groups_merged,
  trace_cut_short,
  counter_in_memory,
  loop_runs_to_limit,
  loop_left,
  stray_address,
  depends_on_shared,
  depends_on_local,
  depends_on_call_parameter,
  depends_on_instruction,
  depends_on_atomic,
  depends_on_register,
  swap_succeeds,
  call_not_followed,
  cost_not_modelled,

  // About a job, a model or a tuning run.
  reference_assumed,
  reference_cannot_launch,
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
  variants_not_fitted,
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
  counted_limiter,
  no_counted_limiter,
  timed_in_runs,
  timed_with_floor,

  // Why one launch is slower than another.
  is_best,
  faster_but_excluded,
  ties_with_best,
  no_one_cause,
  more_blocks,
  fewer_warps,
  slowest_warp,
  more_pages,
  uneven_blocks,
  idle_lanes,
  divergence,
  more_instructions,
  bank_conflicts,
  warp_touches_more,
  half_warp_moves_more,
  partition_camping,
  more_atomics,
  less_l1_reuse,
  less_l2_reuse,
  limiter_takes_longer,
  limited_by,
  baseline_ties,
  baseline_slower,
  baseline_far_slower,
  measured_slower,

  // Why one device's best block is slow on another.
  occupancy_falls,
  last_wave_emptier,
  less_l2,
  faster_dram,
  predicted_cause,

  // What to change in the code.
  fuse_launches,
  more_work_per_thread,
  sum_in_block,
  strided_layout,
  scattered_addresses,

  // Why a kernel has no variants, or no edit for one.
  device_too_old,
  uses_clusters,
  blocks_cooperate,
  blocks_may_wait,
  cannot_rewrite,
  named_barriers,
  warp_needs_exits,
  reads_unset_value,
  fusion_not_known,
  edit_may_round_otherwise,
  edit_is_unrolled,
  edit_needs_source,
  edit_misses_helpers,
  edit_misses_barriers,
  edit_copies_reference,
  edit_not_checked,
  code_has_no_ptx,

  // Why a program's launch is not captured.
  code_not_seen,
  launch_is_cooperative,
  launch_has_attribute,
  uses_textures,
  reaches_host_memory,
  too_much_memory,
  large_without_ptx,
  too_many_pointers,
  out_of_room,
  stream_stays_busy,
  graph_not_seen,
  filtered_out,
  share_is_small,
  grids_all_differ,
  share_was_small,

  // Why it is not changed.
  capture_is_partial,
  other_device,
  graphs_are_edited,
  result_varies,
  replay_failed,
  none_is_faster,
  fails_on_other_launch,
  gain_does_not_hold,
  out_of_time,
  arguments_vary,
  uses_variables,
  assembled_otherwise,
  nothing_to_prove_on,
  reorders_sum,
  faster_but_unproved,
};

/// Something that ubench found: a code and its data. Programs branch on the code, never on the text.
struct Diagnostic {
  using Datum = std::variant<std::int64_t, double, std::string>;

  Diagnostic() = default;
  template <class... Data>
  Diagnostic(Code what, Data&&... given) : code(what), data{datum(std::forward<Data>(given))...} {}

  Code code = Code::other;
  std::vector<Datum> data;

  friend auto operator<=>(const Diagnostic&, const Diagnostic&) = default;

 private:
  template <class T>
  static Datum datum(const T& given) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::int64_t>(given);
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<double>(given);
    } else {
      return std::string(given);
    }
  }
};

constexpr bool is_between(Code code, Code first, Code last) { return code >= first && code <= last; }
constexpr bool gives_wrong_results(Code code) { return is_between(code, Code::partial_warp, Code::crashed); }
constexpr bool is_unproven(Code code) {
  return is_between(code, Code::computed_otherwise, Code::not_checked);
}
constexpr bool was_not_tried(Code code) { return is_between(code, Code::like_a_crash, Code::not_reached); }

/// Defined in reports/wording.cpp, which is linked in here because released results carry their text.
std::string to_string(const Diagnostic& diagnostic);

template <class... Data>
std::string text_of(Code code, const Data&... data) {
  return to_string(Diagnostic(code, data...));
}

template <class Diagnostics>
std::vector<std::string> texts_of(const Diagnostics& diagnostics) {
  std::vector<std::string> texts;
  texts.reserve(diagnostics.size());
  for (const Diagnostic& diagnostic : diagnostics) texts.push_back(to_string(diagnostic));
  return texts;
}

}  // namespace ubench
