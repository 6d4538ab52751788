#include <algorithm>

#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/ceilings/groups.hpp"
#include "ubench/gpu/ceilings/kernels.hpp"
#include "ubench/gpu/ceilings/later_kernel.hpp"
#include "ubench/gpu/ceilings/launch_chain.hpp"
#include "ubench/gpu/ceilings/tensor_ptx.hpp"
#include "ubench/gpu/ceilings/timing.hpp"
#include "ubench/gpu/clock.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/gpu/nothing.hpp"
#include "ubench/gpu/power.hpp"

// Each figure is the median of several runs on random data, after a warm-up that raises the clock.
// - DRAM: one pass in 16-byte accesses, at the best of a few launches. A copy counts bytes read plus bytes
//   written. By occupancy, it is a grid-stride read by that share of the warps that the SMs hold.
// - L2, L1, shared and constant memory: every SM rereads a set that fits. L2's reads bypass L1.
// - Arithmetic: eight independent chains a thread, of fused multiply-adds or `ex2.approx`.
// - Tensor cores: dense products that stay on the chip, by `wgmma` on Hopper and `mma.sync` elsewhere. That
//   is below the peak of a B200, which needs `tcgen05`.
// - Division: a quotient and a remainder count as one. An argument has another value each time, so no
//   reciprocal is reused, and indices stay under 2^32, so 64 bits take the compiler's shortcut.
// - Atomics: floats to neighbouring words in L2 and to one word, and integers to shared memory without
//   conflicts.
// - Launches: an empty kernel to its completion on the host's clock; between events with the queue full,
//   which is the floor under every time in a sweep; in a graph; and in chains (ceilings/launch_chain.hpp).
// - Grid barriers: in blocks of 256, one on each SM or as many as it holds.
// - Power: the whole board's by NVML, for up to a second of a load. Idle is with one thread running, so the
//   clocks are up. The energy of a byte or an operation is what its load draws beyond that.
// ceilings/groups.hpp lists the files that have the others.

