#pragma once

#include "probes/workloads/shape_study.hpp"
#include "test/support/catch.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/gpu/device.hpp"

namespace ubench::test {

inline void ignore_progress(std::string_view /*stage*/, double /*done*/) {}

/// Blocks that divide nothing and are not whole warps, and no exhaustive sweeps.
inline workloads::GpuSetting odd_shapes_on_gpu() {
  return {open_device()->info(), [](const Kernel& kernel) {
            return kernel.extent.rank == 1 ? Shape{77} : Shape{13, 7};
          }};
}

/// There is a buffer wherever the entry takes a pointer, and a value elsewhere.
inline void check_arguments(const Kernel& kernel) {
  CAPTURE(kernel.name);
  const auto types = demangle_kernel(kernel.entry).parameter_types.value_or(std::vector<std::string>{});
  REQUIRE(types.size() == kernel.arguments.size());
  for (std::size_t at = 0; at < types.size(); ++at)
    CHECK(types[at].ends_with('*') == std::holds_alternative<Buffer>(kernel.arguments[at]));
}

}  // namespace ubench::test
