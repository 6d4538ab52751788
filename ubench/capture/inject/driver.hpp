#pragma once

// inject/: the library that CUDA_INJECTION64_PATH loads into a program. It runs in CUPTI's callbacks, and
// calls the driver that the program has loaded.

#include <cuda.h>
#include <cupti.h>

#include <string_view>

#include "ubench/base/shared_library.hpp"
#include "ubench/capture/capture.hpp"

namespace ubench {

/// A call that the program makes to the driver, before or after the driver has run it.
struct ApiCall {
  CUpti_CallbackId id = 0;
  const CUpti_CallbackData* data = nullptr;

  bool is_exit() const { return data->callbackSite == CUPTI_API_EXIT; }
  CUresult& result() const { return *static_cast<CUresult*>(data->functionReturnValue); }
  bool has_succeeded() const { return is_exit() && result() == CUDA_SUCCESS; }
  /// A `_ptsz` function has those of its plain twin.
  template <class Parameters>
  const Parameters& parameters() const {
    return *static_cast<const Parameters*>(data->functionParams);
  }
};

void* driver_library();

std::string driver_error_text(CUresult result);
/// Throws an Error that reads "cannot <action>: ...".
void check_driver(CUresult result, std::string_view action);

/// That of the current context.
DeviceKey current_device();

/// Throws Error.
int function_attribute(CUfunction function, CUfunction_attribute which);

/// The graph that the stream is being captured into. Null if work on the stream runs.
CUgraph graph_being_captured(CUstream stream);

/// While another thread captures a stream, the driver forbids waits and allocations to all threads, unless
/// they say that they are no part of it.
class OutsideStreamCapture {
 public:
  OutsideStreamCapture();
  OutsideStreamCapture(const OutsideStreamCapture&) = delete;
  OutsideStreamCapture& operator=(const OutsideStreamCapture&) = delete;
  ~OutsideStreamCapture() { exchange_(&mode_); }

 private:
  CUresult (*exchange_)(CUstreamCaptureMode*);
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace ubench

#define UBENCH_TEXT_OF(name) #name
/// A function of the driver, in the version that cuda.h maps its name to.
#define UBENCH_DRIVER(function)                                                                              \
  ([] {                                                                                                      \
    static auto* const resolved = ::ubench::library_function<decltype(function)>(::ubench::driver_library(), \
                                                                                 UBENCH_TEXT_OF(function));  \
    return resolved;                                                                                         \
  }())
