#pragma once

#include <span>
#include <string>
#include <vector>

#include "geometry/config.hpp"
#include "ubench/base/error.hpp"
#include "ubench/messages/text.hpp"

namespace ubench {

/// One timed launch, or why it failed.
struct Sample {
  double time_us = 0;
  std::optional<Diagnostic> failure;
};

struct TimedBatch {
  std::vector<Sample> samples;  ///< One for each shape asked for, in order.
  double clock_mhz = 0;         ///< The SM clock as the batch ended.
  double wall_s = 0;
};

struct Metric {
  std::string key;   ///< The same on every chip: "dram_read_bytes". For `--metric`, the name itself.
  std::string name;  ///< CUPTI's name on this chip: "dram__bytes_read.sum".

  friend bool operator==(const Metric&, const Metric&) = default;
};

struct CounterBatch {
  std::vector<std::vector<double>> values;  ///< By shape, then by metric. NaN where the hardware gave none.
  int passes = 0;
  double wall_s = 0;
};

/// Counters are denied, busy or absent. Timing still works. The message gives the cause and the remedy.
class CountersUnavailable : public Error {
 public:
  using Error::Error;
};

/// What the CUDA runtime launches: the address of a `__global__` function, or a `cudaKernel_t`.
using KernelHandle = const void*;

enum class CacheState {
  back_to_back,  ///< A launch finds in L2 what the one before left.
  cold,          ///< L2 is flushed before each launch, outside the timed window.
};

/// How a sample is taken.
struct TimingMode {
  bool queues_first = false;  ///< The GPU is held until the sample is queued, so it never waits for the host.
  int launches = 1;           ///< A sample is the mean of these.
};

enum class BufferRole {
  input,     ///< The kernel leaves it as it was.
  output,    ///< Written and not read. It is poisoned before each check.
  in_place,  ///< Written, and perhaps read. It is restored before each launch.
};

struct BufferUse {
  std::size_t position = 0;
  BufferRole role = BufferRole::input;
  Code weakness{};         ///< `output_is_nan` or `output_is_constant`, if what is written proves little.
  std::string variable{};  ///< Its name, if it is a `__device__` variable. Those follow the arguments.
};

/// One kernel with its data on the GPU, ready to be launched at any config. Tests use a fake one.
class Bench {
 public:
  virtual ~Bench() = default;

  /// Launches each config once, in order. A config may appear more than once.
  virtual TimedBatch time_configs(std::span<const Config> configs) = 0;
  /// Throws CountersUnavailable.
  virtual CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) = 0;
};

}  // namespace ubench
