// The headers that `recommend` and the CMake function make, at other sizes and with a build's flags.

#include "reports/launcher.hpp"
#include "test/support/header.hpp"
#include "test/support/jobs.hpp"
#include "test/support/run.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {
namespace {

std::string header_for(const std::string& line, const std::string& variants = "none") {
  return output_of(
      run_line("recommend --model h100 --emit header --namespace h --variants " + variants + ' ' + line,
               source_dir() / "test/kernels/cases"));
}

/// 0 for a refusal.
std::int64_t threads_of(const std::string& launch) {
  return launch == "refused" ? 0 : std::stoll(launch) * std::stoll(launch.substr(launch.rfind(' ')));
}

TEST_CASE("At another size a header gives a launch with all the threads that the kernel needs, or refuses") {
  const Specs edges =
      launches_from(header_for("headers.cu --kernel edges --arg f32[X+1] --arg i32=X --extent 4000000 "
                               "--reference-grid 62501 --reference 64"),
                    {"by_extent(gpu, 4000000)", "by_extent(gpu, 4194304)", "by_extent(nullptr, 1024)"});
  CHECK(threads_of(edges.at(0)) > 4000000);
  CHECK((edges.at(1) == "refused" || threads_of(edges.at(1)) > 4194304));
  CHECK((edges.at(2) == "refused" || threads_of(edges.at(2)) > 1024));

  const Specs unchecked = launches_from(
      header_for("headers.cu --kernel nocheck --arg f32[X] --arg f32[X] --extent 4194304 --reference 64"),
      {"by_extent(gpu, 4194368)", "by_extent(nullptr, 192)"});
  CHECK(threads_of(unchecked.at(0)) == 4194368);
  CHECK(threads_of(unchecked.at(1)) == 192);

  const Specs prep =
      launches_from(header_for("headers.cu --kernel prep --arg f32[X] --arg f32[X] --arg u32[4096] --arg "
                               "i32=X --extent 4194304 --reference 256 --reference-grid 1024"),
                    {"by_extent(gpu, 4194304)", "by_extent(gpu, 1000)"});
  CHECK(threads_of(prep.at(0)) >= 4096);
  CHECK((prep.at(1) == "refused" || threads_of(prep.at(1)) >= 4096));
}

TEST_CASE("A transposed copy keeps its narrow block at other sizes") {
  const Specs launches = launches_from(
      header_for("../../../docs/examples/recommend/transpose.json --reference 32x8 --shapes pow2"),
      {"by_extent(gpu, 4096, 4096)", "by_extent(gpu, 3000, 2000)",
       "h::launch_for(gpu, {3000, 2000}, p, p + 6000000, 3000, 2000)"});
  for (const std::string& launch : launches) CHECK_THAT(launch, Catch::Matchers::Matches("[0-9]+ of [248]"));
}

TEST_CASE("A grid-stride kernel gets a launch on devices with different counts of SMs") {
  const Specs launches = launches_from(
      header_for("headers.cu --kernel strided --arg f32[X] --arg f32[X] --arg i32=X --extent 4194304 "
                 "--reference 32 --reference-grid 64 --shapes pow2 --model t4"),
      {"by_extent(gpu, 4194304)", "by_extent(\"Tesla T4\", 4194304)", "by_extent(nullptr, 4194304)"});
  for (const std::string& launch : launches) CHECK(threads_of(launch) > 2048);
}

TEST_CASE("A variant's grid is given only where the launch that it was made from is right") {
  const Scratch folder;
  folder.write("k.cu",
               "#define BLOCK 32\n__global__ void k(char* out) { const int i = blockIdx.x * BLOCK + "
               "threadIdx.x; out[i] = i; }");
  const std::string header =
      header_for((folder.path() / "k.cu").string() +
                     " --arg i8[X] --extent 33554432 --reference 32 --block-macros BLOCK --shapes 32,256",
                 "auto");
  const Specs launches = launches_from(
      header, {"h::variant_for({33554432}, p)", "h::variant_for({33554464}, p)", "by_extent(gpu, 33554464)"});
  CHECK(threads_of(launches.at(0)) == 33554432);
  CHECK((launches.at(1) == "refused" || launches.at(1) == "1048577 of 32"));
  CHECK(launches.at(2) == "1048577 of 32");
}

TEST_CASE("A launcher refuses a grid at which its block is not proved") {
  KernelJob job = job_of("cases/headers.cu", "nocheck", {"f32[1024]", "f32[1024]"});
  job.extent = {1024, 1, 1, 1};
  const VariantOffer offer{.config = Shape{256, 1, 1},
                           .code = build_kernel(job, {}, {}),
                           .verdict = LaunchVerdict::by(std::make_shared<Proof>())};
  const Scratch folder;
  folder.write("h.hpp", launcher_code(offer, "h", false));
  folder.write("main.cu", R"(#define cudaLibraryLoadData(...) cudaSuccess
    #define cudaLibraryGetKernel(kernel, ...) (*kernel = reinterpret_cast<cudaKernel_t>(1), cudaSuccess)
    #define cudaLaunchKernel(...) cudaSuccess
    #include "h.hpp"
    int main() {
      float* p = nullptr;
      return h::variant::launch(4, 0, nullptr, p, p) != cudaSuccess || h::variant::launch(5, 0, nullptr, p, p) != cudaErrorInvalidConfiguration;
    })");
  output_of(run_process({"nvcc", "main.cu"}, folder.path()));
  CHECK(run_process({(folder.path() / "a.out").string()}).status == 0);
}

TEST_CASE("The CMake function compiles with all of a target's flags, again when a header changes, or fails") {
  const Scratch folder;
  std::filesystem::create_directory(folder.path() / "my headers");
  folder.write("my headers/bound.h", "#define BOUND 96\n");
  folder.write("main.cu", "int main() {}\n");
  folder.write("k.cu", R"(#include <bound.h>
    #if !(LINKED && FOR_CUDA && BY_OPTION && BY_LANGUAGE && BY_CONFIG && BY_HOST) || __cplusplus != 201402 || defined(OTHER)
    #error a flag is missing
    #endif
    #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 800
    #error another architecture
    #endif
    __global__ void __launch_bounds__(BOUND) k(float* out, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = 1;
    })");
  folder.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    set(CMAKE_CUDA_ARCHITECTURES 80)
    project(flags LANGUAGES CUDA CXX)
    add_executable(ubench::program IMPORTED)
    set_target_properties(ubench::program PROPERTIES IMPORTED_LOCATION "${PROGRAM}")
    include("${FUNCTION}")
    add_library(other OBJECT k.cu)
    set_target_properties(other PROPERTIES EXPORT_COMPILE_COMMANDS ON COMPILE_DEFINITIONS OTHER)
    add_library(settings INTERFACE)
    target_compile_definitions(settings INTERFACE LINKED $<$<COMPILE_LANGUAGE:CUDA>:FOR_CUDA>)
    target_include_directories(settings INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${PROJECT_SOURCE_DIR}/my headers>")
    add_executable(app main.cu)
    ubench_add_launch_header(app k.hpp SOURCE k.cu MODELS h100 EXTENTS 4194304 ARGS "f32[X]" i32=X NAMESPACE h
      OPTIONS --reference=32 --shapes=32,64,128 --variants=none)
    target_link_libraries(app PRIVATE settings)
    target_compile_options(app PRIVATE -DBY_OPTION -Xcompiler=-DBY_HOST ${MORE})
    set_target_properties(app PROPERTIES CUDA_STANDARD 14)
    string(APPEND CMAKE_CUDA_FLAGS " -DBY_LANGUAGE")
    string(APPEND CMAKE_CUDA_FLAGS_RELEASE " -DBY_CONFIG"))");
  const auto cmake = [&](std::vector<std::string> words) {
    words.insert(words.begin(), "cmake");
    const ProcessResult result = run_process(words, folder.path());
    return result.status == 0 ? "" : result.out + result.err;
  };
  const auto built_launch = [&] {
    REQUIRE(cmake({"--build", "build", "--target", "app_launches/k.hpp"}).empty());
    return launches_from(read_file(folder.path() / "build/app_launches/k.hpp"), {"by_extent(gpu, 4194304)"})
        .at(0);
  };
  REQUIRE(
      cmake({"-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release", "-DPROGRAM=" + program().string(),
             "-DFUNCTION=" + (source_dir() / "ubench/cmake/launch_header.cmake").string()})
          .empty());
  CHECK(built_launch() == "65536 of 64");
  folder.write("my headers/bound.h", "#define BOUND 128\n");
  CHECK(built_launch() == "32768 of 128");
  REQUIRE(cmake({"-B", "build", "-DMORE=-Xptxas=-O1"}).empty());
  CHECK_THAT(cmake({"--build", "build", "--target", "app_launches/k.hpp"}),
             contains("is compiled with -Xptxas -O1"));
}

}  // namespace
}  // namespace ubench::test
