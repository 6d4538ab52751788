#include "reports/lessons.hpp"

#include <nlohmann/json.hpp>

#include "reports/comparison.hpp"
#include "reports/figures.hpp"
#include "reports/porting_lessons.hpp"
#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compare/predicted_times.hpp"
#include "ubench/compare/round_block.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/model_file.hpp"

namespace ubench::test {
namespace {

std::string printed(std::string_view line) { return output_of(run_line(line, source_dir())); }

TEST_CASE("A lesson's threshold and figures follow the times") {
  Model model = load_model("h100");
  for (ProbeSummary& probe : model.probes) {
    if (probe.id == "copy:bytes=4") {
      probe.best.time_us = 100;
      probe.best_by_size = {{1, 300}, {2, 150}, {3, 104}, {4, 100}};
    }
    if (probe.id == "read:bytes=8") probe.best.time_us = 1;
  }
  const std::vector<Finding> found = lessons(device_times(model));
  CHECK(found.at(0).headline == "Give a light kernel at least 96 threads a block");
  CHECK_THAT(found[0].detail, contains("every 0.60 ns") && contains("blocks of 32 takes 3.00×"));
  CHECK(found[0].bars.at(0).length * 2 == Approx(found[0].bars.at(1).length));
  CHECK_THAT(found.at(1).headline, contains("Keep 8 bytes in flight"));

  std::erase_if(model.probes, [](const ProbeSummary& probe) { return probe.id.starts_with("read"); });
  CHECK(lessons(device_times(model)).size() == found.size() - 1);
}

/// Invented figures.
Ceilings divisions_and_chains() {
  return {{{"div32_by_argument_gop_s", 500},
           {"div32_by_constant_gop_s", 2000},
           {"div64_by_argument_gop_s", 400},
           {"div64_by_constant_gop_s", 1000},
           {"chain_stream_gpu_us", 2.5},
           {"chain_stream_host_us", 3},
           {"chain_programmatic_gpu_us", 1.25},
           {"chain_programmatic_host_us", 3.1},
           {"chain_graph_gpu_us", 1},
           {"chain_graph_host_us", 0.05}}};
}

std::vector<Finding> lessons_with(const std::map<std::string, std::optional<double>>& changes) {
  Model model{.ceilings = divisions_and_chains()};
  for (const auto& [name, value] : changes)
    std::ranges::find(model.ceilings.figures, name, &Ceiling::name)->value = value;
  return lessons(device_times(model));
}

TEST_CASE("Lessons say what constant divisors and dependent launches are worth") {
  const std::vector<Finding> found = lessons_with({});
  REQUIRE(found.size() == 2);
  CHECK_THAT(found[0].headline, contains("compile-time constants"));
  CHECK_THAT(found[0].detail, contains("4.00× as long as by a constant at 32 bits, and 2.50× at 64"));
  CHECK(found[1].headline == "Launch a chain of tiny kernels as a graph");
  CHECK(found[1].detail ==
        "On a stream, each takes the GPU 2.50 µs. A graph saves 1.50 µs, and programmatic dependent launch "
        "saves 1.25 µs. The host takes 3.00 µs to queue each on a stream, so there it is the limit.");
  CHECK(found[1].bars.size() == 3);
}

TEST_CASE("Lessons claim no gain that was not measured") {
  CHECK(lessons_with({{"div64_by_constant_gop_s", {}}, {"chain_stream_gpu_us", {}}}).empty());
  CHECK(lessons(device_times(Model{})).empty());
  const Finding older = lessons_with({{"chain_programmatic_gpu_us", {}}}).at(1);
  CHECK_THAT(older.detail, !contains("programmatic"));
  CHECK(older.bars.size() == 2);

  const std::vector<Finding> no_gain = lessons_with({{"div32_by_constant_gop_s", 510},
                                                     {"div64_by_constant_gop_s", 390},
                                                     {"chain_stream_host_us", 2},
                                                     {"chain_programmatic_gpu_us", 2.6},
                                                     {"chain_graph_gpu_us", 2.5}});
  CHECK_THAT(no_gain.at(0).headline, contains("no faster"));
  CHECK_THAT(no_gain.at(1).headline, contains("does not speed up"));
  CHECK_THAT(no_gain[1].detail, contains("launch saves nothing") && !contains("the limit"));
}

TEST_CASE("A profile of probes that teach no lesson still opens with their shapes") {
  Model model = load_model("h100");
  std::erase_if(model.probes, [](const ProbeSummary& probe) { return !probe.id.starts_with("fma:"); });
  for (ProbeSummary& probe : model.probes) probe.variants = {};
  std::ranges::copy(divisions_and_chains().figures, std::back_inserter(model.ceilings.figures));
  CHECK_THAT(device_findings(device_times(model)).at(0).headline, contains("Knowing nothing of the kernel"));
}

TEST_CASE("show gives a model file's divisions and chains in words, by label and as JSON") {
  const Scratch scratch;
  const std::string file = (scratch.path() / "gpu.model.json").string();
  Model model = load_model("h100");
  model.ceilings = divisions_and_chains();
  save_model(model, file);
  CHECK_THAT(printed("show " + file), contains("* Make the sizes") && contains("* Launch a chain") &&
                                          !contains("_gop_s") && !contains("chain_"));
  const Json figures = Json::parse(printed("show --json " + file))["ceilings"]["figures"];
  for (const Ceiling& figure : model.ceilings.figures) CHECK(figures.at(figure.name) == *figure.value);
}

TEST_CASE("show opens with five to ten rules, and keeps keys for --all") {
  const std::string name = GENERATE("h100", "h200", "rtx4090", "gtx480");
  const std::string text = printed("show " + name);
  const std::vector<std::string_view> lines = split(text, "\n");
  const auto rules =
      std::ranges::count_if(lines, [](std::string_view line) { return line.starts_with("* "); });
  CHECK((rules >= 5 && rules <= 10));
  CHECK_THAT(text, contains("■") && contains("GFLOP/s") && !contains("fp32_gflop_s"));
  CHECK((text.find("(estimated)") == std::string::npos) == name.starts_with('h'));
  CHECK_THAT(printed("show --all " + name), contains("fp32_gflop_s"));
}

TEST_CASE("Rules on one subject are given together, and clusters are advised where they were faster") {
  const auto details = [](const char* name) {
    std::string text;
    for (const Finding& rule : lessons(device_times(load_model(name))))
      text += rule.headline + ". " + rule.detail;
    return text;
  };
  CHECK_THAT(details("h100"), contains("Fuse kernels") && contains("A grid barrier") &&
                                  contains("Batch copies") && contains("Use a cluster only to hold"));
  CHECK_THAT(details("rtx4090"), !contains("cluster"));
}

TEST_CASE("Every ceiling and limit has a label") {
  const std::vector<DeviceTimes> devices{device_times(load_model("h100"))};
  for (const auto& figures : {limit_figures(devices), ceiling_figures(devices)}) {
    for (const Figure& figure : figures) CHECK(label_of_figure(figure.name).label != figure.name);
  }
  CHECK(figure_text("l2_size_bytes", 53477376) == "51 MiB");
}

TEST_CASE("compare fits one screen, with the memory's size") {
  const std::string text = printed("compare gtx480 gtx680");
  CHECK(std::ranges::count(text, '\n') <= 40);
  CHECK_THAT(text, contains("1.50 GiB"));
  CHECK_THAT(printed("compare h100 h200 --all"), contains("stencil3d") && contains("memory_mib"));
}

TEST_CASE("compare opens with what to do differently, and keeps probes' ids for --all") {
  std::vector<DeviceTimes> devices = load_device_times({"gtx480", "gtx680"}, {});
  estimate_probes(devices, {"copy:bytes=4", "column_major:store=0", "stencil2d"});
  for (int order = 0; order < 2; ++order, std::ranges::reverse(devices)) {
    const DeviceComparison comparison = compare_devices(devices);
    const Finding first = comparison_findings(comparison).at(0);
    CHECK_THAT(first.headline,
               contains("192 or 256 threads a block on gtx480; on gtx680, 128") && contains("(estimated)"));
    CHECK_THAT(first.detail, contains("gtx480 holds 8 blocks of 128, which fill 67%"));
    CHECK_THAT(comparison_overview(comparison),
               contains("reads down columns, use 8x32 on gtx480") && contains("No L1") && !contains("="));
    CHECK_THAT(comparison_text(comparison), contains("gtx480, 192 threads") && contains("on copy:bytes=4"));
  }
}

TEST_CASE("A pair's lessons follow the models, and devices that are alike get none") {
  std::vector<DeviceTimes> devices{device_times(load_model("h100")), device_times(load_model("h100"))};
  devices[0].label = "old";
  devices[1].label = "new";
  CHECK(porting_lessons(compare_devices(devices)).empty());

  Ceilings& ceilings = devices[1].model.ceilings;
  std::ranges::find(ceilings.figures, "fp64_gflop_s", &Ceiling::name)->value =
      ceilings.find("fp32_gflop_s").value() / 32;
  std::ranges::find(devices[0].probes, kLightProbe, &ProbeTimes::id)->summary.best_by_size = {{2, 1}, {4, 1}};
  const std::vector<Finding> found = porting_lessons(compare_devices(devices));
  REQUIRE(found.size() == 2);
  CHECK_THAT(found[0].headline, contains("256 threads a block on new; on old, 64 are enough"));
  CHECK_THAT(found[0].detail, !contains("warp slots") && !contains("to start a block"));
  CHECK(found[1].headline == "On new, keep doubles out of the arithmetic");
  CHECK(found[1].bars.at(0).length == Approx(32));
}

TEST_CASE("The block that is shown is the roundest of those as good as the fastest") {
  ProbeSummary probe{.best = {{491, 1, 1}, 100},
                     .leaders = {{{491, 1, 1}, 100}, {{96, 1, 1}, 100.2}},
                     .powers_of_two = {{{16, 8, 1}, 100.5}, {{128, 1, 1}, 101}, {{256, 1, 1}, 103}}};
  CHECK(round_best(probe).block == Shape{128, 1, 1});
  CHECK(round_best(probe).time_us == 101);
  probe.powers_of_two = {{{256, 1, 1}, 103}};
  CHECK(round_best(probe).block == Shape{96, 1, 1});
  probe.leaders.pop_back();
  CHECK(round_best(probe).block == probe.best.block);
}

TEST_CASE("show says what each probe is, and gives its round block") {
  const std::string text = printed("show h100");
  for (const ProbeSummary& probe : load_model("h100").probes) {
    CHECK_THAT(text, contains(probe.isolates.substr(0, 60)) &&
                         contains(to_string(round_best(probe).block, probe.extent.rank)));
  }
}

TEST_CASE("Porting a launch costs what recommend says of that block there") {
  const std::string job = " docs/examples/recommend/transpose.json --json";
  const Json port = Json::parse(printed("compare c1060 h100 --kernel" + job))["ports"].at(0);
  const std::string block = to_string(Field(port, "port")["block"].shape());
  const Json there =
      Json::parse(printed("recommend --model h100 --variants none --block " + block + job))["ranking"].at(0);
  CHECK(port["slowdown"] > 1.02);
  CHECK(port["slowdown"] == there["slowdown"]);
  CHECK(port["reason"] == there["reason"]);
  CHECK(run_line("compare c1060 h100 --kernel README.md", source_dir()).status == 2);
}

}  // namespace
}  // namespace ubench::test
