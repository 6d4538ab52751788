// Small kernels for the tracer's tests, each with one feature.

#include <cuda_fp16.h>

#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void

__device__ inline int gx() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int gy() { return blockIdx.y * blockDim.y + threadIdx.y; }
__device__ inline int gz() { return blockIdx.z * blockDim.z + threadIdx.z; }

KERNEL strided(const float* in, float* out, int nx, int ny, int nz, int sx, int sy, int sz, int offset) {
  const int x = gx(), y = gy(), z = gz();
  if (x < nx && y < ny && z < nz) out[(z * ny + y) * nx + x] = in[offset + x * sx + y * sy + z * sz];
}

KERNEL counted(const float* in, float* out, int n, int step) {
  float sum = 0;
  for (int i = 0; i < n; i += step) sum += in[i];
  out[gx()] = sum;
}

KERNEL grid_stride(const float* in, float* out, size_t n) {
  for (size_t i = gx(); i < n; i += size_t{gridDim.x} * blockDim.x) out[i] = in[i];
}

KERNEL nested(const float* in, float* out, int n, int m) {
  float sum = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < m; ++j) sum += in[i * m + j];
  out[gx()] = sum;
}

KERNEL up_to_own_index(const float* in, float* out, int step) {
  float sum = 0;
  for (int i = 0; i < gx(); i += step) sum += in[i];
  out[gx()] = sum;
}

KERNEL triangle(const float* in, float* out, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < i; ++j) sum += in[i * n + j];
  out[gx()] = sum;
}

KERNEL search(const float* in, int* out, int n, float wanted) {
  int i = 0;
  while (in[i] < wanted && i < n) ++i;
  out[gx()] = i;
}

KERNEL march(const float* in, float* out, float step, float factor) {
  float sum = 0;
  for (float t = 1; t < 2; t = t * factor + step) sum += in[int(100 * t)];
  out[gx()] = sum;
}

KERNEL counter_in_memory(const float* in, float* out, int n, int which) {
  int counters[8] = {};
  float sum = 0;
  for (; counters[which] < n; ++counters[which / 2]) sum += in[gx()];
  out[gx()] = sum;
}

KERNEL serial_sum(const float* in, float* out, int n) {
  for (int i = 0; gx() == 0 && i < n; ++i) *out += in[i];
}

KERNEL bisect(const float* sorted, const float* wanted, int* out, int n) {
  int low = 0;
  for (int half = n / 2; half > 0; half /= 2) low += sorted[low + half] <= wanted[gx()] ? half : 0;
  out[gx()] = low;
}

KERNEL inner_gather(const float* in, const int* from, float* out, int n, int depth) {
  const int at = (gz() * n + gy()) * n + gx();
  if (gz() > 0 && gz() < depth - 1) out[at] = in[from[at]];
}

KERNEL upper_gather(const float* in, const int* from, float* out, int n) {
  if (gx() > gy()) out[gy() * n + gx()] = in[from[gy() * n + gx()]];
}

KERNEL lower_heads(const float* in, float* out, int n, int heads) {
  if (gx() <= gy())
    out[(gz() * n + gy()) * n + gx()] = in[((gz() / heads * n + gx()) * heads + gz() % heads) * 64];
}

KERNEL by_plane(float* out, int n) { out[(blockIdx.z * n + gy()) * n + gx()] = 0; }

KERNEL reread(volatile int* indices, float* out) {
  indices[gx()] = 33 * gx();
  out[indices[gx()]] = 0;
}

KERNEL every_fourth(const float* in, float* out) {
  if (gx() % 4 != 0) return;
  out[gx()] = in[gx()];
}

KERNEL either(const int* a, const int* b, const int* c, float* out) {
  const int* from = gx() % 3 == 0 ? a : gx() % 3 == 1 ? b : c;
  out[from[gx()]] = 0;
}

struct Place {
  char tag;
  short scale;
  int row;
  long long column;
};

