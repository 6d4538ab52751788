#pragma once

#include "geometry/diagnostic.hpp"
#include "ubench/capture/inject/driver.hpp"

namespace ubench {

/// The attributes of a launch that a replay repeats.
struct LaunchMode {
  std::optional<Shape> cluster{};
  bool is_cooperative = false;
  std::optional<int> carveout_percent{};
};

/// The arguments of any launch function, or of a graph's kernel node.
struct LaunchCall {
  CUfunction function = nullptr;  ///< It may be a CUkernel.
  LaunchShape shape;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  const CUlaunchConfig* config = nullptr;  ///< Of `cuLaunchKernelEx`.
  bool is_cooperative = false;
  std::optional<int> carveout_percent{};  ///< For this launch alone.
  bool overlaps = false;                  ///< It gets a programmatic dependency on the kernel before it.
  bool is_backward = false;
  bool follows_forward = false;  ///< The blocks of this thread's last launch ran forward.

  /// Why `apply` must leave it alone.
  std::optional<Diagnostic> obstacle() const;
  /// Why a replay would not launch it alike.
  std::optional<Diagnostic> capture_obstacle() const;
  LaunchMode mode() const;
  /// Whether the program has said how it depends on the kernel before it.
  bool names_dependency() const;
  /// Where each parameter lies, also if they were packed into one buffer at these offsets. False if there are
  /// none.
  bool find_parameters(std::span<const std::size_t> offsets, std::vector<void*>& found) const;
  /// In place of the program's call, and through the same function where that can do it.
  CUresult launch(const ApiCall& asked) const;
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

/// Once for each call, as it also follows the direction of the thread's launches.
LaunchCall read_launch(const ApiCall& call);

}  // namespace ubench
