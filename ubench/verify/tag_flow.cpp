// The tags of arithmetic.

#include <array>

#include "ubench/trace/arithmetic.hpp"
#include "ubench/trace/step_kind.hpp"
#include "ubench/verify/block_state.hpp"

namespace ubench {
namespace {

using tags::kSet;

/// A minimum or a maximum is one of its operands, tag and all.
TaggedValue extreme(bool is_maximum, ScalarType type, TaggedValue a, TaggedValue b,
                    ComparedValues& compared) {
  if (a.tag != 0 && b.tag != 0) compared.add(type, a, b);
  const double one = decode(type, a.bits);
  const double other = decode(type, b.bits);
  const bool are_alike = one == other || (std::isnan(one) && std::isnan(other));
  const bool takes_a = are_alike ? (a.tag == 0 || b.tag == 0 || is_maximum) == (a.tag >= b.tag)
                                 : std::isnan(other) || (is_maximum ? one > other : one < other);
  TaggedValue chosen = takes_a ? a : b;
  // A bound that cuts a value off still tells which value it was.
  if (const Tag beaten = (takes_a ? b : a).tag; chosen.tag == 0 && beaten != 0)
    chosen.tag = kSet | tags::hashed(beaten, tags::of_bits(type, chosen.bits));
  return chosen;
}

/// Between two tagged values it is a sum, so that a reduction may take them in any order.
Tag bitwise(Op op, ScalarType type, TaggedValue a, TaggedValue b) {
  if (a.tag != 0 && b.tag != 0) return kSet | tags::sum(a.tag & tags::kPrime, b.tag & tags::kPrime);
  if (a.tag == 0) std::swap(a, b);
  const Tag mask = tags::of_bits(type, b.bits);
  const bool is_identity = op == Op::bit_and ? mask == tags::of_integer(-1) : mask == 0;
  return a.tag == 0 || is_identity ? a.tag : kSet | tags::hashed(a.tag + static_cast<Tag>(op), mask);
}

/// Wide values pass through shuffles in parts, and must come out as they went in.
constexpr Tag part_mark(std::size_t part) { return tags::hashed(part, 0x7061); }

class TagFlow {
 public:
  TagFlow(BlockState& block, int number, const Lanes& lanes)
      : block_(&block),
        step_(&block.exact->program.steps[number]),
        lanes_(&lanes),
        opcode_(block.exact->opcodes[number]),
        in_{block.input(*step_, 0), block.input(*step_, 1), block.input(*step_, 2), block.input(*step_, 3)} {}

  void run() const {
    const Op op = step_->op;
    const bool is_ring = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::multiply_add;
    // Floats round, so even sums of indices need tags to be compared in another order.
    if (std::ranges::all_of(in_, &TaggedReader::is_plain) && !(is_ring && is_float(step_->type))) {
      for (const int result : step_->results)
        block_->write_tags(result, *lanes_, true, [](std::uint32_t) { return Tag{0}; });
    } else if (is_ring && !step_->saturates && !step_->clamps_at_zero) {
      ring();
    } else {
      others();
    }
  }

 private:
  template <class Compute>
  void each(Compute compute, std::size_t result = 0) const {
    const bool always = is_float(step_->type) && step_->op >= Op::add && step_->op <= Op::multiply_add;
    block_->tags.write(step_->results[result], *lanes_, std::ranges::all_of(in_, &TaggedReader::uniform),
                       [&](std::uint32_t lane) -> Tag {
                         const bool has_tag =
                             (in_[0][lane].tag | in_[1][lane].tag | in_[2][lane].tag | in_[3][lane].tag) != 0;
                         return has_tag || always ? compute(lane) : 0;
                       });
  }

  Tag term(std::size_t position, std::uint32_t lane) const {
    const TaggedValue held = in_[position][lane];
    if (held.tag != 0) return held.tag & tags::kPrime;
    if (held.bits != last_[position].bits)
      last_[position] = {
          held.bits,
          tags::of_bits(position == 2 && step_->op == Op::multiply_add ? step_->result_type : step_->type,
                        held.bits)};
    return last_[position].tag;
  }

