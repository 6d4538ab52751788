// What `ubench capture` writes, replaces and leaves alone in its folder, on the mock driver.

#include "test/capture/captured.hpp"
#include "ubench/capture/private_file.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("A capture that was kept under another name keeps its arrays") {
  const Workplace shell;
  shell("ubench capture -o out -- programs shared_array");
  const fs::path kept = shell.files(".capture").front().replace_filename("kept.capture");
  fs::copy(shell.files(".capture").front(), kept);
  shell("ubench capture -o out -- programs steps");
  CHECK(float_behind(load_capture(kept), 0, 300'000) == 1 + 300'000 % 251);
}

TEST_CASE("A folder's name may have a space") {
  const Workplace shell;
  CHECK(shell.json("ubench capture --json -o 'my out' -- programs arena")["processes"] == 1);
}

TEST_CASE("A file that cannot be written whole is not left, and the program goes on") {
  const Workplace shell;
  const ProcessResult result = shell("ubench capture -o out -- sh -c 'ulimit -f 40; exec programs steps'");
  CHECK(result.status == 0);
  CHECK(result.out.starts_with(shell("programs steps").out));
  CHECK_THAT(result.out, contains("cannot write") && contains("too large"));
  CHECK(shell.files(".capture").empty());
  CHECK(shell.files(".part").empty());
}

TEST_CASE("A run replaces the captures of the last, and nothing else in the folder") {
  const Workplace shell;
  shell(
      "ubench capture -o out -- programs steps; for folder in out/programs-*; do touch $folder/notes.txt; "
      "done");
  CHECK(shell("ubench capture -o out -- no-such-program").status == 2);
  CHECK_THAT(shell("ubench capture -o out -- true").out, contains("did not start CUDA"));
  CHECK(shell.files(".capture").size() == 3);
  shell("ubench capture -o out -- programs arena");
  CHECK(shell.files(".capture").size() == 2);
  CHECK(shell.files("notes.txt").size() == 1);
}

TEST_CASE("Files that only look like those of a run are neither deleted nor replaced") {
  const Workplace shell;
  shell(
      "ubench capture -o out -- programs arena; cd out; own=$(echo programs-*); cp -r $own backup; "
      "cp $own/*launch1.capture $own/kept.capture; echo mine > $own/notes.part; echo mine > "
      "$own/k-1-launch9.capture; "
      "mkdir trial-7; echo '{}' > trial-7/launches.json; echo mine > trial-7/a.capture; chmod 640 run.json");
  const std::string listing =
      "find out/backup out/trial-7 out/*/kept.capture out/*/notes.part out/*/*9.capture -type f";
  const std::string before = shell(listing).out;
  REQUIRE(std::ranges::count(before, '\n') == 8);
  CHECK(shell.json("ubench capture --json -o out -- programs arena")["processes"] == 1);
  CHECK(shell(listing).out == before);
  CHECK(shell("stat -c %a out/run.json").out == "640\n");
}

TEST_CASE("A file of the user's that would be replaced stops the command before the program runs") {
  const auto [command, file] = GENERATE(table<std::string, std::string>(
      {{"capture", "run.json"}, {"tune", "plan.json"}, {"tune", "report.html"}, {"tune", "code"}}));
  const Workplace shell;
  const ProcessResult result = shell(fmt::format(
      "mkdir out; echo '{{\"mine\": 1}}' > out/{}; ubench {} -o out -- touch ran", file, command));
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains("out/" + file + ", which it did not write"));
  CHECK(read_file(shell.path() / "out" / file) == "{\"mine\": 1}\n");
  CHECK(shell.files("ran").empty());
}

TEST_CASE("In a folder that others may read, no file with the command line is theirs to read") {
  const Workplace shell;
  shell("umask 022; mkdir out; ubench capture -o out -- programs arena 1 secret");
  write_private_file(shell.path() / "out/plan.json", "secret");
  CHECK(shell("grep -rl secret out | xargs stat -c %a").out == "600\n600\n");
}

}  // namespace
}  // namespace ubench::test
