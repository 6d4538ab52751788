#include "ubench/verify/symbolic/terms.hpp"

#include <bit>

#include "ubench/base/hash.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {

void not_followed(std::string_view what) { throw NotProved({Unproved::not_followed, what}); }
void give_up_at(int line) { throw NotProved({Unproved::cooperation_not_proved, line}); }

Terms::Terms() {
  intern({Kind::truth, 0});
  intern({Kind::truth, 1});
  constant(0);
  constant(1);
}

Term Terms::intern(Node node) {
  if (++work_ > most_work_) throw NotProved(Unproved::too_long_to_check);
  std::uint64_t hash =
      mix_bits(static_cast<std::uint64_t>(node.kind) << 32 | static_cast<unsigned>(node.tag));
  for (const Term operand : node.operands) hash = mix_bits(hash + operand);
  for (const Wide number : node.numbers)
    hash = mix_bits(hash + static_cast<std::uint64_t>(number) + static_cast<std::uint64_t>(number >> 61));
  for (auto [found, last] = by_hash_.equal_range(hash); found != last; ++found) {
    const Node& known = nodes_[found->second];
    if (known.kind == node.kind && known.tag == node.tag && known.operands == node.operands &&
        known.numbers == node.numbers && known.range == node.range && known.traits == node.traits)
      return found->second;
  }
  nodes_.push_back(std::move(node));
  return by_hash_.emplace(hash, static_cast<Term>(nodes_.size() - 1))->second;
}

Term Terms::make(Node node, Traits bound) {
  // Terms are walked by recursion, on a worker thread's stack.
  constexpr int kMostDepth = 3000;
  for (const Term operand : node.operands) {
    node.traits |= nodes_[operand].traits & ~bound;
    node.depth = std::max(node.depth, nodes_[operand].depth + 1);
  }
  if (node.depth > kMostDepth) throw NotProved(Unproved::too_long_to_check);
  return intern(std::move(node));
}

std::optional<Wide> Terms::value_of(Term term) const {
  return nodes_[term].kind == Kind::constant ? std::optional(nodes_[term].numbers[0]) : std::nullopt;
}

Term Terms::constant(Wide value) {
  if (magnitude(value) >= kUnbounded) throw NotProved(Unproved::too_long_to_check);
  return intern({Kind::constant, 0, {}, {value}, {value, value}});
}

Term Terms::symbol(const std::string& name, Range range, Traits traits) {
  const int tag = symbol_tags_.try_emplace(name, static_cast<int>(symbol_tags_.size())).first->second;
  return intern({Kind::symbol, tag, {}, {}, range, traits});
}

int Terms::declare(const Operation& operation) {
  const auto [entry, is_new] =
      operation_tags_.try_emplace(operation.name, static_cast<int>(operations_.size()));
  if (is_new) operations_.push_back(operation);
  return entry->second;
}

const Operation& Terms::operation_of(Term term) const {
  static const Operation none;
  return nodes_[term].kind == Kind::operation ? operations_[nodes_[term].tag] : none;
}

Term Terms::apply(int operation, std::vector<Term> operands) {
  const Operation& applied = operations_[operation];
  if (applied.compute != nullptr &&
      std::ranges::all_of(operands, [&](Term one) { return value_of(one).has_value(); }))
    return constant(
        floor_mod(applied.compute(*value_of(operands.front()), *value_of(operands.back()), applied.bits),
                  power_of_two(applied.bits)));
  switch (applied.algebra) {
    case Algebra::integer_sum:
      return add(operands.at(0), operands.at(1));
    case Algebra::integer_minimum:
      return extreme(Kind::minimum, operands.at(0), operands.at(1));
    case Algebra::integer_maximum:
      return extreme(Kind::maximum, operands.at(0), operands.at(1));
    case Algebra::bit_and:
    case Algebra::bit_or:
    case Algebra::bit_xor:
      return bitwise(operation, operands.at(0), operands.at(1));
    default:
      return make({Kind::operation,
                   operation,
                   std::move(operands),
                   {},
                   Range::of_width(applied.bits, false),
                   applied.traits});
  }
}

/// Its operands count modulo its width.
Term Terms::bitwise(int operation, Term a, Term b) {
  const Operation& applied = operations_[operation];
  Range range = Range::of_width(applied.bits, false);
  if (value_of(a) && value_of(b)) {
    const Wide x = *value_of(a);
    const Wide y = *value_of(b);
    return constant(range.high & (applied.algebra == Algebra::bit_and  ? x & y
                                  : applied.algebra == Algebra::bit_or ? x | y
                                                                       : x ^ y));
  }
  const auto most = [&](Term term) { return range.holds(nodes_[term].range) ? nodes_[term].range : range; };
  const auto [lesser, greater] = std::minmax({most(a).high, most(b).high});
  range.high = applied.algebra == Algebra::bit_and
                   ? lesser
                   : power_of_two(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(greater)))) - 1;
  return make({Kind::operation, operation, {std::min(a, b), std::max(a, b)}, {}, range});
}

Term Terms::after(Term term, Term loop) {
  if (nodes_[loop].kind != Kind::loop) not_followed("a loop of another thread");
  const Traits own = trait::loop(nodes_[loop].tag);
  if (!has(term, own)) return term;
  return make({Kind::after, 0, {term, loop}, {}, nodes_[term].range}, own);
}

Term Terms::all_lanes(int operation, Term term) {
  constexpr Range kLanes{1, 1024};
  const Operation& reduction = operations_[operation];
  const Range range = reduction.algebra == Algebra::integer_sum ? nodes_[term].range * kLanes
                      : reduction.is_integer_extreme()          ? nodes_[term].range
                                                                : Range::of_width(reduction.bits, false);
  return make({Kind::all_lanes, operation, {term}, {}, range, trait::kAllLanes}, trait::kThread);
}

Term Terms::in_lane(Term term, int lane) {
  if (!has(term, trait::kThread)) return term;
  return make({Kind::lane, lane, {term}, {}, nodes_[term].range, trait::kLane}, trait::kThread);
}

}  // namespace ubench::symbolic
