// `recommend` on captures from the mock driver, whose times are made up and far from the model's.

#include "test/capture/interpreted_runner.hpp"
#include "test/capture/programs.hpp"
#include "ubench/capture/capture_job.hpp"
#include "ubench/capture/process_log.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/search/predicted_times.hpp"

namespace ubench::test {
namespace {

/// Returns the second launch of the program's main kernel.
std::filesystem::path second_launch(const Workplace& shell, const std::string& program) {
  REQUIRE(shell("ubench capture -o out -- programs " + program).status == 0);
  return shell.files("launch2.capture").at(0);
}

Question anchored_question(const Model& model, const KernelJob& job) {
  Question question = question_for(model, job);
  anchor_on_capture(question);
  return question;
}

KernelJob with_few_shapes(const std::filesystem::path& capture, const std::string& shapes = "32,64,256") {
  KernelJob job = load_capture_job(capture);
  job.shapes = shapes;
  return job;
}

TEST_CASE("A capture's predictions are scaled to its time in the program, but for the launch's own cost") {
  const Workplace shell;
  const Model model = mock_gpu();
  const KernelJob job = with_few_shapes(second_launch(shell, "steps"), GENERATE("32,64,256", "32,256"));
  Question question = anchored_question(model, job);
  // The launches of the smaller grid are not counted.
  CHECK(question.anchor.value().launches == 40);
  const double measured_us = question.anchor.value().time_us;
  CHECK(measured_us == Approx(5 + 63 + 0.002 * 4000).epsilon(0.001));
  const Answer anchored = choose({&question, 1}, {&job});
  question.anchor.reset();
  const Answer plain = choose({&question, 1}, {&job});
  CHECK_FALSE(plain.devices[0].anchor);

  const Candidate& shipped = anchored.baselines.at(0);
  CHECK(shipped.time_us == Approx(measured_us));
  CHECK(shipped.samples == 0);
  const Interval interval = shipped.prediction.value().interval_us().value();
  CHECK((0.9 * measured_us < interval.low && interval.low < measured_us));
  CHECK((measured_us < interval.high && interval.high < 1.1 * measured_us));

  const double model_us = anchored.devices[0].anchor.value().unanchored_us;
  CHECK(model_us == Approx(plain.baselines.at(0).time_us).epsilon(0.01));
  const double launch_us = predictor_of(model).rates.launch_us;
  const auto scaled = [&](double time_us) {
    return Approx(launch_us + (time_us - launch_us) * (measured_us - launch_us) / (model_us - launch_us))
        .epsilon(0.01);
  };
  // In an answer, the leaders are given one time.
  const PredictedTimes alone(question);
  for (const LaunchResult& launch : anchored.devices[0].ranking)
    CHECK(launch.time_us == scaled(alone.assess(std::array{config_of(launch)}).offered.at(0).time_us));
  CHECK(std::ranges::count(anchored.devices[0].model_warnings, JobNote::anchor_is_far, &Diagnostic::code) ==
        1);
}

TEST_CASE("A variant's time and gain are anchored with the others") {
  const Model model = load_model("h100");
  std::vector<std::string> notes;
  KernelJob job = load_job(source_dir() / "docs/examples/recommend/transpose.json", notes);
  job.reference = Shape{32, 8};
  job.shapes = "32x8,16x16";
  Question question = question_for(model, job);
  const Answer plain = choose({&question, 1}, {&job});
  const Candidate& shipped = plain.baselines.at(0);
  const double launch_us = predictor_of(model).rates.launch_us;
  const auto scaled = [&](double time_us) { return launch_us + 1.5 * (time_us - launch_us); };
  question.anchor = {shipped.block, shipped.grid, 0, scaled(shipped.time_us), 100};
  const Answer anchored = choose({&question, 1}, {&job});
  CHECK(anchored.variant.value().time_us == Approx(scaled(plain.variant.value().time_us)));
  CHECK(anchored.variant.value().gain == Approx(anchored.best.time_us / anchored.variant.value().time_us));
  CHECK(anchored.devices[0].model_warnings.empty());

  question.anchor->grid = {1};
  const DeviceAnswer other = choose({&question, 1}).devices.at(0);
  CHECK_FALSE(other.anchor);
  CHECK(other.notes.at(0).code == JobNote::anchor_is_other_launch);
}

TEST_CASE("recommend says what its times are anchored on, for the model of the capture's product alone") {
  const Workplace shell;
  save_model(mock_gpu(), shell.path() / "mock.model.json");
  const std::string command =
      "ubench recommend --variants none --shapes 32,64,256 " + second_launch(shell, "steps").string();
  const Json answer = shell.json(command + " --json --model mock.model.json --model h100");
  CHECK(answer["provenance"] == "predicted");
  CHECK(answer["anchor"]["launches"] == 40);
  CHECK(answer["anchor"]["measured_us"] == answer["compared"][0]["time_us"]);
  CHECK(answer["devices"][0]["anchor"] == answer["anchor"]);
  CHECK(answer["devices"][1]["anchor"].is_null());
  CHECK_THAT(shell(command + " --model mock.model.json").out,
             contains("The predictions are anchored") && contains("40 launches") &&
                 contains("predicted at") && contains("By the model, it is limited by") &&
                 contains("all times were predicted"));
  CHECK_THAT(shell(command + " --model h100").out, contains("Best:") && !contains("anchored"));
}

TEST_CASE("A capture's time is no anchor where it may not be that launch's") {
  const Workplace shell;
  const Model model = mock_gpu();
  const auto why_not = [&](const KernelJob& job) {
    const Question question = anchored_question(model, job);
    CHECK_FALSE(question.anchor);
    return question.notes.at(0).code;
  };
  CHECK(why_not(with_few_shapes(second_launch(shell, "size_always_changes"))) == JobNote::anchor_varies);

  const KernelJob job = with_few_shapes(second_launch(shell, "steps"));
  const std::filesystem::path folder = job.source.parent_path();
  const ProcessLog log = load_log(folder);
  const auto with_log = [&](const auto& edit) {
    ProcessLog edited = log;
    for (LaunchGroup& group : edited.groups) {
      for (auto& [shape, total] : group.sizes) edit(edited, group, total);
    }
    save_log(edited, folder);
    return why_not(job);
  };
  CHECK(with_log([](auto& /*log*/, auto& group, auto& /*total*/) { group.is_estimated = true; }) ==
        JobNote::anchor_is_split);
  CHECK(with_log([](auto& whole, auto& /*group*/, auto& /*total*/) { whole.is_complete = false; }) ==
        JobNote::anchor_is_unfinished);
  CHECK(with_log([](auto& /*log*/, auto& /*group*/, auto& total) {
          total = {1000, 6000};
        }) == JobNote::anchor_is_short);
  CHECK(with_log([](auto& /*log*/, auto& /*group*/, auto& total) {
          total = {1, 300};
        }) == JobNote::anchor_is_cold);
  write_file(folder / kLogName, "{");
  CHECK(why_not(job) == JobNote::anchor_not_logged);
  std::filesystem::remove(folder / kLogName);
  CHECK(why_not(job) == JobNote::anchor_not_logged);
}

}  // namespace
}  // namespace ubench::test
