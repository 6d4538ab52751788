#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/capture/conditions.hpp"

namespace ubench {
namespace {

/// In the order of `Assumption`.
constexpr std::array<std::string_view, std::variant_size_v<Assumption>> kConditionKinds{
    "in_range", "within_extent", "apart", "same_pointer", "readable", "parts_combined"};

Json field_json(const ArgumentField& field) {
  Json json =
      field.variable.empty() ? Json{{"argument", field.argument + 1}} : Json{{"variable", field.variable}};
  json.update({{"offset", field.offset}, {"bytes", field.bytes}});
  return json;
}

Json pointee_json(const Pointee& pointee) {
  Json json = field_json(pointee.pointer);
  json["reach"] = pointee.reach ? Json::array({pointee.reach->first, pointee.reach->end}) : Json();
  return json;
}

struct ConditionWriter {
  Json operator()(const assume::InRange& range) const {
    return {{"size", field_json(range.size)}, {"low", range.low}, {"high", range.high}};
  }
  Json operator()(const assume::WithinExtent& within) const {
    return {{"size", field_json(within.size)}, {"axis", within.axis}, {"side", within.side}};
  }
  Json operator()(const assume::Apart& apart) const {
    Json json = {{"written", pointee_json(apart.written)}, {"others", Json::array()}};
    for (const Pointee& other : apart.others) json["others"].push_back(pointee_json(other));
    return json;
  }
  Json operator()(const assume::SamePointer& same) const {
    return {{"one", field_json(same.one)}, {"other", field_json(same.other)}};
  }
  Json operator()(const assume::Readable& readable) const {
    return {{"pointer", pointee_json({readable.pointer, readable.reach})}};
  }
  Json operator()(const assume::PartsCombined& parts) const {
    return {{"pointer", field_json(parts.pointer)}};
  }
};

/// `Field::integer` goes through a double, which would round a bound.
std::int64_t read_signed(const Field& field) {
  const Json& number = field.json();
  if (!number.is_number_integer() || (number.is_number_unsigned() && number.get<std::uint64_t>() > INT64_MAX))
    field.reject("must be a whole number of 64 bits");
  return number.get<std::int64_t>();
}

ArgumentField read_argument_field(const Field& field) {
  ArgumentField found{.variable = optional_text(field, "variable")};
  const bool is_parameter = found.variable.empty();
  if (is_parameter)
    found.argument = static_cast<std::size_t>(field["argument"].integer(1, kMostParameterBytes) - 1);
  found.offset = field["offset"].small_integer(0, kMostVariableBytes);
  found.bytes = field["bytes"].small_integer(is_parameter ? 1 : 0, sizeof(std::uint64_t));
  return found;
}

ByteRange read_reach(const Field& field) {
  const std::vector<Field> ends = field.items();
  if (ends.size() != 2) field.reject("must hold two numbers");
  const ByteRange reach{read_signed(ends[0]), read_signed(ends[1])};
  if (reach.end < reach.first) field.reject("must not end before it starts");
  return reach;
}

Pointee read_pointee(const Field& field) {
  const std::optional<Field> reach = field.find("reach");
  return {read_argument_field(field), reach ? std::optional(read_reach(*reach)) : std::nullopt};
}

Assumption read_condition(const Field& field) {
  // No plan holds the last kind.
  switch (read_choice(field["kind"], std::span(kConditionKinds).first(kConditionKinds.size() - 1))) {
    case 0:
      return assume::InRange{read_argument_field(field["size"]), read_signed(field["low"]),
                             read_signed(field["high"])};
    case 1:
      return assume::WithinExtent{read_argument_field(field["size"]), field["axis"].small_integer(0, 2),
                                  read_signed(field["side"])};
    case 2: {
      assume::Apart apart{read_pointee(field["written"]), {}};
      for (const Field& other : field["others"].items()) apart.others.push_back(read_pointee(other));
      return apart;
    }
    case 3:
      return assume::SamePointer{read_argument_field(field["one"]), read_argument_field(field["other"])};
    default:
      return assume::Readable{read_argument_field(field["pointer"]), read_reach(field["pointer"]["reach"])};
  }
}

}  // namespace

Json conditions_json(const Conditions& conditions) {
  Json list = Json::array();
  for (const Assumption& condition : conditions)
    list.emplace_back(Json{{"kind", kConditionKinds.at(condition.index())}})
        .update(std::visit(ConditionWriter(), condition));
  return list;
}

Conditions read_conditions(const Field& field) {
  Conditions conditions;
  for (const Field& item : field.items()) conditions.push_back(read_condition(item));
  return conditions;
}

}  // namespace ubench
