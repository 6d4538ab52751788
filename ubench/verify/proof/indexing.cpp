#include "ubench/verify/proof/indexing.hpp"

#include <fmt/core.h>

#include "ubench/messages/refusal.hpp"
#include "ubench/verify/symbolic/summary.hpp"

namespace ubench::symbolic {

Term item_symbol(Terms& terms, int dimension) {
  return terms.symbol(fmt::format("item {}", dimension), {}, trait::item(dimension));
}

Indexing::Indexing(Terms& terms, const Family& family, const LaunchSymbols& launch,
                   std::vector<std::int64_t> tiles)
    : terms_(&terms), launch_(&launch), tiles_(std::move(tiles)) {
  by_index_[own_thread(terms)] = kZero;
  for (int at = 0; at < dimensions(); ++at) {
    const DimensionTerms& own = launch.dimensions[at];
    const Range range{0, Wide{tile(at)} * family.most_threads[at] - 1};
    indices_.push_back(terms.symbol(fmt::format("index {}", at), range, trait::index(at)));
    if (tile(at) > 1 && own.local == kZero) throw NotProved(Unproved::items_not_covered);
    const Term rest = terms.subtract(terms.add(own.local, own.first, tile(at)), own.pivot);
    if (own.pivot != kZero) by_index_[own.pivot] = terms.subtract(indices_[at], rest);
  }
}

Term Indexing::by_index(Term term) {
  // What another lane has is not in terms of this thread's index, so nothing may look inside it again.
  const auto close_lanes = [&](Term part) {
    const Node& node = (*terms_)[part];
    const bool is_of_others = node.kind == Kind::lane || node.kind == Kind::all_lanes;
    return is_of_others ? std::optional(terms_->unknown(node.range, node.traits)) : std::nullopt;
  };
  return terms_->rewritten(term, trait::kThread | trait::kBlock | trait::kLane | trait::kAllLanes,
                           close_lanes, by_index_);
}

/// What the sum would grow by if the index grew by a step.
std::optional<Term> Indexing::step_in(Term sum, int dimension) {
  for (const auto& [monomial, coefficient] : terms_->polynomial(sum)) {
    for (const Term factor : terms_->factors(monomial)) {
      const Node& node = (*terms_)[factor];
      const bool is_divided = node.kind == Kind::quotient && node.operands[0] == index(dimension);
      if (factor != index(dimension) && !is_divided) continue;
      const std::optional<Term> own =
          is_divided ? terms_->exact_quotient(step(dimension), node.operands[1]) : step(dimension);
      if (own)
        return terms_->scaled(terms_->multiply(*own, terms_->exact_quotient(monomial, factor).value()),
                              coefficient);
    }
  }
  return std::nullopt;
}

Term Indexing::shift_in(Term sum, int dimension, std::span<const Term> counters) {
  const std::optional<Term> unit = step_in(sum, dimension);
  if (!unit) return kZero;
  // A step that is a number could be anything else's too.
  const bool is_number = terms_->value_of(step(dimension)).has_value();
  const auto counts_steps = [&](Term factor) {
    if (terms_->has(factor, trait::kData)) return false;
    if ((*terms_)[factor].kind != Kind::symbol) return terms_->has(factor, trait::index(dimension));
    return is_number ? std::ranges::count(counters, factor) > 0 ||
                           (tile(dimension) > 1 && terms_->has(factor, trait::kCounters))
                     : terms_->has(factor, trait::kCounters);
  };
  Term shift = kZero;
  for (const auto& [monomial, coefficient] : terms_->polynomial(sum)) {
    const std::optional<Wide> size = terms_->value_of(*unit);
    const std::optional<Term> steps =
        monomial == kOne && size ? terms_->constant(floor_div(2 * coefficient + *size, 2 * *size))
                                 : terms_->exact_quotient(terms_->scaled(monomial, coefficient), *unit);
    if (steps && *steps != kZero &&
        std::ranges::all_of(terms_->factors(terms_->polynomial(*steps)[0].first), counts_steps))
      shift = terms_->add(shift, *steps);
  }
  return shift;
}

Shift Indexing::find_shift(std::span<const Term> terms, std::span<const Term> counters) {
  Shift shift(dimensions(), kZero);
  for (int at = 0; at < dimensions(); ++at) {
    bool is_found = launch(at).pivot == kZero || (tile(at) == 1 && terms_->value_of(step(at)) &&
                                                  counters.empty() && launch(at).first != kZero);
    terms_->visit(terms, trait::index(at), [&](Term part) {
      if (is_found) return false;
      if ((*terms_)[part].kind == Kind::sum) shift[at] = shift_in(part, at, counters);
      is_found = shift[at] != kZero || ((*terms_)[part].kind == Kind::sum && step_in(part, at));
      return true;
    });
  }
  return shift;
}

Terms::Memo Indexing::to_items(const Shift& shift) {
  Terms::Memo memo;
  for (int at = 0; at < dimensions(); ++at) {
    memo[index(at)] = terms_->subtract(item_symbol(*terms_, at), terms_->multiply(step(at), shift[at]));
    // The shift may itself follow the index, as the length of an unrolled loop's remainder does.
    for (const auto& [monomial, coefficient] : terms_->polynomial(shift[at])) {
      for (const Term factor : terms_->factors(monomial)) memo[factor] = factor;
    }
  }
  return memo;
}

}  // namespace ubench::symbolic
