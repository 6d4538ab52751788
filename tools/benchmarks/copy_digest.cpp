// Loaded into a program by CUDA_INJECTION64_PATH, this prints a digest of all that the program copies from
// the device by `cudaMemcpy`, so that two runs can be compared bit for bit. It shares no code with what it
// checks.

#include <cupti.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

namespace {

std::size_t digest = 0;
std::size_t copied_bytes = 0;

/// The parameters of the asynchronous copy start with the same four.
void after_copy(void* /*own*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const auto& copy = *static_cast<const cudaMemcpy_v3020_params*>(call.functionParams);
  if (call.callbackSite != CUPTI_API_EXIT || copy.kind != cudaMemcpyDeviceToHost) return;
  static const auto wait =
      reinterpret_cast<int (*)()>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize"));
  if (id == CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020) wait();
  digest = 31 * digest + std::hash<std::string_view>()({static_cast<const char*>(copy.dst), copy.count});
  copied_bytes += copy.count;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver names it.
extern "C" int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cuptiSubscribe(&subscriber, after_copy, nullptr) != CUPTI_SUCCESS) return 0;
  for (const CUpti_CallbackId id :
       {CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020})
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  std::atexit([] { std::fprintf(stderr, "\ncopied %zu bytes, digest %zx\n", copied_bytes, digest); });
  return 1;
}
