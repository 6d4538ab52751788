#include "ubench/compare/compare.hpp"

#include <nlohmann/json.hpp>

#include "reports/comparison.hpp"
#include "reports/findings.hpp"
#include "reports/page.hpp"
#include "reports/reasons.hpp"
#include "reports/result_json.hpp"
#include "reports/shape_grid.hpp"
#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compare/predicted_times.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

/// small_sweep(), with every time multiplied.
Sweep scaled(double factor) {
  Sweep sweep = small_sweep();
  for (Timing& timing : sweep.kernels[0].timings) {
    for (double& sample_us : timing.samples_us) sample_us *= factor;
  }
  return sweep;
}

Sweep with_times(std::vector<Timing> timings) {
  Sweep sweep = small_sweep();
  sweep.kernels[0].timings = std::move(timings);
  return sweep;
}

/// With no predictor: the sample's PTX is a stand-in.
Model model_of(const Sweep& sweep) {
  Model model{.device = sweep.device, .run = sweep.run, .ceilings = sweep.ceilings};
  for (const KernelSweep& kernel : sweep.kernels)
    model.probes.push_back(summarise(kernel, sweep.device.limits));
  return model;
}

std::vector<DeviceTimes> devices_of(const std::vector<Sweep>& sweeps) {
  std::vector<DeviceTimes> devices;
  for (const Sweep& sweep : sweeps) {
    devices.push_back(device_times(model_of(sweep), sweep));
    devices.back().label = std::string(1, static_cast<char>('a' + devices.size() - 1));
  }
  return devices;
}

Speed speed_of(const Sweep& before, const Sweep& after) {
  const std::vector<DeviceTimes> devices = devices_of({before, after});
  return speed_against(devices[0], devices[1], "copy:bytes=4");
}

/// The H100's rates, on a device that holds this many blocks an SM.
DeviceTimes what_if(const char* label, int blocks_per_sm) {
  const Model h100 = load_model("h100");
  Model model{.provenance = Provenance::estimated, .device = h100.device, .predictor = h100.predictor};
  model.device.limits.max_blocks_per_sm = blocks_per_sm;
  DeviceTimes device = device_times(model);
  device.label = label;
  return device;
}

struct Folder {
  void save(const std::string& stem, const Sweep& sweep) const {
    save_sweep(sweep, scratch.path() / (stem + ".sweep.json"));
    save_model(model_of(sweep), scratch.path() / (stem + ".model.json"));
  }
  ProcessResult ubench(std::string_view line) const { return run_line(line, scratch.path()); }

  Scratch scratch;
};

}  // namespace

TEST_CASE("A device is faster or slower only beyond the noise") {
  CHECK(speed_of(scaled(1), scaled(1.015)).verdict == SpeedVerdict::same);
  CHECK(speed_of(scaled(1), scaled(1.05)).verdict == SpeedVerdict::slower);
  CHECK(speed_of(scaled(1), scaled(0.5)).verdict == SpeedVerdict::faster);
  CHECK(speed_of(scaled(1), scaled(0.5)).ratio == Approx(2));
  CHECK(speed_of(scaled(0.1), scaled(0.105)).verdict == SpeedVerdict::same);
  CHECK(speed_of(scaled(1), with_times({{{64, 3, 1}, {60, 68, 75}}})).verdict == SpeedVerdict::same);
}

TEST_CASE("Neither a larger extent nor a sparser sweep makes a device slower") {
  Sweep doubled = scaled(2);
  doubled.kernels[0].kernel.extent.y *= 2;
  CHECK(speed_of(scaled(1), doubled).ratio == Approx(1));

  Sweep sparse = with_times({{{16, 16, 1}, {80}}});
  sparse.run.options.shapes = "spread";
  CHECK(speed_of(scaled(1), sparse).ratio == Approx(1));
}

TEST_CASE("Carrying a best shape has a cost and a reason, and another shape may suit both") {
  Sweep few_blocks = with_times({{{32, 2, 1}, {200}}, {{32, 4, 1}, {110}}, {{32, 8, 1}, {100}}});
  few_blocks.device.limits.max_blocks_per_sm = 8;
  Sweep many_blocks = with_times({{{32, 2, 1}, {50}}, {{32, 4, 1}, {52}}, {{32, 8, 1}, {60}}});
  many_blocks.device.limits.max_blocks_per_sm = 16;
  const std::vector<DeviceTimes> devices = devices_of({few_blocks, many_blocks});
  const DeviceComparison comparison = compare_devices(devices);
  const ProbeComparison& probe = comparison.probes.at(0);
  CHECK(probe.carried[0][1].slowdown.value_or(0) == Approx(1.2));
  CHECK(probe.carried[1][0].slowdown.value_or(0) == Approx(2));
  CHECK(probe.best_for_all.value_or(Compromise()).block == Shape{32, 4, 1});
  const std::vector<std::string> reasons = shape_reasons(comparison, probe);
  REQUIRE(reasons.size() == 2);
  CHECK_THAT(reasons[0], contains("the models show no cause"));
  CHECK_THAT(reasons[1], contains("occupancy falls from 50% to 25% (8 against 16 resident blocks)"));
  CHECK(comparison_findings(comparison).back().headline == "With no tuning, launch 32x4x1 on both");
}

