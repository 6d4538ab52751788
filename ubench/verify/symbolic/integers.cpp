// The normal form of integers: polynomials over terms that are not sums or products.

#include "ubench/verify/symbolic/terms.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

Wide checked_product(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product) || magnitude(product) >= kUnbounded)
    throw NotProved(Unproved::too_long_to_check);
  return product;
}

}  // namespace

Wide divisor_of(const Polynomial& polynomial, Wide start) {
  for (const auto& [monomial, coefficient] : polynomial) start = common_divisor(start, coefficient);
  return start;
}

Polynomial over(Polynomial polynomial, Wide divisor) {
  for (auto& [monomial, coefficient] : polynomial) coefficient /= divisor;
  return polynomial;
}

Polynomial combined(const Polynomial& a, const Polynomial& b, Wide times_b) {
  if (times_b == 0) return a;
  Polynomial result;
  result.reserve(a.size() + b.size());
  auto left = a.begin();
  for (const auto& [monomial, coefficient] : b) {
    while (left != a.end() && left->first < monomial) result.push_back(*left++);
    Wide total = checked_product(coefficient, times_b);
    if (left != a.end() && left->first == monomial) total += (left++)->second;
    if (total != 0) result.emplace_back(monomial, total);
  }
  result.insert(result.end(), left, a.end());
  return result;
}

Polynomial collected(Polynomial parts) {
  std::ranges::sort(parts);
  Polynomial total;
  for (const auto& [monomial, coefficient] : parts) {
    if (total.empty() || total.back().first != monomial) total.emplace_back(monomial, 0);
    total.back().second += coefficient;
  }
  std::erase_if(total, [](const auto& part) { return part.second == 0; });
  return total;
}

Polynomial Terms::polynomial(Term term) const {
  const Node& node = nodes_[term];
  if (term == kZero) return {};
  if (node.kind == Kind::constant) return {{kOne, node.numbers[0]}};
  if (node.kind != Kind::sum) return {{term, 1}};
  Polynomial parts(node.operands.size());
  for (std::size_t at = 0; at < parts.size(); ++at) parts[at] = {node.operands[at], node.numbers[at]};
  return parts;
}

Range Terms::range_of(const Polynomial& polynomial) const {
  Range range{0, 0};
  for (const auto& [monomial, coefficient] : polynomial)
    range = range + nodes_[monomial].range * Range{coefficient, coefficient};
  return range;
}

Term Terms::sum(const Polynomial& polynomial) {
  if (polynomial.empty()) return kZero;
  if (polynomial.size() == 1 && polynomial[0].second == 1) return polynomial[0].first;
  if (polynomial.size() == 1 && polynomial[0].first == kOne) return constant(polynomial[0].second);
  Node node{.kind = Kind::sum, .range = range_of(polynomial)};
  node.operands.reserve(polynomial.size());
  node.numbers.reserve(polynomial.size());
  for (const auto& [monomial, coefficient] : polynomial) {
    node.operands.push_back(monomial);
    node.numbers.push_back(coefficient);
  }
  work_ += polynomial.size() / 8;
  return make(std::move(node));
}

std::vector<Term> Terms::factors(Term monomial) const {
  if (monomial == kOne) return {};
  return nodes_[monomial].kind == Kind::product ? nodes_[monomial].operands : std::vector{monomial};
}

Term Terms::monomial(std::vector<Term> factors) {
  std::ranges::sort(factors);
  for (const auto& [named, name] : named_products_) {
    while (std::ranges::includes(factors, named)) {
      for (const Term factor : named) factors.erase(std::ranges::find(factors, factor));
      factors.insert(std::ranges::upper_bound(factors, name), name);
    }
  }
  if (factors.size() < 2) return factors.empty() ? kOne : factors[0];
  Range range{1, 1};
  for (const Term factor : factors) range = range * nodes_[factor].range;
  return make({Kind::product, 0, std::move(factors), {}, range});
}

Term Terms::add(Term a, Term b, Wide times_b) {
  return b == kZero ? a : sum(combined(polynomial(a), polynomial(b), times_b));
}

Term Terms::multiply(Term a, Term b) {
  if (const auto value = value_of(a)) return scaled(b, *value);
  if (const auto value = value_of(b)) return scaled(a, *value);
  Polynomial total;
  const Polynomial right = polynomial(b);
  for (const auto& [one, coefficient] : polynomial(a)) {
    for (const auto& [other, times] : right) {
      std::vector<Term> all = factors(one);
      std::ranges::copy(factors(other), std::back_inserter(all));
      total.emplace_back(monomial(std::move(all)), checked_product(coefficient, times));
    }
  }
  return sum(collected(std::move(total)));
}

