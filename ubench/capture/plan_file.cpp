#include "ubench/capture/plan_file.hpp"

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/files.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench {
namespace {

constexpr int kPlanVersion = 2;

/// The name is the code's hash, so that a plan is never applied with another plan's code.
std::filesystem::path code_file(const std::string& cubin) {
  return std::filesystem::path(kCodeFolder) / (digest(cubin) + ".cubin");
}

Json entry_json(const PlanEntry& entry) {
  Json json = {{"kernel", demangle_kernel(entry.key.entry).qualified},
               {"gain", rounded(entry.gain)},
               {"match", entry.key},
               {"launch", entry.launch}};
  json["match"]["assumes"] = conditions_json(entry.conditions);
  json["launch"].update({{"extra_arguments", entry.extra_arguments},
                         {"carveout_percent", number_or_null(entry.carveout_percent)},
                         {"code", entry.cubin.empty() ? Json() : Json(code_file(entry.cubin).string())}});
  return json;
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
  if (const auto code = launch.find("code")) {
    entry.cubin = read_file(folder / code->text());
    if (code->text() != code_file(entry.cubin).string())
      code->reject("is not the code that was tuned; tune again");
  } else if (!entry.extra_arguments.empty()) {
    launch["extra_arguments"].reject("must be empty, as the launch has no code of its own");
  }
  return entry;
}

}  // namespace

Json launch_plan_json(const Plan& plan) {
  Json json = {{"format", kPlanFormat},
               {"format_version", kPlanVersion},
               {"changes_graphs", plan.changes_graphs},
               {"entries", Json::array()}};
  for (const PlanEntry& entry : plan.entries) json["entries"].push_back(entry_json(entry));
  return json;
}

void save_plan_code(const Plan& plan, const std::filesystem::path& folder) {
  for (const PlanEntry& entry : plan.entries) {
    if (entry.cubin.empty()) continue;
    std::filesystem::path path = folder / code_file(entry.cubin);
    require_writable_folder(path.parent_path());
    write_private_file(path, entry.cubin);
    write_private_file(path.replace_extension(".ptx"), entry.ptx);
  }
}

Plan load_plan(const std::filesystem::path& path) {
  const Json document = parse_json(read_file(path), path.string());
  const Field root(document, path.string());
  require_format(root, kPlanFormat, kPlanVersion);
  Plan plan{.changes_graphs = root["changes_graphs"].boolean(),
            .is_outdated = root["format_version"].small_integer() == 1};
  for (const Field& item : root["entries"].items())
    plan.entries.push_back(read_entry(item, path.parent_path(), plan.is_outdated));
  return plan;
}

}  // namespace ubench
