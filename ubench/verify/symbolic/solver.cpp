#include "ubench/verify/symbolic/solver.hpp"

#include <fmt/format.h>
#include <z3++.h>

#include <set>

namespace ubench::symbolic {
namespace {

/// In Z3's resource units, of which it takes about ten million a second. Most questions need under 50,000.
constexpr unsigned kMostSteps = 4'000'000;
constexpr unsigned kStepsPerTerm = 4;
/// What it takes to set a question up, in terms.
constexpr std::size_t kQuestionCost = 3000;
/// Each pair of multiples of one size takes a lemma.
constexpr std::size_t kMostMultiples = 32;

/// Turns terms into Z3's, and asserts what defines its variables.
class Translation {
 public:
  Translation(Terms& terms, z3::solver& solver) : terms_(&terms), solver_(&solver), context_(&solver.ctx()) {}

  z3::expr holds(Term test) {
    if (const auto found = truths_.find(test); found != truths_.end()) return found->second;
    const z3::expr translated = translate_test(test);
    return truths_.emplace(test, translated).first->second;
  }

  /// A product with a size is a variable of its own. All that is known of it is that it grows with the other
  /// factor, by at least the size for each step, and that is what a row's or a stride's arithmetic needs.
  void add_product_lemmas() {
    for (const auto& [size, cofactors] : multiples_) {
      std::vector<std::pair<z3::expr, z3::expr>> known{{numeral(0), numeral(0)}};
      const z3::expr step = number(size);
      for (const auto& [cofactor, multiple] : cofactors) {
        for (const auto& [other, other_multiple] : known) {
          solver_->add(z3::implies(multiple.first > other, multiple.second >= other_multiple + step));
          solver_->add(z3::implies(multiple.first < other, multiple.second + step <= other_multiple));
          solver_->add(z3::implies(multiple.first == other, multiple.second == other_multiple));
        }
        const Range range = (*terms_)[size].range;
        solver_->add(
            z3::implies(multiple.first >= 0, multiple.second >= numeral(range.low) * multiple.first));
        known.push_back(multiple);
      }
    }
  }

 private:
  z3::expr numeral(Wide value) const { return context_->int_val(fmt::to_string(value).c_str()); }
  z3::expr fresh(const z3::sort& sort) {
    return context_->constant(context_->int_symbol(variables_++), sort);
  }

  z3::expr variable(Range range) {
    z3::expr unknown = fresh(context_->int_sort());
    if (range.low > -kUnbounded) solver_->add(unknown >= numeral(range.low));
    if (range.high < kUnbounded) solver_->add(unknown <= numeral(range.high));
    return unknown;
  }

  z3::expr translate_test(Term test) {
    const Node& node = (*terms_)[test];
    switch (node.kind) {
      case Kind::truth:
        return context_->bool_val(test == kTrue);
      case Kind::decision: {
        const z3::expr own = holds(node.operands[0]);
        const z3::expr if_so = holds(node.operands[1]);
        return z3::ite(own, if_so, holds(node.operands[2]));
      }
      case Kind::nonnegative:
        return number(node.operands[0]) >= 0;
      case Kind::zero:
        return number(node.operands[0]) == 0;
      default:
        return fresh(context_->bool_sort());
    }
  }

  z3::expr number(Term term) {
    if (const auto found = numbers_.find(term); found != numbers_.end()) return found->second;
    const z3::expr translated = translate_number(term);
    numbers_.emplace(term, translated);
    const Kind kind = (*terms_)[term].kind;
    if (kind == Kind::sum || kind == Kind::product) note_multiples(term);
    return translated;
  }

  z3::expr linear(const Polynomial& polynomial) {
    z3::expr_vector parts(*context_);
    for (const auto& [monomial, coefficient] : polynomial)
      parts.push_back(coefficient == 1 ? number(monomial) : numeral(coefficient) * number(monomial));
    return parts.empty() ? numeral(0) : z3::sum(parts);
  }

  z3::expr product(Term term) {
    Term open = kOne;
    Wide known = 1;
    for (const Term factor : (*terms_)[term].operands) {
      const Range range = (*terms_)[factor].range;
      if (range.is_single() && (range * Range{known, known}).is_single()) {
        known *= range.low;
      } else {
        open = terms_->multiply(open, factor);
      }
    }
    return open == term ? variable((*terms_)[term].range) : numeral(known) * number(open);
  }

