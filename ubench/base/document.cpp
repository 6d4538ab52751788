#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ubench {

void require_format(const Field& document, std::string_view format, int newest_version) {
  const std::optional<Field> field = document.find("format");
  if (!field) document.reject(fmt::format("has no \"format\", so it is not a {} file", format));
  if (const std::string found = field->text(); found != format) {
    const char* remedy = format != kSweepFormat && format != kModelFormat ? ""
                         : found == kDeviceFormat
                             ? "; `ubench estimate SPEC -o MODEL` makes a model of a description"
                         : found == kSweepFormat ? "; `ubench fit SWEEP -o FILE` makes a model of a sweep"
                         : found == kModelFormat ? "; give the *.sweep.json that this model was fitted to"
                                                 : "";
    field->reject(fmt::format(R"(is "{:.40}" where "{}" is needed{})", found, format, remedy));
  }
  const Field version = document["format_version"];
  if (const int found = version.small_integer(1); found > newest_version) {
    version.reject(
        fmt::format("is {}, and this ubench reads up to {}; update ubench", found, newest_version));
  }
}

Json compact_number(double value, int digits) {
  if (!std::isfinite(value)) return nullptr;
  const double kept = value == std::floor(value) ? value : rounded(value, digits);
  if (kept == std::floor(kept) && std::abs(kept) < 0x1p53) return static_cast<std::int64_t>(kept);
  return kept;
}

Json number_or_null(std::optional<double> value, int digits) {
  return value ? compact_number(*value, digits) : Json();
}

Json compact_column(std::span<const double> values, int digits) {
  Json column = Json::array();
  for (const double value : values) column.push_back(compact_number(value, digits));
  return column;
}

std::optional<double> optional_number(const Field& parent, std::string_view key, double low, double high) {
  const std::optional<Field> field = parent.find(key);
  return field ? std::optional(field->number(low, high)) : std::nullopt;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string optional_text(const Field& parent, std::string_view key) {
  const std::optional<Field> field = parent.find(key);
  return field ? field->text() : "";
}

std::size_t read_choice(const Field& field, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, field.text());
  if (found == names.end()) field.reject(fmt::format("must be one of: {}", fmt::join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<double> read_column(const Field& field, const ColumnRule& rule,
                                std::optional<std::size_t> length) {
  std::vector<double> values = field.column();
  const auto wrong = std::ranges::find_if_not(values, [&](double value) {
    if (std::isnan(value)) return rule.nullable;
    return value >= rule.low && value <= rule.high && (!rule.whole || value == std::floor(value));
  });
  if (wrong != values.end()) {
    const Field item = field.items().at(static_cast<std::size_t>(wrong - values.begin()));
    item.reject(fmt::format("is {}; it must be a {}number from {} to {}", item.json().dump(),
                            rule.whole ? "whole " : "", rule.low, rule.high));
  }
  if (length && values.size() != *length)
    field.reject(fmt::format("has {} values where {} are needed", values.size(), *length));
  return values;
}

std::vector<std::byte> read_byte_list(const Field& field, std::optional<std::size_t> length) {
  return map_to_vector(read_column(field, {.low = 0, .high = 255, .whole = true}, length),
                       [](double byte) { return static_cast<std::byte>(static_cast<int>(byte)); });
}

Json shape_columns(std::span<const Shape> shapes) {
  std::array<std::vector<int>, 3> axes;
  for (const Shape block : shapes) {
    for (int axis = 0; axis < 3; ++axis) axes.at(axis).push_back(block[axis]);
  }
  return {{"x", axes[0]}, {"y", axes[1]}, {"z", axes[2]}};
}

std::vector<Shape> read_shape_columns(const Field& field) {
  constexpr ColumnRule kAxis{.low = 1, .high = 1 << 30, .whole = true};
  const std::vector<double> x = read_column(field["x"], kAxis);
  const std::vector<double> y = read_column(field["y"], kAxis, x.size());
  const std::vector<double> z = read_column(field["z"], kAxis, x.size());
  std::vector<Shape> shapes;
  for (std::size_t row = 0; row < x.size(); ++row) {
    if (x[row] * y[row] * z[row] > kAxis.high)
      field.reject(fmt::format("row {} is too large for a block", row));
    shapes.push_back({static_cast<int>(x[row]), static_cast<int>(y[row]), static_cast<int>(z[row])});
  }
  return shapes;
}

std::vector<Shape> read_shape_table(const Field& field) {
  std::vector<Shape> shapes = read_shape_columns(field);
  if (const auto wrong = std::ranges::adjacent_find(shapes, std::greater_equal{}); wrong != shapes.end()) {
    field.reject(fmt::format("must ascend by x, then y, then z, and does not after {}", to_string(*wrong)));
  }
  return shapes;
}

}  // namespace ubench