TEST_CASE("Devices with the same best shape are told to share it, whatever ties with it") {
  const Sweep sweep = with_times({{{16, 6, 1}, {100}}, {{32, 4, 1}, {100}}, {{32, 8, 1}, {120}}});
  const std::vector<DeviceTimes> devices = devices_of({sweep, sweep});
  CHECK(compare_devices(devices).probes.at(0).best_for_all.value_or(Compromise()).block ==
        devices[0].probes[0].summary.best.block);
}

TEST_CASE("A probe whose kernel was rewritten between the runs is named, and is no regression") {
  Sweep later = scaled(3);
  later.kernels[0].kernel.entry += "_v2";
  const std::vector<DeviceTimes> devices = devices_of({small_sweep(), later});
  const DeviceComparison comparison = compare_devices(devices);
  CHECK(comparison.probes.empty());
  CHECK_THAT(comparison_text(comparison), contains("different kernels for copy:bytes=4"));
  CHECK_THROWS_WITH(find_regressions(devices, 5), contains("no probe in common"));
}

TEST_CASE("A shape with no time is illegal or unknown, never free") {
  std::vector<DeviceTimes> devices = devices_of({small_sweep(), small_sweep()});
  CHECK(cost_of(devices[0], devices[0].probes[0], {1024, 1, 1}).illegal);
  const Cost unknown = cost_of(devices[0], devices[0].probes[0], {7, 7, 1});
  CHECK((!unknown.illegal && !unknown.slowdown && !unknown.missing_reason.empty()));

  devices[0].model.predictor = load_model("gtx480").predictor;
  devices[1].model.predictor = load_model("gtx680").predictor;
  CHECK(architectural_differences(devices[0], devices[1]) ==
        std::vector<std::string>{"loads fetch 128 B lines against 32 B sectors",
                                 "loads go through 16 KiB of L1 against L2 alone"});
}

TEST_CASE("The odd card is found wherever it stands, with what else sets it apart") {
  const std::size_t odd = GENERATE(0, 2);
  std::vector<Sweep> sweeps{scaled(1), scaled(1.01), scaled(0.995), scaled(1)};
  CHECK(compare_devices(devices_of(sweeps)).odd_cards.empty());
  sweeps[odd] = scaled(1.15);
  sweeps[odd].device.driver = "570.9";
  const std::vector<DeviceTimes> devices = devices_of(sweeps);
  const DeviceComparison comparison = compare_devices(devices);
  REQUIRE(comparison.odd_cards.size() == 1);
  CHECK(comparison.odd_cards[0].device == odd);
  CHECK_THAT(comparison_findings(comparison).front().detail, contains("driver 570.9"));
}

TEST_CASE("Estimated devices get predicted times on one extent, labelled wherever they appear") {
  std::vector<DeviceTimes> devices{what_if("four", 4), what_if("many", 32)};
  const bool mixed = GENERATE(false, true);
  if (mixed) {
    devices[1] = device_times(load_model("h100"));
    std::erase_if(devices[1].probes, [](const ProbeTimes& probe) { return probe.id() != "copy:bytes=4"; });
  }
  estimate_probes(devices, {"copy:bytes=4"});
  const DeviceComparison comparison = compare_devices(devices);
  REQUIRE(comparison.probes.size() == 1);
  const ProbeComparison& probe = comparison.probes[0];
  CHECK(probe.times[0]->summary.extent == probe.times[1]->summary.extent);
  CHECK(probe.speeds[1].verdict == SpeedVerdict::estimated);
  CHECK(probe.times[0]->summary.best.block.threads() >= 256);
  CHECK(probe.carried[1][0].slowdown);
  CHECK(speeds_table(comparison).rows[0][1].starts_with('~'));
  CHECK(speeds_table(comparison).rows[0][2].starts_with('~') == !mixed);
  CHECK_THAT(comparison_text(comparison), contains("four (est.)"));
  CHECK(comparison_json(comparison)["probes"][0]["devices"][0]["provenance"] == "estimated");
  CHECK_THROWS_WITH(find_regressions(devices, 5), contains("is estimated"));
}

TEST_CASE("Predictions are set against measurements, and a kernel that cannot be traced is still drawn") {
  DeviceTimes device = device_times(load_model("h100"));
  std::erase_if(device.probes, [](const ProbeTimes& probe) { return probe.id() != "copy:bytes=4"; });
  device.probes.push_back(probe_times(small_sweep().kernels[0], {}));
  add_predictions(device);
  const ProbeTimes& copy = device.probes[0];
  const auto at_best = std::ranges::find(copy.predicted, copy.summary.best.block, &ShapeTime::block);
  REQUIRE(at_best != copy.predicted.end());
  CHECK(at_best->time_us == Approx(copy.summary.best.time_us).epsilon(0.3));
  CHECK(device.probes[1].predicted.empty());
  CHECK_THAT(device.warnings.at(0), contains("no prediction"));
}

