#include "ubench/kernel/load_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/build_translated.hpp"
#include "ubench/kernel/variables.hpp"
#include "ubench/messages/job_note.hpp"

namespace ubench {
namespace {

/// Whether ubench can read the device's machine code. Supported toolkits make it for Turing (7.5) and later.
bool has_machine_code(const DeviceLimits& limits) {
  return std::pair(limits.compute_major, limits.compute_minor) >= std::pair(7, 5);
}

/// The program's own machine code on its own kind of device, and what ptxas makes of its PTX on another.
BuiltKernel captured_kernel(const KernelJob& job, const DeviceLimits& limits) {
  const CapturedCode& code = *job.captured;
  Kernel kernel = uncompiled_kernel(job);
  kernel.name = code.kernel.name;
  kernel.entry = code.kernel.entry;
  kernel.ptx = code.kernel.ptx;
  kernel.resources = code.kernel.resources;
  kernel.resources.dynamic_shared_bytes = job.shared_bytes;
  kernel.assembly.nvcc_options = job.nvcc_options;
  if (kernel.ptx.empty() || code.capability == limits.capability())
    return {with_machine_code(kernel, limits), code.cubin.empty() ? kernel.ptx : code.cubin};
  const std::string target = shared_module(kernel.ptx, kernel.name)->target;
  return assemble_kernel(std::move(kernel), job.source.string(), target, job.nvcc_options, limits);
}

/// Whether it is initialised with an address, as in `__device__ float* p = table;`, so the host need not set
/// it.
bool starts_as_address(const PtxVariable& variable) {
  return std::ranges::any_of(variable.initial_values,
                             [](const std::string& text) { return !address_in(text).variable.empty(); });
}

}  // namespace

std::string target_for(const std::string& own, const DeviceLimits& limits) {
  const int architecture = architecture_for(limits);
  const bool device_is_older = limits.capability() < architecture;
  const std::string plain = fmt::format("sm_{}", architecture);
  const bool is_newer = std::pair(own.size(), own) > std::pair(plain.size(), plain);
  return has_special_features_of(own, architecture) || (device_is_older && is_newer) ? own : plain;
}

Kernel with_machine_code(Kernel kernel, const DeviceLimits& limits) {
  if (has_machine_code(limits) && !kernel.ptx.empty()) {
    const std::string own = shared_module(kernel.ptx, kernel.name)->target;
    const std::string plain = fmt::format("sm_{}{}", limits.compute_major, limits.compute_minor);
    kernel.assembly.target = has_special_features_of(own, limits.capability()) ? own : plain;
  }
  return kernel;
}

BuiltKernel assemble_kernel(Kernel kernel, const std::string& name, const std::string& ptx_target,
                            const std::vector<std::string>& nvcc_options, const DeviceLimits& limits) {
  const std::string target = target_for(ptx_target, limits);
  MachineCode code = assemble(name, kernel.ptx, target, nvcc_options, kernel.entry);
  kernel.assembly = {has_machine_code(limits) ? target : "", nvcc_options};
  KernelResources& resources = kernel.resources;
  // An old device's own compiler would have spilled what is over its limit.
  resources.registers = std::min(code.resources.registers, limits.max_registers_per_thread);
  resources.static_shared_bytes = code.resources.static_shared_bytes;
  resources.local_bytes = code.resources.local_bytes;
  resources.barriers = code.resources.barriers;
  std::string image =
      architecture_for(limits) / 10 == limits.compute_major ? std::move(code.cubin) : kernel.ptx;
  return {std::move(kernel), std::move(image)};
}

Kernel uncompiled_kernel(const KernelJob& job) {
  const KernelResources captured = job.captured ? job.captured->kernel.resources : KernelResources{};
  return {.extent = job.extent,
          .arguments = job.arguments,
          .resources = {.dynamic_shared_bytes = job.shared_bytes,
                        .dynamic_shared_bytes_per_thread = job.shared_bytes_per_thread,
                        .cluster = captured.cluster,
                        .is_cooperative = captured.is_cooperative},
          .rule = job.rule,
          .symbols = job.symbols};
}

BuiltKernel build_kernel(const KernelJob& job, const DeviceLimits& limits, Shape block) {
  if (job.captured) return captured_kernel(job, limits);
  return build_translated(job, translate(job, architecture_for(limits), block), limits);
}

std::vector<Diagnostic> check_kernel(const Kernel& kernel) {
  if (kernel.ptx.empty()) return {};
  const std::shared_ptr<const PtxModule> parsed = shared_module(kernel.ptx, kernel.name);
  const PtxModule& module = *parsed;
  const PtxFunction* entry = module.find(kernel.entry);
  if (entry == nullptr) return {};
  std::vector<std::string> unset;
  bool uses_dynamic_shared = false;
  for (const PtxVariable* variable : variables_used(module, *entry)) {
    if (variable->space == "shared") {
      uses_dynamic_shared = uses_dynamic_shared || variable->bytes == 0;
    } else if (std::ranges::count(kernel.symbols, variable->name, &Symbol::name) == 0 &&
               !starts_as_address(*variable)) {
      unset.push_back(demangle_kernel(variable->name).qualified);
    }
  }
  std::vector<Diagnostic> warnings;
  if (!unset.empty()) warnings.emplace_back(JobNote::variables_unset, join(unset));
  if (uses_dynamic_shared && kernel.resources.dynamic_shared_for({}) == 0 && kernel.rule.shared_bytes.empty())
    warnings.emplace_back(JobNote::no_dynamic_shared);
  return warnings;
}

}  // namespace ubench
