// From a program to a plan and back, on the mock driver. Replays run in the interpreter, with made-up times.

#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "test/capture/interpreted_runner.hpp"
#include "test/capture/programs.hpp"
#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/paths.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench::test {
namespace {

/// Tunes what is in out/, and saves the plan there.
TunedProgram tune_captures(const Workplace& shell, VariantScope variants = VariantScope::automatic,
                           const std::string& ptx = {}, bool accepts_tested = false,
                           std::optional<double> tolerance = {}, double trial_cost_us = 0) {
  static const Model model = load_model("h100");
  const auto runners = [&](const KernelJob& job) -> RigFactory {
    return [job, ptx](Pulse& pulse) { return std::make_unique<InterpretedRunner>(job, ptx, pulse); };
  };
  const std::filesystem::path folder = shell.path() / "out";
  TunedProgram program = tune_program(load_profile(folder), {.runners = runners,
                                                             .device = mock_device(),
                                                             .model = model,
                                                             .most_shapes = 8,
                                                             .variants = variants,
                                                             .tolerance = tolerance,
                                                             .budget_s = 1000,
                                                             .accepts_tested = accepts_tested,
                                                             .trial_cost_us = trial_cost_us});
  save_plan_code(program.plan(), folder);
  write_file(folder / "plan.json", to_text(tuned_program_json(program)));
  return program;
}

TunedProgram tuned_in(const Workplace& shell, const std::string& name,
                      VariantScope variants = VariantScope::automatic) {
  REQUIRE(shell("ubench capture -o out -- programs " + name).status == 0);
  return tune_captures(shell, variants);
}

TEST_CASE("A program is tuned, and runs faster with the same results") {
  const Workplace shell;
  const VariantScope scope = GENERATE(VariantScope::none, VariantScope::automatic);
  const TunedProgram program = tuned_in(shell, "steps", scope);
  REQUIRE(program.plan().entries.size() == 1);
  const BetterLaunch& better = program.kernels[0].better.value();
  CHECK(better.entry.gain > 3);
  CHECK(better.verdict.proof->is_bit_exact);
  CHECK(better.entry.conditions == better.verdict.proof->assumes);
  CHECK(better.coverage == 1);
  CHECK(better.config.settings.variant.empty() == (scope == VariantScope::none));

  const Json report = shell.applied("steps");
  // The last four are of another size, at which two are timed as they are.
  CHECK(report["entries"][0]["changed"] == 42);
  CHECK(report["entries"][0]["compared"] == 2);

  const ProcessResult plain = shell("ubench apply out -- programs steps");
  CHECK(plain.out == shell("programs steps").out);
  CHECK_THAT(plain.err, contains("ubench changed 42 launches"));
  CHECK_THAT(tuned_program_text(program, "out/plan.json"),
             contains("<<<63, 64>>>") && contains("bit for bit") && contains("predicted from the replays") &&
                 contains("ubench apply out/plan.json -- programs steps"));
}

/// Its counters find no unit busy.
class IdleCounters : public InterpretedRunner {
 public:
  using InterpretedRunner::InterpretedRunner;

