#pragma once

// What must hold of the order of events, for a launch's form to say all that it does.

#include "ubench/verify/proof/coverage.hpp"

namespace ubench::symbolic {

/// Throws NotProved for a loop that may wait for other threads, and for what depends on the order of atomics.
/// Returns whether there is a loop that tries a compare-and-swap until it succeeds.
bool check_atomics_and_waits(Terms& terms, const Summary& summary);

struct CopiedStep {
  Step step;
  Copies copies;
  bool moves = false;  ///< Which thread does it for an item depends on the launch.
};

/// Throws NotProved unless every item gets these accesses to one buffer in this order, whichever copies do
/// them.
void check_order(Terms& terms, Solver& solver, Indexing& indexing, std::span<const CopiedStep> steps);

/// Throws NotProved unless all that an item loads from this local memory, it has itself stored.
void check_local_memory(Terms& terms, Solver& solver, Indexing& indexing, const HostValues& host,
                        std::span<const CopiedStep> steps);

/// Whether these terms have a sum that ptxas may fuse with a product.
bool may_fuse(const Terms& terms, std::span<const Term> roots);

/// Whether ptxas has a choice of which products in these terms to fuse with a sum.
bool has_choice_of_fusion(const Terms& terms, std::span<const Term> roots);

}  // namespace ubench::symbolic
