#include "ubench/kernel/load_kernel.hpp"

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/compile_cache.hpp"
#include "ubench/kernel/argument_spec.hpp"
#include "ubench/messages/text.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kProgram =
    "\xEF\xBB\xBF#include <cstdio>\r\n"
    R"(#include "sibling.h"
#include <far.h>
#define TILE 16 /* a comment
                   of two lines */
__constant__ float weights[4];
namespace ns {
template <class T, int N> __global__ void blur(const T* in, T* out) { out[threadIdx.x] = in[N]; }
}
static __global__ void mixed(float4* out, bool flag, float2 pair, size_t n) { out[n].x = flag ? pair.x : SCALE; }
namespace {
__global__ void tiled(float* data) {
  __shared__ float tile[TILE][TILE + PAD];
  tile[threadIdx.y][threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
}
extern "C" __global__ void __launch_bounds__(128) plain(float* out, int n) { out[n] = weights[n]; }
int main() { std::puts("never run"); }
)";

/// One file for every case, so that most of them find it in the cache. Its names would trouble a shell.
KernelJob job_for(const std::string& kernel, const std::vector<std::string>& specs) {
  static const Scratch scratch;
  const std::string folder = "my $(touch pwned) #1";
  if (fs::create_directories(scratch.path() / folder / "in `c'")) {
    scratch.write(folder + "/a b.cu", kProgram);
    scratch.write(folder + "/sibling.h", "#define PAD 1\n");
    scratch.write(folder + "/in `c'/far.h", "");
  }
  KernelJob job{.source = scratch.path() / folder / "a b.cu",
                .kernel = kernel,
                .extent = {64, 64, 1, 2},
                .include = {scratch.path() / folder / "in `c'"},
                .define = {"SCALE=(1 + sizeof(\"$(x)\"))"}};
  for (const std::string& spec : specs) job.arguments.push_back(parse_argument(spec));
  return job;
}

TEST_CASE("A kernel that nothing uses is loaded alone, with its resources") {
  const Kernel tiled = load_kernel(job_for("tiled", {"f32[64]"}), {});
  CHECK(tiled.name == "tiled");
  CHECK(tiled.ptx.find(".entry") == tiled.ptx.rfind(".entry"));
  CHECK(tiled.resources.static_shared_bytes == 16 * 17 * 4);
  CHECK(tiled.resources.barriers == 1);
  CHECK(tiled.resources.registers >= 4);
  CHECK(texts_of(check_kernel(tiled)).empty());

  KernelJob job = job_for("plain", {"f32[64]", "i32=1"});
  job.registers = 99;
  const Kernel plain = load_kernel(job, {});
  CHECK(plain.resources.max_threads == 128);
  CHECK(plain.resources.registers == 99);
  CHECK_THAT(texts_of(check_kernel(plain)).at(0), contains("static initial values: weights"));
}

TEST_CASE("A template is instantiated as it is named, for the toolkit's oldest device if need be") {
  const Kernel blur =
      load_kernel(job_for("ns::blur<float, 2 + PAD>", {"f32[9]", "f32[9]"}), {.compute_major = 2});
  CHECK(blur.name == "ns::blur<float, 3>");
  CHECK_THAT(blur.ptx, !contains("ubench_wanted") && !contains("sm_90"));
}

TEST_CASE("A wrong or missing name lists the kernels") {
  CHECK_THAT(load_error(job_for("blurr", {})), contains("named 'blurr'. It has:\n  mixed\n  plain\n  tiled"));
  CHECK_THAT(load_error(job_for("", {})), contains("choose one with --kernel"));
}

TEST_CASE("Arguments are checked against the signature") {
  const auto mixed = [](std::size_t position, const std::string& spec) {
    std::vector<std::string> specs{"f32[8]", "bool=true", "{f32=1,f32=2}", "u64=1"};
    specs.at(position) = spec;
    return load_error(job_for("mixed", specs));
  };
  CHECK(mixed(0, "null") == "(accepted)");
  CHECK_THAT(mixed(0, "f64[8]"),
             contains("parameter 1 of mixed(float4*, bool, float2, unsigned long) is float4*"));
  CHECK_THAT(mixed(1, "i32=1"), contains("pass bool=VALUE"));
  CHECK_THAT(mixed(2, "{f32=1}"), contains("a struct of 4 bytes; pass 8 bytes"));
  CHECK_THAT(mixed(3, "i32=1"), contains("parameter 4") && contains("pass u64=VALUE"));
  CHECK_THAT(load_error(job_for("plain", {"f32[8]"})), contains("has 2 parameters, but 1"));
  CHECK_THAT(load_error(job_for("plain", {"i64=8", "i32=1"})), contains("is a pointer"));
  CHECK_THAT(load_error(job_for("plain", {"f32[8]", "f32=1"})), contains("parameter 2"));
}

TEST_CASE("Block macros replace the file's own definitions") {
  KernelJob job = job_for("tiled", {"f32[64]"});
  job.block_macros = {"TILE", "TILE"};
  CHECK(build_kernel(job, {}, {8, 8, 1}).kernel.resources.static_shared_bytes == 8 * 9 * 4);
  job.block_macros = {"TILE", "PAD"};
  CHECK(build_kernel(job, {}, {8, 4, 1}).kernel.resources.static_shared_bytes == 8 * 12 * 4);
}

TEST_CASE("A kernel's PTX can be loaded in place of its source") {
  KernelJob job = job_for("tiled", {"f32[64]"});
  const Kernel compiled = load_kernel(job, {});
  const Scratch folder;
  job = {.source = folder.write("k.ptx", "\xEF\xBB\xBF" + compiled.ptx),
         .extent = job.extent,
         .arguments = job.arguments};
  CHECK(load_kernel(job, {}) == compiled);
}

TEST_CASE("A kernel of too many instructions is refused before it is assembled") {
  std::string ptx = ".version 8.0\n.entry k() {";
  for (int instruction = 0; instruction <= 200'000; ++instruction) ptx += "ret;";
  const Scratch folder;
  CHECK_THAT(load_error({.source = folder.write("k.ptx", ptx + "}")}), contains("the limit is 200000"));
}

TEST_CASE("Only options that shape the code reach nvcc") {
  KernelJob job = job_for("tiled", {"f32[64]"});
  job.nvcc_options = {"-ccbin=other"};
  CHECK_THAT(load_error(job), contains("the options passed on are"));
}

TEST_CASE("A changed header is compiled anew") {
  const KernelJob job = job_for("tiled", {"f32[64]"});
  load_kernel(job, {});
  const fs::path header = job.source.parent_path() / "sibling.h";
  write_file(header, "#define PAD 2\n");
  CHECK(load_kernel(job, {}).resources.static_shared_bytes == 16 * 18 * 4);
  write_file(header, "#define PAD 1\n");
}

TEST_CASE("The cache answers until an input changes or its entry is damaged") {
  const fs::path entry =
      user_folder("XDG_CACHE_HOME", ".cache") / digest("recipe").substr(0, 2) / (digest("recipe") + ".2");
  const Scratch folder;
  const fs::path input = folder.write("input", "one");
  int runs = 0;
  const auto output = [&] {
    return cached("recipe", [&] { return Compiled{std::to_string(++runs), "log", {input}}; }).output;
  };
  CHECK(output() == "1");
  CHECK(output() == "1");
  folder.write("input", "two");
  CHECK(output() == "2");
  write_file(entry, read_file(entry) + "x");
  CHECK(output() == "3");
}

}  // namespace
}  // namespace ubench::test
