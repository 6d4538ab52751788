#include "geometry/shape.hpp"

#include <map>

#include "test/support/catch.hpp"

namespace ubench {
namespace {

/// Of the thread at this point of the grid: its block's index and its warp there, and then its lane.
std::pair<std::pair<Index, std::int64_t>, std::int64_t> warp_and_lane(Shape block, const Index& point) {
  const std::int64_t linear =
      point[0] % block.x + block.x * (point[1] % block.y + block.y * (point[2] % block.z));
  return {{{point[0] / block.x, point[1] / block.y, point[2] / block.z}, linear / kWarpSize},
          linear % kWarpSize};
}

TEST_CASE("Warps that are said to be kept are, at every thread") {
  const std::vector<Shape> blocks{{32},    {64},   {48},    {16},      {1},       {16, 2},
                                  {16, 6}, {8, 8}, {32, 3}, {4, 4, 2}, {4, 4, 4}, {24, 4}};
  for (const Shape shipped : blocks) {
    for (const Shape block : blocks) {
      std::map<std::pair<Index, std::int64_t>, std::pair<Index, std::int64_t>> new_warps;
      bool is_kept = true;
      bool has_same_lanes = true;
      for (std::int64_t at = 0; at < 192L * 24 * 4 && keeps_warps(shipped, block); at += 5) {
        const Index point{at % 192, at / 192 % 24, at / 192 / 24};
        const auto [old_warp, old_lane] = warp_and_lane(shipped, point);
        const auto [new_warp, new_lane] = warp_and_lane(block, point);
        is_kept = is_kept && new_warps.try_emplace(old_warp, new_warp).first->second == new_warp;
        has_same_lanes = has_same_lanes && old_lane == new_lane;
      }
      CAPTURE(to_string(shipped), to_string(block));
      CHECK(is_kept);
      CHECK((has_same_lanes || !has_same_warps(shipped, block)));
    }
  }
}

TEST_CASE("Warps are kept by blocks that hold them whole") {
  CHECK((has_same_warps({256}, {32, 8}) && has_same_warps({16, 16}, {16, 2, 4})));
  CHECK((keeps_warps({16}, {64}) && !has_same_warps({16}, {64})));
  CHECK(keeps_warps({1}, {7, 3}));
  CHECK_FALSE(keeps_warps({16, 16}, {32, 8}));
  CHECK_FALSE(keeps_warps({64}, {48}));
  CHECK_FALSE(keeps_warps({24, 4}, {48, 4}));
}

}  // namespace
}  // namespace ubench
