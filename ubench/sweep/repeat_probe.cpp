#include "ubench/sweep/repeat_probe.hpp"

#include "ubench/gpu/cuda.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench {

std::vector<double> repeat_probe(Device& device, const ProfiledLaunch& launch, std::size_t launches) try {
  ProbeKernel probe = probe_kernel(select_instances({launch.id}).front(), launch.machine, launch.extent);
  probe.kernel.buffer_sets = launch.buffer_sets;
  device.inspect(probe.handle, probe.kernel);
  const std::unique_ptr<Bench> bench = device.open(probe.handle, probe.kernel, launch.cache, {});
  bench->time_configs(std::vector<Config>(3, launch.block));  // The first launch loads the code.
  std::vector<double> times_us;
  for (const Sample& sample : bench->time_configs(std::vector<Config>(launches, launch.block)).samples) {
    if (sample.failure) throw Error(launch.id + ": " + to_string(*sample.failure));
    times_us.push_back(sample.time_us);
  }
  return times_us;
} catch (const CudaError& failure) {
  if (failure.status() != cudaErrorMemoryAllocation) throw;
  return {};
}

}  // namespace ubench
