#include "probes/workloads/blas.hpp"

#include <cublas_v2.h>
#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <memory>

#include "ubench/base/shared_library.hpp"
#include "ubench/gpu/cuda.hpp"

namespace ubench::workloads {
namespace {

// From cblas.h. MAGMA's magma_types.h numbers transposition alike.
constexpr int kColumnMajor = 102;
constexpr int transposition(bool transposed) { return transposed ? 112 : 111; }

template <class T>
Multiply<T> cblas_multiply(void* library, const char* name) {
  using Gemm = void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
  return [gemm = library_function<Gemm>(library, name)](const Product<T>& p) {
    gemm(kColumnMajor, transposition(p.transpose_a), transposition(p.transpose_b), p.m, p.n, p.k, p.alpha,
         p.a, p.lda(), p.b, p.ldb(), p.beta, p.c, p.m);
  };
}

void* cublas_library() {
  static void* const library =
      load_library(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR), UBENCH_CUBLAS_FOLDER,
                   "install the CUDA Toolkit's cuBLAS package, or add its folder to LD_LIBRARY_PATH");
  return library;
}

/// A function of cuBLAS, with the type that its header declares.
#define UBENCH_CUBLAS(function) library_function<decltype(function)>(cublas_library(), #function)

void check_cublas(cublasStatus_t status, std::string_view action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error(fmt::format("cuBLAS cannot {}: {}", action, UBENCH_CUBLAS(cublasGetStatusString)(status)));
}

template <class T>
Multiply<T> cublas_multiply(const std::shared_ptr<cublasContext>& handle, auto* gemm) {
  return [handle, gemm](const Product<T>& p) {
    check_cublas(gemm(handle.get(), p.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                      p.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, p.m, p.n, p.k, &p.alpha, p.a, p.lda(), p.b,
                      p.ldb(), &p.beta, p.c, p.m),
                 "multiply");
  };
}

/// MAGMA is built with 32-bit or 64-bit integers. On 64-bit Linux, either reads a 64-bit argument correctly.
using MagmaInt = std::int64_t;

/// A batch of one product. The batched call takes the matrices' addresses from device memory; its strided
/// sibling would launch three more kernels each time to put them there.
class MagmaQueue {
 public:
  explicit MagmaQueue(void* library)
      : destroy_(library_function<Destroy>(library, "magma_queue_destroy_internal")) {
    using Create = void(MagmaInt, cudaStream_t, void*, void*, void**, const char*, const char*, int);
    auto* create = library_function<Create>(library, "magma_queue_create_from_cuda_internal");
    if (const int status = library_function<int()>(library, "magma_init")(); status != 0)
      throw Error(fmt::format("magma_init failed with the status {}", status));
    // On the default stream, where the timer's events are. MAGMA makes the two handles that are left null.
    create(current_ordinal(), nullptr, nullptr, nullptr, &queue_, "ubench", "", 0);
  }
  MagmaQueue(const MagmaQueue&) = delete;
  MagmaQueue& operator=(const MagmaQueue&) = delete;
  ~MagmaQueue() { destroy_(queue_, "ubench", "", 0); }

  template <class T>
  using Gemm = void(int, int, MagmaInt, MagmaInt, MagmaInt, T, T* const*, MagmaInt, T* const*, MagmaInt, T,
                    T* const*, MagmaInt, MagmaInt, void*);

  template <class T>
  void multiply(Gemm<T>* gemm, const Product<T>& p) {
    if (const Addresses wanted{p.a, p.b, p.c}; wanted != addresses_) {
      addresses_ = wanted;
      copy_bytes(on_device_.get(), addresses_.data(), sizeof addresses_);
    }
    T* const* matrices = as<T*>(on_device_);
    gemm(transposition(p.transpose_a), transposition(p.transpose_b), p.m, p.n, p.k, p.alpha, matrices,
         p.lda(), matrices + 1, p.ldb(), p.beta, matrices + 2, p.m, 1, queue_);
  }

 private:
  using Destroy = void(void*, const char*, const char*, int);
  using Addresses = std::array<const void*, 3>;

  Destroy* destroy_;
  void* queue_ = nullptr;
  Addresses addresses_{};
  DeviceMemory on_device_ = allocate(sizeof(Addresses));
};

}  // namespace

CpuBlas open_openblas(std::optional<int> threads) {
  void* library =
      load_library("libopenblas.so.0", "",
                   "install OpenBLAS (libopenblas0-pthread), or add its folder to LD_LIBRARY_PATH");
  if (threads) library_function<void(int)>(library, "openblas_set_num_threads")(*threads);
  const int used = library_function<int()>(library, "openblas_get_num_threads")();
  const char* build = library_function<const char*()>(library, "openblas_get_config")();
  return {{fmt::format("{}, on {} thread{}", build, used, used == 1 ? "" : "s"),
           cblas_multiply<float>(library, "cblas_sgemm"), cblas_multiply<double>(library, "cblas_dgemm")},
          used};
}

Blas open_cublas(CublasMath math) {
  auto* destroy = UBENCH_CUBLAS(cublasDestroy_v2);
  cublasHandle_t created = nullptr;
  check_cublas(UBENCH_CUBLAS(cublasCreate_v2)(&created), "start");
  const std::shared_ptr<cublasContext> handle(created, destroy);
  const bool tf32 = math == CublasMath::tf32;
  check_cublas(
      UBENCH_CUBLAS(cublasSetMathMode)(created, tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
      "set its math mode");
  int version = 0;
  check_cublas(UBENCH_CUBLAS(cublasGetVersion_v2)(created, &version), "tell its version");
  return {fmt::format("cuBLAS {}.{}.{}, {}", version / 10000, version / 100 % 100, version % 100,
                      tf32 ? "CUBLAS_TF32_TENSOR_OP_MATH" : "CUBLAS_DEFAULT_MATH (no TF32)"),
          cublas_multiply<float>(handle, UBENCH_CUBLAS(cublasSgemm_v2)),
          cublas_multiply<double>(handle, UBENCH_CUBLAS(cublasDgemm_v2))};
}

Blas open_magma(const std::string& library) {
  void* loaded = load_library(library, "", "give --magma the path of a library that holds MAGMA");
  auto* sgemm = library_function<MagmaQueue::Gemm<float>>(loaded, "magmablas_sgemm_batched");
  auto* dgemm = library_function<MagmaQueue::Gemm<double>>(loaded, "magmablas_dgemm_batched");
  const auto queue = std::make_shared<MagmaQueue>(loaded);
  return {"magmablas_sgemm_batched and magmablas_dgemm_batched with a batch of one, from " + library,
          [=](const Product<float>& product) { queue->multiply(sgemm, product); },
          [=](const Product<double>& product) { queue->multiply(dgemm, product); }};
}

std::string built_in_magma() { return UBENCH_MAGMA; }

}  // namespace ubench::workloads
