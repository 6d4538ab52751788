#pragma once

#include "ubench/capture/plan_file.hpp"
#include "ubench/capture/program/figures.hpp"
#include "ubench/capture/program/profile.hpp"
#include "ubench/tune/tune.hpp"

namespace ubench {

/// Less is within the error of a replay, whose caches are not the program's. `apply` times a small gain
/// again.
inline constexpr double kLeastGain = 1.02;
/// For each kernel, unless the user gives a budget.
inline constexpr double kKernelBudgetS = 3;
/// About what `apply` adds to a run.
inline constexpr double kApplyStartS = 0.01;

struct ProgramTuneOptions {
  std::function<RigFactory(const KernelJob&)> runners;
  DeviceInfo device;  ///< That they run on.
  Model model;
  std::size_t most_shapes = 32;
  VariantScope variants = VariantScope::automatic;
  /// Without one, no launch is taken whose proof reorders a sum.
  std::optional<double> tolerance{};
  std::optional<double> budget_s{};
  bool accepts_tested = false;
  /// What it costs a program that `apply` times a change in it. Measured on an H100, with CUB's radix sort.
  double trial_cost_us = 500;
  /// Kernels whose searches run side by side. Over 1, the runners must not be forks of this process.
  unsigned most_at_once = 1;
  TuneProgress progress = [](auto, auto) {};
};

struct BetterLaunch {
  PlanEntry entry;
  Kernel kernel;  ///< With its launch rule, and without its memory.
  Config config;
  double before_us = 0;  ///< These two are means over the captured launches.
  double after_us = 0;
  double coverage = 1;  ///< The part of the kernel's time that is in launches which the entry matches.
  LaunchVerdict verdict{};
  std::filesystem::path capture{};  ///< The one that it was found on.
  double gap_saved_us = 0;          ///< By overlap, on average over the launches.
  /// For the launches that the entry does not serve: the fastest that is not specialised, and overlap alone.
  std::vector<PlanEntry> fallbacks{};
};

struct UnprovedLaunch {
  LaunchShape launch;
  double gain = 1;  ///< Over the program's own.
  LaunchVerdict verdict;
};

/// A change that can be made in the source. Its time is on the main capture, and its gain is over the
/// program's own launch. Its variant may be empty.
struct SourceChange {
  VariantOffer offer;
  bool is_plans = false;  ///< It is, or ties with, the launch in the plan. Otherwise that has no edit.
};

struct TunedKernel {
  KernelShare kernel;
  std::optional<BetterLaunch> better{};
  std::optional<Diagnostic> obstacle{};  ///< Why there is none.
  /// By the model: what limits the best block, and why it beats the program's.
  std::vector<Diagnostic> reason{};
  std::vector<Diagnostic> notes{};  ///< What narrowed the search.
  /// The fastest that is not proved, if its output was equal and it beats `better`.
  std::optional<UnprovedLaunch> worth_tuning{};
  bool was_timed = false;
  double wall_s = 0;
  bool ran_out_of_time = false;  ///< Its search was cut short.
  KernelFigures figures{};
  std::optional<SourceChange> source_change{};  ///< The fastest that clearly gains.
  std::optional<Diagnostic> why_no_edit{};      ///< Of the launch in the plan.
  std::vector<Diagnostic> advice{};             ///< What would help, and only the program's author can do.
  RunTimes in_run{};                            ///< Of the program's own launch.

  /// Of the program's GPU time.
  double saved_share() const {
    return better ? kernel.share * better->coverage * (1 - 1 / better->entry.gain) : 0;
  }
};

/// Means over the launches that follow one another with no wait in between.
struct HostLimit {
  double host_us = 0;  ///< What the program takes to make one.
  double gpu_us = 0;   ///< What the GPU takes to run one, with the least gap that was measured.
};

struct TunedProgram {
  ProgramProfile profile;
  std::vector<TunedKernel> kernels;  ///< One for each of the profile's.
  double wall_s = 0;
  std::vector<PlanModule> modules{};

  Plan plan() const;
  /// Predicted from the replays: of all the kernels' time, and of the run if it waits for them.
  double kernel_gain() const;
  double run_gain() const;
  /// What overlap saves between kernels in all.
  double gaps_saved_s() const;
  /// Whether a run as long as this one saves more than `apply` costs it.
  bool pays_for_apply() const;
  /// Nothing unless the host makes most of the launches more slowly than the GPU can run them.
  std::optional<HostLimit> host_limit() const;
};

/// Searches on one of the kernel's captures, and checks what it finds on all the others. Throws only
/// NoGpuError.
TunedKernel tune_kernel(const KernelShare& kernel, const ProgramTuneOptions& options, double budget_s);

/// Tunes each captured kernel in a worker. A kernel that cannot be tuned gets its reason, and stops no other.
TunedProgram tune_program(ProgramProfile profile, const ProgramTuneOptions& options);

}  // namespace ubench
