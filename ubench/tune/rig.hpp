#pragma once  // Public interface.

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

enum class BufferRole {
  input,     ///< The kernel leaves it as it was.
  output,    ///< Written and not read. It is poisoned before each check.
  in_place,  ///< Written, and perhaps read. It is restored before each launch.
};

struct BufferUse {
  std::size_t position = 0;
  BufferRole role = BufferRole::input;
  Code weakness =
      Code::other;         ///< `output_is_nan` or `output_is_constant`, if what is written proves little.
  std::string variable{};  ///< Its name, if it is a `__device__` variable. Those follow the arguments.
};

/// A `__device__` variable that the kernel names.
struct DeviceVariable {
  std::string symbol;
  ScalarType type = ScalarType::u8;  ///< As which it is compared.
};

struct Verdict {
  std::string failure;  ///< Empty if the shape is right. Shapes that fail for one cause get one text.
  std::string detail;   ///< The element and its values.
  Code code = Code::wrong_output;  ///< That of the failure.
};

inline Verdict failure_of(const Diagnostic& cause, std::string detail = {}) {
  return {to_string(cause), std::move(detail), cause.code};
}

/// How a sample is taken.
struct Pace {
  bool queues_first = false;  ///< The GPU is held until the sample is queued, so it never waits for the host.
  int launches = 1;           ///< A sample is the mean of these.
};

using TimingMode = Pace;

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
class Rig {
 public:
  virtual ~Rig() = default;

  virtual DeviceInfo describe() = 0;
  /// The slow part of start-up, which runs while the kernel is being compiled.
  virtual void start() = 0;
  virtual void load(const std::vector<Binary>& binaries) = 0;

  /// Keeps what `reference` writes as the right answer. Unless it `may_poison`, it cannot tell that a buffer
  /// is only written.
  virtual std::vector<BufferUse> study(Shape reference, bool may_poison) = 0;
  /// Launches once on fresh data. Before `study` it checks the guard zones alone.
  virtual Verdict verify(Shape block) = 0;

  virtual TimedBatch time(std::span<const Shape> shapes, Pace pace) = 0;
  virtual std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) = 0;
  virtual CounterBatch count(std::span<const Shape> shapes, std::span<const Metric> metrics) = 0;

  /// Comes before `load`: the kernel as it was planned, without its code and its buffers' contents.
  virtual void adopt(const Kernel& /*planned*/) {}

  /// Comes before `load`: the variables to restore and to compare, as buffers are.
  virtual void watch(const std::vector<DeviceVariable>& /*variables*/) {}
  /// Comes before `study`, which then leaves alone the buffers that the reference does not change. Otherwise
  /// it overwrites them, to find those that held its result already.
  virtual void spare_unchanged_buffers() {}

  /// Comes after `load`, with the code of variants. Only `tune_with_variants` calls it.
  virtual void add(const std::vector<Binary>& /*binaries*/) {
    throw Error("this runner cannot load variants");
  }

  /// What the worker calls. A rig for which only the block matters need not override them.
  virtual std::vector<BufferUse> study_config(const Config& reference, bool may_poison) {
    return study(reference.block, may_poison);
  }
  virtual Verdict verify_config(const Config& config) { return verify(config.block); }
  virtual TimedBatch time_configs(std::span<const Config> configs, TimingMode mode) {
    return time(blocks_of(configs), mode);
  }
  virtual CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) {
    return count(blocks_of(configs), metrics);
  }
};

/// A Rig that launches whole configs.
class KernelRunner : public Rig {
 public:
  std::vector<BufferUse> study(Shape reference, bool may_poison) final {
    return study_config(reference, may_poison);
  }
  Verdict verify(Shape block) final { return verify_config(block); }
  TimedBatch time(std::span<const Shape> shapes, TimingMode mode) final {
    return time_configs(configs_of(shapes), mode);
  }
  CounterBatch count(std::span<const Shape> shapes, std::span<const Metric> metrics) final {
    return count_configs(configs_of(shapes), metrics);
  }

  std::vector<BufferUse> study_config(const Config& reference, bool may_poison) override = 0;
  Verdict verify_config(const Config& config) override = 0;
  TimedBatch time_configs(std::span<const Config> configs, TimingMode mode) override = 0;
  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override = 0;
};

/// Called in each new worker process. That is a fork of the caller, unless the factory is from `cuda_rigs`.
using RigFactory = std::function<std::unique_ptr<Rig>(Pulse&)>;

}  // namespace ubench
