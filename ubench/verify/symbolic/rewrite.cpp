// Substitution.

#include <unordered_set>

#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

Term Terms::with_operands(Term term, std::vector<Term> operands) {
  const Node& node = nodes_[term];
  if (operands == node.operands) return term;
  switch (node.kind) {
    case Kind::decision:
      return decide(condition(operands[0]), operands[1], operands[2]);
    case Kind::nonnegative:
      return nonnegative(operands[0]);
    case Kind::zero:
      return is_zero(operands[0]);
    case Kind::sum: {
      Polynomial total;
      for (std::size_t at = 0; at < operands.size(); ++at)
        std::ranges::copy(combined({}, polynomial(operands[at]), node.numbers[at]),
                          std::back_inserter(total));
      return sum(collected(std::move(total)));
    }
    case Kind::product: {
      Term total = kOne;
      for (const Term factor : operands) total = multiply(total, factor);
      return total;
    }
    case Kind::quotient:
      return quotient(operands[0], operands[1]);
    case Kind::remainder:
      return remainder(operands[0], operands[1]);
    case Kind::wrapped:
      return wrapped(operands[0], node.tag, node.range.low < 0);
    case Kind::choice:
      return choice(operands[0], operands[1], operands[2]);
    case Kind::minimum:
    case Kind::maximum:
      return extreme(node.kind, operands[0], operands[1]);
    case Kind::operation:
      return apply(node.tag, std::move(operands));
    case Kind::after:
      return after(operands[0], operands[1]);
    case Kind::lane:
      return in_lane(operands[0], node.tag);
    case Kind::all_lanes:
      return all_lanes(node.tag, operands[0]);
    case Kind::loop:
      return make({Kind::loop, node.tag, std::move(operands)}, trait::loop(node.tag));
    default:
      // A result has its own traits as its number, apart from those of its operands.
      return make({node.kind, node.tag, std::move(operands), node.numbers, node.range,
                   static_cast<Traits>(node.numbers.at(0))});
  }
}

Term Terms::rewritten(Term term, Traits touched, const Replace& replace, Memo& memo) {
  if (!has(term, touched)) return term;
  if (const auto found = memo.find(term); found != memo.end()) return found->second;
  if (const std::optional<Term> replaced = replace(term)) return memo[term] = *replaced;
  std::vector<Term> operands = nodes_[term].operands;
  for (Term& operand : operands) operand = rewritten(operand, touched, replace, memo);
  const Term result = with_operands(term, std::move(operands));
  return memo[term] = result;
}

Term Terms::substituted(Term term, Term symbol, Term value) {
  Memo memo{{symbol, value}};
  return with_replacements(term, nodes_[symbol].traits, memo);
}

void Terms::visit(std::span<const Term> roots, Traits wanted, const std::function<bool(Term)>& visit) const {
  std::unordered_set<Term> seen;
  for (std::vector<Term> open(roots.rbegin(), roots.rend()); !open.empty();) {
    const Term term = open.back();
    open.pop_back();
    if (has(term, wanted) && seen.insert(term).second && visit(term))
      open.insert(open.end(), nodes_[term].operands.rbegin(), nodes_[term].operands.rend());
  }
}

}  // namespace ubench::symbolic
