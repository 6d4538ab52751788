// Each launched block runs several of the kernel's, in a loop or interleaved.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "geometry/occupancy.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace coarsen {
namespace {

using namespace ptx;

bool is_in(const Variant& variant) { return variant.coarsening != Coarsening::none; }

void add_candidates(const StartingPoint& from, std::vector<Variant>& variants) {
  if (from.variant.order != BlockOrder::rows) return;
  const DeviceLimits& limits = *from.limits;
  const Grid grid = remapped_grid(from.variant, from.kernel_grid);
  const std::int64_t wave =
      std::int64_t{limits.sm_count} * occupancy(limits, from.resources, from.block).blocks_per_sm;
  for (int axis = 0; axis < 3; ++axis) {
    const auto persistent =
        static_cast<int>(std::min(ceil_div(grid.blocks(), std::max<std::int64_t>(wave, 1)), grid[axis]));
    for (const int factor : std::set{2, 4, 8, 16, 32, persistent}) {
      if (factor < 2 || factor > grid[axis] || 2 * grid.blocks() < std::int64_t{factor} * limits.sm_count)
        continue;
      const auto add = [&](Coarsening how) {
        Variant& added = variants.emplace_back(from.variant);
        std::tie(added.coarsening, added.axis, added.factor) = std::tuple(how, axis, factor);
      };
      add(Coarsening::adjacent);
      if (factor < grid[axis]) add(Coarsening::strided);
      if (factor <= kMaxUnrolledFactor && (factor & (factor - 1)) == 0) add(Coarsening::unrolled);
    }
  }
}

bool is_legal(const KernelFacts& kernel, const Variant& variant, Shape block) {
  const Hazards& hazards = kernel.hazards;
  if (hazards.against_coarsening || (hazards.needs_rows_of_warps && block.x % kWarpSize != 0)) return false;
  return variant.coarsening != Coarsening::unrolled ||
         (kernel.repetitions.at(variant.axis) && variant.factor > 1 && variant.factor <= kMaxUnrolledFactor &&
          variant.factor * kernel.instructions <= kMostUnrolledInstructions);
}

/// Blocks that were waves apart now run together, and an unrolled warp's lanes may be in different trips.
bool assumes_race_freedom(const Variant& /*variant*/) { return true; }

class LoopWriter {
 public:
  LoopWriter(Rewriting& kernel, const Variant& variant)
      : hazards_(kernel.hazards),
        variant_(variant),
        // After a remap, the threads of a block that is past the grid leave by themselves.
        has_own_guard_(variant.remap && variant.remap->changes(variant.axis)),
        before_(kernel.function),
        out_(kernel.function) {}

  void run() {
    index_ = out_.read(Special::ctaid, variant_.axis);
    const bool is_strided = variant_.coarsening == Coarsening::strided;
    const Operand limit = is_strided ? out_.grid_word(variant_.axis) : start_neighbours();
    if (hazards_->trip_end == TripEnd::answer_barriers) make_barriers_vote();
    const Builder::Label trip = out_.new_label();
    out_.place(trip);
    out_.add(make_instruction("pragma"));
    out_.substitute(Special::ctaid, variant_.axis, index_);
    out_.add_body();
    out_.set(index_, "add.u32", {index_, is_strided ? out_.grid_word(kStepWord) : literal(1)});
    if (is_strided && has_own_guard_) {
      out_.jump_if(out_.compute("mul.lo.u32", {index_, out_.read(Special::ntid, variant_.axis)}), "ge",
                   out_.compute("mul.lo.u32", {limit, literal(variant_.remap->shipped[variant_.axis])}),
                   Builder::end());
    } else {
      out_.jump_if(index_, "ge", limit, Builder::end());
    }
    end_trip();
    out_.jump(trip);
    out_.finish();
  }

 private:
  /// Returns the index at which the loop ends. The last launched block may have fewer trips than the factor.
  Operand start_neighbours() {
    const bool unrolls = variant_.coarsening == Coarsening::unrolled;
    const Operand factor = unrolls ? literal(variant_.factor) : out_.grid_word(kStepWord);
    const Operand blocks = out_.grid_word(variant_.axis);
    out_.set(index_, "mul.lo.u32", {index_, factor});
    if (variant_.order == BlockOrder::strips && variant_.axis == 1 && !has_own_guard_)
      out_.jump_if(index_, "ge", blocks, Builder::end());
    const Operand limit = out_.compute("add.u32", {index_, factor});
    if (unrolls) {
      const Builder::Label rolled = out_.new_label();
      if (!has_own_guard_) out_.jump_if(limit, "gt", blocks, rolled);
      Interleaver(before_, variant_.axis).emit(index_, variant_.factor, rolled, out_);
      out_.place(rolled);
    }
    return has_own_guard_ ? limit : out_.compute("min.u32", {limit, blocks});
  }

