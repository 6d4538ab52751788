// Kernels whose counts a test can work out by itself.

template <int kSteps>
__device__ float stepped(float value, float factor) {
#pragma unroll
  for (int step = 0; step < kSteps; ++step) value = fmaf(value, value, factor);
  return value;
}

// An even row runs 400 FMAs, and an odd one 200 products.
__global__ void forked_rows(float* out, float even, float odd, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float value = 0;
  if (y % 2 == 0) {
    value = stepped<400>(x, even);
  } else {
    value = odd * x;
#pragma unroll
    for (int step = 0; step < 200; ++step) value *= value;
  }
  if (value == 1) out[y * w + x] = value;
}

__global__ void column_store(float* out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) out[x * h + y] = 1;
}

// Launches with other counts of threads share a trace.
__global__ void strided_steps(float* out, float factor, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    out[i] = stepped<100>(i, factor);
}

// Every warp runs the same 400 FMAs, so a block of more warps runs more. Odd blocks are traced as round ones.
__global__ void block_per_row(float* out, float factor, int columns) {
  const float scale = stepped<400>(blockIdx.x, factor);
  for (int x = threadIdx.x; x < columns; x += blockDim.x) out[blockIdx.x * columns + x] = scale;
}
