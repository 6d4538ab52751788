#include "ubench/sweep/kernel_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/texture_json.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

constexpr std::array<std::string_view, 2> kArgumentKinds{"value", "buffer"};
constexpr std::array<std::string_view, 4> kFillKinds{"constant", "uniform", "randint", "ramp"};

Json argument_json(const Value& passed) {
  return {{"kind", "value"},
          {"type", passed.type ? Json(to_string(*passed.type)) : Json()},
          {"bytes", passed.bytes}};
}

Json argument_json(const Buffer& memory) {
  Json json = {{"kind", "buffer"},
               {"type", to_string(memory.type)},
               {"count", memory.count},
               {"fill", kFillKinds.at(static_cast<std::size_t>(memory.fill.kind))},
               {"low", memory.fill.low},
               {"high", memory.fill.high},
               {"file", text_or_null(memory.file)}};
  if (memory.is_listed && memory.contents) json["bytes"] = *memory.contents;
  return json;
}

template <class Holder>
Json holder_json(const Holder& holder) {
  Json json = argument_json(holder);
  for (const Pointer& pointer : holder.pointers) {
    Json& entry =
        json["pointers"].emplace_back(Json{{"offset", pointer.offset}, {"element", pointer.element}});
    entry.update(pointer.target.empty() ? Json{{"argument", pointer.argument}, {"ordinal", pointer.ordinal}}
                                        : Json{{"target", holder_json(pointer.target.front())}});
    if (pointer.is_inside) entry["inside"] = true;
    if (pointer.texture) entry["texture"] = texture_json(*pointer.texture);
  }
  return json;
}

Json any_argument_json(const Argument& argument) {
  return std::visit([](const auto& held) { return holder_json(held); }, argument);
}

Buffer read_buffer(const Field& field);

std::vector<Pointer> read_pointers(const Field& holder) {
  std::vector<Pointer> pointers;
  for (const Field& item : holder.items_of("pointers")) {
    Pointer& pointer = pointers.emplace_back(Pointer{.offset = item["offset"].integer(0, kMaxExtentSize),
                                                     .element = item["element"].integer(0, kMaxExtentSize)});
    pointer.is_inside = item.flag("inside");
    if (const auto texture = item.find("texture")) pointer.texture = read_texture(*texture);
    if (const auto target = item.find("target")) {
      pointer.target.push_back(read_buffer(*target));
    } else {
      pointer.argument = static_cast<std::size_t>(item["argument"].small_integer());
      pointer.ordinal = static_cast<std::size_t>(item["ordinal"].small_integer());
    }
  }
  return pointers;
}

ScalarType read_type(const Field& field) {
  const std::optional<ScalarType> type = scalar_type_named(field.text());
  if (!type) field.reject("must be one of: i8 to i64, u8 to u64, f16, bf16, f32, f64");
  return *type;
}

Value read_value(const Field& field) {
  Value passed{.bytes = read_byte_list(field["bytes"]), .pointers = read_pointers(field)};
  if (const auto name = field.find("type")) {
    const ScalarType type = read_type(*name);
    if (std::ssize(passed.bytes) != size_of(type)) {
      field["bytes"].reject(fmt::format("must hold the {} bytes of one {}", size_of(type), to_string(type)));
    }
    passed.type = type;
  }
  return passed;
}

Buffer read_buffer(const Field& field) {
  Buffer memory{.type = read_type(field["type"]),
                .count = field["count"].integer(0, std::int64_t{1} << 44),
                .fill = {static_cast<Fill::Kind>(read_choice(field["fill"], kFillKinds)),
                         field["low"].number(), field["high"].number()},
                .file = optional_text(field, "file"),
                .pointers = read_pointers(field)};
  if (const auto bytes = field.find("bytes")) {
    memory.contents = std::make_shared<const Bytes>(read_byte_list(*bytes));
    memory.is_listed = true;
    if (std::ssize(*memory.contents) != memory.bytes())
      bytes->reject(fmt::format("must hold the buffer's {} bytes", memory.bytes()));
  }
  return memory;
}