  Instruction voting_barrier(bool is_done) const {
    return make_instruction("barrier.red.and.pred", {vote_},
                            {literal(0), Operand::of_register(never_.index, is_done)});
  }

  void make_barriers_vote() {
    const Operand step = out_.grid_word(kStepWord);
    never_ = out_.compute("setp.ne.u32", {step, step});
    vote_ = out_.new_register(Type::pred);
    for (Instruction& one : out_.body()) {
      if (one.opcode != Opcode::bar) continue;
      const Instruction plain = std::exchange(one, voting_barrier(false));
      one.guard = plain.guard;
      one.is_guard_negated = plain.is_guard_negated;
    }
  }

  void end_trip() {
    if (hazards_->copies_asynchronously) out_.add(make_instruction("cp.async.wait_all"));
    // Lanes that start a trip together keep their lock step.
    if (hazards_->trip_end == TripEnd::warp_sync ||
        (hazards_->trip_end == TripEnd::nothing && keeps_lock_step(variant_)))
      out_.add(make_instruction("bar.warp.sync", {}, {literal(-1)}));
    if (hazards_->trip_end == TripEnd::barrier) out_.add(make_instruction("bar.sync", {}, {literal(0)}));
    if (hazards_->trip_end != TripEnd::answer_barriers) return;
    // Threads that are still in the body vote no, so this ends when all have come here.
    const Builder::Label wait = out_.new_label();
    out_.place(wait);
    out_.add(voting_barrier(true));
    out_.jump(wait, Operand::of_register(vote_.index, true));
  }

  const Hazards* hazards_;
  Variant variant_;
  bool has_own_guard_;
  KernelInfo before_;
  Builder out_;
  Operand index_;
  Operand never_;
  Operand vote_;
};

void rewrite(Rewriting& kernel, const Variant& variant) { LoopWriter(kernel, variant).run(); }

std::string describe(const Variant& variant) {
  constexpr std::array kManners{"", "neighbours along {}, one after another", "strided along {}",
                                "neighbours along {}, interleaved so that their loads are issued together"};
  return fmt::format("Each block does the work of {} {} blocks: {}.", variant.factor,
                     variant.remap ? "such" : "original",
                     fmt::format(fmt::runtime(kManners.at(static_cast<std::size_t>(variant.coarsening))),
                                 kAxisNames.at(variant.axis)));
}

std::string launch_code(const Variant& variant) {
  std::string divided =
      fmt::format("  sides[{0}] = detail::cdiv(sides[{0}], {1});\n", variant.axis, variant.factor);
  if (variant.coarsening != Coarsening::strided) return divided;
  return divided + fmt::format("  words[{}] = static_cast<unsigned>(sides[{}]);\n", kStepWord, variant.axis);
}

std::string edit_code(const Variant& variant, const std::string& between_blocks) {
  const bool is_strided = variant.coarsening == Coarsening::strided;
  return fmt::format(
      fmt::runtime(
          std::string(is_strided && variant.order == BlockOrder::rows
                          ? "  const unsigned step = gridDim.{0};\n"
                      : is_strided
                          ? "  const unsigned step = (grid.{0} + {2}) / {1};\n"
                          : "  block.{0} *= {1};\n  const unsigned end = min(block.{0} + {1}, grid.{0});\n") +
          "#pragma unroll 1\n"
          "  do {{\n"
          "    Body fresh = body;  // The body may change its parameters.\n"
          "    fresh(block, grid);\n{3}" +
          (is_strided ? "  }} while ((block.{0} += step) < grid.{0});\n"
                      : "  }} while (++block.{0} < end);\n")),
      kAxisNames.at(variant.axis), variant.factor, variant.factor - 1,
      between_blocks.empty() ? "" : "    " + between_blocks + ";\n");
}

}  // namespace
}  // namespace coarsen

const Transform kCoarsen{"coarsen",
                         coarsen::is_in,
                         coarsen::add_candidates,
                         coarsen::is_legal,
                         coarsen::assumes_race_freedom,
                         coarsen::rewrite,
                         coarsen::describe,
                         coarsen::launch_code,
                         coarsen::edit_code};

}  // namespace ubench
