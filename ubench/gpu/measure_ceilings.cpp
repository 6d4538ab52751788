#include <algorithm>
#include <bit>
#include <functional>

#include "geometry/shape.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/ceilings/kernels.hpp"
#include "ubench/gpu/ceilings/latency_curve.hpp"
#include "ubench/gpu/ceilings/launch_chain.hpp"
#include "ubench/gpu/ceilings/tensor_ptx.hpp"
#include "ubench/gpu/clock.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/gpu/fill.hpp"
#include "ubench/gpu/launcher.hpp"
#include "ubench/gpu/nothing.hpp"

// Each figure is the median of several runs on random data, after a warm-up that raises the clock.
// - DRAM: one pass in 16-byte accesses, at the best of a few launches. A copy counts bytes read plus bytes
// written.
//   By occupancy, it is a grid-stride read by that share of the warps that the SMs hold.
// - L2, L1, shared and constant memory: every SM rereads a set that fits. L2's reads bypass L1.
// - Latencies and sizes: a pointer chase (ceilings/latency_curve.hpp).
// - Arithmetic: eight independent chains a thread, of fused multiply-adds or `ex2.approx`.
// - Tensor cores: dense products that stay on the chip, by `wgmma` on Hopper and `mma.sync` elsewhere. That
// is below
//   the peak of a B200, which needs `tcgen05`.
// - Division: a quotient and a remainder count as one. An argument has another value each time, so no
// reciprocal is
//   reused, and indices stay under 2^32, so 64 bits take the compiler's shortcut.
// - Atomics: floats to neighbouring words in L2 and to one word, and integers to shared memory without
// conflicts.
// - Launches: an empty kernel to its completion on the host's clock; between events with the queue full,
// which is the
//   floor under every time in a sweep; in a graph; and in dependent chains (ceilings/launch_chain.hpp).
// - Transfers: `cudaMemcpy` on the host's clock. Both ways at once is the sum of two streams.

namespace ubench {
namespace {

using Action = std::function<void()>;
using MeasuredFigures = std::vector<Ceiling>;

constexpr std::int64_t kMib = 1 << 20;

/// Floats from 0.5 to 1.
DeviceMemory random_data(std::int64_t bytes) {
  DeviceMemory memory = allocate(bytes);
  fill_on_device(memory.get(), Buffer{ScalarType::f32, bytes / 4, uniform(0.5, 1), {}, {}}, 0);
  return memory;
}

/// The median interval between events, with `enqueue` between each two. `lead_in` keeps the GPU busy
/// meanwhile.
double gpu_time_us(const Action& enqueue, const Action& lead_in, int runs = 7) {
  std::vector<Event> events(runs + 1);
  std::ranges::generate(events, make_event);
  lead_in();
  record(events.front());
  for (int run = 1; run <= runs; ++run) {
    enqueue();
    record(events[run]);
  }
  synchronize();
  std::vector<double> times_us(runs);
  for (int run = 0; run < runs; ++run) times_us[run] = elapsed_us(events[run], events[run + 1]);
  return median(times_us);
}

/// The median time from call to completion on the host's clock, after one run that is not timed.
double host_time_us(const Action& work, int runs) {
  work();
  synchronize();
  std::vector<double> times_us(runs);
  for (double& time_us : times_us) {
    const Stopwatch stopwatch;
    work();
    synchronize();
    time_us = stopwatch.seconds() * 1e6;
  }
  return median(times_us);
}

double giga_per_second(double amount, double time_us) { return amount / time_us / 1e3; }

/// `enqueue` returns the bytes or operations of the work that it queued.
double gpu_rate(const std::function<double()>& enqueue) {
  double amount = 0;
  const Action work = [&] { amount = enqueue(); };
  const double time_us = gpu_time_us(work, work);
  return giga_per_second(amount, time_us);
}

/// The median of the cycles that a pointer chase stores.
double chase_cycles(const std::function<void(double*)>& enqueue, const PinnedMemory& result) {
  std::vector<double> cycles(3);
  for (double& run : cycles) {
    enqueue(as<double>(result));
    synchronize();
    run = *as<double>(result);
  }
  return median(cycles);
}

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

Ceiling tensor_rate(const DeviceLimits& limits, TensorType type) {
  constexpr double kOperationsPerSm = 8e9;  // From one to a few milliseconds.
  constexpr int kBlocksPerSm = 4;
  const char* name = kTensorFigures.at(static_cast<std::size_t>(type));
  const std::optional<TensorKernel> kernel = tensor_kernel(type, limits.capability());
  if (!kernel) return {name, std::nullopt, "this GPU's tensor cores lack the type"};
  std::optional<LoadedKernel> loaded;
  try {
    loaded.emplace(kernel->ptx, kTensorEntry);
  } catch (const CudaError& error) {
    return {name, std::nullopt, error.what()};  // The driver's compiler may be absent.
  }
  const DeviceMemory data = random_data(kOnChipBytes);
  std::byte* address = data.get();
  int turns = static_cast<int>(kOperationsPerSm / kBlocksPerSm / kernel->operations);
  std::array<void*, 2> arguments{&address, &turns};
  const unsigned blocks = kBlocksPerSm * limits.sm_count;
  return {name, gpu_rate([&] {
            check(cudaLaunchKernel(loaded->handle, blocks, kTensorThreads, arguments.data(), 0, nullptr),
                  "launch a kernel");
            return kernel->operations * turns * blocks;
          })};
}

std::int64_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "ask for the free memory");
  return static_cast<std::int64_t>(free);
}

