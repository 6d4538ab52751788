// The meaning of PTX's integer and predicate instructions, in their own widths.

#include "ubench/verify/symbolic/arithmetic.hpp"

#include <fmt/core.h>

#include <bit>

namespace ubench::symbolic {
namespace {

using ptx::Modifier;
using ptx::Opcode;

/// Beyond these a product is left unexpanded. Indices are far smaller; hashes are not.
constexpr std::size_t kMostMonomials = 96;
constexpr std::size_t kMostFactors = 6;

int bitwise_operation(Terms& terms, Algebra algebra, int bits) {
  return terms.declare({fmt::format("bitwise {} {}", static_cast<int>(algebra), bits), bits, algebra});
}

int float_sum(Terms& terms, ptx::Type type) {
  return terms.declare({fmt::format("sum {}", ptx::name_of(type)), ptx::bits_of(type), Algebra::float_sum});
}

Wide nonzero(Wide divisor) {
  if (divisor == 0) not_followed("a division by zero");
  return divisor;
}

std::optional<Term> of_predicates(Terms& terms, Opcode opcode, std::span<const Term> inputs) {
  switch (opcode) {
    case Opcode::mov:
      return inputs[0];
    case Opcode::bit_not:
      return terms.negated(inputs[0]);
    case Opcode::bit_and:
      return terms.both(inputs[0], inputs[1]);
    case Opcode::bit_or:
      return terms.either(inputs[0], inputs[1]);
    case Opcode::bit_xor:
      return terms.decide(inputs[0], terms.negated(inputs[1]), inputs[1]);
    default:
      return std::nullopt;
  }
}

class IntegerInstruction {
 public:
  IntegerInstruction(Terms& terms, const LaunchSymbols& launch, const ptx::Instruction& instruction,
                     std::span<const Term> inputs, Term path)
      : terms_(&terms),
        launch_(&launch),
        instruction_(&instruction),
        inputs_(inputs),
        path_(path),
        bits_(ptx::bits_of(instruction.type)),
        is_signed_(ptx::is_signed(instruction.type)) {}

  std::optional<Term> result() {
    Terms& terms = *terms_;
    switch (instruction_->opcode) {
      case Opcode::add:
        return tidied(terms.add(inputs_[0], inputs_[1]));
      case Opcode::sub:
        return tidied(terms.subtract(inputs_[0], inputs_[1]));
      case Opcode::neg:
        return tidied(terms.scaled(inputs_[0], -1));
      case Opcode::bit_not:
        return tidied(terms.offset(terms.scaled(inputs_[0], -1), -1));
      case Opcode::abs:
        return terms.extreme(Kind::maximum,
                             terms.extreme(Kind::maximum, value(0), terms.scaled(value(0), -1)), kZero);
      case Opcode::min:
      case Opcode::max:
        return terms.extreme(instruction_->opcode == Opcode::min ? Kind::minimum : Kind::maximum, value(0),
                             value(1));
      case Opcode::mul:
      case Opcode::mad:
      case Opcode::mul24:
      case Opcode::mad24:
        return product();
      case Opcode::div:
      case Opcode::rem:
        return division();
      case Opcode::shl:
      case Opcode::shr:
        return shift();
      case Opcode::bit_and:
      case Opcode::bit_or:
      case Opcode::bit_xor:
        return logic();
      case Opcode::bfe:
        return bit_field();
      case Opcode::popc:
      case Opcode::clz:
        return count_of_bits();
      case Opcode::setp:
        return comparison();
      case Opcode::cvt:
        return conversion();
      default:
        return std::nullopt;
    }
  }

 private:
  Term value(std::size_t at) const { return terms_->wrapped(inputs_[at], bits_, is_signed_, path_); }
  Term constant(Wide number) const { return terms_->constant(number); }

  std::optional<Wide> literal(std::size_t at, int bits) const {
    const std::optional<Wide> number = terms_->value_of(inputs_[at]);
    return number ? std::optional(floor_mod(*number, power_of_two(bits))) : std::nullopt;
  }

  Term computed(decltype(Operation::compute) compute, std::vector<Term> operands) const {
    return terms_->apply({.name = instruction_->spelling, .bits = bits_, .compute = compute},
                         std::move(operands));
  }

