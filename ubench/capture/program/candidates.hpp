#pragma once

#include "ubench/capture/program/tune_program.hpp"

namespace ubench {

/// A launch that beat the program's on one capture, and must now hold on the others.
struct PlanCandidate {
  VariantOffer offer;  ///< As the search found it, without its memory. Its variant may be empty.
  PlanEntry entry;     ///< Without its gain.
  /// For each capture that the entry serves, the program's launch and this one.
  std::vector<std::pair<double, double>> times_us{};
  double coverage = 1;  ///< The part of the kernel's time that is in launches which it serves.
  std::optional<Diagnostic> failure{};
  double gap_saved_us = 0;  ///< By overlap, on average over all the launches.

  std::string name() const { return to_string(offer.config, offer.code.kernel.block_rank()); }
  /// The means of the two times.
  std::pair<double, double> mean_us() const;
  /// Over all the captures, and with no loss on any.
  bool is_clearly_faster() const;
  /// Of the kernel's time, with the gaps that it saves.
  double saved_share() const;
  /// That, less what it is worth that an entry holds at other sizes. 0 if it cannot be taken.
  double worth() const;
};

/// Those that are clearly faster than the capture's own launch, which is the job's reference.
std::vector<PlanCandidate> candidates_in(const Answer& answer, const Capture& main);

/// Sets each one's coverage, and drops those whose conditions cannot be shown to hold on `main`, the capture
/// that they were found on.
void weigh_conditions(std::span<PlanCandidate> candidates, const LaunchGroup& group,
                      std::span<const Capture> captures, const Capture& main);

/// Drops all but the few best, and the best of each kind that a plan may need.
void keep_likeliest(std::vector<PlanCandidate>& candidates);

/// For launches that `best` does not serve: the best that is not specialised, and then overlap alone.
std::vector<const PlanCandidate*> fallbacks_for(const PlanCandidate& best,
                                                std::span<const PlanCandidate> all);

/// For the candidates that serve this capture: compares all memory after each with that after the program's
/// launch, and times those that agree. Throws as `Supervisor` does.
void replay_candidates(std::span<PlanCandidate> candidates, const Capture& capture, const KernelJob& job,
                       const RigFactory& runners);

}  // namespace ubench
