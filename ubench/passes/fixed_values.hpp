#pragma once

#include <functional>

#include "ubench/analysis/provenance.hpp"

namespace ubench {

/// The function with these in place of what it reads of its launch and loads from its arguments, and with
/// nothing folded yet. `variant` says where the code takes its sides from.
ptx::Function with_fixed_values(const KernelInfo& code, const Specialisation& known, const Variant& variant);

/// Nothing for a pointer, and for what is not known.
using FieldReader = std::function<std::optional<std::int64_t>(const ArgumentField&)>;

/// The values that it pays to know: integers that reach an address, a comparison or a division, and floats
/// that are divisors or from which something costly can be worked out ahead.
std::vector<FixedValue> values_worth_fixing(const KernelInfo& code, Shape block, const FieldReader& read);

}  // namespace ubench