Terms::Division Terms::divided(Term a, Term divisor) {
  const Polynomial by = polynomial(divisor);
  if (by.size() != 1) return a == divisor ? Division{{{kOne, 1}}, {}} : Division{{}, polynomial(a)};
  const auto [unit, size] = by[0];
  const std::vector<Term> taken = factors(unit);
  Division parts;
  for (const auto& [one, coefficient] : polynomial(a)) {
    const std::vector<Term> own = factors(one);
    if (one == kOne && unit == kOne) {
      parts.whole.emplace_back(kOne, floor_div(coefficient, size));
      parts.rest.emplace_back(kOne, floor_mod(coefficient, size));
    } else if (coefficient % size == 0 && std::ranges::includes(own, taken)) {
      std::vector<Term> left;
      std::ranges::set_difference(own, taken, std::back_inserter(left));
      parts.whole.emplace_back(monomial(std::move(left)), coefficient / size);
    } else {
      parts.rest.emplace_back(one, coefficient);
    }
  }
  return {collected(std::move(parts.whole)), collected(std::move(parts.rest))};
}

std::optional<Term> Terms::exact_quotient(Term a, Term divisor) {
  const Division parts = divided(a, divisor);
  return parts.rest.empty() ? std::optional(sum(parts.whole)) : std::nullopt;
}

Term Terms::constant_quotient(Term rest, Wide divisor) {
  const Range range = nodes_[rest].range;
  if (range.is_bounded() && floor_div(range.low, divisor) == floor_div(range.high, divisor))
    return constant(floor_div(range.low, divisor));
  const Node& inner = nodes_[rest];
  if (inner.kind == Kind::quotient && value_of(inner.operands[1]) >= 1)
    return quotient(inner.operands[0], constant(checked_product(*value_of(inner.operands[1]), divisor)));
  // Compilers divide by a constant through a product with its reciprocal, rounded up.
  if (const Wide reciprocal = divisor_of(polynomial(rest)); reciprocal > 1 && range.low >= 0) {
    const Term dividend = sum(over(polynomial(rest), reciprocal));
    const Wide meant = floor_div(divisor + reciprocal - 1, reciprocal);
    const Range error = nodes_[dividend].range * Range{0, reciprocal * meant - divisor};
    if (range.is_bounded() && error.high < divisor) return quotient(dividend, constant(meant));
  }
  const Range result{range.low <= -kUnbounded ? range.low : floor_div(range.low, divisor),
                     range.high >= kUnbounded ? range.high : floor_div(range.high, divisor)};
  return make({Kind::quotient, 0, {rest, constant(divisor)}, {}, result});
}

Term Terms::quotient(Term a, Term b) {
  if (nodes_[b].range.high <= 1) return a;
  const auto [whole, rest] = divided(a, b);
  if (rest.empty()) return sum(whole);
  if (const auto divisor = value_of(b)) {
    const Wide common = divisor_of(rest, *divisor);
    return add(sum(whole), constant_quotient(sum(over(rest, common)), *divisor / common));
  }
  const Range range = range_of(rest);
  const Wide least = std::max<Wide>(nodes_[b].range.low, 1);
  const Range result{range.low <= -kUnbounded ? range.low : std::min<Wide>(floor_div(range.low, least), 0),
                     range.high >= kUnbounded ? range.high : std::max<Wide>(range.high / least, 0)};
  return add(sum(whole), make({Kind::quotient, 0, {sum(rest), b}, {}, result}));
}

Term Terms::remainder(Term a, Term b) {
  if (nodes_[b].range.high <= 1) return kZero;
  const Polynomial rest = divided(a, b).rest;
  const Range range = range_of(rest);
  const std::optional<Wide> divisor = value_of(b);
  if (divisor && range.is_bounded() && floor_div(range.low, *divisor) == floor_div(range.high, *divisor))
    return offset(sum(rest), -*divisor * floor_div(range.low, *divisor));
  if (range.low >= 0 && range.high < std::max<Wide>(nodes_[b].range.low, 1)) return sum(rest);
  // An inner remainder by a multiple of the divisor changes nothing.
  for (const auto& [one, coefficient] : rest) {
    const Node& inner = nodes_[one];
    const std::optional<Wide> period = inner.kind == Kind::wrapped ? inner.range.high - inner.range.low + 1
                                       : inner.kind == Kind::remainder ? value_of(inner.operands[1])
                                                                       : std::nullopt;
    // A hash's coefficients would overflow.
    if (divisor && period && *period % *divisor == 0 && magnitude(coefficient % *divisor) <= power_of_two(32))
      return remainder(add(add(sum(rest), one, -coefficient), inner.operands[0], coefficient % *divisor), b);
  }
  const Wide most = nodes_[b].range.high >= kUnbounded ? kUnbounded : nodes_[b].range.high - 1;
  return make({Kind::remainder, 0, {sum(rest), b}, {}, {0, most}});
}

