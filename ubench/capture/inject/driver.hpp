#pragma once

#include <cuda.h>

#include <string_view>

#include "ubench/capture/capture.hpp"
#include "ubench/capture/inject/api_call.hpp"

namespace ubench {

/// The C library's, which hands out no hooks. It must be set before anything here is called.
void use_dlsym(Dlsym* own);
/// Null if it has no such symbol.
void* find_in_driver(const char* name);
/// These throw Error instead.
void* driver_symbol(const char* name);
/// In the library that has the other function.
void* symbol_beside(HookedFunction* function, const char* name);

std::string driver_error_text(CUresult result);
/// Throws an Error that reads "cannot <action>: ...".
void check_driver(CUresult result, std::string_view action);

/// Of the current context, and never used again in the process. 0 if there is none.
using ContextId = unsigned long long;
ContextId current_context();

/// Such as 90. These two throw Error.
int capability_of(CUdevice device);
/// That of the current context.
DeviceKey current_device();

struct Context {
  ContextId id = 0;
  DeviceKey device;
};

/// Throws Error.
int function_attribute(CUfunction function, CUfunction_attribute which);

/// The graph that the stream is being captured into. Null if work on the stream runs.
CUgraph graph_being_captured(CUstream stream);

/// Waits no longer, as the stream's work may be waiting for this thread.
bool becomes_idle_within(CUstream stream, double patience_s);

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
#define UBENCH_DRIVER(function)                                                                   \
  ([] {                                                                                           \
    static auto* const resolved =                                                                 \
        reinterpret_cast<decltype(function)*>(::ubench::driver_symbol(UBENCH_TEXT_OF(function))); \
    return resolved;                                                                              \
  }())
