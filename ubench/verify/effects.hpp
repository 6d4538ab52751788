#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ubench/trace/program.hpp"
#include "ubench/verify/compared_values.hpp"

namespace ubench {

/// What a launch did that it should not, and for an access outside an array, how many bytes outside.
using Faults = std::map<Diagnostic, std::int64_t>;

/// The offsets that were accessed in a region, up to but not including `end`.
struct ReachedRange {
  std::int64_t first = INT64_MAX;
  std::int64_t end = INT64_MIN;
};

/// What some blocks of a launch did.
struct Effects {
  struct Store {
    std::uint64_t address = 0;
    TaggedValue value;
    int bytes = 0;
  };

  std::vector<Store> stores;  ///< What they left in global memory, by address.
  std::vector<std::uint64_t>
      deciding_loads;  ///< Ascending addresses whose contents chose a path or an address.
  ComparisonSummary comparisons;
  /// By region, of a buffer that may have a part for each block: how many parts were stored, and their total.
  std::map<int, std::pair<std::size_t, Tag>> totals;
  std::optional<ComparisonSummary>
      comparisons_with_parts;  ///< If those parts were compared too, as the host would for a maximum.

  bool changes_memory = false;
  Faults faults;
  std::optional<Diagnostic> stopped;  ///< Why they did not run to their end.
  bool has_made_up_bits = false;      ///< An instruction's result has the right tag, but not the right bits.
  std::set<int> denied_steps;         ///< Where no thread went, though others might.
  std::vector<bool> reached;          ///< By step.
  double cost = 0;
};

/// The first of `faults` that is not among `tolerated`, or is worse than there.
std::optional<Diagnostic> new_fault(const Faults& faults, const Faults& tolerated);

/// Nothing if they are the same. `blocks_ratio` is the count of the blocks that were tried over the
/// reference's. `memory` names the regions.
std::optional<Diagnostic> difference(const Effects& reference, const Effects& tried, double blocks_ratio,
                                     const AddressSpace& memory);

}  // namespace ubench
