// Threads that run hundreds of instructions: library functions, spills, local arrays and sums over a table.

#include <cmath>

#include "probes/line.cuh"

namespace ubench::probes {

__host__ __device__ inline double library_math(double v) {
  return pow(1 + v, 1.4) / (2 + exp(-v)) + v / (3 - v);
}

__global__ void call_library(const double* in, double* out, int n) {
  const int i = line_index();
  if (i < n) out[i] = library_math(in[i]);
}

UBENCH_PROBE("fp64_math")
    .isolates("division, pow and exp in FP64, which are long chains of dependent instructions")
    .threads([](const ProbeContext& c) {
      return c.threads_in_time(c.threads_per_sm(32768), 2 * 128, c.machine.fp64_gflop_s);
    })
    .launch([](const ProbeContext& c) {
      return along_line<double>(UBENCH_KERNEL(call_library), c, c.extent.size(), c.extent.size());
    })
    .reference(
        [](const ProbeContext&, Shape, HostBuffers& buffers) {
          expect_line<double>(buffers, [](int i, const double* in) { return library_math(in[i]); });
        },
        1e-12);

constexpr int kSpilledValues = 96;

__global__ void __maxnreg__(32) spill_registers(const float* in, float* out, int n, float decay) {
  const int i = line_index();
  if (i < n) out[i] = there_and_back<kSpilledValues>(in[i], decay);
}

UBENCH_PROBE("spills")
    .isolates("values that do not fit under a register cap, and go to local memory")
    .threads(per_sm(8192))
    .launch([](const ProbeContext& c) {
      return along_line<float>(UBENCH_KERNEL(spill_registers), c, c.extent.size(), c.extent.size(), 0.99F);
    })
    .reference([](const ProbeContext&, Shape, HostBuffers& buffers) {
      expect_line<float>(buffers,
                         [](int i, const float* in) { return there_and_back<kSpilledValues>(in[i], 0.99F); });
    });

constexpr unsigned kPrivateBins = 16;

__host__ __device__ inline float count_privately(unsigned state, float weight, int draws) {
  float bins[kPrivateBins] = {};
  for (int k = 0; k < draws; ++k) {
    state = state * 0x9e3779b1U + 1;
    bins[state >> 28] += weight;
  }
  return bins[state >> 28];
}

__global__ void scatter_locally(const float* in, float* out, int n, int draws) {
  const int i = line_index();
  if (i < n) out[i] = count_privately(static_cast<unsigned>(i), in[i], draws);
}

UBENCH_PROBE("local_scatter")
    .isolates("an array of each thread's own, with an index that differs from lane to lane")
    .parameter("draws", {16})
    .threads(per_sm(2048))
    .launch([](const ProbeContext& c) {
      return along_line<float>(UBENCH_KERNEL(scatter_locally), c, c.extent.size(), c.extent.size(),
                               c["draws"]);
    })
    .reference([](const ProbeContext& c, Shape, HostBuffers& buffers) {
      const int draws = c["draws"];
      expect_line<float>(buffers, [&](int i, const float* in) {
        return count_privately(static_cast<unsigned>(i), in[i], draws);
      });
    });

constexpr int kTableTerms = 1024;

__host__ __device__ inline float sum_over_table(const float* __restrict__ table, int i, int terms) {
  const float own = static_cast<float>(i % 64) / 64;
  float sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
  for (int k = 0; k < terms; ++k) {
    float v = table[k] - own;
    for (int step = 0; step < 6; ++step) v = fmaf(v, own, 0.25F);
    sum += v;
  }
  return sum;
}

__global__ void read_table(const float* __restrict__ table, float* __restrict__ out, int n, int terms) {
  const int i = line_index();
  if (i < n) out[i] = sum_over_table(table, i, terms);
}

UBENCH_PROBE("table_sum")
    .isolates("a table that every thread reads in turn, with arithmetic to cover the wait")
    .parameter("threads_per_sm", {256, 1024}, 32, 65536)
    .threads([](const ProbeContext& c) { return c.threads_per_sm(c["threads_per_sm"]); })
    .launch([](const ProbeContext& c) {
      return along_line<float>(UBENCH_KERNEL(read_table), c, kTableTerms, c.extent.size(), kTableTerms);
    })
    .reference(
        [](const ProbeContext&, Shape, HostBuffers& buffers) {
          expect_line<float>(buffers,
                             [](int i, const float* in) { return sum_over_table(in, i, kTableTerms); });
        },
        1e-5);

}  // namespace ubench::probes
