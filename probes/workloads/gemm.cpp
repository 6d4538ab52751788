#include "probes/workloads/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "geometry/baselines.hpp"
#include "probes/workloads/gemm_kernels.hpp"
#include "ubench/gpu/cuda_bench.hpp"

namespace ubench::workloads {
namespace {

struct GemmMethod {
  std::string name;
  Blas blas;
  bool tf32 = false;
};

/// A row with the error of the product that `problem` holds, and a reason if that is too large to be
/// rounding.
template <class T>
GemmRow checked_row(const GemmMethod& method, GemmProblem<T>& problem) {
  // The usual bound for a sum of k products in any order. TF32 first cuts both factors to 10 bits.
  const double bound =
      (problem.product().k + 2.0) * std::numeric_limits<T>::epsilon() + (method.tf32 ? 2 * 0x1p-10 : 0);
  GemmRow row{.implementation = method.name, .error = problem.error()};
  if (*row.error > bound)
    row.missing_reason = fmt::format("wrong result: rounding explains an error of {:.1e} at most", bound);
  return row;
}

/// A problem with copies on the GPU. Transfers go through pinned memory, as a careful program's do.
template <class T>
class ProblemOnGpu {
 public:
  ProblemOnGpu(GemmSize size, int checked)
      : host_(size, checked), a_(host_.a()), b_(host_.b()), c_(host_.c()), product_(host_.product()) {
    product_.a = as<T>(a_.device);
    product_.b = as<T>(b_.device);
    product_.c = as<T>(c_.device);
  }

  const Product<T>& product() const { return product_; }

  GemmRow measure(const GemmMethod& method) {
    host_.spoil_result();
    copy_bytes(product_.c, host_.c().data(), c_.bytes);
    method.blas(product_);
    copy_bytes(host_.c().data(), product_.c, c_.bytes);
    GemmRow row = checked_row(method, host_);
    if (!row.missing_reason.empty()) return row;
    row.samples_us = sample_on_gpu([&] { method.blas(product_); });
    row.with_transfers_us = sample_on_gpu([&] {
      a_.enqueue_upload();
      b_.enqueue_upload();
      method.blas(product_);
      c_.enqueue_download();
    });
    return row;
  }

 private:
  struct Matrix {
    explicit Matrix(std::span<const T> values) : bytes(values.size_bytes()) {
      std::ranges::copy(values, as<T>(pinned));
      enqueue_upload();
    }
    void enqueue_upload() const { enqueue_copy(device.get(), pinned.get()); }
    void enqueue_download() const { enqueue_copy(pinned.get(), device.get()); }
    void enqueue_copy(void* to, const void* from) const {
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, nullptr), "copy a matrix");
    }

    std::size_t bytes;
    PinnedMemory pinned = allocate_pinned(bytes);
    DeviceMemory device = allocate(bytes);
  };

  GemmProblem<T> host_;
  Matrix a_;
  Matrix b_;
  Matrix c_;
  Product<T> product_;
};

Blas naive_gemm_at(Shape block) {
  const auto multiply = [block](const auto& product) { launch_naive_gemm(product, block); };
  return {{}, multiply, multiply};
}

std::vector<GemmCase> cases_of(const GemmRequest& request) {
  std::vector<GemmCase> cases;
  for (const ScalarType precision : request.precisions) {
    for (const GemmSize size : request.sizes) cases.push_back({.precision = precision, .size = size});
  }
  return cases;
}

/// Calls `visit<T>(one, index)` for each case, where T is its precision.
template <class Visit>
void for_each_case(std::vector<GemmCase>& cases, const Progress& progress, Visit visit) {
  for (std::size_t index = 0; index < cases.size(); ++index) {
    GemmCase& one = cases[index];
    progress(label_of(one), static_cast<double>(index) / static_cast<double>(cases.size()));
    if (one.precision == ScalarType::f32) {
      visit.template operator()<float>(one, index);
    } else {
      visit.template operator()<double>(one, index);
    }
  }
}

bool any_wrong(const std::vector<GemmCase>& cases) {
  return std::ranges::any_of(cases, [](const GemmCase& one) {
    return std::ranges::any_of(one.rows, [](const GemmRow& row) { return !row.missing_reason.empty(); });
  });
}

