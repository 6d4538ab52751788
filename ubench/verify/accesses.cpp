// Loads, stores and atomics of a block that is run exactly.

#include "ubench/verify/block_state.hpp"

namespace ubench {
namespace {

using Use = BlockMemory::Use;

void run_load(BlockState& block, const Step& step, const Lanes& lanes) {
  const int size = size_of(step.type);
  const Widen widen(step.type);
  // A copy, since a result may overwrite the address.
  const LaneValues address_bits = block.bits[step.inputs[0]];
  const LaneValues address_tags = block.tags[step.inputs[0]];
  const TaggedReader address(address_bits, address_tags);
  const bool is_limited = step.source->opcode == ptx::Opcode::cp_async && step.inputs.size() > 1;
  const bool uniform =
      address.uniform() && !is_limited && step.space != Space::local && step.space != Space::generic;
  for (std::int64_t part = 0; const int result : step.results) {
    const std::int64_t offset = step.offset + part++ * size;
    const bool is_speculative = step.space == Space::shared && !block.exact->is_surely_used[result];
    const Use use = is_speculative ? Use::speculative_load : step.needed ? Use::deciding_load : Use::load;
    const auto load = [&](std::uint32_t lane) {
      const std::int64_t wanted =
          is_limited ? static_cast<std::uint32_t>(block.input(step, 1)[lane].bits) - (offset - step.offset)
                     : size;
      const auto bytes = static_cast<int>(std::clamp<std::int64_t>(wanted, 0, size));
      if (bytes == 3) block.stop({Code::not_followed, "a copy that ends three bytes into a word"});
      const TaggedValue found =
          bytes % 3 == 0
              ? TaggedValue{}
              : block.memory->load(BlockState::address(step, address[lane], offset), bytes, lane, use);
      block.results[lane] = {widen(found.bits), found.tag};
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
  const TaggedReader address = block.input(step, 0);
  const std::int64_t parts = std::min<std::int64_t>(step.bytes / size, std::ssize(step.inputs) - 1);
  for (std::int64_t part = 0; part < parts; ++part) {
    const TaggedReader stored = block.input(step, part + 1);
    for (const std::uint32_t lane : lanes)
      block.memory->store(BlockState::address(step, address[lane], step.offset + part * size), size, lane,
                          stored[lane]);
  }
}

void run_atomic(BlockState& block, const Step& step, const Lanes& lanes) {
  const int size = size_of(step.type);
  const Widen widen(step.type);
  const Reduction how = reduction_of(step);
  const TaggedReader address = block.input(step, 0);
  if (ptx::is_packed(step.source->type)) block.effects->has_made_up_bits = true;
  for (int part = 0; part < step.bytes / size; ++part) {
    const TaggedReader operand = block.input(step, part + 1);
    const TaggedReader replacement = block.input(step, 2);
    for (const std::uint32_t lane : lanes) {
      const TaggedValue place =
          BlockState::address(step, address[lane], step.offset + std::int64_t{part} * size);
      const TaggedValue old = block.memory->load({place.bits}, size, lane, Use::atomic);
      const TaggedValue stored = !step.swaps_if_equal
                                     ? reduce(how, step.type, old, operand[lane], *block.compared)
                                 : widen(old.bits) == widen(operand[lane].bits) ? replacement[lane]
                                                                                : old;
      block.memory->store(place, size, lane, stored, Use::atomic);
      block.results[lane] = {widen(old.bits), old.tag};
    }
    if (part >= std::ssize(step.results) || !block.exact->is_used[step.results[part]]) continue;
    if (!step.swaps_if_equal) return block.stop(Code::depends_on_order);
    block.write(step.results[part], lanes);
  }
}

}  // namespace

void run_access(BlockState& block, int number, const Lanes& lanes) {
  const Step& step = block.exact->program.steps[number];
  const TaggedReader address = block.input(step, 0);
  const auto is_misaligned = [&](std::uint32_t lane) {
    return ((address[lane].bits + static_cast<std::uint64_t>(step.offset)) & (step.bytes - 1U)) != 0;
  };
  if (step.bytes > size_of(step.type) && std::ranges::any_of(lanes, is_misaligned))
    block.fault({Code::misaligned, "a vector"});
  const bool is_shared =
      step.space == Space::shared ||
      block.exact->program.memory.region_of(address[lanes.front()].bits) == AddressSpace::kShared;
  if (step.op == Op::atomic || (step.op == Op::store && is_shared)) block.hand_on(step, 1, lanes);
  (step.op == Op::load ? run_load : step.op == Op::store ? run_store : run_atomic)(block, step, lanes);
}

}  // namespace ubench
