#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "geometry/diagnostic.hpp"
#include "ubench/gpu/bench.hpp"
#include "ubench/gpu/device_info.hpp"
#include "ubench/kernel/kernel.hpp"

// What runs in the worker process, where a kernel may crash or hang without harm.

namespace ubench {

/// A compiled kernel as the device loads it.
struct Binary {
  std::optional<Shape> block;  ///< The one shape that it is for, if it was compiled with block macros.
  std::string entry;
  std::string image;
  Settings settings{};  ///< The parameters that it was compiled for, and its `Variant::code`.
};

/// A `__device__` variable that the kernel names.
struct DeviceVariable {
  std::string symbol;
  ScalarType type = ScalarType::u8;  ///< As which it is compared.
};

/// A launch's output against the reference's.
struct OutputCheck {
  std::optional<Diagnostic> failure;
  std::string detail{};  ///< The element and its values.
  /// The blocks' parts have another total, and the same greatest or least. That is no failure for a kernel
  /// that seeks one.
  bool has_same_extreme = false;
};

/// The worker's signs of life, in memory that it shares with its supervisor.
struct Pulse {
  std::atomic<std::uint64_t> beats = 0;
  std::atomic<std::int64_t> awaited =
      -1;  ///< The first launch of a timed batch that has not ended, if known.

  void beat(std::int64_t now_awaited = -1) {
    awaited = now_awaited;
    ++beats;
  }
};

/// A user's kernel on a GPU. Tests put a faulty one behind it. A CudaError means that the kernel crashed.
class KernelRunner {
 public:
  virtual ~KernelRunner() = default;

  virtual DeviceInfo describe() = 0;
  /// The slow part of start-up, which runs while the kernel is being compiled.
  virtual void start() = 0;
  virtual void load(const std::vector<Binary>& binaries) = 0;

  /// Keeps what `reference` writes as the right answer. Unless it `may_poison`, it cannot tell that a buffer
  /// is only written.
  virtual std::vector<BufferUse> study_config(const Config& reference, bool may_poison) = 0;
  /// Launches once on fresh data. Before `study_config` it checks the guard zones alone.
  virtual OutputCheck verify_config(const Config& config) = 0;

  virtual TimedBatch time_configs(std::span<const Config> configs, TimingMode mode) = 0;
  virtual std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) = 0;
  virtual CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) = 0;

  /// Comes before `load`: the kernel as it was planned, without its code and its buffers' contents.
  virtual void adopt(const Kernel& /*planned*/) {}
  /// Comes before `load`: the variables to restore and to compare, as buffers are.
  virtual void watch(const std::vector<DeviceVariable>& /*variables*/) {}
  /// Comes before `study_config`, which then leaves alone the buffers that the reference does not change.
  /// Otherwise it overwrites them, to find those that held its result already.
  virtual void spare_unchanged_buffers() {}
  /// Comes after `load`, with the code of variants. Only `tune_with_variants` calls it.
  virtual void add(const std::vector<Binary>& /*binaries*/) {
    throw Error("this runner cannot load variants");
  }
};

/// Called in each new worker process. That is a fork of the caller, unless the factory is from `cuda_rigs`.
using RigFactory = std::function<std::unique_ptr<KernelRunner>(Pulse&)>;

}  // namespace ubench
