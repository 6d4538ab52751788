#include "ubench/verify/proof/idle.hpp"

#include <fmt/core.h>

namespace ubench::symbolic {
namespace {

/// No GPU's memory has this many items.
constexpr std::int64_t kMostItems = std::int64_t{1} << 44;

/// Symbols with bounds in place of the items, for `narrowed`.
Terms::Memo bounded_items(Terms& terms, const Step& step, const Counts& counts) {
  Terms::Memo memo;
  for (int at = 0; at < std::ssize(counts); ++at) {
    const Range range{0, step.is_strided(at) ? kMostItems : counts[at] - 1};
    memo[item_symbol(terms, at)] = terms.symbol(fmt::format("bounded item {}", at), range, trait::item(at));
  }
  return memo;
}

/// With numbers for the sizes that have one value, and with bounded items, so that intervals say more.
Term narrowed(Terms& terms, Term term, Terms::Memo& items) {
  const auto as_number = [&](Term part) -> std::optional<Term> {
    const Node& node = terms[part];
    if (node.kind == Kind::symbol && node.range.is_single()) return terms.constant(node.range.low);
    const bool is_opaque =
        node.kind >= Kind::operation && (node.kind != Kind::operation || terms.has(part, trait::kData));
    return is_opaque ? std::optional(part) : std::nullopt;
  };
  return terms.rewritten(term, trait::kScalar | trait::kItems, as_number, items);
}

}  // namespace

std::vector<Term> item_bounds(Terms& terms, const Step& step, const Counts& counts) {
  std::vector<Term> bounds;
  for (int at = 0; at < std::ssize(counts); ++at) {
    bounds.push_back(terms.nonnegative(item_symbol(terms, at)));
    if (!step.is_strided(at))
      bounds.push_back(terms.less(item_symbol(terms, at), terms.constant(counts[at])));
  }
  return bounds;
}

std::optional<ByteRange> reach_of(Terms& terms, const Step& step, Term base, const Counts& counts) {
  Terms::Memo items = bounded_items(terms, step, counts);
  const Term condition = narrowed(terms, step.condition, items);
  if (condition == kFalse) return ByteRange{};
  const Range range = terms.bounds(narrowed(terms, terms.subtract(step.address, base), items), condition);
  if (step.bytes == 0 || !Range{-kMostItems, kMostItems - 1}.holds(range)) return std::nullopt;
  return ByteRange{static_cast<std::int64_t>(range.low), static_cast<std::int64_t>(range.high) + step.bytes};
}

IdleItems::IdleItems(Terms& terms, Solver& solver, std::span<const Step> steps, int dimension,
                     const Counts& counts)
    : terms_(&terms), solver_(&solver), item_(item_symbol(terms, dimension)) {
  std::set<std::pair<Term, unsigned>> seen;
  for (const Step& step : steps) {
    if (step.is_strided(dimension) || !seen.emplace(step.condition, step.strided).second) continue;
    Terms::Memo items = bounded_items(terms, step, counts);
    const Term condition = narrowed(terms, step.condition, items);
    if (condition != kFalse)
      idle_ = std::max(
          idle_, static_cast<std::int64_t>(terms.bounds(narrowed(terms, item_, items), condition).high) + 1);
    Term bounded = step.condition;
    for (const Term bound : item_bounds(terms, step, counts)) bounded = terms.both(bounded, bound);
    conditions_.push_back(bounded);
  }
}

bool IdleItems::is_under(Term size) const {
  return std::ranges::all_of(conditions_, [&](Term condition) {
    return terms_->bounds(terms_->subtract(item_, size), condition).high < 0;
  });
}

bool IdleItems::is_idle_from(std::int64_t item) {
  // Intervals are usually exact, which one question shows. After a few more, bisection is quicker.
  constexpr int kFewQuestions = 3;
  while (item > busy_ && item < idle_) {
    const std::int64_t asked = questions_ == 0              ? idle_ - 1
                               : questions_ < kFewQuestions ? item
                                                            : busy_ + (idle_ - busy_) / 2;
    const bool may_be_busy =
        solver_->may_hold({terms_->nonnegative(terms_->offset(item_, -asked))}, conditions_);
    (may_be_busy ? busy_ : idle_) = asked;
    ++questions_;
  }
  return item >= idle_;
}

}  // namespace ubench::symbolic
