#pragma once

#include "test/support/whole_launch.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/passes/rewriter.hpp"
#include "ubench/tune/kernel_runner.hpp"

namespace ubench::test {

/// The device that the mock driver reports.
inline DeviceInfo mock_device() {
  static const DeviceInfo device = [] {
    DeviceInfo info = load_model("h100").device;
    info.name = "Mock GPU";
    info.limits.sm_count = 4;
    return info;
  }();
  return device;
}

inline Model mock_gpu() {
  Model model = load_model("h100");
  model.device = mock_device();
  return model;
}

/// Runs a captured job in the interpreter. Like a GPU, it sees only the memory that a launch leaves, so it
/// can be fooled.
class InterpretedRunner : public KernelRunner {
 public:
  /// `ptx` stands in for the cubin of a capture that has none.
  InterpretedRunner(const KernelJob& job, const std::string& ptx, Pulse& pulse)
      : kernel_(uncompiled_kernel(job)), pulse_(&pulse) {
    kernel_.entry = job.captured->kernel.entry;
    kernel_.ptx = job.captured->kernel.ptx.empty() ? ptx : job.captured->kernel.ptx;
  }

  DeviceInfo describe() override { return mock_device(); }
  void start() override {}
  void load(const std::vector<Binary>& binaries) override { add(binaries); }
  void add(const std::vector<Binary>& binaries) override {
    for (const Binary& binary : binaries) loaded_.insert(binary.settings.variant);
  }
  void adopt(const Kernel& planned) override {
    kernel_.extent = planned.extent;
    kernel_.rule = planned.rule;
  }

  std::vector<BufferUse> study_config(const Config& reference, bool /*may_poison*/) override {
    expected_ = run(reference).changes;
    return {{0, BufferRole::in_place}};
  }

  OutputCheck verify_config(const Config& config) override {
    const Outcome& outcome = run(config);
    return !expected_ || outcome.changes == *expected_
               ? OutputCheck{}
               : OutputCheck{Diagnostic(Wrong::wrong_output, "memory")};
  }

  TimedBatch time_configs(std::span<const Config> configs, TimingMode mode) override {
    TimedBatch batch{{}, 1980, 0.001};
    for (const Config& config : configs)
      batch.samples.push_back({adjust(run(config).time_us, config.settings.variant, mode), {}});
    return batch;
  }

  /// For what the interpreter's times do not show.
  std::function<double(double time_us, const Variant&, TimingMode)> adjust =
      [](double time_us, const Variant&, TimingMode) { return time_us; };

  std::vector<Metric> prepare_counters(const std::vector<std::string>& /*extra*/) override { return {}; }
  CounterBatch count_configs(std::span<const Config> /*configs*/,
                             std::span<const Metric> /*metrics*/) override {
    return {};
  }

 private:
  using Changes = std::map<std::uint64_t, std::uint64_t>;

  struct Outcome {
    Changes changes;
    double time_us = 0;
  };

  const Outcome& run(const Config& config) {
    pulse_->beat();
    if (outcomes_.contains(config)) return outcomes_[config];
    const Variant& variant = config.settings.variant;
    if (!loaded_.contains(variant.code())) throw Error("the variant's code was not loaded");
    const Launch launch = resolve(kernel_, config);
    Kernel launched = kernel_;
    if (!variant.code().empty()) launched.ptx = Rewriter(kernel_.ptx, kernel_.entry).ptx(variant);
    for (const std::uint32_t word : extra_arguments(variant, launch.kernel_grid))
      launched.arguments.push_back(value(word));
    const WholeLaunch done(launched, launch.grid, launch.block, launch.shared_bytes);
    if (done.has_crashed()) throw CudaError(cudaErrorIllegalAddress, "run the kernel");
    Outcome outcome{{}, done.time_us * (variant.resident_blocks > 0 ? 0.9 : 1)};
    const AddressSpace& memory = done.exact.program.memory;
    for (const Effects::Store& store : done.effects.stores) {
      if (memory[memory.region_of(store.address)].buffer &&
          store.bits != memory.read(store.address, store.bytes))
        outcome.changes[store.address] = store.bits;
    }
    return outcomes_[config] = std::move(outcome);
  }

  Kernel kernel_;
  Pulse* pulse_;
  std::set<Variant> loaded_;
  std::map<Config, Outcome> outcomes_;
  std::optional<Changes> expected_;
};

}  // namespace ubench::test
