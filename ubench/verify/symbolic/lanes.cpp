#include "ubench/verify/symbolic/lanes.hpp"

#include <fmt/core.h>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

/// A warp, or a stencil. More are what is left of a reduction that misses some lanes.
constexpr std::size_t kMostNeighbours = 64;
constexpr Range kColumnRange{-power_of_two(62), power_of_two(62)};
constexpr Traits kNeverNumbers = trait::kBlock | trait::kData | trait::kUnset | trait::kExchanged |
                                 trait::kLane | trait::kAllLanes | trait::kCounters | trait::kCarried;

/// Nothing for the kinds that only Terms can compute.
std::optional<std::int64_t> compute_in_lane(const Node& node, std::span<const Lanes::Column* const> operands,
                                            int lane) {
  const auto at = [&](std::size_t operand) { return (*operands[operand])[lane]; };
  Wide total = node.kind == Kind::product ? 1 : 0;
  switch (node.kind) {
    case Kind::sum:
      for (std::size_t part = 0; part < operands.size(); ++part) total += node.numbers[part] * at(part);
      return static_cast<std::int64_t>(total);
    case Kind::product:
      for (std::size_t part = 0; part < operands.size(); ++part) total *= at(part);
      return static_cast<std::int64_t>(total);
    case Kind::quotient:
      return static_cast<std::int64_t>(floor_div(at(0), std::max<std::int64_t>(at(1), 1)));
    case Kind::remainder:
      return static_cast<std::int64_t>(floor_mod(at(0), std::max<std::int64_t>(at(1), 1)));
    case Kind::wrapped:
      return static_cast<std::int64_t>(node.range.low +
                                       floor_mod(at(0) - node.range.low, power_of_two(node.tag)));
    case Kind::decision:
    case Kind::choice:
      return at(0) != 0 ? at(1) : at(2);
    case Kind::nonnegative:
      return at(0) >= 0 ? 1 : 0;
    case Kind::zero:
      return at(0) == 0 ? 1 : 0;
    default:
      return std::nullopt;
  }
}

/// What is in `seen` was found to be none. The values of a sorting network share nearly all their terms.
bool may_be_product(const Terms& terms, Term term, std::unordered_set<Term>& seen) {
  bool is_product = false;
  terms.visit({&term, 1}, ~Traits{0}, [&](Term part) {
    if (!seen.insert(part).second) return false;
    const Node& node = terms[part];
    if (node.kind != Kind::operation) return !terms.is_condition(part) && node.kind != Kind::result;
    is_product = is_product || terms.operation(node.tag).fusion == Fusion::product;
    // ptxas fuses through a change of sign.
    return node.operands.size() == 1;
  });
  return is_product;
}

Term truth(std::int64_t number) { return number != 0 ? kTrue : kFalse; }

}  // namespace

Lanes::Lanes(Terms& terms, const LaunchSymbols& launch, Shape block)
    : terms_(&terms), launch_(&launch), block_(block), shape_(launch.values_at(terms, block)) {
  for (const auto& [symbol, value] : shape_) columns_[symbol] = {{static_cast<std::int64_t>(value)}};
  for (int side = 0; side < 3; ++side) {
    if (launch.thread_index[side] == kZero) continue;
    Column& own = columns_[launch.thread_index[side]].emplace();
    for (int lane = 0; lane < count(); ++lane) own.numbers.push_back(thread_index(block, lane)[side]);
  }
}

const Lanes::Column* Lanes::column(Term term) {
  if (terms_->has(term, kNeverNumbers)) return nullptr;
  auto found = columns_.find(term);
  if (found == columns_.end()) found = columns_.emplace(term, evaluate(term)).first;
  return found->second ? &*found->second : nullptr;
}

