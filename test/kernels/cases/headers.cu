// Kernels whose right launch at one size says little about another.
#define INDEX int i = blockIdx.x * blockDim.x + threadIdx.x

// Shipped as <<<(n + 64) / 64, 64>>>: n + 1 edges.
__global__ void edges(float* out, int n) {
  INDEX;
  if (i <= n) out[i] = i * 0.5f;
}

// No bounds check: n is always a multiple of 64.
__global__ void nocheck(const float* in, float* out) {
  INDEX;
  out[i] = 2 * in[i];
}

// Shipped as <<<1024, 256>>>. The first 4096 threads also clear a histogram.
__global__ void prep(const float* in, float* out, unsigned* hist, int n) {
  INDEX;
  if (i < 4096) hist[i] = 0;
  for (; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i];
}

__global__ void strided(const float* in, float* out, int n) {
  INDEX;
  for (; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i];
}
