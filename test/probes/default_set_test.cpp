#include <algorithm>

#include "geometry/occupancy.hpp"
#include "test/probes/support.hpp"
#include "test/support/catch.hpp"
#include "ubench/base/error.hpp"
#include "ubench/ptx/module.hpp"
#include "ubench/sweep/probe_check.hpp"

namespace ubench::test {
namespace {

void check_arguments_fit_parameters(const Kernel& kernel) {
  const PtxModule module = parse_ptx(kernel.ptx);
  const std::vector<PtxVariable>& parameters = module.find(kernel.entry)->parameters;
  REQUIRE(parameters.size() == kernel.arguments.size());
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const Argument& argument = kernel.arguments[position];
    if (const auto* buffer = std::get_if<Buffer>(&argument)) {
      CHECK(parameters[position].bytes == 8);
      CHECK(buffer->count > 0);
    } else {
      CHECK(parameters[position].bytes == std::ssize(std::get<Value>(argument).bytes));
    }
  }
}

TEST_CASE("The default set has at least 24 instances, and each says what it isolates") {
  const std::vector<ProbeInstance> instances = select_instances({});
  CHECK(instances.size() >= 24);
  for (const ProbeInstance& instance : instances) CHECK_FALSE(instance.probe->isolates.empty());
}

TEST_CASE("Every probe has the same domain on an H100 and an H200, and under 1 GB of data") {
  for (const ProbeInstance& instance : select_instances({})) {
    INFO(instance.id());
    const Extent extent = probe_extent(instance, kH100);
    CHECK(extent == probe_extent(instance, kH200));
    CHECK(buffer_bytes(kernel_of(instance, extent).arguments) < 1'000'000'000);
  }
}

TEST_CASE("Every probe describes a launch at thin and prime extents") {
  // Given a bare named constant, Catch2 3 calls `value` unqualified, and finds ubench::value.
  const Extent extent = GENERATE(
      values<Extent>({{1, 1, 1, 1}, {1000003, 1, 1, 1}, {3, 4099, 1, 2}, {1, 1, 1009, 3}, kPrimeExtent}));
  for (const ProbeInstance& instance : select_instances({})) {
    INFO(instance.id() << " over " << to_string(extent));
    const Kernel kernel = kernel_of(instance, extent);
    check_arguments_fit_parameters(kernel);
    // A point of lockstep can have a column of 512 floats to itself.
    const int most_bytes = instance.probe->name == "lockstep" ? 2100 : 1100;
    CHECK(buffer_bytes(kernel.arguments) <= most_bytes * extent.size() + 4096);
  }
}

TEST_CASE("An extent beyond 32-bit indices is refused") {
  for (const ProbeInstance& instance : select_instances({})) {
    if (instance.probe->name == "empty") continue;
    INFO(instance.id());
    CHECK_THROWS_AS(kernel_of(instance, {65536, 65536, 1, 2}), InputError);
  }
  CHECK_THROWS_WITH(kernel_of(select_instances({"stride:stride=8"}).at(0), {1 << 28, 1, 1, 1}),
                    contains("32-bit"));
}

TEST_CASE("Every reference changes a buffer, so a kernel that did nothing would fail its check") {
  for (const ProbeInstance& instance : select_instances({})) {
    if (instance.probe->name == "empty") continue;
    INFO(instance.id());
    const HostBuffers before = initial_buffers(kernel_of(instance));
    HostBuffers after = before;
    instance.probe->reference({instance.parameters, kH100, kPrimeExtent}, {7, 3, 5}, after);
    const bool changed = after.contents != before.contents;
    CHECK(changed);
  }
}

TEST_CASE("The probes that only read store in few threads") {
  for (const ProbeInstance& instance : select_instances({"read", "l2_resident"})) {
    INFO(instance.id());
    HostBuffers buffers = initial_buffers(kernel_of(instance));
    instance.probe->reference({instance.parameters, kH100, kPrimeExtent}, {}, buffers);
    const auto stores = std::ranges::count_if(buffers.at<float>(2), [](float v) { return v != 0; });
    CHECK(stores < kPrimeExtent.size() / 1024);
  }
}

TEST_CASE("Shared memory limits the shared_pressure probe to four blocks on an SM") {
  CHECK(occupancy({}, kernel_of("shared_pressure").resources, {32, 1, 1}).blocks_per_sm == 4);
}

TEST_CASE("Every probe agrees with its host reference", "[gpu]") {
  const std::unique_ptr<Device> device = open_device();
  std::vector<ProbeInstance> instances = select_instances({});
  for (const ProbeInstance& other :
       select_instances({"stride:stride=32", "scatter:resident=1", "row_reuse:bypass_l1=1", "fma:count=8",
                         "fma:count=128", "banks:ways=1"})) {
    instances.push_back(other);
  }
  for (const ProbeInstance& instance : instances) {
    INFO(instance.id());
    CHECK_NOTHROW(check_probe(*device, instance, kH100));
  }
}

TEST_CASE("The registers probe holds its values in registers", "[gpu]") {
  ProbeKernel probe = probe_kernel(select_instances({"registers"}).at(0), kH100, kPrimeExtent);
  open_device()->inspect(probe.handle, probe.kernel);
  CHECK(probe.kernel.resources.registers >= 96);
  CHECK(probe.kernel.resources.registers <= 128);
  CHECK(probe.kernel.resources.local_bytes == 0);
}

TEST_CASE("The local_memory probe keeps its array out of registers", "[gpu]") {
  ProbeKernel probe = probe_kernel(select_instances({"local_memory"}).at(0), kH100, kPrimeExtent);
  open_device()->inspect(probe.handle, probe.kernel);
  CHECK(probe.kernel.resources.local_bytes >= 128);
}

}  // namespace
}  // namespace ubench::test
