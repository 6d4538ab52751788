#pragma once

#include "ubench/search/launch_predictor.hpp"
#include "ubench/sweep/sampler.hpp"
#include "ubench/tune/guided_search.hpp"
#include "ubench/tune/supervisor.hpp"

namespace ubench {

/// What a `Search` chooses from.
struct SearchSpace {
  const Problem& problem;
  const Kernel& kernel;  ///< As compiled for the reference.
  Supervisor& bench;
  std::span<const Config> configs;  ///< Ascending.
  /// For `time_configs`. Its baselines are the reference, the user's blocks and the usual ones, all legal.
  /// Its progress returns false when the budget is spent.
  SamplingPlan plan;
};

/// `search_with_model`, with traces that the caller keeps.
void search_with_predictor(const SearchSpace& space, const LaunchPredictor& predictor,
                           std::size_t most_shapes, KernelSweep& sweep);

/// The model with this GPU's own limits and L2.
Model adapted_to(const DeviceInfo& device, Model model);

}  // namespace ubench
