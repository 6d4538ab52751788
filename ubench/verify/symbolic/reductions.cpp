#include "ubench/verify/symbolic/reductions.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

using Contributions = std::vector<Contribution>;

/// Far more than a block has threads. A value that is used twice at each step would double them without end.
constexpr std::size_t kMostContributions = 1 << 14;

class Flattener {
 public:
  Flattener(Terms& terms, int reduction, bool follows_control)
      : terms_(&terms),
        reduction_(reduction),
        algebra_(terms.operation(reduction).algebra),
        follows_control_(follows_control) {}

  Contributions of(Term root) {
    Contributions all;
    for (Contributions open{{root}}; !open.empty();) {
      const Contribution next = std::move(open.back());
      open.pop_back();
      if (!is_identity(next.value) && !open_operation(next, open) && !open_control(next, all))
        all.push_back(next);
      if (++steps_ > 64 * kMostContributions || all.size() > kMostContributions)
        throw NotProved(Unproved::too_long_to_check);
    }
    std::ranges::sort(all);
    if (is_idempotent(terms_->operation(reduction_)))
      all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

 private:
  bool is_identity(Term term) const {
    return term == kZero && (algebra_ == Algebra::integer_sum || algebra_ == Algebra::float_sum ||
                             algebra_ == Algebra::bit_or || algebra_ == Algebra::bit_xor);
  }

  int part_of_sum(std::string_view name) const {
    const Operation& sum = terms_->operation(reduction_);
    return terms_->declare({std::string(name) + sum.name, sum.bits});
  }

  Term part_of_sum(std::string_view name, std::vector<Term> operands) const {
    return terms_->apply(part_of_sum(name), std::move(operands));
  }

  bool open_operation(const Contribution& part, Contributions& open) const {
    const Node& node = (*terms_)[part.value];
    if (algebra_ == Algebra::integer_sum) {
      if (node.kind != Kind::sum && (node.kind != Kind::constant || part.value == kOne)) return false;
      for (const auto& [monomial, coefficient] : terms_->polynomial(part.value)) {
        const Range times = Range{part.times, part.times} * Range{coefficient, coefficient};
        if (!times.is_single()) throw NotProved(Unproved::too_long_to_check);
        open.push_back({monomial, times.low});
      }
      return true;
    }
    if (reduction_of(*terms_, part.value) != reduction_) return false;
    const std::vector<Term>& operands = node.operands;
    switch (node.kind == Kind::operation ? terms_->operation(node.tag).algebra : algebra_) {
      case Algebra::float_product:
        open.push_back({part_of_sum("product in ", operands)});
        break;
      case Algebra::float_fused:
        open.insert(open.end(), {{part_of_sum("product in ", {operands[0], operands[1]})}, {operands[2]}});
        break;
      case Algebra::float_difference:
        open.insert(open.end(), {{operands[0]}, {part_of_sum("negative in ", {operands[1]})}});
        break;
      default:
        open.insert(open.end(), {{operands[0]}, {operands[1]}});
    }
    return true;
  }

  bool open_control(const Contribution& part, Contributions& all) {
    const Kind kind = (*terms_)[part.value].kind;
    if (!follows_control_) return false;
    if (kind != Kind::choice && kind != Kind::after)
      return open_guarded_product(part, all) || open_widening(part, all);
    if (!opened_.contains(part.value)) {
      const std::vector<Term>& operands = (*terms_)[part.value].operands;
      opened_[part.value] = kind == Kind::choice ? of_branch(operands[0], operands[1], operands[2])
                                                 : of_loop(operands[0], operands[1]);
    }
    const std::optional<Contributions>& inner = opened_[part.value];
    if (!inner || magnitude(part.times) > power_of_two(32)) return false;
    for (const Contribution& one : *inner) all.emplace_back(one).times *= part.times;
    return true;
  }

  void add_under(Contributions& all, const Contributions& parts, Term condition,
                 std::optional<Term> loop = {}) const {
    for (Contribution part : parts) {
      check_counters(*terms_, part,
                     (*terms_)[condition].traits | (loop ? trait::loop((*terms_)[*loop].tag) : 0));
      part.condition = terms_->both(part.condition, condition);
      if (loop) part.loops.insert(part.loops.begin(), *loop);
      if (part.condition != kFalse) all.push_back(std::move(part));
    }
  }

  std::optional<Contributions> of_branch(Term condition, Term if_so, Term if_not) {
    // Setting a flag is an OR with 1.
    const auto sets_flag = [&](Term set, Term kept) {
      return algebra_ == Algebra::bit_or && set == kOne && Range{0, 1}.holds((*terms_)[kept].range);
    };
    if (sets_flag(if_so, if_not) || sets_flag(if_not, if_so)) {
      Contributions all = of(if_so == kOne ? if_not : if_so);
      add_under(all, {{kOne}}, if_so == kOne ? condition : terms_->negated(condition));
      return all;
    }
    const Contributions one = of(if_so);
    const Contributions other = of(if_not);
    Contributions all;
    Contributions only_one;
    Contributions only_other;
    std::ranges::set_intersection(one, other, std::back_inserter(all));
    // What the data picks from two values that have nothing in common is one value.
    if (terms_->has(condition, trait::kData) && all.empty() && !one.empty() && !other.empty())
      return std::nullopt;
    std::ranges::set_difference(one, other, std::back_inserter(only_one));
    std::ranges::set_difference(other, one, std::back_inserter(only_other));
    add_under(all, only_one, condition);
    add_under(all, only_other, terms_->negated(condition));
    return with_cases_joined(std::move(all));
  }

  /// One value that counts on either of two paths is one contribution.
  Contributions with_cases_joined(Contributions parts) const {
    Contributions joined;
    std::multimap<Term, std::size_t> by_value;
    for (Contribution& part : parts) {
      const auto [first, last] = by_value.equal_range(part.value);
      const auto same = std::find_if(first, last, [&](const auto& entry) {
        const Contribution& other = joined[entry.second];
        return other.times == part.times && other.loops == part.loops &&
               terms_->both(other.condition, part.condition) == kFalse;
      });
      if (same != last) {
        joined[same->second].condition = terms_->either(joined[same->second].condition, part.condition);
      } else {
        by_value.emplace(part.value, joined.size());
        joined.push_back(std::move(part));
      }
    }
    return joined;
  }

  /// A product of values that are zero unless one condition holds, as past a guard, counts only if it does.
  bool open_guarded_product(const Contribution& part, Contributions& all) {
    const Node& node = (*terms_)[part.value];
    const bool is_product = algebra_ == Algebra::integer_sum
                                ? node.kind == Kind::product
                                : node.kind == Kind::operation && node.tag == part_of_sum("product in ");
    if (!is_product) return false;
    std::optional<Term> guard;
    std::vector<Term> factors;
    for (const Term factor : node.operands) {
      const Node& choice = (*terms_)[factor];
      if (choice.kind != Kind::choice || (choice.operands[1] != kZero && choice.operands[2] != kZero))
        return false;
      const bool is_negated = choice.operands[1] == kZero;
      const Term own = is_negated ? terms_->negated(choice.operands[0]) : choice.operands[0];
      if (std::exchange(guard, own).value_or(own) != own) return false;
      factors.push_back(choice.operands[is_negated ? 2 : 1]);
    }
    all.push_back({terms_->with_operands(part.value, std::move(factors)), part.times, guard.value()});
    return true;
  }

  /// A sum of floats that is widened, to be added to others, is a sum of widened terms.
  bool open_widening(const Contribution& part, Contributions& all) {
    const std::optional<int> narrow = widened_sum(*terms_, reduction_, part.value);
    if (!narrow) return false;
    for (Contribution& inner : contributions_to(*terms_, *narrow, (*terms_)[part.value].operands[0])) {
      inner.value = terms_->with_operands(part.value, {inner.value});
      all.push_back(std::move(inner));
    }
    return true;
  }

  /// What a trip adds to the carried value, if that is all that becomes of the value.
  std::optional<Contributions> added_to(Term carried, Term term, Traits all_carried) {
    Contributions parts = of(term);
    const auto own = std::ranges::find(parts, Contribution{carried});
    if (own == parts.end()) return std::nullopt;
    parts.erase(own);
    const auto is_fed_back = [&](const Contribution& part) {
      return terms_->has(part.value, all_carried) || terms_->has(part.condition, all_carried) ||
             std::ranges::any_of(part.loops, [&](Term inner) {
               return terms_->has((*terms_)[inner].operands[kMayRun], all_carried);
             });
    };
    return std::ranges::any_of(parts, is_fed_back) ? std::nullopt : std::optional(parts);
  }

  std::optional<Contributions> of_loop(Term last_value, Term loop) {
    const std::vector<Term>& parts = (*terms_)[loop].operands;
    const Traits all_carried = trait::carried((*terms_)[loop].tag);
    for (std::size_t at = kFirstCarried; at < parts.size() && parts[kIsCounted] == kTrue; at += 3) {
      const Term next = parts[at + 2];
      if (last_value != next && last_value != parts[at]) continue;
      const std::optional<Contributions> added = added_to(parts[at], next, all_carried);
      if (!added) continue;
      Contributions all = of(parts[at + 1]);
      add_under(all, *added,
                last_value == next ? parts[kMayRun] : terms_->both(parts[kMayRun], parts[kGoesOn]), loop);
      return all;
    }
    return std::nullopt;
  }

  Terms* terms_;
  int reduction_;
  Algebra algebra_;
  bool follows_control_;
  std::size_t steps_ = 0;
  std::map<Term, std::optional<Contributions>> opened_;
};

}  // namespace

