#include "probes/workloads/gemm.hpp"

#include <atomic>
#include <cmath>
#include <nlohmann/json.hpp>

#include "probes/workloads/gemm_kernels.hpp"
#include "reports/workloads.hpp"
#include "test/support/catch.hpp"
#include "test/support/fake_device.hpp"
#include "test/support/sample_sweep.hpp"
#include "test/workloads/setting.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::workloads {
namespace {

using test::contains;

TEST_CASE("a product is column-major, with either factor transposed") {
  const std::vector<float> a{1, 2, 3, 4, 5, 6};
  const std::vector<float> b{1, 0, 2};
  std::vector<float> c{10, 20};
  const CpuBlas blas = open_openblas();
  blas(Product<float>{2, 1, 3, a.data(), b.data(), c.data(), false, true, 2, 1});
  CHECK(c == std::vector<float>{32, 48});
  blas(Product<float>{2, 1, 3, a.data(), b.data(), c.data(), true});
  CHECK(c == std::vector<float>{7, 16});
}

TEST_CASE("the error is rounding for a right product, and large for one element that is not") {
  GemmProblem<double> problem({61, 47, 33}, 16);
  problem.spoil_result();
  CHECK(problem.error() > 1);
  open_openblas()(problem.product());
  CHECK(problem.error() > 0);
  CHECK(problem.error() < 1e-15);
  problem.c().back() = GENERATE(100.0, NAN);
  CHECK(problem.error() > 1);
}

TEST_CASE("a wrong product has a reason in place of a speed") {
  CpuBlas blas = open_openblas();
  blas.f32 = [right = blas.f32](Product<float> product) {
    product.transpose_a = true;
    right(product);
  };
  const GemmReport report{.result = run_gemm({.sizes = {{9, 9, 9}}}, blas, test::ignore_progress)};
  CHECK(report.result.wrong);
  CHECK_THAT(workload_text(report), contains("f32 9x9x9, OpenBLAS: wrong result"));
  const Json cases = workload_json(report)["cases"];
  CHECK(cases[0]["rows"][0]["product"].is_null());
  CHECK(cases[1]["rows"][0]["product"]["gflops"] > 0);
}

TEST_CASE("a library that is missing, or is not MAGMA, is named in the error") {
  CHECK_THROWS_WITH(open_magma("/nonexistent/libmagma.so"), contains("/nonexistent/libmagma.so"));
  CHECK_THROWS_WITH(open_magma("libm.so.6"), contains("magmablas_sgemm_batched"));
}

TEST_CASE("the naive kernel is described to the model as its PTX takes it") {
  for (ShapeFreeKernel naive : {naive_gemm_kernel<float>(5, 6, 7), naive_gemm_kernel<double>(5, 6, 7)}) {
    attach_ptx(naive.kernel, naive.function);
    test::check_arguments(naive.kernel);
    CHECK(naive.kernel.extent == Extent{5, 6, 1, 2});
  }
}

TEST_CASE("the chooser is asked once about kernels that are equal") {
  const Kernel small{.extent = {8, 1, 1, 1}};
  const Kernel large{.extent = {64, 1, 1, 1}};
  std::atomic<int> questions = 0;
  const auto choose = [&](const Kernel& kernel) {
    ++questions;
    return Shape{static_cast<int>(kernel.extent.x)};
  };
  CHECK(choose_shapes(choose, std::vector{small, large, small}) == std::vector<Shape>{{8}, {64}, {8}});
  CHECK(questions == 2);
}

TEST_CASE("a study finds the best of all legal shapes, if that fits its time") {
  test::FakeBehaviour behaviour;
  test::FakeBench bench(behaviour);
  const Kernel kernel{.name = "bowl", .extent = {512, 512, 1, 2}};
  const ShapeStudy swept = study_shapes(bench, kernel, {32, 4}, {.sweep_s = 1000});
  CHECK(swept.legal_shapes == 7262);
  CHECK(swept.best.value_or(Timing{}).block == Shape{64, 4});
  CHECK(swept.usual.time_us() == test::bowl_us({16, 16}));
  CHECK(swept.fraction_of_best(swept.recommended) == 50 / test::bowl_us({32, 4}));

  behaviour.launches = 0;
  const ShapeStudy skipped = study_shapes(bench, kernel, {32, 4}, {.sweep_s = 0.1});
  CHECK(behaviour.launches < 50);
  CHECK(skipped.recommended.time_us() == test::bowl_us({32, 4}));

  const GemmReport report{
      .run = {DeviceInfo{.name = "Fake"}},
      .result = {.cases = {{.size = {1, 1, 1}, .naive = swept}, {.size = {2, 2, 2}, .naive = skipped}}}};
  CHECK_THAT(workload_text(report),
             contains("64x4  50.0 µs") && contains("f32 2x2x2: no best, since a sweep"));
  const Json cases = workload_json(report)["cases"];
  CHECK(cases[0]["naive_shapes"]["best"]["block"] == Json{64, 4, 1});
  CHECK(cases[1]["naive_shapes"]["best"].is_null());
  CHECK(cases[1]["naive_shapes"]["recommended"]["fraction_of_best"].is_null());

  Sweep saved = test::small_sweep();
  saved.kernels = workload_sweeps(report);
  const std::vector<KernelSweep> opened = sweep_from_text(sweep_to_text(saved), "saved").kernels;
  REQUIRE(opened.size() == 2);
  CHECK(opened[0].kernel.name == "naive_f32:m=1,n=1,k=1");
  CHECK(opened[0].timings.size() == 7262);
  CHECK(opened[1].timings.empty());
  CHECK_THAT(opened[1].skipped_reason, contains("--sweep-seconds"));
}

TEST_CASE("on a GPU, every element of every kernel's product is right at odd sizes", "[gpu]") {
  const GemmRequest request{.sizes = {{1, 1, 1}, {33, 7, 65}, {131, 259, 37}, {128, 128, 64}},
                            .magma = "/nonexistent/libmagma.so",
                            .checked_elements = 1 << 20};
  const GemmResult result = run_gemm(request, test::odd_shapes_on_gpu(), test::ignore_progress);
  for (const GemmCase& one : result.cases) {
    CHECK(one.rows.size() == (one.precision == ScalarType::f32 ? 7 : 6));
    for (const GemmRow& row : one.rows) {
      CAPTURE(label_of(one), row.implementation, row.missing_reason);
      CHECK(row.samples_us.empty() == (row.implementation == "MAGMA"));
    }
    CHECK_THAT(one.rows.back().missing_reason, contains(request.magma));
  }
  CHECK_FALSE(result.wrong);
}

}  // namespace
}  // namespace ubench::workloads
