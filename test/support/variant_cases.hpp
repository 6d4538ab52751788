#pragma once

#include "test/support/jobs.hpp"

namespace ubench::test {

/// The kernels of variants.cu that may be coarsened.
inline const std::vector<std::string> kRewritableKernels{
    "stencil",          "reads_grid",      "moves_parameters", "loops_on_data",
    "reads_own_stores", "counts_blocks",   "local_array",      "calls",
    "exits_in_call",    "inline_scopes",   "shared_tile",      "returns_before_barrier",
    "warp_sum",         "first_warp_sums", "retries",          "reads_all_indices"};

inline KernelJob variant_case(const std::string& kernel, const Extent& extent) {
  const std::string count = std::to_string(extent.size() + 9000);
  KernelJob job = job_of("variants.cu", kernel,
                         {"i32[" + count + "]=randint(0,9)", "i32[" + count + "]=randint(1,99)",
                          "i32=" + std::to_string(extent.x), "i32=" + std::to_string(extent.y)});
  job.extent = extent;
  return job;
}

/// The kernels of fusion.cu whose fused products can be told.
inline const std::vector<std::string> kFusingKernels{
    "columns_first", "rows_first",      "one_product", "two_sums", "also_stored", "across_branch",
    "before_loop",   "complex_product", "doubles",     "halves",   "across_call"};

inline KernelJob fusion_case(const std::string& kernel, const Extent& extent) {
  const std::string buffer = "f32[" + std::to_string(2 * extent.size() + 16) + "]";
  KernelJob job = job_of("fusion.cu", kernel,
                         {buffer + "=0", buffer + "=uniform(0.1,1)", "i32=" + std::to_string(extent.x),
                          "i32=" + std::to_string(extent.y)});
  job.extent = extent;
  return job;
}

}  // namespace ubench::test
