#include "ubench/verify/symbolic/trip_count.hpp"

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

}  // namespace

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

}  // namespace ubench::symbolic
