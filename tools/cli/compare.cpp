#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "reports/comparison.hpp"
#include "reports/page.hpp"
#include "reports/porting_report.hpp"
#include "reports/result_json.hpp"
#include "tools/cli/kernel_flags.hpp"
#include "tools/cli/output_file.hpp"
#include "tools/cli/report_flags.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench {
namespace {

class Compare : public Command {
 public:
  std::vector<Option> options() override {
    return flags_.after(
        {{"models", "MODEL", &models_, "Two or more model files or bundled ids; the first is the baseline",
          true},
         {"--fail-over", "PERCENT", &fail_over_,
          "Exit with 1 if a probe takes this much longer than on the baseline, beyond noise"},
         {"--all", "", &is_whole_, "Every limit, ceiling and probe"},
         {"--kernel", "JOB", &job_,
          "In place of the probes, a job file or a capture: what porting its launch costs, and why"}});
  }

  int run() override {
    if (models_.size() < 2) throw InputError("compare needs two or more models; `ubench report` takes one");
    if (job_) return port_kernel();
    const std::optional<double> percent = threshold();
    const std::vector<DeviceTimes> devices = flags_.load(models_);
    const auto regressions = percent ? find_regressions(devices, *percent) : std::vector<Regression>();
    const DeviceComparison comparison = compare_devices(devices);
    if (flags_.html) write_output_file(*flags_.html, page_html(comparison));
    if (json) {
      Json result = comparison_json(comparison);
      if (percent) result["regressions"] = regressions_json(devices, regressions);
      print(to_text(result));
    } else {
      print(is_whole_ || !flags_.probes.empty() ? comparison_text(comparison)
                                                : comparison_overview(comparison));
      print(percent ? regressions_text(devices, regressions, *percent) : "");
    }
    return regressions.empty() ? 0 : 1;
  }

 private:
  int port_kernel() const {
    if (fail_over_ || is_whole_ || flags_.html || !flags_.sweeps.empty() || !flags_.probes.empty())
      throw InputError("--kernel takes no other flag than --json");
    if (!job_->ends_with(".json") && !job_->ends_with(".capture"))
      throw InputError("--kernel takes a job file or a capture; `ubench kernels FILE` starts a job");
    const KernelJob job = KernelFlags{.file = *job_}.job();
    std::deque<Model> models;
    std::vector<Question> questions;
    questions.reserve(models_.size());
    for (const std::string& name : models_)
      questions.emplace_back(question_for(models.emplace_back(load_model(name)), job)).label = name;
    print((json ? porting_json : porting_text)(port_launches(questions)));
    return 0;
  }

  std::optional<double> threshold() const {
    if (!fail_over_) return std::nullopt;
    std::string_view text = *fail_over_;
    if (text.ends_with('%')) text.remove_suffix(1);
    const double percent = parse_number(text, "--fail-over");
    if (percent < 0) throw InputError(fmt::format("--fail-over must not be negative, and is {}", percent));
    return percent;
  }

  ReportFlags flags_;
  std::vector<std::string> models_;
  std::optional<std::string> fail_over_;
  std::optional<std::string> job_;
  bool is_whole_ = false;
};

const RegisterCommand<Compare> kCompare(
    100, "compare", "Set devices side by side: limits, speeds, best shapes and why they differ; needs no GPU",
    {"ubench compare h100 h200 --html compare.html", "ubench compare a100 h100 --kernel blur.json",
     "ubench compare before.model.json after.model.json --fail-over 5", "ubench compare node*/*.model.json"});

}  // namespace
}  // namespace ubench