namespace ubench {
namespace {

using MeasuredFigures = std::vector<Ceiling>;

MeasuredFigures arithmetic(const DeviceInfo& device) {
  constexpr double kWarmUpS = 0.2;  // An idle GPU takes a moment to raise its clock.
  const int sms = device.limits.sm_count;
  const DeviceMemory data = random_data(kOnChipBytes);
  const ClockReader clock;
  for (const Stopwatch warm_up; warm_up.seconds() < kWarmUpS; synchronize()) {
    launch_fp32(data.get(), sms);
    clock.enqueue();
  }
  return {{"sm_clock_mhz", clock.mhz()},
          {"fp32_gflop_s", gpu_rate([&] { return launch_fp32(data.get(), sms); })},
          {"fp64_gflop_s", gpu_rate([&] { return launch_fp64(data.get(), sms); })},
          {"fp16_gflop_s", gpu_rate([&] { return launch_fp16(data.get(), sms); })},
          {"sfu_gop_s", gpu_rate([&] { return launch_sfu(data.get(), sms); })}};
}

constexpr std::array kDivisionFigures{"div32_by_argument_gop_s", "div32_by_constant_gop_s",
                                      "div64_by_argument_gop_s", "div64_by_constant_gop_s"};

MeasuredFigures division_rates(const DeviceInfo& device) {
  const DeviceMemory data = random_data(kOnChipBytes);
  MeasuredFigures figures;
  for (const auto enqueue : {launch_div32, launch_div64}) {
    for (const Divisor divisor : {Divisor::argument, Divisor::constant}) {
      figures.push_back({kDivisionFigures.at(figures.size()),
                         gpu_rate([&] { return enqueue(data.get(), divisor, device.limits.sm_count); })});
    }
  }
  return figures;
}

/// Queues work, and returns its bytes or operations.
using Load = std::function<double()>;

/// Throws CeilingUnavailable.
Load tensor_load(const DeviceLimits& limits, TensorType type) {
  constexpr double kOperationsPerSm = 8e9;  // From one to a few milliseconds.
  constexpr int kBlocksPerSm = 4;
  const std::optional<TensorKernel> code = tensor_kernel(type, limits.capability());
  if (!code) throw CeilingUnavailable("this GPU's tensor cores lack the type");
  const int turns = static_cast<int>(kOperationsPerSm / kBlocksPerSm / code->operations);
  const unsigned blocks = kBlocksPerSm * limits.sm_count;
  return [=, kernel = LaterKernel(code->ptx, kTensorEntry, 0, limits), operations = code->operations,
          data = std::shared_ptr<std::byte>(random_data(kOnChipBytes))] {
    kernel.launch({blocks, Shape{kTensorThreads}}, data.get(), turns);
    return operations * turns * blocks;
  };
}

constexpr std::array kPowerFigures{"idle_power_w",    "dram_read_power_w",   "dram_read_pj_byte",
                                   "l2_read_power_w", "l2_read_pj_byte",     "fp32_power_w",
                                   "fp32_pj_flop",    "tensor_fp16_power_w", "tensor_fp16_pj_flop"};

MeasuredFigures power(const DeviceInfo& device) {
  const auto during = [&](const Load& load, double seconds = 0.35) {
    const auto several = [&] {
      double units = 0;
      for (int i = 0; i < 8; ++i) units += load();
      synchronize();
      return units;
    };
    const auto reading = power_during([&] { return read_card_joules(device.uuid); }, several, seconds);
    if (!reading) throw CeilingUnavailable("NVML cannot be loaded, or does not count this card's energy");
    return *reading;
  };
  const double idle_w = during([] {
                          enqueue_pause(500);
                          return 1;
                        }).watts;
  const std::int64_t bytes = stream_bytes(device);
  const DeviceMemory data = random_data(bytes);
  const int sms = device.limits.sm_count;
  MeasuredFigures figures{{kPowerFigures[0], idle_w}};
  const auto add = [&](const PowerReading& reading) {
    for (const double value : {reading.watts, 1e12 * reading.joules_each(idle_w)})
      figures.push_back({kPowerFigures.at(figures.size()), value});
  };
  add(during([&] {
    launch_stream(Stream::read, {256, 2}, data.get(), data.get(), bytes);
    return static_cast<double>(bytes);
  }));
  add(during([&] { return launch_l2_reads(data.get(), l2_resident_bytes(device), sms); }));
  add(during([&] { return launch_fp32(data.get(), sms); }));
  try {
    // For longer, since it meets the power limit, which a board passes for a moment.
    add(during(tensor_load(device.limits, TensorType::fp16), 1));
  } catch (const CeilingUnavailable& reason) {
    while (figures.size() < kPowerFigures.size())
      figures.push_back({kPowerFigures.at(figures.size()), std::nullopt, reason.what()});
  }
  return figures;
}

MeasuredFigures dram_bandwidth(const DeviceInfo& device) {
  const std::int64_t bytes = stream_bytes(device);
  const DeviceMemory from = random_data(bytes);
  const DeviceMemory to = allocate(bytes);
  const auto best_rate = [&](Stream stream) {
    double best = 0;
    for (const int threads : {128, 256, 512}) {
      for (const int vectors : {1, 2, 4}) {
        best = std::max(best, gpu_rate([&] {
                          launch_stream(stream, {threads, vectors}, from.get(), to.get(), bytes);
                          return static_cast<double>(stream == Stream::copy ? 2 * bytes : bytes);
                        }));
      }
    }
    return best;
  };
  const auto memcpy_once = [&] {
    check(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice, nullptr), "copy memory");
    return static_cast<double>(2 * bytes);
  };
  return {{"dram_read_gb_s", best_rate(Stream::read)},
          {"dram_write_gb_s", best_rate(Stream::write)},
          {"dram_copy_gb_s", best_rate(Stream::copy)},
          {"memcpy_gb_s", gpu_rate(memcpy_once)}};
}

constexpr std::array kOccupancyFigures{"dram_read_quarter_occupancy_gb_s", "dram_read_half_occupancy_gb_s",
                                       "dram_read_full_occupancy_gb_s"};

MeasuredFigures bandwidth_by_occupancy(const DeviceInfo& device) {
  const std::int64_t bytes = stream_bytes(device);
  const DeviceMemory data = random_data(bytes);
  MeasuredFigures figures;
  for (int quarters = 1; const char* name : kOccupancyFigures) {
    figures.push_back({name, gpu_rate([&] {
                         launch_resident_reads(data.get(), bytes,
                                               device.limits.max_warps_per_sm * quarters / 4,
                                               device.limits.sm_count);
                         return static_cast<double>(bytes);
                       })});
    quarters *= 2;
  }
  return figures;
}

MeasuredFigures on_chip(const DeviceInfo& device) {
  const int sms = device.limits.sm_count;
  const std::int64_t bytes = l2_resident_bytes(device);
  const DeviceMemory data = random_data(bytes);
  double write_rate = 0;
  for (const int vectors : {2, 4, 16, 128})
    write_rate = std::max(write_rate, gpu_rate([&] { return launch_l2_writes(data.get(), bytes, vectors); }));
  return {{"l2_read_gb_s", gpu_rate([&] { return launch_l2_reads(data.get(), bytes, sms); })},
          {"l1_read_gb_s", gpu_rate([&] { return launch_l1_reads(data.get(), sms); })},
          {"shared_read_gb_s", gpu_rate([&] { return launch_shared_reads(data.get(), sms); })},
          {"shared_latency_cycles", chase_cycles(launch_shared_chase, allocate_pinned(sizeof(double)))},
          {"l2_write_gb_s", write_rate}};
}

MeasuredFigures constant_memory(const DeviceInfo& device) {
  const DeviceMemory data = random_data(kOnChipBytes);
  const auto rate = [&](int words_per_warp) {
    return gpu_rate(
        [&] { return launch_constant_reads(data.get(), words_per_warp, device.limits.sm_count); });
  };
  return {{"constant_uniform_read_gb_s", rate(1)}, {"constant_divergent_read_gb_s", rate(kWarpSize)}};
}

MeasuredFigures atomic_rates(const DeviceInfo& device) {
  const int sms = device.limits.sm_count;
  const std::int64_t bytes = l2_resident_bytes(device);
  const DeviceMemory data = random_data(bytes);
  return {{"atomic_gop_s", gpu_rate([&] { return launch_global_atomics(data.get(), bytes, sms); })},
          {"atomic_one_address_gop_s", gpu_rate([&] { return launch_global_atomics(data.get(), 4, sms); })},
          {"shared_atomic_gop_s", gpu_rate([&] { return launch_shared_atomics(data.get(), sms); })}};
}

MeasuredFigures launches(const DeviceInfo& device) {
  constexpr int kLaunches = 200;
  constexpr int kLeadInKernels = 8;  // Milliseconds of work, in which the host queues all the launches.
  const DeviceMemory data = random_data(kOnChipBytes);
  const auto lead_in = [&] {
    for (int i = 0; i < kLeadInKernels; ++i) launch_fp32(data.get(), device.limits.sm_count);
  };
  return {{"launch_latency_us", host_time_us(launch_nothing, kLaunches)},
          {"launch_interval_us", gpu_time_us(launch_nothing, lead_in, kLaunches)},
          {"graph_launch_interval_us", gpu_time_us(graph_of_nothing(kLaunches), lead_in) / kLaunches}};
}

MeasuredFigures grid_barrier(const DeviceInfo& device) {
  constexpr int kBarriers = 1000;
  const auto time_us = [&](int blocks) {
    const Action enqueue = [&] { launch_grid_barriers(blocks, 256, kBarriers); };
    return gpu_time_us(enqueue, enqueue, 3) / kBarriers;
  };
  const DeviceLimits& limits = device.limits;
  return {{"grid_barrier_us", time_us(limits.sm_count)},
          {"full_grid_barrier_us", time_us(limits.sm_count * limits.max_warps_per_sm / 8)}};
}

std::vector<CeilingGroup> all_groups() {
  std::vector<CeilingGroup> groups;
  const auto add = [&](std::vector<const char*> names,
                       const std::function<MeasuredFigures(const DeviceInfo&)>& measure) {
    groups.push_back({std::move(names), [=](const DeviceInfo& device) { return Ceilings{measure(device)}; }});
  };
  add({"sm_clock_mhz", "fp32_gflop_s", "fp64_gflop_s", "fp16_gflop_s", "sfu_gop_s"}, arithmetic);
  add({kDivisionFigures.begin(), kDivisionFigures.end()}, division_rates);
  add({"dram_read_gb_s", "dram_write_gb_s", "dram_copy_gb_s", "memcpy_gb_s"}, dram_bandwidth);
  add({"l2_read_gb_s", "l1_read_gb_s", "shared_read_gb_s", "shared_latency_cycles", "l2_write_gb_s"},
      on_chip);
  add({"launch_latency_us", "launch_interval_us", "graph_launch_interval_us"}, launches);
  for (const ChainFigures& chain : kChainFigures)
    add({chain.gpu, chain.host},
        [&](const DeviceInfo& device) { return measure_chain(chain, device.limits.capability()); });
  add({"grid_barrier_us", "full_grid_barrier_us"}, grid_barrier);
  add({kOccupancyFigures.begin(), kOccupancyFigures.end()}, bandwidth_by_occupancy);
  add({"constant_uniform_read_gb_s", "constant_divergent_read_gb_s"}, constant_memory);
  add({"atomic_gop_s", "atomic_one_address_gop_s", "shared_atomic_gop_s"}, atomic_rates);
  for (const auto more : {cache_groups, transfer_groups, copy_groups, cluster_groups})
    std::ranges::move(more(), std::back_inserter(groups));
  // Last, since they can bring a card to its power limit.
  for (int type = 0; const char* name : kTensorFigures)
    add({name}, [name, own = static_cast<TensorType>(type++)](const DeviceInfo& device) {
      return MeasuredFigures{{name, gpu_rate(tensor_load(device.limits, own))}};
    });
  add({kPowerFigures.begin(), kPowerFigures.end()}, power);
  return groups;
}

}  // namespace

Ceilings measure_ceilings(const DeviceInfo& device, std::span<const std::string_view> only) {
  Ceilings all;
  for (const auto& [names, measure] : all_groups()) {
    if (!only.empty() && std::ranges::find_first_of(only, names) == only.end()) continue;
    Ceilings found;
    // A lack of memory costs only the figures that needed it; after any other error the GPU cannot be
    // trusted.
    try {
      found = measure(device);
    } catch (const CeilingUnavailable& reason) {
      found = missing_figures(names, reason.what());
    } catch (const CudaError& error) {
      if (error.status() != cudaErrorMemoryAllocation) throw;
      found = missing_figures(names, error.what());
    }
    std::ranges::move(found.figures, std::back_inserter(all.figures));
    std::ranges::move(found.latency_curve, std::back_inserter(all.latency_curve));
    std::ranges::move(found.curves, std::back_inserter(all.curves));
    std::ranges::move(found.cluster_times, std::back_inserter(all.cluster_times));
  }
  return all;
}

}  // namespace ubench
