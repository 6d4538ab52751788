#include <fmt/core.h>

#include "test/support/catch.hpp"
#include "test/support/variant_cases.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/tune/cuda_rig.hpp"
#include "ubench/tune/tune.hpp"

namespace ubench::test {
namespace {

Answer tuned_over_all_variants(KernelJob job) {
  job.variants = VariantScope::all;
  job.verify_all = true;
  job.accepts_tested = true;  // So that the rewrites run, whatever is proved of these kernels.
  return tune_with_variants(job, {.counters = CounterScope::none},
                            cuda_rigs(job, 0, CacheState::back_to_back), search_exhaustively,
                            {[](const DeviceInfo&) { return load_model("h100"); }});
}

TEST_CASE("Every variant of the hard cases gives the kernel's own result", "[gpu]") {
  const std::string name = GENERATE(from_range(kRewritableKernels));
  INFO(name);
  KernelJob job = variant_case(name, {1201, 149, 5, 3});
  job.reference = name == "first_warp_sums" ? Shape{64, 2, 1} : Shape{16, 6, 1};
  job.shapes = to_string(*job.reference);
  const Answer result = tuned_over_all_variants(job);
  const std::vector<VariantTiming>& timed = result.measurement.value().sweep.kernels.at(0).variants;
  CHECK(std::ranges::count_if(timed, [](const Timing& one) { return one.settings.variant.factor > 1; }) >=
        20);
  for (const Refusal& refusal : result.measurement.value().refused_variants)
    FAIL_CHECK(to_string(config_of(refusal), 3) << ": " << to_string(refusal.reason));
  CHECK(result.measurement.value().restarts == 0);
}

TEST_CASE("A light kernel in small blocks gains from a variant, and its best stays as written", "[gpu]") {
  KernelJob job = variant_case("stencil", {2048, 2048, 2, 3});
  job.reference = Shape{32, 1, 1};
  job.shapes = "32x1";
  const Answer result = tuned_over_all_variants(job);
  CHECK(result.best.settings.variant.empty());
  REQUIRE(result.variant);
  CHECK(result.variant->config.settings.variant.remaps_blocks());
  CHECK(result.variant->gain > 1.5);
}

TEST_CASE("Every variant keeps every bit where ptxas chooses which product to fuse", "[gpu]") {
  const std::string name = GENERATE(from_range(kFusingKernels));
  INFO(name);
  KernelJob job = fusion_case(name, {1024, 512, 1, 2});
  job.reference = Shape{8, 8, 1};
  job.shapes = "8x8";
  job.tolerance = 0;
  const Answer result = tuned_over_all_variants(job);
  CHECK(std::ranges::count_if(result.measurement.value().sweep.kernels.at(0).variants, [](const Timing& one) {
          return one.settings.variant.coarsening == Coarsening::unrolled;
        }) >= 4);
  for (const Refusal& refusal : result.measurement.value().refused_variants)
    FAIL_CHECK(to_string(config_of(refusal), 2) << ": " << to_string(refusal.reason));
}

TEST_CASE("A limit on resident blocks holds on the GPU", "[gpu]") {
  std::string program = R"(
#include <cstdio>
__device__ int resident[1024], most;
__global__ void count() {
  unsigned sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  if (threadIdx.x == 0) {
    atomicMax(&most, atomicAdd(resident + sm, 1) + 1);
    for (const long long start = clock64(); clock64() - start < 100000;) {}
    atomicSub(resident + sm, 1);
    __threadfence();
  }
  __syncthreads();
}
void run(int threads, int bytes, int percent) {
  int seen = 0;
  cudaMemcpyToSymbol(most, &seen, 4);
  cudaFuncSetAttribute(count, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
  count<<<8192, threads, bytes>>>();
  cudaMemcpyFromSymbol(&seen, most, 4);
  std::printf("%d ", seen);
}
int main() {
)";
  const DeviceLimits limits = open_device(0)->info().limits;
  std::string expected;
  for (const int threads : {32, 128, 512}) {
    for (const int blocks : {1, 2, 3, 4, 6, 8, 12, 16, 24}) {
      const auto limit = with_resident_limit({}, limits, {.registers = 16}, {threads, 1, 1}, blocks);
      if (!limit) continue;
      program +=
          fmt::format("run({}, {}, {});\n", threads, limit->extra_shared_bytes, limit->carveout_percent);
      expected += fmt::format("{} ", blocks);
    }
  }
  REQUIRE(expected.size() > 20);
  const Scratch folder;
  folder.write("count.cu", program + "}");
  REQUIRE(run_process({"nvcc", "count.cu", "-o", "count"}, folder.path()).status == 0);
  CHECK(run_process({folder.path() / "count"}).out == expected);
}

}  // namespace
}  // namespace ubench::test
