#pragma once

#include "ubench/kernel/problem.hpp"
#include "ubench/tune/kernel_runner.hpp"

namespace ubench {

/// All that can be done for a job with no GPU: its kernel compiled and checked, and its launches sorted out.
struct TunePlan {
  std::shared_ptr<const Problem> problem;
  Kernel kernel{};  ///< As compiled for the first of `references`.
  std::vector<Binary> binaries{};
  std::vector<Config> legal{};       ///< Those that the job allows and the device can launch, ascending.
  std::vector<Config> launchable{};  ///< The same, and the user's own blocks where they can be launched.
  std::vector<Refusal> refused{};
  std::vector<Config> references{};  ///< The user's, or else launches to try in its place.
};

/// Throws InputError.
TunePlan plan_tuning(const KernelJob& job, const DeviceLimits& limits, const CompileProgress& progress = {});

}  // namespace ubench
