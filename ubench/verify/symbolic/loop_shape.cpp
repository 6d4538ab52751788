#include "ubench/verify/symbolic/loop_shape.hpp"

#include <fmt/core.h>

#include <bit>

namespace ubench::symbolic {
namespace {

/// `start + step * counter`, wrapped to a width.
struct MovingIndex {
  Term start, step;
  int bits;
  Range width;
};

std::optional<TripCount> until_zero(Terms& terms, const MovingIndex& index, Term counter, Term path) {
  const std::optional<Wide> step = terms.value_of(index.step);
  if (!step || !std::has_single_bit(static_cast<std::uint64_t>(magnitude(*step)))) return std::nullopt;
  const Wide size = magnitude(*step);
  Term distance = terms.scaled(index.start, *step > 0 ? -1 : 1);
  if (terms.remainder(distance, terms.constant(size)) != kZero) return std::nullopt;
  // A multiple of the step that is above minus the step is not negative.
  if (!Range{1 - size, power_of_two(index.bits) - 1}.holds(terms.bounds(distance, path)))
    distance = terms.wrapped(distance, index.bits, false, path);
  return TripCount{terms.quotient(distance, terms.constant(size)), terms.bounds(distance, path).high / size,
                   terms.nonnegative(terms.add(distance, counter, -size))};
}

/// The loop goes on while `sign` times the index is at most `limit`.
std::optional<TripCount> until_past(Terms& terms, const MovingIndex& index, Wide sign, Term limit,
                                    Term counter, Term path) {
  const Term step = terms.scaled(index.step, sign);
  const Term start = terms.scaled(terms.wrapped(index.start, index.bits, index.width.low < 0, path), sign);
  const Range steps = terms.bounds(step, path);
  const Range farthest = terms.bounds(limit, path) + steps;
  if (steps.low < 1 || farthest.high > (sign > 0 ? index.width.high : -index.width.low)) return std::nullopt;
  const Term room = terms.add(terms.subtract(limit, start), step);
  const Term moved = terms.multiply(step, counter);
  const Range rooms = terms.bounds(room, path);
  TripCount trips{terms.quotient(room, step), std::max<Wide>(rooms.high / steps.low, 0),
                  terms.nonnegative(terms.subtract(room, moved))};
  if (rooms.low >= 0) return trips;
  // The first trip is made whatever the index.
  trips.last = terms.extreme(Kind::maximum, trips.last, kZero);
  trips.may_run = terms.either(terms.is_zero(counter), trips.may_run);
  const Wide most = std::max(farthest.high, terms.bounds(start, path).high);
  trips.fact = terms.nonnegative(terms.subtract(terms.constant(most), terms.add(start, moved)));
  return trips;
}

/// `goes_on` is what must hold in trip `counter` for there to be another. Nothing unless it compares an index
/// that moves steadily with a bound that stays, and the index provably gets there without a wrap.
std::optional<TripCount> count_trips(Terms& terms, Literal goes_on, Term counter, Term path) {
  const Node& test = terms[goes_on.test];
  const bool is_equation = test.kind == Kind::zero;
  if (is_equation ? goes_on.holds : test.kind != Kind::nonnegative) return std::nullopt;
  const Traits varies =
      trait::loop(std::countr_zero(terms[counter].traits) - std::countr_zero(trait::kCounters));
  const Term tested =
      is_equation || goes_on.holds ? test.operands[0] : terms.offset(terms.scaled(test.operands[0], -1), -1);

  const Polynomial parts = terms.polynomial(tested);
  const auto moving =
      std::ranges::find_if(parts, [&](const auto& part) { return terms.has(part.first, varies); });
  if (moving == parts.end() || terms[moving->first].kind != Kind::wrapped || magnitude(moving->second) != 1)
    return std::nullopt;
  const Node& wrap = terms[moving->first];
  const Term rest = terms.add(tested, moving->first, -moving->second);
  Polynomial still = terms.polynomial(wrap.operands[0]);
  std::erase_if(still, [&](const auto& part) { return terms.has(part.first, varies); });
  const std::optional<Term> step =
      terms.exact_quotient(terms.subtract(wrap.operands[0], terms.sum(still)), counter);
  if (!step || terms.has(*step, varies) || terms.has(rest, varies)) return std::nullopt;

  const MovingIndex index{terms.sum(still), terms.wrapped(*step, wrap.tag, true, path), wrap.tag, wrap.range};
  if (!is_equation) return until_past(terms, index, -moving->second, rest, counter, path);
  return rest == kZero ? until_zero(terms, index, counter, path) : std::nullopt;
}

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
    return terms.with_replacements(term, trait::carried(height), memo);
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
