#include "ubench/gpu/cupti.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <filesystem>

#include "ubench/base/package.hpp"
#include "ubench/base/shared_library.hpp"
#include "ubench/gpu/bench.hpp"

namespace ubench {
namespace {

constexpr int kToolkitMajor = CUDART_VERSION / 1000;

struct KnownError {
  const char* cause;
  const char* remedy;
};

KnownError explanation_of(CUptiResult status) {
  switch (status) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return {"the driver keeps counters for administrators",
              "run as root (in a container, with --cap-add=SYS_ADMIN), or load the nvidia module with "
              "NVreg_RestrictProfilingToAdminUsers=0"};
    case CUPTI_ERROR_HARDWARE_BUSY:
      return {"another program is using the counters",
              "stop the other profiler, or pause DCGM with `dcgmi profile --pause`"};
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
    case CUPTI_ERROR_OLD_PROFILER_API_INITIALIZED:
      return {"another tool is attached to this process",
              "run outside ncu, nsys, cuda-gdb and compute-sanitizer"};
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
      return {"this MIG instance cannot be profiled", "use a whole GPU"};
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
      return {"this WSL system does not expose counters",
              "update Windows and its NVIDIA driver, and allow counters in the NVIDIA Control Panel's "
              "developer settings"};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return {
          "this virtual GPU does not expose counters",
          "ask the hypervisor's administrator to enable profiling for the vGPU, or to pass the GPU through"};
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
      return {"confidential computing hides the counters", "use a GPU that is not in that mode"};
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
      return {"mining (CMP) cards cannot be profiled", "use another GPU"};
    case CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED:
      return {"GPUs joined by SLI cannot be profiled", "turn SLI off"};
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return {"the profiler ran out of memory",
              "free memory on the GPU and the host, or ask for fewer metrics"};
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_DEVICE:
      return {"this CUPTI does not support the GPU", "build with a CUDA Toolkit that is newer than the GPU"};
    default:
      return {"the profiler failed",
              "check that the driver is at least as new as the toolkit, that libnvperf_host.so and "
              "libnvperf_target.so lie beside libcupti, and that no other profiler is running"};
  }
}

}  // namespace

void* load_cupti(const std::string& soname, const std::string& folder) {
  try {
    // An older release has the same soname, and rejects the larger structs of these headers.
    const std::filesystem::path own = std::filesystem::path(folder) / soname;
    return load_library(std::filesystem::exists(own) ? own.string() : soname, folder,
                        "install the CUDA Toolkit's CUPTI package, or add its folder to LD_LIBRARY_PATH");
  } catch (const Error& failure) {
    throw CountersUnavailable(failure.what());
  }
}

void* cupti_symbol(const char* name) {
  static void* const library = [] {
    const std::string soname = fmt::format("libcupti.so.{}", kToolkitMajor);
    const std::filesystem::path packaged = in_toolkit_wheels("lib/" + soname);
    return load_cupti(soname, packaged.empty() ? UBENCH_CUPTI_FOLDER : packaged.parent_path().string());
  }();
  if (void* symbol = dlsym(library, name)) return symbol;
  throw CountersUnavailable(fmt::format(
      "libcupti is too old to have {}; put the folder of the toolkit's own first in LD_LIBRARY_PATH", name));
}

std::string cupti_path() {
  Dl_info info{};
  return dladdr(cupti_symbol("cuptiRangeProfilerEnable"), &info) != 0 ? info.dli_fname : "";
}

std::string explain_cupti(CUptiResult status, std::string_view function) {
  const auto [cause, remedy] = explanation_of(status);
  return fmt::format("{} (CUPTI error {} in {}); {}", cause, static_cast<int>(status), function, remedy);
}

void check_cupti(CUptiResult status, std::string_view function) {
  if (status != CUPTI_SUCCESS) throw CountersUnavailable(explain_cupti(status, function));
}

}  // namespace ubench
