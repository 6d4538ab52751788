#include "ubench/capture/inject/driver.hpp"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <thread>

#include "ubench/base/error.hpp"
#include "ubench/base/stopwatch.hpp"

namespace ubench {

namespace {

constexpr std::string_view kReadingDevice = "read the GPU's properties";

std::atomic<Dlsym*> unhooked_dlsym;

int device_attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check_driver(UBENCH_DRIVER(cuDeviceGetAttribute)(&value, which, device), kReadingDevice);
  return value;
}

void* required(void* symbol, const char* name) {
  if (symbol == nullptr) throw Error(fmt::format("the function {} cannot be found", name));
  return symbol;
}

}  // namespace

void use_dlsym(Dlsym* own) { unhooked_dlsym = own; }

void* find_in_driver(const char* name) {
  // Nsight Compute's `dlopen` gives its own wrappers in place of the driver.
  static void* const library = reinterpret_cast<decltype(dlopen)*>(
      unhooked_dlsym.load()(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "dlopen"))("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? unhooked_dlsym.load()(library, name) : nullptr;
}

void* driver_symbol(const char* name) { return required(find_in_driver(name), name); }

void* symbol_beside(HookedFunction* function, const char* name) {
  Dl_info home{};
  dladdr(reinterpret_cast<void*>(function), &home);
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(home.dli_fname, RTLD_NOW | RTLD_NOLOAD),
                                                      dlclose);
  return required(library ? unhooked_dlsym.load()(library.get(), name) : nullptr, name);
}

ContextId current_context() {
  ContextId id = 0;
  return UBENCH_DRIVER(cuCtxGetId)(nullptr, &id) == CUDA_SUCCESS ? id : 0;
}

std::string driver_error_text(CUresult result) {
  const char* text = nullptr;
  UBENCH_DRIVER(cuGetErrorString)(result, &text);
  return text != nullptr ? text : "unknown error";
}

void check_driver(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) throw Error(fmt::format("cannot {}: {}", action, driver_error_text(result)));
}

int capability_of(CUdevice device) {
  return 10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

DeviceKey current_device() {
  CUdevice device = 0;
  std::array<char, 256> name{};
  check_driver(UBENCH_DRIVER(cuCtxGetDevice)(&device), kReadingDevice);
  check_driver(UBENCH_DRIVER(cuDeviceGetName)(name.data(), name.size(), device), kReadingDevice);
  return {name.data(), capability_of(device),
          device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
}

int function_attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  check_driver(UBENCH_DRIVER(cuFuncGetAttribute)(&value, which, function), "read the kernel's attributes");
  return value;
}

CUgraph graph_being_captured(CUstream stream) {
  if (stream == nullptr) return nullptr;  // The legacy stream cannot be captured.
  // CUDA 12 and 13 map the plain name to different versions.
  static const auto ask =
      reinterpret_cast<PFN_cuStreamGetCaptureInfo_v12030>(driver_symbol("cuStreamGetCaptureInfo_v3"));
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  ask(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr);
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

OutsideStreamCapture::OutsideStreamCapture() : exchange_(UBENCH_DRIVER(cuThreadExchangeStreamCaptureMode)) {
  exchange_(&mode_);
}

bool becomes_idle_within(CUstream stream, double patience_s) {
  CUresult state = UBENCH_DRIVER(cuStreamQuery)(stream);
  for (const Stopwatch watch; state == CUDA_ERROR_NOT_READY && watch.seconds() < patience_s;) {
    std::this_thread::yield();
    state = UBENCH_DRIVER(cuStreamQuery)(stream);
  }
  return state == CUDA_SUCCESS;
}

}  // namespace ubench
