// `ubench apply` on the mock driver, with plans that are written here, so that each check is seen alone.

#include "test/capture/programs.hpp"
#include "test/support/edit.hpp"
#include "test/support/paths.hpp"
#include "ubench/capture/plan_file.hpp"

namespace ubench::test {
namespace {

const std::string kLaterRun = "PROGRAM_GOES_ON=1";

/// One entry, for the program's main kernel.
void write_plan(const Workplace& shell, const std::string& name, const LaunchShape& launch,
                const Conditions& conditions, const std::optional<LaunchChange>& rule = {}) {
  REQUIRE(shell("ubench capture --max-bytes 0 -o out -- programs " + name).status == 0);
  const LaunchKey key = load_profile(shell.path() / "out").kernels.at(0).group.key;
  write_file(
      shell.path() / "out/plan.json",
      to_text(launch_plan_json({{{.key = key, .conditions = conditions, .launch = launch, .rule = rule}}})));
}

/// It has a thread for a quarter of the programs' items.
constexpr LaunchShape kQuarter{{4, 1, 1}, {256, 1, 1}};

TEST_CASE("A size in a __constant__ variable is followed through copies from the host and the device") {
  const Workplace shell;
  write_plan(shell, "constant_writes", kQuarter,
             {assume::InRange{{0, "_ZN8programs6limitsE", 4, 4}, 0, 1024}});
  const Json entry = shell.applied("constant_writes")["entries"][0];
  CHECK(entry["changed"] == 4);
  CHECK(entry["unmatched"] == 2);
  CHECK_THAT(entry["cause"].dump(), contains("`programs::limits` at byte 4 is from 0 to 1024"));

  // What the host writes is known at once. The others must be read, which needs an idle stream.
  const Json busy = shell.applied("constant_writes", "MOCK_CUDA=streams_stay_busy")["entries"][0];
  CHECK(busy["changed"] == 2);
}

TEST_CASE("Launches whose buffers overlap are left alone, with the cause") {
  const Workplace shell;
  const auto reach = GENERATE(std::optional<ByteRange>(), std::optional(ByteRange{0, 31L * 128 * 4}));
  write_plan(shell, "overlap", {{4, 4, 1}, {8, 32, 1}},
             {assume::Apart{{{1, "", 0, 8}, reach}, {{{0, "", 0, 8}, reach}}}});
  CHECK(shell.applied("overlap")["entries"][0]["changed"] == 3);
  CHECK(shell.applied("overlap", kLaterRun)["entries"][0]["changed"] == 0);
  CHECK_THAT(shell(kLaterRun + " ubench apply out -- programs overlap").err,
             contains("argument 2 does not") && contains("overlap argument 1"));
}

TEST_CASE("A pointer just before its allocation may read that, and no more") {
  const Workplace shell;
  const std::int64_t end = GENERATE(4 * 4097, 4 * 4098);
  write_plan(shell, "one_based", {{16, 1, 1}, {256, 1, 1}}, {assume::Readable{{0, "", 0, 8}, {4, end}}});
  CHECK(shell.applied("one_based", kLaterRun)["entries"][0]["changed"] == (end == 4L * 4097 ? 3 : 0));
}

TEST_CASE(
    "A program that reads its graph's nodes finds its own launches, and may give them other arguments") {
  const Workplace shell;
  write_plan(shell, "graph_node_edited", kQuarter, {assume::InRange{{1, "", 0, 4}, 0, 1024}});
  CHECK(shell.applied("graph_node_edited")["entries"][0]["changed"] == 1);
  CHECK(shell.applied("graph_node_edited", kLaterRun)["entries"][0]["changed"] == 0);
  // It prints its node, and then gives the executable graph a size that the entry does not serve.
  write_plan(shell, "built_graph", kQuarter, {assume::InRange{{3, "", 0, 4}, 0, 1024}});
  const Json entry = shell.applied("built_graph", kLaterRun)["entries"][0];
  CHECK(entry["changed"] == 1);
  CHECK(entry["unmatched"] == 1);
}

TEST_CASE("At a new size an entry that loses is dropped") {
  const Workplace shell;
  write_plan(shell, "steps", {{126, 1, 1}, {32, 1, 1}}, {}, LaunchChange{{32, 1, 1}});
  const Json entry = shell.applied("steps 3")["entries"][0];
  CHECK(entry["mismatch"] == "slower");
  CHECK(entry["unmatched"] == 31);
}

TEST_CASE("A rule gives the launch for any grid that its proof covers") {
  const PlanEntry entry{.key = {.shape = {{10, 3, 1}, {64, 1, 1}}},
                        .conditions = {assume::WithinExtent{{0, "", 0, 4}, 0, 640}},
                        .launch = {{2, 3, 1}, {256, 1, 1}},
                        .rule = LaunchChange{{256, 1, 1}, Extent{1 << 20, 8, 1}},
                        .variant = {Coarsening::adjacent, 0, 2}};
  const ChangedShape changed = changed_shape(entry, {{101, 5, 1}, {64, 1, 1}}).value();
  CHECK(changed.shape == LaunchShape{{13, 5, 1}, {256, 1, 1}});
  CHECK(changed.extra_arguments == std::vector<std::uint32_t>{26, 5, 1, 2});
  CHECK(changed.conditions == Conditions{assume::WithinExtent{{0, "", 0, 4}, 0, 6464}});
  CHECK(!changed_shape(entry, {{101, 9, 1}, {64, 1, 1}}));
  CHECK(!changed_shape(entry, {{10, 3, 1}, {32, 1, 1}}));
  CHECK(!changed_shape(entry, {{10, 3, 1}, {64, 1, 1}, 512}));
}

TEST_CASE("A grid of one wave stays one wave") {
  const PlanEntry entry{.key = {.shape = {{1000, 1, 1}, {64, 1, 1}}},
                        .launch = {{100, 1, 1}, {64, 1, 1}},
                        .rule = LaunchChange{{64, 1, 1}, {}, true},
                        .variant = {Coarsening::strided, 0, 10}};
  for (const std::uint32_t blocks : {500U, 2000U})
    CHECK(changed_shape(entry, {{blocks, 1, 1}, {64, 1, 1}}).value().extra_arguments ==
          std::vector<std::uint32_t>{blocks, 1, 1, 100});
}

TEST_CASE("A node that an update from another graph takes back counts as a miss") {
  const Workplace shell;
  write_plan(shell, "graph_disabled", kQuarter, {});
  CHECK(shell.applied("graph_disabled")["entries"][0]["unmatched"] == 0);
  CHECK(shell.applied("graph_disabled", kLaterRun)["entries"][0]["mismatch"] == "graph");
}

TEST_CASE("Other libraries' look-ups go on from where they are") {
  const Workplace shell;
  write_plan(shell, "steps", kQuarter, {});
  // The next `dlsym` after the program is the preloaded one. After the preloaded library, it is the C
  // library's.
  CHECK(shell("ubench apply out -- programs next_symbol").out == "libubench_preload.so\n");
}

TEST_CASE("A plan of version 1 opens, changes nothing, and says to tune again") {
  const Workplace shell;
  shell("ubench capture -o out -- programs driver");
  const std::string hash = load_profile(shell.path() / "out").kernels.at(0).group.key.code_hash;
  // Its launch is too small, so a change would show.
  const std::filesystem::path old = source_dir() / "test/capture/files/version1/plan.json";
  write_file(shell.path() / "out/plan.json",
             replaced(read_file(old), load_plan(old).entries.at(0).key.code_hash, hash));
  const Json report = shell.applied("driver");
  CHECK(report["entries"].at(0)["changed"] == 0);
  CHECK_THAT(report["warnings"].dump(), contains("Run `ubench tune out` again"));
  const ProcessResult timed = shell("ubench apply --time out -- programs driver");
  CHECK(timed.out == shell("programs driver").out);
  CHECK_THAT(timed.err, contains("version 1") && contains("changed 0 launches"));
}

}  // namespace
}  // namespace ubench::test
