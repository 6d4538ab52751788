#include "reports/launcher.hpp"

#include <fmt/core.h>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "test/support/scratch.hpp"
#include "ubench/base/process.hpp"
#include "ubench/kernel/variant_space.hpp"

namespace ubench::test {
namespace {

constexpr std::string_view kWeighSource = R"(
__constant__ int weight;
extern "C" __global__ void weigh(int* out, int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int i = (blockIdx.z * ny + y) * nx + x;
  if (x < nx && y < ny) out[i] += weight * i + gridDim.x + 100 * gridDim.y;
}
)";

/// It launches at another size than the variants were made for, and prints what is wrong.
constexpr std::string_view kWeighProgram = R"(
#include <cstdio>
#include <vector>
template <class Launch>
std::vector<int> run(Launch launch) {
  std::vector<int> result(333 * 75 * 3);
  int* out;
  cudaMalloc(&out, 4 * result.size());
  cudaMemset(out, 0, 4 * result.size());
  if (launch(dim3(11, 38, 3), out) != cudaSuccess) std::printf("failed to launch\n");
  cudaMemcpy(result.data(), out, 4 * result.size(), cudaMemcpyDeviceToHost);
  return result;
}
#define CHECK_VARIANT(name) { \
  if (name::variant::launch(dim3(1), 0, nullptr, (int*)nullptr, 0, 0) != cudaErrorInvalidSymbol) std::printf(#name " ran unset\n"); \
  void* copy; \
  name::variant::variable("weight", &copy); \
  cudaMemcpy(copy, &seven, 4, cudaMemcpyHostToDevice); \
  if (run([](dim3 grid, int* out) { return name::variant::launch(grid, 0, nullptr, out, 333, 75); }) != expected) \
    std::printf(#name " differs\n"); }
int main() {
  const int seven = 7;
  cudaMemcpyToSymbol(weight, &seven, 4);
  const std::vector<int> expected = run([](dim3 grid, int* out) {
    weigh<<<grid, dim3(32, 2)>>>(out, 333, 75);
    return cudaGetLastError();
  });
  std::printf("%d\n", expected[1]);
)";

class Launchers {
 public:
  Launchers() {
    folder_.write("weigh.cu", kWeighSource);
    KernelJob job = job_of("", "weigh", {"i32[150*19*3]=0", "i32=150", "i32=19"});
    job.source = folder_.path() / "weigh.cu";
    job.extent = {150, 19, 3, 3};
    const Problem problem{.main = build_kernel(job, {}, {})};
    VariantSpace space(problem, {}, &job);
    const std::array<Variant, 7> variants{
        {{},
         {Coarsening::adjacent, 0, 4, BlockOrder::exchange_xz},
         {Coarsening::strided, 1, 3, BlockOrder::strips},
         {Coarsening::unrolled, 1, 4, BlockOrder::rows, 32},
         {.remap = Remap{{32, 2, 1}, {64, 4, 1}}},
         {Coarsening::strided, 0, 2, BlockOrder::exchange_xy, 0, 0, 0, 0, Remap{{32, 2, 1}, {8, 8, 2}}},
         {.resident_blocks = 1, .extra_shared_bytes = 50000, .carveout_percent = 50}}};
    for (int number = 0; const Variant& variant : variants) {
      const Config config = Config(Shape{32, 2, 1}).with(variant);
      space.build({&config, 1});
      const std::string name = fmt::format("v{}", number++);
      VariantOffer offer = space.offer(config, 1, 2);
      // The program breaks this, so that launcher must fall back.
      if (variant.order == BlockOrder::exchange_xz)
        offer.verdict = LaunchVerdict::by(std::make_shared<Proof>(Proof{
            {assume::InRange{{.argument = 1, .bytes = 4}, 1, 200}}, true, Extent{1 << 20, 1 << 20, 64}}));
      headers_ += launcher_code(offer, name);
      checks_ += fmt::format("  CHECK_VARIANT({})\n", name);
    }
  }

  ProcessResult build_program() const { return nvcc(std::string(kWeighProgram) + checks_ + "}\n"); }
  ProcessResult nvcc(const std::string& code) const {
    folder_.write("main.cu", std::string(kWeighSource) + headers_ + code);
    return run_process(
        {"nvcc", "main.cu", "-o", "main", "-Wno-deprecated-gpu-targets", "-Xcompiler=-Wall,-Wextra"},
        folder_.path());
  }
  ProcessResult run() const { return run_process({folder_.path() / "main"}); }

 private:
  Scratch folder_;
  std::string headers_;
  std::string checks_;
};

TEST_CASE("A launcher compiles, but not with arguments of other sizes than the kernel's") {
  const Launchers launchers;
  const ProcessResult built = launchers.build_program();
  INFO(built.err);
  CHECK(built.err.empty());
  CHECK(built.status == 0);
  const ProcessResult wrong =
      launchers.nvcc("int main() { v1::variant::launch(dim3(1), 0, nullptr, (int*)nullptr, 1L, 1); }");
  CHECK(wrong.status != 0);
  CHECK(wrong.err.find("sizes in bytes: 8, 4, 4") != std::string::npos);
}

TEST_CASE("A launcher runs its variant only where the grid fits and the assumptions hold") {
  const Launchers launchers;
  const ProcessResult built = launchers.nvcc(R"(
#include <cstdio>
#define SHOW(name, grid, nx) std::printf("%d", name::variant::applies(dim3 grid, (int*)nullptr, nx, 1))
int main() {
  SHOW(v1, (11, 38, 3), 200), SHOW(v1, (11, 38, 3), 201), SHOW(v1, (1, 1, 65), 200);
  SHOW(v4, (1 << 26, 1, 1), 1), SHOW(v4, (1 << 27, 1, 1), 1);
  SHOW(v5, (32767, 1, 1), 1), SHOW(v5, (32768, 1, 1), 1);
})");
  INFO(built.err);
  REQUIRE(built.status == 0);
  CHECK(launchers.run().out == "1001010");
}

TEST_CASE("A launcher computes what the kernel does, once its variables are set", "[gpu]") {
  const Launchers launchers;
  REQUIRE(launchers.build_program().status == 0);
  CHECK(launchers.run().out == "3818\n");
}

}  // namespace
}  // namespace ubench::test
