// From a program to a plan that is specialised and changes how launches follow one another, with made-up
// times.

#include "reports/program/program_report.hpp"
#include "test/capture/interpreted_runner.hpp"
#include "test/capture/programs.hpp"

namespace ubench::test {
namespace {

using MadeUpTimes = std::function<double(double, const Variant&, TimingMode)>;

TunedProgram tuned_with(const Workplace& shell, const std::string& name, const MadeUpTimes& timing,
                        double host_us = 0) {
  REQUIRE(shell("ubench capture -o out -- programs " + name).status == 0);
  ProgramProfile profile = load_profile(shell.path() / "out");
  profile.kernels.at(0).group.history.host_us = host_us;
  const auto runners = [&](const KernelJob& job) -> RigFactory {
    return [job, timing](Pulse& pulse) {
      auto runner = std::make_unique<InterpretedRunner>(job, "", pulse);
      runner->adjust = timing;
      return runner;
    };
  };
  return tune_program(std::move(profile), {.runners = runners,
                                           .device = mock_device(),
                                           .model = load_model("h100"),
                                           .most_shapes = 4,
                                           .budget_s = 1000});
}

double with_gaps(double time_us, const Variant& variant, TimingMode mode) {
  if (mode.launches == 1) return time_us;
  return time_us * (variant.alternates ? 0.9 : 1) - (variant.overlaps ? 1.2 : 0);
}

TEST_CASE("A plan has the specialised variant, then the general one, and then overlap alone") {
  const Workplace shell;
  const TunedProgram program =
      tuned_with(shell, "phases", [](double, const Variant& variant, TimingMode mode) {
        const double time_us =
            50 * (variant.specialised ? 0.5 : 1) * (variant.coarsening == Coarsening::adjacent ? 0.8 : 1);
        return with_gaps(time_us, variant, mode);
      });
  const std::vector<PlanEntry> entries = program.plan().entries;
  REQUIRE(entries.size() == 3);
  CHECK(to_string(entries[0].variant).ends_with("specialised alternating overlapped"));
  CHECK(entries[0].gain == Approx(1 / (0.5 * 0.8 * 0.9)));
  CHECK(entries[0].other_sizes.size() == 1);
  CHECK_FALSE(entries[1].variant.specialised);
  CHECK(entries[2].only_overlaps());
  CHECK(program.gaps_saved_s() == Approx(79 * 1.2e-6));
  CHECK_FALSE(program.host_limit());
  const Json json = tuned_program_json(program);
  CHECK_THAT(json["kernels"][0]["source_change"]["edit"]["text"].get<std::string>(),
             contains("template parameters"));
  CHECK_THAT(tuned_program_text(program, "out/plan.json"), contains("Overlap saves"));

  save_plan_code(program.plan(), shell.path() / "out");
  write_file(shell.path() / "out/plan.json", to_text(json));
  CHECK(launch_plan_json(load_plan(shell.path() / "out/plan.json"))["entries"] == json["entries"]);
}

TEST_CASE("A kernel that has nothing else to gain is overlapped, and a slow host is named") {
  const Workplace shell;
  const auto timing = [](double, const Variant& variant, TimingMode mode) {
    return with_gaps(3.2, variant, mode);
  };
  const TunedProgram program = tuned_with(shell, "chain", timing, 5);
  REQUIRE(program.plan().entries.size() == 1);
  CHECK(program.plan().entries[0].only_overlaps());
  CHECK(program.kernel_gain() == 1);
  CHECK(tuned_program_json(program)["host_limit"]["predicted_graph_gain"] == 2.5);
  CHECK_THAT(tuned_program_text(program, "out/plan.json"), contains("The host is the limit"));
}

TEST_CASE("Launches in a graph get no change between launches") {
  const Workplace shell;
  const auto timing = [](double, const Variant& variant, TimingMode mode) {
    return with_gaps(50, variant, mode);
  };
  CHECK(tuned_with(shell, "built_graph", timing).plan().entries.empty());
}

}  // namespace
}  // namespace ubench::test
