#include "ubench/passes/pin_fusion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ubench {
namespace {

using namespace ptx;

bool is_open(const Instruction& one) { return is_float(one.type) && one.rounding == ptx::Rounding::none; }
bool is_open_sum(const Instruction& one) { return one.is({Opcode::add, Opcode::sub}) && is_open(one); }
bool is_open_product(const Instruction& one) { return one.opcode == Opcode::mul && is_open(one); }

/// ptxas makes it a reciprocal and a product.
bool is_fast_quotient(const Instruction& one) {
  return one.opcode == Opcode::div && one.has(Modifier::approx) && one.has(Modifier::ftz);
}

/// Whether a factor is a power of two, which ptxas can merge into the next product.
bool is_scaling(const Instruction& product) {
  return std::ranges::any_of(product.inputs, [](const Operand& factor) {
    constexpr std::uint64_t kMantissa = (1U << 23) - 1;
    return factor.kind == Operand::Kind::floating && factor.type == Type::f32 &&
           (factor.bits & kMantissa) == 0;
  });
}

/// The name with the instruction's other words.
std::string respelled(std::string_view name, const Instruction& one) {
  return fmt::format("{}{}", name, std::string_view(one.spelling).substr(one.name().size()));
}

class FusionPinner {
 public:
  FusionPinner(const KernelInfo& code, const ArithmeticByLine& made)
      : code_(&code.function().instructions), uses_(&code.def_use()), made_(&made), out_{code.function()} {
    for (const PtxFunction& function : code.module().functions) {
      for (const PtxInstruction& instruction : function.instructions) ++statements_on_line_[instruction.line];
    }
  }

  PinnedFunction run() && {
    for (int at = 0; at < std::ssize(*code_); ++at) {
      const Instruction& one = (*code_)[at];
      if (is_open_sum(one)) choose_for(at);
      if (is_open_product(one) && is_merged_scaling(one)) out_.is_guess = true;
    }
    expand_each(out_.function.instructions,
                [&](int at, const Instruction& one, std::vector<Instruction>& out) { pin(at, one, out); });
    return std::move(out_);
  }

 private:
  /// The instructions through which a product reaches a sum. The product is last.
  using Chain = std::vector<int>;
  using Factors = std::array<Operand, 2>;

  Chain chain_to(const Instruction& sum, const Operand& term) const {
    constexpr std::size_t kLongestChain = 16;
    Chain chain;
    for (const Operand* value = &term; value->is_register() && chain.size() < kLongestChain;) {
      const int writer = chain.emplace_back(uses_->only_writer(value->index));
      if (writer == kNone || !(*code_)[writer].results[0].is_register()) break;
      const Instruction& one = (*code_)[writer];
      const bool is_alike = one.type == sum.type && one.has(Modifier::ftz) == sum.has(Modifier::ftz);
      if (is_alike && ((is_open_product(one) && !one.has(Modifier::sat)) || is_fast_quotient(one)))
        return chain;
      if (one.opcode != Opcode::mov && (one.opcode != Opcode::neg || !is_alike)) break;
      value = one.inputs.data();
    }
    return {};
  }

  /// Nothing if the line does not tell.
  std::optional<MachineArithmetic> made_of(const Instruction& one) const {
    // Of halves, ptxas spells a plain sum or product as a fused one when that pipe is free.
    if (made_->empty() || statements_on_line_.at(one.line) > 1 ||
        (one.type != Type::f32 && one.type != Type::f64))
      return std::nullopt;
    const auto found = made_->find(one.line);
    return found == made_->end() ? MachineArithmetic{} : found->second;
  }

  bool has_one_use(const Chain& chain) const {
    return std::ranges::all_of(
        chain, [&](int at) { return uses_->readers[(*code_)[at].results[0].index].size() == 1; });
  }

  /// Whether the machine code has it as a product of its own. Twice a value is made as a sum.
  bool is_kept(const Chain& chain) const {
    const auto found = made_->find((*code_)[chain.back()].line);
    return found != made_->end() && found->second.products + found->second.sums > 0;
  }

  bool is_merged_scaling(const Instruction& product) const {
    const MachineArithmetic made = made_of(product).value_or(MachineArithmetic{});
    if (!is_scaling(product) || made.products + made.sums > 0 || !product.results[0].is_register())
      return false;
    return std::ranges::any_of(uses_->readers[product.results[0].index],
                               [&](int reader) { return (*code_)[reader].opcode == Opcode::mul; });
  }

  void choose_for(int at) {
    const Instruction& sum = (*code_)[at];
    const std::optional<MachineArithmetic> made = made_of(sum);
    if (made && made->fused == 0 && made->sums > 0) return;
    const std::array chains{chain_to(sum, sum.inputs[0]), chain_to(sum, sum.inputs[1])};
    if (made && made->fused == 0 && chains[0].empty() && chains[1].empty()) return;
    const bool is_fused = made && made->fused > 0 && made->sums == 0;
    // A product that is missing from the machine code was fused into each of its sums. One that is still
    // there can have been fused into this sum only if it has another use.
    std::vector<int> gone;
    std::vector<int> possible;
    for (int side = 0; side < 2; ++side) {
      const Chain& chain = chains.at(side);
      if (chain.empty()) continue;
      if (!is_kept(chain)) gone.push_back(side);
      if (is_fused && is_kept(chain) && !has_one_use(chain)) possible.push_back(side);
    }
    const std::vector<int>& sides = gone.empty() ? possible : gone;
    const bool is_sure = is_fused && gone.size() == 1 && is_plain((*code_)[chains.at(gone[0]).back()]);
    out_.is_guess = out_.is_guess || !is_sure;
    if (sides.empty()) return;
    fused_sides_[at] = sides[0];
    for (const int link : chains.at(sides[0])) keep_factors(link);
  }

