#include "ubench/kernel/parameter_use.hpp"

#include <algorithm>
#include <set>

namespace ubench {
namespace {

using ptx::Instruction;
using ptx::Operand;

bool is_operand(const Operand& operand, int reg) { return operand.is_register() && operand.index == reg; }

bool is_addend(const Instruction& reader, int reg) {
  return reader.opcode == ptx::Opcode::add ||
         (reader.opcode == ptx::Opcode::mad && is_operand(reader.inputs.back(), reg));
}

bool only_copies(const Instruction& reader) {
  return reader.is({ptx::Opcode::mov, ptx::Opcode::cvt, ptx::Opcode::cvta}) ||
         (reader.opcode == ptx::Opcode::add && reader.inputs.back().kind == Operand::Kind::integer);
}

/// The registers that a parameter is loaded into, and those to which readers that `pass` take it.
template <class Passes>
std::set<int> registers_reached(const KernelInfo& info, int parameter, const Passes& passes) {
  const std::vector<Instruction>& code = info.function().instructions;
  std::set<int> reached;
  std::vector<int> pending;
  const auto reach = [&](int reg) {
    if (reached.insert(reg).second) pending.push_back(reg);
  };
  for (const Instruction& load : code) {
    if (load.opcode != ptx::Opcode::ld || load.inputs.empty() || load.inputs[0].items.empty()) continue;
    const Operand& base = load.inputs[0].items[0];
    if (base.kind == Operand::Kind::parameter && base.index == parameter) load.for_each_written(reach);
  }
  while (!pending.empty()) {
    const int reg = pending.back();
    pending.pop_back();
    for (const int at : info.def_use().readers[reg]) {
      if (passes(code[at], reg)) code[at].for_each_written(reach);
    }
  }
  return reached;
}

/// Untyped words are taken for floats. Integers may be indices, for which zeros are the safe contents.
ScalarType element_of(ptx::Type type) {
  using enum ScalarType;
  const bool is_whole = type >= ptx::Type::u8 && type <= ptx::Type::s64;
  switch (ptx::bytes_of(type)) {
    case 1:
      return u8;
    case 2:
      return is_whole ? i16 : f16;
    case 8:
      return is_whole ? i64 : f64;
    default:
      return is_whole ? i32 : f32;
  }
}

/// An index is scaled on its way to an address, and a pointer is only added to.
std::optional<ScalarType> type_accessed(const KernelInfo& info, int parameter) {
  const std::set<int> bases = registers_reached(info, parameter, [](const Instruction& reader, int reg) {
    return reader.is({ptx::Opcode::mov, ptx::Opcode::cvta, ptx::Opcode::selp}) || is_addend(reader, reg);
  });
  for (const Instruction& access : info.function().instructions) {
    for (const Operand& address : access.inputs) {
      if (address.kind == Operand::Kind::address && address.items.size() == 1 &&
          address.items[0].is_register() && bases.contains(address.items[0].index))
        return element_of(access.type);
    }
  }
  return std::nullopt;
}

/// What a loop adds to its index is a step, and a step of 0 would never end it.
bool is_only_offset(const KernelInfo& info, int parameter) {
  const ptx::ControlFlow& flow = info.control_flow();
  bool is_added = false;
  for (const int reg : registers_reached(info, parameter,
                                         [](const Instruction&reader, int) { return only_copies(reader); })) {
    for (const int at : info.def_use().readers[reg]) {
      const Instruction& reader = info.function().instructions[at];
      if (only_copies(reader)) continue;
      if (!is_addend(reader, reg) || flow.blocks[flow.block_of[at]].loop != ptx::kNone ||
          (info.uniformity().of_instruction[at] & (ptx::all_axes(ptx::kTid) | ptx::all_axes(ptx::kCtaid))) ==
              0)
        return false;
      is_added = true;
    }
  }
  return is_added;
}

}  // namespace

std::vector<ParameterGuess> guess_parameters(const KernelInfo& info) {
  std::vector<ParameterGuess> uses;
  for (int number = 0; const ptx::Variable& parameter : info.function().parameters) {
    uses.push_back(
        {parameter.bytes == 8 ? type_accessed(info, number) : std::nullopt, is_only_offset(info, number)});
    ++number;
  }
  return uses;
}

}  // namespace ubench
