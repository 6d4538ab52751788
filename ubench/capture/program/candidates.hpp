#pragma once

#include "ubench/capture/program/tune_program.hpp"

namespace ubench {

/// A launch that beat the program's on one capture, and must now hold on the others.
struct PlanCandidate {
  Config found;  ///< As the search named it.
  BuiltKernel code;
  LaunchShape shape;
  Grid kernel_grid;
  LaunchVerdict verdict;
  Conditions conditions;
  /// For each capture that meets the conditions, the program's launch and this one.
  std::vector<std::pair<double, double>> times_us{};
  double coverage = 1;  ///< The part of the kernel's launches that meet them.
  std::optional<Diagnostic> failure{};

  /// With its grid stated, so that it is one launch whatever rule another capture gives.
  Config config() const { return {found.block, {{}, kernel_grid, found.settings.variant}}; }
  /// The means of the two times.
  std::pair<double, double> mean_us() const;
  /// Over all the captures, and with no loss on any.
  bool is_clearly_faster() const;
  /// Of the kernel's time.
  double saved_share() const;
};

/// Those that are clearly faster than the job's reference, fastest first.
std::vector<PlanCandidate> candidates_in(const Answer& answer);

/// Sets each one's coverage, and drops those whose conditions cannot be shown to hold on `main`, the capture
/// that they were found on.
void weigh_conditions(std::span<PlanCandidate> candidates, const LaunchGroup& group,
                      std::span<const Capture> captures, const Capture& main);

/// For the candidates whose conditions this capture meets: compares all memory after each with that after the
/// program's launch, and times those that agree. Throws as `Supervisor` does.
void replay_candidates(std::span<PlanCandidate> candidates, const Capture& capture, const KernelJob& job,
                       const RigFactory& runners);

}  // namespace ubench
