#include "ubench/capture/inject/images.hpp"

#include "test/support/catch.hpp"
#include "test/support/damaged.hpp"
#include "test/support/private_cache.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/compile/cubin.hpp"
#include "ubench/kernel/variables.hpp"

namespace ubench::test {
namespace {

std::string compiled(const std::string& options) {
  const Scratch folder;
  folder.write("k.cu",
               "__constant__ int size; __device__ float sums[4];\n"
               "extern \"C\" __global__ void k(float* out) { out[size] = sums[1] + __CUDA_ARCH__; }");
  std::vector<std::string> command{"nvcc", "k.cu", "-o", "k"};
  for (const std::string_view word : split(options, " ")) command.emplace_back(word);
  REQUIRE(run_process(command, folder.path()).status == 0);
  return read_file(folder.path() / "k");
}

TEST_CASE("The cubin and its PTX are found in a fatbin, however it is compressed") {
  static const std::string kCubin = compiled("-cubin -arch=sm_90");
  const std::string fatbin =
      compiled(std::string("-fatbin -arch=sm_90 ") + GENERATE("--no-compress",
                                                              "--compress-mode=speed -Xfatbin=-compress-all",
                                                              "--compress-mode=size -Xfatbin=-compress-all"));
  CHECK(whole_image(fatbin.data()) == fatbin);
  CHECK(whole_image(kCubin.data()) == kCubin);
  CHECK(cubin_for(fatbin, 90) == kCubin);
  CHECK_THAT(ptx_for(fatbin, 90, 90).text, contains(".entry k(") && !contains(std::string(1, '\0')));
  CHECK(cubin_for(fatbin, 100).empty());
  CHECK_THAT(ptx_for(fatbin, 100, 90).text, contains(".target sm_90"));
  CHECK_THAT(variables_in_cubin(kCubin),
             Catch::Matchers::UnorderedEquals(std::vector<std::string>{"size", "sums"}));

  int refused = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    try {
      ptx_for(damaged(fatbin, seed), 90, 90);
      variables_in_cubin(damaged(kCubin, seed));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("PTX for another architecture than the cubin's is not taken for it") {
  const std::string fatbin = compiled(
      "-fatbin -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_80,code=sm_80 "
      "-gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_90,code=compute_90");
  CHECK(!cubin_for(fatbin, 89).empty());
  CHECK(ptx_for(fatbin, 89, 80).text.empty());
  CHECK(cubin_for(fatbin, 90) != cubin_for(fatbin, 89));
  CHECK(ptx_for(fatbin, 90, 90).text.empty());
  CHECK(cubin_for(fatbin, 75).empty());
  CHECK_THAT(ptx_for(fatbin, 75, 75).text, contains(".target sm_75"));
}

/// As the library would save it. Version 1 did not keep the options.
Capture capture_of(const std::string& fatbin, int capability, bool has_options = true) {
  use_private_cache();
  const ModulePtx ptx = ptx_for(fatbin, capability, capability);
  return {.key = {"k", "hash", {"GPU", capability, 132}, {{4, 1, 1}, {32, 1, 1}}},
          .cubin = cubin_for(fatbin, capability),
          .ptx = ptx.text,
          .parameters = {Bytes(8)},
          .ptxas_options = has_options ? ptx.ptxas_options : std::nullopt};
}

TEST_CASE("A family's cubin goes with the family's PTX, and not with the generic one before it") {
  if (run_process({"nvcc", "--help"}).out.find("sm_100f") == std::string::npos) return;
  const std::string fatbin = compiled("-fatbin -arch=sm_100f");
  Capture capture = capture_of(fatbin, 100);
  CHECK_THAT(capture.ptx, contains(".target sm_100f"));
  CHECK(!replay_job(capture, "k.capture").captured->kernel.ptx.empty());
  capture.ptx = compiled("-ptx -arch=sm_100");
  CHECK(replay_job(capture, "k.capture").captured->kernel.ptx.empty());
}

TEST_CASE("Code is rewritten with the options that ptxas had, or not at all") {
  const bool has_options = GENERATE(true, false);
  const auto job_with = [&](const std::string& options) {
    return replay_job(capture_of(compiled("-fatbin -arch=sm_90 " + options), 90, has_options), "k.capture");
  };
  const KernelJob passed_on = job_with("-lineinfo -maxrregcount=40 -Xptxas=-v,-fmad=false");
  CHECK(passed_on.variants == VariantScope::automatic);
  CHECK_THAT(passed_on.nvcc_options,
             Catch::Matchers::UnorderedEquals(std::vector<std::string>{"maxrregcount=40", "fmad=false"}));
  const KernelJob uncached = job_with("-Xptxas=-dlcm=cg");
  CHECK(uncached.variants == VariantScope::launch_only);
  CHECK_THAT(uncached.captured->why_not_rewritten, contains("-dlcm=cg"));
}

TEST_CASE("PTX that a driver of another release compiles is not rewritten, where it may fuse otherwise") {
  Capture capture = capture_of(compiled("-fatbin -arch=compute_90"), 90);
  REQUIRE(capture.cubin.empty());
  capture.driver_version = 11080;
  CHECK_THAT(replay_job(capture, "k.capture").captured->why_not_rewritten, contains("another CUDA release"));
}

TEST_CASE("No variable is taken for the compiler's by the start of its name") {
  for (const char* name :
       {"_ZN4cuda4gainE", "_ZN6thrust5levelE", "__Table", "__constants", "__nv_scale", "$strength"})
    CHECK(!is_compilers_own(name));
  for (const char* name : {"$str", "$str$12", "__unnamed_1", "__cudart_i2opi_f", "_ZTV5Shape"})
    CHECK(is_compilers_own(name));
}

}  // namespace
}  // namespace ubench::test
