#include "ubench/passes/fixed_values.hpp"

#include <algorithm>
#include <map>

#include "ubench/analysis/evaluate.hpp"
#include "ubench/analysis/known_values.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/passes/builder.hpp"
#include "ubench/passes/pin_fusion.hpp"

namespace ubench {
namespace fixing {
namespace {

using namespace ptx;

/// The bits of Sources are free for any use.
constexpr Sources kFixed = 1;

class ValueFixer {
 public:
  ValueFixer(const KernelInfo& code, const Specialisation& known, const Variant& variant)
      : code_(&code), known_(&known), variant_(&variant), function_(code.function()), out_(function_) {
    for (const FixedValue& value : known.values) values_[value.field] = value.bits;
    for (int axis = 0; axis < 3 && known.grid && variant.remaps_blocks(); ++axis)
      values_[{function_.parameters.size() - kGridWordNames.size() + axis, {}, 0, 4}] = (*known.grid)[axis];
  }

  Function run() && {
    const std::vector<Instruction>& all = code_->function().instructions;
    // ptxas may pass a stored value on to a load, unless that is of read-only data.
    const Uniformity reach =
        code_->spread({.own = [&](int at) { return brings_value(all[at]) ? kFixed : 0; },
                       .passes = [&](int at) { return all[at].has(Modifier::nc) ? 0 : kFixed; },
                       .through_memory = true});
    out_.add_body([&](int /*at*/, Instruction one) {
      const std::vector<FieldLoad> loaded = fields_loaded(*code_, one);
      for (Operand& input : one.inputs) {
        if (one.is_approximate() && input.is_register() && reach.of_register[input.index] != 0)
          input = out_.hidden(input);
        if (const auto side = side_of(input)) input = literal(*side);
      }
      for (const FieldLoad& part : loaded) divert_if_fixed(one, part);
      out_.add(with_rounding_named(one));
      for (const FieldLoad& part : loaded) fix(one, part);
    });
    out_.finish();
    return std::move(function_);
  }

 private:
  /// After a remap, the code has the kernel's sides already, and reads those of the real block.
  std::optional<std::int64_t> side_of(const Operand& operand) const {
    if (operand.is(Special::nctaid) && known_->grid) return (*known_->grid)[operand.axis];
    if (operand.kind != Operand::Kind::special || (variant_->remap && variant_->remap->changes(operand.axis)))
      return std::nullopt;
    if (operand.is(Special::ntid)) return known_->block[operand.axis];
    return operand.is(Special::tid) && known_->block[operand.axis] == 1 ? std::optional(0) : std::nullopt;
  }

  /// ptxas bounds `threadIdx` by a block that is required.
  bool brings_value(const Instruction& one) const {
    return any_leaf(one.inputs,
                    [&](const Operand& leaf) {
                      return side_of(leaf) || (known_->requires_block && leaf.is(Special::tid));
                    }) ||
           std::ranges::any_of(fields_loaded(*code_, one),
                               [&](const FieldLoad& part) { return values_.contains(part.field); });
  }

  /// No `mov` has fewer than 16 bits.
  bool is_fixed(const FieldLoad& part) const {
    return values_.contains(part.field) && bits_of(function_.registers[part.reg]) >= 16;
  }

  /// To a spare register, so that the value's own has one writer.
  void divert_if_fixed(Instruction& load, const FieldLoad& part) {
    for_each_leaf_in(load.results, [&](Operand& leaf) {
      if (leaf.index == part.reg && is_fixed(part)) leaf = out_.new_register(function_.registers[part.reg]);
    });
  }

  void fix(const Instruction& load, const FieldLoad& part) {
    const Operand result = Operand::of_register(part.reg);
    if (is_fixed(part))
      out_.set_bits_as(load, result, extended(load.type, static_cast<std::uint64_t>(values_.at(part.field))));
    if (std::ranges::count(known_->aligned, part.field) > 0)
      out_.set_as(load, result, "and.b64", {result, literal(-kWidestAccessBytes)});
  }

