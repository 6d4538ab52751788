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
  return std::ranges::max(kept, {},
                          [](const ShapeTime& one) { return std::pair(roundness(one.block), -one.time_us); });
}

}  // namespace ubench
