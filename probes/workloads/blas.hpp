#pragma once

#include <functional>
#include <optional>
#include <string>

// Matrix products from libraries. Each is loaded when it is opened, and throws Error if it cannot be.

namespace ubench::workloads {

/// C = alpha op(A) op(B) + beta C, where C is m by n. Matrices are dense and column-major.
template <class T>
struct Product {
  int m = 0;
  int n = 0;
  int k = 0;
  const T* a = nullptr;
  const T* b = nullptr;
  T* c = nullptr;
  bool transpose_a = false;
  bool transpose_b = false;
  T alpha = 1;
  T beta = 0;

  int lda() const { return transpose_a ? k : m; }
  int ldb() const { return transpose_b ? n : k; }
};

template <class T>
using Multiply = std::function<void(const Product<T>&)>;

/// One way to multiply. On a GPU, it queues its work on the default stream and returns.
struct Blas {
  std::string description;
  Multiply<float> f32;
  Multiply<double> f64;

  void operator()(const Product<float>& product) const { f32(product); }
  void operator()(const Product<double>& product) const { f64(product); }
};

struct CpuBlas : Blas {
  int threads = 1;
};

/// With as many threads as OpenBLAS chooses, unless `threads` is given.
CpuBlas open_openblas(std::optional<int> threads = {});

enum class CublasMath { standard, tf32 };

Blas open_cublas(CublasMath math);

/// MAGMA's own kernel, on the GPU that is current. `magma_sgemm` would only call cuBLAS.
Blas open_magma(const std::string& library);

/// The MAGMA that the build found; empty if it found none.
std::string built_in_magma();

}  // namespace ubench::workloads
