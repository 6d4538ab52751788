#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/table.hpp"
#include "ubench/compare/device_times.hpp"

namespace ubench {

enum class FigureStyle { number, count, bytes, mebibytes };

/// A ceiling or a limit, as people read it.
struct FigureLabel {
  std::string_view key;
  std::string_view group;
  std::string_view label;
  std::string_view unit;
  FigureStyle style = FigureStyle::number;
};

/// A key that is not known is its own label.
FigureLabel label_of_figure(std::string_view key);
std::span<const FigureLabel> figure_labels();

/// "3,028 GB/s", "51 MiB". "-" if missing.
std::string figure_text(std::string_view key, std::optional<double> value);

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

/// Whether a table has the figures' keys and bare numbers, or their labels and units.
enum class FigureNames { keys, labels };

/// Side by side, each later device with its ratio to the first.
Table figures_table(const std::string& heading, std::span<const Figure> figures,
                    std::span<const DeviceTimes> devices, FigureNames names);

}  // namespace ubench
