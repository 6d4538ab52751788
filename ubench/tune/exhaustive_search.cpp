#include <algorithm>
#include <utility>

#include "ubench/tune/search_space.hpp"

namespace ubench {
namespace {

/// It meets a fault that one shape in twenty has nineteen times in twenty.
constexpr std::size_t kPilotShapes = 60;

}  // namespace

void search_exhaustively(const SearchSpace& space, KernelSweep& sweep) {
  Supervisor& bench = space.bench;
  std::vector<Config> configs(space.configs.begin(), space.configs.end());
  shuffle_configs(configs, space.plan.seed);
  bench.verify_configs(std::span(configs).first(std::min(kPilotShapes, configs.size())),
                       [&](double) { return !bench.verifies_before_timing() && space.plan.progress(0); });

  // All at once, so that the few restarts go to the shapes that are likeliest to be right.
  const auto verify_all_if_needed = [&](double done) {
    if (bench.verifies_before_timing())
      bench.verify_configs(configs, [&](double) { return space.plan.progress(done); });
  };
  verify_all_if_needed(0);
  std::erase_if(configs, [&](const Config& config) {
    const std::optional<Refusal> failure = bench.failure(config);
    if (failure) sweep.refused.push_back(*failure);
    return failure.has_value();
  });

  SamplingPlan plan = space.plan;
  plan.progress = [&, has_verified = bench.verifies_before_timing()](double done) mutable {
    if (!std::exchange(has_verified, bench.verifies_before_timing())) verify_all_if_needed(done);
    return space.plan.progress(done);
  };
  time_configs(bench, configs, plan, sweep);
}

}  // namespace ubench
