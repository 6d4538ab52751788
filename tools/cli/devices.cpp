#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "tools/cli/command.hpp"
#include "ubench/base/document.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

struct Attached {
  std::vector<DeviceInfo> devices;
  std::string missing_reason;
};

Attached find_attached() {
  try {
    return {attached_devices(), ""};
  } catch (const NoGpuError& failure) {
    return {{}, failure.what()};
  }
}

std::int64_t probes_timed(const Model& model) {
  return std::ranges::count_if(model.probes, &ProbeSummary::timed);
}

/// The most for any probe. Those that need many registers have fewer legal shapes.
int shapes_per_probe(const Model& model) {
  int most = 0;
  for (const ProbeSummary& probe : model.probes) most = std::max(most, probe.shapes_timed);
  return most;
}

std::string capability(const DeviceInfo& device) {
  return fmt::format("{}.{}", device.limits.compute_major, device.limits.compute_minor);
}

Json devices_json(const Attached& attached) {
  Json bundled = Json::array();
  for (const BundledModel& file : bundled_models()) {
    const Model model = load_model(file);
    Json entry = {{"id", file.id}, {"name", model.device.name}, {"provenance", to_string(model.provenance)}};
    if (model.run) {
      entry["probes"] = probes_timed(model);
      entry["shapes_per_probe"] = shapes_per_probe(model);
      entry["profile_wall_s"] = model.run->wall_s;
    }
    bundled.push_back(entry);
  }
  return {{"attached", attached.devices},
          {"attached_missing_reason", text_or_null(attached.missing_reason)},
          {"bundled", bundled}};
}

std::string attached_text(const Attached& attached) {
  if (attached.devices.empty()) return paragraph("No attached GPU: " + attached.missing_reason);
  Table table{
      {{"GPU"}, {"name"}, {"capability"}, {"SMs", Align::right}, {"memory", Align::right}, {"driver"}}};
  for (const DeviceInfo& device : attached.devices) {
    table.rows.push_back({std::to_string(table.rows.size()), device.name, capability(device),
                          format_count(device.limits.sm_count),
                          format_bytes(static_cast<double>(device.memory_bytes)), device.driver});
  }
  return to_text(table);
}

std::string bundled_text() {
  Table table{{{"bundled model"},
               {"name"},
               {"capability"},
               {"provenance"},
               {"probes", Align::right},
               {"shapes each", Align::right},
               {"profiled in", Align::right}}};
  for (const BundledModel& file : bundled_models()) {
    const Model model = load_model(file);
    std::vector<std::string> row{std::string(file.id), model.device.name, capability(model.device),
                                 std::string(to_string(model.provenance))};
    if (model.run) {
      row.insert(row.end(), {format_count(probes_timed(model)), format_count(shapes_per_probe(model)),
                             format_time(model.run->wall_s * 1e6)});
    }
    table.rows.push_back(row);
  }
  return table.rows.empty() ? "This build has no bundled models.\n" : to_text(table);
}

class Devices : public Command {
 public:
  std::vector<Option> options() override { return {}; }

  int run() override {
    const Attached attached = find_attached();
    fmt::print("{}",
               json ? to_text(devices_json(attached)) : attached_text(attached) + '\n' + bundled_text());
    return 0;
  }
};

const RegisterCommand<Devices> kDevices(20, "devices", "List attached GPUs and bundled models",
                                        {"ubench devices", "ubench devices --json"});

}  // namespace
}  // namespace ubench
