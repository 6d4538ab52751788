// Programmatic dependent launch: the kernel is launched while the one before it ends, and waits for that
// before anything else. It gives no early signal to the next: on an H100 that gained nothing at any grid, and
// slowed large ones by up to 40%.

#include "ubench/passes/transform.hpp"

namespace ubench {
namespace overlap {
namespace {

constexpr int kHopper = 9;

void add_candidates(const StartingPoint& from, std::vector<Variant>& variants) {
  if (from.limits->compute_major >= kHopper) variants.emplace_back(from.variant).overlaps = true;
}

/// The wait does not hold back the constant cache, and the kernel before may write a variable through its
/// address.
bool is_legal(const KernelFacts& kernel, const Variant& /*variant*/, Shape /*block*/) {
  return !kernel.hazards.follows_other_grid && !kernel.hazards.reads_constant_memory;
}

/// Even a thread that leaves at once has waited, so the kernel ends after the one before it, as the next
/// needs.
void rewrite(Rewriting& kernel, const Variant& /*variant*/) {
  Builder out(kernel.function);
  out.add(ptx::make_instruction("griddepcontrol.wait"));
  out.add_body();
  out.finish();
}

}  // namespace
}  // namespace overlap

const Transform kOverlap{.name = "overlap",
                         .is_in = [](const Variant& variant) { return variant.overlaps; },
                         .add_candidates = overlap::add_candidates,
                         .is_legal = overlap::is_legal,
                         .assumes_race_freedom = [](const Variant&) { return false; },
                         .rewrite = overlap::rewrite,
                         .describe =
                             [](const Variant&) {
                               return std::string(
                                   "It is launched while the kernel before it ends, by programmatic "
                                   "dependent launch, and starts with "
                                   "`cudaGridDependencySynchronize()`.");
                             }};

}  // namespace ubench