  /// The reciprocal of a literal is worked out by ptxas, to more bits than the GPU's.
  bool is_plain(const Instruction& product) const {
    return made_of(product) && (product.opcode == Opcode::mul || product.inputs[1].is_register());
  }

  void keep_factors(int at) {
    const int reg = (*code_)[at].results[0].index;
    const auto fresh = [&] {
      return Operand::of_register(out_.function.add_register(out_.function.registers[reg]));
    };
    if (!factors_.contains(reg)) factors_[reg] = {fresh(), fresh()};
  }

  /// A register that a fused product passes through has two more, with its factors, so that they are still
  /// there at the sum whatever is written in between.
  template <class Add>
  void copy_factors(const Instruction& one, const Add& add) {
    const Factors& own = factors_.at(one.results[0].index);
    const std::string copy = fmt::format("mov.b{}", bits_of(one.type));
    if (one.is({Opcode::mov, Opcode::neg})) {
      const Factors& from = factors_.at(one.inputs[0].index);
      add(one.opcode == Opcode::neg ? one.spelling : copy, own[0], {from[0]});
      add(copy, own[1], {from[1]});
      return;
    }
    add(copy, own[0], {one.inputs[0]});
    add(one.opcode == Opcode::div ? "rcp.approx.ftz.f32" : copy, own[1], {one.inputs[1]});
  }

  template <class Add>
  void fuse(const Instruction& sum, int side, const Add& add) {
    const Factors& factors = factors_.at(sum.inputs[side].index);
    std::vector<Operand> inputs{factors[0], factors[1], sum.inputs[1 - side]};
    if (sum.opcode == Opcode::sub) {
      Operand& subtracted = inputs[side == 1 ? 0 : 2];
      const Operand negated =
          Operand::of_register(out_.function.add_register(out_.function.registers[factors[0].index]));
      add(fmt::format("neg.{}", name_of(sum.type)), negated, {std::exchange(subtracted, negated)});
    }
    add(respelled("fma.rn", sum), sum.results[0], std::move(inputs));
  }

  void pin(int at, const Instruction& one, std::vector<Instruction>& out) {
    const auto add = [&](const std::string& spelling, const Operand& result, std::vector<Operand> inputs) {
      Instruction& added = out.emplace_back(make_instruction(spelling, {result}, std::move(inputs)));
      added.guard = one.guard;
      added.is_guard_negated = one.is_guard_negated;
    };
    if (!one.results.empty() && one.results[0].is_register() && factors_.contains(one.results[0].index))
      copy_factors(one, add);
    if (const auto side = fused_sides_.find(at); side != fused_sides_.end())
      return fuse(one, side->second, add);
    out.push_back(with_rounding_named(one));
  }

  const std::vector<Instruction>* code_;
  const DefUse* uses_;
  const ArithmeticByLine* made_;
  PinnedFunction out_;
  std::map<int, int> statements_on_line_;
  std::map<int, int> fused_sides_;  ///< By sum, which of its inputs is the fused product.
  std::map<int, Factors> factors_;  ///< By register.
};

}  // namespace

ptx::Instruction with_rounding_named(ptx::Instruction one) {
  if (is_open_sum(one) || is_open_product(one)) one.respell(respelled(fmt::format("{}.rn", one.name()), one));
  return one;
}

bool leaves_fusion_open(const ptx::Function& function) {
  const auto any = [&](auto holds) { return std::ranges::any_of(function.instructions, holds); };
  // The machine code of an approximate function may end with a product.
  return (any(is_open_sum) && (any(is_open_product) || any(&Instruction::is_approximate))) ||
         any([](const Instruction& one) { return is_open_product(one) && is_scaling(one); });
}

bool edit_may_fuse_otherwise(const KernelInfo& code, const Variant& variant) {
  const std::vector<Instruction>& all = code.function().instructions;
  const auto sources_of = [&](const Operand& value) {
    return value.is_register() ? code.data_uniformity().of_register[value.index] : 0;
  };
  const Sources by_trip = (kCtaid << variant.axis) | kThreadState;
  const auto may_leave = [&](const Instruction& product, Sources of_sum) {
    const Sources factors = sources_of(product.inputs[0]) | sources_of(product.inputs[1]);
    return (variant.coarsening != Coarsening::none && (factors & by_trip) == 0 && (of_sum & by_trip) != 0) ||
           (variant.remap && factors != 0 && (factors & ~all_axes(kNtid)) == 0);
  };
  for (int at = 0; at < std::ssize(all); ++at) {
    const Instruction& one = all[at];
    if (one.opcode == Opcode::fma && may_leave(one, sources_of(one.inputs[2]))) return true;
    if ((!is_open_product(one) && !is_fast_quotient(one)) || !one.results[0].is_register()) continue;
    const std::vector<int>& readers = code.def_use().readers[one.results[0].index];
    const auto is_loose = [&](int reader) {
      const std::vector<int>& block_of = code.control_flow().block_of;
      return is_open_sum(all[reader]) && (readers.size() > 1 || block_of[reader] != block_of[at] ||
                                          may_leave(one, code.data_uniformity().of_instruction[reader]));
    };
    if (std::ranges::any_of(readers, is_loose)) return true;
  }
  return false;
}

PinnedFunction pin_fusion(const KernelInfo& code, const ArithmeticByLine& made) {
  return FusionPinner(code, made).run();
}

}  // namespace ubench
