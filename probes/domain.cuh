#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "ubench/base/error.hpp"
#include "ubench/sweep/probe.hpp"

// What the probes share: one thread for each point of a 3-D domain, indexed as ordinary kernels do.

namespace ubench::probes {

struct Point {
  int x;
  int y;
  int z;
};

/// An extent as a kernel takes it. x is the axis that is contiguous in memory.
struct Domain {
  int nx;
  int ny;
  int nz;

  __host__ __device__ bool contains(Point p) const { return p.x < nx && p.y < ny && p.z < nz; }
  __host__ __device__ int row(Point p) const { return p.z * ny + p.y; }
  __host__ __device__ int index(Point p) const { return row(p) * nx + p.x; }
  std::int64_t size() const { return std::int64_t{nx} * ny * nz; }
};

__device__ inline Point global_point() {
  return {static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
          static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y),
          static_cast<int>(blockIdx.z * blockDim.z + threadIdx.z)};
}

/// `elements`, if an `int` can index that many. Throws InputError if not.
inline int indexable(std::int64_t elements) {
  constexpr std::int64_t kLimit = (std::int64_t{1} << 31) - 1024;  // The last block may overhang.
  if (elements > kLimit) {
    throw InputError("this extent needs " + std::to_string(elements) +
                     " elements, too many for the probe's 32-bit indices: use a smaller extent");
  }
  return static_cast<int>(elements);
}

inline Domain domain_of(const ProbeContext& context) {
  const Extent& extent = context.extent;
  const Domain domain{indexable(extent.x), indexable(extent.y), indexable(extent.z)};
  indexable(indexable(extent.x * extent.y) * extent.z);
  return domain;
}

/// For `threads`: the same count whatever the parameters.
inline auto per_sm(std::int64_t threads) {
  return [threads](const ProbeContext& context) { return context.threads_per_sm(threads); };
}

inline auto beyond_l2(int bytes_per_thread) {
  return [=](const ProbeContext& context) { return context.threads_beyond_l2(bytes_per_thread); };
}

/// A launch of `kernel(Domain, const T* in, T* out, extra...)`, with an element of `out` for each point.
template <class T, class... Extra>
ProbeLaunch in_to_out(KernelFunction kernel, Domain domain, std::int64_t in_elements, Extra... extra) {
  const Fill random = std::is_integral_v<T> ? randint(0, 1 << 30) : uniform(0, 1);
  return {std::move(kernel),
          {value(domain), buffer<T>(indexable(in_elements), random), buffer<T>(domain.size(), constant(0)),
           value(extra)...}};
}

/// `in_to_out`, where `in` too has an element for each point.
template <class T, class... Extra>
ProbeLaunch elementwise(KernelFunction kernel, const ProbeContext& context, Extra... extra) {
  const Domain domain = domain_of(context);
  return in_to_out<T>(std::move(kernel), domain, domain.size(), extra...);
}

template <class Visit>
void for_each_point(Domain domain, Visit visit) {
  for (int z = 0; z < domain.nz; ++z) {
    for (int y = 0; y < domain.ny; ++y) {
      for (int x = 0; x < domain.nx; ++x) visit(Point{x, y, z});
    }
  }
}

/// The reference for `in_to_out`: each point of `out` becomes `compute(domain, point, in)`.
template <class T, class Compute>
void expect_points(const ProbeContext& context, HostBuffers& buffers, Compute compute) {
  const Domain domain = domain_of(context);
  const T* in = buffers.at<T>(1).data();
  const std::span<T> out = buffers.at<T>(2);
  for_each_point(domain, [&](Point p) { out[domain.index(p)] = compute(domain, p, in); });
}

/// The reference for `elementwise`: each element of `out` becomes `compute` of that of `in`.
template <class T, class Compute>
void expect_elements(HostBuffers& buffers, Compute compute) {
  const std::span<T> in = buffers.at<T>(1);
  const std::span<T> out = buffers.at<T>(2);
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = compute(in[i]);
}

/// The largest of this many values from uniform(0, 1) exceeds the result in one thread of 4,096. A probe that
/// only reads stores then, so that its loads cannot be optimised away and can be checked.
constexpr float rare_threshold(int values) { return 1 - 1 / (4096.0F * static_cast<float>(values)); }

/// The values are used in the reverse of the order that they are made in, so all are live at the turn.
template <int kValues>
__host__ __device__ float there_and_back(float first, float decay) {
  float live[kValues];
  live[0] = first;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int k = 1; k < kValues; ++k) live[k] = fmaf(live[k - 1], decay, 0.5F);
  float v = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int k = kValues - 1; k >= 0; --k) v = fmaf(v, decay, live[k]);
  return v;
}

}  // namespace ubench::probes
