#pragma once

#include "ubench/verify/subject.hpp"

namespace ubench {

/// For a kernel in which a thread's work follows from its global index alone: which threads have any. Two
/// launches then do the same if the threads that only one of them has do nothing.
class Edges {
 public:
  /// `needed` is the count of threads along each axis that a launch must have; `fewest` and `most` are the
  /// counts that will be asked about.
  Edges(const Subject& reference, const Layout& layout, const Index& needed, const Index& fewest,
        const Index& most);

  /// Why a launch with this many threads along the axis does not do the same.
  std::optional<Diagnostic> check(int axis, std::int64_t threads) const;

  /// What the threads at the corners do that they should not.
  Faults corner_faults() const;

 private:
  Effects run_thread(const Index& position, int sample, double budget) const;
  bool is_active(int axis, std::int64_t position, bool counts_faults) const;
  /// The first active position from `from` towards `end`, or `end`.
  std::int64_t scan(int axis, std::int64_t from, std::int64_t end) const;

  const Subject* reference_;
  const Layout* layout_;
  Index needed_;
  Index least_{};
  Index most_{};
};

}  // namespace ubench
