#pragma once

#include "tools/benchmarks/generated/trials.hpp"

namespace ubench::generated {

/// By name, as `--json` prints them.
std::map<std::string, int> totals_of(std::span<const Outcome> outcomes);

/// Each kernel that differs, failed or is not scored, with its source. `with_missed` adds those that some
/// other block suits, and that were offered none.
void print_findings(std::span<const Outcome> outcomes, bool with_missed);
/// By feature, and in all.
void print_counts(std::span<const Outcome> outcomes);

}  // namespace ubench::generated
