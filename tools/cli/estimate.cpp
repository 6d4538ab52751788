#include <fmt/core.h>

#include "reports/model_summary.hpp"
#include "reports/table.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/model/estimate.hpp"
#include "ubench/model/model_file.hpp"

namespace ubench {
namespace {

/// A paragraph for each source.
std::string sources_text(const std::vector<DescribedFigure>& figures) {
  std::string text;
  std::vector<std::string> run;
  for (std::size_t at = 0; at < figures.size(); ++at) {
    run.push_back(figures[at].name + "=" + figures[at].value);
    if (at + 1 < figures.size() && figures[at + 1].source == figures[at].source) continue;
    text += paragraph(fmt::format("* {}: {}", figures[at].source, join(run, " ")));
    run.clear();
  }
  return text;
}

class EstimateCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"spec", "SPEC", &spec_, "A device's description or a model, as a file or a bundled id", true},
            {"-o,--output", "MODEL", &output_, "Where to write the model"},
            {"--set", "FIGURE=VALUE", &changes_, "What if this figure were different"}};
  }

  int run() override {
    if (output_) require_output_file("-o", *output_, {spec_}, OutputKind::model);
    const Estimate estimate = estimate_named(spec_, changes_);
    const std::string document = model_to_text(estimate.model);
    if (output_) write_output_file(*output_, document);
    fmt::print("{}", json ? document : model_summary(estimate.model) + '\n' + sources_text(estimate.figures));
    return 0;
  }

 private:
  std::string spec_;
  std::optional<std::string> output_;
  std::vector<std::string> changes_;
};

const RegisterCommand<EstimateCommand> kEstimate(
    65, "estimate", "Make an estimated model from a description, or from another model; needs no GPU",
    {"ubench estimate my.device.json -o my.model.json",
     "ubench estimate h100 --set sm_count=114 --set dram_gb_s=2000 -o pcie.model.json",
     "ubench estimate gtx480 --set l1_bytes=49152 -o big_l1.model.json"});

}  // namespace
}  // namespace ubench
