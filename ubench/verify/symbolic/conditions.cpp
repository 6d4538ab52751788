// Conditions, and what they say of the ranges of integers.

#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {
namespace {

/// An index's bound is among the latest tests on its path, or among the first.
constexpr std::size_t kMostFacts = 48;
/// One for each axis of an index, and one for a loop.
constexpr int kMostFactsUsed = 5;

/// A number, or a choice among a few.
bool is_made_of_numbers(const Terms& terms, Term term, int depth = 4) {
  const Node& node = terms[term];
  return node.kind == Kind::constant ||
         (node.kind == Kind::choice && depth > 0 && is_made_of_numbers(terms, node.operands[1], depth - 1) &&
          is_made_of_numbers(terms, node.operands[2], depth - 1));
}

/// Polynomials that are not negative on the path, and that share a monomial with `parts`.
std::vector<Polynomial> facts_about(Terms& terms, const Polynomial& parts, Term path) {
  const auto is_related = [&](const Polynomial& fact) {
    return std::ranges::any_of(fact, [&](const auto& part) {
      return part.first != kOne &&
             std::ranges::binary_search(parts, part.first, {}, &Polynomial::value_type::first);
    });
  };
  std::vector<Polynomial> facts;
  for (const auto& [test, holds] : terms.implied(path)) {
    const Node& node = terms[test];
    if ((node.kind != Kind::nonnegative && node.kind != Kind::zero) || facts.size() >= kMostFacts) continue;
    const Polynomial tested = terms.polynomial(node.operands[0]);
    if (!is_related(tested)) continue;
    const Range range = terms[node.operands[0]].range;
    const bool is_equation = node.kind == Kind::zero;
    if (holds) facts.push_back(tested);
    if (holds && is_equation) facts.push_back(combined({}, tested, -1));
    if (!holds && (!is_equation || range.high == 0)) facts.push_back(combined({{kOne, -1}}, tested, -1));
    if (!holds && is_equation && range.low == 0) facts.push_back(combined({{kOne, -1}}, tested, 1));
  }
  return facts;
}

}  // namespace

Term Terms::decision(Term test, Term if_so, Term if_not) {
  return if_so == if_not ? if_so : make({Kind::decision, 0, {test, if_so, if_not}});
}

Term Terms::condition(Term test) { return is_condition(test) ? test : decision(test, kTrue, kFalse); }

/// The newest test is at the root, so that adding one to a path takes one step.
std::pair<Term, Term> Terms::branches(Term condition, Term test) const {
  const std::vector<Term>& parts = nodes_[condition].operands;
  return condition > kTrue && parts[0] == test ? std::pair(parts[1], parts[2])
                                               : std::pair(condition, condition);
}

Term Terms::decide(Term condition, Term if_so, Term if_not) {
  if (condition == kTrue || if_so == if_not) return if_so;
  if (condition == kFalse) return if_not;
  if (if_so == kTrue && if_not == kFalse) return condition;
  const std::array key{condition, if_so, if_not};
  if (const auto found = decided_.find(key); found != decided_.end()) return found->second;
  ++work_;
  Term test = 0;
  for (const Term part : key) test = std::max(test, part > kTrue ? nodes_[part].operands[0] : 0);
  const auto [c1, c0] = branches(condition, test);
  const auto [a1, a0] = branches(if_so, test);
  const auto [b1, b0] = branches(if_not, test);
  const Term high = decide(c1, a1, b1);
  return decided_[key] = decision(test, high, decide(c0, a0, b0));
}

/// Coudert and Madre's `restrict`.
Term Terms::given(Term condition, Term path) {
  if (path <= kTrue || condition <= kTrue) return condition;
  if (condition == path) return kTrue;
  const std::uint64_t key = std::uint64_t{condition} << 32 | path;
  if (const auto found = given_.find(key); found != given_.end()) return found->second;
  ++work_;
  const Term own = nodes_[condition].operands[0];
  const Term test = std::max(own, nodes_[path].operands[0]);
  const auto [c1, c0] = branches(condition, test);
  const auto [p1, p0] = branches(path, test);
  Term result = kFalse;
  if (test != own) {
    result = given(condition, either(p1, p0));
  } else if (p1 == kFalse || p0 == kFalse) {
    result = p1 == kFalse ? given(c0, p0) : given(c1, p1);
  } else {
    const Term high = given(c1, p1);
    result = decision(test, high, given(c0, p0));
  }
  return given_[key] = result;
}

Term Terms::without(Term condition, const std::function<bool(Term)>& is_dropped) {
  Memo memo;
  const std::function<Term(Term)> walk = [&](Term part) {
    if (part <= kTrue) return part;
    if (const auto found = memo.find(part); found != memo.end()) return found->second;
    const std::vector<Term>& own = nodes_[part].operands;
    const Term high = walk(own[1]);
    const Term low = walk(own[2]);
    return memo[part] = is_dropped(own[0]) ? either(high, low) : decision(own[0], high, low);
  };
  return walk(condition);
}

