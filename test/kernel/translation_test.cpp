#include "ubench/kernel/translation.hpp"

#include <fmt/core.h>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/machine_arithmetic.hpp"
#include "ubench/kernel/build_translated.hpp"

namespace ubench::test {
namespace {

std::vector<KernelJob> instance_jobs(const Scratch& folder, std::string_view inlining,
                                     const std::vector<int>& sizes) {
  const std::filesystem::path file = folder.write("k.cu", fmt::format(R"(
__device__ {} float twice(float x) {{ return 2 * x; }}
template <int N> __global__ void reversed(float* data) {{
  static_assert(N > 1);
  __shared__ float tile[N];
  tile[threadIdx.x] = twice(data[threadIdx.x]);
  __syncthreads();
  data[threadIdx.x] = tile[N - 1 - threadIdx.x];
}})",
                                                                      inlining));
  std::vector<KernelJob> jobs;
  jobs.reserve(sizes.size());
  for (const int size : sizes) jobs.push_back(job_of(file, fmt::format("reversed<{}>", size), {"f32[1024]"}));
  return jobs;
}

TEST_CASE("Instances that are compiled together have the machine code of each alone") {
  const Scratch folder;
  const std::vector<KernelJob> jobs = instance_jobs(folder, "", {32, 256});
  const std::vector<Translation> together = translate_together(jobs, 90);
  REQUIRE(together.size() == jobs.size());
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    const BuiltKernel shared = build_translated(jobs[at], together[at], {});
    const BuiltKernel alone = build_kernel(jobs[at], {}, {});
    CHECK(shared.kernel.name == jobs[at].kernel);
    CHECK(shared.kernel.resources == alone.kernel.resources);
    CHECK(machine_words(shared.image, shared.kernel.entry) == machine_words(alone.image, alone.kernel.entry));
  }
}

TEST_CASE("Instances are not compiled together if one fails, or a call is left") {
  const Scratch folder;
  CHECK(translate_together(instance_jobs(folder, "", {1, 32}), 90).empty());
  CHECK(translate_together(instance_jobs(folder, "__noinline__", {32, 64}), 90).empty());
}

}  // namespace
}  // namespace ubench::test
