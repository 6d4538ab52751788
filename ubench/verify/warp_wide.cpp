// Shuffles, votes and the other instructions that a warp's lanes run together.

#include <bit>

#include "ubench/messages/refusal.hpp"
#include "ubench/verify/block_state.hpp"
#include "ubench/verify/symbolic/arithmetic.hpp"

namespace ubench {
namespace {

class WarpStep {
 public:
  WarpStep(BlockState& block, const Step& step, const Lanes& lanes)
      : block_(&block),
        step_(&step),
        source_(step.source),
        lanes_(&lanes),
        active_(ceil_div<std::uint32_t>(block.threads, kWarpSize)) {
    for (const std::uint32_t lane : lanes) active_[lane / kWarpSize] |= 1U << lane % kWarpSize;
  }

  void run() {
    if (source_->opcode != ptx::Opcode::activemask) check_members();
    if (source_->opcode == ptx::Opcode::shfl) return shuffle();
    if (step_->results.empty() || step_->op == Op::barrier) return;
    const bool per_lane = source_->opcode == ptx::Opcode::match;
    for (std::uint32_t last = ~0U; const std::uint32_t lane : *lanes_) {
      const bool repeats =
          !per_lane && last / kWarpSize == lane / kWarpSize && members(last) == members(lane);
      block_->results[lane] = repeats ? block_->results[last] : combined(lane);
      last = lane;
    }
    block_->write(step_->results[0], *lanes_);
    if (step_->results.size() < 2) return;
    for (const std::uint32_t lane : *lanes_) block_->results[lane] = block_->results[lane] != 0 ? 1 : 0;
    block_->write(step_->results[1], *lanes_);
  }

 private:
  std::uint32_t mask(std::uint32_t lane) const {
    return step_->inputs.empty() ? ~0U : static_cast<std::uint32_t>(block_->read(step_->inputs.back())[lane]);
  }
  std::uint32_t members(std::uint32_t lane) const { return mask(lane) & active_[lane / kWarpSize]; }

  /// Lanes that a mask names must be there, or have exited.
  void check_members() const {
    for (std::uint32_t checked = ~0U; const std::uint32_t lane : *lanes_) {
      const std::uint32_t first = lane / kWarpSize * kWarpSize;
      const std::uint32_t absent = first == checked ? 0 : mask(lane) & ~active_[lane / kWarpSize];
      checked = first;
      for (std::uint32_t rest = absent; rest != 0; rest &= rest - 1) {
        const std::uint32_t other = first + static_cast<std::uint32_t>(std::countr_zero(rest));
        if (other >= block_->threads && step_->op != Op::barrier) block_->fault(Wrong::partial_warp);
        if (other < block_->threads && !block_->has_exited[other]) block_->fault(Unproved::divergent_warp);
      }
    }
  }

  void shuffle() {
    const LaneReader moved = block_->input(*step_, 0);
    const LaneReader operand = block_->input(*step_, 1);
    const LaneReader packed = block_->input(*step_, 2);
    std::vector<bool> in_range(block_->threads);
    for (const std::uint32_t lane : *lanes_) {
      const auto own = static_cast<int>(lane % kWarpSize);
      const std::optional<int> wanted = symbolic::shuffle_source(*source_, own, operand[lane], packed[lane]);
      const int source = wanted.value_or(own);
      in_range[lane] = wanted.has_value();
      block_->results[lane] = (active_[lane / kWarpSize] >> source & 1) != 0
                                  ? moved[lane / kWarpSize * kWarpSize + static_cast<std::uint32_t>(source)]
                                  : 0;
    }
    block_->write(step_->results[0], *lanes_);
    if (step_->results.size() < 2 || !block_->exact->is_used[step_->results[1]]) return;
    for (const std::uint32_t lane : *lanes_) block_->results[lane] = in_range[lane] ? 1 : 0;
    block_->write(step_->results[1], *lanes_);
  }

  std::uint64_t combined(std::uint32_t lane) const {
    if (source_->opcode == ptx::Opcode::activemask) return active_[lane / kWarpSize];
    const LaneReader given = block_->input(*step_, 0);
    const Widen widen(step_->type);
    std::optional<std::uint64_t> reduced;
    std::uint32_t ballot = 0;
    for (std::uint32_t rest = members(lane); rest != 0; rest &= rest - 1) {
      const int position = std::countr_zero(rest);
      const std::uint64_t other = given[lane / kWarpSize * kWarpSize + static_cast<std::uint32_t>(position)];
      reduced = reduced ? reduce(*step_, *reduced, other) : other;
      const bool holds = source_->opcode == ptx::Opcode::match ? widen(other) == widen(given[lane])
                                                               : ((other & 1) != 0) != step_->negates_input;
      ballot |= holds ? 1U << position : 0;
    }
    if (source_->opcode == ptx::Opcode::redux) return reduced.value_or(0);
    const bool all = ballot == members(lane);
    if (source_->opcode == ptx::Opcode::match) return source_->has(ptx::Modifier::any) || all ? ballot : 0;
    if (source_->has(ptx::Modifier::ballot)) return ballot;
    const bool answer = source_->has(ptx::Modifier::any)
                            ? ballot != 0
                            : all || (source_->has(ptx::Modifier::uni) && ballot == 0);
    return answer ? 1 : 0;
  }

  BlockState* block_;
  const Step* step_;
  const ptx::Instruction* source_;
  const Lanes* lanes_;
  std::vector<std::uint32_t> active_;  ///< By warp.
};

}  // namespace

void run_warp_wide(BlockState& block, const Step& step, const Lanes& lanes) {
  WarpStep(block, step, lanes).run();
}

}  // namespace ubench
