// Kernels whose time or addresses the model gets wrong.
#include <cuda/atomic>

#define INDEX                                    \
  int i = blockIdx.x * blockDim.x + threadIdx.x; \
  if (i >= n) return

// Each load waits for the one before.
__global__ void chase(float* out, const int* next, int n, int trips) {
  INDEX;
  int p = i;
#pragma unroll 1
  for (int j = 0; j < trips; ++j) p = next[p];
  out[i] = p;
}

// With n a multiple of 4, these two do the same.
__global__ void copy(float* out, const float* in, int n) {
  INDEX;
  out[i] = in[i];
}
__global__ void copy_after_branches(float* out, const float* in, int n) {
  INDEX;
  float v = in[i];
  if (n & 1)
    out[0] = __sinf(v);
  else if (n & 2)
    out[i / 2] = __cosf(v);
  else
    out[i] = v;
}

// It costs what a copy of float4 does.
__global__ void copy_b128(float* out, const float* in, int n) {
  INDEX;
  asm volatile("{.reg .b128 t; ld.global.b128 t,[%0]; st.global.b128 [%1],t;}" ::"l"(in + 4 * i),
               "l"(out + 4 * i));
}

// In each of these four, the store's index is i.
__global__ void rounded_down(float* out, const float* in, int n) {
  INDEX;
  out[__float_as_int(__fadd_rd(i + 0.75f, 8388608.f)) - 0x4b000000] = in[i];
}
__global__ void clamped(float* out, const float* in, int n) {
  INDEX;
  out[__vimin_s32_relu(-5 - i, n) + i] = in[i];
}
__global__ void saturated(float* out, const float* in, int n) {
  INDEX;
  int j;
  asm("add.sat.s32 %0,%1,%2;" : "=r"(j) : "r"(0x7fffffff), "r"(i));
  out[j - 0x7fffffff + i] = in[i];
}
__global__ void permuted(float* out, const float* in, int n) {
  INDEX;
  unsigned j;
  asm("prmt.b32.f4e %0,%1,%2,%3;" : "=r"(j) : "r"(i), "r"(0), "r"(0));
  out[j] = in[i];
}

// Where an SM has 64 FP32 lanes and 64 integer lanes, as on Turing and the A100, the two chains overlap.
__global__ void two_pipes(unsigned* out, const unsigned* in, int n) {
  INDEX;
  unsigned v = in[i];
  float f = v;
#pragma unroll
  for (int j = 0; j < 256; ++j) v = __funnelshift_l(v, i, j % 31 + 1), f = fmaf(f, 0.999f, 0.5f);
  out[i] = v + __float_as_uint(f);
}