  /// Compilers write a remainder as `a - a / b * b`, whose range intervals cannot see.
  Term tidied(Term term) const {
    Terms& terms = *terms_;
    term = terms.reduced(term, ptx::bits_of(instruction_->result_type));
    const Polynomial parts = terms.polynomial(term);
    for (const auto& [monomial, coefficient] : parts) {
      for (const Term factor : terms.factors(monomial)) {
        if (terms[factor].kind != Kind::quotient || parts.size() > kMostMonomials) continue;
        const Term a = terms[factor].operands[0];
        const Term b = terms[factor].operands[1];
        const Term multiple = terms.multiply(factor, b);
        const auto [leading, size] = terms.polynomial(multiple).back();
        if (leading != monomial || coefficient % size != 0 || terms.bounds(b, path_).low < 1) continue;
        const Term nothing = terms.add(terms.subtract(multiple, a), terms.remainder(a, b));
        const Term other = terms.add(term, nothing, -coefficient / size);
        if (terms.polynomial(other).size() < parts.size()) return other;
      }
    }
    return term;
  }

  bool is_small(Term a, Term b) const {
    const auto degree = [&](const Polynomial& parts) {
      std::size_t most = 0;
      for (const auto& [monomial, coefficient] : parts)
        most = std::max(most,
                        (*terms_)[monomial].kind == Kind::product ? (*terms_)[monomial].operands.size() : 1);
      return most;
    };
    const auto largest = [](const Polynomial& parts) {
      Wide most = 0;
      for (const auto& [monomial, coefficient] : parts) most = std::max(most, magnitude(coefficient));
      return Range{0, most};
    };
    const Polynomial one = terms_->polynomial(a);
    const Polynomial other = terms_->polynomial(b);
    return one.size() * other.size() <= kMostMonomials && degree(one) + degree(other) <= kMostFactors &&
           (largest(one) * largest(other)).high < power_of_two(90);
  }

  std::optional<Term> product() const {
    const bool is_short = instruction_->is({Opcode::mul24, Opcode::mad24});
    const bool is_exact = instruction_->has(Modifier::wide) || instruction_->has(Modifier::hi);
    if (is_short && is_exact) return std::nullopt;
    const auto factor = [&](std::size_t at) {
      return is_short   ? terms_->wrapped(inputs_[at], 24, is_signed_, path_)
             : is_exact ? value(at)
                        : terms_->reduced(inputs_[at], bits_);
    };
    if (!is_small(factor(0), factor(1))) return std::nullopt;
    Term result = terms_->multiply(factor(0), factor(1));
    if (instruction_->has(Modifier::hi)) result = terms_->quotient(result, constant(power_of_two(bits_)));
    return tidied(inputs_.size() > 2 ? terms_->add(result, inputs_[2]) : result);
  }

  Term division() const {
    Terms& terms = *terms_;
    const bool is_remainder = instruction_->opcode == Opcode::rem;
    if (const auto& folding = launch_->folding;
        folding && bits_ >= 32 && inputs_[0] == launch_->block_index[0] && value(1) == folding->columns)
      return is_remainder ? folding->column : folding->row;
    const Term a = value(0);
    const Term b = value(1);
    if (terms.bounds(b, path_).low < 1) {
      constexpr auto kQuotient = +[](Wide x, Wide y, int) { return x / nonzero(y); };
      constexpr auto kRemainder = +[](Wide x, Wide y, int) { return x % nonzero(y); };
      return computed(is_remainder ? kRemainder : kQuotient, {a, b});
    }
    const auto of = [&](Term dividend) {
      return is_remainder ? terms.remainder(dividend, b) : terms.quotient(dividend, b);
    };
    if (terms.bounds(a, path_).low >= 0) return of(a);
    return terms.choice(terms.nonnegative(a), of(a), terms.scaled(of(terms.scaled(a, -1)), -1));
  }

  Term shift() const {
    const bool is_left = instruction_->opcode == Opcode::shl;
    const std::optional<Wide> amount = literal(1, 32);
    if (!amount) {
      return computed(is_left ? +[](Wide x, Wide by, int bits) { return by >= bits ? 0 : floor_mod(x, power_of_two(bits - static_cast<int>(by))) << by; }
                              : +[](Wide x, Wide by, int bits) { return x >> std::min<Wide>(by, bits); },
                      {value(0), terms_->wrapped(inputs_[1], 32, false, path_)});
    }
    const Term power = constant(power_of_two(static_cast<int>(std::min<Wide>(*amount, bits_))));
    if (!is_left) return terms_->quotient(value(0), power);
    const int kept = std::max(bits_ - static_cast<int>(std::min<Wide>(*amount, bits_)), 1);
    const Term whole = terms_->reduced(inputs_[0], bits_);
    return tidied(terms_->multiply(is_small(whole, power) ? whole : terms_->reduced(whole, kept), power));
  }

