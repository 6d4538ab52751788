#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "ubench/base/error.hpp"

// Owners and checked calls over the CUDA runtime. Their work goes to the default stream.

namespace ubench {

class CudaError : public Error {
 public:
  CudaError(cudaError_t status, std::string_view action);
  cudaError_t status() const { return status_; }

 private:
  cudaError_t status_;
};

/// Throws a CudaError that reads "cannot <action>: ...".
void check(cudaError_t status, std::string_view action);

struct CudaRelease {
  void operator()(std::byte* memory) const { cudaFree(memory); }
  void operator()(CUevent_st* event) const { cudaEventDestroy(event); }
  void operator()(CUstream_st* stream) const { cudaStreamDestroy(stream); }
};

struct PinnedRelease {
  void operator()(std::byte* memory) const { cudaFreeHost(memory); }
};

using DeviceMemory = std::unique_ptr<std::byte, CudaRelease>;
using PinnedMemory = std::unique_ptr<std::byte, PinnedRelease>;
using Event = std::unique_ptr<CUevent_st, CudaRelease>;

int current_ordinal();
/// An attribute of the current GPU.
int device_limit(cudaDeviceAttr which);
std::int64_t free_device_bytes();

DeviceMemory allocate(std::size_t bytes);
/// Page-locked host memory, which kernels can also address.
PinnedMemory allocate_pinned(std::size_t bytes);
Event make_event();
std::unique_ptr<CUstream_st, CudaRelease> make_stream();

/// Between any two of host and device memory; it returns when host memory is safe to use.
void copy_bytes(void* to, const void* from, std::size_t bytes);
void record(const Event& event);
double elapsed_us(const Event& from, const Event& to);
void synchronize();

template <class T, class Owner>
T* as(const Owner& memory) {
  return reinterpret_cast<T*>(memory.get());
}

dim3 to_dim3(const auto& axes) {
  return {static_cast<unsigned>(axes.x), static_cast<unsigned>(axes.y), static_cast<unsigned>(axes.z)};
}

/// A checked `kernel<<<grid, block>>>(arguments...)`.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
            std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> pointers{&arguments...};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, pointers.data(), 0, nullptr),
        "launch a kernel");
}

}  // namespace ubench
