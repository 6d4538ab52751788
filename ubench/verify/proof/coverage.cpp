#include "ubench/verify/proof/coverage.hpp"

#include <fmt/core.h>

namespace ubench::symbolic {
namespace {

class Coverage {
 public:
  Coverage(Terms& terms, Indexing& indexing, std::span<const Copy> copies)
      : terms_(&terms), indexing_(&indexing), copies_(copies) {
    for (int at = 0; at < indexing.dimensions(); ++at) {
      const bool moves = indexing.tile(at) > 1 || std::ranges::any_of(copies, [&](const Copy& copy) {
                           return copy.shift[at] != kZero;
                         });
      const Term trip = moves ? terms.symbol(fmt::format("trip {}", at), {}, trait::index(at)) : kZero;
      trips_.push_back(trip);
      facts_.push_back(terms.is_zero(terms.subtract(
          terms.add(indexing.index(at), terms.multiply(indexing.step(at), trip)), item_symbol(terms, at))));
      is_wanted_ = terms.both(is_wanted_, terms.nonnegative(trip));
      if (indexing.tile(at) > 1) {
        is_wanted_ = terms.both(is_wanted_, terms.less(trip, terms.constant(indexing.tile(at))));
      } else if (moves) {
        strided_ |= 1U << at;
        facts_.push_back(terms.less(indexing.index(at), indexing.launch(at).count));
      }
    }
    for (const Copy& copy : copies)
      times_done_ = terms.add(times_done_, terms.choice(does_item(copy), kOne, kZero));
  }

  std::optional<Step> prove(Solver& solver) {
    Term of_any = kFalse;
    for (const Copy& copy : copies_) of_any = terms_->either(of_any, guess_condition(copy, false));
    std::vector<Term> guesses{guess_condition(copies_[0], false), guess_condition(copies_[0], true), of_any};
    for (const Term bound : bounds_in_trip_counts()) guesses.push_back(terms_->both(guesses[0], bound));
    for (const Term condition : guesses) {
      const Term wanted = terms_->choice(terms_->both(is_wanted_, condition), kOne, kZero);
      if (solver.may_hold(facts_, {terms_->negated(terms_->is_zero(terms_->subtract(times_done_, wanted)))}))
        continue;
      Step step = copies_[0].step;
      step.condition = condition;
      step.strided = strided_;
      return step;
    }
    return std::nullopt;
  }

 private:
  /// Whether the copy does the item that the trips name, in the one trip of its loops that can.
  Term does_item(const Copy& copy) {
    Term condition = copy.step.condition;
    for (int at = 0; at < indexing_->dimensions(); ++at)
      condition = terms_->both(condition, terms_->is_zero(terms_->subtract(copy.shift[at], trips_[at])));
    for (int at = 0; at < indexing_->dimensions(); ++at) {
      const Term counter = copy.counters[at];
      if (counter == kZero) continue;
      const Polynomial shift = terms_->polynomial(copy.shift[at]);
      const Wide size = std::ranges::find(shift, counter, &Polynomial::value_type::first)->second;
      const Term rest = terms_->subtract(trips_[at], terms_->add(copy.shift[at], counter, -size));
      const Term trip =
          terms_->quotient(terms_->scaled(rest, size < 0 ? -1 : 1), terms_->constant(magnitude(size)));
      const Term is_in_range = terms_->both(
          terms_->nonnegative(trip), terms_->less(trip, terms_->constant((*terms_)[counter].range.high + 1)));
      condition = terms_->both(terms_->substituted(condition, counter, trip), is_in_range);
    }
    return condition;
  }

  /// A loop that counts its trips first divides what is left of the items by the step, and may round either
  /// way.
  std::set<Term> bounds_in_trip_counts() {
    std::set<Term> bounds;
    Terms::Memo to_items = indexing_->to_items(Shift(indexing_->dimensions(), kZero));
    terms_->visit({&copies_[0].step.condition, 1}, trait::kIndices, [&](Term part) {
      const Node& node = (*terms_)[part];
      for (int at = 0; at < indexing_->dimensions() && node.kind == Kind::quotient; ++at) {
        if (node.operands[1] != indexing_->step(at) ||
            terms_->has(node.operands[0], copies_[0].foreign & ~trait::kIndices))
          continue;
        const Term left = terms_->rewritten(
            node.operands[0], trait::kIndices, [](Term) { return std::nullopt; }, to_items);
        for (const Wide less : {Wide{0}, Wide{1}, terms_->value_of(node.operands[1]).value_or(0)})
          bounds.insert(terms_->nonnegative(terms_->offset(left, -less)));
      }
      return true;
    });
    return bounds;
  }

  bool is_linear_in_index(Term test) const {
    return std::ranges::all_of(terms_->polynomial((*terms_)[test].operands[0]), [&](const auto& part) {
      return (*terms_)[part.first].kind == Kind::symbol || !terms_->has(part.first, trait::kIndices);
    });
  }

  /// A loop is entered if its first item passes the test that all its items pass.
  Term guess_condition(const Copy& copy, bool takes_any_guard) {
    Term condition =
        terms_->without(copy.step.condition, [&](Term test) { return terms_->has(test, copy.foreign); });
    Terms::Memo to_items = indexing_->to_items(Shift(indexing_->dimensions(), kZero));
    for (const auto& [test, holds] : terms_->implied(copy.step.condition)) {
      const bool is_guard = (*terms_)[test].kind == Kind::nonnegative && terms_->has(test, trait::kIndices) &&
                            !terms_->has(test, (copy.foreign & ~trait::kIndices) | trait::kMutable);
      if (!is_guard || (!takes_any_guard && !is_linear_in_index(test))) continue;
      const Term own = terms_->rewritten(
          terms_->condition(test), trait::kIndices, [](Term) { return std::nullopt; }, to_items);
      condition = terms_->both(condition, holds ? own : terms_->negated(own));
    }
    return condition;
  }

  Terms* terms_;
  Indexing* indexing_;
  std::span<const Copy> copies_;
  std::vector<Term> trips_;  ///< By dimension, how many steps past the thread's index the item lies.
  std::vector<Term> facts_;
  Term is_wanted_ = kTrue;
  Term times_done_ = kZero;
  unsigned strided_ = 0;
};

}  // namespace

std::optional<Step> covered_step(Terms& terms, Solver& solver, Indexing& indexing,
                                 std::span<const Copy> copies) {
  return Coverage(terms, indexing, copies).prove(solver);
}

}  // namespace ubench::symbolic
