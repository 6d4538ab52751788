#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ubench/base/json.hpp"

// The building blocks of ubench's JSON files.

namespace ubench {

inline constexpr std::string_view kSweepFormat = "ubench-sweep";
inline constexpr std::string_view kModelFormat = "ubench-model";
inline constexpr std::string_view kDeviceFormat = "ubench-device";

/// No launch is timed under a nanosecond or over a day, so a ratio of two times is always finite.
inline constexpr double kMinTimeUs = 1e-3;
inline constexpr double kMaxTimeUs = 86400e6;
inline constexpr double kMaxClockMhz = 1e6;

/// Rejects a document of another format, or of a version after `newest_version`.
void require_format(const Field& document, std::string_view format, int newest_version);

/// Null if not finite, exact if whole, and otherwise rounded to `digits` significant digits.
Json compact_number(double value, int digits = 6);
Json number_or_null(std::optional<double> value, int digits = 6);
Json compact_column(std::span<const double> values, int digits = 6);
std::optional<double> optional_number(const Field& parent, std::string_view key, double low,
                                      double high = std::numeric_limits<double>::max());

/// Null if empty.
Json text_or_null(const std::string& text);
/// Empty if the key is absent or null.
std::string optional_text(const Field& parent, std::string_view key);

/// The position in `names` of the field's text.
std::size_t read_choice(const Field& field, std::span<const std::string_view> names);

/// What every value of a column must be.
struct ColumnRule {
  double low = 0;
  double high = 0;
  bool whole = false;
  bool nullable = false;  ///< Nulls become NaN.
};

/// Metrics that the profiler derives by subtraction can be negative.
inline constexpr ColumnRule kCounterRule{.low = -1e30, .high = 1e30, .nullable = true};

std::vector<double> read_column(const Field& field, const ColumnRule& rule,
                                std::optional<std::size_t> length = {});
std::vector<std::byte> read_byte_list(const Field& field, std::optional<std::size_t> length = {});

/// {"x": [...], "y": [...], "z": [...]}.
Json shape_columns(std::span<const Shape> shapes);
std::vector<Shape> read_shape_columns(const Field& field);
/// Shape columns that other columns refer to by position. They must ascend, so none appears twice.
std::vector<Shape> read_shape_table(const Field& field);

}  // namespace ubench