std::optional<int> reduction_of(Terms& terms, Term term) {
  const Node& node = terms[term];
  if (node.kind == Kind::sum) return terms.integer_operation(Algebra::integer_sum);
  if (node.kind == Kind::minimum) return terms.integer_operation(Algebra::integer_minimum);
  if (node.kind == Kind::maximum) return terms.integer_operation(Algebra::integer_maximum);
  const Operation& applied = terms.operation_of(term);
  if (applied.algebra == Algebra::none || applied.algebra == Algebra::float_widening) return std::nullopt;
  return applied.sum >= 0 ? applied.sum : node.tag;
}

std::optional<int> widened_sum(const Terms& terms, int reduction, Term term) {
  const Operation& applied = terms.operation_of(term);
  const Operation& sum = terms.operation(reduction);
  const bool widens = applied.algebra == Algebra::float_widening && sum.algebra == Algebra::float_sum &&
                      sum.bits == applied.bits;
  return widens ? std::optional(applied.sum) : std::nullopt;
}

void check_counters(const Terms& terms, const Contribution& part, Traits around) {
  for (const Term loop : part.loops) {
    if ((around & trait::loop(terms[loop].tag)) != 0) throw NotProved(Unproved::items_not_covered);
  }
}

bool is_idempotent(const Operation& reduction) {
  return reduction.algebra != Algebra::integer_sum && reduction.algebra != Algebra::float_sum &&
         reduction.algebra != Algebra::bit_xor;
}

std::vector<Contribution> operands_of(Terms& terms, int reduction, Term term) {
  return Flattener(terms, reduction, false).of(term);
}

std::vector<Contribution> contributions_to(Terms& terms, int reduction, Term term) {
  return Flattener(terms, reduction, true).of(term);
}

Term reduced_by(Terms& terms, int reduction, std::span<const Contribution> parts) {
  if (parts.empty()) return kZero;
  if (parts.size() == 1) return terms.scaled(parts[0].value, parts[0].times);
  const std::size_t half = parts.size() / 2;
  const Term first = reduced_by(terms, reduction, parts.first(half));
  return terms.apply(reduction, {first, reduced_by(terms, reduction, parts.subspan(half))});
}

}  // namespace ubench::symbolic