  const KernelInfo* code_;
  const Specialisation* known_;
  const Variant* variant_;
  Function function_;
  Builder out_;
  std::map<ArgumentField, std::int64_t> values_;
};

bool works_on_integers(const Instruction& one) { return !is_float(one.type) && !is_float(one.result_type); }

/// Calls `visit` with each register that the instruction gains from knowing.
template <class Visit>
void for_each_gain(const Instruction& one, const KnownValues& known, const Visit& visit) {
  using enum Opcode;
  const auto visit_leaves = [&](const Operand& operand) {
    for_each_leaf(operand, [&](const Operand& leaf) {
      if (leaf.is_register()) visit(leaf.index);
    });
  };
  const bool is_folded = one.kind() == OpcodeClass::pure && known.of(one.results[0]);
  const bool is_costly = one.is({div, rem, rcp, sqrt, setp}) || (one.type == Type::f64 && one.opcode != mov);
  for (const Operand& input : one.inputs) {
    if (input.kind == Operand::Kind::address || (is_costly && is_folded) ||
        (one.is({div, rem, setp}) && works_on_integers(one)))
      visit_leaves(input);
  }
  if (one.opcode == div && !one.is_approximate() && known.of(one.inputs[1])) visit_leaves(one.inputs[1]);
}

/// By register, whether it leads to such a one, through integers or through what is known.
std::vector<bool> registers_that_pay(const KernelInfo& code) {
  const KnownValues known(code);
  const std::vector<Instruction>& all = code.function().instructions;
  std::vector<bool> pays(code.function().registers.size());
  std::vector<int> pending;
  const auto add = [&](int reg) {
    if (!pays[reg]) pending.push_back(reg);
    pays[reg] = true;
  };
  for (int at = 0; at < std::ssize(all); ++at) {
    if (known.can_run(at)) for_each_gain(all[at], known, add);
  }
  while (!pending.empty()) {
    const int reg = pending.back();
    pending.pop_back();
    for (const int at : code.def_use().writers[reg]) {
      if (known.can_run(at) && all[at].kind() == OpcodeClass::pure &&
          (works_on_integers(all[at]) || known.of(Operand::of_register(reg))))
        all[at].for_each_read(add);
    }
  }
  return pays;
}

/// Newer compilers load floats as bits.
bool is_read_as_float(const KernelInfo& code, const Instruction& load, int reg) {
  const auto is_of_floats = [](const Instruction& one) {
    return one.type == Type::f32 || one.type == Type::f64;
  };
  return bytes_of(load.type) >= 4 &&
         (is_of_floats(load) || std::ranges::any_of(code.def_use().readers[reg], [&](int at) {
            const Instruction& reader = code.function().instructions[at];
            return reader.kind() == OpcodeClass::pure && is_of_floats(reader);
          }));
}

}  // namespace
}  // namespace fixing

ptx::Function with_fixed_values(const KernelInfo& code, const Specialisation& known, const Variant& variant) {
  return fixing::ValueFixer(code, known, variant).run();
}

std::vector<FixedValue> values_worth_fixing(const KernelInfo& code, Shape block, const FieldReader& read) {
  Specialisation all{block};
  std::vector<int> registers;
  for (const ptx::Instruction& load : code.function().instructions) {
    for (const auto& [field, reg] : fields_loaded(code, load)) {
      const std::optional<std::int64_t> bits = field.bytes <= 8 ? read(field) : std::nullopt;
      if (!bits) continue;
      all.values.push_back({field, *bits, fixing::is_read_as_float(code, load, reg)});
      registers.push_back(reg);
    }
  }
  const std::vector<bool> pays = fixing::registers_that_pay(KernelInfo(with_fixed_values(code, all, {})));
  std::map<ArgumentField, FixedValue> worthy;
  for (auto reg = registers.begin(); const FixedValue& value : all.values) {
    if (pays[*reg++]) worthy.try_emplace(value.field, value);
  }
  return map_to_vector(worthy, [](const auto& entry) { return entry.second; });
}

}  // namespace ubench
