#pragma once

// A proof's assumptions as the C++ with which a generated header checks them.

#include "ubench/kernel/kernel.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench {

/// Conditions that must all hold. They name the extent's `X`, `Y` and `Z`.
struct ProofChecks {
  /// With the arguments as the job describes them at that extent. A literal size is only a sample of what a
  /// program passes, so a condition on one is "false".
  std::vector<std::string> by_extent;
  std::vector<std::string> by_arguments;  ///< With those that are passed, which are in `a`.
};

/// `kernel` is as the proof was made for it, with its job as its origin. What specialised code assumes is
/// left out, since a launcher has other code for where that fails.
ProofChecks proof_checks(const Proof& proof, const Kernel& kernel);

/// Conditions on the arguments, which are in `a`, and on `grid`, for code that is specialised to `known`.
std::vector<std::string> specialisation_checks(const Specialisation& known, const Kernel& kernel);

/// The condition that the extent is this one.
std::string is_extent_code(const Extent& extent);

}  // namespace ubench
