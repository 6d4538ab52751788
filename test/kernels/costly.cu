// Kernels whose cost lies where a count of instructions and sectors does not show it.

__constant__ float table[256];

extern "C" __global__ void lookup(float* out, int mask) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 8; ++k) sum += table[(i & mask) + 32 * k];
  out[i] = sum;
}

extern "C" __global__ void float_total(const float* in, float* total) {
  atomicAdd(total, in[blockIdx.x * blockDim.x + threadIdx.x]);
}

extern "C" __global__ void red_squares(float* out, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if ((x + y) % 2 == 0) out[y * width + x] = 1;
}

extern "C" __global__ void tile_corners(float* out, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x % 16 == 0 && y % 16 == 0) out[y * width + x] = 1;
}

extern "C" __global__ void rows(const float* in, float* out, int pitch, int length, int growth) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < length + growth * i; ++k) sum += in[i * pitch + k];
  out[i] = sum;
}

extern "C" __global__ void quotient(const double* in, double* out, double divisor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] / divisor;
}

extern "C" __global__ void shared_quotient(const double* in, double* out, double divisor) {
  __shared__ double tile[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = tile[threadIdx.x ^ 1] / divisor;
}
