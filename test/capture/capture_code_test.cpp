// The PTX that `ubench capture` keeps, however the program was built, on the mock driver.

#include "test/capture/captured.hpp"
#include "ubench/capture/replay.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("PTX that the driver linked is kept, with parameters that were packed") {
  const Workplace shell;
  const Capture capture =
      last_capture(shell, shell.json("ubench capture --json -o out -- programs driver")["kernels"][0]);
  CHECK_THAT(capture.ptx, contains(".entry increment"));
  CHECK(capture.parameters.at(0) == std::get<Value>(value(4000)).bytes);
  CHECK(float_behind(capture, 1, 0) == 2);
}

TEST_CASE("PTX is kept of a cubin that NVRTC or nvJitLink makes") {
  const std::string how = GENERATE("nvrtc", "link", "lto");
  INFO(how);
  const Workplace shell;
  // The mock runs this in place of the cubin.
  write_file(shell.path() / "any.ptx",
             ".version 8.0\n.target sm_90\n.address_size 64\n.entry triple(.param .u64 values) { ret; }");
  // If it goes on, it is in a child that is forked after compiling.
  const std::string variables = how == "link" ? "PROGRAM_GOES_ON=1 " : "";
  const Json profile = shell.json(variables + "MOCK_CUDA_CODE=. PROGRAM_COMPILER=" + how +
                                  " ubench capture --json -o out -- programs compiled");
  if (profile["exit_status"] == 77) {
    WARN("This toolkit lacks NVRTC or nvJitLink, so '" << how << "' is not tested.");
    return;
  }
  const Capture capture = last_capture(shell, kernel_named(profile, "triple"));
  CHECK(capture.cubin.starts_with("\177ELF"));
  CHECK_THAT(capture.ptx, contains(".entry triple") && contains("0f40400000"));
}

TEST_CASE("A program that is built with -rdc=true gives PTX that needs no linker") {
  const Workplace shell;
  fs::create_symlink(program().parent_path() / "ubench_linked_program", shell.path() / "linked");
  CHECK(shell("linked").out.starts_with("27\n"));
  const Capture capture =
      last_capture(shell, kernel_named(shell.json("ubench capture --json -o out -- linked"), "scale_linked"));
  CHECK(capture.cubin.starts_with("\177ELF"));
  CHECK_THAT(capture.ptx, contains("linked_scaled") && !contains(".extern"));
  REQUIRE(capture.variables.size() == 1);
  CHECK(capture.variables[0].contents == std::get<Value>(value(3.0F)).bytes);
  CHECK(!replay_job(capture, "a.capture").captured->kernel.ptx.empty());
}

}  // namespace
}  // namespace ubench::test
