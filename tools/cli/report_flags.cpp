#include "tools/cli/report_flags.hpp"

#include "tools/cli/output_file.hpp"
#include "ubench/compare/predicted_times.hpp"
#include "ubench/sweep/choose_probes.hpp"

namespace ubench {

std::vector<Option> ReportFlags::after(std::vector<Option> own) {
  own.insert(own.end(), {{"--html", "FILE", &html, "Write a page of pictures that needs no network"},
                         {"--sweep", "FILE", &sweeps,
                          "The sweep that a model was fitted to, if it is not beside the model"},
                         {"--probe", "NAME[:k=v,...]", &probes, "Only this probe"}});
  return own;
}

std::vector<DeviceTimes> ReportFlags::load(const std::vector<std::string>& models) const {
  std::vector<DeviceTimes> devices = load_device_times(models, sweeps);
  for (DeviceTimes& device : devices) {
    if (html) require_output_file("--html", *html, {device.source, device.sweep_file}, OutputKind::page);
    if (!device.estimated()) keep_named_probes(device.probes, probes, &ProbeTimes::id);
  }
  estimate_probes(devices, probes);
  // Predictions take a second for each device, and differ little among a fleet's cards.
  constexpr std::size_t kMostPredicted = 4;
  if (html)
    std::ranges::for_each(std::span(devices).first(std::min(devices.size(), kMostPredicted)),
                          add_predictions);
  return devices;
}

}  // namespace ubench
