#include "ubench/verify/symbolic/loop_shape.hpp"

#include <fmt/core.h>

namespace ubench::symbolic {
namespace {

/// The loop ends at the first of the two exits.
TripCount earlier_of(Terms& terms, const TripCount& a, const TripCount& b) {
  return {terms.extreme(Kind::minimum, a.last, b.last), std::min(a.most, b.most),
          terms.both(a.may_run, b.may_run), terms.both(a.fact, b.fact)};
}

void bound_trips(Terms& terms, int height, Term goes_on, Term path, LoopShape& shape) {
  Term counted = kTrue;
  for (const Literal literal : std::vector(terms.implied(goes_on))) {
    const std::optional<TripCount> trips = count_trips(terms, literal, shape.counter, path);
    if (!trips) continue;
    shape.trips = shape.trips ? earlier_of(terms, *shape.trips, *trips) : *trips;
    const Term test = terms.condition(literal.test);
    counted = terms.both(counted, literal.holds ? test : terms.negated(test));
  }
  if (!shape.trips) return;
  const Term unbounded = std::exchange(shape.counter, counter_symbol(terms, height, shape.trips->most));
  shape.trips->may_run = terms.substituted(shape.trips->may_run, unbounded, shape.counter);
  shape.trips->fact = terms.substituted(shape.trips->fact, unbounded, shape.counter);
  shape.is_counted = goes_on == counted;
}

}  // namespace

Term counter_symbol(Terms& terms, int height, Wide most) {
  return terms.symbol(fmt::format("counter {}", height), {0, most}, trait::counter(height));
}

LoopShape find_loop_shape(Terms& terms, int height, std::span<const LoopRegister> registers, Term goes_on,
                          Term path) {
  LoopShape shape{.counter = counter_symbol(terms, height, kUnbounded)};
  Terms::Memo steady;
  const auto in_trip = [&](Term term) {
    Terms::Memo memo = steady;
    return terms.rewritten(
        term, trait::carried(height), [](Term) { return std::nullopt; }, memo);
  };
  const auto settle = [&](std::size_t at, Term step) {
    const LoopRegister& one = registers[at];
    if (terms.has(step, trait::loop(height))) return;
    shape.steps[at] = step;
    steady[one.symbol] =
        step == kZero ? one.first : terms.add(one.first, terms.multiply(step, shape.counter));
  };
  for (const LoopRegister& one : registers) {
    shape.steps.emplace_back();
    shape.ranges.push_back(one.bits > 1 ? terms[one.first].range.joined(terms[one.next].range) : Range{});
    if (one.next == one.symbol || one.bits > 1)
      settle(shape.steps.size() - 1,
             one.next == one.symbol ? kZero : terms.reduced(terms.subtract(one.next, one.symbol), one.bits));
  }
  // A copy of an index from the trip before moves steadily too, if it starts in step.
  for (std::size_t at = 0; at < registers.size(); ++at) {
    const LoopRegister& one = registers[at];
    if (shape.steps[at] || one.bits == 1 || terms.has(one.next, trait::kData)) continue;
    const Term moved = terms.reduced(terms.subtract(in_trip(one.next), one.first), one.bits);
    if (const auto step = terms.exact_quotient(moved, shape.counter);
        !step && terms.has(moved, trait::counter(height))) {
      const Term first_step = terms.substituted(moved, shape.counter, kZero);
      if (moved == terms.multiply(first_step, terms.offset(shape.counter, 1))) settle(at, first_step);
    }
  }
  bound_trips(terms, height, in_trip(goes_on), path, shape);
  return shape;
}

std::optional<LoopShape> guess_loop_shape(Terms& terms, int height, std::vector<LoopRegister> registers,
                                          Term goes_on, Term path) {
  bool has_guessed = false;
  Terms::Memo memo;
  const Terms::Replace take_index = [&](Term part) -> std::optional<Term> {
    const Node& node = terms[part];
    if (node.kind != Kind::choice || terms.has(part, trait::kData) ||
        std::ranges::count(node.operands, kZero) == 0)
      return std::nullopt;
    has_guessed = true;
    return terms.rewritten(node.operands[node.operands[1] == kZero ? 2 : 1], trait::carried(height),
                           take_index, memo);
  };
  const auto is_narrow_index = [&](Term part, int bits) {
    return terms[part].kind == Kind::wrapped && terms[part].tag < bits && !terms.has(part, trait::kData) &&
           terms.has(part, trait::carried(height));
  };
  for (LoopRegister& one : registers) {
    if (terms.has(one.first, trait::kCounts | trait::kThread))
      one.next = terms.rewritten(one.next, trait::carried(height), take_index, memo);
    if (!is_narrow_index(one.next, one.bits)) continue;
    one.next = terms[one.next].operands[0];
    has_guessed = true;
  }
  const Terms::Replace take_narrow_index = [&](Term part) -> std::optional<Term> {
    if (terms[part].kind != Kind::wrapped || !is_narrow_index(terms[part].operands[0], terms[part].tag))
      return std::nullopt;
    has_guessed = true;
    return terms[part].operands[0];
  };
  Terms::Memo narrowed;
  goes_on = terms.rewritten(goes_on, trait::carried(height), take_narrow_index, narrowed);
  if (!has_guessed) return std::nullopt;
  LoopShape shape = find_loop_shape(terms, height, registers,
                                    terms.rewritten(goes_on, trait::carried(height), take_index, memo), path);
  // The steps will be checked, but the ranges would rest on the guess.
  std::ranges::fill(shape.ranges, Range{});
  return shape.is_counted ? std::optional(shape) : std::nullopt;
}

}  // namespace ubench::symbolic
