// Programs on which a tuner that trusts equal output would offer a wrong launch.

#include "test/capture/programs/programs.cuh"

namespace programs {

/// It is right only in blocks of 64.
__global__ void literal_block(const float* in, float* out, int n) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n && threadIdx.x < 64) out[i] = 2 * in[i];
}

// In all but its last launch, the output holds the right values already.
PROGRAM(already_right) {
  const int n = 4096 * scale;
  std::vector<float> doubled = pattern<float>(n);
  for (float& value : doubled) value *= 2;
  float* in = on_device(pattern<float>(n));
  float* out = on_device(doubled);
  for (int step = 0; step < 6; ++step) literal_block<<<n / 64, 64>>>(in, out, n);
  literal_block<<<n / 64, 64>>>(put(in, pattern<float>(n, 17)), out, n);
  print_checksum(out, n);
}

/// Each block sums its 64 values with a weight, so the grid is fixed and a smaller block skips some.
__global__ void weigh_rows(const float* in, float* out, float weight) {
  __shared__ float part[64];
  part[threadIdx.x % 64] = in[blockIdx.x * 64 + threadIdx.x % 64] * weight;
  __syncthreads();
  if (threadIdx.x != 0) return;
  float sum = 0;
  for (unsigned at = 0; at < min(blockDim.x, 64U); ++at) sum += part[at];
  out[blockIdx.x] = sum;
}

// The captured steps are all on zeros, with a weight of zero.
PROGRAM(zeros_first) {
  const int rows = 64 * scale;
  float* in = on_device(std::vector<float>(rows * 64));
  float* out = on_device(std::vector<float>(rows));
  for (int step = 0; step < 4; ++step) weigh_rows<<<rows, 64>>>(in, out, 0);
  weigh_rows<<<rows, 64>>>(put(in, pattern<float>(rows * 64)), out, 3);
  print_checksum(out, rows);
}

__global__ void reverse_in_tiles(const int* in, int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = tile[63 - threadIdx.x];
}

PROGRAM(crashes_elsewhere) {
  const int n = 4096 * scale;
  int* in = on_device(pattern<int>(n));
  int* out = on_device(std::vector<int>(n));
  for (int step = 0; step < 3; ++step) reverse_in_tiles<<<n / 64, 64>>>(in, out);
  print_checksum(out, n);
}

PROGRAM(ignores_crash) {
  reverse_in_tiles<<<1, 64>>>(on_device(pattern<int>(64)), nullptr);
  cudaDeviceSynchronize();
}

__global__ void add_one(float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += 1;
}

// The grid stays, so a launch that covers just the usual size misses the rest of the rare one.
PROGRAM(size_changes) {
  const int n = 4096 * scale;
  float* values = on_device(pattern<float>(n));
  for (int step = 0; step < 20; ++step) add_one<<<n / 64, 64>>>(values, n / 2);
  for (int more = 1; more <= 5; ++more) add_one<<<n / 64, 64>>>(values, n / 2 + more * n / 10);
  print_checksum(values, n);
}

__global__ void add_one_up_to(float* values, const int* n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < *n) values[i] += 1;
}

// The same, and the arguments do not show it.
PROGRAM(size_in_memory) {
  const int n = 4096 * scale;
  float* values = on_device(pattern<float>(n));
  int* size = on_device<int>({n / 4});
  for (int step = 0; step < 4; ++step) add_one_up_to<<<n / 64, 64>>>(values, size);
  add_one_up_to<<<n / 64, 64>>>(values, put<int>(size, {n}));
  print_checksum(values, n);
}

__constant__ int constant_size;

__global__ void add_one_up_to_constant(float* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < constant_size) values[i] += 1;
}

PROGRAM(size_in_constant) {
  const int n = 4096 * scale;
  float* values = on_device(pattern<float>(n));
  for (const int size : {n / 4, n / 4, n / 4, n}) {
    check(cudaMemcpyToSymbol(constant_size, &size, sizeof size));
    add_one_up_to_constant<<<n / 64, 64>>>(values);
  }
  print_checksum(values, n);
}

__global__ void add_one_between(float* begin, const float* end) {
  float* own = begin + blockIdx.x * blockDim.x + threadIdx.x;
  if (own < end) *own += 1;
}

// The size is a distance of two pointers, and the end is the start of the next allocation.
PROGRAM(size_in_pointers) {
  const int n = 4096 * scale;
  float* half = on_device(pattern<float>(n / 2));
  on_device(pattern<float>(128));
  float* whole = on_device(pattern<float>(n));
  for (int step = 0; step < 4; ++step) add_one_between<<<n / 64, 64>>>(half, half + n / 2);
  if (goes_on()) add_one_between<<<n / 64, 64>>>(whole, whole + n);
  print_checksum(half, n / 2);
  print_checksum(whole, n);
}

struct Fields {
  float** arrays;
  int count;
  int n;
};

__global__ void sum_fields(Fields fields) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int field = 1; field < fields.count && i < fields.n; ++field)
    fields.arrays[0][i] += fields.arrays[field][i];
}

PROGRAM(pointers_in_memory) {
  const int n = 4096 * scale;
  float* sum = on_device(pattern<float>(n));
  float* both = on_device(pattern<float>(2 * n, 13));
  const Fields fields{on_device<float*>({sum, both, both + n}), 3, n};
  for (int step = 0; step < 3; ++step) sum_fields<<<n / 64, 64>>>(fields);
  print_checksum(sum, n);
}

__global__ void mark_blocks(const int* flags, float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  values[i] += 1;
  if (flags[i] == 7) values[n + blockIdx.x] = 1;
}

// Only a branch that no captured launch takes depends on the block.
PROGRAM(rare_branch) {
  const int n = 4096 * scale;
  float* values = on_device(pattern<float>(2 * n));
  int* flags = on_device(pattern<int>(n, 3));
  for (int step = 0; step < 4; ++step) mark_blocks<<<n / 64, 64>>>(flags, values, n);
  mark_blocks<<<n / 64, 64>>>(put(flags, pattern<int>(n, 9)), values, n);
  print_checksum(values, 2 * n);
}

__global__ void add_group(float* values, int n, unsigned blocks_per_group) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned group = blockIdx.x / blocks_per_group;
  if (i < n) values[i] += static_cast<float>(group);
}

// A large divisor hides that the result depends on the block.
PROGRAM(masked_index) {
  const int n = 4096 * scale;
  float* values = on_device(pattern<float>(n));
  for (int step = 0; step < 4; ++step) add_group<<<n / 64, 64>>>(values, n, n);
  if (goes_on()) add_group<<<n / 64, 64>>>(values, n, 4);
  print_checksum(values, n);
}

__device__ int tickets;

__global__ void count_threads() { atomicAdd(&tickets, 1); }

// Its only output is a variable.
PROGRAM(writes_variable) {
  count_threads<<<64 * scale, 64>>>();
  int count = 0;
  check(cudaMemcpyFromSymbol(&count, tickets, sizeof count));
  std::printf("%d\n", count);
}

}  // namespace programs
