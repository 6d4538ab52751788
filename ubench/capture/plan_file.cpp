#include "ubench/capture/plan_file.hpp"

#include <nlohmann/json.hpp>

#include "geometry/legality.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/files.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/variant_json.hpp"

namespace ubench {
namespace {

constexpr int kPlanVersion = 3;

/// The name is the code's hash, so that a plan is never applied with another plan's code.
std::filesystem::path code_file(const std::string& code, const char* extension = ".cubin") {
  return std::filesystem::path(kCodeFolder) / (digest(code) + extension);
}

/// Specialised code is right only for the values that the file names beside it, so they are held together.
std::string seal_of(const PlanEntry& entry) {
  std::string text =
      Json(entry.variant).dump() + conditions_json(entry.conditions).dump() + entry.symbol + entry.cubin;
  for (const SizedCode& other : entry.other_sizes) text += Json(other.sizes).dump() + other.cubin;
  return digest(text);
}

Json entry_json(const PlanEntry& entry) {
  Json json = {{"kernel", demangle_kernel(entry.key.entry).qualified},
               {"gain", rounded(entry.gain)},
               {"needs_trial", entry.needs_trial},
               {"match", entry.key},
               {"launch", entry.launch},
               {"variant", entry.variant}};
  json["match"]["assumes"] = conditions_json(entry.conditions);
  json["launch"].update({{"extra_arguments", entry.extra_arguments},
                         {"carveout_percent", number_or_null(entry.carveout_percent)},
                         {"code", entry.cubin.empty() ? Json() : Json(code_file(entry.cubin).string())},
                         {"symbol", text_or_null(entry.symbol)}});
  json["rule"] = nullptr;
  if (const auto& rule = entry.rule) {
    const auto& most = rule->largest_extent;
    json["rule"] = {{"block", rule->block},
                    {"is_persistent", rule->is_persistent},
                    {"largest_extent", most ? Json::array({most->x, most->y, most->z}) : Json()}};
  }
  for (const SizedCode& other : entry.other_sizes)
    json["other_sizes"].push_back({{"specialised", other.sizes}, {"code", code_file(other.cubin).string()}});
  if (entry.variant.specialised) json["digest"] = seal_of(entry);
  if (const auto& recipe = entry.recipe)
    json["recipe"] = {{"code", code_file(recipe->ptx, ".ptx").string()},
                      {"target", recipe->target},
                      {"options", recipe->options}};
  return json;
}

std::string read_code(const Field& name, const std::filesystem::path& folder,
                      const char* extension = ".cubin") {
  std::string code = read_file(folder / name.text());
  if (name.text() != code_file(code, extension).string())
    name.reject("is not the code that was tuned; tune again");
  return code;
}

void read_sizes(PlanEntry& entry, const Field& field, const std::filesystem::path& folder) {
  for (const Field& other : field.items_of("other_sizes"))
    entry.other_sizes.push_back(
        {read_specialisation(other["specialised"]), read_code(other["code"], folder)});
  if (const auto recipe = field.find("recipe"))
    entry.recipe = {read_code((*recipe)["code"], folder, ".ptx"), (*recipe)["target"].text(),
                    (*recipe)["options"].texts()};
  if ((entry.recipe || !entry.other_sizes.empty()) && (!entry.variant.specialised || entry.cubin.empty()))
    field["variant"].reject("must be specialised and have code of its own, as the entry has other sizes");
  if ((entry.variant.specialised || field.find("digest")) && field["digest"].text() != seal_of(entry))
    field["digest"].reject("is not that of the entry's values and code; tune again");
}

LaunchChange read_change(const Field& field, const Variant& variant) {
  LaunchChange rule{field["block"].shape()};
  rule.is_persistent = field["is_persistent"].boolean();
  if (rule.is_persistent && variant.coarsening != Coarsening::strided)
    field["is_persistent"].reject("needs a strided variant");
  if (const auto most = field.find("largest_extent")) {
    const std::vector<Field> sides = most->items();
    if (sides.size() != 3) most->reject("must hold three numbers");
    rule.largest_extent = {sides[0].integer(1, INT64_MAX), sides[1].integer(1, INT64_MAX),
                           sides[2].integer(1, INT64_MAX)};
  }
  return rule;
}

void save_code(const std::string& cubin, const std::string& ptx, const std::filesystem::path& folder) {
  if (cubin.empty()) return;
  std::filesystem::path path = folder / code_file(cubin);
  require_writable_folder(path.parent_path());
  write_private_file(path, cubin);
  if (!ptx.empty()) write_private_file(path.replace_extension(".ptx"), ptx);
}

PlanEntry read_entry(const Field& field, const std::filesystem::path& folder, bool is_outdated) {
  const Field launch = field["launch"];
  PlanEntry entry{.key = read_launch_key(field["match"]),
                  .launch = read_launch_shape(launch),
                  .gain = field["gain"].positive()};
  if (is_outdated) return entry;
  entry.conditions = read_conditions(field["match"]["assumes"]);
  for (const Field& word : launch["extra_arguments"].items())
    entry.extra_arguments.push_back(static_cast<std::uint32_t>(word.integer(0, UINT32_MAX)));
  if (const auto share = launch.find("carveout_percent"))
    entry.carveout_percent = share->small_integer(0, 100);
  entry.needs_trial = field.flag("needs_trial");
  entry.symbol = optional_text(launch, "symbol");
  const std::optional<Field> rule = field.find("rule");
  // Version 2 has the variant in the rule, if anywhere.
  if (const auto variant = rule && !field.find("variant") ? rule->find("variant") : field.find("variant")) {
    entry.variant = read_variant(*variant);
    if (extra_arguments(entry.variant, {}).size() != entry.extra_arguments.size())
      variant->reject("is not that of the entry's launch");
  }
  if (rule) entry.rule = read_change(*rule, entry.variant);
  if (const auto code = launch.find("code")) {
    entry.cubin = read_code(*code, folder);
  } else if (entry.symbol.empty() && !entry.extra_arguments.empty()) {
    launch["extra_arguments"].reject("must be empty, as the launch has no code of its own");
  } else if (entry.symbol.empty() && !entry.variant.code().empty()) {
    field["launch"].reject("must have code of its own, as its variant is rewritten");
  }
  read_sizes(entry, field, folder);
  return entry;
}

}  // namespace

Variant variant_at(const PlanEntry& entry, const Grid& kernel_grid) {
  Variant variant = entry.variant;
  if (const Grid grid = remapped_grid(variant, kernel_grid); entry.rule && entry.rule->is_persistent)
    variant.factor = static_cast<int>(std::min(
        {ceil_div(grid.blocks(), entry.launch.grid.blocks()), grid[variant.axis], std::int64_t{INT32_MAX}}));
  return variant;
}

std::optional<ChangedShape> changed_shape(const PlanEntry& entry, const LaunchShape& asked) {
  const LaunchShape& tuned = entry.key.shape;
  if (const auto& known = entry.variant.specialised; asked == tuned)
    return ChangedShape{entry.launch, entry.extra_arguments, entry.conditions,
                        known ? known->grid.value_or(Grid{}) : Grid{}};
  if (!entry.rule || asked.block != tuned.block) return std::nullopt;
  const Shape block = entry.rule->block;
  const std::optional<Extent>& most = entry.rule->largest_extent;
  const Extent extent = asked.threads();
  const bool keeps_shared = entry.launch.shared_bytes == tuned.shared_bytes && block == tuned.block;
  if ((asked.shared_bytes != tuned.shared_bytes && !keeps_shared) || asked.grid.blocks() == 0 ||
      (most && (extent.x > most->x || extent.y > most->y || extent.z > most->z)))
    return std::nullopt;
  const Grid kernel_grid = grid_for(extent, block);
  const Variant variant = variant_at(entry, kernel_grid);
  ChangedShape changed{{launched_grid(variant, kernel_grid), entry.launch.block,
                        keeps_shared ? asked.shared_bytes : entry.launch.shared_bytes},
                       extra_arguments(variant, kernel_grid),
                       entry.conditions,
                       kernel_grid};
  if (check_grid(DeviceLimits{}, changed.shape.grid)) return std::nullopt;
  for (Assumption& condition : changed.conditions) {
    if (auto* within = std::get_if<assume::WithinExtent>(&condition)) within->side = extent[within->axis];
  }
  return changed;
}

Json launch_plan_json(const Plan& plan) {
  Json json = {{"format", kPlanFormat},
               {"format_version", kPlanVersion},
               {"modules", Json::array()},
               {"entries", Json::array()}};
  for (const PlanEntry& entry : plan.entries) json["entries"].push_back(entry_json(entry));
  for (const PlanModule& module : plan.modules)
    json["modules"].push_back({{"code_hash", module.code_hash},
                               {"image_bytes", module.image_bytes},
                               {"capability", module.capability},
                               {"code", code_file(module.cubin).string()}});
  return json;
}

void save_plan_code(const Plan& plan, const std::filesystem::path& folder) {
  for (const PlanEntry& entry : plan.entries) {
    save_code(entry.cubin, entry.ptx, folder);
    for (const SizedCode& other : entry.other_sizes) save_code(other.cubin, {}, folder);
    if (entry.recipe) write_private_file(folder / code_file(entry.recipe->ptx, ".ptx"), entry.recipe->ptx);
  }
  for (const PlanModule& module : plan.modules) save_code(module.cubin, module.ptx, folder);
}

Plan load_plan(const std::filesystem::path& path) {
  const Json document = parse_json(read_file(path), path.string());
  const Field root(document, path.string());
  require_format(root, kPlanFormat, kPlanVersion);
  Plan plan{.is_outdated = root["format_version"].small_integer() == 1};
  for (const Field& item : root["entries"].items())
    plan.entries.push_back(read_entry(item, path.parent_path(), plan.is_outdated));
  if (const auto modules = root.find("modules")) {
    for (const Field& item : modules->items())
      plan.modules.push_back({item["code_hash"].text(), item["image_bytes"].integer(1, INT64_MAX),
                              item["capability"].small_integer(10, 999),
                              read_code(item["code"], path.parent_path())});
  }
  return plan;
}

}  // namespace ubench
