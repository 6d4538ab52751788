#pragma once

#include <functional>
#include <map>

#include "ubench/gpu/device.hpp"

namespace ubench::test {

/// A smooth landscape whose best shape is 64x4x1, at 50 µs.
double bowl_us(Shape block);

/// What a fake bench does, and what it was asked.
struct FakeBehaviour {
  /// `launch` and `batch` count from 0 over the device's life.
  std::function<Sample(Shape block, int launch, int batch)> sample = [](Shape block, int, int) {
    return Sample{bowl_us(block), {}};
  };
  std::function<double(int batch)> clock_mhz = [](int) { return 1980.0; };
  std::function<void(const Kernel&)> on_open = [](const Kernel&) {};
  std::function<void()> on_prepare_counters = [] {};
  std::function<void()> on_ceilings = [] {};
  std::function<void()> on_count = [] {};

  int launches = 0;
  int batches = 0;
  int counted = 0;
  int ceilings_measured = 0;
  std::vector<Shape> order;
};

class FakeBench : public Bench {
 public:
  explicit FakeBench(FakeBehaviour& behaviour) : behaviour_(&behaviour) {}

  TimedBatch time_configs(std::span<const Config> configs) override;
  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override;

 private:
  FakeBehaviour* behaviour_;
};

/// Its launches leave buffers as they were, so only probes that write nothing pass their check on it.
class FakeDevice : public Device {
 public:
  FakeDevice();

  DeviceInfo info() override { return description; }
  std::int64_t free_bytes() override { return description.memory_bytes; }
  Ceilings measure_ceilings(std::span<const std::string_view> only) override;
  CardStatus status() override { return card; }
  std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) override;
  void inspect(KernelHandle /*handle*/, Kernel& kernel) override { kernel.resources.registers = 16; }
  std::vector<Bytes> run_once(KernelHandle handle, const Kernel& kernel, Shape block) override;
  std::unique_ptr<Bench> open(KernelHandle handle, const Kernel& kernel, CacheState cache,
                              const std::map<Variant, std::string>& images) override;
  bool loads_code() const override { return false; }

  DeviceInfo description;
  Ceilings ceilings{{{"dram_copy_gb_s", 300.0, {}}}, {}};
  CardStatus card;
  FakeBehaviour behaviour;
};

}  // namespace ubench::test