Term Terms::choice(Term condition, Term a, Term b) {
  if (condition == kTrue || a == b) return a;
  if (condition == kFalse) return b;
  if (is_condition(a) && is_condition(b)) return decide(condition, a, b);
  Term last = condition;
  while (last > kTrue) last = nodes_[last].operands[2];
  if (last == kTrue) return choice(negated(condition), b, a);
  if (nodes_[a].kind == Kind::choice && nodes_[a].operands[0] == condition)
    return choice(condition, nodes_[a].operands[1], b);
  if (nodes_[b].kind == Kind::choice && nodes_[b].operands[0] == condition)
    return choice(condition, a, nodes_[b].operands[2]);

  // What both have stays outside: the buffer of a pointer, the start of an index, the stride of a loop.
  Polynomial common;
  std::ranges::set_intersection(polynomial(a), polynomial(b), std::back_inserter(common));
  if (!common.empty())
    return add(sum(common), choice(condition, subtract(a, sum(common)), subtract(b, sum(common))));
  const Wide size = divisor_of(polynomial(a), divisor_of(polynomial(b)));
  const bool are_literals = nodes_[a].traits == 0 && nodes_[b].traits == 0;
  if (size > 1 && (!are_literals || has(condition, trait::kThread | trait::kIndices)))
    return scaled(choice(condition, sum(over(polynomial(a), size)), sum(over(polynomial(b), size))), size);
  for (const Term factor : factors(polynomial(a == kZero ? b : a).back().first)) {
    if (nodes_[factor].kind != Kind::symbol || !has(factor, trait::kCounts)) continue;
    if (const auto x = exact_quotient(a, factor), y = exact_quotient(b, factor); x && y)
      return multiply(factor, choice(condition, *x, *y));
  }
  const Range range = bounds(a, condition).joined(bounds(b, negated(condition)));
  return make({Kind::choice, 0, {condition, a, b}, {}, range});
}

Term Terms::extreme(Kind kind, Term a, Term b) {
  const Range apart = range_of(combined(polynomial(a), polynomial(b), -1));
  const bool is_minimum = kind == Kind::minimum;
  if (apart.high <= 0) return is_minimum ? a : b;
  if (apart.low >= 0) return is_minimum ? b : a;
  const auto [least_low, most_low] = std::minmax(nodes_[a].range.low, nodes_[b].range.low);
  const auto [least_high, most_high] = std::minmax(nodes_[a].range.high, nodes_[b].range.high);
  const Range range = is_minimum ? Range{least_low, least_high} : Range{most_low, most_high};
  return make({kind, 0, {std::min(a, b), std::max(a, b)}, {}, range});
}

Term Terms::reduced(Term term, int bits) {
  const Wide period = power_of_two(bits);
  const auto nearest = [&](Wide number) { return floor_mod(number + period / 2, period) - period / 2; };
  const auto is_wrap = [&](Term one) {
    return nodes_[one].kind == Kind::wrapped && nodes_[one].range.high - nodes_[one].range.low + 1 >= period;
  };
  const Polynomial parts = polynomial(term);
  if (std::ranges::none_of(parts, [&](const auto& part) {
        return is_wrap(part.first) || nearest(part.second) != part.second;
      }))
    return term;
  Polynomial total;
  for (const auto& [one, coefficient] : parts) {
    for (const auto& [inner, times] : polynomial(is_wrap(one) ? nodes_[one].operands[0] : one))
      total.emplace_back(inner, nearest(nearest(coefficient) * nearest(times)));
  }
  total = collected(std::move(total));
  for (auto& [one, coefficient] : total) coefficient = nearest(coefficient);
  std::erase_if(total, [](const auto& part) { return part.second == 0; });
  return sum(total);
}

Term Terms::wrapped(Term term, int bits, bool is_signed, Term path) {
  const Range width = Range::of_width(bits, is_signed);
  if (width.holds(nodes_[term].range)) return term;
  const Wide period = power_of_two(bits);
  const Term simpler = reduced(term, bits);
  for (const Term candidate : {simpler, term}) {
    const Range range = width.holds(nodes_[candidate].range) ? width : bounds(candidate, path);
    const Wide turns = floor_div(range.low - width.low, period);
    if (range.is_bounded() && turns == floor_div(range.high - width.low, period))
      return offset(candidate, -turns * period);
    if (simpler == term) break;
  }
  return make({Kind::wrapped, bits, {simpler}, {}, width});
}

}  // namespace ubench::symbolic
