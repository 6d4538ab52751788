#pragma once

// What must hold of the order of events, for a launch's form to say all that it does.

#include "ubench/verify/proof/coverage.hpp"

namespace ubench::symbolic {

/// Throws NotProved for a loop that may wait for other threads, and for what depends on the order of atomics.
/// Returns whether there is a loop that tries a compare-and-swap until it succeeds.
bool check_atomics_and_waits(const Terms& terms, const Summary& summary);

/// Whether every item gets the first step before the second, whichever copies do them.
bool keep_order(std::span<const Copy> first, std::span<const Copy> second);

/// Whether an item has itself stored all that this load of local memory may read.
bool reads_own_stores(Terms& terms, const HostValues& host, const Step& load, std::span<const Step> before);

/// Whether ptxas has a choice of which products in these terms to fuse with a sum.
bool has_choice_of_fusion(const Terms& terms, std::span<const Term> roots);

}  // namespace ubench::symbolic