  void ring() const {
    if (step_->op == Op::add)
      return each([&](auto lane) { return kSet | tags::sum(term(0, lane), term(1, lane)); });
    if (step_->op == Op::subtract)
      return each([&](auto lane) { return kSet | tags::sum(term(0, lane), tags::negated(term(1, lane))); });
    each([&](auto lane) {
      return kSet | tags::sum(tags::product(term(0, lane), term(1, lane)), term(2, lane));
    });
  }

  Tag hash(std::uint32_t lane) const {
    Tag all = opcode_;
    for (std::size_t at = 0; at < std::min(step_->inputs.size(), in_.size()); ++at)
      all = tags::hashed(all, term(at, lane));
    return kSet | all;
  }

  void others() const {
    const ScalarType type = step_->type;
    const auto same = [&](auto lane) { return in_[0][lane].tag; };
    switch (step_->op) {
      case Op::move:
        return each(same);
      case Op::convert:
        if (keeps_value()) return each(same);
        break;
      case Op::negate:
        return each([&](auto lane) { return kSet | tags::negated(term(0, lane)); });
      case Op::divide:
        if (!is_float(type)) break;
        return each(
            [&](auto lane) { return kSet | tags::product(term(0, lane), tags::hashed(1, term(1, lane))); });
      case Op::shift_left:
        return each([&](auto lane) {
          const TaggedValue by = in_[1][lane];
          return by.tag != 0 ? hash(lane) : kSet | tags::product(term(0, lane), Tag{1} << by.bits % 61);
        });
      case Op::bit_not:
        return each([&](auto lane) { return kSet | tags::negated(tags::sum(term(0, lane), 1)); });
      case Op::minimum:
      case Op::maximum:
        return each([&](auto lane) {
          return extreme(step_->op == Op::maximum, type, in_[0][lane], in_[1][lane], *block_->compared).tag;
        });
      case Op::bit_and:
      case Op::bit_or:
      case Op::bit_xor:
        return each([&](auto lane) { return bitwise(step_->op, type, in_[0][lane], in_[1][lane]); });
      case Op::compare:
        return each([&](auto lane) { return compare(lane); });
      case Op::select:
        return select();
      case Op::pack:
        return each([&](auto lane) { return pack(lane); });
      case Op::unpack:
        for (std::size_t part = 0; part < step_->results.size(); ++part)
          each([&](auto lane) { return kSet | tags::sum(term(0, lane), part_mark(part)); }, part);
        return;
      default:
        break;
    }
    each([&](auto lane) { return hash(lane); });
  }

  bool keeps_value() const {
    if (step_->saturates || step_->clamps_at_zero || step_->rounding != Rounding::none ||
        step_->inputs.size() > 1)
      return false;
    return is_float(step_->result_type) || size_of(step_->result_type) >= std::min(size_of(step_->type), 4);
  }

  /// An index that counts up from a loaded bound passes its end by as much as the block is wide, so among
  /// integers only what was loaded is noted. The result of a comparison that is noted has an input's tag.
  Tag compare(std::uint32_t lane) const {
    const auto is_datum = [&](std::size_t at) {
      return in_[at][lane].tag != 0 &&
             (is_float(step_->type) || block_->exact->is_loaded[step_->inputs[at]] ||
              tags::is_input(term(at, lane)));
    };
    if (!is_datum(0) || !is_datum(1)) return hash(lane);
    block_->compared->add(step_->type, in_[0][lane], in_[1][lane]);
    return kSet | tags::input(hash(lane));
  }

  /// Like a branch, it hands on what it chose. Unless the comparison was noted, the choice is added in, so
  /// that flags that are set in any order get one tag.
  void select() const {
    const auto is_literal = [&](std::size_t position) {
      return block_->exact->writers[step_->inputs[position]] == 0;
    };
    const bool of_literals = is_literal(0) && is_literal(1);
    each([&](auto lane) {
      const std::size_t chosen = (in_[2][lane].bits & 1) != 0 ? 0 : 1;
      const Tag choice = in_[2][lane].tag & tags::kPrime;
      if (choice == 0 || (tags::is_input(choice) && !of_literals)) return in_[chosen][lane].tag;
      return kSet | tags::sum(term(chosen, lane), choice);
    });
  }

