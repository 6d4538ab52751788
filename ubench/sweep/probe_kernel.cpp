#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ubench/compile/kernel_name.hpp"
#include "ubench/sweep/registry.hpp"

// From a probe instance to the kernel that is launched and traced.

namespace ubench {
namespace {

std::vector<std::string_view>& probe_ptx_texts() {
  static std::vector<std::string_view> texts;
  return texts;
}

/// Of the boxes with 2^bits points, these leave the fewest threads idle over all shapes (13% at 2^24):
/// blocks are at most 64 deep, so z needs less room than x and y.
Extent box_of(int bits) {
  const int z_bits = std::max((bits - 4) / 3, bits >= 20 ? 6 : 0);
  const int y_bits = (bits - z_bits) / 2;
  return {std::int64_t{1} << (bits - z_bits - y_bits), std::int64_t{1} << y_bits, std::int64_t{1} << z_bits,
          3};
}

}  // namespace

void register_probe_ptx(std::string_view module) { probe_ptx_texts().push_back(module); }

void attach_ptx(Kernel& kernel, const std::string& function) {
  static const std::vector<PtxModule> modules = [] {
    std::vector<PtxModule> parsed;
    for (const std::string_view text : probe_ptx_texts()) parsed.push_back(parse_ptx(text, "a probe's PTX"));
    return parsed;
  }();
  std::size_t matches = 0;
  for (std::size_t index = 0; index < modules.size(); ++index) {
    for (const PtxFunction* entry : entries_named(modules[index], function)) {
      ++matches;
      kernel.entry = entry->name;
      kernel.ptx = keep_only_entry(probe_ptx_texts()[index], modules[index], entry->name);
      kernel.resources.max_threads = entry->max_threads;
    }
  }
  if (matches != 1) {
    throw Error(fmt::format(
        "probe {}: {} kernels in the probes' PTX are named '{}'. Add its file with ubench_add_probes, "
        "give the kernel a name of its own, and write its template arguments out",
        kernel.name, matches, function));
  }
}

Machine machine_of(const DeviceInfo& device) {
  constexpr std::int64_t kLeastL2Bytes = 256 << 10;  // Probes size their tables by the L2, which 1.x lacks.
  return {device.limits.sm_count, std::max(device.l2_bytes, kLeastL2Bytes), device.memory_bytes};
}

Machine profiled_machine(const DeviceInfo& device, std::int64_t free_bytes) {
  const DeviceLimits& limits = device.limits;
  const int fp64_lanes = !limits.is_largest_chip() ? 2 : limits.compute_major >= 9 ? 64 : 32;
  return {limits.sm_count, device.l2_bytes, free_bytes, device.peak_dram_gb_s(),
          2 * fp64_lanes * limits.sm_count * device.sm_clock_mhz / 1000};
}

void take_assembled_resources(Kernel& kernel, const KernelResources& assembled) {
  kernel.resources.registers = assembled.registers;
  kernel.resources.static_shared_bytes = assembled.static_shared_bytes;
  kernel.resources.local_bytes = assembled.local_bytes;
  kernel.resources.barriers = assembled.barriers;
}

Extent probe_extent(const ProbeInstance& instance, const Machine& machine) {
  constexpr int kFewestBits = 12;
  ProbeContext context{instance.parameters, machine, {}};
  if (instance.probe->generated_extent) return instance.probe->generated_extent(context);
  const auto wanted = static_cast<double>(std::max<std::int64_t>(instance.probe->threads(context), 1));
  for (int bits = std::max(static_cast<int>(std::lround(std::log2(wanted))), kFewestBits);; --bits) {
    context.extent = box_of(bits);
    if (bits == kFewestBits ||
        buffer_bytes(instance.probe->launch(context).arguments) <= machine.free_bytes / 2)
      return context.extent;
  }
}

int buffer_sets(const ProbeInstance& instance, const Machine& machine, const Extent& extent) {
  const Extent whole = probe_extent(instance, {machine.sm_count, machine.l2_bytes, machine.free_bytes});
  return static_cast<int>(std::max<std::int64_t>(whole.size() / extent.size(), 1));
}

ProbeKernel probe_kernel(const ProbeInstance& instance, const Machine& machine, const Extent& extent) {
  ProbeLaunch launch = instance.probe->launch({instance.parameters, machine, extent});
  Kernel kernel;
  kernel.name = instance.id();
  kernel.extent = launch.grid.empty() ? extent : Extent{extent.size(), 1, 1, 1};
  if (!launch.grid.empty()) kernel.rule = {.grid = {launch.grid}, .sms = machine.sm_count};
  kernel.arguments = std::move(launch.arguments);
  kernel.resources.dynamic_shared_bytes = launch.dynamic_shared_bytes;
  kernel.resources.dynamic_shared_bytes_per_thread = launch.dynamic_shared_bytes_per_thread;
  kernel.resources.carveout_percent = instance.carveout_percent;
  attach_ptx(kernel, launch.function.name);
  return {launch.function.handle, std::move(kernel)};
}

}  // namespace ubench