std::optional<Lanes::Column> Lanes::evaluate(Term term) {
  const Node& node = (*terms_)[term];
  if (node.kind == Kind::truth) return Column{{node.tag}};
  if (node.kind >= Kind::constant && !kColumnRange.holds(node.range)) return std::nullopt;
  if (node.range.is_single()) return Column{{static_cast<std::int64_t>(node.range.low)}};
  std::vector<const Column*> operands;
  for (const Term operand : node.operands) {
    if (operands.emplace_back(column(operand)) == nullptr) return std::nullopt;
  }
  if (operands.empty()) return std::nullopt;
  Column result;
  result.numbers.resize(terms_->has(term, trait::kThread) ? count() : 1);
  terms_->charge(result.numbers.size() / 16);
  for (int lane = 0; lane < std::ssize(result.numbers); ++lane) {
    std::optional<Wide> number = compute_in_lane(node, operands, lane);
    if (!number) {
      std::vector<Term> known =
          map_to_vector(operands, [&](const Column* one) { return terms_->constant((*one)[lane]); });
      number = terms_->value_of(terms_->with_operands(term, std::move(known)));
    }
    if (!number) return std::nullopt;
    result.numbers[lane] = static_cast<std::int64_t>(*number);
  }
  return result;
}

Term Lanes::condition_in_lane(Term condition, int lane) {
  const std::vector<Term>& parts = (*terms_)[condition].operands;
  const Column* known = column(parts[0]);
  const Term test = known == nullptr ? terms_->condition(in_lane(parts[0], lane)) : truth((*known)[lane]);
  if (test <= kTrue) return in_lane(parts[test == kTrue ? 1 : 2], lane);
  const Term high = in_lane(parts[1], lane);
  return terms_->decide(test, high, in_lane(parts[2], lane));
}

Term Lanes::in_lane(Term term, int lane) {
  const Node& node = (*terms_)[term];
  if (node.kind == Kind::truth) return term;
  const bool is_decision = node.kind == Kind::decision;
  if (const Column* known = is_decision ? column(term) : nullptr) return truth((*known)[lane]);
  if (!is_decision && !terms_->has(term, trait::kExchanged) &&
      !(terms_->has(term, trait::kLane) && terms_->has(term, trait::kThread))) {
    // A sum stays open, since nothing shows which of its terms were one value.
    // So does a loop, which `after` must be able to see.
    const bool stays_open = node.kind == Kind::sum || node.kind == Kind::loop;
    if (!stays_open || !terms_->has(term, trait::kThread)) return terms_->in_lane(term, lane);
  } else if (node.kind == Kind::symbol) {
    return tables_.at(term)[lane];
  }
  const std::uint64_t key = std::uint64_t{term} << 32 | static_cast<unsigned>(lane);
  if (const auto found = in_lane_.find(key); found != in_lane_.end()) return found->second;
  Term result = kZero;
  if (node.kind == Kind::decision) {
    result = condition_in_lane(term, lane);
  } else if (node.kind == Kind::choice && in_lane(node.operands[0], lane) <= kTrue) {
    result = in_lane(node.operands[in_lane(node.operands[0], lane) == kTrue ? 1 : 2], lane);
  } else {
    std::vector<Term> operands = node.operands;
    for (Term& operand : operands) operand = in_lane(operand, lane);
    // Both lanes of a swapped pair get the same term.
    const Algebra algebra = terms_->operation_of(term).algebra;
    if ((algebra == Algebra::float_sum || algebra == Algebra::float_extreme) &&
        std::ranges::any_of(node.operands, [&](Term operand) { return swaps_.contains(operand); }))
      std::ranges::sort(operands);
    result = terms_->with_operands(term, std::move(operands));
  }
  return in_lane_[key] = result;
}

const std::vector<Term>& Lanes::conditions(Term path) {
  if (const auto found = conditions_.find(path); found != conditions_.end()) return found->second;
  std::vector<Term> all(count());
  for (int lane = 0; lane < count(); ++lane) all[lane] = in_lane(path, lane);
  terms_->charge(all.size() / 16);
  return conditions_[path] = std::move(all);
}

std::vector<int> Lanes::active(Term path) {
  std::vector<int> lanes;
  for (int lane = 0; const Term condition : conditions(path)) {
    if (condition != kFalse) lanes.push_back(lane);
    ++lane;
  }
  terms_->charge(count() / 64);
  return lanes;
}

