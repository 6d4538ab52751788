#include "ubench/verify/proof/coverage.hpp"

#include <fmt/core.h>

namespace ubench::symbolic {
namespace {

/// Each takes a question to the solver.
constexpr std::size_t kMostGuesses = 10;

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
      const auto tests_block = [&](const Copy& copy) {
        return terms.has(copy.step.condition, trait::kBlock);
      };
      if (std::ranges::any_of(copies, tests_block))
        facts_.push_back(terms.nonnegative(terms.add(indexing.index(at), indexing.launch(at).first, -1)));
      if (indexing.tile(at) > 1) {
        is_wanted_ = terms.both(is_wanted_, terms.less(trip, terms.constant(indexing.tile(at))));
      } else if (moves) {
        strided_ |= 1U << at;
        facts_.push_back(terms.less(indexing.index(at), indexing.launch(at).count));
      }
    }
  }

  bool is_crossed_by(Solver& solver, std::span<const Copy> others) {
    const auto in_any_trip = [&](const Copy& copy) {
      return terms_->without(
          does_item(copy), [&](Term test) { return terms_->has(test, trait::kCounters | trait::kCarried); });
    };
    std::vector<Term> own;
    std::vector<Term> crossings;
    for (const Copy& copy : copies_) own.push_back(in_any_trip(copy));
    for (std::size_t other = 0; other < others.size(); ++other) {
      const Term does = in_any_trip(others[other]);
      for (std::size_t at = 0; at < own.size(); ++at)
        crossings.push_back(at == other ? kFalse : terms_->both(own[at], does));
    }
    return solver.may_hold(facts_, crossings);
  }

  std::optional<Step> prove(Solver& solver) {
    // Copies that share an item's own trips might take them in any order.
    const Step& first = copies_[0].step;
    if (copies_.size() > 1 && !first.loops.empty() && first.writes() && !first.reduction &&
        is_crossed_by(solver, copies_))
      return std::nullopt;
    Term times_done = kZero;
    for (const Copy& copy : copies_)
      times_done = terms_->add(times_done, terms_->choice(does_item(copy), kOne, kZero));
    // To load a word twice is to load it.
    if (first.kind == Event::Kind::load) times_done = terms_->extreme(Kind::minimum, times_done, kOne);
    for (const Term condition : guesses()) {
      const Term wanted = terms_->choice(terms_->both(is_wanted_, condition), kOne, kZero);
      if (solver.may_hold(facts_, {terms_->negated(terms_->is_zero(terms_->subtract(times_done, wanted)))}))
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
    // What its loop carries to that trip, or gathers from the block in it, is not what any other copy sees.
    Terms::Memo memo;
    const auto apart = [&](Term part) {
      const Node& node = (*terms_)[part];
      const bool is_of_trip = node.kind == Kind::symbol && std::ranges::count(copy.counters, part) == 0;
      return is_of_trip ? std::optional(terms_->unknown(node.range, node.traits)) : std::nullopt;
    };
    Term condition = terms_->rewritten(copy.step.condition,
                                       copy.foreign & (trait::kCarried | trait::kCounters), apart, memo);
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

  /// Guesses at the condition under which an item is done, the likeliest first.
  std::vector<Term> guesses() {
    const Term first = guess_condition(copies_[0], false);
    Term of_any = kFalse;
    for (const Copy& copy : copies_) of_any = terms_->either(of_any, guess_condition(copy, false));
    std::vector<Term> all{first, guess_condition(copies_[0], true), of_any};
    Traits moving = 0;
    for (int at = 0; at < indexing_->dimensions(); ++at) moving |= trips_[at] == kZero ? 0 : trait::item(at);
    const Term unbounded = terms_->without(
        first, [&](Term test) { return terms_->has(test, moving) && !terms_->has(test, trait::kData); });
    for (const Term bound : likely_bounds())
      all.insert(all.end(), {terms_->both(first, bound), terms_->both(unbounded, bound)});
    std::vector<Term> distinct;
    for (const Term guess : all) {
      const Term plain = without_weaker_tests(guess);
      if (std::ranges::count(distinct, plain) == 0 && distinct.size() < kMostGuesses)
        distinct.push_back(plain);
    }
    return distinct;
  }

  /// Drops tests that the rest of the condition implies, such as an earlier item's bound.
  Term without_weaker_tests(Term condition) {
    for (const auto& [test, holds] : std::vector(terms_->implied(condition))) {
      if ((*terms_)[test].kind != Kind::nonnegative) continue;
      const Term rest = terms_->without(condition, [own = test](Term one) { return one == own; });
      const Range range = terms_->bounds((*terms_)[test].operands[0], rest);
      if (holds ? range.low >= 0 : range.high < 0) condition = rest;
    }
    return condition;
  }

  /// With steps of a known size, the compiler may have left no test at all.
  void add_bounds_of_copies(std::vector<Term>& bounds) {
    for (int at = 0; at < indexing_->dimensions(); ++at) {
      if (!terms_->value_of(indexing_->step(at)) || trips_[at] == kZero || indexing_->tile(at) > 1) continue;
      Wide last = 0;
      for (const Copy& copy : copies_) last = std::max(last, (*terms_)[copy.shift[at]].range.high);
      if (last < INT32_MAX)
        bounds.push_back(
            terms_->less(item_symbol(*terms_, at), terms_->scaled(indexing_->step(at), last + 1)));
    }
  }

  /// A loop that counts its trips first divides what is left of the items by the step, and may round either
  /// way.
  std::vector<Term> likely_bounds() {
    std::vector<Term> bounds;
    for (const Copy& copy : copies_.last(std::min<std::size_t>(copies_.size(), 4))) {
      for (const auto& [test, holds] : terms_->implied(copy.step.condition)) {
        const Term own = terms_->condition(test);
        if (terms_->has(test, trait::kItems) && !terms_->has(test, copy.foreign | trait::kData) &&
            bounds.empty())
          bounds.push_back(holds ? own : terms_->negated(own));
      }
    }
    Terms::Memo to_items = indexing_->to_items(Shift(indexing_->dimensions(), kZero));
    terms_->visit({&copies_[0].step.condition, 1}, trait::kIndices, [&](Term part) {
      const Node& node = (*terms_)[part];
      for (int at = 0; at < indexing_->dimensions() && node.kind == Kind::quotient; ++at) {
        const std::optional<Term> width = terms_->exact_quotient(node.operands[1], indexing_->step(at));
        if (!width || !terms_->value_of(*width) ||
            terms_->has(node.operands[0], copies_[0].foreign & ~trait::kIndices))
          continue;
        const Term left = terms_->with_replacements(node.operands[0], trait::kIndices, to_items);
        for (const Wide less : {terms_->value_of(node.operands[1]).value_or(0), Wide{0}, Wide{1}})
          bounds.push_back(terms_->nonnegative(terms_->offset(left, -less)));
      }
      return true;
    });
    add_bounds_of_copies(bounds);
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
      const Term own = terms_->with_replacements(terms_->condition(test), trait::kIndices, to_items);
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
  unsigned strided_ = 0;
};

}  // namespace

std::optional<Step> covered_step(Terms& terms, Solver& solver, Indexing& indexing,
                                 std::span<const Copy> copies) {
  return Coverage(terms, indexing, copies).prove(solver);
}

bool are_in_lockstep(Terms& terms, Solver& solver, Indexing& indexing, std::span<const Copy> first,
                     std::span<const Copy> second) {
  const auto follows = [](const Copy& one, const Copy& other) {
    return one.event < other.event && one.shift == other.shift && one.loops == other.loops;
  };
  const auto condition_of = [](const Copy& copy) { return copy.step.condition; };
  return std::ranges::equal(first, second, follows) &&
         (std::ranges::equal(first, second, {}, condition_of, condition_of) ||
          !Coverage(terms, indexing, first).is_crossed_by(solver, second));
}

}  // namespace ubench::symbolic
