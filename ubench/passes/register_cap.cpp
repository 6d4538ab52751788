// Fewer registers, so that more warps fit.

#include <fmt/core.h>

#include "geometry/occupancy.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace {

/// The counts at which another warp fits on each of an SM's schedulers.
constexpr std::array kRegisterSteps{168, 128, 96, 80, 72, 64, 56, 48, 40, 32};

/// The two highest caps that each fit more blocks on an SM, and leave at least half of the registers.
void add_register_caps(const StartingPoint& from, std::vector<Variant>& variants) {
  KernelResources capped = from.resources;
  int resident = occupancy(*from.limits, capped, from.block).blocks_per_sm;
  for (int added = 0; const int registers : kRegisterSteps) {
    capped.registers = registers;
    const int more = occupancy(*from.limits, capped, from.block).blocks_per_sm;
    if (added == 2 || more <= resident || 2 * registers < from.resources.registers) continue;
    variants.emplace_back(from.variant).max_registers = registers;
    resident = more;
    ++added;
  }
}

/// ptxas lets launch bounds override a cap, so they go too.
void cap_registers(Rewriting& kernel, const Variant& variant) {
  kernel.dropped.insert({".maxnreg", ".maxntid", ".minnctapersm"});
  kernel.added_directives += fmt::format(".maxnreg {}\n", variant.max_registers);
}

}  // namespace

const Transform kRegisterCap{
    .name = "register_cap",
    .is_in = [](const Variant& variant) { return variant.max_registers > 0; },
    .add_candidates = add_register_caps,
    .is_legal = [](const KernelFacts&, const Variant&, Shape) { return true; },
    .assumes_race_freedom = [](const Variant&) { return false; },
    .rewrite = cap_registers,
    .describe =
        [](const Variant& variant) {
          return fmt::format("A thread has at most {} registers.", variant.max_registers);
        },
    .edit_code = [](const Variant& variant,
                    const std::string&) { return fmt::format("__maxnreg__({})", variant.max_registers); }};

}  // namespace ubench
