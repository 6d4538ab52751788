#pragma once

#include "ubench/verify/proof/studied_form.hpp"

namespace ubench::symbolic {

/// The integers that a proof may assume something of, with their values: those that an address is made with,
/// and those that bound an index or a loop. A seed or a mode is neither, and stays free.
std::map<ArgumentField, Wide> find_sizes(const Terms& terms, const FamilyRun& run);

/// Each from 1, or from 0 if it is 0, to `growth` times its value. With no growth, each is its value.
SizeRanges size_ranges(const std::map<ArgumentField, Wide>& sizes, std::optional<std::int64_t> growth);

}  // namespace ubench::symbolic
