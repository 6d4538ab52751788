#include "ubench/passes/divide.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "ubench/analysis/evaluate.hpp"

namespace ubench {
namespace divide {
namespace {

using namespace ptx;

__extension__ using Wide = unsigned __int128;

/// Writes integer instructions of one width. The method is Granlund and Montgomery's, "Division by invariant
/// integers using multiplication", 1994.
class IntegerDivider {
 public:
  IntegerDivider(Builder& out, Type type) : out_(&out), width_(bits_of(type)) {}

  Operand unsigned_quotient(const Operand& dividend, std::uint64_t divisor) {
    if (std::has_single_bit(divisor)) return apply("shr.u", dividend, literal(std::countr_zero(divisor)));
    const int log = ceil_log2(divisor);
    if (const auto factor = exact_factor(divisor, log - 1, 0))
      return apply("shr.u", apply("mul.hi.u", dividend, word(*factor)), literal(log - 1));
    // The factor has one bit too many, whose share of the product is added without overflow.
    const Wide rest = (((Wide{1} << log) - divisor) << width_) / divisor + 1;
    const Operand high = apply("mul.hi.u", dividend, word(rest));
    const Operand half = apply("shr.u", apply("sub.u", dividend, high), literal(1));
    return apply("shr.u", apply("add.u", half, high), literal(log - 1));
  }

  /// `divisor` is over 1.
  Operand signed_quotient(const Operand& dividend, std::uint64_t divisor) {
    const int log = ceil_log2(divisor);
    if (std::has_single_bit(divisor)) {
      const Operand bias =
          apply("shr.u", apply("shr.s", dividend, literal(width_ - 1)), literal(width_ - log));
      return apply("shr.s", apply("add.s", dividend, bias), literal(log));
    }
    const std::optional<Wide> factor = exact_factor(divisor, log - 2, 1);
    Operand high =
        apply("mul.hi.s", dividend, word(factor.value_or((Wide{1} << (width_ + log - 1)) / divisor + 1)));
    if (!factor) high = apply("add.s", high, dividend);
    return apply("add.s", apply("shr.s", high, literal(factor ? log - 2 : log - 1)),
                 apply("shr.u", dividend, literal(width_ - 1)));
  }

  Operand apply(std::string_view name, const Operand& one, const Operand& other) {
    return out_->compute(fmt::format("{}{}", name, width_), {one, other});
  }

  Operand word(Wide bits) const {
    const int unused = 64 - width_;
    return literal(static_cast<std::int64_t>(static_cast<std::uint64_t>(bits) << unused) >> unused);
  }

 private:
  static int ceil_log2(std::uint64_t number) { return 64 - std::countl_zero(number - 1); }

  /// 2^(width + shift) / divisor, rounded up, if that errs by too little to change any quotient.
  std::optional<Wide> exact_factor(std::uint64_t divisor, int shift, int sign_bits) const {
    const Wide power = Wide{1} << (width_ + shift);
    const Wide factor = power / divisor + 1;
    return factor * divisor - power <= Wide{1} << (shift + sign_bits) ? std::optional(factor) : std::nullopt;
  }