  CounterBatch count_configs(std::span<const Config> /*configs*/, std::span<const Metric> metrics) override {
    CounterBatch batch;
    batch.values.resize(1);
    for (const Metric& metric : metrics) batch.values[0].push_back(metric.key == "duration_ns" ? 70e3 : 1);
    return batch;
  }
};

TEST_CASE("A kernel that has counters is not given the model's limiter") {
  const Workplace shell;
  CHECK_THAT(why_text(tuned_in(shell, "steps", VariantScope::none).kernels.at(0)),
             contains("By the model, it is limited by"));
  const auto runners = [](const KernelJob& job) -> RigFactory {
    return [job](Pulse& pulse) { return std::make_unique<IdleCounters>(job, "", pulse); };
  };
  const Model model = load_model("h100");
  const TunedProgram program =
      tune_program(load_profile(shell.path() / "out"), {.runners = runners,
                                                        .device = mock_device(),
                                                        .model = model,
                                                        .most_shapes = 8,
                                                        .variants = VariantScope::none,
                                                        .budget_s = 1000});
  CHECK_THAT(tuned_program_text(program, "plan.json"), contains("no unit over"));
  CHECK_THAT(why_text(program.kernels.at(0)),
             contains("Your block 64 takes") && !contains("it is limited by"));
}

TEST_CASE("The gain that is promised is the one that apply measures") {
  const Workplace shell;
  const TunedProgram program = tuned_in(shell, "arena", VariantScope::none);
  const double applied_us = shell.json("ubench apply --json --time out -- programs arena")["gpu_time_us"];
  CHECK(program.profile.gpu_time_us / applied_us == Approx(program.kernel_gain()).epsilon(0.01));
}

TEST_CASE("Programs that are built to fool it do not") {
  const std::string name = GENERATE(from_range(kFoolingPrograms));
  INFO(name);
  const Workplace shell;
  // A variant is right by construction, and would hide a wrong block by beating it.
  const TunedProgram program = tuned_in(shell, name, VariantScope::none);
  const Json report = shell.applied(name, "PROGRAM_GOES_ON=1");
  const TunedKernel& tuned = program.kernels.at(0);
  const std::string why = why_text(tuned);
  INFO(why);
  if (name == "already_right" || name == "zeros_first" || name == "crashes_elsewhere" ||
      name == "rare_branch") {
    CHECK(tuned.was_timed);
    CHECK(!tuned.better);
    CHECK_THAT(gain_sentence(program), contains("Nothing to gain, because"));
  } else if (name == "masked_index" || name == "writes_variable") {
    CHECK(tuned.was_timed);
    CHECK(!tuned.better);
  } else {
    const auto launches = static_cast<double>(tuned.kernel.group.launches);
    const double changed = report["entries"].at(0)["changed"];
    CHECK(changed >= 0.75 * launches);
    if (name == "size_changes" || name == "size_always_changes")
      CHECK(tuned.better.value().coverage == Approx(changed / launches));
  }
}

TEST_CASE("A later input gives the program's own results, and what can rightly gain does") {
  const std::string name = GENERATE(from_range(kProgramsWithLaterInput));
  const VariantScope scope = GENERATE(VariantScope::none, VariantScope::automatic);
  const Workplace shell;
  const TunedProgram program = tuned_in(shell, name, scope);
  INFO(name << ": " << why_text(program.kernels.at(0)));
  CHECK(program.kernels[0].was_timed);
  const Json report = shell.applied(name, "PROGRAM_GOES_ON=1");
  if (name == "namespaced" || name == "unset_table" || name == "one_based" || name == "graph_memory" ||
      name == "constant_writes" || (name == "point_source" && scope != VariantScope::none)) {
    REQUIRE(!report["entries"].empty());
    CHECK(report["entries"][0]["changed"] > 0);
  }
}

TEST_CASE("A plan reorders a sum only with a tolerance, though the captured bits are equal") {
  const Workplace shell;
  const TunedProgram exact = tuned_in(shell, "float_sum", VariantScope::none);
  CHECK(exact.plan().entries.empty());
  CHECK_THAT(why_text(exact.kernels.at(0)), contains("only with --tolerance"));
  const TunedKernel loose = tune_captures(shell, VariantScope::none, {}, false, 1e-4).kernels.at(0);
  CHECK(!loose.better.value().verdict.proof->is_bit_exact);
}

TEST_CASE("A launch that is only tested is listed, and is taken only if that is accepted") {
  const Workplace shell;
  const TunedProgram careful = tuned_in(shell, "rare_branch", VariantScope::none);
  CHECK(careful.plan().entries.empty());
  CHECK(tuned_program_json(careful)["kernels"][0]["worth_tuning"].at(0)["verdict"] == "tested");
  CHECK_THAT(why_text(careful.kernels.at(0)), contains("--accept tested"));
  const TunedProgram bold = tune_captures(shell, VariantScope::none, {}, true);
  CHECK(tuned_program_json(bold)["kernels"][0]["better"]["verdict"] == "tested");
  CHECK(bold.plan().entries.at(0).conditions == Conditions{assume::InRange{{2, "", 0, 4}, 4096, 4096}});
}

TEST_CASE("A folder of version 1 is tuned again") {
  const Workplace shell;
  std::filesystem::copy(source_dir() / "test/capture/files/version1", shell.path() / "out",
                        std::filesystem::copy_options::recursive);
  require_own_run_file(shell.path() / "out");
  require_own_tuning_files(shell.path() / "out");
  CHECK(tune_captures(shell).plan().entries.size() == 1);
  CHECK(!load_plan(shell.path() / "out/plan.json").is_outdated);
}

TEST_CASE("A variant of the program's own launch serves a kernel that is tied to its block") {
  const std::string name = GENERATE("masked_index", "already_right");
  INFO(name);
  const Workplace shell;
  const TunedProgram program = tuned_in(shell, name);
  const PlanEntry entry = program.plan().entries.at(0);
  CHECK(entry.conditions == program.kernels[0].better.value().verdict.proof->assumes);
  CHECK(!entry.cubin.empty());
  // The later run of the first has one more launch, with another divisor.
  CHECK(shell.applied(name, "PROGRAM_GOES_ON=1")["entries"][0]["unmatched"] == 0);
}

TEST_CASE("The variant of a kernel that uses a variable goes into the program's module") {
  const std::string name = GENERATE("size_in_constant", "constant_writes");
  const Workplace shell;
  const TunedProgram program = tuned_in(shell, name);
  INFO(why_text(program.kernels.at(0)));
  const Plan plan = program.plan();
  CHECK(plan.entries.at(0).cubin.empty());
  CHECK_THAT(plan.modules.at(0).ptx, contains(plan.entries[0].symbol + "(") && contains("literal_block"));
  CHECK(shell.applied(name, "PROGRAM_GOES_ON=1")["entries"][0]["changed"] >= 3);
}

TEST_CASE("A plan holds at other sizes, once a few launches are timed each way") {
  const Workplace shell;
  REQUIRE(tuned_in(shell, "steps").plan().entries.at(0).rule);
  const Json entry = shell.applied("steps 3")["entries"][0];
  CHECK(entry["unmatched"] == 0);
  CHECK(entry["compared"] == 6);
  CHECK(entry["changed"] == 38);
}

TEST_CASE("Launches are changed on threads, in graphs, and through each launch function") {
  const auto [name, changed] =
      GENERATE(table<std::string, int>({{"threads", 15}, {"extended", 3}, {"graph", 1}, {"driver", 3}}));
  INFO(name);
  const Workplace shell;
  tuned_in(shell, name);
  CHECK(shell.applied(name)["entries"].at(0)["changed"] == changed);
}

TEST_CASE("A plan's code is loaded before any kernel runs, as it might wait for one") {
  const Workplace shell;
  REQUIRE(!tuned_in(shell, "steps").plan().entries.at(0).cubin.empty());
  CHECK(shell.applied("steps", "MOCK_CUDA=late_loads_fail")["entries"][0]["changed"] == 42);
}

TEST_CASE("A graph that is updated from itself keeps its changes") {
  const Workplace shell;
  tuned_in(shell, "graph", VariantScope::none);
  CHECK(shell.applied("graph", "PROGRAM_GOES_ON=1")["entries"].at(0)["changed"] == 2);
}

TEST_CASE("Without PTX nothing is proved, and only a limit on resident blocks can be accepted") {
  const Workplace shell;
  shell("ubench capture -o out -- programs driver 4");
  std::string ptx;
  for (const std::filesystem::path& file : shell.files(".capture")) {
    Capture capture = load_capture(file);
    ptx = std::exchange(capture.ptx, {});
    save_capture(
        capture,
        [&](std::uint64_t, std::span<std::byte> into) {
          std::ranges::copy(capture.memory.at(0).given_bytes(), into.begin());
        },
        file);
  }
  const TunedProgram untuned = tune_captures(shell, VariantScope::automatic, ptx);
  CHECK_THAT(gain_sentence(untuned), contains("No kernel could be tuned"));
  CHECK_THAT(why_text(untuned.kernels.at(0)),
             contains("NVCC_APPEND_FLAGS='-gencode arch=compute_90,code=compute_90'"));
  const TunedProgram program = tune_captures(shell, VariantScope::automatic, ptx, true);
  INFO(why_text(program.kernels.at(0)));
  const PlanEntry entry = program.plan().entries.at(0);
  CHECK(entry.launch.block == entry.key.shape.block);
  CHECK(entry.launch.grid == entry.key.shape.grid);
  CHECK(entry.cubin.empty());
  CHECK(entry.carveout_percent);
  // It prints its occupancy, which the carve-out would change.
  CHECK(entry.needs_trial);
  const Json use = shell.applied("driver 4")["entries"][0];
  CHECK(use["changed"] == 2);
  CHECK(use["compared"] == 1);
  CHECK_THAT(shell("ubench recommend --model h100 out/*/*launch1.capture").err, contains("has no PTX"));

  const TunedProgram too_short = tune_captures(shell, VariantScope::automatic, ptx, true, {}, 1e9);
  CHECK(too_short.plan().entries.empty());
  CHECK_THAT(why_text(too_short.kernels.at(0)), contains("less than it costs `apply` to time it"));
}

TEST_CASE("A run that is too short to pay for apply is told so") {
  const Workplace shell;
  TunedProgram program = tuned_in(shell, "steps", VariantScope::none);
  const auto text_at = [&](double seconds) {
    program.profile.capture_s = 0;
    program.profile.wall_s = seconds;
    program.profile.gpu_time_us = 1e6 * seconds;
    return gain_sentence(program);
  };
  CHECK_THAT(text_at(0.005), contains("saves less than"));
  CHECK_THAT(text_at(20), !contains("saves less than"));
}

TEST_CASE("A part of an allocation is tuned, unless the kernel reaches past it") {
  const Workplace shell;
  shell("ubench capture -o out --max-bytes 2M -- programs arena");
  CHECK(tune_captures(shell, VariantScope::none).kernels.at(0).better);
  shell.applied("arena");
  const std::filesystem::path file = shell.files("launch2.capture").at(0);
  Capture capture = load_capture(file);
  capture.memory.at(0).bytes = (1 << 16) + 8000;
  save_capture(
      capture, [](std::uint64_t, std::span<std::byte> into) { std::ranges::fill(into, std::byte{1}); }, file);
  CHECK(tune_captures(shell).kernels.at(0).obstacle == Diagnostic(Obstacle::capture_is_partial));
  std::filesystem::resize_file(file, 1000);
  CHECK_THAT(to_string(tune_captures(shell).kernels.at(0).obstacle.value()), contains("cut short"));
}

TEST_CASE("Whatever a plan does not match, or the driver does not take, runs untouched") {
  const Workplace shell;
  const TunedProgram program = tuned_in(shell, "arena", VariantScope::none);
  REQUIRE(program.plan().entries.at(0).launch.block.threads() > 256);

  const Json refused = shell.applied("arena", "MOCK_CUDA=small_blocks");
  CHECK(refused["entries"][0]["changed"] == 0);
  CHECK_THAT(refused["entries"][0]["failure"].dump(), contains("the driver refused"));

  const std::filesystem::path path = shell.path() / "out/plan.json";
  const std::string plan = read_file(path);
  for (const auto& [from, to, mismatch] :
       std::vector<Damage>{{"Mock GPU", "Another GPU", "device"},
                           {R"("code_hash": ")", R"("code_hash": "0)", "code"},
                           {R"("argument": 4)", R"("argument": 9)", "code"}}) {
    write_file(path, replaced(plan, from, to));
    const Json entry = shell.applied("arena")["entries"][0];
    CHECK(entry["changed"] == 0);
    CHECK(entry["mismatch"] == mismatch);
  }
}

TEST_CASE("A plan that changes nothing loads nothing into the program") {
  const Workplace shell;
  REQUIRE(tuned_in(shell, "crashes_elsewhere", VariantScope::none).plan().entries.empty());
  const ProcessResult run = shell("ubench apply out -- sh -c 'echo ${UBENCH_INJECTION:-alone}; exit 7'");
  CHECK(run.out == "alone\n");
  CHECK(run.status == 7);
  CHECK_THAT(run.err, contains("The plan changes no launch."));
}

TEST_CASE("A damaged plan is refused before the program runs") {
  const Workplace shell;
  tuned_in(shell, "already_right");
  const std::filesystem::path path = shell.path() / "out/plan.json";
  const std::string plan = read_file(path);
  for (const auto& [from, to, message] :
       std::vector<Damage>{{"ubench-plan", "ubench-sweep", "ubench-plan"},
                           {R"("format_version": 3)", R"("format_version": 4)", "version"},
                           {R"("block": [64,1,1])", R"("block": [64,64,1])", "block"},
                           {R"("code": "code/)", R"("code": "gone/)", "cannot read"}}) {
    write_file(path, replaced(plan, from, to));
    const ProcessResult result = shell("ubench apply out -- echo ran");
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, contains(message));
  }
  write_file(path, plan);
  write_file(shell.files(".cubin").at(0), "other code");
  CHECK_THAT(shell("ubench apply out -- echo ran").err, contains("is not the code that was tuned"));
}

TEST_CASE("A program's words and its kernels' names stay text") {
  const Workplace shell;
  TunedProgram program = tuned_in(shell, "arena", VariantScope::none);
  program.profile.command = {"./a b", "$(x)", "it's", "<script>\x1b[2J"};
  program.kernels[0].kernel.name = "k<img src=x>\x1b[2J";
  CHECK_THAT(tuned_program_html(program, "plan.json"),
             contains("k&#60;img") && !contains("<script") && !contains("<img") && !contains("\x1b"));
  CHECK_THAT(tuned_program_text(program, "plan.json"),
             contains(R"(-- './a b' '$(x)' 'it'\''s')") && !contains("\x1b"));
}

}  // namespace
}  // namespace ubench::test
