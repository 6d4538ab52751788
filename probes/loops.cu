// Few threads that each do much, where the last wave and the wait in every trip of a loop decide the time.

#include <cmath>
#include <numeric>

#include "probes/domain.cuh"

namespace ubench::probes {

__global__ void walk_row(Domain domain, const float* in, float* out, int length) {
  const Point p = global_point();
  if (!domain.contains(p)) return;
  const int i = domain.index(p);
  float sum = 0;
#pragma unroll 4
  for (int k = 0; k < length; ++k) sum += in[i * length + k];
  out[i] = sum;
}

UBENCH_PROBE("row_walk")
    .isolates("L1 thrashing, when every thread holds a line of its own")
    .parameter("floats", {48, 256}, 1, 1024)
    .threads([](const ProbeContext& c) { return c.threads_per_sm(std::min(4096, 196608 / c["floats"])); })
    .launch([](const ProbeContext& c) {
      const Domain domain = domain_of(c);
      return in_to_out<float>(UBENCH_KERNEL(walk_row), domain, domain.size() * c["floats"], c["floats"]);
    })
    .reference([](const ProbeContext& c, Shape, HostBuffers& buffers) {
      const std::int64_t length = c["floats"];
      expect_points<float>(c, buffers, [&](Domain domain, Point p, const float* in) {
        const float* row = in + domain.index(p) * length;
        return std::accumulate(row, row + length, 0.0F);
      });
    });

constexpr int kScanFloats = 64;

__global__ void scan_row(Domain domain, const float* __restrict__ in, float* __restrict__ sums) {
  const Point p = global_point();
  if (!domain.contains(p)) return;
  const int first = domain.index(p) * kScanFloats;
  float sum = 0;
#pragma unroll 4
  for (int k = 0; k < kScanFloats; ++k) sums[first + k] = sum += in[first + k];
}

UBENCH_PROBE("row_scan")
    .isolates("the time that one warp takes over its own scattered requests, with few others to hide it")
    .threads(per_sm(128))
    .launch([](const ProbeContext& c) {
      const Domain domain = domain_of(c);
      const int floats = indexable(domain.size() * kScanFloats);
      return ProbeLaunch{UBENCH_KERNEL(scan_row),
                         {value(domain), buffer<float>(floats), buffer<float>(floats, constant(0))}};
    })
    .reference([](const ProbeContext&, Shape, HostBuffers& buffers) {
      const std::span<float> in = buffers.at<float>(1);
      for (std::size_t first = 0; first < in.size(); first += kScanFloats)
        std::partial_sum(&in[first], &in[first] + kScanFloats, &buffers.at<float>(2)[first]);
    });

constexpr int kTableWords = 256;
constexpr int kLookups = 256;

__host__ __device__ inline int follow_table(const int* table, int at) {
  for (int k = 0; k < kLookups; ++k) at = table[at % kTableWords];
  return at;
}

// The table is a ramp, so neighbouring threads stay on neighbouring words.
__global__ void chase_table(Domain domain, const int* table, int* out) {
  const Point p = global_point();
  if (domain.contains(p)) out[domain.index(p)] = follow_table(table, domain.index(p));
}

UBENCH_PROBE("l1_chain")
    .isolates("the latency of L1: loads that always hit, each waiting for the one before")
    .threads(per_sm(512))
    .launch([](const ProbeContext& c) {
      const Domain domain = domain_of(c);
      return ProbeLaunch{
          UBENCH_KERNEL(chase_table),
          {value(domain), buffer<int>(kTableWords, ramp(32, 1)), buffer<int>(domain.size(), constant(0))}};
    })
    .reference([](const ProbeContext&, Shape, HostBuffers& buffers) {
      for (int at = 0; int& out : buffers.at<int>(2)) out = follow_table(buffers.at<int>(1).data(), at++);
    });

/// Each trip reads a row of its own, which all the threads with this x and z share.
__host__ __device__ inline float column_sum(Domain domain, Point p, const float* in, int trips) {
  float sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 2
#endif
  for (int k = 0; k < trips; ++k) sum += in[(p.z * trips + k) * domain.nx + p.x];
  return sum;
}

__global__ void walk_column(Domain domain, const float* in, float* out, int trips) {
  const Point p = global_point();
  if (domain.contains(p)) out[domain.index(p)] = column_sum(domain, p, in, trips);
}

UBENCH_PROBE("column_walk")
    .isolates("the wait for L2 in every trip of a loop")
    .parameter("trips", {64}, 1, 1024)
    .threads(per_sm(8192))
    .launch([](const ProbeContext& c) {
      return in_to_out<float>(UBENCH_KERNEL(walk_column), domain_of(c), c.extent.x * c.extent.z * c["trips"],
                              c["trips"]);
    })
    .reference([](const ProbeContext& c, Shape, HostBuffers& buffers) {
      expect_points<float>(c, buffers, [&](Domain domain, Point p, const float* in) {
        return column_sum(domain, p, in, c["trips"]);
      });
    });

/// Like `column_sum`, but unrolled far enough, and with enough hits, that L1 is the limit.
__host__ __device__ inline float weighted_sum(Domain domain, Point p, const float* in, int trips) {
  const int pitch = domain.nx * domain.nz;
  const float* column = in + p.z * domain.nx + p.x;
  float sum = 0;
  for (int k = 0; k < trips; ++k) sum += in[k] * column[k * pitch];
  return sum;
}

__global__ void weigh_column(Domain domain, const float* in, float* out, int trips) {
  const Point p = global_point();
  if (domain.contains(p)) out[domain.index(p)] = weighted_sum(domain, p, in, trips);
}

UBENCH_PROBE("lockstep")
    .isolates("one wave of warps that keep L1 busy, and wait for the same misses")
    .parameter("trips", {512}, 1, 1024)
    .threads(per_sm(2048))
    .launch([](const ProbeContext& c) {
      return in_to_out<float>(UBENCH_KERNEL(weigh_column), domain_of(c), c.extent.x * c.extent.z * c["trips"],
                              c["trips"]);
    })
    .reference(
        [](const ProbeContext& c, Shape, HostBuffers& buffers) {
          expect_points<float>(c, buffers, [&](Domain domain, Point p, const float* in) {
            return weighted_sum(domain, p, in, c["trips"]);
          });
        },
        1e-5);

__host__ __device__ inline float relax(float v, int steps) {
  for (int k = 0; k < steps; ++k) v = fmaf(v, 0.9999F, 0.5F);
  return v;
}

__host__ __device__ inline int steps_at(Point p, int steps, int triangle) {
  return triangle != 0 && p.x > p.y ? 0 : steps;
}

__global__ void long_chain(Domain domain, const float* in, float* out, int steps, int triangle) {
  const Point p = global_point();
  if (domain.contains(p)) out[domain.index(p)] = relax(in[domain.index(p)], steps_at(p, steps, triangle));
}

UBENCH_PROBE("tail")
    .isolates(
        "uneven load on the SMs in a wave or two of blocks, where all threads work or one triangle does")
    .choice("triangle", {0, 1}, {0, 1})
    .parameter("steps", {4096}, 1, 65536)
    .threads([](const ProbeContext& c) { return c.threads_per_sm(c["triangle"] ? 2048 : 1024); })
    .launch([](const ProbeContext& c) {
      return elementwise<float>(UBENCH_KERNEL(long_chain), c, c["steps"], c["triangle"]);
    })
    .reference([](const ProbeContext& c, Shape, HostBuffers& buffers) {
      expect_points<float>(c, buffers, [&](Domain domain, Point p, const float* in) {
        return relax(in[domain.index(p)], steps_at(p, c["steps"], c["triangle"]));
      });
    });

}  // namespace ubench::probes