  Tag pack(std::uint32_t lane) const {
    const auto whole = [&](std::size_t part) {
      return tags::sum(term(part, lane), tags::negated(part_mark(part)));
    };
    return whole(0) == whole(1) ? kSet | whole(0) : hash(lane);
  }

  BlockState* block_;
  const Step* step_;
  const Lanes* lanes_;
  Tag opcode_;
  std::array<TaggedReader, 4> in_;
  mutable std::array<TaggedValue, 4> last_{};  ///< The bits of each input that were last turned into a tag.
};

}  // namespace

void run_arithmetic(BlockState& block, int number, const Lanes& lanes) {
  // Tags come first, as they may need the bits of a register that the step overwrites.
  TagFlow(block, number, lanes).run();
  compute_step(block.exact->program.steps[number], lanes, block.bits);
}

void run_hashed(BlockState& block, int number, const Lanes& lanes) {
  const Step& step = block.exact->program.steps[number];
  if (step.needed && !is_float(step.result_type) && !has_pairs_of_halves(*step.source))
    return block.stop({Code::not_followed, step.source->name()});
  block.effects->has_made_up_bits = true;
  for (const std::uint32_t lane : lanes)
    block.results[lane] = {encode(step.result_type, 1), block.exact->opcodes[number]};
  for (const int input : step.inputs) {
    const TaggedReader held = block.read(input);
    for (const std::uint32_t lane : lanes) {
      Tag& tag = block.results[lane].tag;
      tag = tags::hashed(tag, held[lane].tag != 0 ? held[lane].tag : held[lane].bits);
    }
  }
  for (const int result : step.results) {
    for (const std::uint32_t lane : lanes)
      block.results[lane].tag = kSet | tags::hashed(block.results[lane].tag, 1);
    block.write(result, lanes);
  }
}

Reduction reduction_of(const Step& step) {
  using enum ptx::Operation;
  constexpr std::array kOperations{add, min, max, bit_and, bit_or, bit_xor, exch, inc, dec};
  const auto* found = std::ranges::find(kOperations, step.source->operation);
  return found == kOperations.end() ? Reduction::exchange
                                    : static_cast<Reduction>(found - kOperations.begin());
}

TaggedValue reduce(Reduction how, ScalarType type, TaggedValue a, TaggedValue b, ComparedValues& compared) {
  const auto plus = [&](Tag added) {
    return (a.tag | b.tag) == 0 && !is_float(type) ? 0
                                                   : kSet | tags::sum(tags::of(type, a.bits, a.tag), added);
  };
  switch (how) {
    case Reduction::add:
      return {is_float(type) ? encode(type, decode(type, a.bits) + decode(type, b.bits)) : a.bits + b.bits,
              plus(tags::of(type, b.bits, b.tag))};
    case Reduction::minimum:
    case Reduction::maximum:
      return extreme(how == Reduction::maximum, type, a, b, compared);
    case Reduction::bit_and:
      return {a.bits & b.bits, b.tag == 0 ? a.tag : bitwise(Op::bit_and, type, a, b)};
    case Reduction::bit_or:
      return {a.bits | b.bits, b.tag == 0 ? a.tag : bitwise(Op::bit_or, type, a, b)};
    case Reduction::bit_xor:
      return {a.bits ^ b.bits, b.tag == 0 ? a.tag : bitwise(Op::bit_xor, type, a, b)};
    case Reduction::increment:
      return {Widen(type)(a.bits) >= Widen(type)(b.bits) ? 0 : a.bits + 1, plus(1)};
    case Reduction::decrement:
      return {a.bits == 0 || Widen(type)(a.bits) > Widen(type)(b.bits) ? b.bits : a.bits - 1,
              plus(tags::negated(1))};
    default:
      return b;
  }
}

}  // namespace ubench
