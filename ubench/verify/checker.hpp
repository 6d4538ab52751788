#pragma once

#include <mutex>

#include "ubench/kernel/problem.hpp"
#include "ubench/verify/edges.hpp"
#include "ubench/verify/fingerprint.hpp"
#include "ubench/verify/windows.hpp"

namespace ubench {

/// Holds a problem's launches against one of them. The problem must outlive it, and have its layout. Its
/// const functions may be called from many threads.
class Checker {
 public:
  /// If `is_shipped`, threads past the extent that the reference happens to have count as part of its work.
  Checker(const Problem& problem, const Config& reference, bool is_shipped);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  /// A thread's work follows from its global index, so no block need be taken to be right.
  bool serves_any_block() const;
  /// Whether the code covers all its items with a grid of any length along this axis.
  bool strides(int axis) const { return strides_.at(axis); }
  /// What the reference itself does that it should not.
  const Faults& faults() const { return faults_; }
  /// Of running one of its blocks.
  double block_cost() const { return block_cost_; }

  /// Comes before `prove`, with all the configs that it will be asked about.
  void find_edges(std::span<const Config> configs);
  /// From the code alone, at little cost. Nothing if that does not settle it.
  std::optional<Judgement> prove(const Config& config) const;
  /// By running blocks of both launches, if that takes no more than `budget`.
  Judgement run(const Config& config, double budget) const;

 private:
  bool is_followed(int side) const;
  Subject subject(const Config& config) const;
  Index threads_of(const Config& config, const Grid& grid) const;
  Geometry geometry_of(const Subject& launch, std::uint64_t draw) const;
  void study_reference();
  void look_for_races();
  void find_strides();
  /// The launch with a block for every span of items, along the axes that it strides.
  Subject unstrided(Subject launch) const;
  /// Whether blocks of a grid of this length do the work of all the blocks that they stand for.
  Judgement check_stride(const Subject& launch, int axis, std::int64_t length, double budget) const;
  Judgement check_strides(const Subject& launch, double budget) const;
  /// The fewest items that a grid must cover along this axis, for what only the first blocks do, outside the
  /// loop.
  std::int64_t find_floor(int axis) const;
  bool is_under_floor(const Subject& launch) const;
  void imagine_lengths();
  Judgement check_lengths(const Subject& launch, double budget) const;
  Judgement with_further_checks(Judgement result, const Subject& launched, double budget) const;
  double cost_of(std::span<const SharedWindow> windows) const;
  std::vector<SharedWindow> windows_for(const Subject& tried, double budget) const;
  std::shared_ptr<const Effects> reference_effects(const BlockBox& box, double budget) const;
  std::optional<Diagnostic> compare(const Effects& expected, const Effects& found, double blocks_ratio) const;

  const Problem* problem_;
  const Layout* layout_;
  bool is_shipped_;
  Subject reference_;
  Subject unstrided_reference_;
  std::optional<std::uint64_t> fingerprint_;
  bool is_proven_for_all_ = false;  ///< All the blocks with the reference's sides where no axis follows.
  std::array<bool, 3> strides_{};
  Index floors_{};
  /// What the reference's first block does if the integers that bound its threads are this large.
  std::vector<std::pair<std::int64_t, Effects>> imagined_;
  std::optional<Edges> edges_;
  Faults faults_;
  std::optional<Diagnostic> obstacle_;  ///< Why the reference cannot be run.
  double block_cost_ = 0;

  mutable std::mutex mutex_;
  mutable std::map<BlockBox, std::shared_ptr<const Effects>> remembered_;
  mutable std::size_t remembered_bytes_ = 0;
};

}  // namespace ubench