/// 1 GiB if two such buffers fit with room to spare, and never so little that L2 would serve much of it.
std::int64_t stream_bytes(const DeviceInfo& device) {
  const std::int64_t fitting = std::min(1024 * kMib, free_device_bytes() / 3);
  return round_up(std::max({fitting, 16 * device.l2_bytes, 64 * kMib}), kStreamUnitBytes);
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

/// A quarter of L2 still fits where each partition keeps its own copy of a line.
std::int64_t l2_resident_bytes(const DeviceInfo& device) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max(device.l2_bytes / 4, kOnChipBytes))));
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
  return {{"constant_uniform_read_gb_s", rate(1)},
          {"constant_divergent_read_gb_s", rate(kWarpSize)},
          {"constant_latency_cycles", chase_cycles(launch_constant_chase, allocate_pinned(sizeof(double)))}};
}

MeasuredFigures atomic_rates(const DeviceInfo& device) {
  const int sms = device.limits.sm_count;
  const std::int64_t bytes = l2_resident_bytes(device);
  const DeviceMemory data = random_data(bytes);
  return {{"atomic_gop_s", gpu_rate([&] { return launch_global_atomics(data.get(), bytes, sms); })},
          {"atomic_one_address_gop_s", gpu_rate([&] { return launch_global_atomics(data.get(), 4, sms); })},
          {"shared_atomic_gop_s", gpu_rate([&] { return launch_shared_atomics(data.get(), sms); })}};
}

MeasuredFigures tlb() {
  const auto most = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(
      std::clamp(free_device_bytes() / 2, kLeastPageSpanBytes, kMostPageSpanBytes))));
  const DeviceMemory memory = allocate(most);
  const PinnedMemory result = allocate_pinned(sizeof(double));
  std::vector<LatencyPoint> curve;
  for (std::int64_t span = kLeastPageSpanBytes; span <= most; span *= 2)
    curve.push_back(
        {span, chase_cycles([&](double* cycles) { launch_page_chase(memory.get(), span, cycles); }, result)});
  return read_page_curve(curve);
}

