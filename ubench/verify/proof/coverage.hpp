#pragma once

#include "ubench/verify/proof/form.hpp"

namespace ubench::symbolic {

/// One of the places in the code that do a step, such as a copy in an unrolled loop.
struct Copy {
  Step step;  ///< Its condition has the item's tests in terms of the item, and the others as they were.
  Shift shift;
  std::vector<Term> counters;  ///< By dimension, that of the loop which goes over its items, or `kZero`.
  std::vector<int> loops;      ///< Those loops, by their numbers in the summary.
  Traits foreign = 0;          ///< What marks a test that is not the item's.
  int event = 0;
  std::vector<int> all_loops{};  ///< Of the summary, around the event.
};

using Copies = std::vector<Copy>;

/// The step that the copies do between them, exactly once for each item. Nothing if that is not proved.
std::optional<Step> covered_step(Terms& terms, Solver& solver, Indexing& indexing,
                                 std::span<const Copy> copies);

/// Whether each copy of a step is followed, in the same trip, by the copy of a second that does the same
/// item.
bool are_in_lockstep(Terms& terms, Solver& solver, Indexing& indexing, std::span<const Copy> first,
                     std::span<const Copy> second);

}  // namespace ubench::symbolic