  /// The bits from `low` up to `high`, in their place.
  Term bits_between(Term term, int low, int high) const {
    Terms& terms = *terms_;
    const auto below = [&](int end) {
      const bool fits = end >= bits_ || Range::of_width(end, false).holds(terms.bounds(term, path_));
      return fits ? term : terms.remainder(term, constant(power_of_two(end)));
    };
    return low == 0
               ? below(high)
               : terms.scaled(terms.quotient(below(high), constant(power_of_two(low))), power_of_two(low));
  }

  bool lies_below(Term small, Term multiple) const {
    const Wide step = divisor_of(terms_->polynomial(multiple), power_of_two(bits_));
    return Range{0, step - 1}.holds((*terms_)[small].range);
  }

  std::optional<Term> logic_with_literal() const {
    const Opcode opcode = instruction_->opcode;
    const std::size_t known = literal(1, bits_) ? 1 : 0;
    const Term other = inputs_[1 - known];
    const std::optional<Wide> mask = literal(known, bits_);
    if (!mask) return std::nullopt;
    const auto word = static_cast<std::uint64_t>(*mask);
    const int low = std::countr_zero(word);
    const auto high = static_cast<int>(std::bit_width(word));
    if (word == 0) return opcode == Opcode::bit_and ? kZero : other;
    if (opcode == Opcode::bit_and && std::popcount(word) == high - low) return bits_between(other, low, high);
    if (opcode == Opcode::bit_xor && std::popcount(word) == bits_)
      return terms_->offset(terms_->scaled(other, -1), -1);
    return std::nullopt;
  }

  /// A `bool` that was made of a condition.
  bool is_flag(Term term) const {
    const Node& node = (*terms_)[term];
    return term == kOne || (node.kind == Kind::choice && Range{0, 1}.holds(node.range));
  }

  Term logic() const {
    const Opcode opcode = instruction_->opcode;
    const Term a = terms_->reduced(inputs_[0], bits_);
    const Term b = terms_->reduced(inputs_[1], bits_);
    if (is_flag(a) && is_flag(b)) {
      const std::array tests{terms_->negated(terms_->is_zero(a)), terms_->negated(terms_->is_zero(b))};
      return terms_->choice(of_predicates(*terms_, opcode, tests).value(), kOne, kZero);
    }
    if (const std::optional<Term> masked = logic_with_literal()) return *masked;
    if (opcode != Opcode::bit_and && (lies_below(a, b) || lies_below(b, a))) return terms_->add(a, b);
    const Algebra algebra = opcode == Opcode::bit_and  ? Algebra::bit_and
                            : opcode == Opcode::bit_or ? Algebra::bit_or
                                                       : Algebra::bit_xor;
    const auto fits = [&](Term input) { return Range::of_width(bits_, false).holds((*terms_)[input].range); };
    const Term result = terms_->apply(bitwise_operation(*terms_, algebra, bits_),
                                      {fits(inputs_[0]) ? inputs_[0] : a, fits(inputs_[1]) ? inputs_[1] : b});
    // nvcc tests the high words of a 64-bit division's operands this way.
    const Range both = terms_->bounds(a, path_).joined(terms_->bounds(b, path_));
    const bool are_words = bits_ == 64 && Range::of_width(32, false).holds(both);
    return are_words ? terms_->apply(bitwise_operation(*terms_, algebra, 32), {a, b}) : result;
  }

  std::optional<Term> bit_field() const {
    const std::optional<Wide> position = literal(1, 8);
    const std::optional<Wide> length = literal(2, 8);
    if (!position || !length || *length == 0 || *position + *length > bits_) return std::nullopt;
    const Term shifted = terms_->quotient(inputs_[0], constant(power_of_two(static_cast<int>(*position))));
    return is_signed_ ? terms_->wrapped(shifted, static_cast<int>(*length), true, path_)
                      : bits_between(shifted, 0, static_cast<int>(*length));
  }

