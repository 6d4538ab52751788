// Which launches `ubench capture` counts and saves, on the mock driver.

#include "test/capture/captured.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE(
    "A program's kernels are listed by share, with all their grids, and several launches are captured") {
  const Workplace shell;
  const Json profile = shell.json("ubench capture --json -o out -- programs steps");
  const Json& kernels = profile["kernels"];
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0]["kernel"] == "programs::axpy<0>");
  CHECK(kernels[0]["launches"] == 44);
  CHECK(kernels[0]["time_us"].get<double>() ==
        Approx(40 * (5 + 63 + 0.002 * 4000) + 4 * (5 + 32 + 0.002 * 2000)));
  CHECK(captured_launches(kernels[0]) == std::vector{1, 2, 32});
  CHECK(kernels[0]["launch"]["grid"] == Json{63, 1, 1});
  CHECK(kernels[0]["launch_shapes"] == 2);
  CHECK(kernels[1]["not_captured"] == "it takes under 0.5% of the GPU's time");
  CHECK(shell.files(".capture").size() == 3);

  // Element 100 starts at 3, and step s adds s/2 times 101 to it.
  const Capture late = last_capture(shell, kernels[0]);
  CHECK(float_behind(late, 1, 100) == 3 + 0.5F * (30 * 31 / 2.0F) * 101);
  CHECK(late.cubin.starts_with("\177ELF"));
  CHECK_THAT(late.ptx, contains(late.key.entry) && !contains("literal_block"));
  for (const fs::path& file : shell.files(".capture")) {
    CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(fs::status(file.parent_path()).permissions() == fs::perms::owner_all);
  }
}

TEST_CASE("Filters choose kernels and launches, whatever their share") {
  const Workplace shell;
  Json profile = shell.json("ubench capture --json -o out --kernel 'axpy<1>' -- programs steps");
  CHECK(captured_launches(kernel_named(profile, "axpy<1>")) == std::vector{1});
  CHECK(kernel_named(profile, "axpy<0>")["not_captured"] == "--kernel, --launch or --max-bytes left it out");
  profile = shell.json("ubench capture --json -o out --launch 7 --launch 43 -- programs steps");
  CHECK(captured_launches(profile["kernels"][0]) == std::vector{7, 43});
  CHECK(shell.files(".capture").size() == 2);
  CHECK_THAT(shell("ubench capture -o out --kernel nothing -- programs steps").out,
             contains("nothing was captured"));
  CHECK(shell.json("ubench capture --json -o out --max-bytes 0 -- programs steps")["kernels"].size() == 2);
  CHECK(shell.files(".capture").empty());
}

TEST_CASE("The cap on bytes holds, and leaves each kernel that matters its latest launch") {
  const Workplace shell;
  const Json whole = shell.json("ubench capture --json -o out -- programs steps");
  const std::int64_t cap = 5 * whole["kernels"][0]["captures"][0]["bytes"].get<std::int64_t>() / 2;
  const Json profile =
      shell.json(fmt::format("ubench capture --json -o out --max-bytes {} -- programs steps", cap));
  CHECK(captured_launches(profile["kernels"][0]) == std::vector{2, 32});
  CHECK(shell.files(".capture").size() == 2);
}

TEST_CASE("Kernels in a graph are counted at each of its launches, and their shares are measured") {
  const Workplace shell;
  const Json profile = shell.json("ubench capture --json -o out -- programs graph");
  CHECK(kernel_named(profile, "axpy<1>")["launches"] == 4);
  CHECK(captured_launches(kernel_named(profile, "axpy<1>")) == std::vector{1, 2});
  const Json built = shell.json("ubench capture --json -o out -- programs built_graph")["kernels"];
  CHECK(built.at(1)["provenance"] == "measured");
  CHECK(built[0]["time_us"].get<double>() == Approx(5 * (5 + 63 + 0.002 * 4000)));
  CHECK(built[1]["time_us"].get<double>() == Approx(5 * (5 + 1 + 0.002 * 64)));
  // A graph that allocates memory cannot be copied.
  CHECK(shell.json("ubench capture --json -o out -- programs graph_memory")["kernels"][0]["provenance"] ==
        "estimated");
}

TEST_CASE("A graph's timed copy does what the program's own would") {
  const Workplace shell;
  CHECK(shell("ubench capture --json -o out -- programs graph_disabled").err ==
        shell("programs graph_disabled").out);
  // The second launch is the program's own, and the copy has yet to end.
  CHECK_THAT(shell("MOCK_CUDA=events_stay_busy ubench capture -o out -- programs built_graph").err,
             contains("a stream waits"));
}

TEST_CASE("Child processes and ranks get folders of their own, and their launches are added up") {
  const Workplace shell;
  const Json profile = shell.json(
      "ubench capture --json -o out -- sh -c 'PMI_RANK=0 programs arena & PMI_RANK=1 programs arena; wait; "
      "programs arena'");
  CHECK(profile["processes"] == 3);
  CHECK(profile["kernels"][0]["launches"] == 6);
  CHECK(shell.files("launches.json").size() == 3);
  CHECK_THAT(shell("ls out").out, contains("programs-rank0-") && contains("programs-rank1-"));
}

}  // namespace
}  // namespace ubench::test
