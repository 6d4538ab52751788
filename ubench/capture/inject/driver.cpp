#include "ubench/capture/inject/driver.hpp"

#include <cudaTypedefs.h>
#include <fmt/core.h>

#include <array>

#include "ubench/base/error.hpp"

namespace ubench {

void* driver_library() {
  static void* const library = load_library("libcuda.so.1", {}, "install the NVIDIA driver");
  return library;
}

std::string driver_error_text(CUresult result) {
  const char* text = nullptr;
  UBENCH_DRIVER(cuGetErrorString)(result, &text);
  return text != nullptr ? text : "unknown error";
}

void check_driver(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) throw Error(fmt::format("cannot {}: {}", action, driver_error_text(result)));
}

DeviceKey current_device() {
  constexpr std::string_view kAction = "read the GPU's properties";
  CUdevice device = 0;
  std::array<char, 256> name{};
  check_driver(UBENCH_DRIVER(cuCtxGetDevice)(&device), kAction);
  check_driver(UBENCH_DRIVER(cuDeviceGetName)(name.data(), name.size(), device), kAction);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check_driver(UBENCH_DRIVER(cuDeviceGetAttribute)(&value, which, device), kAction);
    return value;
  };
  return {name.data(),
          10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
}

int function_attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  check_driver(UBENCH_DRIVER(cuFuncGetAttribute)(&value, which, function), "read the kernel's attributes");
  return value;
}

CUgraph graph_being_captured(CUstream stream) {
  if (stream == nullptr) return nullptr;  // The legacy stream cannot be captured.
  // CUDA 12 and 13 map the plain name to different versions.
  static auto* const ask = library_function<std::remove_pointer_t<PFN_cuStreamGetCaptureInfo_v12030>>(
      driver_library(), "cuStreamGetCaptureInfo_v3");
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  ask(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr);
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

OutsideStreamCapture::OutsideStreamCapture() : exchange_(UBENCH_DRIVER(cuThreadExchangeStreamCaptureMode)) {
  exchange_(&mode_);
}

}  // namespace ubench
