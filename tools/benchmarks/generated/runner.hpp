#pragma once

#include "tools/benchmarks/generated/inputs.hpp"
#include "ubench/kernel/launch.hpp"

namespace ubench::generated {

struct Run {
  Launch launch;
  std::string_view image;  ///< A module that holds the launch's kernel.
};

struct Output {
  Buffers buffers;
  std::string fault{};  ///< Such as an access outside the buffers.
};

/// Runs whole launches.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual DeviceLimits limits() const { return {}; }
  /// Each starts from its own copy of the inputs.
  virtual std::vector<Output> run(std::span<const Run> runs, const Inputs& inputs) = 0;
  /// After a crash, nothing more can run in this process.
  virtual bool is_lost() const { return false; }
};

std::unique_ptr<Runner> make_interpreter_runner();
/// Throws Error if there is no GPU.
std::unique_ptr<Runner> make_gpu_runner();

/// The parameters that a variant's code takes after the kernel's own.
inline Words variant_words(const Launch& launch) {
  return extra_arguments(launch.variant, launch.kernel_grid);
}

}  // namespace ubench::generated