Term Lanes::table(std::vector<Term> entries, Term path) {
  const std::vector<int> lanes = active(path);
  if (lanes.empty()) return kZero;
  Range range = (*terms_)[entries[lanes[0]]].range;
  bool are_same = true;
  Traits traits = trait::kExchanged | trait::kData;
  std::set<Term> values;
  for (const int lane : lanes) {
    const Node& entry = (*terms_)[entries[lane]];
    values.insert(entry.kind == Kind::lane ? entry.operands[0] : entries[lane]);
    range = range.joined(entry.range);
    traits |= entry.traits & trait::kCounters;
    are_same = are_same && entries[lane] == entries[lanes[0]];
  }
  passes_products = passes_products || std::ranges::any_of(values, [&](Term value) {
                      return may_be_product(*terms_, value, searched_for_products_);
                    });
  if (are_same) return folded(entries[lanes[0]]);
  const Term symbol = terms_->symbol(fmt::format("table {}", tables_.size()), range, traits);
  tables_[symbol] = std::move(entries);
  return symbol;
}

Term Lanes::fold(int reduction, Term term) {
  std::vector<Contribution> parts;
  std::map<std::pair<Term, Wide>, std::vector<Contribution>> by_value;
  for (Contribution& part : operands_of(*terms_, reduction, term)) {
    if ((*terms_)[part.value].kind == Kind::lane) {
      by_value[{(*terms_)[part.value].operands[0], part.times}].push_back(part);
    } else {
      parts.push_back({part.value == term ? term : folded(part.value), part.times});
    }
  }
  terms_->charge(parts.size() / 4 + by_value.size());
  bool has_whole = false;
  for (const auto& [key, own] : by_value) {
    terms_->charge(own.size() / 4);
    const bool is_whole = std::ssize(own) == count() && std::ranges::adjacent_find(own) == own.end();
    has_whole = has_whole || is_whole;
    if (is_whole) parts.push_back({terms_->all_lanes(reduction, key.first), key.second});
    if (!is_whole) parts.insert(parts.end(), own.begin(), own.end());
  }
  std::ranges::sort(parts);
  return has_whole ? reduced_by(*terms_, reduction, parts) : term;
}

Term Lanes::folded(Term term) {
  const auto fold_whole = [&](Term part) -> std::optional<Term> {
    if ((*terms_)[part].kind == Kind::lane) return part;
    const std::optional<int> reduction = reduction_of(*terms_, part);
    if (!reduction || terms_->operation_of(part).algebra == Algebra::float_product) return std::nullopt;
    // A part of the lanes keeps its grouping, which may then be the same in every launch.
    const Term whole = fold(*reduction, part);
    return whole != part ? std::optional(whole) : std::nullopt;
  };
  return terms_->rewritten(term, trait::kLane, fold_whole, folded_);
}

Term Lanes::moved(Term term, const std::array<Term, 3>& thread_index) {
  const auto [entry, is_new] = moved_.try_emplace(thread_index);
  for (int side = 0; is_new && side < 3; ++side)
    entry->second[launch_->thread_index[side]] = thread_index[side];
  const auto refuse_loads = [&](Term part) -> std::optional<Term> {
    if ((*terms_)[part].kind == Kind::result && thread_index != launch_->thread_index)
      not_followed("a value that one thread loads from an output and another uses");
    return (*terms_)[part].kind == Kind::all_lanes ? std::optional(part) : std::nullopt;
  };
  return terms_->rewritten(term, trait::kThread, refuse_loads, entry->second);
}

