#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Numbers as people read them.

namespace ubench {

/// "25,670".
std::string format_count(std::int64_t count);

/// "0.0412", "57.1", "3,012": at least `digits` significant digits, and never an exponent. "-" if missing.
std::string format_number(std::optional<double> value, int digits = 3);

/// "228 KiB", "79.2 GiB".
std::string format_bytes(double bytes);

/// "57.1 µs", "4.20 ms", "212 s".
std::string format_time(double time_us);

/// "1.41×", and "-" if missing.
std::string format_ratio(std::optional<double> ratio);

/// "89%" for 0.89, and "-" if missing.
std::string format_percent(std::optional<double> fraction);

}  // namespace ubench