std::vector<LatencyPoint> latency_curve(const DeviceInfo& device) {
  const DeviceMemory ring = random_data(largest_chase_bytes(device.l2_bytes));
  const PinnedMemory result = allocate_pinned(sizeof(double));
  return trace_latency_curve(device.l2_bytes, [&](std::int64_t bytes) {
    launch_ring_building(ring.get(), bytes);
    return chase_cycles([&](double* cycles) { launch_global_chase(ring.get(), bytes, cycles); }, result);
  });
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

constexpr std::int64_t kTransferBytes = 64 * kMib;

MeasuredFigures transfers(std::byte* host, const std::string& kind) {
  const DeviceMemory data = random_data(kTransferBytes);
  const auto rate = [](std::byte* to, const std::byte* from) {
    return giga_per_second(kTransferBytes, host_time_us([&] { copy_bytes(to, from, kTransferBytes); }, 5));
  };
  const double to_host = rate(host, data.get());  // First, so that the host's buffer is random too.
  return {{"h2d_" + kind + "_gb_s", rate(data.get(), host)}, {"d2h_" + kind + "_gb_s", to_host}};
}

MeasuredFigures duplex_transfers() {
  const DeviceMemory data = random_data(2 * kTransferBytes);
  const PinnedMemory host = allocate_pinned(2 * kTransferBytes);
  copy_bytes(host.get(), data.get(), 2 * kTransferBytes);
  const std::array streams{make_stream(), make_stream()};
  const auto both_ways = [&] {
    check(cudaMemcpyAsync(data.get(), host.get(), kTransferBytes, cudaMemcpyHostToDevice, streams[0].get()),
          "copy memory");
    check(cudaMemcpyAsync(host.get() + kTransferBytes, data.get() + kTransferBytes, kTransferBytes,
                          cudaMemcpyDeviceToHost, streams[1].get()),
          "copy memory");
  };
  return {{"duplex_pinned_gb_s", giga_per_second(2 * kTransferBytes, host_time_us(both_ways, 5))}};
}

}  // namespace

Ceilings measure_ceilings(const DeviceInfo& device, std::span<const std::string_view> only) {
  Ceilings ceilings;
  // A lack of memory costs only the figures that needed it; after any other error the GPU cannot be trusted.
  const auto add = [&](const std::vector<const char*>& names,
                       const std::function<MeasuredFigures()>& measure) {
    if (!only.empty() && std::ranges::find_first_of(only, names) == only.end()) return;
    try {
      std::ranges::move(measure(), std::back_inserter(ceilings.figures));
    } catch (const CudaError& error) {
      if (error.status() != cudaErrorMemoryAllocation) throw;
      for (const char* name : names) ceilings.figures.push_back({name, std::nullopt, error.what()});
    }
  };
  add({"sm_clock_mhz", "fp32_gflop_s", "fp64_gflop_s", "fp16_gflop_s", "sfu_gop_s"},
      [&] { return arithmetic(device); });
  add({kDivisionFigures.begin(), kDivisionFigures.end()}, [&] { return division_rates(device); });
  add({"dram_read_gb_s", "dram_write_gb_s", "dram_copy_gb_s", "memcpy_gb_s"},
      [&] { return dram_bandwidth(device); });
  add({"l2_read_gb_s", "l1_read_gb_s", "shared_read_gb_s", "shared_latency_cycles", "l2_write_gb_s"},
      [&] { return on_chip(device); });
  add({"dram_latency_cycles", "l2_latency_cycles", "l1_latency_cycles", "l1_size_bytes", "l2_size_bytes"},
      [&] {
        ceilings.latency_curve = latency_curve(device);
        return read_latency_curve(ceilings.latency_curve, device.l2_bytes);
      });
  add({"launch_latency_us", "launch_interval_us", "graph_launch_interval_us"},
      [&] { return launches(device); });
  for (const ChainFigures& chain : kChainFigures)
    add({chain.gpu, chain.host}, [&] { return measure_chain(chain, device.limits.capability()); });
  add({"h2d_pinned_gb_s", "d2h_pinned_gb_s"},
      [] { return transfers(allocate_pinned(kTransferBytes).get(), "pinned"); });
  add({"h2d_pageable_gb_s", "d2h_pageable_gb_s"},
      [] { return transfers(Bytes(kTransferBytes).data(), "pageable"); });
  add({"duplex_pinned_gb_s"}, duplex_transfers);
  add({kOccupancyFigures.begin(), kOccupancyFigures.end()}, [&] { return bandwidth_by_occupancy(device); });
  add({"constant_uniform_read_gb_s", "constant_divergent_read_gb_s", "constant_latency_cycles"},
      [&] { return constant_memory(device); });
  add({"atomic_gop_s", "atomic_one_address_gop_s", "shared_atomic_gop_s"},
      [&] { return atomic_rates(device); });
  add({"tlb_reach_bytes", "tlb_miss_cycles"}, tlb);
  // Last, since they can bring a card to its power limit.
  for (int type = 0; const char* name : kTensorFigures)
    add({name}, [&, own = static_cast<TensorType>(type++)] {
      return MeasuredFigures{tensor_rate(device.limits, own)};
    });
  return ceilings;
}

}  // namespace ubench
