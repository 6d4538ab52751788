#include "ubench/gpu/counters.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>

#include "geometry/sectors.hpp"
#include "test/support/catch.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/gpu/cupti.hpp"
#include "ubench/gpu/metrics.hpp"
#include "ubench/gpu/nothing.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench {
namespace {

using test::contains;

constexpr std::size_t kDefaultMetrics = 22;

/// Then no metric can be listed, and that must be an error rather than a crash.
bool lacks_driver() {
  if (can_list_metrics()) return false;
  WARN("This CUPTI needs a driver, so its lists of metrics are not checked.");
  CHECK_THROWS_WITH(choose_metrics({"GH100", {}}, {}), contains("install the driver"));
  return true;
}

Chip hopper() { return {"GH100", {}}; }

std::size_t column_of(const std::vector<Metric>& metrics, const std::string& key) {
  const auto found = std::ranges::find(metrics, key, &Metric::key);
  REQUIRE(found != metrics.end());
  return static_cast<std::size_t>(found - metrics.begin());
}

TEST_CASE("every chip from Turing to Blackwell has all the default metrics, in few passes") {
  if (lacks_driver()) return;
  const Chip chip{GENERATE("TU102", "TU116", "GA100", "GA102", "AD102", "GH100", "GB100", "GB202"), {}};
  CAPTURE(chip.name);
  const std::vector<Metric> metrics = choose_metrics(chip, {});
  CHECK(metrics.size() == kDefaultMetrics);
  CHECK(MetricSchedule(chip, metrics).passes() <= (chip.name == "GH100" ? 4 : 5));
}

TEST_CASE("a key takes the name that its chip knows") {
  if (lacks_driver()) return;
  const auto dram_reads = [](const Chip& chip) {
    const std::vector<Metric> metrics = choose_metrics(chip, {});
    return metrics[column_of(metrics, "dram_read_bytes")].name;
  };
  CHECK(dram_reads(hopper()) == "dram__bytes_read.sum");
  CHECK(dram_reads({"GB202", {}}) ==
        (CUDART_VERSION < 13000 ? "dram__bytes_read.sum" : "dram__bytes_op_read.sum"));
}

TEST_CASE("extra metrics follow the defaults, once each, under their own names") {
  if (lacks_driver()) return;
  const std::vector<Metric> metrics =
      choose_metrics(hopper(), {"dram__bytes_read.sum", "sm__cycles_elapsed.max", "sm__cycles_elapsed.max"});
  REQUIRE(metrics.size() == kDefaultMetrics + 2);
  CHECK(metrics.back() == Metric{"sm__cycles_elapsed.max", "sm__cycles_elapsed.max"});
  CHECK(MetricSchedule(hopper(), metrics).passes() >= 1);
}

TEST_CASE("an unknown metric is bad input, and a missing suffix is suggested") {
  if (lacks_driver()) return;
  CHECK_THROWS_AS(choose_metrics(hopper(), {""}), InputError);
  CHECK_THROWS_WITH(choose_metrics(hopper(), {"dram__nonsense.sum"}),
                    contains("no metric 'dram__nonsense.sum'"));
  CHECK_THROWS_WITH(choose_metrics(hopper(), {"dram__bytes"}), contains("dram__bytes.sum"));
  CHECK_THROWS_WITH(choose_metrics(hopper(), {"dram__bytes.total"}), contains("dram__bytes.avg"));
}

TEST_CASE("a chip that CUPTI does not know leaves counters unavailable") {
  CHECK_THROWS_AS(choose_metrics({"GZ999", {}}, {}), CountersUnavailable);
  if (!lacks_driver()) CHECK_THROWS_WITH(choose_metrics({"GZ999", {}}, {}), contains("newer than the GPU"));
}

TEST_CASE("each refusal names its cause, its code and its remedy") {
  const auto [code, cause, remedy] = GENERATE(table<int, std::string, std::string>({
      {35, "administrators", "NVreg_RestrictProfilingToAdminUsers=0"},
      {26, "another program", "dcgmi profile --pause"},
      {39, "another tool", "outside ncu"},
      {43, "MIG", "whole GPU"},
      {45, "WSL", "Control Panel"},
      {33, "virtual GPU", "hypervisor"},
      {40, "virtual GPU", "hypervisor"},
      {41, "confidential computing", "not in that mode"},
      {42, "CMP", "another GPU"},
      {44, "SLI", "turn SLI off"},
      {8, "out of memory", "fewer metrics"},
      {27, "does not support", "newer"},
      {999, "failed", "driver"},
  }));
  const auto status = static_cast<CUptiResult>(code);
  CHECK_THROWS_AS(check_cupti(status, "call"), CountersUnavailable);
  const std::string message = explain_cupti(status, "call");
  const std::size_t cut = message.find("; ");
  CHECK_THAT(message.substr(0, cut),
             contains(cause) && contains("error " + std::to_string(code) + " in call"));
  CHECK_THAT(message.substr(cut), contains(remedy));
}

TEST_CASE("a GPU that the toolkit does not know gets the newest code that runs on it") {
  const std::array known{75, 80, 86, 87, 89, 90, 100, 101, 120};
  CHECK(nearest_architecture(known, 103) == 100);
  CHECK(nearest_architecture(known, 101) == 101);
  CHECK(nearest_architecture(known, 121) == 120);
  CHECK(nearest_architecture(known, 20) == 75);
}

TEST_CASE("an absent or outdated libcupti leaves counters unavailable") {
  CHECK_THROWS_AS(load_cupti("libcupti.so.0", "/nonexistent"), CountersUnavailable);
  CHECK_THROWS_WITH(load_cupti("libcupti.so.0", "/nonexistent"),
                    contains("libcupti.so.0") && contains("LD_LIBRARY_PATH"));
  CHECK_THROWS_WITH(cupti_symbol("cuptiNotYetWritten"), contains("too old"));
}

TEST_CASE("copy's sectors and requests are what geometry computes", "[gpu]") {
  const auto device = open_device();
  const DeviceInfo info = device->info();
  const Extent extent{250, 67, 9};
  ProbeKernel copy = probe_kernel(select_instances({"copy:bytes=4"}).front(),
                                  {info.limits.sm_count, info.l2_bytes, device->free_bytes()}, extent);
  device->inspect(copy.handle, copy.kernel);
  const std::vector<Shape> shapes{{32, 8, 1}, {7, 3, 5}, {1, 64, 2}, {33, 1, 1}, {1, 1, 1}, {100, 5, 2}};
  const std::vector<Metric> metrics = device->prepare_counters({});
  const CounterBatch batch = device->open(copy.handle, copy.kernel, CacheState::back_to_back, {})
                                 ->count_configs(configs_of(shapes), metrics);

  REQUIRE(batch.values.size() == shapes.size());
  const LinearAccess access{0, {4, 4 * extent.x, 4 * extent.x * extent.y}, 4};
  for (std::size_t row = 0; row < shapes.size(); ++row) {
    CAPTURE(to_string(shapes[row]));
    const Traffic expected = launch_traffic(extent, shapes[row], access);
    const auto counted = [&](const char* key) {
      return static_cast<std::int64_t>(batch.values[row][column_of(metrics, key)]);
    };
    CHECK(counted("l1_load_sectors") == expected.sectors);
    CHECK(counted("l1_store_sectors") == expected.sectors);
    CHECK(counted("l1_load_requests") == expected.requests);
    CHECK(counted("l1_store_requests") == expected.requests);
  }
}

TEST_CASE("collection recovers from a failed and a miscounted batch, and spans several sessions", "[gpu]") {
  const std::vector<Metric> duration{prepare_counters({}).front()};
  CHECK_THROWS_AS(collect_counters(duration, 2, [](std::size_t) { throw InputError("refused"); }),
                  InputError);
  CHECK_THROWS_AS(collect_counters(duration, 2,
                                   [](std::size_t index) {
                                     if (index == 0) launch_nothing();
                                   }),
                  CountersUnavailable);

  const CounterBatch batch = collect_counters(duration, 600, [](std::size_t) { launch_nothing(); });
  REQUIRE(batch.values.size() == 600);
  CHECK(std::ranges::all_of(batch.values, [](const std::vector<double>& row) { return row.front() > 0; }));
  release_counters();
}

}  // namespace
}  // namespace ubench
