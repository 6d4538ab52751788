#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// Why a program's launch is not captured, or not changed.
enum class Obstacle : std::uint8_t {
  code_not_seen,
  launch_is_cooperative,
  launch_has_attribute,
  uses_textures,
  texture_has_pointer,
  reaches_host_memory,
  too_much_memory,
  large_without_ptx,
  too_many_pointers,
  out_of_room,
  stream_stays_busy,
  graph_not_seen,
  filtered_out,
  share_is_small,
  share_was_small,
  capture_is_partial,
  other_device,
  result_varies,
  replay_failed,
  none_is_faster,
  fails_on_other_launch,
  gain_does_not_hold,
  out_of_time,
  arguments_vary,
  uses_variables,
  module_not_built,
  too_short_to_gain,
  saves_less_than_trial,
  may_race,
  uses_device_heap,
  assembled_otherwise,
  nothing_to_prove_on,
  reorders_sum,
  faster_but_unproved,
  proved_but_reordered,
  conditions_not_checked,
};
constexpr Topic topic_of(Obstacle /*code*/) { return Topic::obstacle; }

}  // namespace ubench
