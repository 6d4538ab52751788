#include "ubench/gpu/cuda.hpp"

#include <fmt/core.h>

namespace ubench {

CudaError::CudaError(cudaError_t status, std::string_view action)
    : Error(fmt::format("cannot {}: {} ({})", action, cudaGetErrorString(status), cudaGetErrorName(status))),
      status_(status) {}

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // A recoverable error must not surface again in a later call.
  throw CudaError(status, action);
}

int current_ordinal() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "find the current GPU");
  return ordinal;
}

int device_limit(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, current_ordinal()), "read the GPU's limits");
  return value;
}

std::int64_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "ask for the free memory");
  return static_cast<std::int64_t>(free);
}

DeviceMemory allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), fmt::format("allocate {} bytes on the GPU", bytes));
  return DeviceMemory(static_cast<std::byte*>(memory));
}

PinnedMemory allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), fmt::format("allocate {} bytes of pinned memory", bytes));
  return PinnedMemory(static_cast<std::byte*>(memory));
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "create an event");
  return Event(event);
}

std::unique_ptr<CUstream_st, CudaRelease> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "create a stream");
  return std::unique_ptr<CUstream_st, CudaRelease>(stream);
}

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copy memory");
}

void record(const Event& event) { check(cudaEventRecord(event.get(), nullptr), "record an event"); }

double elapsed_us(const Event& from, const Event& to) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, from.get(), to.get()), "read a timer");
  return milliseconds * 1000.0;
}

void synchronize() { check(cudaDeviceSynchronize(), "finish the work on the GPU"); }

}  // namespace ubench
