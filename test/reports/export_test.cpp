#include "reports/export.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "test/support/sample_sweep.hpp"
#include "test/support/scratch.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/sweep/sweep_file.hpp"

// kernel_tuner_test.py gives the other two formats to their own tools.

namespace ubench::test {
namespace {

std::string exported_csv(const Sweep& sweep) {
  const std::vector<std::string> keys = counter_keys(sweep.kernels);
  std::string text = csv_heading(keys);
  for (const KernelSweep& kernel : sweep.kernels) text += csv_rows(sweep.device, kernel, keys);
  return text;
}

}  // namespace

TEST_CASE("CSV has a row for each shape, and leaves empty what was not measured") {
  const Sweep sweep = small_sweep();
  const std::string csv = exported_csv(sweep);
  const std::vector<std::string_view> rows = split(trim(csv), "\n");
  REQUIRE(rows.size() == 10);
  for (const std::string_view row : rows) CHECK(std::ranges::count(row, ',') == 17);
  CHECK(rows[0].ends_with("refused,l2_sectors,l2_hit_percent"));
  CHECK(rows[2] == "Test GPU,copy:bytes=4,16,16,1,256,6,4,1,80,1,,,1,0,,123456789,");
  CHECK(rows[4].starts_with("Test GPU,copy:bytes=4,64,3,1,192,2,22,1,64,3,63.968,64.032,"));
  CHECK(rows[7] == "Test GPU,copy:bytes=4,32,8,1,256,3,8,1,,0,,,,,the launch failed,,");
}

TEST_CASE("Names stay text in CSV") {
  Sweep sweep = small_sweep();
  sweep.device.name = "=1+1";
  sweep.kernels[0].kernel.name = "blur<float, 3> \"x\"\n";
  CHECK_THAT(exported_csv(sweep), contains("\n'=1+1,\"blur<float, 3> \"\"x\"\"\n\",1,32,1,"));
}

TEST_CASE("export picks probes, and refuses what it cannot do") {
  const Scratch scratch;
  Sweep sweep = small_sweep();
  sweep.kernels.push_back(sweep.kernels[0]);
  sweep.kernels.back().kernel.name = "copy:bytes=8";
  save_sweep(sweep, scratch.path() / "s.json");
  const auto exported = [&](std::string_view flags) {
    return run_line("export s.json " + std::string(flags), scratch.path());
  };
  const ProcessResult first = exported("--format kernel-tuner");
  CHECK(Json::parse(first.out)["kernel_name"] == "copy:bytes=4");
  CHECK_THAT(first.err, contains("only copy:bytes=4"));
  CHECK(Json::parse(exported("--format t4 --probe copy:bytes=8").out)["metadata"]["kernel_name"] ==
        "copy:bytes=8");
  CHECK(Json::parse(exported("--format csv --probe copy -o s.csv --json").out)["kernels"].size() == 2);

  for (const auto& [flags, cause] : {std::pair{"--format xml", "csv, t4 or kernel-tuner"},
                                     {"--format csv --probe gather", "copy:bytes=8"},
                                     {"--format csv --json", "-o"},
                                     {"--format csv -o s.json", "would be lost"}}) {
    const ProcessResult result = exported(flags);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, contains(cause));
  }
}

}  // namespace ubench::test
