// Each takes (float* out, const float* in, int nx, int ny), and leaves it to ptxas which product to fuse with
// a sum.

#include <cuda_fp16.h>

#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, int nx, int ny)
#define POINT                                          \
  const int x = blockIdx.x * blockDim.x + threadIdx.x; \
  const int y = blockIdx.y * blockDim.y + threadIdx.y; \
  if (x >= nx || y >= ny) return;                      \
  const int i = y * nx + x;                            \
  [[maybe_unused]] const float a = in[x], b = in[nx + y], c = in[i]

KERNEL(columns_first) {
  POINT;
  out[i] = a * a - b * b;
}
KERNEL(rows_first) {
  POINT;
  out[i] = b * b - a * a;
}
KERNEL(one_product) {
  POINT;
  out[i] = c - b * b;
}
KERNEL(two_sums) {
  POINT;
  const float p = b * b;
  out[i] = (p - a) / (c - p);
}
KERNEL(also_stored) {
  POINT;
  const float p = b * b;
  out[i] = p - a;
  out[nx * ny + i] = p;
}
KERNEL(across_branch) {
  POINT;
  const float p = b * b;
  out[nx * ny + i] = p - c;
  if (a > 0.5f) out[i] = a - p;
}
KERNEL(before_loop) {
  POINT;
  const float p = b * b;
  float sum = a;
  for (int k = 0; k < ny % 7 + 3; ++k) sum = in[k] / (sum - p);
  out[i] = sum;
}
KERNEL(complex_product) {
  POINT;
  const float d = in[i + 1];
  out[i] = (a * b - c * d) / (a * d - b * c);
}
KERNEL(doubles) {
  POINT;
  const double u = a + 1e-9, v = b + 1e-9;
  out[i] = static_cast<float>(__double2loint(u * u - v * v));
}
KERNEL(halves) {
  POINT;
  const __half2 u = __floats2half2_rn(a, c), v = __floats2half2_rn(b, b);
  out[i] = __low2float(u * u - v * v) / __high2float(v * v + u);
}
KERNEL(fast_quotient) {
  POINT;
  out[i] = __fdividef(a, b) - c;
}
__device__ __noinline__ float square(float value) { return value * value; }
KERNEL(across_call) {
  POINT;
  out[i] = square(b) - a;
}
