// What calls pass, and instructions whose operands are easy to misread.

#include <cuda_fp16.h>

#include <cassert>
#include <cstdio>

struct Mixed {
  char tag;
  short count;
  float weight;
  double sum;
};
struct Table {
  int values[8];
};

__device__ __noinline__ Mixed mix(Mixed one, signed char step, bool flips) {
  return {static_cast<char>(one.tag + step), static_cast<short>(flips ? -one.count : one.count), one.weight,
          one.sum};
}
__device__ __noinline__ int pick(Table table, int index) { return table.values[index & 7]; }
__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ __noinline__ int thrice(int n) { return 3 * n; }

extern "C" {
__global__ void passes_struct(Mixed* data) {
  data[threadIdx.x] = mix(data[threadIdx.x], -3, threadIdx.x > 4);
}
__global__ void indexes_argument(const Table* tables, int* out) {
  out[threadIdx.x] = pick(tables[0], threadIdx.x);
}
__global__ void recurses(int* out) { out[threadIdx.x] = fibonacci(threadIdx.x); }
__global__ void through_pointer(int* out, int (*given)(int)) {
  out[0] = (out[1] > 1 ? twice : out[1] > 0 ? thrice : given)(out[2]);
}
__global__ void prints(const float* in) {
  assert(in[0] > 0);
  printf("%f\n", sin(static_cast<double>(in[threadIdx.x])));
}
__global__ void halves(__half2* data) {
  data[0] = __hfma2(data[1], h2exp(data[2]), data[3] * data[4] + data[5]);
}
__global__ void samples(cudaTextureObject_t image, float* out) {
  out[threadIdx.x] = tex2D<float>(image, threadIdx.x, 1);
}
}
