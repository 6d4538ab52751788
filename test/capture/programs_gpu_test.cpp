#include "test/capture/programs.hpp"
#include "test/support/catch.hpp"

namespace ubench::test {
namespace {

void check_all_three_commands(const std::string& name, bool must_change) {
  INFO(name);
  const Workplace shell(true);
  const std::string command = fmt::format("programs {} 1024", name);
  const ProcessResult tuned = shell("ubench tune --json -o out -- " + command);
  INFO(tuned.err << tuned.out);
  REQUIRE(tuned.status == 0);
  CHECK(tuned.err.starts_with(shell(command).out));
  CHECK_THAT(tuned.out, !contains("replay failed"));
  const ProcessResult applied = shell("PROGRAM_GOES_ON=1 ubench apply --json out -- " + command);
  CHECK(applied.status == 0);
  CHECK(applied.err == shell("PROGRAM_GOES_ON=1 " + command).out);
  const Json report = parse_json(applied.out, "the report");
  CHECK(report["warnings"].empty());
  if (must_change) CHECK(report["entries"].at(0)["changed"] > 0);
}

// Their light kernels are launched in blocks of 64, which dispatch limits.
TEST_CASE("Programs are captured, tuned and changed on the GPU, with the same results", "[gpu]") {
  check_all_three_commands(GENERATE(from_range(kPlainPrograms)), true);
}

TEST_CASE("A chain of dependent launches is specialised and overlapped, with the same results", "[gpu]") {
  const Workplace shell(true);
  const Json plan = shell.json("ubench tune --json -o out -- programs chain 20000");
  INFO(plan);
  const Json& variant = plan["entries"].at(0)["variant"];
  CHECK(variant.contains("specialised"));
  CHECK(variant.contains("overlaps") == (plan["entries"][0]["match"]["device"]["capability"] >= 90));
  CHECK(shell.applied("chain 20000")["entries"][0]["changed"] > 39'000);
  // Its width is new, so its code is assembled while it runs.
  const Json later = shell.applied("chain 20000", "PROGRAM_GOES_ON=1 XDG_CACHE_HOME=$PWD/cache");
  CHECK(later["entries"][0]["mismatch"] == "values");
  CHECK(later["entries"][0]["changed"] > 0);
}

TEST_CASE("Graphs whose nodes are disabled, and sizes that come in phases, keep their results on the GPU",
          "[gpu]") {
  check_all_three_commands(GENERATE("graph_disabled", "phases"), false);
}

TEST_CASE("Programs that are built to fool it do not, on the GPU", "[gpu]") {
  check_all_three_commands(GENERATE(from_range(kFoolingPrograms)), false);
}

TEST_CASE("Programs give their own results on a later input, and those that can gain do, on the GPU",
          "[gpu]") {
  const std::string name = GENERATE(from_range(kProgramsWithLaterInput));
  check_all_three_commands(name, name == "namespaced" || name == "unset_table" || name == "one_based" ||
                                     name == "graph_memory" || name == "constant_writes");
}

}  // namespace
}  // namespace ubench::test
