#include "ubench/gpu/ceilings/later_kernel.hpp"

#include <fmt/core.h>

namespace ubench {
namespace {

cudaLaunchConfig_t launch_config(const LaterKernel::Geometry& geometry, cudaLaunchAttribute& cluster) {
  cluster = cluster_attribute(geometry.cluster);
  return {.gridDim = geometry.grid,
          .blockDim = to_dim3(geometry.block),
          .dynamicSmemBytes = static_cast<std::size_t>(geometry.shared_bytes),
          .attrs = &cluster,
          .numAttrs = 1};
}

}  // namespace

LaterKernel::LaterKernel(std::string_view ptx, const std::string& entry, int needed_capability,
                         const DeviceLimits& limits) {
  if (limits.capability() < needed_capability)
    throw CeilingUnavailable(fmt::format("it needs compute capability {:.1f}", needed_capability / 10.0));
  try {
    loaded_.emplace(std::string(ptx), entry);
  } catch (const CudaError& error) {
    throw CeilingUnavailable(error.what());
  }
}

void LaterKernel::enqueue(const Geometry& geometry, void** arguments) const {
  cudaLaunchAttribute cluster{};
  cudaLaunchConfig_t config = launch_config(geometry, cluster);
  if (geometry.cluster == Shape{}) config.numAttrs = 0;
  check(cudaLaunchKernelExC(&config, loaded_.value().handle, arguments), "launch a kernel");
}

int LaterKernel::resident_clusters(const Geometry& geometry) const {
  cudaLaunchAttribute cluster{};
  cudaLaunchConfig_t config = launch_config(geometry, cluster);
  config.gridDim = to_dim3(geometry.cluster);
  int clusters = 0;
  if (cudaOccupancyMaxActiveClusters(&clusters, loaded_.value().handle, &config) == cudaSuccess)
    return clusters;
  cudaGetLastError();
  return 0;
}

void LaterKernel::allow_large_clusters(int shared_bytes) const {
  ubench::allow_large_clusters(loaded_.value().handle);
  allow_shared_bytes(loaded_.value().handle, shared_bytes);
}

}  // namespace ubench
