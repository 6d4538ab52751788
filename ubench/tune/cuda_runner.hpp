#pragma once

#include "ubench/gpu/device.hpp"
#include "ubench/tune/child.hpp"

namespace ubench {

/// All that the worker program needs to run a kernel on a GPU. As a RigFactory, it makes a Worker start that
/// program rather than fork.
struct RunnerSetup {
  Kernel kernel;  ///< Its memory and its rule.
  std::optional<double> tolerance;
  std::vector<int> ignored_outputs;
  int ordinal = 0;
  CacheState cache = CacheState::back_to_back;
  std::string_view program{};  ///< The worker's executable.
  SpareProcess* spare = nullptr;

  std::unique_ptr<KernelRunner> operator()(Pulse& pulse) const;
};

/// The worker program's part: it gets its setup from the channel, and serves until that closes.
void serve_on_gpu(const Channel& channel, Pulse& pulse);

}  // namespace ubench
