#include "ubench/verify/symbolic/branches.hpp"

namespace ubench::symbolic {
namespace {

/// The condition under which the term needs an unset value.
Term when_unset(Terms& terms, Term term, Terms::Memo& memo) {
  if (!terms.has(term, trait::kUnset)) return kFalse;
  if (const auto found = memo.find(term); found != memo.end()) return found->second;
  const Node& node = terms[term];
  Term condition = node.kind == Kind::symbol || node.kind >= Kind::loop ? kTrue : kFalse;
  if ((node.kind == Kind::choice || node.kind == Kind::decision) &&
      !terms.has(node.operands[0], trait::kUnset)) {
    const Term if_so = when_unset(terms, node.operands[1], memo);
    condition =
        terms.decide(terms.condition(node.operands[0]), if_so, when_unset(terms, node.operands[2], memo));
  } else {
    for (const Term operand : node.operands)
      condition = terms.either(condition, when_unset(terms, operand, memo));
  }
  return memo[term] = condition;
}

/// Peeled trips leave a choice among their numbers, which is the remainder that they test.
std::optional<Term> as_remainder(Terms& terms, Solver& solver, Term choice) {
  const auto rest = terms.find_part({terms[choice].operands.data(), 1}, trait::kCounts, [&](Term part) {
    return terms[part].kind == Kind::remainder && terms[part].range == terms[choice].range;
  });
  return rest && !solver.may_hold({}, {terms.negated(terms.is_zero(terms.subtract(choice, *rest)))})
             ? rest
             : std::nullopt;
}

}  // namespace

Term unset_value(Terms& terms) { return terms.unknown(Range::of_width(64, false), trait::kUnset); }

Term on_path(Terms& terms, Term term, Term path) {
  if (!terms.has(term, trait::kUnset)) return term;
  if (terms.is_condition(term)) term = terms.given(term, path);
  Terms::Memo conditions;
  if (terms.both(path, when_unset(terms, term, conditions)) != kFalse) return term;
  Terms::Memo memo;
  const Terms::Replace take_set_branch = [&](Term part) -> std::optional<Term> {
    const Node& node = terms[part];
    for (const int branch : {1, 2}) {
      if ((node.kind == Kind::choice || node.kind == Kind::decision) &&
          when_unset(terms, node.operands[branch], conditions) == kTrue)
        return terms.rewritten(node.operands[3 - branch], trait::kUnset, take_set_branch, memo);
    }
    return std::nullopt;
  };
  return terms.rewritten(term, trait::kUnset, take_set_branch, memo);
}

bool divides_by_count(const Terms& terms, Term term) {
  const auto divides = [&](Term part) {
    return terms[part].kind == Kind::quotient && terms.has(terms[part].operands[1], trait::kCounts);
  };
  return terms.find_part({&term, 1}, trait::kCounts, divides).has_value();
}

bool follows_trip_count(const Terms& terms, Term term) {
  return divides_by_count(terms, term) && !terms.has(term, trait::kData | trait::kCarried);
}

Term with_trips_settled(Terms& terms, Solver& solver, Term term, Term path) {
  if (!follows_trip_count(terms, term)) return term;
  Terms::Memo memo;
  const Terms::Replace settle = [&](Term part) -> std::optional<Term> {
    const Node& node = terms[part];
    if (node.kind != Kind::choice)
      return node.kind == Kind::sum || node.kind == Kind::product || node.kind == Kind::wrapped
                 ? std::nullopt
                 : std::optional(part);
    // Whether an unrolled loop has a remainder is open on every path.
    const bool is_open = terms[terms[node.operands[0]].operands[0]].kind == Kind::zero;
    if (const std::optional<Term> rest = is_open ? as_remainder(terms, solver, part) : std::nullopt)
      return rest;
    for (int branch = 1; branch <= 2 && !is_open; ++branch) {
      const Term other = branch == 1 ? terms.negated(node.operands[0]) : node.operands[0];
      if (!solver.may_hold({path}, {other}))
        return terms.rewritten(node.operands[branch], trait::kCounts, settle, memo);
    }
    const Term if_so =
        with_trips_settled(terms, solver, node.operands[1], terms.both(path, node.operands[0]));
    const Term if_not = with_trips_settled(terms, solver, node.operands[2],
                                           terms.both(path, terms.negated(node.operands[0])));
    // What the settled branches share moves out of the choice, and may leave a choice among remainders.
    const Term settled = terms.choice(node.operands[0], if_so, if_not);
    return terms[settled].kind == Kind::choice ? settled : with_trips_settled(terms, solver, settled, path);
  };
  return terms.rewritten(term, trait::kCounts, settle, memo);
}

}  // namespace ubench::symbolic