__device__ __noinline__ Place moved(Place place, int by) {
  if (by % 2 == 0) return place;
  return {place.tag, place.scale, place.row + by, place.column * place.scale};
}

KERNEL calls(float* out) {
  const Place place = moved(moved({-3, 2, gx(), 5}, gx()), 1);
  out[place.row * 100 + place.column + place.tag] = 0;
}

__constant__ int kSquares[4] = {0, 1, 4, 9};

KERNEL tables(float* out, int n) {
  int own[16];
  for (int i = 0; i < n; ++i) own[i] = gx() + i;
  out[own[gx() % n] + kSquares[gx() % 4]] = 0;
}

KERNEL halves(const __half* in, float* out) { out[__half2int_rz(__hmul(in[gx()], __float2half(2.5F)))] = 0; }

KERNEL maths(const float* in, float* out) {
  const float x = in[gx()];
  out[int(1000 * (2 + sinf(x) + powf(x, 0.01F) + expf(-x) + float(cos(double(x)))))] = 0;
}

KERNEL vectors(const float4* __restrict__ in, const double* other, float2* out) {
  const float4 v = in[gx()];
  out[gx()] = {v.x + v.y, v.z + v.w + float(__ldcg(other + gx()))};
}

KERNEL histogram(const int* in, int* bins, int* total) {
  atomicAdd(bins + in[gx()], 1);
  atomicAdd(total, 1);
}

KERNEL private_histogram(const int* in, int* bins) {
  __shared__ int own[64];
  own[gx() % 64] = 0;
  __syncthreads();
  atomicAdd(own + in[gx()], 1);
  __syncthreads();
  if (own[gx() % 64] != 0) atomicAdd(bins + gx() % 64, own[gx() % 64]);
}

KERNEL banks(float* out, int stride) {
  extern __shared__ float words[];
  words[threadIdx.x * stride] = gx();
  __syncthreads();
  out[gx()] = __shfl_xor_sync(~0U, words[0], 1, 2);
}

KERNEL tile_of_24(float* out, int n) {
  __shared__ float tile[24][24];
  tile[threadIdx.y][threadIdx.x] = gx();
  __syncthreads();
  out[gy() * n + gx()] = tile[0][threadIdx.x];
}

KERNEL by_thread_index(float* out) { out[threadIdx.x * gridDim.x + blockIdx.x] = 0; }

KERNEL checked(const float* in, float* out, float limit) {
  assert(in[gx()] >= 0);
  if (in[gx()] > limit) printf("%d is %f\n", gx(), in[gx()]);
  out[gx()] = 0;
}

KERNEL spin(const volatile int* flag) {
  while (*flag == 0) {
  }
}

KERNEL chase(const int* next, int* out) {
  int at = gx();
  while (at >= 0) at = next[at];
  out[gx()] = at;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL recursive(int* out, int n) { out[gx()] = fibonacci(n); }
KERNEL indirect(int* out, int (*function)(int)) { out[gx()] = function(gx()); }
KERNEL textured(float* out, cudaTextureObject_t texture) { out[gx()] = tex1Dfetch<float>(texture, gx()); }
KERNEL through_pointers(float** rows) { rows[gx()][0] = 0; }
KERNEL by_ballot(float* out) { out[__ballot_sync(~0U, gx() % 3)] = 0; }
KERNEL by_shuffle(float* out) { out[__shfl_xor_sync(~0U, gx(), 1)] = 0; }
KERNEL by_clock(float* out) { out[clock() % 64] = 0; }

KERNEL tensor(int* out, int a) {
  int c = 0, d = 0;
  asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%2}, {%0,%1};"
      : "+r"(c), "+r"(d)
      : "r"(a));
  out[gx()] = c + d;
}

KERNEL block_sums(const float* in, float* out) {
  extern __shared__ float sums[];
  sums[threadIdx.x] = in[gx()];
  for (int half = blockDim.x / 2; half != 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}