Argument read_argument(const Field& field) {
  const bool is_value = read_choice(field["kind"], kArgumentKinds) == 0;
  return is_value ? Argument(read_value(field)) : Argument(read_buffer(field));
}

}  // namespace

void to_json(Json& json, const Kernel& kernel) {
  Json arguments = Json::array();
  for (const Argument& argument : kernel.arguments) arguments.push_back(any_argument_json(argument));
  json = {{"name", kernel.name},           {"entry", kernel.entry},  {"extent", kernel.extent},
          {"resources", kernel.resources}, {"arguments", arguments}, {"ptx", kernel.ptx}};
  if (!kernel.rule.empty()) json["rule"] = kernel.rule;
  if (kernel.buffer_sets > 1) json["buffer_sets"] = kernel.buffer_sets;
  for (const Symbol& symbol : kernel.symbols)
    json["symbols"][symbol.name] = any_argument_json(symbol.contents);
}

Kernel read_kernel(const Field& field) {
  Kernel kernel{.name = field["name"].text(),
                .entry = field["entry"].text(),
                .ptx = field["ptx"].text(),
                .extent = field["extent"].extent(),
                .resources = read_resources(field["resources"])};
  for (const Field& argument : field["arguments"].items())
    kernel.arguments.push_back(read_argument(argument));
  if (const auto rule = field.find("rule")) kernel.rule = read_rule(*rule);
  if (const auto sets = field.find("buffer_sets")) kernel.buffer_sets = sets->small_integer(1);
  if (const auto symbols = field.find("symbols")) {
    for (const std::string& name : symbols->keys())
      kernel.symbols.push_back({name, read_argument((*symbols)[name])});
  }
  return kernel;
}

bool fits_version_1(const Kernel& kernel) {
  return kernel.rule.empty() && kernel.symbols.empty() && kernel.buffer_sets == 1 &&
         std::ranges::all_of(kernel.arguments, [](const Argument& argument) {
           const auto* memory = std::get_if<Buffer>(&argument);
           return (memory == nullptr || !memory->is_listed) &&
                  std::visit([](const auto& held) { return held.pointers.empty(); }, argument);
         });
}

void to_json(Json& json, const LaunchRule& rule) {
  json = {{"grid", rule.grid},
          {"shared_bytes", text_or_null(rule.shared_bytes)},
          {"arguments", Json::object()},
          {"block_rank", rule.block_rank},
          {"sms", rule.sms}};
  if (!rule.cluster.empty()) json["cluster"] = rule.cluster;
  for (const auto& [position, spec] : rule.arguments) json["arguments"][std::to_string(position + 1)] = spec;
}

LaunchRule read_rule(const Field& field) {
  LaunchRule rule{.grid = field["grid"].texts(),
                  .shared_bytes = optional_text(field, "shared_bytes"),
                  .block_rank = field["block_rank"].small_integer(0, 3),
                  .sms = field["sms"].small_integer()};
  if (rule.grid.size() > 3) field["grid"].reject("must hold at most three expressions");
  if (const auto cluster = field.find("cluster")) rule.cluster = cluster->texts();
  if (rule.cluster.size() > 3) field["cluster"].reject("must hold at most three expressions");
  for (const std::string& number : field["arguments"].keys())
    rule.arguments[static_cast<std::size_t>(parse_integer(number, "rule.arguments", 1, 1 << 15)) - 1] =
        field["arguments"][number].text();
  return rule;
}

void to_json(Json& json, const Settings& settings) {
  json = {{"parameters", Json::object()}};
  for (const auto& [name, value] : settings.parameters) json["parameters"][name] = value;
  if (settings.grid) json["grid"] = *settings.grid;
  if (!settings.variant.empty()) json["variant"] = settings.variant;
}

Settings read_settings(const Field& field) {
  Settings settings;
  for (const std::string& name : field["parameters"].keys())
    settings.parameters.push_back({name, field["parameters"][name].integer(INT64_MIN, INT64_MAX)});
  if (const auto grid = field.find("grid")) {
    const Extent sides = grid->extent();
    settings.grid = {sides.x, sides.y, sides.z};
  }
  if (const auto variant = field.find("variant")) settings.variant = read_variant(*variant);
  return settings;
}

}  // namespace ubench
