#include "tools/cli/report_flags.hpp"

#include "reports/page.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/compare/predicted_times.hpp"
#include "ubench/sweep/choose_probes.hpp"

namespace ubench {

std::vector<Option> ReportFlags::after(std::vector<Option> own) {
  own.insert(own.end(), {{"--html", "FILE", &html_, "Write a page of pictures that needs no network"},
                         {"--sweep", "FILE", &sweeps_,
                          "The sweep that a model was fitted to, if it is not beside the model"},
                         {"--probe", "NAME[:k=v,...]", &probes_, "Only this probe"}});
  return own;
}

std::vector<DeviceTimes> ReportFlags::load(const std::vector<std::string>& models) const {
  std::vector<DeviceTimes> devices = load_device_times(models, sweeps_);
  for (DeviceTimes& device : devices) {
    if (html_) require_output_file("--html", *html_, {device.source, device.sweep_file}, OutputKind::page);
    if (!device.estimated()) keep_named_probes(device.probes, probes_, &ProbeTimes::id);
  }
  estimate_probes(devices, probes_);
  // Each takes a second, and a fleet's cards have much the same.
  constexpr std::size_t kMostPredicted = 4;
  if (html_)
    std::ranges::for_each(std::span(devices).first(std::min(devices.size(), kMostPredicted)),
                          add_predictions);
  return devices;
}

void ReportFlags::write_page_if_wanted(const DeviceComparison& comparison) const {
  if (html_) write_output_file(*html_, page_html(comparison));
}

}  // namespace ubench