  Builder* out_;
  int width_;
};

Operand integer_remainder(Builder& out, Type type, const Operand& dividend, std::uint64_t divisor) {
  IntegerDivider divider(out, type);
  if (!is_signed(type) && std::has_single_bit(divisor))
    return divider.apply("and.b", dividend, divider.word(divisor - 1));
  const Operand quotient = integer_quotient(out, type, dividend, divisor);
  return divider.apply("sub.s", dividend, divider.apply("mul.lo.s", quotient, divider.word(divisor)));
}

Operand float_literal(Type type, double number) {
  return {.kind = Operand::Kind::floating,
          .type = type,
          .bits = type == Type::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                                    : std::bit_cast<std::uint64_t>(number)};
}

/// A product with the rounded reciprocal, corrected once by its exact remainder, is the rounded quotient
/// (Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division when the divisor is
/// known in advance", 2004). That holds where nothing overflows or underflows, so the division stays for
/// extreme dividends. For a zero the product is right as it is.
void divide_double(Builder& out, const Instruction& division, double divisor) {
  constexpr int kExponentShift = 20;  // In the high word.
  constexpr int kLeastExponent = 1023 - 512;
  constexpr int kExponents = 1024;
  const Operand& dividend = division.inputs[0];
  const Operand inverse = float_literal(Type::f64, 1 / divisor);
  const Operand guess = out.compute("mul.rn.f64", {dividend, inverse});
  const Operand rest = out.compute("fma.rn.f64", {guess, float_literal(Type::f64, -divisor), dividend});
  const Operand quotient = out.compute("fma.rn.f64", {rest, inverse, guess});
  const Operand high =
      out.compute("cvt.u32.u64", {out.compute("shr.u64", {out.compute("mov.b64", {dividend}), literal(32)})});
  // Doubling drops the sign.
  const Operand place = out.compute(
      "mad.lo.u32", {high, literal(2), literal(-(std::int64_t{kLeastExponent} << (kExponentShift + 1)))});
  const Builder::Label done = out.new_label();
  out.jump_if(place, "lt", literal(std::int64_t{kExponents} << (kExponentShift + 1)), done);
  out.set(quotient, "mov.b64", {guess});
  out.jump(done, out.compute("setp.eq.f64", {dividend, float_literal(Type::f64, 0)}));
  out.set(quotient, division.spelling, {dividend, float_literal(Type::f64, divisor)});
  out.place(done);
  out.copy_as(division, division.results[0], quotient);
}

bool reduce_float_division(Builder& out, const Instruction& division, std::uint64_t bits) {
  const bool is_double = division.type == Type::f64;
  const double divisor =
      is_double ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  int exponent = 0;
  const double fraction = std::frexp(divisor, &exponent);
  if (!std::isnormal(divisor) || std::abs(exponent) > (is_double ? 256 : 100)) return false;
  if (std::abs(fraction) == 0.5) {
    out.set_as(division, division.results[0], "mul" + division.spelling.substr(division.name().size()),
               {division.inputs[0], float_literal(division.type, 1 / divisor)});
    return true;
  }
  // Of floats, ptxas's own code is then only two instructions longer.
  if (is_double) divide_double(out, division, divisor);
  return is_double;
}

}  // namespace
}  // namespace divide

ptx::Operand integer_quotient(Builder& out, ptx::Type type, const ptx::Operand& dividend,
                              std::uint64_t divisor) {
  divide::IntegerDivider divider(out, type);
  const std::uint64_t whole = extended(type, divisor);
  if (!is_signed(type)) return divider.unsigned_quotient(dividend, whole);
  const bool is_negative = static_cast<std::int64_t>(whole) < 0;
  const std::uint64_t magnitude = is_negative ? 0 - whole : whole;
  const ptx::Operand quotient = magnitude == 1 ? dividend : divider.signed_quotient(dividend, magnitude);
  return is_negative ? divider.apply("sub.s", literal(0), quotient) : quotient;
}

bool reduce_division(Builder& out, const ptx::Instruction& division, std::uint64_t divisor) {
  const ptx::Type type = division.type;
  const ptx::Operand& dividend = division.inputs[0];
  if (!division.results[0].is_register()) return false;
  if (!is_integer(type))
    return division.rounding == ptx::Rounding::rn && dividend.is_register() &&
           divide::reduce_float_division(out, division, divisor);
  divisor = cut_to(type, divisor);
  if (divisor == 0) return false;
  out.copy_as(division, division.results[0],
              division.opcode == ptx::Opcode::div ? integer_quotient(out, type, dividend, divisor)
                                                  : divide::integer_remainder(out, type, dividend, divisor));
  return true;
}

}  // namespace ubench
