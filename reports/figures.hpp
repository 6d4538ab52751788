#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/table.hpp"
#include "ubench/compare/device_times.hpp"

namespace ubench {

/// A limit or a ceiling of several devices.
struct Figure {
  std::string name;
  std::vector<std::optional<double>> values;  ///< By device.
  bool is_count = false;

  /// Over the first device's.
  std::optional<double> ratio(std::size_t device) const;
};

std::vector<Figure> limit_figures(std::span<const DeviceTimes> devices);
std::vector<Figure> ceiling_figures(std::span<const DeviceTimes> devices);

/// Side by side, each later device with its ratio to the first.
Table figures_table(const std::string& heading, std::span<const Figure> figures,
                    std::span<const DeviceTimes> devices);
/// The same, with labels and units in place of the keys.
Table labelled_figures_table(const std::string& heading, std::span<const Figure> figures,
                             std::span<const DeviceTimes> devices);

}  // namespace ubench
