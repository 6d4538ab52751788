#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "geometry/shape.hpp"

namespace ubench {

/// Only declared here: a file that builds documents includes <nlohmann/json.hpp> too.
using Json = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 32;

/// Throws InputError, naming `source`, for bad syntax or nesting past kMaxJsonDepth.
Json parse_json(std::string_view text, std::string_view source);

/// The same, but each object in the list under `key` is given to `take`, and is not kept. With no `take`
/// they are skipped, which is faster.
Json parse_json_in_parts(std::string_view text, std::string_view source, std::string_view key,
                         const std::function<void(const Json&)>& take);

/// Indented, with arrays of plain values on one line, and a final newline.
std::string to_text(const Json& document);

/// Rounded to `digits` significant digits, so that documents hold no false precision.
double rounded(double value, int digits = 4);

void to_json(Json& json, const Shape& block);    ///< [x, y, z]
void to_json(Json& json, const Grid& grid);      ///< [x, y, z]
void to_json(Json& json, const Extent& extent);  ///< As many numbers as its rank.

/// A place in a document that is being read. Whatever is missing, mistyped or out of range throws an
/// InputError that names the file and the field. The document must outlive it.
class Field {
 public:
  Field(const Json& document, std::string source) : value_(&document), source_(std::move(source)) {}

  Field operator[](std::string_view key) const;
  /// Nothing if the key is absent or null.
  std::optional<Field> find(std::string_view key) const;
  std::vector<Field> items() const;
  std::vector<std::string> keys() const;
  /// Empty, and false, if the key is absent or null.
  std::vector<Field> items_of(std::string_view key) const;
  bool flag(std::string_view key) const;

  std::string text() const;
  bool boolean() const;
  double number(double low = std::numeric_limits<double>::lowest(),
                double high = std::numeric_limits<double>::max()) const;
  double positive() const;
  std::int64_t integer(std::int64_t low, std::int64_t high) const;
  /// Of any 64 bits, which `integer` would round.
  std::int64_t exact_integer() const;
  int small_integer(int low = 0, int high = std::numeric_limits<int>::max()) const;
  Shape shape() const;
  Grid grid() const;
  Extent extent() const;
  std::vector<std::string> texts() const;
  /// A long array, read without a Field for each item. Nulls become NaN.
  std::vector<double> column() const;

  const Json& json() const { return *value_; }
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  Field child(const Json& value, std::string_view step) const;

  const Json* value_;
  std::string source_;
  std::string path_;
};

}  // namespace ubench
