// What is known at the launch goes into the code, and what follows from it is worked out ahead.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ubench/analysis/access_order.hpp"
#include "ubench/analysis/known_values.hpp"
#include "ubench/passes/divide.hpp"
#include "ubench/passes/fixed_values.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace specialise {
namespace {

using namespace ptx;

/// A required block moves the count of registers both ways, and alignment costs instructions where nothing
/// can be merged. A `__constant__` value is costly to check, so it is tried last.
void add_candidates(const StartingPoint& from, std::vector<Variant>& variants) {
  if (from.known == nullptr) return;
  std::set<Specialisation> forms;
  Specialisation whole = *from.known;
  whole.requires_block = !from.variant.remap;
  forms.insert(whole);
  std::erase_if(whole.values, [](const FixedValue& value) { return !value.field.variable.empty(); });
  for (const bool requires_block : {whole.requires_block, false}) {
    whole.requires_block = requires_block;
    forms.insert({whole, {whole.block, whole.grid, whole.values, {}, requires_block}});
  }
  for (Specialisation form : forms) {
    variants.emplace_back(from.variant).specialised = form;
    form.reorders_accesses = true;
    if (keeps_lock_step(from.variant)) variants.emplace_back(from.variant).specialised = form;
  }
}

bool is_legal(const KernelFacts& kernel, const Variant& variant, Shape block) {
  const Specialisation& known = variant.specialised.value();
  if (known.reorders_accesses && !kernel.hazards.has_ordered_accesses) return false;
  return variant.remap ? known.block == variant.remap->shipped && !known.requires_block
                       : known.block == block;
}

/// Returns whether it has written the instruction in a cheaper form.
bool simplify(Builder& out, const KnownValues& known, Instruction& one) {
  if (one.kind() != OpcodeClass::pure || one.results.size() != 1 || one.sets_carry()) return false;
  const Operand& result = one.results[0];
  if (const auto bits = known.of(result); bits && bits_of(out.function().registers[result.index]) != 8) {
    out.set_bits_as(one, result, *bits);
    return true;
  }
  const auto divisor = one.is({Opcode::div, Opcode::rem}) ? known.of_input(one, 1) : std::nullopt;
  if (!divisor) return false;
  if (reduce_division(out, one, *divisor)) return true;
  // What a division by zero gives is up to the machine code.
  if (is_integer(one.type) && one.inputs[1].is_register()) one.inputs[1] = out.hidden(one.inputs[1]);
  return false;
}

void fold(Function& function) {
  const KernelInfo code(function);
  const KnownValues known(code);
  Builder out(function);
  out.add_body([&](int at, Instruction one) {
    if (!known.can_run(at)) return;
    if (known.passes_guard(one) == true) one.guard = kNone;
    if (!simplify(out, known, one)) out.add(std::move(one));
  });
  out.finish();
}

/// With more known, ptxas would see that two accesses of a thread are apart, and swap them. Where another
/// lane is to read what the first wrote, that changes the result. So it is shown nothing of their addresses.
void keep_order(Function& function) {
  const std::vector<bool> is_ordered = accesses_in_order(KernelInfo(function));
  Builder out(function);
  out.add_body([&](int at, Instruction one) {
    if (is_ordered[at] && one.inputs[0].items[0].is_register() && !one.has(Modifier::is_volatile)) {
      Operand& address = one.inputs[0];
      Operand& base = address.items[0];
      const int width = bits_of(function.registers[base.index]);
      base = out.hidden(
          out.compute(fmt::format("add.s{}", width), {base, literal(std::exchange(address.offset, 0))}));
    }
    out.add(std::move(one));
  });
  out.finish();
}

void rewrite(Rewriting& kernel, const Variant& variant) {
  const Specialisation& known = variant.specialised.value();
  kernel.function = with_fixed_values(KernelInfo(std::move(kernel.function)), known, variant);
  fold(kernel.function);
  if (keeps_lock_step(variant)) keep_order(kernel.function);
  if (!known.requires_block) return;
  kernel.dropped.insert({".maxntid", ".reqntid"});
  kernel.added_directives +=
      fmt::format(".reqntid {}, {}, {}\n", known.block.x, known.block.y, known.block.z);
}

std::string describe(const Variant& variant) {
  const Specialisation& known = variant.specialised.value();
  std::vector<std::string> parts{"its block"};
  if (known.grid) parts.emplace_back("its grid");
  if (const std::size_t count = known.values.size(); count > 0)
    parts.push_back(fmt::format("{} value{}", count, count == 1 ? "" : "s"));
  const std::string last = parts.size() > 1 ? " and " + parts.back() : "";
  if (parts.size() > 1) parts.pop_back();
  return fmt::format("The code is specialised to {}{}{}.", fmt::join(parts, ", "), last,
                     known.aligned.empty() ? "" : ", and merges neighbouring accesses to aligned buffers");
}

}  // namespace
}  // namespace specialise

const Transform kSpecialise{
    .name = "specialise",
    .is_in = [](const Variant& variant) { return variant.specialised.has_value(); },
    .add_candidates = specialise::add_candidates,
    .is_legal = specialise::is_legal,
    .assumes_race_freedom =
        [](const Variant& variant) { return variant.specialised.value().reorders_accesses; },
    .rewrite = specialise::rewrite,
    .describe = specialise::describe};

}  // namespace ubench
