// `compare --program` on captures from the mock driver, whose times are made up and far from the model's.

#include "reports/program/forecast_report.hpp"
#include "test/capture/interpreted_runner.hpp"
#include "test/capture/programs.hpp"
#include "ubench/capture/capture_job.hpp"
#include "ubench/capture/program/retarget.hpp"
#include "ubench/model/model_file.hpp"

namespace ubench::test {
namespace {

/// The mock's GPU under another name, with all its clocks and bandwidths times `speed`.
Model gpu_at(double speed, const std::string& name = "Other GPU") {
  Model model = mock_gpu();
  model.device.name = name;
  for (const auto& [key, member] : rate_fields()) {
    double& rate = model.predictor.value().rates.*member;
    if (key.ends_with("_ns") || key.ends_with("_cycles")) rate /= speed;
    if (key.ends_with("_gb_s")) rate *= speed;
  }
  for (Ceiling& figure : model.ceilings.figures) {
    if (figure.name == "dram_copy_gb_s") figure.value = figure.value.value() * speed;
  }
  return model;
}

ProgramProfile profile_of(const Workplace& shell, const std::string& program,
                          const std::string& variables = "") {
  REQUIRE(shell(variables + " ubench capture -o out -- programs " + program).status == 0);
  return load_profile(shell.path() / "out");
}

ProgramForecast forecast_on(const ProgramProfile& profile, const std::vector<Model>& models) {
  return forecast_program(profile, models, std::array<std::string, 3>{"a", "b", "c"});
}

/// With each line break and indent as one space.
std::string unwrapped(const ProgramForecast& forecast) {
  std::string text = forecast_text(forecast, false);
  for (std::size_t at = 0; (at = text.find("\n  ", at)) != std::string::npos;) text.replace(at, 3, " ");
  return text;
}

TEST_CASE("A program keeps its measured time on its own GPU, and is scaled as the models differ on another") {
  const Workplace shell;
  const ProgramProfile profile = profile_of(shell, "steps");
  const std::vector models{gpu_at(0.5), mock_gpu(), gpu_at(1)};
  const ProgramForecast forecast = forecast_on(profile, models);
  CHECK(forecast.devices[1].basis == TimeBasis::measured);
  CHECK(forecast.devices[1].time_us.value() == Approx(profile.gpu_time_us));
  CHECK(forecast.devices[2].basis == TimeBasis::predicted);
  CHECK(forecast.devices[2].time_us.value() == Approx(profile.gpu_time_us));

  // The launches' own cost does not double.
  const double work_us = (1 - forecast.overhead_share) * profile.gpu_time_us;
  CHECK(forecast.overhead_share > 0.05);
  CHECK(forecast.devices[0].time_us.value() == Approx(profile.gpu_time_us + work_us).epsilon(0.02));
  CHECK(forecast.devices[0].time_by_bandwidth_us.value() == Approx(2 * profile.gpu_time_us));
  CHECK(forecast.kernels[0].far_from_model);
  CHECK_FALSE(forecast.kernels[0].on[0].limiter.empty());
}

TEST_CASE("A grid with no capture is scaled as its kernel's nearest, and short launches hardly at all") {
  const Workplace shell;
  ProgramProfile profile = profile_of(shell, "steps");
  profile.kernels.resize(1);
  KernelShare& kernel = profile.kernels[0];
  std::erase_if(kernel.group.captures,
                [&](const CapturedLaunch& one) { return one.shape != kernel.group.key.shape; });
  REQUIRE(kernel.group.sizes.size() == 2);
  const auto with_launches_of = [&](double each_us) {
    for (auto& [shape, total] : kernel.group.sizes) total = {10, 10 * each_us};
    profile.gpu_time_us = kernel.group.time_us = 20 * each_us;
    kernel.share = 1;
  };
  const std::vector models{mock_gpu(), gpu_at(0.5)};
  with_launches_of(1000);
  const ProgramOnDevice slow = forecast_on(profile, models).devices[1];
  CHECK(slow.other_grids_share == Approx(0.5));
  CHECK(slow.time_us.value() == Approx(2 * profile.gpu_time_us).epsilon(0.02));

  with_launches_of(3);
  const ProgramForecast brief = forecast_on(profile, models);
  CHECK(brief.devices[1].time_us.value() == Approx(profile.gpu_time_us));
  CHECK(brief.kernels[0].on[1].limiter == "launch");
}

TEST_CASE("Kernels that cannot be predicted are carried over, and are not shown as predicted") {
  const Workplace shell;
  const std::vector models{mock_gpu(), gpu_at(0.5)};
  ProgramProfile profile = profile_of(shell, "steps");
  KernelShare twin = profile.kernels[0];
  twin.group.captures.clear();
  twin.group.obstacle = "it was left out";
  twin.share = 0.25;
  profile.kernels.push_back(twin);
  const ProgramForecast partly = forecast_on(profile, models);
  const KernelOnDevice& carried = partly.kernels.back().on[1];
  CHECK(carried.basis == TimeBasis::carried);
  CHECK(carried.time_us.value() == Approx(partly.kernels[0].on[1].time_us.value()).epsilon(0.02));
  CHECK(partly.devices[1].carried_share >= 0.25);
  CHECK_THAT(unwrapped(partly),
             contains("not predicted, as it was left out") && contains("as the predicted kernels are"));

  const ProgramForecast none = forecast_on(profile_of(shell, "steps", "MOCK_CUDA=other_ptx"), models);
  CHECK(none.devices[1].basis == TimeBasis::carried);
  CHECK(none.devices[1].carried_share == Approx(1));
  CHECK_THAT(unwrapped(none), contains("on b (mostly carried over), ~0.5") && contains("has no PTX") &&
                                  contains("scaled by DRAM bandwidth"));
}

TEST_CASE("A damaged capture is carried over with its reason") {
  const Workplace shell;
  const ProgramProfile profile = profile_of(shell, "steps");
  for (const std::filesystem::path& file : shell.files(".capture")) write_file(file, "nonsense");
  const std::vector models{mock_gpu(), gpu_at(2)};
  const KernelOnDevice on = forecast_on(profile, models).kernels[0].on[1];
  CHECK(on.basis == TimeBasis::carried);
  CHECK_THAT(on.obstacle, contains(".capture"));
}

TEST_CASE(
    "A bundled model anchors a program that ran on neither device, and without one nothing is anchored") {
  const Workplace shell;
  ProgramProfile profile = profile_of(shell, "steps");
  const std::vector models{gpu_at(1), gpu_at(0.5)};
  const ProgramForecast unknown = forecast_on(profile, models);
  CHECK_FALSE(unknown.is_anchored);
  CHECK_FALSE(unknown.devices[0].time_by_bandwidth_us);
  CHECK(unknown.devices[0].time_us.value() < profile.gpu_time_us / 2);
  CHECK_THAT(unwrapped(unknown), contains("no model of Mock GPU") && !contains("(measured)"));
  CHECK(forecast_on(profile, {models[1], models[0]}).devices[1].time_us.value() ==
        Approx(unknown.devices[0].time_us.value()));

  const DeviceInfo h100 = load_model("h100").device;
  for (KernelShare& kernel : profile.kernels) {
    kernel.group.key.device = {h100.name, 90, h100.limits.sm_count};
    kernel.group.captures.clear();
  }
  const ProgramForecast known = forecast_on(profile, models);
  CHECK(known.is_anchored);
  CHECK_THAT(unwrapped(known), contains("No kernel could be examined") && contains("has no capture of it"));
  CHECK(known.devices[0].basis == TimeBasis::carried);
  CHECK(known.devices[0].time_us.value() == Approx(profile.gpu_time_us));

  profile.kernels.back().group.key.device.name = "Another";
  CHECK_THROWS_WITH(forecast_on(profile, models), contains("unlike GPUs"));
}

TEST_CASE("A launch changes only to a proved one, and must where the device refuses the program's") {
  const Workplace shell;
  std::vector models{mock_gpu(), gpu_at(1), gpu_at(1)};
  models[1].predictor.value().rates.block_dispatch_ns = 500;
  models[2].device.limits.max_grid.x = 40;
  const ProgramForecast forecast = forecast_on(profile_of(shell, "steps"), models);
  const BlockChange faster = forecast.kernels[0].on[1].change.value();
  CHECK(faster.verdict.is_proved());
  CHECK(faster.to.block.threads() > faster.from.block.threads());
  CHECK(faster.to.threads().x >= 4000);
  CHECK(faster.gain.value() > 2);
  CHECK(faster.saved_us < forecast.devices[1].time_us.value());
  const BlockChange needed = forecast.kernels[0].on[2].change.value();
  CHECK_FALSE(needed.gain);
  CHECK(needed.to.grid.x <= 40);
  CHECK(forecast.devices[2].time_us);

  models[2].device.limits.max_grid.x = 20;
  CHECK(forecast_on(forecast.profile, models).kernels[0].on[2].cannot_run);

  // This kernel's result depends on its block.
  const ProgramForecast tied = forecast_on(profile_of(shell, "masked_index"), models);
  for (const KernelOnDevice& on : tied.kernels[0].on) CHECK_FALSE(on.change);
}

TEST_CASE("A program whose kernels cannot run on a device has no time there") {
  const Workplace shell;
  const std::vector models{mock_gpu(), load_model("a100")};
  const ProgramForecast forecast =
      forecast_on(profile_of(shell, "clusters", "MOCK_CUDA=runs_nothing"), models);
  CHECK_FALSE(forecast.devices[1].time_us);
  CHECK(forecast.devices[1].cannot_run_share > 0.5);
  CHECK_THAT(unwrapped(forecast),
             contains("cannot run on b, as it is launched in clusters") && !contains("ptxas"));
}

TEST_CASE("Code for one architecture is assembled as for another, or is explained in plain words") {
  const auto job_with = [](const std::string& target, const std::string& body) {
    const Kernel kernel{.entry = "k",
                        .ptx = ".version 8.0\n.target " + target +
                               "\n.address_size 64\n.visible .entry k() {\n" + body + "\nret;\n}\n"};
    return KernelJob{.captured = std::make_shared<CapturedCode>(CapturedCode{kernel, "", 90})};
  };
  const auto target_on = [](const char* model, KernelJob job) {
    return retarget_capture(job, load_model(model).device).value_or("kept");
  };
  CHECK(target_on("h200", job_with("sm_90a", "wgmma.fence.sync.aligned;")) == "kept");
  CHECK(target_on("b200", job_with("sm_90", "")) == "kept");
  CHECK(target_on("b200", job_with("sm_90a", "")) == "sm_90a");
  CHECK(target_on("a100", job_with("sm_90", "")) == "sm_90");
  for (const char* model : {"a100", "b200", "gtx680"})
    CHECK_THROWS_WITH(target_on(model, job_with("sm_90a", "wgmma.fence.sync.aligned;")),
                      contains("its code is for sm_90a, and uses instructions") && !contains("ptxas"));
  CHECK_THROWS_WITH(target_on("a100", job_with("sm_90", "nonsense;")), !contains("uses instructions"));
}

TEST_CASE("compare --program opens with its answer, gives JSON, and refuses bad input") {
  const Workplace shell;
  const ProgramProfile profile = profile_of(shell, "steps");
  save_model(mock_gpu(), shell.path() / "mock.model.json");
  const std::string text = shell("ubench compare mock.model.json a100 --program out").out;
  const std::vector<std::string_view> lines = split(text, "\n");
  CHECK_THAT(std::string(lines.at(0)), contains("on mock (measured); ~") && contains("on a100 (estimated)"));
  CHECK_THAT(std::string(lines.at(1)), contains("DRAM bandwidth alone"));

  const Json json = shell.json("ubench compare mock.model.json h200 --program out --json");
  CHECK(json["devices"][0]["time_us"] == json["captured_us"]);
  CHECK(json["devices"][1]["provenance"] == "predicted");
  double sum_us = 0;
  for (const Json& kernel : json["kernels"]) sum_us += kernel["devices"][1]["time_us"].get<double>();
  CHECK(sum_us == Approx(json["devices"][1]["time_us"].get<double>()).epsilon(1e-4));

  for (const auto& [flags, cause] : {std::pair{"--program nowhere", "is not a folder"},
                                     {"--program .", "not one that `ubench capture` has finished"},
                                     {"--program out --fail-over 5", "no other flags"},
                                     {"--program out --kernel x.json", "no other flag"}}) {
    const ProcessResult result = shell(std::string("ubench compare h100 h200 ") + flags);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, contains(cause));
  }
}

}  // namespace
}  // namespace ubench::test
