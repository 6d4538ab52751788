#pragma once

#include "ubench/messages/text.hpp"

namespace ubench {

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

}  // namespace ubench
