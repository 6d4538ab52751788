#pragma once

#include "tools/benchmarks/generated/batch.hpp"

namespace ubench::generated {

struct TrialOptions {
  std::size_t most_launches = 12;  ///< Of the kernel as it is written.
  bool keeps_sizes = false;        ///< Only data, seeds, modes and constants are fresh.
  bool loads_ptx = false;          ///< The driver compiles it.
  /// The interpreter fuses no product that the PTX leaves open, where rewritten code spells out what ptxas
  /// does. So there, rewritten float code is compared only on small integers, whose products are exact.
  bool runs_unfused = false;
};

/// What became of one kernel.
struct Outcome {
  std::uint64_t seed = 0;
  bool is_offered = false;  ///< Another block, as it is written.
  std::string refusal{};    ///< If not, the commonest reason.
  int launches = 0;         ///< Those that were run, like the next two.
  int variants = 0;
  int remapped = 0;
  int never_run = 0;  ///< Launches and variants whose assumptions no trial met.
  int comparisons = 0;
  int at_other_sizes = 0;  ///< Among the comparisons, like the next two.
  int at_other_extents = 0;
  int aliased = 0;
  std::vector<std::string> differences{};
  std::string unscored{};  ///< Why the shipped launch cannot be the reference.
  std::string failure{};   ///< Of the library or the GPU.
  double judging_s = 0;
  std::map<std::string, int> by_transform{};  ///< The variants that were run.
};

/// Judges the kernel on one set of inputs, and compares each offer with the shipped launch on others.
Outcome try_kernel(const Batch& batch, std::uint64_t seed, Runner& runner, const TrialOptions& options);

}  // namespace ubench::generated
