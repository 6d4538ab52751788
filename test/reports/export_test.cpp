#include "reports/export.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/scratch.hpp"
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
  for (const std::string_view row : rows) CHECK(std::ranges::count(row, ',') == 19);
  CHECK(rows[0].ends_with("refused,variant,l2_sectors,l2_hit_percent,in_part"));
  CHECK(rows[2] == "Test GPU,copy:bytes=4,16,16,1,256,6,4,1,80,1,,,1,0,,,123456789,,0");
  CHECK(rows[4].starts_with("Test GPU,copy:bytes=4,64,3,1,192,2,22,1,64,3,63.968,64.032,"));
  CHECK(rows[7] == "Test GPU,copy:bytes=4,32,8,1,256,3,8,1,,0,,,,,the launch failed,,,,");
}

TEST_CASE("Names stay text in CSV") {
  Sweep sweep = small_sweep();
  sweep.device.name = "=1+1";
  sweep.kernels[0].kernel.name = "blur<float, 3> \"x\"\n";
  CHECK_THAT(exported_csv(sweep), contains("\n'=1+1,\"blur<float, 3> \"\"x\"\"\\x0a\",1,32,1,"));
  for (const auto& [name, cell] : {std::pair{"a\x1b[2J\u009b", R"(a\x1b[2J\x9b)"},
                                   {"  @SUM(A1)", "'  @SUM(A1)"},
                                   {"\t=1", R"(\x09=1)"},
                                   {"\uff1d"
                                    "1",
                                    "'\uff1d"
                                    "1"},
                                   {"a;=1;b", R"("a;'=1;b")"}}) {
    sweep.device.name = name;
    CHECK_THAT(exported_csv(sweep), contains('\n' + std::string(cell) + ','));
  }
}

TEST_CASE("The tuners' formats hold no control that a terminal would obey") {
  Sweep sweep = small_sweep();
  KernelSweep& kernel = sweep.kernels[0];
  const std::string name = "\x1b[2J\u009b\u00b5s";
  kernel.kernel.name = kernel.counters.metrics[0].key = name;
  const std::string text = to_t4(sweep.device, sweep.run, kernel);
  CHECK(text.find_first_of("\x1b\x9b") == std::string::npos);
  CHECK(Json::parse(text)["metadata"]["kernel_name"] == name);
}

TEST_CASE("CSV has a row for each variant, with the grid that is launched and its own registers") {
  Sweep sweep = small_sweep();
  const Shape block{16, 16, 1};
  sweep.kernels[0].variants = {{{block, {80}}, 32},
                               {{block, {70}, {.variant = {Coarsening::unrolled, 1, 4}}}, 128}};
  const std::string csv = exported_csv(sweep);
  CHECK(std::ranges::count(csv, '\n') == 11);
  CHECK_THAT(csv, contains("\nTest GPU,copy:bytes=4,16,16,1,256,6,1,1,70,1,,,0.25,,,unrolled=4y,,,0\n"));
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
