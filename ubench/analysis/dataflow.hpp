#pragma once

#include <optional>
#include <set>
#include <vector>

#include "ubench/analysis/control_flow.hpp"

namespace ubench::ptx {

enum class Direction : std::uint8_t { forward, backward };

/// Iterates to a fixed point. Returns, by block, the state before it in the direction of the flow: at its
/// start going forward, and at its end going backward. A block that cannot be reached has none.
///
/// `boundary` holds at the entry; going backward, every block starts from it, so it must be the least state.
/// `transfer(block, state)` takes a state through a block. `merge(into, from)` returns whether `into`
/// changed. `along(block, other, state)`, if given, returns the state as it goes on to that other block.
template <class State, class TransferFunction, class Merge, class Along = std::nullptr_t>
std::vector<std::optional<State>> solve_dataflow(const ControlFlow& flow, Direction direction,
                                                 const State& boundary, const TransferFunction& transfer,
                                                 const Merge& merge, const Along& along = nullptr) {
  const bool is_forward = direction == Direction::forward;
  std::vector<std::optional<State>> before(flow.blocks.size());
  std::set<int> pending;  // Positions in the order.
  for (const int block : flow.order) {
    if (is_forward && block != flow.order.front()) break;
    before[block] = boundary;
    pending.insert(flow.blocks[block].position);
  }
  while (!pending.empty()) {
    const int block = flow.order[pending.extract(is_forward ? pending.begin() : --pending.end()).value()];
    State state = *before[block];
    transfer(block, state);
    for (const int other : is_forward ? flow.blocks[block].successors : flow.blocks[block].predecessors) {
      std::optional<State> narrowed;
      if constexpr (!std::is_null_pointer_v<Along>) narrowed = along(block, other, state);
      const State& passed = narrowed ? *narrowed : state;
      if (!before[other]) {
        before[other] = passed;
      } else if (!merge(*before[other], passed)) {
        continue;
      }
      pending.insert(flow.blocks[other].position);
    }
  }
  return before;
}

}  // namespace ubench::ptx