  Term count_of_bits() const {
    constexpr auto kOnes =
        +[](Wide x, Wide, int) -> Wide { return std::popcount(static_cast<std::uint64_t>(x)); };
    constexpr auto kZeros = +[](Wide x, Wide, int bits) -> Wide {
      return bits - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(x)));
    };
    const Term count = computed(instruction_->opcode == Opcode::popc ? kOnes : kZeros, {value(0)});
    return terms_->extreme(Kind::minimum, count, constant(bits_));
  }

  /// nvcc tests `threadIdx.x == 0 && blockIdx.x == 0` by an OR. Their sum is zero just as often, and with the
  /// block's first thread in place of its index, that is the global index.
  std::optional<Term> sum_of_indices(Term term) const {
    const Node& node = (*terms_)[term];
    if (terms_->operation_of(term).algebra == Algebra::bit_or && terms_->operation_of(term).bits >= 32) {
      const std::optional<Term> a = sum_of_indices(node.operands[0]);
      const std::optional<Term> b = sum_of_indices(node.operands[1]);
      return a && b ? std::optional(terms_->add(*a, *b)) : std::nullopt;
    }
    if (std::ranges::count(launch_->thread_index, term) > 0) return term;
    const auto own = std::ranges::find(launch_->dimensions, term, &DimensionTerms::block);
    return own != launch_->dimensions.end() ? std::optional(own->first) : std::nullopt;
  }

  Term comparison() const {
    Terms& terms = *terms_;
    using enum ptx::Comparison;
    const ptx::Comparison test = instruction_->comparison;
    if (test == eq || test == ne) {
      const bool tests_or = inputs_[1] == kZero && bits_ == 32 && terms[inputs_[0]].kind == Kind::operation;
      const std::optional<Term> index = tests_or ? sum_of_indices(inputs_[0]) : std::nullopt;
      if (index) return test == eq ? terms.is_zero(*index) : terms.negated(terms.is_zero(*index));
      const Term apart = terms.reduced(terms.subtract(inputs_[0], inputs_[1]), bits_);
      const bool is_near =
          Range{1 - power_of_two(bits_), power_of_two(bits_) - 1}.holds(terms.bounds(apart, path_));
      const Term equal = terms.is_zero(is_near ? apart : terms.wrapped(apart, bits_, true, path_));
      return test == eq ? equal : terms.negated(equal);
    }
    const Term a = value(test == lt || test == ge ? 0 : 1);
    const Term b = value(test == lt || test == ge ? 1 : 0);
    const Term is_less = is_flag(a) && is_flag(b)
                             ? terms.both(terms.is_zero(a), terms.negated(terms.is_zero(b)))
                             : terms.less(a, b);
    return test == lt || test == gt ? is_less : terms.negated(is_less);
  }

  std::optional<Term> conversion() const {
    if (!ptx::is_integer(instruction_->result_type) || inputs_.size() != 1) return std::nullopt;
    const int bits = ptx::bits_of(instruction_->result_type);
    return bits > bits_ ? value(0) : terms_->reduced(inputs_[0], bits);
  }

  Terms* terms_;
  const LaunchSymbols* launch_;
  const ptx::Instruction* instruction_;
  std::span<const Term> inputs_;
  Term path_;
  int bits_;
  bool is_signed_;
};

Fusion fusion_of(const ptx::Instruction& instruction) {
  if (ptx::is_integer(instruction.type) || instruction.rounding != ptx::Rounding::none) return Fusion::none;
  if (instruction.opcode == Opcode::mul) return Fusion::product;
  if (instruction.is({Opcode::neg, Opcode::abs})) return Fusion::sign;
  return instruction.is({Opcode::add, Opcode::sub}) ? Fusion::sum : Fusion::none;
}

Algebra algebra_of(const ptx::Instruction& instruction) {
  if (instruction.opcode == Opcode::cvt && instruction.result_type == ptx::Type::f64 &&
      instruction.type == ptx::Type::f32 && instruction.modifiers.are_among({Modifier::ftz}))
    return Algebra::float_widening;
  const bool is_plain = ptx::is_float(instruction.type) && !ptx::is_packed(instruction.type) &&
                        instruction.modifiers.are_among({Modifier::ftz}) &&
                        instruction.rounding <= ptx::Rounding::rn;
  if (!is_plain) return Algebra::none;
  switch (instruction.opcode) {
    case Opcode::add:
      return Algebra::float_sum;
    case Opcode::sub:
      return Algebra::float_difference;
    case Opcode::fma:
      return Algebra::float_fused;
    case Opcode::mul:
      return Algebra::float_product;
    case Opcode::min:
    case Opcode::max:
      return instruction.inputs.size() == 2 ? Algebra::float_extreme : Algebra::none;
    default:
      return Algebra::none;
  }
}

}  // namespace