TEST_CASE("A device whose grids have no z is estimated over a plane") {
  std::vector<DeviceTimes> devices{what_if("flat", 8), what_if("deep", 8)};
  devices[0].model.device.limits.max_grid.z = 1;
  estimate_probes(devices, {"copy:bytes=4"});
  for (const DeviceTimes& device : devices) CHECK(device.probes.at(0).summary.extent.rank == 2);
}

TEST_CASE("The table of shapes has y down and x across, and colour only if asked") {
  const ProbeTimes probe = probe_times(small_sweep().kernels[0], {});
  const std::string plain = shape_grid(probe, Provenance::measured, std::nullopt, false);
  CHECK_THAT(plain, contains("y \\ x    1    16    32    64   256\n"
                             "    1              160         128\n"
                             "    3                   64.0*\n"
                             "   16       80.0\n"
                             "   32  640\n"));
  CHECK_THAT(shape_grid(probe, Provenance::measured, 1, true),
             contains("\x1b[48;5;226;38;5;16m 64.0*\x1b[0m"));
  CHECK_THAT(shape_grid(probe, Provenance::measured, 2, false), contains("No power of two"));
}

TEST_CASE("The page of a tuned kernel says what to launch, and what was not verified") {
  const auto problem = std::make_shared<Problem>();
  Answer result{
      .devices = {{.problem = problem, .refused = {{{8, 8, 1}, {Wrong::wrong_output, "argument 1"}}}}},
      .measurement = Measurement{.sweep = small_sweep(), .verified_shapes = 2}};
  result.measurement->sweep.kernels[0].isolates.clear();
  const std::string page = tune_page_html(result, load_model("h100"));
  for (const char* words :
       {"Launch copy:bytes=4 in blocks of 64x3", "checked at 2 of the 6", "8x8: wrong output"})
    CHECK(page.find(words) != std::string::npos);
}

TEST_CASE_METHOD(Folder, "--fail-over fails on a slowdown beyond it, or a probe that no longer runs") {
  save("old", scaled(1));
  save("new", scaled(1.08));
  CHECK(ubench("compare old.model.json new.model.json").status == 0);
  CHECK(ubench("compare old.model.json new.model.json --fail-over 10").status == 0);
  CHECK(ubench("compare new.model.json old.model.json --fail-over 0").status == 0);
  const ProcessResult failed = ubench("compare old.model.json new.model.json --fail-over 5% --json");
  CHECK(failed.status == 1);
  CHECK(Json::parse(failed.out)["regressions"][0]["slower_percent"].get<double>() == Approx(8).epsilon(0.01));

  save("broken", with_times({}));
  const ProcessResult broken = ubench("compare old.model.json broken.model.json --fail-over 5");
  CHECK(broken.status == 1);
  CHECK_THAT(broken.out, contains("FAILED"));
}

TEST_CASE_METHOD(Folder, "A report uses a sweep only if its model was fitted to it") {
  const auto sweep_of = [&](const std::string& line) {
    return Json::parse(ubench(line + " --json").out)["device"]["sweep"];
  };
  save("a", scaled(1));
  CHECK(sweep_of("report a.model.json") == "a.sweep.json");
  save_model(model_of(scaled(1)), scratch.path() / "moved.json");
  CHECK(sweep_of("report moved.json").is_null());
  CHECK(sweep_of("report moved.json --sweep a.sweep.json") == "a.sweep.json");
  save_model(model_of(scaled(2)), scratch.path() / "a.model.json");
  CHECK(sweep_of("report a.model.json").is_null());
  const ProcessResult piped = ubench("report a.model.json");
  CHECK_THAT(piped.out, contains("No sweep of Test GPU was found"));
  CHECK(piped.out.find('\x1b') == std::string::npos);
}

TEST_CASE_METHOD(Folder, "compare and report refuse bad input, and name the cause") {
  save("a", scaled(1));
  save("b", scaled(2));
  for (const auto& [line, cause] :
       {std::pair{"compare a.model.json", "two or more"},
        {"compare a.model.json b.model.json --fail-over=-1", "negative"},
        {"compare a.model.json b.model.json --fail-over much", "--fail-over"},
        {"compare a.model.json b.model.json --html a.sweep.json", "would be lost"},
        {"report a.model.json --html a.model.json", "would be lost"},
        {"report a.model.json --html absent/a.html", "no such folder"},
        {"report a.model.json --sweep b.sweep.json", "is not the sweep"},
        {"report a.model.json --probe stencil", "copy:bytes=4"},
        {"report a.model.json --z 0", "--z"}}) {
    const ProcessResult result = ubench(line);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, contains(cause));
  }
}

}  // namespace ubench::test
