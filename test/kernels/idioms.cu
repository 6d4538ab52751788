// Kernels in the styles of well-known projects, which the tracer must follow without a doubt.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cub/block/block_reduce.cuh>

#define KERNEL extern "C" __global__ void

namespace cg = cooperative_groups;

KERNEL transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][33];
  const int x = blockIdx.x * blockDim.x, y = blockIdx.y * blockDim.y;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
  __syncthreads();
  const int own = threadIdx.y * blockDim.x + threadIdx.x, row = own / blockDim.y, column = own % blockDim.y;
  out[(x + row) * n + y + column] = tile[column][row];
}

KERNEL matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float left[32][32], right[32][32];
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int first = 0; first < n; first += 32) {
    for (int k = threadIdx.x; k < 32; k += blockDim.x) left[threadIdx.y][k] = a[y * n + first + k];
    for (int k = threadIdx.y; k < 32; k += blockDim.y) right[k][threadIdx.x] = b[(first + k) * n + x];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[y * n + x] = sum;
}

KERNEL tree_sum(const float* in, float* out) {
  extern __shared__ float sums[];
  sums[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

KERNEL cub_sum(const float* in, float* out) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

KERNEL group_sum(const float* in, float* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const float sum = cg::reduce(warp, in[cg::this_grid().thread_rank()], cg::plus<float>());
  if (warp.thread_rank() == 0) atomicAdd(out, sum);
}

KERNEL flattened(const float* in, float* out, int n, int width, int height) {
  const int i = (blockIdx.x + blockIdx.y * gridDim.x) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int x = i % width, y = i / width % height, channel = i / width / height;
  float best = -INFINITY;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      const bool inside = x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height;
      best = fmaxf(best, inside ? in[(channel * height + y + dy) * width + x + dx] : -INFINITY);
    }
  }
  out[i] = best;
}

KERNEL many_powers(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i * 7LL % 1000003];
#pragma unroll
  for (int term = 1; term <= 24; ++term) x += powf(x, 1.0F / term) * sinf(x) / x;
  out[i] = x;
}

KERNEL volume_tile(const float* in, float* out, int n) {
  extern __shared__ float cells[];
  const int wide = blockDim.x + 2, high = blockDim.y + 2, deep = blockDim.z + 2;
  const int x = blockIdx.x * blockDim.x, y = blockIdx.y * blockDim.y, z = blockIdx.z * blockDim.z;
  for (int k = threadIdx.z; k < deep; k += blockDim.z)
    for (int j = threadIdx.y; j < high; j += blockDim.y)
      for (int i = threadIdx.x; i < wide; i += blockDim.x)
        cells[(k * high + j) * wide + i] = in[((z + k) * (n + 2) + y + j) * (n + 2) + x + i];
  __syncthreads();
  float sum = 0;
  for (int tap = 0; tap < 27; ++tap)
    sum += cells[((threadIdx.z + tap / 9) * high + threadIdx.y + tap / 3 % 3) * wide + threadIdx.x + tap % 3];
  out[((z + threadIdx.z) * n + y + threadIdx.y) * n + x + threadIdx.x] = sum;
}

KERNEL four_each(const float* in, float* out) {
  const int first = blockIdx.x * blockDim.x * 4 + threadIdx.x;
  for (int k = 0; k < 4; ++k) out[first + k * blockDim.x] = in[first + k * blockDim.x];
}

KERNEL row_in_a_warp(const float* in, float* out, int width) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
  float sum = 0;
  for (int i = lane; i < width; i += warpSize) sum += in[row * width + i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (lane == 0 && sum > 1) out[row] = tanhf(sum);
}
