#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// Why a launch is refused, beyond the limits that geometry/ checks.
enum class NoLaunch : std::uint8_t {
  cluster_does_not_divide,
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

}  // namespace ubench
