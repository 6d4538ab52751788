// Loaded into a program by CUDA_INJECTION64_PATH, this prints how long its kernels ran, one at a time, and a
// digest of all that it copied from the device by `cudaMemcpy`. It shares no code with what it checks.

#include <cupti.h>
#include <dlfcn.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

namespace {

std::size_t digest = 0;
std::size_t copied_bytes = 0;
std::atomic<std::uint64_t> kernel_ns = 0;

void give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = new std::uint8_t[*bytes = 8 << 20];
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*bytes*/,
                 std::size_t filled) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;) {
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    kernel_ns += kernel.end - kernel.start;
  }
  delete[] buffer;
}

void report() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::fprintf(stderr, "\nobserved %.3f us of kernels, and %zu bytes with digest %zx\n",
               1e-3 * static_cast<double>(kernel_ns), copied_bytes, digest);
}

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
  cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL);
  std::atexit(report);
  // A program may be ended once its kernels have run, where its own check on the host would take minutes.
  std::signal(SIGTERM,
              [](int /*signal*/) { std::exit(0); });  // NOLINT(bugprone-signal-handler): it is in that check.
  return 1;
}
