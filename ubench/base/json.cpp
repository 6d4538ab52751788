#include "ubench/base/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "geometry/limits.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

/// JSON allows the controls U+0080 to U+009F as they are, and a terminal would obey them.
std::string one_line(const Json& value) {
  std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  for (std::size_t at = 0; (at = text.find('\xc2', at)) != std::string::npos; ++at) {
    if (const auto code = static_cast<unsigned char>(text[at + 1]); code < 0xa0)
      text.replace(at, 2, fmt::format("\\u{:04x}", code));
  }
  return text;
}

void append_indented(std::string& text, const Json& value, std::size_t depth) {
  const auto is_plain = [](const Json& item) { return item.is_primitive(); };
  if (value.is_primitive() || value.empty() ||
      (value.is_array() && std::all_of(value.begin(), value.end(), is_plain))) {
    text += one_line(value);
    return;
  }
  text += value.is_array() ? '[' : '{';
  const char* separator = "\n";
  for (const auto& item : value.items()) {
    text.append(separator).append(2 * (depth + 1), ' ');
    if (value.is_object()) text.append(one_line(item.key())).append(": ");
    append_indented(text, item.value(), depth + 1);
    separator = ",\n";
  }
  text.append("\n").append(2 * depth, ' ') += value.is_array() ? ']' : '}';
}

void require_shallow(int depth, std::string_view source) {
  if (depth > kMaxJsonDepth)
    throw InputError(fmt::format("{}: nested deeper than the limit of {} levels", source, kMaxJsonDepth));
}

Json parse_with(std::string_view text, std::string_view source, const Json::parser_callback_t& keeps) try {
  return Json::parse(text, keeps, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const Json::exception& failure) {
  const std::string_view detail = failure.what();
  throw InputError(fmt::format("{} is not valid JSON, or is cut short: {:.300}", source,
                               detail.substr(detail.find("] ") + 2)));
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  // With a callback, the library takes quadratic time to keep a long list of objects. This one keeps nothing.
  parse_with(text, source, [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    require_shallow(depth, source);
    return false;
  });
  return parse_with(text, source, nullptr);
}

Json parse_json_in_parts(std::string_view text, std::string_view source, std::string_view key,
                         const std::function<void(const Json&)>& take) {
  bool is_under_key = false;
  return parse_with(text, source, [&](int depth, Json::parse_event_t event, Json& parsed) {
    require_shallow(depth, source);
    if (depth == 1 && event == Json::parse_event_t::key) is_under_key = parsed == key;
    if (is_under_key && !take) return depth < 2 || (depth == 2 && event != Json::parse_event_t::object_start);
    const bool is_item = is_under_key && depth == 2 && event == Json::parse_event_t::object_end;
    if (is_item) take(parsed);
    return !is_item;
  });
}

std::string to_text(const Json& document) {
  std::string text;
  append_indented(text, document, 0);
  return text + '\n';
}

double rounded(double value, int digits) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}

void to_json(Json& json, const Shape& block) { json = {block.x, block.y, block.z}; }

void to_json(Json& json, const Grid& grid) { json = {grid.x, grid.y, grid.z}; }

void to_json(Json& json, const Extent& extent) {
  json = Json::array();
  for (int axis = 0; axis < extent.rank; ++axis) json.push_back(extent[axis]);
}

Field Field::child(const Json& value, std::string_view step) const {
  Field field(value, source_);
  field.path_ = fmt::format("{}{}{}", path_, path_.empty() || step.starts_with('[') ? "" : ".", step);
  return field;
}

void Field::reject(std::string_view problem) const {
  throw InputError(fmt::format("{}: {} {}", source_, path_.empty() ? "the document" : path_, problem));
}

Field Field::operator[](std::string_view key) const {
  if (auto field = find(key)) return *field;
  child(*value_, key).reject("is missing");
}

std::optional<Field> Field::find(std::string_view key) const {
  if (!value_->is_object()) reject("must be an object");
  const auto found = value_->find(std::string(key));
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return child(*found, key);
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) reject("must be an array");
  std::vector<Field> fields;
  for (const Json& item : *value_) fields.push_back(child(item, fmt::format("[{}]", fields.size())));
  return fields;
}

std::vector<std::string> Field::keys() const {
  if (!value_->is_object()) reject("must be an object");
  std::vector<std::string> names;
  for (const auto& item : value_->items()) names.push_back(item.key());
  return names;
}

std::string Field::text() const {
  if (!value_->is_string()) reject("must be a string");
  return value_->get<std::string>();
}

bool Field::boolean() const {
  if (!value_->is_boolean()) reject("must be true or false");
  return value_->get<bool>();
}

double Field::number(double low, double high) const {
  if (!value_->is_number()) reject("must be a number");
  const auto value = value_->get<double>();
  if (value < low) reject(fmt::format("is {}; it must be at least {}", value, low));
  if (value > high) reject(fmt::format("is {}; it must be at most {}", value, high));
  return value;
}

double Field::positive() const {
  const double value = number();
  if (value <= 0) reject(fmt::format("is {}; it must be above 0", value));
  return value;
}

std::int64_t Field::integer(std::int64_t low, std::int64_t high) const {
  // Past 2^53 a number no longer survives the JSON tools that people reformat files with.
  constexpr double kExact = 9007199254740992.0;
  const double value =
      number(std::max(static_cast<double>(low), -kExact), std::min(static_cast<double>(high), kExact));
  if (value != std::floor(value)) reject("must be a whole number");
  return static_cast<std::int64_t>(value);
}

std::int64_t Field::exact_integer() const {
  if (!value_->is_number_integer() ||
      (value_->is_number_unsigned() && value_->get<std::uint64_t>() > INT64_MAX))
    reject("must be a whole number of 64 bits");
  return value_->get<std::int64_t>();
}

std::vector<Field> Field::items_of(std::string_view key) const {
  const std::optional<Field> list = find(key);
  return list ? list->items() : std::vector<Field>{};
}

bool Field::flag(std::string_view key) const {
  const std::optional<Field> value = find(key);
  return value && value->boolean();
}

Grid Field::grid() const {
  const Grid most = DeviceLimits{}.max_grid;
  const std::vector<Field> sides = items();
  if (sides.size() != 3) reject("must hold three numbers");
  return {sides[0].integer(1, most.x), sides[1].integer(1, most.y), sides[2].integer(1, most.z)};
}

int Field::small_integer(int low, int high) const { return static_cast<int>(integer(low, high)); }

Extent Field::extent() const {
  const std::vector<Field> axes = items();
  if (axes.empty() || axes.size() > 3) reject("must hold one to three numbers");
  Index sizes{1, 1, 1};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    sizes.at(axis) = axes[axis].integer(1, kMaxExtentSize / (sizes[0] * sizes[1]));
  }
  return {sizes[0], sizes[1], sizes[2], static_cast<int>(axes.size())};
}

Shape Field::shape() const {
  const Extent axes = extent();
  if (axes.size() > 1 << 30) reject("is too large for a block");
  return {static_cast<int>(axes.x), static_cast<int>(axes.y), static_cast<int>(axes.z)};
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> values;
  for (const Field& item : items()) values.push_back(item.text());
  return values;
}

std::vector<double> Field::column() const {
  if (!value_->is_array()) reject("must be an array");
  std::vector<double> values;
  values.reserve(value_->size());
  for (const Json& item : *value_) {
    if (!item.is_number() && !item.is_null())
      child(item, fmt::format("[{}]", values.size())).reject("must be a number or null");
    values.push_back(item.is_null() ? std::nan("") : item.get<double>());
  }
  return values;
}

}  // namespace ubench
