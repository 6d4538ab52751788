#include "ubench/capture/inject/images.hpp"

#include <dlfcn.h>

#include "test/support/catch.hpp"
#include "test/support/damaged.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/capture/inject/prelinked.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/compile/cubin.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/variables.hpp"
#include "ubench/ptx/function.hpp"

namespace ubench::test {
namespace {

std::string compiled(const std::string& options) {
  const Scratch folder;
  folder.write("k.cu",
               "__constant__ int size; __device__ float sums[4];\n"
               "extern \"C\" __global__ void k(float* out) { float square; "
               "asm(\"mul.f32 %0, %1, %1;\" : \"=f\"(square) : \"f\"(sums[1])); out[size] = square + "
               "__CUDA_ARCH__; }");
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
  // Before CUDA 13 the cubin does not name them either.
  if (!has_options && !assembler_note(capture_of(compiled("-fatbin -arch=sm_90"), 90).cubin)) {
    CHECK(passed_on.variants == VariantScope::launch_only);
    return;
  }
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

TEST_CASE("A cubin with line information gives its own PTX, which assembles to the same code") {
  const std::string image =
      compiled(GENERATE("-cubin -arch=sm_90a", "-fatbin -gencode=arch=compute_90a,code=sm_90a") +
               std::string(" -lineinfo -maxrregcount=40"));
  const Capture capture = capture_of(image, 90);
  const std::optional<AssemblerNote> note = assembler_note(capture.cubin);
  CHECK(capture.ptxas_options == (note ? std::optional(note->options) : std::nullopt));
  CHECK(!ptx::decode(parse_ptx(capture.ptx), "k").first_not_understood());
  CHECK(machine_code_of(assemble("k", capture.ptx, "sm_90a", {"maxrregcount=40"}).cubin, "k") ==
        machine_code_of(capture.cubin, "k"));
  CHECK(replay_job(capture, "k.capture").variants == VariantScope::automatic);
}

TEST_CASE("A cubin's PTX is not taken where ptxas may have dropped code with a comment") {
  const Scratch folder;
  folder.write("k.ptx",
               ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"k.cu\"\n.visible .entry k()\n{\n"
               ".loc 1 1 1\n/* a\n// */ trap;\n/* b */ ret;\n}\n");
  REQUIRE(
      run_process({"nvcc", "-cubin", "-lineinfo", "-arch=sm_90", "k.ptx", "-o", "k"}, folder.path()).status ==
      0);
  const std::string cubin = read_file(folder.path() / "k");
  CHECK(!section_named(cubin, ".nv_debug_ptx_txt").empty());
  CHECK(ptx_for(cubin, 90, 90).text.empty());
}

TEST_CASE("Entries that are compressed together are found") {
  if (run_process({"nvcc", "--help"}).out.find("--concat") == std::string::npos) return;
  const std::string options =
      "-fatbin -gencode=arch=compute_80,code=[sm_80,compute_80] "
      "-gencode=arch=compute_90,code=[sm_90,compute_90] "
      "-gencode=arch=compute_100,code=[sm_100,compute_100] "
      "-gencode=arch=compute_120,code=[sm_120,compute_120] " +
      std::string(GENERATE("--compress-mode=size", "--compress-mode=speed -Xptxas=-dlcm=cg"));
  const std::string apart = compiled(options);
  const std::string together = compiled(options + " --concat");
  CHECK(together.size() < apart.size());
  for (const int capability : {80, 90, 100, 120}) {
    CHECK(cubin_for(together, capability).starts_with(cubin_for(apart, capability)));
    const ModulePtx ptx = ptx_for(together, capability, capability);
    CHECK_THAT(ptx.text, contains(".target sm_" + std::to_string(capability)));
    CHECK(ptx.ptxas_options == ptx_for(apart, capability, capability).ptxas_options);
  }
}

/// What a library of two objects registers with the runtime as it loads.
const void* linked_wrapper(const std::string& options) {
  const Scratch folder;
  const std::string common = R"(#include <cstdio>
    template <class T> __device__ __noinline__ T twice(T x) { return x + x; }
    extern __shared__ float dynamic[];
    static __device__ int count;
    )";
  folder.write("a.cu", common + R"(
    extern __constant__ float gain;
    extern __device__ int table[];
    __device__ double far(double);
    extern "C" __global__ void k(double* out) {
      printf("a");
      out[0] = far(sin(out[1])) * gain + twice(out[2]) + table[threadIdx.x] + count++ + dynamic[1];
    }
    static __global__ void child(float* out) { *out = 1; }
    extern "C" __global__ void parent(float* out) { child<<<1, 1>>>(out); })");
  folder.write("b.cu", common + R"(
    __constant__ float gain = 2;
    __device__ int table[4] = {1, 2, 3, 4}, unused, *third = &table[2];
    __shared__ int fixed;
    __device__ double far(double x) {
      printf("b");
      return twice(x) + sin(x) + count++ + *third + dynamic[2] + fixed + __shfl_sync(~0U, x, 1);
    })");
  folder.write("spy.cpp", R"(extern "C" {
    const void* wrapper;
    void* __real___cudaRegisterFatBinary(const void*);
    void* __wrap___cudaRegisterFatBinary(const void* given) {
      return __real___cudaRegisterFatBinary(wrapper = given);
    }})");
  const std::string all =
      "nvcc -rdc=true -shared -Xcompiler=-fPIC -Xlinker=--wrap=__cudaRegisterFatBinary "
      "a.cu b.cu spy.cpp -o linked.so " +
      options;
  std::vector<std::string> command;
  for (const std::string_view word : split(all, " ")) command.emplace_back(word);
  REQUIRE(run_process(command, folder.path()).status == 0);
  void* library = dlopen((folder.path() / "linked.so").c_str(), RTLD_NOW);
  REQUIRE(library != nullptr);
  return *static_cast<const void**>(dlsym(library, "wrapper"));
}

TEST_CASE("A kernel of a program built with -rdc gets one module, from the PTX of its objects") {
  const bool has_ptx_entries = GENERATE(true, false);
  const void* wrapper = linked_wrapper(has_ptx_entries ? "-lineinfo -arch=sm_90"
                                                       : "-lineinfo -gencode=arch=compute_90,code=sm_90");
  CHECK(ptx_for(whole_image(wrapper), 90, 90).text.empty());
  CHECK(prelinked_images(whole_image(wrapper).data()).empty());
  PrelinkedCode code(prelinked_images(wrapper), 90, 90);

  const ModulePtx ptx = code.ptx_of("k");
  INFO(ptx.text);
  CHECK_THAT(ptx.ptxas_options.value_or(""), !contains("compile-only") && !contains("-c "));
  CHECK(!machine_code_of(assemble("k", ptx.text, "sm_90", {}).cubin, "k").empty());
  const PtxModule module = parse_ptx(ptx.text);
  CHECK(!ptx::decode(module, "k").first_not_understood());
  // Each object keeps its own string.
  CHECK_THAT(ptx.text, contains("[2] = {97") && contains("[2] = {98") && !contains("unused"));
  if (has_ptx_entries) CHECK_THAT(ptx.text, contains("a.cu\"") && contains("b.cu\""));

  const std::vector<std::string> variables = module_variables({.entry = "k", .ptx = ptx.text});
  const std::vector<std::string> linked = variables_in_cubin(cubin_for(whole_image(wrapper), 90));
  CHECK(variables.size() == 5);
  for (const std::string& variable : variables) CHECK(std::ranges::count(linked, variable) == 1);

  CHECK(code.ptx_of("parent").text.empty());
  CHECK(code.ptx_of("gain").text.empty());
  CHECK(code.ptx_of("absent").text.empty());
}

TEST_CASE("Objects' symbols are resolved as a linker does, or the kernel has no PTX") {
  const auto linked = [](const std::string& first, const std::string& second) {
    const std::string head = ".target sm_90\n.address_size 64\n";
    const std::string own =
        ".version 8.0\n" + head + first + "\n.visible .entry k() {\n.reg .b64 %a;\nmov.u64 %a, x;\nret;\n}\n";
    const std::string other = ".version 8.3\n" + head + second;
    return PrelinkedCode({own, other}, 90, 90).ptx_of("k").text;
  };
  CHECK_THAT(linked(".weak .global .u32 x = 1;", ".visible .global .u32 x = 2;"),
             contains("x = 2") && !contains("x = 1") && contains(".version 8.3"));
  CHECK_THAT(linked(".global .u32 x = 1;", ".global .u32 x = 2;"), contains("x = 1") && !contains("x = 2"));
  CHECK(linked(".extern .global .u32 x;", ".global .u32 x = 2;").empty());
  CHECK(linked(".global .u32 y;\n.extern .global .u64 z;\n.global .u64 x[2] = {y, z};",
               ".global .u32 y;\n.visible .global .u64 z = y;")
            .empty());
  CHECK(linked(".extern .global .u64 y;\n.visible .global .u64 x = y;",
               ".extern .global .u64 x;\n.visible .global .u64 y = x;")
            .empty());
  CHECK_THROWS_AS(linked(".extern .func x();", ".visible .func x() {"), Error);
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
