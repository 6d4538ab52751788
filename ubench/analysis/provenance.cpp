#include "ubench/analysis/provenance.hpp"

#include <algorithm>
#include <utility>

namespace ubench::ptx {

std::vector<FieldLoad> fields_loaded(const KernelInfo& code, const Instruction& load) {
  if (load.opcode != Opcode::ld || !load.is_understood ||
      (load.space != StateSpace::param && load.space != StateSpace::constant))
    return {};
  const Function& function = code.function();
  const Operand* base = load.inputs[0].items.data();
  if (const int writer = base->is_register() ? code.def_use().only_writer(base->index) : kNone;
      writer != kNone) {
    const Instruction& copy = function.instructions[writer];
    if (copy.opcode == Opcode::mov && !copy.is_guarded() && !copy.inputs.empty()) base = copy.inputs.data();
  }
  const bool is_parameter = load.space == StateSpace::param;
  if (base->kind != (is_parameter ? Operand::Kind::parameter : Operand::Kind::variable)) return {};
  const Variable& holder = (is_parameter ? function.parameters : function.variables)[base->index];
  std::int64_t offset = base->offset + load.inputs[0].offset;
  const int bytes = bytes_of(load.type);
  std::vector<FieldLoad> loaded;
  for_each_leaf_in(load.results, [&](const Operand& leaf) {
    if (leaf.is_register() && offset >= 0 && offset + bytes <= holder.bytes)
      loaded.push_back({{is_parameter ? static_cast<std::size_t>(base->index) : 0,
                         is_parameter ? "" : holder.name, static_cast<int>(offset), bytes},
                        leaf.index});
    offset += bytes;
  });
  return loaded;
}

void Bases::add(const Bases& more) {
  fields.insert(more.fields.begin(), more.fields.end());
  is_on_chip = is_on_chip || more.is_on_chip;
  is_unknown = is_unknown || more.is_unknown;
}

PointerProvenance::PointerProvenance(const KernelInfo& code)
    : code_(&code), bases_(code.function().registers.size()) {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Instruction& one : code.function().instructions) {
      one.for_each_written([&](int reg) {
        const Bases before = bases_[reg];
        bases_[reg].add(result_of(one, reg));
        has_grown = has_grown || bases_[reg] != before;
      });
    }
  }
}

Bases PointerProvenance::bases_of(const Operand& operand) const {
  if (operand.is_register()) return bases_[operand.index];
  if (operand.kind != Operand::Kind::variable)
    return {.is_unknown = operand.kind != Operand::Kind::integer && operand.kind != Operand::Kind::special};
  const StateSpace space = code_->function().variables[operand.index].space;
  const bool is_on_chip = space == StateSpace::shared || space == StateSpace::local;
  return {.is_on_chip = is_on_chip, .is_unknown = !is_on_chip};
}

/// Whatever is scaled or widened is an index. Anything else of 64 bits may be a pointer.
Bases PointerProvenance::result_of(const Instruction& one, int reg) const {
  using enum Opcode;
  if (bits_of(one.result_type) != 64 || is_float(one.result_type) || one.is({mul, shl, div, rem})) return {};
  for (const FieldLoad& loaded : fields_loaded(*code_, one)) {
    if (loaded.reg == reg && loaded.field.variable.empty()) return {{loaded.field}};
  }
  if (one.opcode == mad) return bases_of(one.inputs[2]);
  if (one.kind() != OpcodeClass::pure) return {.is_unknown = true};
  Bases all;
  for (const Operand& input : one.inputs) all.add(bases_of(input));
  return all;
}

}  // namespace ubench::ptx
