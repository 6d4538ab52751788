#pragma once

#include <string>
#include <vector>

#include "ubench/sweep/probe.hpp"

namespace ubench {

/// A probe with a value for each parameter.
struct ProbeInstance {
  const Probe* probe = nullptr;
  std::vector<std::pair<std::string, int>> parameters;
  std::optional<int> carveout_percent;

  /// "copy:bytes=4": what `--probe` takes and files record.
  std::string id() const;
};

/// By name, without the generators.
std::vector<const Probe*> registered_probes();

std::vector<ProbeInstance> default_instances(const Probe& probe);

/// The first seeds of each generator.
std::vector<ProbeInstance> generated_instances(int seeds);

/// What `--probe` flags name: "stride" is that probe's default instances, "stride:stride=4" is one, and no
/// flag is the default set. Throws InputError for an unknown probe, parameter or value.
std::vector<ProbeInstance> select_instances(const std::vector<std::string>& specs);

/// What a probe's data is sized for.
Machine machine_of(const DeviceInfo& device);

/// The same for a profile, which keeps launches short and has only the memory that is free.
Machine profiled_machine(const DeviceInfo& device, std::int64_t free_bytes);

/// Copies what only the assembler knows of a probe, from a recorded run or a compilation of it.
void take_assembled_resources(Kernel& kernel, const KernelResources& assembled);

/// The domain that the instance is swept over on this machine.
Extent probe_extent(const ProbeInstance& instance, const Machine& machine);

/// If `extent` was cut to keep launches short, how many sets of buffers make up the full amount of data.
int buffer_sets(const ProbeInstance& instance, const Machine& machine, const Extent& extent);

/// Gives `kernel` the entry and the PTX of `function`, from a file that was built with `ubench_add_probes`.
void attach_ptx(Kernel& kernel, const std::string& function);

struct ProbeKernel {
  KernelHandle handle = nullptr;
  Kernel kernel;  ///< Its registers are not known until `Device::inspect`.
};

/// The instance over an extent, with its PTX. It needs no GPU.
ProbeKernel probe_kernel(const ProbeInstance& instance, const Machine& machine, const Extent& extent);

}  // namespace ubench
