#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/gpu/launcher.hpp"
#include "ubench/tune/cuda_rig.hpp"
#include "ubench/tune/tune.hpp"

namespace ubench::test {
namespace {

/// Launches four threads, and returns the last one's element of an allocation.
template <class T = float>
T fourth_result(const KernelJob& job, std::size_t allocation = 0) {
  const std::unique_ptr<Device> device = open_device(0);
  BuiltKernel built = build_kernel(job, device->info().limits, {});
  built.kernel.extent.x = 4;
  const LoadedKernel code(built.image, built.kernel.entry);
  Launcher launcher(code.handle, built.kernel);
  launcher.enqueue(Shape{4, 1, 1});
  T result{};
  copy_bytes(&result, launcher.memory(allocation) + 3 * sizeof result, sizeof result);
  return result;
}

float sampled(const std::string& kernel, Specs arguments) {
  arguments.insert(arguments.begin(), "f32[4]=-1");
  return fourth_result(job_of("signatures.cu", kernel, arguments));
}

TEST_CASE("Textures over linear, pitched and array memory give their buffers' elements", "[gpu]") {
  CHECK(sampled("fetch", {"tex1d(f32[64]=ramp(0,1))"}) == 3);
  CHECK(sampled("fetch", {"tex1d(f32[64]+5=ramp(0,1))"}) == 8);
  CHECK(sampled("fetch", {"tex1d(f16[64]=ramp(0,1))"}) == 3);
  CHECK(sampled("fetch_double", {"tex1d(f64[64]=ramp(0,1))"}) == 3);
  CHECK(sampled("sample_1d", {"tex1d(f32[64]=ramp(0,1),array,linear)", "f32=4.0"}) == 3.5F);
  CHECK(sampled("sample_2d", {"tex2d(f32[64*4]=ramp(0,1),64,4)", "f32=1.5", "f32=2.5"}) == 129);
  CHECK(sampled("sample_2d", {"tex2d(f32[5*4]=ramp(0,1),5,4)", "f32=1.5", "f32=2.5"}) == 11);
  CHECK(sampled("sample_2d", {"tex2d(f32[5*4]=ramp(1,1),5,4,array,border)", "f32=9", "f32=0"}) == 0);
  CHECK(sampled("sample_2d", {"tex2d(f32[4*4]=ramp(0,1),4,4,array,normalized,wrap)", "f32=1.3", "f32=0.6"}) ==
        9);
  CHECK(sampled("sample_blue", {"tex2d(u8[4*2]=ramp(241,1),2,1,channels=4,to_float)", "f32=1.5",
                                "f32=0.5"}) == Approx(247.0 / 255));
  CHECK(sampled("sample_3d", {"tex3d(f32[3*4*5]=ramp(0,1),3,4,5)", "f32=1.5", "f32=2.5", "f32=3.5"}) == 43);
}

TEST_CASE("A kernel follows pointers and texture handles that lie in buffers", "[gpu]") {
  CHECK(fourth_result(job_of("signatures.cu", "gather", {"[f32[4]=1,f32[9]+2=ramp(0,1)]", "f32[4]"}), 3) ==
        3);
  CHECK(fourth_result<double>(job_of("signatures.cu", "by_reference", {"[{i32=4,f64[4],tex1d(f32[4]=7)}]"}),
                              1) == 7);
}

TEST_CASE("A kernel that launches another runs", "[gpu]") {
  const Scratch folder;
  const auto file = folder.write("k.cu", R"(__global__ void child(float* x) { *x = 5; }
__global__ void parent(float* x) { child<<<1, 1>>>(x + threadIdx.x); })");
  CHECK(fourth_result(job_of(file, "parent", {"f32[4]"})) == 5);
}

TEST_CASE("Symbols are set in the code of every shape, used or not", "[gpu]") {
  const Scratch folder;
  const auto file = folder.write("k.cu", R"(namespace { __constant__ int key; }
static __device__ float* table;
__device__ int unused;
__constant__ cudaTextureObject_t image;
__global__ void k(float* out) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  if (key != 7) __trap();
  out[i] = table[i] + tex1Dfetch<float>(image, i);
})");
  KernelJob job =
      job_of(file, "", {"f32[64]"}, {"key=i32=7", "table={f32[64]}", "unused=i32=1", "image=tex1d(f32[64])"});
  job.block_macros = {"THREADS"};
  job.shapes = "32,64";
  job.reference = Shape{32, 1, 1};
  job.accepts_tested = true;  // No proof knows where `table` points.
  const Answer result = tune(job, {.counters = CounterScope::none},
                             cuda_rigs(job, 0, CacheState::back_to_back), search_exhaustively);
  CHECK(result.measurement.value().sweep.kernels.at(0).find(Shape{64, 1, 1}) != nullptr);
}

}  // namespace
}  // namespace ubench::test
