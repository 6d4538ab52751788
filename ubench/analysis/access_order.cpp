#include "ubench/analysis/access_order.hpp"

#include <map>
#include <utility>

#include "ubench/analysis/dataflow.hpp"
#include "ubench/analysis/provenance.hpp"

namespace ubench::ptx {
namespace {

/// A bit for each. Past the last bit they share them.
using Buffers = std::uint64_t;
constexpr Buffers kSharedMemory = 1;

struct Touched {
  Buffers accessed = 0;
  Buffers stored = 0;

  /// Returns whether it grew.
  bool add(const Touched& more) {
    const Touched before = std::exchange(*this, {accessed | more.accessed, stored | more.stored});
    return accessed != before.accessed || stored != before.stored;
  }
};

std::vector<Touched> touched_by_each(const KernelInfo& code) {
  using enum OpcodeClass;
  const PointerProvenance provenance(code);
  std::map<ArgumentField, Buffers> bits;
  std::vector<Touched> all;
  for (const Instruction& one : code.function().instructions) {
    Touched& own = all.emplace_back();
    if ((one.kind() != load && one.kind() != store && one.kind() != atomic) || one.has(Modifier::nc))
      continue;
    if (one.space == StateSpace::global || one.space == StateSpace::generic) {
      const Bases bases = provenance.of_access(one);
      if (bases.is_unknown || (bases.fields.empty() && !bases.is_on_chip)) own.accessed = ~kSharedMemory;
      if (one.space == StateSpace::generic && (bases.is_on_chip || own.accessed != 0))
        own.accessed |= kSharedMemory;
      for (const ArgumentField& buffer : bases.fields)
        own.accessed |= bits.try_emplace(buffer, Buffers{2} << bits.size() % 63).first->second;
    }
    if (one.space == StateSpace::shared) own.accessed = kSharedMemory;
    own.stored = one.kind() == load ? 0 : own.accessed;
  }
  return all;
}

}  // namespace

std::vector<bool> accesses_in_order(const KernelInfo& code) {
  const ControlFlow& flow = code.control_flow();
  const std::vector<Touched> own = touched_by_each(code);
  std::vector<bool> has_partner(own.size());
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    const auto transfer = [&](int number, Touched& since_barrier) {
      const BasicBlock& block = flow.blocks[number];
      for (int step = 0; step < block.end - block.first; ++step) {
        const int at = direction == Direction::forward ? block.first + step : block.end - 1 - step;
        const Instruction& one = code.function().instructions[at];
        if (one.is({Opcode::bar, Opcode::bar_warp}) && !one.is_guarded() && !one.has(Modifier::arrive))
          since_barrier = {};
        if (((own[at].stored & since_barrier.accessed) | (own[at].accessed & since_barrier.stored)) != 0)
          has_partner[at] = true;
        since_barrier.add(own[at]);
      }
    };
    solve_dataflow(flow, direction, Touched{}, transfer,
                   [](Touched& into, const Touched& from) { return into.add(from); });
  }
  return has_partner;
}

}  // namespace ubench::ptx
