#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ubench/trace/program.hpp"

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
    std::uint64_t bits = 0;
    int bytes = 0;
  };

  std::vector<Store> stores;  ///< What they left in global memory, by address.
  /// Ascending addresses whose contents chose a path or an address.
  std::vector<std::uint64_t> deciding_loads;
  Faults faults;
  std::optional<Diagnostic> stopped;  ///< Why they did not run to their end.
  bool has_made_up_bits = false;      ///< An instruction was not computed, so values cannot be compared.
  double cost = 0;
};

/// The first of `faults` that is not among `tolerated`, or is worse than there.
std::optional<Diagnostic> new_fault(const Faults& faults, const Faults& tolerated);

/// Whether it stores, and nowhere else.
bool stores_only_in(const Effects& effects, const std::set<int>& regions);

/// What shows that `tried` is wrong, if anything does. `memory` names the regions. Those that are `per_block`
/// differ from launch to launch, and are not compared.
std::optional<Diagnostic> difference(const Effects& reference, const Effects& tried,
                                     const AddressSpace& memory, const std::set<int>& per_block);

}  // namespace ubench
