// How `ubench capture` starts and ends a program, which behaves as it does alone, on the mock driver.

#include <csignal>

#include "test/capture/captured.hpp"

namespace ubench::test {
namespace {

TEST_CASE("Every program prints under capture what it prints alone") {
  const Workplace shell;
  for (const auto* names : {&kPlainPrograms, &kFoolingPrograms, &kProgramsWithLaterInput}) {
    for (const std::string& name : *names) {
      INFO(name);
      const ProcessResult alone = shell("programs " + name);
      const ProcessResult captured = shell("ubench capture -o out -- programs " + name);
      REQUIRE(alone.status == 0);
      CHECK(captured.status == 0);
      CHECK(captured.out.starts_with(alone.out));
      CHECK_THAT(captured.out, contains("The captures take") && !contains("Warning"));
    }
  }
}

TEST_CASE("--duration ends a long run") {
  const Workplace shell;
  const ProcessResult result = shell("ubench capture --json -o out --duration 0.3 -- programs long_run");
  CHECK(result.status == 0);
  CHECK(result.err.empty());
  const Json profile = parse_json(result.out, "the profile");
  CHECK(profile["was_cut_short"] == true);
  CHECK(profile["warnings"].empty());
  CHECK(!profile["kernels"].at(0)["captures"].empty());
}

TEST_CASE("--duration does not hide a script's failure") {
  CHECK(Workplace()("ubench capture -o out --duration 0.1 -- sh -c 'programs long_run; exit 3'").status == 3);
}

TEST_CASE("The user's own preloaded libraries come first") {
  CHECK_THAT(Workplace()("LD_PRELOAD=libm.so.6 ubench capture -o out -- printenv LD_PRELOAD").out,
             Catch::Matchers::StartsWith("libm.so.6:"));
}

TEST_CASE("A program that looks for the driver does not take ubench for it") {
  const Workplace shell;
  write_file(shell.path() / "probe.c", R"(#include <dlfcn.h>
int main(void) { return dlsym(0, "cuLaunchKernel") == 0 ? 5 : 6; })");
  CHECK(shell("cc probe.c -o probe && ubench capture -o out -- ./probe").status == 5);
}

TEST_CASE("The program's input, status and signals are its own") {
  const Workplace shell;
  const ProcessResult plain = shell("echo given | PROGRAM_ENDS=fork ubench capture -o out -- programs ends");
  CHECK(plain.status == 7);
  CHECK(plain.out.starts_with("given\n"));
  CHECK_THAT(plain.out, !contains("did not end"));
  const ProcessResult signalled =
      shell("export UBENCH_PROCESS=$$ PROGRAM_ENDS=signalled; exec ubench capture -o out -- programs ends");
  CHECK(signalled.status == 42);
  const ProcessResult killed = shell("PROGRAM_ENDS=kill exec ubench capture -o out -- programs ends");
  CHECK(killed.status == 128 + SIGKILL);
  CHECK_THAT(killed.out, contains("did not end by exit") && contains("launch 1"));
  CHECK(load_capture(shell.files(".capture").at(0)).launch_number == 1);
  CHECK(shell("ubench capture -o out -- echo --json -o 'a b'").out.starts_with("--json -o a b\n"));
}

TEST_CASE("A kernel that fails is not passed off as one that takes no time") {
  const ProcessResult result = Workplace()("ubench capture -o out -- programs ignores_crash");
  CHECK(result.status == 0);
  CHECK_THAT(result.out, contains("a kernel failed"));
}

TEST_CASE("What keeps a program from being captured is named") {
  const Workplace shell;
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"ubench capture", "name the program after `--`"},
      {"ubench capture --max-bytes lots -- true", "--max-bytes"},
      {"ubench capture --launch 0 -- true", "--launch"},
      {"ubench capture -o programs/out -- true", "cannot create the folder"},
      {"ubench capture -- ubench capture -o inner -- true", "under another ubench"},
      {"ubench capture --duration 0 -- true", "--duration"},
      {"mkdir held; flock held ubench capture -o held -- true", "another ubench is using"},
      {"ubench tune --extent 64 -- true", "--extent is not for a whole program"},
      {"ubench tune --launch 2 kernel.cu", "are for a program"},
      {"ubench tune .", "not one that `ubench capture` has finished"},
      {"ubench apply missing.json -- true", "missing.json"},
  }));
  const ProcessResult result = shell(line);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(message));
}

}  // namespace
}  // namespace ubench::test
