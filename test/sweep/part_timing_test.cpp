#include "ubench/sweep/part_timing.hpp"

#include "geometry/legality.hpp"
#include "test/support/catch.hpp"
#include "test/support/fake_device.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/sweep/ranking.hpp"
#include "ubench/sweep/sampler.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

/// A launch takes 6 µs, and the rest of its time follows the points that its grid covers.
class LayeredBench : public Bench {
 public:
  static double whole_us(Shape block) { return 6 + std::pow(bowl_us(block), 3) / 2500; }

  TimedBatch time_configs(std::span<const Config> configs) override {
    TimedBatch batch{{}, 1980, 0.01};
    for (const Config& config : configs) {
      double share = 1;
      const Grid grid = resolve(kernel, config).grid;
      for (int axis = 0; axis < 3; ++axis)
        share *= std::min(
            static_cast<double>(grid[axis] * config.block[axis]) / static_cast<double>(kernel.extent[axis]),
            1.0);
      const double luck = share < 1 ? part_noise * static_cast<double>(mix_bits(launches_++) % 100) / 100 : 0;
      batch.samples.push_back({(6 + (whole_us(config.block) - 6) * share) * (1 + luck), {}});
      total_us += batch.samples.back().time_us;
    }
    return batch;
  }
  CounterBatch count_configs(std::span<const Config> /*configs*/,
                             std::span<const Metric> /*metrics*/) override {
    return {};
  }

  KernelSweep swept(bool takes_parts) {
    const PartBench parts{this, &kernel, &limits};
    KernelSweep sweep{kernel};
    ubench::time_configs(
        *this, configs_of(all_shapes(limits, 3)),
        {.baselines = {Shape{8, 8, 8}}, .parts = takes_parts ? &parts : nullptr, .settles_best = true},
        sweep);
    return sweep;
  }

  Kernel kernel{
      .name = "layers", .entry = "layers", .extent = {512, 512, 64, 3}, .resources = {.registers = 16}};
  DeviceLimits limits{.sm_count = 132};
  double part_noise = 0;
  double total_us = 0;

 private:
  std::uint64_t launches_ = 0;
};

TEST_CASE("Clear losers are timed in part, marked so in the file, and within 5% of their whole launch") {
  LayeredBench whole;
  const KernelSweep expected = whole.swept(false);
  LayeredBench bench;
  Sweep saved = small_sweep();
  saved.kernels = {bench.swept(true)};
  const std::string text = sweep_to_text(saved);
  CHECK_THAT(text, contains("\"format_version\": 3"));
  const KernelSweep sweep = sweep_from_text(text, "the sweep").kernels.at(0);
  REQUIRE(sweep.timings.size() == expected.timings.size());
  CHECK(bench.total_us < 0.4 * whole.total_us);
  CHECK(sweep.part_check.value().share_within_5_percent == 1);
  CHECK(std::ranges::count_if(sweep.timings, &Timing::is_in_part) > 15'000);
  const RankedShape best = rank_timings(sweep.timings).front();
  CHECK(best.block == Shape{64, 4});
  CHECK(best.samples == 3 * kFullSamples);
  CHECK(std::ranges::all_of(sweep.timings, [&](const Timing& timing) {
    const double error = std::abs(timing.time_us() / LayeredBench::whole_us(timing.block) - 1);
    return timing.is_in_part
               ? error < 0.05 && !is_power_of_two(timing.block) && timing.time_us() > 1.05 * best.time_us
               : error < 1e-3;
  }));
}

TEST_CASE("Where all shapes tie, the best and the best round one have not won by a lucky sample") {
  struct NoisyBench : LayeredBench {
    TimedBatch time_configs(std::span<const Config> configs) override {
      TimedBatch batch{{}, 1980, 0.01};
      for (std::size_t at = 0; at < configs.size(); ++at)
        batch.samples.push_back({40 + static_cast<double>(mix_bits(draws++) % 1000) / 1000, {}});
      return batch;
    }
    std::uint64_t draws = 0;
  } bench;
  const std::vector<RankedShape> ranking = rank_timings(bench.swept(false).timings);
  CHECK(ranking.front().samples == 3 * kFullSamples);
  CHECK(std::ranges::all_of(ranking,
                            [](const RankedShape& one) { return !is_round(one.block) || one.samples >= 3; }));
}

TEST_CASE("Where two launches in five are slow, a round block that ties is not left looking slower") {
  struct StallingBench : LayeredBench {
    TimedBatch time_configs(std::span<const Config> configs) override {
      TimedBatch batch{{}, 1980, 0.01};
      for (const Config& config : configs) {
        const double stall_us = mix_bits(draws++) % 5 < 2 ? 1.3 : 0;
        batch.samples.push_back({(config.block.threads() == 256 ? 32.0 : 40.0) + stall_us, {}});
      }
      return batch;
    }
    std::uint64_t draws = 0;
  } bench;
  const std::vector<RankedShape> ranking = rank_timings(bench.swept(false).timings);
  const auto is_contender = [](const RankedShape& one) {
    return one.block.threads() == 256 && one.block.x >= kWarpSize;
  };
  REQUIRE(std::ranges::count_if(ranking, is_contender) == 10);
  for (const RankedShape& one : ranking) {
    if (is_contender(one)) CHECK(one.time_us == ranking.front().time_us);
  }
}

TEST_CASE("Parts that do not scale are not used") {
  LayeredBench bench;
  bench.part_noise = 0.3;
  const KernelSweep sweep = bench.swept(true);
  CHECK_FALSE(sweep.part_check);
  CHECK(sweep.timings.size() == all_shapes(bench.limits, 3).size());
  CHECK(std::ranges::none_of(sweep.timings, &Timing::is_in_part));
}

}  // namespace
}  // namespace ubench::test
