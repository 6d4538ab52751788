#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ubench/gpu/bench.hpp"
#include "ubench/gpu/device_info.hpp"
#include "ubench/kernel/kernel.hpp"

// What a probe's file includes. See docs/code.md.

namespace ubench {

/// The GPU that a probe's data is sized for.
struct Machine {
  int sm_count = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t free_bytes = 0;
  // Peak rates, by which a launch is kept short. At 0 they set no limit.
  double dram_gb_s = 0;
  double fp64_gflop_s = 0;
};

/// One choice of a probe's parameters, on one machine, over one extent.
struct ProbeContext {
  std::vector<std::pair<std::string, int>> parameters;
  Machine machine;
  Extent extent;  ///< Not yet chosen while a probe's `threads` function runs.

  int operator[](std::string_view parameter) const;

  /// Enough threads to keep every SM busy for this many threads each.
  std::int64_t threads_per_sm(std::int64_t threads) const;
  /// Enough threads that data of this size for each is at least twice the L2, and so comes from DRAM.
  /// Where DRAM is slow they are fewer, and the profile makes up for it with more sets of buffers.
  std::int64_t threads_beyond_l2(int bytes_per_thread) const;
  /// Halves `threads` until a launch is short. A thread uses `each` units of `peak` billion a second.
  std::int64_t threads_in_time(std::int64_t threads, double each, double peak) const;
};

/// A `__global__` function, with the name that finds it in the probes' PTX when there is no GPU.
struct KernelFunction {
  KernelHandle handle = nullptr;
  std::string name;
};

/// Write any template arguments out as the demangler does: UBENCH_KERNEL(copy<float4>).
#define UBENCH_KERNEL(...) \
  ::ubench::KernelFunction { reinterpret_cast<::ubench::KernelHandle>(&(__VA_ARGS__)), #__VA_ARGS__ }

struct ProbeLaunch {
  KernelFunction function;
  std::vector<Argument> arguments;
  int dynamic_shared_bytes = 0;
  int dynamic_shared_bytes_per_thread = 0;
  /// The grid as `--grid` takes it, if it is not one thread a point. Blocks then have one axis, and X is the
  /// count of the extent's points.
  std::string grid{};
};

/// Host copies of a launch's buffers, by position among the arguments.
struct HostBuffers {
  std::vector<Bytes> contents;

  template <class T>
  std::span<T> at(std::size_t position) {
    Bytes& bytes = contents.at(position);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

struct ProbeParameter {
  std::string name;
  std::vector<int> defaults;  ///< The default set has an instance for each combination of these.
  int low = 0;
  int high = 0;
  std::vector<int> choices;  ///< If not empty, the only values allowed.
};

struct Probe {
  std::string name;
  std::string isolates;
  std::vector<ProbeParameter> parameters;
  std::vector<std::string> extra_instances;
  std::function<std::int64_t(const ProbeContext&)> threads;
  std::function<ProbeLaunch(const ProbeContext&)> launch;
  std::function<void(const ProbeContext&, Shape, HostBuffers&)> reference;
  double tolerance = 0;
  std::function<Extent(const ProbeContext&)> generated_extent{};
};

/// Adds a probe to the registry and describes it, call by call.
class ProbeBuilder {
 public:
  explicit ProbeBuilder(const char* name) noexcept;

  ProbeBuilder& isolates(std::string effect);
  /// A whole number from `low` to `high`. The first default is used where none is given.
  ProbeBuilder& parameter(std::string name, std::vector<int> defaults, int low = 1, int high = 1024);
  /// A parameter with few allowed values, such as one that picks a template instance.
  ProbeBuilder& choice(std::string name, std::vector<int> defaults, std::vector<int> choices);
  /// One more instance in the default set: "stride=8,carveout=100". Every probe takes `carveout`.
  ProbeBuilder& also(std::string settings);
  /// About how many threads to sweep. It is rounded to a power of two, and cut to fit free memory.
  ProbeBuilder& threads(decltype(Probe::threads) count);
  /// Makes it a generator, whose one parameter is `seed`. A profile times many seeds at a few shapes each, as
  /// evidence for the model, each over the extent that this gives and no other.
  ProbeBuilder& generated(decltype(Probe::generated_extent) extent);
  /// The kernel and its arguments. It must work for any extent.
  ProbeBuilder& launch(decltype(Probe::launch) describe);
  /// Does to host copies of the buffers what one launch with that block does to the device's.
  /// Floats may differ by `tolerance`, relative to the larger of 1 and the expected value.
  ProbeBuilder& reference(decltype(Probe::reference) compute, double tolerance = 0);

 private:
  Probe* probe_;
};

#define UBENCH_JOIN_TOKENS(a, b) a##b
#define UBENCH_JOIN(a, b) UBENCH_JOIN_TOKENS(a, b)
#define UBENCH_PROBE(name)                                                                       \
  [[maybe_unused]] static const ::ubench::ProbeBuilder UBENCH_JOIN(ubench_probe_, __COUNTER__) = \
      ::ubench::ProbeBuilder(name)

/// Makes a probe file's PTX known. The source that CMake's `ubench_add_probes` generates calls it.
void register_probe_ptx(std::string_view module);

}  // namespace ubench
