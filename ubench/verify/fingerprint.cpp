#include "ubench/verify/fingerprint.hpp"

#include <utility>

#include "ubench/trace/arithmetic.hpp"
#include "ubench/verify/tag.hpp"

namespace ubench {
namespace {

Tag inverse(Tag number) {
  Tag result = 1;
  for (Tag power = tags::kPrime - 2; power > 0; power /= 2, number = tags::product(number, number)) {
    if (power % 2 == 1) result = tags::product(result, number);
  }
  return result;
}

/// Registers hold polynomials, evaluated at a random point: where two agree there, they are the same
/// polynomial but for a chance of about their degree in 2^61 (the Schwartz-Zippel lemma).
class Fingerprint {
 public:
  Fingerprint(const ExactProgram& exact, const Layout& layout, const Geometry& geometry)
      : exact_(&exact),
        geometry_(&geometry),
        held_(exact.program.registers),
        bits_(exact.program.registers, 1) {
    for (const auto& [number, bits] : exact.program.constants) set_known(number, bits, ScalarType::i64);
    for (int side = 0; side < 3; ++side) {
      const int size = geometry.block.value_or(geometry.pinned)[side];
      set_known(kBlockSize + side, size, ScalarType::i32);
      held_[kThreadIndex + side] = {tags::hashed(kThreadIndex + side, size)};
      if (size == 1) set_known(kThreadIndex + side, 0, ScalarType::i32);
    }
    for (int axis = 0; axis < 3; ++axis) place_along(axis, layout.axes[axis]);
    held_[kLaneId] = {drawn(kLaneId)};
    if (layout.is_folded)
      folded_index_ =
          tags::sum(held_[kBlockIndex].tag, tags::product(held_[kBlockIndex + 1].tag, held_[kGridSize].tag));
  }

  std::uint64_t run() {
    const Program& program = exact_->program;
    for (const Segment& segment : exact_->segments) {
      for (int at = segment.first; at < segment.end; ++at)
        visit(program.steps[at], exact_->opcodes[at], exact_->forms[at]);
      mix(tags::hashed(static_cast<Tag>(segment.next), static_cast<Tag>(segment.taken)));
    }
    return all_;
  }

 private:
  struct Term {
    Tag tag = 0;
    bool is_known = false;  ///< Its bits are in `bits_`.
  };

  Tag drawn(int number) const { return tags::hashed(geometry_->draw + 1, 100 + number); }
  void mix(Tag tag) { all_ = tags::hashed(all_, tag); }

  void set_known(int number, std::uint64_t bits, ScalarType type) {
    bits_.set(number, bits);
    held_[number] = {is_float(type) ? tags::reduced(bits) : tags::of_bits(type, bits), true};
  }

  /// The global index is one number in every draw, and the first of the thread's indices makes up the rest.
  void place_along(int axis, const GridAxis& use) {
    const Tag index = tags::hashed(7, axis);
    set_known(kGridSize + axis, geometry_->grid[axis], ScalarType::i32);
    held_[kBlockIndex + axis] = {index};
    const int first = static_cast<int>(std::ranges::find(use.follows, true) - use.follows.begin());
    Tag threads = 1;
    Tag rest = 0;
    for (int side = first; side < 3; ++side) {
      if (!use.follows[side]) continue;
      if (!geometry_->block) held_[kBlockSize + side] = {drawn(kBlockSize + side)};
      if (side != first && (!geometry_->block || (*geometry_->block)[side] > 1))
        held_[kThreadIndex + side] = {drawn(side)};
      if (side != first) rest = tags::sum(rest, tags::product(held_[kThreadIndex + side].tag, threads));
      threads = tags::product(threads, held_[kBlockSize + side].tag);
    }
    if (first < 3) {
      held_[kBlockIndex + axis] = {drawn(kBlockIndex + axis)};
      held_[kThreadIndex + first] = {tags::sum(
          index, tags::negated(tags::sum(rest, tags::product(held_[kBlockIndex + axis].tag, threads))))};
      if (!geometry_->block) held_[kGridSize + axis] = {drawn(kGridSize + axis)};
    } else if (geometry_->grid[axis] == 1 && !geometry_->strides[axis]) {
      set_known(kBlockIndex + axis, 0, ScalarType::i32);
    }
    if (geometry_->strides[axis])
      held_[kGridSize + axis] = {tags::product(tags::hashed(8, axis), inverse(threads))};
  }

