#include "reports/lessons.hpp"

#include <nlohmann/json.hpp>

#include "reports/figures.hpp"
#include "test/support/catch.hpp"
#include "test/support/private_cache.hpp"
#include "test/support/run.hpp"
#include "ubench/model/bundled.hpp"

namespace ubench::test {
namespace {

std::string printed(std::string_view line) {
  use_private_cache();
  const ProcessResult result = run_line(line, source_dir());
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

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

TEST_CASE("show opens with five to eight rules, and keeps keys for --all") {
  const std::string name = GENERATE("h100", "h200", "rtx4090", "gtx480");
  const std::string text = printed("show " + name);
  const std::vector<std::string_view> lines = split(text, "\n");
  const auto rules =
      std::ranges::count_if(lines, [](std::string_view line) { return line.starts_with("* "); });
  CHECK((rules >= 5 && rules <= 8));
  CHECK_THAT(text, contains("■") && contains("GFLOP/s") && !contains("fp32_gflop_s"));
  CHECK((text.find("(estimated)") == std::string::npos) == name.starts_with('h'));
  CHECK_THAT(printed("show --all " + name), contains("fp32_gflop_s"));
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
