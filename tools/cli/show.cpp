#include "reports/lessons.hpp"
#include "reports/model_summary.hpp"
#include "tools/cli/command.hpp"
#include "ubench/compare/predicted_times.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/model_file.hpp"

namespace ubench {
namespace {

class Show : public Command {
 public:
  std::vector<Option> options() override {
    return {{"model", "MODEL", &model_, "A model file, or a bundled id from `ubench devices`", true},
            {"--all", "", &is_whole_, "Every figure by its key, and each probe against each baseline"}};
  }

  int run() override {
    DeviceTimes device = device_times(load_model(model_));
    if (json || is_whole_) {
      print(json ? model_to_text(device.model) : model_summary(device.model));
      return 0;
    }
    estimate_probes({&device, 1}, lesson_probes());
    print(model_overview(device));
    return 0;
  }

 private:
  std::string model_;
  bool is_whole_ = false;
};

const RegisterCommand<Show> kShow(70, "show",
                                  "What a model teaches about its GPU; with --json, the model itself",
                                  {"ubench show h100", "ubench show my.model.json --json"});

}  // namespace
}  // namespace ubench
