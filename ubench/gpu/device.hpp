#pragma once

// gpu/: all access to the GPU, behind the interfaces Device and Bench.

#include <map>
#include <memory>
#include <string>
#include <vector>
#include "ubench/gpu/bench.hpp"
#include "ubench/gpu/card_status.hpp"
#include "ubench/gpu/device_info.hpp"
#include "ubench/kernel/kernel.hpp"

namespace ubench {

/// A GPU, as far as a profile needs one. Tests put a faulty or a recorded device behind it.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceInfo info() = 0;
  virtual std::int64_t free_bytes() = 0;
  /// All, or else the figures that are named, with any that are measured together with them.
  virtual Ceilings measure_ceilings(std::span<const std::string_view> only) = 0;
  /// Another thread may call it while this one measures.
  virtual CardStatus status() = 0;

  /// The default metrics and then `extra`, proven by a trial collection. Throws CountersUnavailable, or
  /// InputError for a name that the chip does not have.
  virtual std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) = 0;

  /// Sets the part of `kernel.resources` that the compiler decided.
  virtual void inspect(KernelHandle handle, Kernel& kernel) = 0;

  /// Launches once on fresh data. Returns each argument's buffer afterwards; empty for a value.
  virtual std::vector<Bytes> run_once(KernelHandle handle, const Kernel& kernel, Shape block) = 0;

  /// `images` holds the code of any variants to launch as well, by their `Variant::code`.
  virtual std::unique_ptr<Bench> open(KernelHandle handle, const Kernel& kernel, CacheState cache,
                                      const std::map<Variant, std::string>& images) = 0;
  /// Whether `open` can load images.
  virtual bool loads_code() const = 0;
};

/// Throws NoGpuError, with the cause and the remedy, if there is none.
std::vector<DeviceInfo> attached_devices();

/// Makes the GPU with this CUDA ordinal current. Throws NoGpuError, or InputError for a wrong ordinal.
std::unique_ptr<Device> open_device(int ordinal = 0);

/// Bandwidths, latencies, cache sizes and arithmetic rates of the current GPU, which `device` describes.
Ceilings measure_ceilings(const DeviceInfo& device, std::span<const std::string_view> only);

}  // namespace ubench
