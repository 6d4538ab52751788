#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// What a trace assumed, or could not follow.
enum class TraceNote : std::uint8_t {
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
};
constexpr Topic topic_of(TraceNote /*code*/) { return Topic::trace_note; }

}  // namespace ubench
