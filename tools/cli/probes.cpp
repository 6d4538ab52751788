#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/table.hpp"
#include "tools/cli/command.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench {
namespace {

Json parameter_json(const ProbeParameter& parameter) {
  Json json = {{"name", parameter.name}, {"defaults", parameter.defaults}};
  if (parameter.choices.empty()) {
    json["range"] = {parameter.low, parameter.high};
  } else {
    json["choices"] = parameter.choices;
  }
  return json;
}

Json probes_json() {
  Json probes = Json::array();
  for (const Probe* probe : registered_probes()) {
    probes.push_back({{"name", probe->name},
                      {"isolates", probe->isolates},
                      {"parameters", map_to_vector(probe->parameters, parameter_json)},
                      {"default_instances", map_to_vector(default_instances(*probe), &ProbeInstance::id)}});
  }
  return {{"probes", probes}};
}

std::string parameter_text(const ProbeParameter& parameter) {
  const std::string allowed = parameter.choices.empty()
                                  ? fmt::format("{} to {}", parameter.low, parameter.high)
                                  : fmt::format("{}", fmt::join(parameter.choices, ", "));
  return fmt::format("{}: {}; by default {}", parameter.name, allowed, fmt::join(parameter.defaults, ", "));
}

std::string probes_text() {
  Table table{{{"probe"}, {"what it isolates, and its parameters"}}};
  std::size_t instances = 0;
  for (const Probe* probe : registered_probes()) {
    instances += default_instances(*probe).size();
    table.rows.push_back({probe->name, probe->isolates});
    for (const ProbeParameter& parameter : probe->parameters)
      table.rows.push_back({"", "· " + parameter_text(parameter)});
    for (const std::string& settings : probe->extra_instances)
      table.rows.push_back({"", "· also by default: " + settings});
  }
  return to_text(table) + '\n' +
         paragraph(
             fmt::format(
                 "The default set has {} instances. Pick one with `ubench profile --probe NAME:k=v,...`. "
                 "Every probe also takes carveout, the percentage of L1 to give to shared memory.",
                 instances),
             0);
}

class Probes : public Command {
 public:
  std::vector<Option> options() override { return {}; }

  int run() override {
    fmt::print("{}", json ? to_text(probes_json()) : probes_text());
    return 0;
  }
};

const RegisterCommand<Probes> kProbes(30, "probes", "List the probes, what each isolates and its parameters",
                                      {"ubench probes", "ubench probes --json"});

}  // namespace
}  // namespace ubench
