#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

/// Why a kernel has no variants, or no edit for one.
enum class NoVariant : std::uint8_t {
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
  edit_has_hints,
  edit_needs_launcher,
};
constexpr Topic topic_of(NoVariant /*code*/) { return Topic::no_variant; }

}  // namespace ubench
