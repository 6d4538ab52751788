#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "reports/comparison.hpp"
#include "reports/page.hpp"
#include "reports/porting_report.hpp"
#include "reports/program/forecast_report.hpp"
#include "reports/result_json.hpp"
#include "tools/cli/kernel_flags.hpp"
#include "tools/cli/output_file.hpp"
#include "tools/cli/report_flags.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/program/retarget.hpp"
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
         {"--all", "", &is_whole_, "Every limit, ceiling and probe; with --program, every kernel"},
         {"--kernel", "JOB", &job_,
          "In place of the probes, a job file or a capture: what porting its launch costs, and why"},
         {"--program", "DIR", &program_,
          "In place of the probes, a folder from `ubench capture`: its kernels' times on each device"}});
  }

  int run() override {
    if (models_.size() < 2) throw InputError("compare needs two or more models; `ubench report` takes one");
    if (job_) return port_kernel();
    if (program_) return predict_program();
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
  bool has_probe_flags() const {
    return fail_over_ || flags_.html || !flags_.sweeps.empty() || !flags_.probes.empty();
  }

  int predict_program() const {
    if (has_probe_flags()) throw InputError("--program takes no other flags than --all and --json");
    if (!std::filesystem::is_directory(*program_))
      throw InputError(
          fmt::format("--program: {} is not a folder. `ubench capture -- PROGRAM` makes one{}", *program_,
                      program_->ends_with(".capture") ? ", and --kernel takes one capture" : ""));
    const std::vector<Model> models =
        map_to_vector(models_, [](const std::string& name) { return load_model(name); });
    const ProgramForecast forecast = forecast_program(load_profile(*program_), models, labels_for(models_));
    print(json ? to_text(forecast_json(forecast)) : forecast_text(forecast, is_whole_));
    return 0;
  }

  /// A capture's code is built for one GPU, and may have to be assembled as for another.
  static Question question_on(const Model& model, const std::string& label, KernelJob job) try {
    const std::optional<std::string> target = retarget_capture(job, model.device);
    Question question = question_for(model, job);
    question.label = label;
    if (target) question.model_warnings.emplace_back(Code::other, rebuild_sentence(*target, label));
    return question;
  } catch (const CodeNeedsOtherGpu& failure) {
    throw InputError(fmt::format("the kernel cannot run on {}: {}", label, failure.what()));
  }

  int port_kernel() const {
    if (has_probe_flags() || is_whole_ || program_)
      throw InputError("--kernel takes no other flag than --json");
    if (!job_->ends_with(".json") && !job_->ends_with(".capture"))
      throw InputError("--kernel takes a job file or a capture; `ubench kernels FILE` starts a job");
    const KernelJob job = KernelFlags{.file = *job_}.job();
    std::deque<Model> models;
    std::vector<Question> questions;
    questions.reserve(models_.size());
    for (const std::string& name : models_)
      questions.push_back(question_on(models.emplace_back(load_model(name)), name, job));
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
  std::optional<std::string> program_;
  bool is_whole_ = false;
};

const RegisterCommand<Compare> kCompare(
    100, "compare", "Set devices side by side: limits, speeds, best shapes and why they differ; needs no GPU",
    {"ubench compare h100 h200 --html compare.html", "ubench compare a100 h100 --kernel blur.json",
     "ubench compare h100 h200 --program app.ubench",
     "ubench compare before.model.json after.model.json --fail-over 5", "ubench compare node*/*.model.json"});

}  // namespace
}  // namespace ubench
