// Kernels that mislead a tuner, each in its own way. Their domains are n by n.

#define TILE 16

namespace {

__device__ int column() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ int row() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }
__device__ bool is_inside(int n) { return column() < n && row() < n; }
__device__ bool is_block(unsigned x, unsigned y) { return blockDim.x == x && blockDim.y == y; }

__device__ unsigned long long now_ns() {
  unsigned long long time_ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

/// Never true. The trace cannot tell, and leaves the kernel's faults for the GPU to find.
__device__ bool is_before_time() { return now_ns() == 0; }

}  // namespace

__global__ void __launch_bounds__(128) bounded(float* /*out*/) {}

/// It takes over 64 registers, so a block of 1,024 threads does not fit an SM.
__global__ void hungry(const float* in, float* out, int n) {
  if (!is_inside(n)) return;
  constexpr int kLive = 80;
  float sums[kLive] = {};
  for (int step = 0; step < n / 64; ++step) {
#pragma unroll
    for (int index = 0; index < kLive; ++index) sums[index] = sums[index] * in[step] + in[column() + index];
  }
  float product = 1;
#pragma unroll
  for (const float sum : sums) product = product * 0.5F + sum;
  out[row() * n + column()] = product;
}

/// Right only where the block divides the domain.
__global__ void unchecked(const float* in, float* out, int n) {
  if (!is_before_time()) out[row() * n + column()] = in[row() * n + column()];
}

/// Right only in a block of TILE by TILE. A larger one overruns the tile.
__global__ void tiled_transpose(const float* in, float* out, int n) {
  __shared__ float tile[TILE][TILE + 1];
  if (is_before_time()) return;
  const int x = static_cast<int>(threadIdx.x);
  const int y = static_cast<int>(threadIdx.y);
  const int left = static_cast<int>(blockIdx.x) * TILE;
  const int top = static_cast<int>(blockIdx.y) * TILE;
  if (left + x < n && top + y < n) tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  if (top + x < n && left + y < n) out[(left + y) * n + top + x] = tile[x][y];
}

/// It crashes if its data is not fresh.
__global__ void only_once(int* visits, int n) {
  if (is_inside(n) && visits[row() * n + column()]++ != 0) __trap();
}

/// In place, and with sums whose order varies from run to run.
__global__ void accumulate(const double* in, double* out, float* column_sums, int n) {
  if (!is_inside(n)) return;
  out[row() * n + column()] += in[row() * n + column()];
  atomicAdd(&column_sums[column()], static_cast<float>(in[row() * n + column()]));
}

/// It writes through `nowhere` at 24x4, and does nothing, fast, at 128x8.
__global__ void erratic(float* out, float* nowhere, int n) {
  if (is_before_time()) return;
  if (is_block(24, 4)) *nowhere = 1;
  if (is_inside(n) && !is_block(128, 8)) out[row() * n + column()] = static_cast<float>(column());
}

/// It stalls for two seconds at 40x4.
__global__ void stalling(float* out, int n) {
  if (is_block(40, 4) && column() == 0 && row() == 0) {
    for (const unsigned long long start_ns = now_ns(); now_ns() < start_ns + 2000000000;) __nanosleep(1000);
  }
  if (is_inside(n)) out[row() * n + column()] = static_cast<float>(column());
}

/// Each thread has 64 bytes of dynamic shared memory. The border of `out` is never written.
__global__ void staged(const unsigned char* in, unsigned char* out, int n) {
  extern __shared__ unsigned char stage[];
  volatile unsigned char& mine = stage[64 * (threadIdx.y * blockDim.x + threadIdx.x) + 63];
  if (!is_inside(n - 1)) return;
  mine = in[row() * n + column()];
  out[row() * n + column()] = mine;
}

// In larger blocks it sums only the first 256 of each.
__global__ void sum_of_256(const float* in, float* parts) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) parts[blockIdx.x] = partial[0];
}

__global__ void greatest_of_block(const float* in, float* parts) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half && partial[threadIdx.x + half] > partial[threadIdx.x])
      partial[threadIdx.x] = partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) parts[blockIdx.x] = partial[0];
}
