#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

constexpr std::string_view kTiled = R"(
__global__ void tiled(float* data) {
  __shared__ float tile[TILE * DEPTH];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x ^ 1];
})";

int floats_shared(const KernelJob& job, int tile) {
  return build_kernel(job, {}, {tile, 1, 1}).kernel.resources.static_shared_bytes / 4;
}

TEST_CASE("Each block is compiled with its own size, though a header defines it") {
  KernelJob job = job_of("cases/header_macro.cu", "", {"f32[64]", "i32=8"});
  job.block_macros = {"TILE_X", "TILE_Y"};
  job.rule.block_rank = 2;
  CHECK(build_kernel(job, {}, {16, 16, 1}).kernel.ptx != build_kernel(job, {}, {32, 8, 1}).kernel.ptx);
}

TEST_CASE("Macros replace definitions in headers at any depth, and a changed header is seen") {
  const Scratch folder;
  std::filesystem::create_directories(folder.path() / "include" / "lib");
  folder.write(
      "include/lib/all.h",
      "#pragma once\n#include \"../sizes.h\" /* a\n comment */\n#include \"plain.h\"\nstruct Once {};\n");
  folder.write("include/lib/plain.h", "#define SCALE 1\n");
  const std::string sizes =
      "#undef TILE\r\n # define TILE /* threads */ \\\r\n 16\r\n#define LAYERS 1\r\n#if TILE > 16\r\n#define "
      "DEPTH LAYERS * SCALE\r\n#else\r\n#define DEPTH 100\r\n#endif";
  const auto header = folder.write("include/sizes.h", sizes);
  KernelJob job = job_of(
      folder.write("k.cu", "#include <lib/all.h>\n#include \"include/lib/all.h\"" + std::string(kTiled)), "",
      {"f32[64]"});
  job.include = {folder.path() / "include"};
  job.block_macros = {"TILE"};
  job.macros = {{"LAYERS", 3}};
  CHECK(floats_shared(job, 32) == 32 * 3);
  CHECK(read_file(header) == sizes);
  folder.write("include/lib/plain.h", "#define SCALE 2\n");
  CHECK(floats_shared(job, 32) == 32 * 6);
  folder.write("include/sizes.h", replaced(sizes, "* SCALE", ""));
  CHECK(floats_shared(job, 32) == 32 * 3);
}

TEST_CASE("A definition that cannot be replaced is an error, never a wrong size") {
  const Scratch folder;
  folder.write("sizes.h", "#define TILE 16\n#define DEPTH 1\n");
  KernelJob job =
      job_of(folder.write("k.cu", "#define SIZES \"sizes.h\"\n#include SIZES" + std::string(kTiled)), "",
             {"f32[64]"});
  job.block_macros = {"TILE"};
  CHECK_THAT(load_error(job), contains("a header redefines TILE"));
}

TEST_CASE("A file is C++20 if it must be, unless the user names a standard") {
  const Scratch folder;
  KernelJob job = job_of(
      folder.write("k.cu", "#include <type_traits>\n__global__ void k(std::type_identity_t<int> n) {}"), "",
      {"i32=1"});
  CHECK(load_error(job) == "(accepted)");
  job.nvcc_options = {"std=c++17"};
  CHECK_THAT(load_error(job), contains("does not compile"));
}

TEST_CASE("A kernel that launches another is linked, and one that needs another file says so") {
  const Scratch folder;
  const auto file = folder.write("k.cu", R"(
__global__ void child(int* x) { __shared__ int tile[64]; tile[x[1]] = 1; __syncthreads(); x[0] = tile[x[2]]; }
static __global__ void parent(int* x) { child<<<1, 1>>>(x); }
extern __device__ int elsewhere(int);
__global__ void caller(int* x) { x[0] = elsewhere(1); })");
  const Kernel parent = load_kernel(job_of(file, "parent", {"i32[4]"}), {});
  CHECK(parent.name == "parent");
  CHECK(parent.resources.static_shared_bytes == 0);
  CHECK_THAT(load_error(job_of(file, "caller", {"i32[4]"})), contains("code from another file"));
}

}  // namespace
}  // namespace ubench::test