/// Last, so that a MAGMA which leaves the GPU unusable costs only its own rows.
void add_magma(const GemmRequest& request, const Progress& progress, GemmResult& result) {
  GemmImplementation& magma = result.implementations.emplace_back(GemmImplementation{.name = "MAGMA"});
  std::size_t measured = 0;
  try {
    if (request.magma.empty()) throw Error("the build found no MAGMA; name one with --magma LIBRARY");
    progress("loading MAGMA", 0);
    const GemmMethod method{magma.name, open_magma(request.magma)};
    magma.description = method.blas.description;
    for_each_case(result.cases, progress, [&]<class T>(GemmCase& one, std::size_t) {
      one.rows.push_back(ProblemOnGpu<T>(one.size, request.checked_elements).measure(method));
      ++measured;
    });
  } catch (const Error& failure) {
    magma.missing_reason = failure.what();
    for (GemmCase& one : std::span(result.cases).subspan(measured))
      one.rows.push_back({.implementation = magma.name, .missing_reason = magma.missing_reason});
  }
}

}  // namespace

std::string label_of(const GemmCase& one) {
  return fmt::format("{} {}x{}x{}", to_string(one.precision), one.size.m, one.size.n, one.size.k);
}

GemmResult run_gemm(const GemmRequest& request, const GpuSetting& gpu, const Progress& progress) {
  const std::vector<GemmMethod> fixed{{"shared-tiled", shared_tiled_gemm()},
                                      {"register-tiled", register_tiled_gemm()},
                                      {"cuBLAS", open_cublas(CublasMath::standard)},
                                      {"cuBLAS TF32", open_cublas(CublasMath::tf32), true}};
  GemmResult result{.implementations = {{"naive", "one element of C for each thread, from global memory"}},
                    .cases = cases_of(request)};
  for (const GemmMethod& method : fixed)
    result.implementations.push_back({method.name, method.blas.description});

  progress("choosing shapes", 0);
  std::vector<Kernel> kernels;
  for (const GemmCase& one : result.cases) {
    const auto naive =
        one.precision == ScalarType::f32 ? naive_gemm_kernel<float> : naive_gemm_kernel<double>;
    kernels.push_back(describe(naive(one.size.m, one.size.n, one.size.k)));
  }
  const std::vector<Shape> recommended = choose_shapes(gpu.choose, kernels);

  for_each_case(result.cases, part_of(progress, 0.1, 0.8), [&]<class T>(GemmCase& one, std::size_t index) {
    ProblemOnGpu<T> problem(one.size, request.checked_elements);
    one.rows.push_back(problem.measure({"naive, habitual", naive_gemm_at(usual_block(2))}));
    one.rows.push_back(problem.measure({"naive, recommended", naive_gemm_at(recommended[index])}));
    for (const GemmMethod& method : fixed) {
      if (!method.tf32 || one.precision == ScalarType::f32) one.rows.push_back(problem.measure(method));
    }
    CudaBench bench([&](Shape block) { launch_naive_gemm(problem.product(), block); });
    one.naive = study_shapes(bench, kernels[index], recommended[index], gpu);
  });
  result.wrong = any_wrong(result.cases);
  add_magma(request, part_of(progress, 0.8, 1), result);
  return result;
}

GemmResult run_gemm(const GemmRequest& request, const CpuBlas& blas, const Progress& progress) {
  const GemmMethod method{"OpenBLAS", blas};
  GemmResult result{.implementations = {{method.name, blas.description}}, .cases = cases_of(request)};
  for_each_case(result.cases, progress, [&]<class T>(GemmCase& one, std::size_t) {
    GemmProblem<T> problem(one.size, request.checked_elements);
    problem.spoil_result();
    const std::vector<double> samples_us = sample_on_host([&] { blas(problem.product()); });
    GemmRow& row = one.rows.emplace_back(checked_row(method, problem));
    if (row.missing_reason.empty()) row.samples_us = samples_us;
  });
  result.wrong = any_wrong(result.cases);
  return result;
}

}  // namespace ubench::workloads
