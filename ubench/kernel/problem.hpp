#pragma once

#include <future>

#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/layout.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench {

/// What `recommend` and `tune` work on: the code, its memory, its launch rule, the space to search, and the
/// launch that the user ships.
struct Problem {
  BuiltKernel main;  ///< If the code differs by config, as compiled for the reference or the usual block.
  /// If the code differs by config: what it is at each `code_key` that compiles.
  std::map<Config, std::shared_ptr<const BuiltKernel>> builds;
  std::vector<Config> space;        ///< What the job allows, ascending. Some may not launch.
  std::vector<Refusal> refused;     ///< Known not to work, or to give wrong results. Ascending.
  std::optional<Config> reference;  ///< Nothing if the user named none.
  std::vector<Diagnostic> warnings;

  std::vector<Shape> asked{};                   ///< Blocks that the user wants to hear about.
  std::vector<Parameter> shipped_parameters{};  ///< For a block that is named alone.
  bool compiles_each_block = true;              ///< These two say how the `builds` differ.
  std::vector<std::string> code_parameters{};
  std::map<Config, Diagnostic> failed_builds{};
  /// Puts the main build's machine code in the compile cache, while the verdicts are found.
  std::shared_future<void> disassembling{};

  // verify/judged_problem.hpp finds these.
  bool is_judged = false;
  std::optional<Config> assumed_reference{};  ///< If the verdicts need a reference, and the user gave none.
  Layout layout{};
  std::map<Config, std::shared_ptr<const Proof>> proved{};  ///< The reference is among them.
  /// If it is proved that no two threads of the reference touch one word with a store: on what that rests.
  std::shared_ptr<const Proof> race_freedom{};
  std::vector<Refusal> unknown{};  ///< Not shown to be right or wrong. Ascending.
  Index pinned_sides{};            ///< The sides that every right block has; 0 where they differ.

  const Kernel& kernel() const { return main.kernel; }
  bool has_reference() const { return reference || assumed_reference; }
  bool is_shipped(const Config& config) const { return config == reference || config == assumed_reference; }
  const Config& judged_by() const { return assumed_reference ? *assumed_reference : reference.value(); }
  /// The block with the reference's parameters.
  Config config_for(Shape block) const;
  /// The part of a config that the code is compiled for.
  Config code_key(const Config& config) const;
  /// Null if the code differs by config and there is none for this one.
  const Kernel* kernel_at(const Config& config) const;
  /// There must be one.
  const BuiltKernel& built_at(const Config& config) const {
    return builds.empty() ? main : *builds.at(code_key(config));
  }
  /// Of a launch of the kernel as it is written.
  LaunchVerdict verdict(const Config& config) const;
  /// Why a config that can be launched, and is not refused, may still not be offered.
  std::optional<Refusal> why_unproven(const Config& config) const;

  /// For every build.
  void set_rule(const LaunchRule& rule, const Extent& extent);
  /// Replaces the config that the problem is judged by. It joins the space if its block is there.
  void set_reference(const Config& config);
};

/// Compiles the job's kernel for its space, its own blocks and `extra`. If one build serves all and is
/// `compiled` already, that is used. Throws InputError.
Problem make_problem(const KernelJob& given, const DeviceLimits& limits, std::span<const Shape> extra = {},
                     const CompileProgress& progress = {}, const Kernel* compiled = nullptr);

/// Throws InputError if the problem has no launch for this config.
Launch resolve(const Problem& problem, const Config& config);

ConfigSpace split_launchable(const DeviceLimits& limits, const Problem& problem,
                             std::span<const Config> configs);

/// The largest factor by which two blocks differ, in an axis or in threads.
double distance(Shape from, Shape to);

/// The config whose block is nearest to 256, 16x16 or 8x8x8. There must be one.
Config nearest_to_usual(std::span<const Config> configs, int rank);

}  // namespace ubench