  z3::expr translate_number(Term term) {
    const Node& node = (*terms_)[term];
    if (node.range.is_single()) return numeral(node.range.low);
    switch (node.kind) {
      case Kind::sum:
        return linear(terms_->polynomial(term));
      case Kind::product:
        for (const Term factor : node.operands) number(factor);
        if (const auto found = numbers_.find(term); found != numbers_.end()) return found->second;
        return product(term);
      case Kind::quotient: {
        numbers_.emplace(term, variable(node.range));
        const z3::expr divisor = number(node.operands[1]);
        const z3::expr rest = number(node.operands[0]) - number(terms_->multiply(node.operands[1], term));
        solver_->add(z3::implies(divisor >= 1, rest >= 0 && rest < divisor));
        return numbers_.at(term);
      }
      case Kind::remainder: {
        const Term a = node.operands[0];
        const Term b = node.operands[1];
        z3::expr rest = variable(node.range);
        const Term multiple = terms_->multiply(b, terms_->quotient(a, b));
        solver_->add(z3::implies(number(b) >= 1, rest == number(a) - number(multiple)));
        return rest;
      }
      case Kind::wrapped: {
        const Wide period = power_of_two(node.tag);
        const Range inner = (*terms_)[node.operands[0]].range;
        const Range turns{floor_div(inner.low - node.range.low, period),
                          floor_div(inner.high - node.range.low, period)};
        z3::expr value = variable(node.range);
        solver_->add(value + numeral(period) * variable(inner.is_bounded() ? turns : Range{}) ==
                     number(node.operands[0]));
        return value;
      }
      case Kind::choice: {
        const z3::expr condition = holds(node.operands[0]);
        const z3::expr if_so = number(node.operands[1]);
        return z3::ite(condition, if_so, number(node.operands[2]));
      }
      case Kind::minimum:
      case Kind::maximum: {
        const z3::expr a = number(node.operands[0]);
        const z3::expr b = number(node.operands[1]);
        return z3::ite(node.kind == Kind::minimum ? a < b : a > b, a, b);
      }
      default:
        return variable(node.range);
    }
  }

  /// The same for every thread, and not negative.
  bool is_size(Term term) const {
    const Node& node = (*terms_)[term];
    return node.range.low >= 0 && !node.range.is_single() &&
           (node.traits & ~(trait::kScalar | trait::kCounts | trait::kShape)) == 0;
  }

  void note_multiples(Term term) {
    const Polynomial parts = terms_->polynomial(term);
    std::set<Term> sizes;
    for (const auto& [monomial, coefficient] : parts) {
      if ((*terms_)[monomial].kind != Kind::product) continue;
      std::ranges::copy_if((*terms_)[monomial].operands, std::inserter(sizes, sizes.end()),
                           [&](Term one) { return is_size(one); });
    }
    for (const Term size : sizes) {
      Polynomial multiple = parts;
      std::erase_if(multiple, [&](const auto& part) {
        return std::ranges::count(terms_->factors(part.first), size) == 0;
      });
      multiple = over(multiple, multiple.back().second < 0 ? -divisor_of(multiple) : divisor_of(multiple));
      const Term cofactor = terms_->exact_quotient(terms_->sum(multiple), size).value();
      if (multiples_[size].size() >= kMostMultiples || !noted_.emplace(size, cofactor).second) continue;
      const z3::expr own = number(cofactor);
      multiples_[size].emplace(cofactor, std::pair(own, linear(multiple)));
    }
  }

  Terms* terms_;
  z3::solver* solver_;
  z3::context* context_;
  int variables_ = 0;
  std::unordered_map<Term, z3::expr> truths_;
  std::unordered_map<Term, z3::expr> numbers_;
  std::set<std::pair<Term, Term>> noted_;
  /// By size and cofactor: the cofactor, and the product.
  std::map<Term, std::map<Term, std::pair<z3::expr, z3::expr>>> multiples_;
};

unsigned steps_of(const z3::solver& solver) {
  const z3::stats statistics = solver.statistics();
  for (unsigned at = 0; at < statistics.size(); ++at) {
    if (statistics.key(at) == "rlimit count") return statistics.uint_value(at);
  }
  return 0;
}

}  // namespace

struct Solver::Context {
  z3::context z3;
  unsigned steps = 0;
};

Solver::Solver(Terms& terms) : terms_(&terms) {}
Solver::~Solver() = default;

bool Solver::may_hold(std::vector<Term> all, std::vector<Term> any) {
  std::erase(all, kTrue);
  std::erase(any, kFalse);
  std::ranges::sort(any);
  any.erase(std::unique(any.begin(), any.end()), any.end());
  if (any.empty() || std::ranges::count(all, kFalse) > 0) return false;
  const auto question = std::pair(std::move(all), std::move(any));
  if (const auto found = answers_.find(question); found != answers_.end()) return found->second;

  if (!context_) context_ = std::make_unique<Context>();
  z3::context& context = context_->z3;
  z3::solver solver(context, z3::solver::simple());
  solver.set("rlimit", kMostSteps);
  // The older simplex solver. The newer one can take seconds between two steps that it counts.
  solver.set("arith.solver", 2U);
  // With a cut at every second branch, its default, the numbers grow until a question takes many seconds.
  solver.set("arith.branch_cut_ratio", 12U);
  Translation translation(*terms_, solver);
  for (const Term condition : question.first) solver.add(translation.holds(condition));
  z3::expr_vector cases(context);
  for (const Term condition : question.second) cases.push_back(translation.holds(condition));
  solver.add(z3::mk_or(cases));
  translation.add_product_lemmas();
  const bool answer = solver.check() != z3::unsat;
  const unsigned steps = steps_of(solver);
  terms_->charge(kQuestionCost + (steps - std::exchange(context_->steps, steps)) / kStepsPerTerm);
  return answers_[question] = answer;
}

}  // namespace ubench::symbolic
