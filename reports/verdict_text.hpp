#pragma once

// A launch's verdict in words and in JSON, the same for every command.

#include <string>

#include "ubench/base/json.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench {

/// "argument 3", "argument 1 at byte 8" or "`limits`". Arguments are counted from 1.
std::string describe(const ArgumentField& field);

/// "argument 3 is from 1 to 4096".
std::string describe(const Assumption& assumption);

/// `verdict` ("proved", "tested", "unknown" or "wrong"), `assumes` and `is_bit_exact`. The last is null
/// without a proof.
Json verdict_json(const LaunchVerdict& verdict);

/// Whether it is proved, whether the bits stay the same, and on what assumptions. Ends with a newline.
std::string verdict_lines(const LaunchVerdict& verdict);
/// "4096", "0.1".
std::string value_text(const FixedValue& value);
/// An integer, without the sign that its bits were extended by.
std::uint64_t as_unsigned(const FixedValue& value);

}  // namespace ubench
