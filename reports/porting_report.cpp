#include "reports/porting_report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "reports/answer/remarks.hpp"
#include "reports/launch_text.hpp"
#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "ubench/base/document.hpp"

namespace ubench {
namespace {

std::optional<double> ported_slowdown(const Porting& porting, const PortedLaunch& launch) {
  if (!launch.there.prediction) return std::nullopt;
  return launch.there.time_us / porting.devices[launch.to].best().time_us;
}

std::set<std::string> porting_warnings(const Porting& porting) {
  std::set<std::string> all;
  for (const DeviceAnswer& device : porting.devices) {
    for (const auto* some : {&device.warnings, &device.model_warnings})
      std::ranges::move(texts_of(*some), std::inserter(all, all.end()));
  }
  return all;
}

}  // namespace

std::string porting_text(const Porting& porting) {
  const Kernel& kernel = porting.devices.front().problem->kernel();
  const auto best_on = [&](const DeviceAnswer& device) {
    return to_string(config_of(device.best()), kernel.block_rank());
  };
  std::string text;
  for (const std::string& warning : porting_warnings(porting)) text += paragraph("Warning: " + warning);
  Table table{
      {{kernel.name}, {"best block"}, {"time", Align::right}, {}, {"speed", Align::right}, {"limiter"}}};
  for (const DeviceAnswer& device : porting.devices) {
    table.rows.push_back({device.label, best_on(device), format_time(device.best().time_us),
                          std::string(provenance_of(device)),
                          format_ratio(porting.devices.front().best().time_us / device.best().time_us),
                          device.best().prediction.value().limiter});
  }
  text += to_text(table) + '\n';
  for (const PortedLaunch& launch : porting.launches) {
    const std::optional<double> slowdown = ported_slowdown(porting, launch);
    const std::string subject =
        fmt::format("* From {} to {}: {}", porting.devices[launch.from].label,
                    porting.devices[launch.to].label, best_on(porting.devices[launch.from]));
    text +=
        paragraph(!slowdown ? fmt::format("{} cannot be kept: {}. Use {}.", subject, why(launch.there),
                                          best_on(porting.devices[launch.to]))
                  : *slowdown <= 1 + kTieMargin
                      ? subject + " can stay."
                      : fmt::format("{} takes {} longer than {}: {}.", subject, format_percent(*slowdown - 1),
                                    best_on(porting.devices[launch.to]), why(launch.there)));
  }
  return text;
}

std::string porting_json(const Porting& porting) {
  Json json = {{"kernel", porting.devices.front().problem->kernel().name},
               {"warnings", porting_warnings(porting)}};
  for (const DeviceAnswer& device : porting.devices) {
    const Prediction& best = device.best().prediction.value();
    Json launch = launch_json(config_of(best), best.grid, best.shared_bytes);
    launch.update({{"time_us", rounded(best.time_us, 5)}, {"limiter", best.limiter}});
    json["devices"].push_back(
        {{"model", device.label}, {"provenance", std::string(provenance_of(device))}, {"best", launch}});
  }
  for (const PortedLaunch& launch : porting.launches) {
    json["ports"].push_back({{"from", porting.devices[launch.from].label},
                             {"to", porting.devices[launch.to].label},
                             {"block", launch.there.block},
                             {"slowdown", number_or_null(ported_slowdown(porting, launch), 4)},
                             {"reason", why(launch.there)}});
  }
  return to_text(json);
}

}  // namespace ubench
