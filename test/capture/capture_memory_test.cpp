// The memory that `ubench capture` saves with a launch, on the mock driver.

#include "test/capture/captured.hpp"
#include "ubench/capture/footprint.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE(
    "Managed, pooled, pitched and virtual memory are captured, and host memory is given as the reason") {
  const Workplace shell;
  const Json profile = shell.json("ubench capture --json -o out -- programs memories");
  for (const char* name : {"axpy<0>", "axpy<1>", "axpy<2>", "axpy<3>"}) {
    INFO(name);
    CHECK(float_behind(last_capture(shell, kernel_named(profile, name)), 0, 3999) == 1 + 3999 % 251);
  }
  CHECK_THAT(kernel_named(profile, "axpy<4>")["not_captured"].get<std::string>(), contains("host memory"));
}

TEST_CASE("Pointers in device memory are followed, and variables are saved") {
  const Workplace shell;
  const Capture linked = last_capture(
      shell, shell.json("ubench capture --json -o out -- programs pointers_in_memory")["kernels"][0]);
  CHECK(linked.memory.size() == 3);
  CHECK(std::ranges::count(linked.memory, true, &MemoryBlock::may_hold_pointers) == 1);
  const Capture sized = last_capture(
      shell, shell.json("ubench capture --json -o out -- programs size_in_constant")["kernels"][0]);
  REQUIRE(sized.variables.size() == 1);
  CHECK(sized.variables[0].contents == std::get<Value>(value(1024)).bytes);
}

TEST_CASE("Of an allocation that is too large, the part that the kernel reaches is captured") {
  const Workplace shell;
  const Json profile = shell.json("ubench capture --json -o out --max-bytes 2M -- programs arena");
  const Capture capture = last_capture(shell, profile["kernels"][0]);
  REQUIRE(capture.memory.size() == 2);
  CHECK(capture.memory[0].is_part);
  CHECK(capture.memory[0].bytes < 200'000);
  CHECK(float_behind(capture, 0, 3999) == 1 + (64'000 + 3999) % 251);
  CHECK_THAT(shell("ubench capture -o out --max-bytes 16K -- programs arena").out,
             contains("no: it can reach"));
  CHECK(shell.files(".capture").empty());
}

TEST_CASE("The part that is captured holds the last item, where most of the grid is idle") {
  constexpr std::uint64_t kAddress = std::uint64_t{1} << 40;
  constexpr std::int64_t kItems = 3'000'001;
  const Capture capture{
      .key = {.entry = "k", .shape = {{1 << 24, 1, 1}, {256, 1, 1}}},
      .ptx =
          ".version 8.0\n.target sm_75\n.entry k(.param .u64 out, .param .u64 n) {\n"
          ".reg .u64 %out, %n, %i; .reg .u32 %b; .reg .pred %p; ld.param.u64 %out, [out]; ld.param.u64 %n, "
          "[n];\n"
          "mov.u32 %b, %tid.x; cvt.u64.u32 %i, %b; mov.u32 %b, %ctaid.x; mad.wide.u32 %i, %b, 256, %i;\n"
          "setp.lt.u64 %p, %i, %n; add.u64 %out, %out, %i; @%p st.global.u8 [%out], 1; ret; }",
      .parameters = {std::get<Value>(value(kAddress)).bytes, std::get<Value>(value(kItems)).bytes},
      .memory = {{kAddress, 1 << 30}}};
  const MemoryBlock part = trimmed_memory(capture).value().at(0);
  CHECK(part.bytes >= kItems);
  CHECK(part.bytes < 2 * kItems);
}

TEST_CASE("A large arena is cut down to what the kernel reaches, even where the whole would fit") {
  const Workplace shell;
  const auto is_cut = [&](const std::string& words) {
    const Json profile = shell.json("ubench capture --json -o out --max-bytes " + words);
    return last_capture(shell, profile["kernels"][0]).memory.at(0).is_part;
  };
  CHECK(is_cut("8M -- programs arena"));
  CHECK_FALSE(is_cut("64M -- programs arena"));
  CHECK_FALSE(is_cut("512K -- programs steps"));
}

TEST_CASE("A large launch with no PTX is captured only if it is named") {
  const Workplace shell;
  const std::string capture = "MOCK_CUDA=other_ptx ubench capture -o out --max-bytes 512K ";
  CHECK_THAT(shell.json(capture + "--json -- programs steps").dump(),
             contains("it has no PTX and can reach"));
  CHECK(shell.files(".capture").empty());
  const Json named = shell.json(capture + "--json --kernel axpy -- programs steps");
  CHECK(last_capture(shell, named["kernels"][0]).ptx.empty());
}

TEST_CASE("An array that two launches find unchanged is saved once") {
  const Workplace shell;
  const Json kernels = shell.json("ubench capture --json -o out -- programs shared_array")["kernels"];
  REQUIRE(shell.files(".array").size() == 1);
  for (const Json& kernel : kernels)
    CHECK(float_behind(last_capture(shell, kernel), 0, 300'000) == 1 + 300'000 % 251);
  fs::rename(shell.files(".array").front(), shell.path() / "moved");
  CHECK_THROWS_WITH(last_capture(shell, kernels[0]), contains("must lie beside the capture"));
  shell(
      "ubench capture -o out -- programs shared_array; ubench capture -o out --kernel axpy -- programs "
      "shared_array");
  CHECK(shell.files(".array").empty());
}

TEST_CASE("A pointer just before its allocation, and a graph's own memory, are captured") {
  const Workplace shell;
  const std::string later = GENERATE("", "PROGRAM_GOES_ON=1 ");
  const Capture based = last_capture(
      shell, shell.json(later + "ubench capture --json -o out -- programs one_based")["kernels"][0]);
  CHECK(float_behind(based, 0, 4096) == (1 + 4095 % 251) / 2.0F + 1);
  const Json profile = shell.json("ubench capture --json -o out -- programs graph_memory");
  CHECK(profile["exit_status"] == 0);
  CHECK(last_capture(shell, kernel_named(profile, "double_into")).memory.size() == 2);
}

}  // namespace
}  // namespace ubench::test
