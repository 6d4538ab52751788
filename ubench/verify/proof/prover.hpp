#pragma once

#include "ubench/kernel/problem.hpp"

namespace ubench {

struct ProofEffort {
  std::size_t asked = 0;  ///< The first this many configs are tried even when the work has run out.
  bool seeks_race_freedom = false;
};

struct ProofResults {
  std::vector<std::variant<std::shared_ptr<const Proof>, Diagnostic>> outcomes;  ///< By config.
  std::shared_ptr<const Proof> race_freedom{};                                   ///< Of the reference.
  /// False if the reference was only assumed, and the proofs rest on the extent alone.
  bool needs_reference = true;
  std::int64_t strided_items = 0;  ///< If the code strides over items along x: how many there are.
};

/// Holds each config against the launch that the problem is judged by. One proof serves a family of them
/// where it can. The others are tried in their order until a count of work runs out, so results do not depend
/// on the machine. The configs must be launchable, and the problem have its layout.
ProofResults prove_launches(const Problem& problem, std::span<const Config> configs, ProofEffort effort = {});

}  // namespace ubench
