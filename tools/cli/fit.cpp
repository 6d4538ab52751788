#include "ubench/model/fit.hpp"

#include <fmt/core.h>

#include "reports/model_summary.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/base/error.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench {
namespace {

Model fit_file(const std::string& path) {
  const SweepReader sweep(path);
  // Read it all first, so that a damaged file is reported before any fitting.
  sweep.for_each_kernel([](const KernelSweep&) {});
  try {
    return fit_model(SweptProbes(sweep));
  } catch (const InputError& failure) {
    throw InputError(fmt::format("{}: {}", path, failure.what()));
  }
}

class Fit : public Command {
 public:
  std::vector<Option> options() override {
    return {{"sweep", "SWEEP", &sweep_,
             "A *.sweep.json from `ubench profile`, or the id of a bundled measured model", true},
            {"-o,--output", "FILE", &output_, "Where to write the model", true}};
  }

  int run() override {
    const std::string file = find_sweep(sweep_);
    require_output_file("-o", output_, {file}, OutputKind::model);
    const Model model = fit_file(file);
    write_output_file(output_, model_to_text(model));
    fmt::print("{}", json ? model_to_text(model) : model_overview(device_times(model)));
    return 0;
  }

 private:
  std::string sweep_;
  std::string output_;
};

const RegisterCommand<Fit> kFit(60, "fit", "Make a model from a sweep; needs no GPU",
                                {"ubench fit my.sweep.json -o my.model.json"});

}  // namespace
}  // namespace ubench
