#pragma once

#include <array>

#include "geometry/diagnostic.hpp"
#include "ubench/capture/inject/driver.hpp"

namespace ubench {

inline constexpr std::array<CUpti_CallbackId, 6> kLaunchCalls{
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};

/// The arguments of any of those.
struct LaunchCall {
  CUfunction function = nullptr;  ///< It may be a CUkernel.
  LaunchShape shape;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  const CUlaunchConfig* config = nullptr;  ///< Of `cuLaunchKernelEx`.
  bool is_cooperative = false;

  /// Why a replay would not launch it alike.
  std::optional<Diagnostic> obstacle() const;
  /// Where each parameter lies, also if they were packed into one buffer at these offsets. False if there are
  /// none.
  bool find_parameters(std::span<const std::size_t> offsets, std::vector<void*>& found) const;
  /// Through the function that the program called.
  CUresult launch() const;
};

/// For the driver's structs that hold a launch.
template <class Launched>
LaunchShape shape_in(const Launched& call) {
  return {
      {call.gridDimX, call.gridDimY, call.gridDimZ},
      {static_cast<int>(call.blockDimX), static_cast<int>(call.blockDimY), static_cast<int>(call.blockDimZ)},
      static_cast<int>(call.sharedMemBytes)};
}

template <class Launched>
void set_shape(Launched& call, const LaunchShape& shape) {
  call.gridDimX = static_cast<unsigned>(shape.grid.x);
  call.gridDimY = static_cast<unsigned>(shape.grid.y);
  call.gridDimZ = static_cast<unsigned>(shape.grid.z);
  call.blockDimX = static_cast<unsigned>(shape.block.x);
  call.blockDimY = static_cast<unsigned>(shape.block.y);
  call.blockDimZ = static_cast<unsigned>(shape.block.z);
  call.sharedMemBytes = static_cast<unsigned>(shape.shared_bytes);
}

/// The stream as a function without `_ptsz` names it.
CUstream stream_named(CUstream stream, bool is_per_thread);

LaunchCall read_launch(const ApiCall& call);
/// Has the driver run this in place of what the program asked for. The call must be at its entry, and not
/// cooperative.
void write_launch(const ApiCall& call, const LaunchCall& launch);

}  // namespace ubench