const std::vector<Literal>& Terms::implied(Term condition) {
  if (const auto found = implied_.find(condition); found != implied_.end()) return found->second;
  std::vector<Literal> literals;
  if (condition > kTrue) {
    const std::vector<Term>& own = nodes_[condition].operands;
    if (own[1] == kFalse || own[2] == kFalse) {
      literals = implied(own[1] == kFalse ? own[2] : own[1]);
      literals.push_back({own[0], own[2] == kFalse});
    } else {
      std::ranges::set_intersection(implied(own[1]), implied(own[2]), std::back_inserter(literals));
    }
  }
  work_ += literals.size() / 16;
  return implied_[condition] = std::move(literals);
}

Term Terms::nonnegative(Term term) {
  if (nodes_[term].range.low >= 0) return kTrue;
  if (nodes_[term].range.high < 0) return kFalse;
  Polynomial parts = polynomial(term);
  if (parts.back().second < 0) return negated(nonnegative(offset(scaled(term, -1), -1)));
  Wide common = 0;
  for (const auto& [one, coefficient] : parts) common = one == kOne ? 0 : common_divisor(common, coefficient);
  for (auto& [one, coefficient] : parts) coefficient = floor_div(coefficient, common);
  std::erase_if(parts, [](const auto& part) { return part.second == 0; });
  return condition(make({Kind::nonnegative, 0, {sum(parts)}}));
}

Term Terms::is_zero(Term term) {
  const Node& node = nodes_[term];
  if (node.range.low > 0 || node.range.high < 0) return kFalse;
  if (node.range.is_single()) return kTrue;
  Polynomial parts = polynomial(term);
  // A flag that was made of a condition.
  if (const Node& flag = nodes_[parts.back().first]; flag.kind == Kind::choice &&
                                                     parts.size() == (parts[0].first == kOne ? 2U : 1U) &&
                                                     is_made_of_numbers(*this, parts.back().first)) {
    const Wide times = parts.back().second;
    const Term rest = add(term, parts.back().first, -times);
    return decide(flag.operands[0], is_zero(add(rest, flag.operands[1], times)),
                  is_zero(add(rest, flag.operands[2], times)));
  }
  Wide common = 0;
  for (const auto& [one, coefficient] : parts) common = one == kOne ? 0 : common_divisor(common, coefficient);
  if (parts[0].second % common != 0) return kFalse;
  return condition(make({Kind::zero, 0, {sum(over(parts, parts.back().second < 0 ? -common : common))}}));
}

/// Taking away a multiple of what is not negative leaves a lower bound, and a better one if terms cancel.
Wide Terms::least(Polynomial polynomial, std::span<const Polynomial> facts) const {
  Wide best = range_of(polynomial).low;
  for (int used = 0; used < kMostFactsUsed; ++used) {
    std::optional<Polynomial> better;
    for (const Polynomial& fact : facts) {
      Wide tried = 0;
      for (const auto& [one, coefficient] : fact) {
        const auto own = std::ranges::lower_bound(polynomial, one, {}, &Polynomial::value_type::first);
        if (one == kOne || own == polynomial.end() || own->first != one || own->second % coefficient != 0)
          continue;
        const Wide times = own->second / coefficient;
        if (times <= 0 || times > power_of_two(32) || std::exchange(tried, times) == times) continue;
        Polynomial rest = combined(polynomial, fact, -times);
        if (const Wide low = range_of(rest).low; low > best) std::tie(best, better) = std::pair(low, rest);
      }
    }
    if (!better) break;
    polynomial = std::move(*better);
  }
  return best;
}

Range Terms::bounds(Term term, Term path) {
  const Range own = nodes_[term].range;
  if (path <= kTrue || own.is_single()) return own;
  const Polynomial parts = polynomial(term);
  std::vector<Polynomial> facts = facts_about(*this, parts, path);
  for (const auto& [one, coefficient] : parts) {
    const Node& node = nodes_[one];
    if (node.kind != Kind::quotient) continue;
    const Range dividend = bounds(node.operands[0], path);
    const Range divisor = nodes_[node.operands[1]].range.narrowed({1, kUnbounded});
    if (dividend.low >= 0 && dividend.low / divisor.high > node.range.low)
      facts.push_back(combined({{one, 1}}, {{kOne, -1}}, dividend.low / divisor.high));
    if (dividend.high >= 0 && dividend.high < kUnbounded && dividend.high / divisor.low < node.range.high)
      facts.push_back(combined({{one, -1}}, {{kOne, 1}}, dividend.high / divisor.low));
  }
  if (facts.empty()) return own;
  work_ += facts.size();
  const Range range{least(parts, facts), -least(combined({}, parts, -1), facts)};
  return range.low <= range.high ? range : own;
}

}  // namespace ubench::symbolic
