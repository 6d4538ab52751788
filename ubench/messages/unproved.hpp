#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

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
  divergent_warp,
  depends_on_order,
  not_followed,
  reference_fails,
  too_long_to_check,
  not_checked,
};
constexpr Topic topic_of(Unproved /*code*/) { return Topic::unproved; }

}  // namespace ubench