std::optional<Term> interpreted(Terms& terms, const LaunchSymbols& launch,
                                const ptx::Instruction& instruction, std::span<const Term> inputs,
                                Term path) {
  const int bits = ptx::bits_of(instruction.type);
  if (instruction.type == ptx::Type::pred) return of_predicates(terms, instruction.opcode, inputs);
  if (instruction.opcode == Opcode::selp)
    return terms.choice(terms.given(inputs[2], path), inputs[0], inputs[1]);
  if (instruction.is({Opcode::mov, Opcode::cvta}) && inputs.size() == 1) return inputs[0];
  if (bits > 64) return std::nullopt;
  if (instruction.opcode == Opcode::mov) {
    const int each = bits / static_cast<int>(inputs.size());
    Term packed = kZero;
    for (int at = 0; const Term part : inputs)
      packed = terms.add(packed, terms.wrapped(part, each, false, path), power_of_two(each * at++));
    return terms.reduced(packed, bits);
  }
  const auto has_selector = [](const ptx::Operand& operand) {
    return operand.is_register() && !operand.text.empty();
  };
  const bool has_all_inputs = !instruction.is({Opcode::min, Opcode::max}) || inputs.size() == 2;
  if (!ptx::is_integer(instruction.type) ||
      !instruction.modifiers.are_among({Modifier::lo, Modifier::hi, Modifier::wide}) ||
      std::ranges::any_of(instruction.inputs, has_selector) || !has_all_inputs)
    return std::nullopt;
  return IntegerInstruction(terms, launch, instruction, inputs, path).result();
}

int uninterpreted(Terms& terms, const ptx::Instruction& instruction, int result, int bits, Traits traits) {
  std::string name = fmt::format("{} {} {}", instruction.spelling, result, bits);
  for (const auto* operands : {&instruction.results, &instruction.inputs}) {
    for (const ptx::Operand& operand : *operands) name += operand.is_register() ? ',' + operand.text : ",";
  }
  const Algebra algebra = algebra_of(instruction);
  const bool is_summed = algebra != Algebra::none && algebra != Algebra::float_extreme;
  return terms.declare({name, std::min(bits, 64), algebra, fusion_of(instruction), traits,
                        is_summed ? float_sum(terms, instruction.type) : -1});
}

std::optional<int> shuffle_source(const ptx::Instruction& shuffle, int lane, std::uint64_t operand,
                                  std::uint64_t control) {
  const int by = static_cast<int>(operand & 31);
  const int segment = static_cast<int>(control >> 8 & 31);
  const int limit = (lane & segment) | (static_cast<int>(control & 31) & ~segment);
  const int source = shuffle.has(Modifier::up)     ? lane - by
                     : shuffle.has(Modifier::down) ? lane + by
                     : shuffle.has(Modifier::bfly) ? lane ^ by
                                                   : (lane & segment) | (by & ~segment);
  return (shuffle.has(Modifier::up) ? source >= limit : source <= limit) ? std::optional(source)
                                                                         : std::nullopt;
}

std::optional<int> reduction_by(Terms& terms, ptx::Operation operation, ptx::Type type) {
  using enum ptx::Operation;
  if (!ptx::is_integer(type))
    return operation == add && !ptx::is_packed(type) ? std::optional(float_sum(terms, type)) : std::nullopt;
  const int bits = ptx::bits_of(type);
  switch (operation) {
    case add:
      return terms.integer_operation(Algebra::integer_sum);
    case min:
      return terms.integer_operation(Algebra::integer_minimum);
    case max:
      return terms.integer_operation(Algebra::integer_maximum);
    case bit_and:
      return bitwise_operation(terms, Algebra::bit_and, bits);
    case bit_or:
      return bitwise_operation(terms, Algebra::bit_or, bits);
    case bit_xor:
      return bitwise_operation(terms, Algebra::bit_xor, bits);
    default:
      return std::nullopt;
  }
}

}  // namespace ubench::symbolic
