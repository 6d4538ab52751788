#pragma once

#include <set>
#include <unordered_set>

#include "ubench/verify/symbolic/launch_symbols.hpp"
#include "ubench/verify/symbolic/reductions.hpp"

namespace ubench::symbolic {

/// The threads of one block. A register still holds one term for all of them; only what came from another
/// thread is a table with a term for each.
class Lanes {
 public:
  /// A number for each lane, or one for all.
  struct Column {
    std::vector<std::int64_t> numbers;
    std::int64_t operator[](int lane) const { return numbers[numbers.size() == 1 ? 0 : lane]; }
  };

  Lanes(Terms& terms, const LaunchSymbols& launch, Shape block);

  Traits shared_counters = 0;    ///< Those of the loops whose trips all the threads make together.
  bool passes_products = false;  ///< A floating-point product went from one thread to another.

  int count() const { return block_.threads(); }
  /// Null unless the block's shape and the sizes decide the term. A condition is 0 or 1.
  const Column* column(Term term);
  /// The term as one lane has it.
  Term in_lane(Term term, int lane);
  /// The condition in each lane.
  const std::vector<Term>& conditions(Term path);
  /// The lanes in which it may hold.
  std::vector<int> active(Term path);

  /// One term that gives each lane its entry. Those of lanes that are not on the path do not matter.
  Term table(std::vector<Term> entries, Term path);
  /// The table is that of a shuffle that swaps pairs of lanes, so both of a pair add the same two values.
  void note_swap(Term table) { swaps_.insert(table); }
  /// Without tables wherever all the lanes on the path have the same value.
  Term simplified(Term term, Term path) { return resolved(term, path, false); }
  /// Also where each has the same from its neighbours: the neighbours' terms then take the tables' place.
  Term without_tables(Term term, Term path) { return resolved(term, path, true); }
  /// With `all_lanes` in place of each reduction that has a term of every lane once.
  Term folded(Term term);
  /// With numbers in place of lanes and of the block's shape.
  Term written_out(Term term);

 private:
  std::optional<Column> evaluate(Term term);
  Term condition_in_lane(Term condition, int lane);
  Term fold(int reduction, Term term);
  Term resolved(Term term, Term path, bool uses_neighbours);
  std::optional<Term> resolved_by_branch(Term choice, Term path);
  std::optional<Term> common_value(Term term, std::span<const int> lanes, bool uses_neighbours);
  Term seen_from(Term term, int lane);
  Term moved(Term term, const std::array<Term, 3>& thread_index);

  Terms* terms_;
  const LaunchSymbols* launch_;
  Shape block_;
  std::map<Term, Wide> shape_;
  std::unordered_map<Term, std::optional<Column>> columns_;
  std::unordered_map<Term, std::vector<Term>> conditions_;
  std::unordered_map<Term, std::vector<Term>> tables_;
  std::unordered_map<std::uint64_t, Term> in_lane_;
  std::set<Term> swaps_;
  std::unordered_set<Term> searched_for_products_;
  Terms::Memo folded_;
  std::map<std::pair<Term, bool>, Terms::Memo> resolved_;
  std::map<std::array<Term, 3>, Terms::Memo> moved_;
};

}  // namespace ubench::symbolic
