#include "ubench/kernel/variant_json.hpp"

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"

namespace ubench {

void to_json(Json& json, const ArgumentField& field) {
  json = field.variable.empty() ? Json{{"argument", field.argument + 1}} : Json{{"variable", field.variable}};
  json.update({{"offset", field.offset}, {"bytes", field.bytes}});
}

ArgumentField read_argument_field(const Field& field) {
  constexpr int kMostArguments = 1 << 15;
  constexpr int kLargestOffset = 64 << 20;
  ArgumentField found{.variable = optional_text(field, "variable")};
  const bool is_parameter = found.variable.empty();
  if (is_parameter)
    found.argument = static_cast<std::size_t>(field["argument"].integer(1, kMostArguments) - 1);
  found.offset = field["offset"].small_integer(0, kLargestOffset);
  found.bytes = field["bytes"].small_integer(is_parameter ? 1 : 0, sizeof(std::uint64_t));
  return found;
}

void to_json(Json& json, const FixedValue& value) {
  json = value.field;
  json.update({{"bits", value.bits}, {"is_float", value.is_float}});
}

FixedValue read_fixed_value(const Field& field) {
  FixedValue value{read_argument_field(field), field["bits"].exact_integer(), field["is_float"].boolean()};
  if (value.field.bytes == 0) field["bytes"].reject("must be at least 1");
  return value;
}

void to_json(Json& json, const Specialisation& known) {
  json = {{"block", known.block},
          {"grid", known.grid ? Json(*known.grid) : Json()},
          {"values", known.values},
          {"aligned", known.aligned},
          {"requires_block", known.requires_block},
          {"reorders_accesses", known.reorders_accesses}};
}

Specialisation read_specialisation(const Field& field) {
  const std::optional<Field> grid = field.find("grid");
  return {field["block"].shape(),
          grid ? std::optional(grid->grid()) : std::nullopt,
          map_to_vector(field["values"].items(), read_fixed_value),
          map_to_vector(field["aligned"].items(), read_argument_field),
          field["requires_block"].boolean(),
          field["reorders_accesses"].boolean()};
}

void to_json(Json& json, const Variant& variant) {
  json = Json::object();
  if (variant.coarsening != Coarsening::none)
    json = {{"coarsening", kCoarseningNames.at(static_cast<std::size_t>(variant.coarsening))},
            {"axis", kAxisNames.at(variant.axis)},
            {"factor", variant.factor}};
  if (variant.order != BlockOrder::rows)
    json["order"] = kBlockOrderNames.at(static_cast<std::size_t>(variant.order));
  if (variant.remap) json["remap"] = {{"shipped", variant.remap->shipped}, {"block", variant.remap->block}};
  if (variant.specialised) json["specialised"] = *variant.specialised;
  if (variant.hints.prefetches) json["prefetches"] = true;
  if (!variant.hints.streamed.empty()) json["streamed"] = variant.hints.streamed;
  if (variant.alternates) json["alternates"] = true;
  if (variant.overlaps) json["overlaps"] = true;
  if (variant.max_registers > 0) json["max_registers"] = variant.max_registers;
  if (variant.resident_blocks > 0)
    json.update({{"resident_blocks", variant.resident_blocks},
                 {"extra_shared_bytes", variant.extra_shared_bytes},
                 {"carveout_percent", variant.carveout_percent}});
}

Variant read_variant(const Field& field) {
  Variant variant;
  if (const auto how = field.find("coarsening"))
    variant = {static_cast<Coarsening>(read_choice(*how, kCoarseningNames)),
               static_cast<int>(read_choice(field["axis"], std::array<std::string_view, 3>{"x", "y", "z"})),
               field["factor"].small_integer(1)};
  if (const auto order = field.find("order"))
    variant.order = static_cast<BlockOrder>(read_choice(*order, kBlockOrderNames));
  if (const auto remap = field.find("remap"))
    variant.remap = Remap{(*remap)["shipped"].shape(), (*remap)["block"].shape()};
  if (const auto known = field.find("specialised")) variant.specialised = read_specialisation(*known);
  variant.hints = {field.flag("prefetches"), map_to_vector(field.items_of("streamed"), read_argument_field)};
  variant.alternates = field.flag("alternates");
  variant.overlaps = field.flag("overlaps");
  if (const auto registers = field.find("max_registers"))
    variant.max_registers = registers->small_integer(1, 255);
  if (const auto blocks = field.find("resident_blocks")) {
    variant.resident_blocks = blocks->small_integer(1, 1024);
    variant.extra_shared_bytes = field["extra_shared_bytes"].small_integer(0, 1 << 20);
    variant.carveout_percent = field["carveout_percent"].small_integer(0, 100);
  }
  return variant;
}

}  // namespace ubench
