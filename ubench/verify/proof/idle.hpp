#pragma once

#include "ubench/verify/proof/form.hpp"

namespace ubench::symbolic {

/// By dimension, how many items a launch's threads have between them, without striding.
using Counts = std::vector<std::int64_t>;

/// What the items of a step can be: not negative, and where it does not stride, under the counts.
std::vector<Term> item_bounds(Terms& terms, const Step& step, const Counts& counts);

/// The bytes that a step may access from its base on, if intervals can bound them.
std::optional<ByteRange> reach_of(Terms& terms, const Step& step, Term base, const Counts& counts);

/// From which item on, along one dimension, none of some steps is done.
class IdleItems {
 public:
  /// Items are under `counts`. Steps that stride along the dimension have every item anyway, and are left
  /// out.
  IdleItems(Terms& terms, Solver& solver, std::span<const Step> steps, int dimension, const Counts& counts);

  bool is_idle_from(std::int64_t item);
  /// Whether a guard keeps the items under this size.
  bool is_under(Term size) const;
  bool has_steps() const { return !conditions_.empty(); }

 private:
  Terms* terms_;
  Solver* solver_;
  Term item_;
  std::vector<Term> conditions_;  ///< With the items' bounds.
  std::int64_t busy_ = -1;        ///< Items from this one on are not shown to be idle.
  std::int64_t idle_ = 0;
  int questions_ = 0;
};

}  // namespace ubench::symbolic
