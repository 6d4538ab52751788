#include "test/support/sample_sweep.hpp"

#include <cmath>

namespace ubench::test {
namespace {

double unit_draw(std::uint64_t& state) { return static_cast<double>(mix_bits(++state) >> 11) * 0x1p-53; }

KernelSweep small_probe() {
  KernelSweep probe;
  probe.kernel = {.name = "copy:bytes=4",
                  .entry = "_Z4copy",
                  .ptx = ".version 9.0\n// \"quoted\"\n",
                  .extent = {96, 64, 1, 2},
                  .arguments = {value(Shape{1, 2, 3}), value(-0.1F), buffer<int>(100, randint(0, 50)),
                                Buffer{ScalarType::bf16, 7, ramp(0.1, 3), "in.npy", {}}},
                  .resources = {.registers = 16, .max_threads = 512, .carveout_percent = 50}};
  probe.isolates = "coalesced traffic";
  probe.timings = {{{1, 32, 1}, {640}},
                   {{16, 16, 1}, {80}},
                   {{32, 1, 1}, {160}},
                   {{64, 3, 1}, {64, 63.968, 64.032}},
                   {{96, 2, 1}, {64.32, 64.32, 64.32}},
                   {{256, 1, 1}, {128}}};
  probe.refused = {{{32, 8, 1}, {Code::other, "the launch failed"}},
                   {{32, 32, 1}, {Code::other, "launch bounds"}},
                   {{2048, 1, 1}, {Code::other, "launch bounds"}}};
  probe.counters = {
      .metrics = {{"l2_sectors", "lts__t_sectors.sum"}, {"l2_hit_percent", "lts__t_sector_hit_rate.pct"}},
      .rows = {{{16, 16, 1}, {123456789, std::nan("")}}, {{64, 3, 1}, {2000, 49.5}}},
      .passes = 3,
      .wall_s = 0.25};
  probe.stability = {{16, 16, 1}, {80, 80.5, 81}, {1980, 1755, 1965}, 2, {"the clock fell"}};
  probe.timing_wall_s = 1.5;
  probe.kernel_time_s = 1.25;
  return probe;
}

KernelSweep full_probe(int number, const std::vector<Shape>& shapes) {
  std::uint64_t state = static_cast<std::uint64_t>(number) << 32;
  KernelSweep probe = small_probe();
  probe.kernel.name = "stencil:radius=" + std::to_string(number) + ",bypass=1,carveout=100";
  probe.kernel.ptx = std::string(5000, 'p');
  probe.kernel.extent = {512, 512, 64, 3};
  probe.kernel.resources = {.registers = 32};
  probe.isolates = "sectors wasted when neighbouring threads read far apart";
  probe.timings.clear();
  probe.refused.clear();
  probe.counters = {};
  for (int metric = 0; metric < 18; ++metric) {
    probe.counters.metrics.push_back(
        {"load_sectors_" + std::to_string(metric), "l1tex__t_sectors_pipe_lsu_mem_global.sum"});
  }
  for (std::size_t row = 0; row < shapes.size(); ++row) {
    // From 30 to 10,000 µs: small blocks are slow, and neighbours differ at random by up to half the floor.
    const double time_us = (30 + 3 * number) * (1 + unit_draw(state) / 2) + 10000.0 / shapes[row].threads();
    probe.timings.push_back({shapes[row], std::vector(row % 50 == 0 ? 6 : 1, time_us)});
    if (row % 201 != 0 && shapes[row] != Shape{8, 8, 8}) continue;
    CounterRow& counted = probe.counters.rows.emplace_back(CounterRow{shapes[row], {}});
    for (int metric = 0; metric < 18; ++metric) {
      counted.values.push_back(metric < 4 ? 100 * unit_draw(state) : std::floor(1e8 * unit_draw(state)));
    }
    if (probe.counters.rows.size() == 1) probe.timings.back().samples_us.assign(30, 29.9);
  }
  probe.stability = {{8, 8, 8}, std::vector(100, 123.456), std::vector(100, 1980.0), 0, {}};
  return probe;
}

}  // namespace

Sweep small_sweep() {
  KernelSweep skipped;
  skipped.kernel.name = "gather";
  skipped.isolates = "random reads";
  skipped.skipped_reason = "out of memory";
  return {.device = {"Test GPU",
                     "GPU-0",
                     "580.1",
                     "13.0",
                     {.sm_count = 132},
                     80LL << 30,
                     50 << 20,
                     5120,
                     1980,
                     2619,
                     true},
          .run = {"2025-01-02T03:04:05Z",
                  12.5,
                  {"0.1.0", "13.0", "GNU 12", "00ff"},
                  {"pow2", CounterScope::all, {"a.sum"}, CacheState::cold, true, 4000000000}},
          .ceilings = {{{"dram_read_gb_s", 2950.5, ""}, {"l2_bytes", std::nullopt, "no step in the curve"}},
                       {{1024, 33.5}, {1 << 30, 800}}},
          .kernels = {small_probe(), skipped}};
}

Sweep full_sweep() {
  Sweep sweep = small_sweep();
  sweep.kernels.clear();
  const std::vector<Shape> shapes = all_shapes(sweep.device.limits);
  for (int number = 0; number < 44; ++number) sweep.kernels.push_back(full_probe(number, shapes));
  return sweep;
}

Model estimated_model() { return {.provenance = Provenance::estimated, .device = small_sweep().device}; }

}  // namespace ubench::test
