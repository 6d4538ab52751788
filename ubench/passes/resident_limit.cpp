// Fewer blocks on an SM at once, so that their data fits in L1. Only the launch changes.

#include <fmt/core.h>

#include "geometry/occupancy.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace {

void add_resident_limits(const StartingPoint& from, std::vector<Variant>& variants) {
  const int resident = occupancy(*from.limits, from.resources, from.block).blocks_per_sm;
  const std::int64_t launched = launched_grid(from.variant, from.kernel_grid).blocks();
  for (const int blocks : std::set{resident * 3 / 4, resident / 2, resident / 4, resident / 8}) {
    if (launched <= std::int64_t{blocks} * from.limits->sm_count) continue;
    if (const auto limited =
            with_resident_limit(from.variant, *from.limits, from.resources, from.block, blocks))
      variants.push_back(*limited);
  }
}

std::string describe_limit(const Variant& variant) {
  return fmt::format("An SM's resident blocks are limited to {}, by the carve-out{}.",
                     variant.resident_blocks,
                     variant.extra_shared_bytes > 0 ? " and unused shared memory" : "");
}

std::string carveout_code(const Variant& variant) {
  return fmt::format(
      "  if (status == cudaSuccess)\n"
      "    status = cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, {});\n",
      variant.carveout_percent);
}

}  // namespace

const Transform kResidentLimit{
    .name = "resident_limit",
    .is_in = [](const Variant& variant) { return variant.resident_blocks > 0; },
    .add_candidates = add_resident_limits,
    .is_legal = [](const KernelFacts& kernel, const Variant& variant,
                   Shape) { return variant.extra_shared_bytes == 0 || !kernel.hazards.reads_shared_size; },
    .assumes_race_freedom = [](const Variant&) { return false; },
    .rewrite = [](Rewriting&, const Variant&) {},
    .describe = describe_limit,
    .launch_code = carveout_code,
    .edit_code =
        [](const Variant& variant, const std::string&) {
          return fmt::format("cudaFuncAttributePreferredSharedMemoryCarveout, {}", variant.carveout_percent);
        }};

}  // namespace ubench
