#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/capture/conditions.hpp"
#include "ubench/kernel/variant_json.hpp"

namespace ubench {
namespace {

/// In the order of `Assumption`.
constexpr std::array<std::string_view, std::variant_size_v<Assumption>> kConditionKinds{
    "in_range", "within_extent", "apart",       "same_pointer",
    "readable", "aligned",       "specialised", "parts_combined"};

Json pointee_json(const Pointee& pointee) {
  Json json = pointee.pointer;
  json["reach"] = pointee.reach ? Json::array({pointee.reach->first, pointee.reach->end}) : Json();
  return json;
}

struct ConditionWriter {
  Json operator()(const assume::InRange& range) const {
    return {{"size", range.size}, {"low", range.low}, {"high", range.high}};
  }
  Json operator()(const assume::WithinExtent& within) const {
    return {{"size", within.size}, {"axis", within.axis}, {"side", within.side}};
  }
  Json operator()(const assume::Apart& apart) const {
    Json json = {{"written", pointee_json(apart.written)}, {"others", Json::array()}};
    for (const Pointee& other : apart.others) json["others"].push_back(pointee_json(other));
    return json;
  }
  Json operator()(const assume::SamePointer& same) const {
    return {{"one", same.one}, {"other", same.other}};
  }
  Json operator()(const assume::Readable& readable) const {
    return {{"pointer", pointee_json({readable.pointer, readable.reach})}};
  }
  Json operator()(const assume::Aligned& aligned) const { return {{"pointer", aligned.pointer}}; }
  Json operator()(const assume::Specialised& fixed) const { return {{"value", fixed.value}}; }
  Json operator()(const assume::PartsCombined& parts) const { return {{"pointer", parts.pointer}}; }
};

ByteRange read_reach(const Field& field) {
  const std::vector<Field> ends = field.items();
  if (ends.size() != 2) field.reject("must hold two numbers");
  const ByteRange reach{ends[0].exact_integer(), ends[1].exact_integer()};
  if (reach.end < reach.first) field.reject("must not end before it starts");
  return reach;
}

Pointee read_pointee(const Field& field) {
  const std::optional<Field> reach = field.find("reach");
  return {read_argument_field(field), reach ? std::optional(read_reach(*reach)) : std::nullopt};
}

Assumption read_condition(const Field& field) {
  // No plan holds the last two kinds.
  switch (read_choice(field["kind"], std::span(kConditionKinds).first(kConditionKinds.size() - 2))) {
    case 0:
      return assume::InRange{read_argument_field(field["size"]), field["low"].exact_integer(),
                             field["high"].exact_integer()};
    case 1:
      return assume::WithinExtent{read_argument_field(field["size"]), field["axis"].small_integer(0, 2),
                                  field["side"].exact_integer()};
    case 2: {
      assume::Apart apart{read_pointee(field["written"]), {}};
      for (const Field& other : field["others"].items()) apart.others.push_back(read_pointee(other));
      return apart;
    }
    case 3:
      return assume::SamePointer{read_argument_field(field["one"]), read_argument_field(field["other"])};
    case 4:
      return assume::Readable{read_argument_field(field["pointer"]), read_reach(field["pointer"]["reach"])};
    default:
      return assume::Aligned{read_argument_field(field["pointer"])};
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