  Tag input(const Step& step, std::size_t at) const {
    return at < step.inputs.size() ? held_[step.inputs[at]].tag : 0;
  }

  Tag hash(const Step& step, Tag opcode) const {
    for (const int number : step.inputs) opcode = tags::hashed(opcode, held_[number].tag);
    return opcode;
  }

  Tag polynomial(const Step& step, Tag opcode) const {
    const Tag a = input(step, 0);
    const Tag b = input(step, 1);
    if (step.op == Op::move) return a;
    if (is_float(step.type) || is_float(step.result_type) || step.saturates || size_of(step.result_type) < 4)
      return hash(step, opcode);
    const bool unfolds = a == folded_index_ && b == held_[kGridSize].tag;
    switch (step.op) {
      case Op::convert:
        return size_of(step.type) < 4 ? hash(step, opcode) : a;
      case Op::add:
        return tags::sum(a, b);
      case Op::subtract:
        return tags::sum(a, tags::negated(b));
      case Op::negate:
        return tags::negated(a);
      case Op::bit_not:
        return tags::negated(tags::sum(a, 1));
      case Op::multiply:
      case Op::multiply_add:
        return tags::sum(tags::product(a, b), input(step, 2));
      case Op::shift_left:
        return b < 32 ? tags::product(a, Tag{1} << b) : hash(step, opcode);
      case Op::divide:
      case Op::remainder:
        return unfolds ? held_[kBlockIndex + (step.op == Op::divide ? 1 : 0)].tag : hash(step, opcode);
      default:
        return hash(step, opcode);
    }
  }

  /// A register with several writers is a new unknown, and each value that it is given counts.
  void define(const Step& step, int result, Term term) {
    if (exact_->writers[result] == 1) {
      held_[result] = term;
      return;
    }
    if (held_[result].tag == 0) held_[result] = {tags::hashed(9, ++unknowns_)};
    mix(tags::hashed(held_[result].tag, term.tag));
    if (step.guard != kNone) mix(held_[step.guard].tag + (step.guard_negated ? 1 : 0));
  }

  void visit(const Step& step, Tag opcode, Form form) {
    const bool is_known =
        std::ranges::all_of(step.inputs, [&](int number) { return held_[number].is_known; });
    if (is_known && step.op == Op::load && step.space == Space::constant) return load_constant(step);
    if (is_known && form == Form::arithmetic) {
      compute_step(step, {0}, bits_);
      for (const int result : step.results) define_known(step, result, bits_[result][0], step.result_type);
      return;
    }
    Tag value = form == Form::arithmetic ? polynomial(step, opcode) : hash(step, opcode);
    if (form != Form::arithmetic && form != Form::hashed) {
      const Tag guard = step.guard == kNone ? 0 : held_[step.guard].tag + (step.guard_negated ? 1 : 0);
      mix(tags::hashed(value + static_cast<Tag>(step.offset), guard));
      // A parameter that is indexed at run time may follow the block, unseen.
      if (step.op == Op::load && step.opcode.find(".param") != std::string::npos)
        mix(exact_->parameters_hash);
      value = all_;
    }
    for (Tag part = 0; const int result : step.results)
      define(step, result, {part++ == 0 ? value : tags::hashed(value, part)});
  }

  void define_known(const Step& step, int result, std::uint64_t bits, ScalarType type) {
    const Term before = held_[result];
    set_known(result, bits, type);
    define(step, result, std::exchange(held_[result], before));
  }

  void load_constant(const Step& step) {
    const std::uint64_t address = bits_[step.inputs[0]][0] + static_cast<std::uint64_t>(step.offset);
    const int size = size_of(step.type);
    for (std::uint64_t part = 0; const int result : step.results)
      define_known(step, result, Widen(step.type)(exact_->program.memory.read(address + part++ * size, size)),
                   step.type);
  }

  const ExactProgram* exact_;
  const Geometry* geometry_;
  std::vector<Term> held_;
  Registers bits_;
  Tag folded_index_ = tags::kPrime;  ///< Which no tag equals.
  Tag unknowns_ = 0;
  Tag all_ = 0;
};

}  // namespace

std::uint64_t fingerprint(const ExactProgram& exact, const Layout& layout, const Geometry& geometry) {
  return Fingerprint(exact, layout, geometry).run();
}

}  // namespace ubench
