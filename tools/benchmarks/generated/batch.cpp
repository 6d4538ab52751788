#include "tools/benchmarks/generated/batch.hpp"

#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/load_kernel.hpp"

namespace ubench::generated {
namespace {

/// ptxas is not asked for each kernel's count. This one leaves room for a variant that caps it.
constexpr int kAssumedRegisters = 40;

}  // namespace

Batch::Batch(std::uint64_t first, std::uint64_t end, const DeviceLimits& limits, bool wants_machine_code)
    : first_(first) {
  CompileRequest request{.name = "the file of generated kernels", .text = std::string(kPreamble)};
  for (std::uint64_t seed = first; seed < end; ++seed)
    request.text += kernels_.emplace_back(generate_kernel(seed)).source;
  ptx_ = compile_to_ptx(request, architecture_for(limits));
  module_ = parse_ptx(ptx_, request.name);
  if (wants_machine_code) cubin_ = assemble(request.name, ptx_, module_.target, {}).cubin;
}

Kernel Batch::kernel(const KernelJob& job) const {
  Kernel kernel = uncompiled_kernel(job);
  kernel.name = kernel.entry = job.kernel;
  kernel.ptx = keep_only_entry(ptx_, module_, job.kernel);
  kernel.resources.registers = kAssumedRegisters;
  return kernel;
}

}  // namespace ubench::generated
