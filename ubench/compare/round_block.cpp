#include "ubench/compare/round_block.hpp"

#include <algorithm>

namespace ubench {

ShapeTime round_best(const ProbeSummary& probe) {
  std::vector<ShapeTime> kept{{probe.best.block, probe.best.time_us}};
  for (const std::vector<ShapeTime>* table : {&probe.leaders, &probe.powers_of_two}) {
    std::ranges::copy_if(*table, std::back_inserter(kept), [&](const ShapeTime& one) {
      return one.time_us <= probe.best.time_us * (1 + kAsGoodMargin);
    });
  }
  // At DRAM's limit a block that is narrower than a warp ties too, but it loses once DRAM is faster.
  return std::ranges::max(kept, {}, [](const ShapeTime& one) {
    return std::tuple(is_warp_multiple(one.block), is_power_of_two(one.block), one.block.x >= kWarpSize,
                      -one.time_us);
  });
}

}  // namespace ubench
