#pragma once

#include "ubench/verify/proof/races.hpp"

namespace ubench::symbolic {

/// The code, run once for a family of launches.
struct FamilyRun {
  /// Throws NotProved.
  FamilyRun(Terms& terms, Solver& solver, const KernelInfo& info, HostValues values, Family launches,
            const BlockSetting* block);

  const KernelInfo* code;
  Family family;
  LaunchSymbols launch;
  HostValues host;
  Summary summary;
  bool is_of_block;
};

/// A run's form, and what follows from it. Each finding is made when it is first wanted.
class StudiedForm {
 public:
  /// Throws NotProved.
  StudiedForm(Terms& terms, Solver& solver, std::shared_ptr<const FamilyRun> run, Reading reading,
              std::vector<std::int64_t> tiles);

  const FamilyRun& run() const { return *run_; }
  const Form& form() const { return form_; }
  Reading reading() const { return reading_; }
  Counts counts_of(const Grid& grid, Shape block) const;

  /// How many items a loop strides over along the first dimension, at the job's sizes. 0 if there is no such
  /// loop, or intervals cannot tell.
  std::int64_t strided_items() const;

  /// Where items change nothing.
  IdleItems& without_effects(int dimension) { return idle(dimension, Steps::effects); }
  /// Where they do nothing at all, or nothing but loads that are `readable`.
  IdleItems& without_anything(int dimension) { return idle(dimension, Steps::all); }
  IdleItems& without_risks(int dimension) { return idle(dimension, Steps::risky); }
  /// The assumption that a load lies in its buffer. Nothing if the job's buffer is too small for that.
  std::optional<std::set<Assumption>> readable(const Step& load);
  /// The assumptions of all its loads that are `readable`.
  const std::set<Assumption>& all_readable();
  /// The same for the loads that belong to no item, or that the other form lacks. All must be `readable`.
  const Finding& own_reads(const Form& other);
  const Finding& buffers_apart();
  /// The same, and that no two of these items conflict.
  const Finding& race_freedom(const Counts& counts, Traits same_block);

 private:
  enum class Steps : std::uint8_t { effects, all, risky };

  IdleItems& idle(int dimension, Steps which);
  std::optional<std::set<Assumption>> readable(Term base, std::optional<ByteRange> reach) const;
  /// Inside its buffer, and aligned.
  std::optional<std::set<Assumption>> stays_inside(const Step& access);
  bool is_local(const Step& step) const;

  Terms* terms_;
  Solver* solver_;
  std::shared_ptr<const FamilyRun> run_;
  Reading reading_;
  Form form_;
  Counts most_;
  std::map<std::pair<int, Steps>, IdleItems> idle_;
  std::optional<std::set<Assumption>> all_readable_;
  std::map<const Form*, Finding> own_reads_;
  std::optional<Finding> apart_;
  std::map<std::pair<Counts, Traits>, Finding> race_freedom_;
};

}  // namespace ubench::symbolic
