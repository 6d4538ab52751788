#include "ubench/trace/step_kind.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "ubench/messages/trace_note.hpp"

namespace ubench {
namespace {

using ptx::Modifier;
using ptx::Opcode;

Op op_in_table(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  static const std::map<Opcode, Op> ops{
      {mov, Op::move}, {cvta, Op::move}, {cvt, Op::convert}, {selp, Op::select}, {setp, Op::compare},
      {add, Op::add}, {sub, Op::subtract}, {mul, Op::multiply}, {mul24, Op::multiply},
      {mad, Op::multiply_add}, {mad24, Op::multiply_add}, {fma, Op::multiply_add}, {div, Op::divide},
      {rem, Op::remainder}, {min, Op::minimum}, {max, Op::maximum}, {abs, Op::absolute}, {sad, Op::add_distance},
      {neg, Op::negate}, {bit_and, Op::bit_and}, {bit_or, Op::bit_or}, {bit_xor, Op::bit_xor}, {bit_not, Op::bit_not},
      {shl, Op::shift_left}, {shr, Op::shift_right}, {bfe, Op::extract_bits}, {bfi, Op::insert_bits},
      {prmt, Op::permute_bytes}, {popc, Op::count_ones}, {clz, Op::count_leading_zeros},
      {brev, Op::reverse_bits}, {sqrt, Op::root}, {rsqrt, Op::inverse_root}, {rcp, Op::reciprocal},
      {sin, Op::sine}, {cos, Op::cosine}, {ex2, Op::exp2}, {lg2, Op::log2}, {tanh, Op::tanh},
      {copysign, Op::copy_sign}, {ld, Op::load}, {ldu, Op::load}, {st, Op::store}, {atom, Op::atomic},
      {red, Op::atomic}, {bar, Op::barrier}, {bar_warp, Op::barrier}, {bra, Op::branch}, {ret, Op::exit},
      {exit, Op::exit}, {trap, Op::exit}};
  // clang-format on
  const auto found = ops.find(opcode);
  return found == ops.end() ? Op::opaque : found->second;
}

/// Bits count as unsigned, and a predicate as a byte. Nothing for types that the arithmetic lacks.
std::optional<ScalarType> scalar_type_of(ptx::Type type) {
  using enum ptx::Type;
  // clang-format off
  static const std::map<ptx::Type, ScalarType> types{
      {pred, ScalarType::u8}, {b8, ScalarType::u8}, {b16, ScalarType::u16}, {b32, ScalarType::u32}, {b64, ScalarType::u64},
      {u8, ScalarType::u8}, {u16, ScalarType::u16}, {u32, ScalarType::u32}, {u64, ScalarType::u64},
      {s8, ScalarType::i8}, {s16, ScalarType::i16}, {s32, ScalarType::i32}, {s64, ScalarType::i64},
      {f16, ScalarType::f16}, {bf16, ScalarType::bf16}, {f32, ScalarType::f32}, {f64, ScalarType::f64}};
  // clang-format on
  const auto found = types.find(type);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// Whether `compute_step` does all that the instruction asks. `.cc` is allowed, since no instruction that is
/// computed reads the carry.
bool is_computed(const ptx::Instruction& one) {
  const auto has = [&](Modifier modifier) { return one.has(modifier); };
  const std::size_t most_inputs = one.opcode == Opcode::cvt                          ? 1
                                  : one.is({Opcode::setp, Opcode::min, Opcode::max}) ? 2
                                                                                     : 4;
  return one.is_understood && one.results.size() == 1 && one.inputs.size() <= most_inputs &&
         one.rounding != ptx::Rounding::rna &&
         std::ranges::all_of(
             one.types, [](ptx::Type type) { return type == ptx::Type::b128 || scalar_type_of(type); }) &&
         std::ranges::none_of(std::array{Modifier::satfinite, Modifier::nan, Modifier::xorsign, Modifier::abs,
                                         Modifier::oob, Modifier::pack},
                              has);
}

Op op_of(const ptx::Instruction& one) {
  Op op = op_in_table(one.opcode);
  // The form that __ffs compiles to. It gives -1 where `clz` gives the width.
  if (one.opcode == Opcode::bfind && one.has(Modifier::shiftamt) && one.type == ptx::Type::u32)
    op = Op::find_top_bit;
  if (one.opcode == Opcode::shf) op = one.has(Modifier::left) ? Op::funnel_left : Op::funnel_right;
  if (one.has(Modifier::hi)) op = one.opcode == Opcode::mul ? Op::multiply_high : Op::opaque;
  return op < Op::load && !is_computed(one) ? Op::opaque : op;
}

std::uint8_t outcomes_of(ptx::Comparison comparison) {
  using enum ptx::Comparison;
  constexpr std::array<int, 6> kOrdered{kEqual,         kLess | kGreater, kLess,
                                        kLess | kEqual, kGreater,         kGreater | kEqual};
  if (comparison == none) return 0;
  if (comparison >= num) return comparison == num ? kLess | kEqual | kGreater : static_cast<int>(kUnordered);
  const auto place = static_cast<std::size_t>(comparison) - static_cast<std::size_t>(eq);
  return static_cast<std::uint8_t>(kOrdered.at(place % kOrdered.size()) |
                                   (comparison >= equ ? kUnordered : 0));
}

Space space_of(ptx::StateSpace space) {
  constexpr std::array kSpaces{Space::generic, Space::global,   Space::shared,
                               Space::local,   Space::constant, Space::constant};
  return kSpaces.at(static_cast<std::size_t>(space));
}

void set_rounding(Step& step, ptx::Rounding rounding) {
  using enum ptx::Rounding;
  const Rounding way = rounding == rz || rounding == rzi   ? Rounding::zero
                       : rounding == rm || rounding == rmi ? Rounding::down
                       : rounding == rp || rounding == rpi ? Rounding::up
                       : rounding == rni                   ? Rounding::nearest
                                                           : Rounding::none;
  (rounding >= rni ? step.rounding : step.direction) = way;
}

/// From the table of modes in the PTX manual.
std::uint64_t selectors_of(const ptx::Instruction& one) {
  using enum Modifier;
  constexpr std::array<std::pair<Modifier, std::uint64_t>, 6> kModes{{{f4e, 0x6543'5432'4321'3210},
                                                                      {b4e, 0x0123'7012'6701'5670},
                                                                      {rc8, 0x3333'2222'1111'0000},
                                                                      {ecl, 0x3333'3222'3211'3210},
                                                                      {ecr, 0x3210'2210'1110'0000},
                                                                      {rc16, 0x3232'1010'3232'1010}}};
  for (const auto& [mode, selectors] : kModes) {
    if (one.has(mode)) return selectors;
  }
  return 0;
}

/// Types that the arithmetic lacks are passed over, and 128 bits are moved as two halves.
void set_types(Step& step, const ptx::Instruction& one) {
  bool is_first = true;
  for (const ptx::Type named : one.types) {
    const std::optional<ScalarType> type = scalar_type_of(named);
    if (!type) continue;
    step.type = *type;
    if (std::exchange(is_first, false)) step.result_type = *type;
  }
  if (one.opcode == Opcode::setp || one.has(Modifier::wide))
    step.result_type = scalar_type_of(one.result_type).value_or(step.result_type);
  step.bytes = one.vector_size * size_of(step.type);
  if (one.type != ptx::Type::b128 || !one.is({Opcode::ld, Opcode::ldu, Opcode::st, Opcode::mov})) return;
  step.type = step.result_type = ScalarType::u64;
  step.bytes = ptx::bytes_of(one.type);
}

/// Its result is not followed, but it costs about what an addition does, or has a class of its own.
bool has_known_cost(const ptx::Instruction& one) {
  using enum Opcode;
  return op_in_table(one.opcode) != Op::opaque ||
         one.is({video, vote, brx,  call,  shfl, match,    redux, activemask,    elect,
                 lop3,  set,  slct, testp, addc, subc,     madc,  dp2a,          dp4a,
                 bfind, fns,  bmsk, szext, cnot, isspacep, fence, griddepcontrol});
}

bool bypasses_l1(const ptx::Instruction& one) {
  using enum Modifier;
  const bool is_ordered = one.opcode == Opcode::ld && (one.has(gpu) || one.has(sys) || one.has(cluster));
  return is_ordered || one.has(cg) || one.has(cv) || one.has(is_volatile);
}

void add_warning(Step& step, const ptx::Instruction& one) {
  if (step.op == Op::opaque && !has_known_cost(one)) {
    step.warning = {TraceNote::cost_not_modelled, one.name()};
    step.warns_if_needed = false;
  } else if (step.op == Op::opaque || step.op == Op::barrier) {
    step.warning = {TraceNote::depends_on_instruction,
                    op_in_table(one.opcode) < Op::load ? one.spelling : one.name()};
  } else if (step.op == Op::atomic) {
    step.warning = step.swaps_if_equal ? TraceNote::swap_succeeds : TraceNote::depends_on_atomic;
  }
  // The launch's geometry settles only the indices, the sizes and the lane.
  if (one.inputs.size() == 1 && one.results.size() == 1 && one.inputs[0].special > ptx::Special::laneid)
    step.warning = {TraceNote::depends_on_register, one.inputs[0].text};
}

}  // namespace

bool has_pairs_of_halves(const ptx::Instruction& instruction) {
  return std::ranges::any_of(instruction.types,
                             [](ptx::Type type) { return ptx::is_packed(type) && type != ptx::Type::f32x2; });
}

Step step_kind(const ptx::Instruction& instruction) {
  if (instruction.opcode == Opcode::pragma) return {.keeps_loop_rolled = true, .source = &instruction};
  Step step{.op = op_of(instruction), .source = &instruction};
  set_types(step, instruction);
  set_rounding(step, instruction.rounding);
  step.outcomes = step.op == Op::compare ? outcomes_of(instruction.comparison) : 0;
  step.guard_negated = instruction.is_guard_negated;
  step.saturates = instruction.has(Modifier::sat) || instruction.has(Modifier::clamp);
  step.clamps_at_zero = instruction.has(Modifier::relu);
  step.selectors = selectors_of(instruction);
  step.shuffles = instruction.opcode == Opcode::shfl;
  step.space = space_of(instruction.space);
  step.read_only = instruction.has(Modifier::nc);
  step.bypasses_l1 = bypasses_l1(instruction);
  step.flushes_denormals = instruction.has(Modifier::ftz);
  step.has_24_bit_inputs = instruction.is({Opcode::mul24, Opcode::mad24});
  step.swaps_if_equal = instruction.operation == ptx::Operation::cas;
  // A predicate is held as 0 or 1.
  if (step.op == Op::bit_not && instruction.type == ptx::Type::pred) {
    step.op = Op::compare;
    step.outcomes = kEqual;
  }
  // A move extends its type to the whole register, and nothing waits for it.
  if (step.op == Op::convert && instruction.is_call_glue) {
    step.op = Op::move;
    step.result_type = step.type;
  }
  add_warning(step, instruction);
  return step;
}

}  // namespace ubench
