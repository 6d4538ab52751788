#pragma once

#include "tools/benchmarks/generated/runner.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench::generated {

/// The kernels of a range of seeds, compiled as one file, since nvcc takes longer to start than to compile
/// one.
class Batch {
 public:
  Batch(std::uint64_t first, std::uint64_t end, const DeviceLimits& limits, bool wants_machine_code);

  const GeneratedKernel& generated(std::uint64_t seed) const { return kernels_.at(seed - first_); }
  /// What loading the job would give, with no run of the compiler.
  Kernel kernel(const KernelJob& job) const;
  /// For the driver to load.
  const std::string& image() const { return cubin_.empty() ? ptx_ : cubin_; }

 private:
  std::uint64_t first_;
  std::vector<GeneratedKernel> kernels_;
  std::string ptx_;
  PtxModule module_;
  std::string cubin_;
};

}  // namespace ubench::generated
