#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/findings.hpp"
#include "reports/page.hpp"
#include "reports/result_json.hpp"
#include "reports/shape_grid.hpp"
#include "reports/table.hpp"
#include "tools/cli/output_file.hpp"
#include "tools/cli/report_flags.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

class Report : public Command {
 public:
  std::vector<Option> options() override {
    return flags_.after(
        {{"model", "MODEL", &model_, "A model file, or a bundled id from `ubench devices`", true},
         {"--z", "N", &z_, "The block's z in the terminal's tables (default: the best shape's)"}});
  }

  int run() override {
    const std::optional<int> z = depth();
    const std::vector<DeviceTimes> devices = flags_.load({model_});
    if (flags_.html) write_output_file(*flags_.html, page_html(compare_devices(devices)));
    const DeviceTimes& device = devices.front();
    if (json) {
      fmt::print("{}", to_text(report_json(device)));
      return 0;
    }
    fmt::print("{}\n{}{}", paragraph(description_of(device)), findings_text(device_findings(device)),
               caveats_text(devices));
    if (flags_.html) return 0;
    for (const ProbeTimes& probe : device.probes)
      fmt::print("\n{}", shape_grid(probe, device.model.provenance, z, stdout_takes_colour()));
    return 0;
  }

 private:
  std::optional<int> depth() const {
    if (!z_) return std::nullopt;
    if (json || flags_.html)
      throw InputError("--z is for the terminal's tables, which --html and --json leave out");
    return parse_integer(*z_, "--z", 1, DeviceLimits().max_block.z);
  }

  ReportFlags flags_;
  std::string model_;
  std::optional<std::string> z_;
};

const RegisterCommand<Report> kReport(
    110, "report", "What to launch on a device, with a table or a picture of every probe; needs no GPU",
    {"ubench report h100 --html h100.html", "ubench report h100 --probe stencil3d --z 1"});

}  // namespace
}  // namespace ubench
