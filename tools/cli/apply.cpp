#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/program/applied.hpp"
#include "tools/cli/program_flags.hpp"

namespace ubench {
namespace {

class ApplyCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"plan", "PLAN", &plan_, "The plan.json that `ubench tune -- PROGRAM` wrote, or its folder", true},
        {"--time", "", &is_timed_, "Also time each kernel, as `capture` does, which slows launches"},
        {"--graphs", "", &names_graphs_, "Has no effect: launches in graphs always change"}};
  }
  std::vector<std::string>* program() override { return &command_; }

  int run() override {
    const ProgramCall call = program_call(command_, json);
    const std::filesystem::path path = std::filesystem::is_directory(plan_) ? plan_ + "/plan.json" : plan_;
    const Plan plan = load_plan(path);
    const bool changes_nothing = plan.entries.empty() || plan.is_outdated;
    ProgramProfile run =
        changes_nothing && !is_timed_ ? run_alone(call) : apply_plan(call, plan, path, is_timed_);
    if (plan.is_outdated) run.warnings.push_back(outdated_plan_warning(path));
    // The report goes to stderr, so that a pipeline gets only the program's output.
    fmt::print(json ? stdout : stderr, "{}",
               json ? to_text(applied_json(run, plan)) : applied_text(run, plan));
    return exit_as(run.exit);
  }

 private:
  std::string plan_;
  bool is_timed_ = false;
  bool names_graphs_ = false;
  std::vector<std::string> command_;
};

const RegisterCommand<ApplyCommand> kApply(94, "apply",
                                           "Run the program after `--` with a plan's faster launches",
                                           {"ubench apply app.ubench/plan.json -- ./app 4096"});

}  // namespace
}  // namespace ubench
