#pragma once

#include "probes/workloads/gemm_problem.hpp"
#include "probes/workloads/shape_study.hpp"

namespace ubench::workloads {

struct GemmRequest {
  std::vector<GemmSize> sizes;
  std::vector<ScalarType> precisions{ScalarType::f32, ScalarType::f64};
  std::string magma = built_in_magma();
  int checked_elements = 1024;
};

/// One implementation on one problem.
struct GemmRow {
  std::string implementation;
  std::vector<double> samples_us;
  std::vector<double> with_transfers_us;  ///< A and B in, the product, C out. Empty on the CPU.
  std::optional<double> error;            ///< As GemmProblem defines it.
  std::string missing_reason;             ///< Why there are no samples.
};

struct GemmCase {
  ScalarType precision = ScalarType::f32;
  GemmSize size;
  std::vector<GemmRow> rows;
  std::optional<ShapeStudy> naive;  ///< Nothing on the CPU.

  std::optional<double> gflops(const std::vector<double>& samples_us) const {
    return per_second(2e-9 * size.m * size.n * size.k, samples_us);
  }
};

/// "f32 512x512x512".
std::string label_of(const GemmCase& one);

struct GemmImplementation {
  std::string name;
  std::string description;
  std::string missing_reason;  ///< Why it has no rows with samples from some point on.
};

struct GemmResult {
  std::vector<GemmImplementation> implementations;
  std::vector<GemmCase> cases;
  bool wrong = false;  ///< A product, other than MAGMA's, was outside what rounding explains.
};

/// The naive kernel at its usual and recommended shapes, the two tiled kernels, cuBLAS and MAGMA.
GemmResult run_gemm(const GemmRequest& request, const GpuSetting& gpu, const Progress& progress);

/// The same problems on the CPU.
GemmResult run_gemm(const GemmRequest& request, const CpuBlas& blas, const Progress& progress);

}  // namespace ubench::workloads
