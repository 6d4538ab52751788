#include <set>

#include "probes/generated/layout.hpp"
#include "test/probes/support.hpp"
#include "test/support/catch.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/sweep/generated_pass.hpp"
#include "ubench/sweep/probe_check.hpp"

namespace ubench::test {
namespace {

/// The farthest element that the kernel reads.
std::int64_t last_read(const probes::GeneratedLayout& layout, const probes::Recipe& recipe) {
  const probes::Sizes& sizes = layout.sizes;
  const auto last = [&](const probes::Strides& strides, bool is_gathered) {
    return std::int64_t{sizes.trips - 1} * strides.trip +
           (is_gathered ? std::int64_t{layout.gathered_range - 1} * strides.x
                        : std::int64_t{sizes.nx - 1} * strides.x + std::int64_t{sizes.ny - 1} * strides.y +
                              std::int64_t{sizes.nz - 1} * strides.z);
  };
  const std::int64_t within = recipe.arrays % 2 == 1
                                  ? last(sizes.even, recipe.source == probes::Source::gathered)
                                  : last(sizes.odd, false);
  return std::int64_t{recipe.arrays - 1} * sizes.array + within +
         (recipe.taps > 1 ? 2 * (sizes.plane + sizes.row + 1) : 0);
}

TEST_CASE("Generated probes stay inside their buffers, and range from a fraction of a wave to many") {
  constexpr std::int64_t kWave = std::int64_t{132} * 2048;
  std::array<int, 3> by_rank{};
  int small = 0;
  int large = 0;
  for (int seed = 0; seed < kGeneratedProbes; ++seed) {
    const probes::GeneratedLayout layout = probes::generated_layout(seed, kH100);
    INFO(seed);
    REQUIRE(last_read(layout, probes::recipe_of(probes::recipe_number(seed))) < layout.in_elements);
    REQUIRE(layout.extent == probes::generated_layout(seed, kH200).extent);
    ++by_rank.at(static_cast<std::size_t>(layout.extent.rank - 1));
    small += layout.extent.size() < kWave / 4 ? 1 : 0;
    large += layout.extent.size() > 4 * kWave ? 1 : 0;
  }
  CHECK(std::ranges::min(by_rank) > kGeneratedProbes / 10);
  CHECK(std::min(small, large) > kGeneratedProbes / 10);
}

TEST_CASE("A generated probe gets a few dozen distinct shapes of its own rank") {
  for (const ProbeInstance& instance : generated_instances(12)) {
    const Kernel kernel = kernel_of(instance, probe_extent(instance, kH100));
    const std::vector<Config> configs = sampled_configs(kernel, {}, 7);
    INFO(kernel.name);
    CHECK(std::set(configs.begin(), configs.end()).size() == 32);
    CHECK(std::ranges::all_of(
        configs, [&](const Config& config) { return rank_of(config.block) <= kernel.extent.rank; }));
  }
}

TEST_CASE("Every generated probe's code agrees with its host reference", "[gpu]") {
  const std::unique_ptr<Device> device = open_device();
  for (const ProbeInstance& instance : generated_instances(probes::kRecipes)) {
    INFO(instance.id());
    CHECK_NOTHROW(check_probe(*device, instance, {1, 1 << 20, 8 << 20}));
  }
}

}  // namespace
}  // namespace ubench::test
