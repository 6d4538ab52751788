#pragma once

#include "ubench/base/json.hpp"
#include "ubench/compare/device_times.hpp"

// The page's times, packed into little over a character each. data.js unpacks them.

namespace ubench {

/// Digits that need no escaping in JSON or in a <script>. One of the first kFinalDigits ends a number; the
/// others are its leading digits.
inline constexpr std::string_view kPackingDigits =
    "!#$%&'()*+,-./0123456789:;=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[]^_`abcdefghijklmnopqrstuvwxyz{|}~";
inline constexpr int kFinalDigits = 72;

/// Each value as its difference from the one before.
std::string pack_differences(std::span<const int> values);

/// How much of the probes a page holds.
struct PageDetail {
  std::vector<Shape> shapes;     ///< Ascending.
  double step = 0;               ///< Times are rounded to steps of this fraction.
  std::size_t counter_rows = 0;  ///< The most for each probe.
};

/// One probe on one device, as data.js reads it.
Json probe_data(const ProbeTimes& probe, const DeviceLimits& limits, const PageDetail& detail);

}  // namespace ubench
