#pragma once

#include <functional>

#include "ubench/gpu/cuda.hpp"
#include "ubench/gpu/device_info.hpp"

// The data and the clocks that all ceilings use.

namespace ubench {

using Action = std::function<void()>;

inline constexpr std::int64_t kKib = 1 << 10;
inline constexpr std::int64_t kMib = 1 << 20;

/// Floats from 0.5 to 1.
DeviceMemory random_data(std::int64_t bytes);

/// 1 GiB if two such buffers fit with room to spare, and never so little that L2 would serve much of it.
std::int64_t stream_bytes(const DeviceInfo& device);
/// A quarter of L2 still fits where each partition keeps its own copy of a line.
std::int64_t l2_resident_bytes(const DeviceInfo& device);

/// The median interval between events, with `enqueue` between each two. `lead_in` keeps the GPU busy
/// meanwhile.
double gpu_time_us(const Action& enqueue, const Action& lead_in, int runs = 7);
/// The median time from call to completion on the host's clock, after one run that is not timed.
double host_time_us(const Action& work, int runs);
double giga_per_second(double amount, double time_us);
/// `enqueue` returns the bytes or operations of the work that it queued.
double gpu_rate(const std::function<double()>& enqueue);
/// The median of the cycles that a pointer chase stores.
double chase_cycles(const std::function<void(double*)>& enqueue, const PinnedMemory& result);

Ceilings missing_figures(const std::vector<const char*>& names, const std::string& reason);

}  // namespace ubench
