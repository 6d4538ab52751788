#pragma once

#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

/// One of the values that a sum, an extreme or a bitwise reduction is made of.
struct Contribution {
  Term value = kZero;
  Wide times = 1;             ///< Other than 1 only in a sum of integers.
  Term condition = kTrue;     ///< Under which it counts.
  std::vector<Term> loops{};  ///< It counts in each trip of these, outermost first.

  friend auto operator<=>(const Contribution&, const Contribution&) = default;
};

/// The tag of the reduction that the term's outermost operation belongs to.
std::optional<int> reduction_of(Terms& terms, Term term);
/// If the term widens a float to be part of this sum: the sum of the narrower type.
std::optional<int> widened_sum(const Terms& terms, int reduction, Term term);
bool is_idempotent(const Operation& reduction);

/// The values that this reduction combines into the term, in any grouping, without zeros that change nothing.
/// Other operations stay closed: XOR is no sum, and nor is a sum that has wrapped.
std::vector<Contribution> operands_of(Terms& terms, int reduction, Term term);
/// The same, and also through branches and counted loops.
std::vector<Contribution> contributions_to(Terms& terms, int reduction, Term term);

/// Loops of one height share a counter. Throws NotProved if one of the part's would be taken for one that is
/// `around` it.
void check_counters(const Terms& terms, const Contribution& part, Traits around);

/// Combines the parts, which must have no condition and no loop.
Term reduced_by(Terms& terms, int reduction, std::span<const Contribution> parts);

}  // namespace ubench::symbolic