Term Lanes::seen_from(Term term, int lane) {
  Terms::Memo memo;
  std::set<int> neighbours;
  const Index own = thread_index(block_, lane);
  const auto as_neighbour = [&](Term part) -> std::optional<Term> {
    if ((*terms_)[part].kind == Kind::all_lanes) return part;
    if ((*terms_)[part].kind != Kind::lane) return std::nullopt;
    neighbours.insert((*terms_)[part].tag);
    if (neighbours.size() > kMostNeighbours) throw NotProved({Unproved::computed_otherwise, "a reduction"});
    const Index other = thread_index(block_, (*terms_)[part].tag);
    std::array<Term, 3> index = launch_->thread_index;
    for (int side = 0; side < 3; ++side) index[side] = terms_->offset(index[side], other[side] - own[side]);
    return moved((*terms_)[part].operands[0], index);
  };
  return terms_->rewritten(term, trait::kLane, as_neighbour, memo);
}

Term Lanes::written_out(Term term) {
  Terms::Memo memo;
  for (const auto& [symbol, value] : shape_) memo[symbol] = terms_->constant(value);
  constexpr Traits kTouched = trait::kLane | trait::kShape | trait::kCounts;
  const Terms::Replace with_numbers = [&](Term part) -> std::optional<Term> {
    if ((*terms_)[part].kind == Kind::all_lanes) return part;
    if ((*terms_)[part].kind != Kind::lane) return std::nullopt;
    const auto [x, y, z] = thread_index(block_, (*terms_)[part].tag);
    const Term own =
        moved((*terms_)[part].operands[0], {terms_->constant(x), terms_->constant(y), terms_->constant(z)});
    return terms_->rewritten(own, kTouched, with_numbers, memo);
  };
  return terms_->rewritten(term, kTouched, with_numbers, memo);
}

std::optional<Term> Lanes::common_value(Term term, std::span<const int> lanes, bool uses_neighbours) {
  const auto value_in = [&](int lane) {
    const Term own = folded(in_lane(term, lane));
    return uses_neighbours ? seen_from(own, lane) : own;
  };
  const Term first = value_in(lanes.front());
  if (value_in(lanes.back()) != first || value_in(lanes[lanes.size() / 2]) != first) return std::nullopt;
  return std::ranges::all_of(lanes, [&](int lane) { return value_in(lane) == first; }) ? std::optional(first)
                                                                                       : std::nullopt;
}

/// The threads at a block's edge may take other neighbours than the rest.
std::optional<Term> Lanes::resolved_by_branch(Term choice, Term path) {
  const std::vector<Term>& parts = (*terms_)[choice].operands;
  if (column(parts[0]) == nullptr) return std::nullopt;
  const Term if_so = resolved(parts[1], terms_->both(path, parts[0]), true);
  return terms_->choice(parts[0], if_so,
                        resolved(parts[2], terms_->both(path, terms_->negated(parts[0])), true));
}

Term Lanes::resolved(Term term, Term path, bool uses_neighbours) {
  if (!terms_->has(term, trait::kExchanged | trait::kLane)) return term;
  const std::vector<int> lanes = active(path);
  if (lanes.empty()) return term;
  const auto replace = [&](Term part) -> std::optional<Term> {
    const Kind kind = (*terms_)[part].kind;
    if (!terms_->has(part, trait::kExchanged | trait::kThread)) return part;
    const bool may_be_common =
        kind == Kind::symbol || kind == Kind::choice || kind == Kind::after || reduction_of(*terms_, part);
    if (!may_be_common || terms_->has(part, (trait::kCounters & ~shared_counters) | trait::kCarried))
      return std::nullopt;
    // A common value must not name a particular lane, as it may when only one is active.
    const std::optional<Term> common = common_value(part, lanes, false);
    if (common && !terms_->has(*common, trait::kLane)) return common;
    if (!uses_neighbours) return std::nullopt;
    const std::optional<Term> shifted = common_value(part, lanes, true);
    return shifted || kind != Kind::choice ? shifted : resolved_by_branch(part, path);
  };
  const Term result = folded(
      terms_->rewritten(term, trait::kExchanged | trait::kLane, replace, resolved_[{path, uses_neighbours}]));
  return uses_neighbours && lanes.size() == 1 ? seen_from(result, lanes[0]) : result;
}

}  // namespace ubench::symbolic
