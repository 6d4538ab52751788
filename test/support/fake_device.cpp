#include "test/support/fake_device.hpp"
#include "ubench/sweep/probe_check.hpp"

#include <cmath>

namespace ubench::test {

double bowl_us(Shape block) {
  const double distance = std::hypot(std::log2(block.x / 64.0), std::log2(block.y / 4.0), std::log2(block.z));
  return 50 * (1 + 0.1 * distance);
}

TimedBatch FakeBench::time_configs(std::span<const Config> configs) {
  const std::vector<Shape> shapes = blocks_of(configs);
  TimedBatch batch{{}, behaviour_->clock_mhz(behaviour_->batches), 0.01};
  for (const Shape block : shapes) {
    batch.samples.push_back(behaviour_->sample(block, behaviour_->launches++, behaviour_->batches));
    behaviour_->order.push_back(block);
  }
  ++behaviour_->batches;
  return batch;
}

CounterBatch FakeBench::count_configs(std::span<const Config> configs, std::span<const Metric> metrics) {
  const std::vector<Shape> shapes = blocks_of(configs);
  behaviour_->on_count();
  CounterBatch batch{{}, 1, 0.01};
  for (const Shape block : shapes) batch.values.emplace_back(metrics.size(), block.threads());
  behaviour_->counted += static_cast<int>(shapes.size());
  return batch;
}

FakeDevice::FakeDevice() {
  description = {"Fake GPU (test)", "00", "1.0", "13.0", {},   std::int64_t{8} << 30,
                 4 << 20,           256,  1980,  5000,   false};
  description.limits.sm_count = 16;
}

Ceilings FakeDevice::measure_ceilings(std::span<const std::string_view> /*only*/) {
  behaviour.on_ceilings();
  ++behaviour.ceilings_measured;
  return ceilings;
}

std::vector<Metric> FakeDevice::prepare_counters(const std::vector<std::string>& extra) {
  behaviour.on_prepare_counters();
  std::vector<Metric> metrics{{"instructions", "smsp__inst_executed.sum"}};
  for (const std::string& name : extra) metrics.push_back({name, name});
  return metrics;
}

std::vector<Bytes> FakeDevice::run_once(KernelHandle /*handle*/, const Kernel& kernel, Shape /*block*/) {
  return initial_buffers(kernel).contents;
}

std::unique_ptr<Bench> FakeDevice::open(KernelHandle /*handle*/, const Kernel& kernel, CacheState /*cache*/,
                                        const std::map<Variant, std::string>& /*images*/) {
  behaviour.on_open(kernel);
  return std::make_unique<FakeBench>(behaviour);
}

}  // namespace ubench::test
