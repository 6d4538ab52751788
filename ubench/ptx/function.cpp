#include "ubench/ptx/function.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/ptx/spelling.hpp"

namespace ubench::ptx {

Operand Operand::of_special(Special special, int axis) {
  constexpr std::array kNames{"", "tid", "ntid", "ctaid", "nctaid"};
  return {.kind = Kind::special,
          .special = special,
          .axis = axis,
          .text = fmt::format("%{}.{}", kNames.at(static_cast<std::size_t>(special)), kAxisNames.at(axis))};
}

bool Instruction::is(std::initializer_list<Opcode> opcodes) const {
  return std::find(opcodes.begin(), opcodes.end(), opcode) != opcodes.end();
}

Instruction make_instruction(std::string_view spelling, std::vector<Operand> results,
                             std::vector<Operand> inputs) {
  Instruction instruction = read_spelling(spelling);
  instruction.results = std::move(results);
  instruction.inputs = std::move(inputs);
  instruction.is_understood = instruction.is_understood && has_known_operands(instruction);
  return instruction;
}

void Instruction::respell(std::string_view other) {
  Instruction changed = make_instruction(other, std::move(results), std::move(inputs));
  changed.guard = guard;
  changed.is_guard_negated = is_guard_negated;
  *this = std::move(changed);
}

Instruction make_branch(int target, int guard, bool is_guard_negated) {
  Instruction branch = make_instruction("bra");
  branch.targets = {target};
  branch.guard = guard;
  branch.is_guard_negated = is_guard_negated;
  return branch;
}

std::optional<std::string> Function::first_not_understood() const {
  if (!directives_not_understood.empty()) return directives_not_understood.front();
  const auto found = std::ranges::find(instructions, false, &Instruction::is_understood);
  return found == instructions.end() ? std::nullopt : std::optional(found->spelling);
}

AsyncCopy Function::async_copy(const Instruction& copy) const {
  AsyncCopy parts{copy.inputs.data(), &copy.inputs.at(1), static_cast<int>(copy.inputs.at(2).bits)};
  if (copy.inputs.size() > (copy.has(Modifier::cache_hint) ? 4U : 3U)) {
    const Operand& fourth = copy.inputs[3];
    const bool is_predicate = fourth.is_register() && registers[fourth.index] == Type::pred;
    (is_predicate ? parts.ignores_source : parts.source_bytes) = &fourth;
  }
  return parts;
}

}  // namespace ubench::ptx
