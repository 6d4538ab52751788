#pragma once

#include "ubench/verify/proof/studied_form.hpp"

namespace ubench::symbolic {

/// How far a proof is to reach beyond the extent that was asked about.
struct ExtentRange {
  Extent given;
  Extent largest;
  /// By axis: the launch rule gives a thread to each point of any extent, or else keeps the shipped blocks.
  std::array<bool, 3> rule_follows{};
  std::array<bool, 3> rule_covers{};
};

using Outcome = std::variant<std::shared_ptr<const Proof>, Diagnostic>;

/// Compares the launches of one form with the shipped launch, whose form may be the same object. Both forms
/// must outlive it.
class LaunchComparison {
 public:
  /// `needed` are the items that the shipped launch has.
  LaunchComparison(StudiedForm& shipped, Shape shipped_block, Counts needed, StudiedForm& tried,
                   std::optional<ExtentRange> extents);

  Outcome judge(const Grid& grid, Shape block);
  /// The proof that the shipped launch has no race, or null.
  std::shared_ptr<const Proof> race_freedom();

 private:
  /// What a launch's proof takes. Launches that take the same share one.
  struct Needs {
    unsigned guards = 0;  ///< By dimension: its guard's size lies within the extent.
    bool has_extra_reads = false;
    bool needs_apart = false;
    bool needs_race_freedom = false;
    bool keeps_blocks = false;  ///< False for what a rewrite may rest on, since that joins blocks.
    bool holds_at_any_extent = false;

    friend auto operator<=>(const Needs&, const Needs&) = default;
  };

  std::optional<Diagnostic> check_count(int dimension, std::int64_t count, Needs& needs);
  bool reaches_any_extent(int dimension, std::int64_t count, const Needs& needs);
  Shape as_box(Shape block) const;
  Counts racing_items() const;
  Traits fixed_blocks() const;
  Outcome proof_of(const Needs& needs);
  const char* name_of(int dimension) const;

  StudiedForm* shipped_;
  Shape shipped_block_;
  Counts needed_;
  StudiedForm* tried_;
  std::optional<ExtentRange> extents_;
  const Scheme* scheme_;
  bool are_alike_;
  bool is_box_ = true;  ///< Threads lie in a block in the order of the dimensions.
  std::vector<std::optional<assume::WithinExtent>> guards_;
  std::map<Needs, Outcome> proofs_;
};

}  // namespace ubench::symbolic
