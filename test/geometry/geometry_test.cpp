#include <algorithm>
#include <map>
#include <set>

#include "geometry/baselines.hpp"
#include "geometry/legality.hpp"
#include "geometry/sectors.hpp"
#include "test/support/catch.hpp"
#include "ubench/messages/text.hpp"

namespace ubench::test {
namespace {

/// Walks every thread of the extent and files its bytes under its warp.
Traffic brute_force_traffic(const Extent& extent, Shape block, const LinearAccess& access) {
  std::map<std::array<std::int64_t, 4>, std::array<std::set<std::int64_t>, 2>> warps;
  for (std::int64_t at = 0; at < extent.size(); ++at) {
    const std::int64_t x = at % extent.x;
    const std::int64_t y = at / extent.x % extent.y;
    const std::int64_t z = at / extent.x / extent.y;
    const std::int64_t linear = x % block.x + block.x * (y % block.y + block.y * (z % block.z));
    auto& touched = warps[{x / block.x, y / block.y, z / block.z, linear / 32}];
    const Index& stride = access.stride_bytes;
    for (int byte = 0; byte < access.bytes; ++byte) {
      const std::int64_t address = access.offset_bytes + x * stride[0] + y * stride[1] + z * stride[2] + byte;
      touched[0].insert(address >> 5);
      touched[1].insert(address >> 7);
    }
  }
  Traffic total{std::ssize(warps)};
  for (const auto& [warp, touched] : warps) {
    total.sectors += std::ssize(touched[0]);
    total.lines += std::ssize(touched[1]);
  }
  return total;
}

std::string reason(Shape block, const KernelResources& kernel = {}, const Extent& extent = {}) {
  return to_string(why_refused({}, kernel, extent, block).value_or(Diagnostic(Code::other, "legal")));
}

}  // namespace

TEST_CASE("Today's devices have 25,670 shapes") {
  const std::vector<Shape> shapes = all_shapes({});
  CHECK(shapes.size() == 25670);
  CHECK(std::ranges::is_sorted(shapes));
  CHECK(all_shapes({}, 2).size() == 7262);
  CHECK(all_shapes({}, 1).size() == 1024);
  CHECK(std::ranges::count_if(shapes, is_warp_multiple) == 2723);
  CHECK(std::ranges::count_if(shapes, is_power_of_two) == 266);
  CHECK(split_by_legality({}, {}, {}, shapes).refused.empty());
}

TEST_CASE("Each refusal names its cause") {
  CHECK_THAT(reason({0, 1, 1}), contains("block x is under 1"));
  CHECK_THAT(reason({1025, 1, 1}), contains("block x is over"));
  CHECK_THAT(reason({1, 1, 65}), contains("block z is over"));
  CHECK_THAT(reason({33, 32, 1}), contains("thread count"));
  CHECK_THAT(reason({1, 1, 1}, {}, {1, 65536, 1}), contains("grid y"));
  CHECK(reason({1, 1, 1}, {}, {1, 65535, 1}) == "legal");
  CHECK_THAT(reason({8, 8, 1}, {}, {64, 1, 1, 1}), contains("more axes"));
  CHECK_THAT(reason({8, 8, 1}, {.required_block = Shape{64, 1, 1}}), contains("requires the block 64x1x1"));
  CHECK_THAT(reason({257, 1, 1}, {.max_threads = 256}), contains("__launch_bounds__"));
  CHECK_THAT(reason({1024, 1, 1}, {.registers = 65}), contains("registers"));
  CHECK(reason({1024, 1, 1}, {.registers = 64}) == "legal");
  CHECK_THAT(reason({1024, 1, 1}, {.dynamic_shared_bytes_per_thread = 228}), contains("shared memory"));
  CHECK_THAT(reason({32, 1, 1}, {.barriers = 65}), contains("barriers"));
}

TEST_CASE("Overhanging blocks leave threads idle") {
  CHECK(grid_for({100, 10, 1}, {64, 4, 1}) == Grid{2, 3, 1});
  CHECK(idle_share({100, 10, 1}, {64, 4, 1}) == Approx(1 - 1000.0 / (128 * 12)));
  CHECK(idle_share({128, 8, 1}, {64, 4, 1}) == 0);
}

TEST_CASE("Baselines start with the usual block and keep to the rank") {
  const int rank = GENERATE(1, 2, 3);
  const std::vector<Baseline> usual = baselines_for({}, {.registers = 32}, rank);
  CHECK(usual.front().block == usual_block(rank));
  for (const Baseline& baseline : usual) CHECK(rank_of(baseline.block) <= rank);
}

TEST_CASE("A launch's sectors and lines equal a count over every thread") {
  const Shape block =
      GENERATE(Shape{1, 1, 1}, Shape{32, 8, 1}, Shape{7, 5, 3}, Shape{1, 33, 2}, Shape{100, 1, 1});
  const LinearAccess access =
      GENERATE(LinearAccess{0, {4, 268, 5092}, 4}, LinearAccess{28, {16, 1072, 0}, 16},
               LinearAccess{4, {76, 4, 6000}, 4}, LinearAccess{0, {-8, 0, 40}, 8});
  const Extent extent{67, 19, 5};
  CHECK(launch_traffic(extent, block, access) == brute_force_traffic(extent, block, access));
}

}  // namespace ubench::test
