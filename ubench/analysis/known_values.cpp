#include "ubench/analysis/known_values.hpp"

#include <utility>

#include "ubench/analysis/evaluate.hpp"

namespace ubench::ptx {

/// A register that is read before anything has written it counts as varying, which is always safe.
KnownValues::KnownValues(const KernelInfo& code)
    : code_(&code),
      states_(code.function().registers.size()),
      bits_(states_.size()),
      is_reached_(code.control_flow().blocks.size()) {
  const ControlFlow& flow = code.control_flow();
  is_reached_[flow.order.front()] = true;
  while (std::exchange(has_changed_, false)) {
    for (const int number : flow.order) {
      if (!is_reached_[number]) continue;
      const BasicBlock& block = flow.blocks[number];
      for (int at = block.first; at < block.end; ++at) follow(code.function().instructions[at]);
      reach_successors(block);
    }
  }
}

std::optional<std::uint64_t> KnownValues::of(const Operand& operand) const {
  if (operand.kind == Operand::Kind::integer || operand.kind == Operand::Kind::floating) return operand.bits;
  if (!operand.is_register() || !operand.text.empty() || states_[operand.index] != State::known)
    return std::nullopt;
  return bits_[operand.index] ^ (operand.is_negated ? 1U : 0U);
}

std::optional<std::uint64_t> KnownValues::of_input(const Instruction& instruction, std::size_t number) const {
  const Operand& input = instruction.inputs[number];
  const bool is_converted = input.kind == Operand::Kind::floating
                                ? bits_of(input.type) != bits_of(instruction.type)
                                : input.kind == Operand::Kind::integer && is_float(instruction.type);
  return is_converted ? std::nullopt : of(input);
}

std::optional<bool> KnownValues::passes_guard(const Instruction& instruction) const {
  if (!instruction.is_guarded()) return true;
  const auto bit = of(Operand::of_register(instruction.guard, instruction.is_guard_negated));
  return bit ? std::optional(*bit != 0) : std::nullopt;
}

bool KnownValues::can_run(int at) const {
  return is_reached_[code_->control_flow().block_of[at]] &&
         passes_guard(code_->function().instructions[at]) != false;
}

void KnownValues::write(const Operand& result, std::optional<std::uint64_t> bits) {
  if (!result.is_register()) return;
  const Type type = code_->function().registers[result.index];
  State& state = states_[result.index];
  if (bits) bits = cut_to(type, *bits);
  if (state == State::varying || (state == State::known && bits == bits_[result.index])) return;
  state = bits && state == State::unwritten && bits_of(type) <= 64 ? State::known : State::varying;
  bits_[result.index] = bits.value_or(0);
  has_changed_ = true;
}

/// A `mov` that packs or unpacks.
void KnownValues::follow_vectors(const Instruction& copy) {
  const bool packs = copy.inputs[0].kind == Operand::Kind::vector;
  const std::vector<Operand>& parts = (packs ? copy.inputs : copy.results)[0].items;
  const int width = bits_of(copy.type) / static_cast<int>(parts.size());
  std::optional<std::uint64_t> whole = packs ? 0 : of(copy.inputs[0]);
  for (int shift = 0; const Operand& part : parts) {
    if (!packs) write(part, whole ? std::optional(*whole >> shift) : std::nullopt);
    if (const auto bits = of(part); packs)
      whole =
          whole && bits ? std::optional(*whole | (*bits & ~(UINT64_MAX << width)) << shift) : std::nullopt;
    shift += width;
  }
  if (packs) write(copy.results[0], whole);
}

void KnownValues::follow(const Instruction& one) {
  if (one.is_guarded() && states_[one.guard] == State::unwritten)
    write(Operand::of_register(one.guard), std::nullopt);
  if (one.results.empty() || passes_guard(one) == false) return;
  const auto is_vector = [](const Operand& some) { return some.items.size() > 1; };
  if (one.opcode == Opcode::mov && one.is_understood && bits_of(one.type) <= 64 &&
      is_vector(one.inputs[0]) != is_vector(one.results[0]))
    return follow_vectors(one);
  std::vector<std::uint64_t> inputs;
  for (std::size_t number = 0; number < one.inputs.size(); ++number) {
    if (const auto bits = of_input(one, number)) inputs.push_back(*bits);
  }
  std::optional<std::uint64_t> result =
      inputs.size() == one.inputs.size() ? evaluate(one, inputs) : std::nullopt;
  if (const auto choice = one.opcode == Opcode::selp && one.is_understood ? of(one.inputs[2]) : std::nullopt)
    result = of_input(one, (*choice & 1) != 0 ? 0 : 1);
  for_each_leaf_in(one.results, [&](const Operand& leaf) {
    write(leaf, one.results[0].is_register() ? result : std::nullopt);
  });
}

void KnownValues::reach_successors(const BasicBlock& block) {
  const Instruction& last = code_->function().instructions[block.end - 1];
  const std::optional<bool> is_taken = last.is_branch() ? passes_guard(last) : std::nullopt;
  const auto reach = [&](int other) {
    if (other == kNone || is_reached_[other]) return;
    is_reached_[other] = true;
    has_changed_ = true;
  };
  if (is_taken != true) reach(block.next);
  for (const int other : is_taken != false ? block.taken : std::vector<int>{}) reach(other);
}

}  // namespace ubench::ptx
