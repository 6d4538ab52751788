// Loads, stores and atomics of a block that is run exactly.

#include "ubench/verify/block_state.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

using Use = BlockMemory::Use;

void run_load(BlockState& block, const Step& step, const Lanes& lanes) {
  const int size = size_of(step.type);
  const Widen widen(step.type);
  // A copy, since a result may overwrite the address.
  const LaneValues addresses = block.registers[step.inputs[0]];
  const LaneReader address(addresses);
  const bool is_limited = step.source->opcode == ptx::Opcode::cp_async && step.inputs.size() > 1;
  const bool uniform =
      address.uniform() && !is_limited && step.space != Space::local && step.space != Space::generic;
  for (std::int64_t part = 0; const int result : step.results) {
    const std::int64_t offset = step.offset + part++ * size;
    const bool is_speculative = step.space == Space::shared && !block.exact->is_surely_used[result];
    const Use use = is_speculative ? Use::speculative_load : step.needed ? Use::deciding_load : Use::load;
    const auto load = [&](std::uint32_t lane) {
      const std::int64_t wanted =
          is_limited ? static_cast<std::uint32_t>(block.input(step, 1)[lane]) - (offset - step.offset) : size;
      const auto bytes = static_cast<int>(std::clamp<std::int64_t>(wanted, 0, size));
      if (bytes == 3) block.stop({Unproved::not_followed, "a copy that ends three bytes into a word"});
      const std::uint64_t place = BlockState::address(step, address[lane], offset);
      block.results[lane] = bytes % 3 == 0 ? 0 : widen(block.memory->load(place, bytes, lane, use));
    };
    // The first and the last lane are enough to tell whether several warps read it.
    if (uniform) {
      load(lanes.back());
      load(lanes.front());
    } else {
      std::ranges::for_each(lanes, load);
    }
    block.write(result, lanes, uniform);
  }
}

void run_store(BlockState& block, const Step& step, const Lanes& lanes) {
  const int size = size_of(step.type);
  const LaneReader address = block.input(step, 0);
  const std::int64_t parts = std::min<std::int64_t>(step.bytes / size, std::ssize(step.inputs) - 1);
  for (std::int64_t part = 0; part < parts; ++part) {
    const LaneReader stored = block.input(step, part + 1);
    for (const std::uint32_t lane : lanes)
      block.memory->store(BlockState::address(step, address[lane], step.offset + part * size), size, lane,
                          stored[lane]);
  }
}

void run_atomic(BlockState& block, const Step& step, const Lanes& lanes) {
  const int size = size_of(step.type);
  const Widen widen(step.type);
  const LaneReader address = block.input(step, 0);
  if (ptx::is_packed(step.source->type)) block.effects->has_made_up_bits = true;
  for (int part = 0; part < step.bytes / size; ++part) {
    const LaneReader operand = block.input(step, part + 1);
    const LaneReader replacement = block.input(step, 2);
    for (const std::uint32_t lane : lanes) {
      const std::uint64_t place =
          BlockState::address(step, address[lane], step.offset + std::int64_t{part} * size);
      const std::uint64_t old = block.results[lane] =
          widen(block.memory->load(place, size, lane, Use::atomic));
      const std::uint64_t stored = !step.swaps_if_equal          ? reduce(step, old, operand[lane])
                                   : old == widen(operand[lane]) ? replacement[lane]
                                                                 : old;
      block.memory->store(place, size, lane, stored, Use::atomic);
    }
    if (part >= std::ssize(step.results) || !block.exact->is_used[step.results[part]]) continue;
    if (!step.swaps_if_equal) return block.stop(Unproved::depends_on_order);
    block.write(step.results[part], lanes);
  }
}

}  // namespace

std::uint64_t reduce(const Step& step, std::uint64_t a, std::uint64_t b) {
  using enum ptx::Operation;
  const ScalarType type = step.type;
  const Widen widen(type);
  const auto is_less = [&](std::uint64_t one, std::uint64_t other) {
    return is_float(type) ? decode(type, one) < decode(type, other)
           : type <= ScalarType::i64
               ? static_cast<std::int64_t>(widen(one)) < static_cast<std::int64_t>(widen(other))
               : widen(one) < widen(other);
  };
  switch (step.source->operation) {
    case add:
      return is_float(type) ? encode(type, decode(type, a) + decode(type, b)) : a + b;
    case min:
      return is_less(b, a) ? b : a;
    case max:
      return is_less(a, b) ? b : a;
    case bit_and:
      return a & b;
    case bit_or:
      return a | b;
    case bit_xor:
      return a ^ b;
    case inc:
      return is_less(a, b) ? a + 1 : 0;
    case dec:
      return a == 0 || is_less(b, a) ? b : a - 1;
    default:
      return b;
  }
}

void run_access(BlockState& block, const Step& step, const Lanes& lanes) {
  const LaneReader address = block.input(step, 0);
  const auto is_misaligned = [&](std::uint32_t lane) {
    return ((address[lane] + static_cast<std::uint64_t>(step.offset)) & (step.bytes - 1U)) != 0;
  };
  if (step.bytes > size_of(step.type) && std::ranges::any_of(lanes, is_misaligned))
    block.fault({Wrong::misaligned, "a vector"});
  (step.op == Op::load ? run_load : step.op == Op::store ? run_store : run_atomic)(block, step, lanes);
}

}  // namespace ubench
