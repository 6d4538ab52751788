#include "ubench/gpu/ceilings/timing.hpp"

#include <algorithm>
#include <bit>

#include "ubench/base/statistics.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/ceilings/kernels.hpp"
#include "ubench/gpu/fill.hpp"

namespace ubench {

DeviceMemory random_data(std::int64_t bytes) {
  DeviceMemory memory = allocate(bytes);
  fill_on_device(memory.get(), Buffer{ScalarType::f32, bytes / 4, uniform(0.5, 1), {}, {}}, 0);
  return memory;
}

double gpu_time_us(const Action& enqueue, const Action& lead_in, int runs) {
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

double gpu_rate(const std::function<double()>& enqueue) {
  double amount = 0;
  const Action work = [&] { amount = enqueue(); };
  const double time_us = gpu_time_us(work, work);
  return giga_per_second(amount, time_us);
}

double chase_cycles(const std::function<void(double*)>& enqueue, const PinnedMemory& result) {
  std::vector<double> cycles(3);
  for (double& run : cycles) {
    enqueue(as<double>(result));
    synchronize();
    run = *as<double>(result);
  }
  return median(cycles);
}

std::int64_t stream_bytes(const DeviceInfo& device) {
  const std::int64_t fitting = std::min(1024 * kMib, free_device_bytes() / 3);
  return round_up(std::max({fitting, 16 * device.l2_bytes, 64 * kMib}), kStreamUnitBytes);
}

std::int64_t l2_resident_bytes(const DeviceInfo& device) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max(device.l2_bytes / 4, kOnChipBytes))));
}

Ceilings missing_figures(const std::vector<const char*>& names, const std::string& reason) {
  Ceilings ceilings;
  for (const char* name : names) ceilings.figures.push_back({name, std::nullopt, reason});
  return ceilings;
}

}  // namespace ubench
