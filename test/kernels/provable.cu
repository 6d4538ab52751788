// Common ways to write a kernel that suits other blocks, each beside one that looks alike and does not.

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE (blockDim.x * gridDim.x)

__global__ void int_to_size(const float* in, float* out, size_t n) {
  for (int i = INDEX; i < n; i += STRIDE) out[i] = 2 * in[i];
}

// The index wraps before it reaches the bound.
__global__ void short_to_size(float* out, size_t n) {
  for (short i = INDEX; i < n; i += STRIDE) out[i] = 1;  // NOLINT(bugprone-too-small-loop-variable)
}

__global__ void blocks_stride(const float* in, float* out, int n) {
  for (int first = blockIdx.x * blockDim.x; first < n; first += STRIDE) {
    const int i = first + threadIdx.x;
    if (i < n) out[i] = in[i];
  }
}

__global__ void two_bounds(const float* in, float* out, int n, int chunk) {
  const int first = blockIdx.x * chunk;
  for (int i = threadIdx.x; i < n - first && i < chunk; i += blockDim.x) out[first + i] = in[first + i];
}

__global__ void first_thread(const float* in, float* out, int* flag, int n) {
  if (threadIdx.x == 0 && blockIdx.x == 0) *flag = 1;
  const int i = INDEX;
  if (i < n) out[i] = in[i];
}

// Each path that reads the variable has set it.
__global__ void set_by_cases(const float* in, float* out, int n) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (i >= n) return;
  const bool left = i > 0 && in[i - 1] > 0;
  const bool right = i < n - 1 && in[i + 1] > 0;
  float slope;
  if (left & right) slope = in[i + 1] - in[i - 1];
  if (left & !right) slope = in[i] - in[i - 1];
  if (!left & right) slope = in[i + 1] - in[i];
  if (left | right) out[i] = slope;
}

// A butterfly leaves the sum in every lane, and all of them store it.
__global__ void all_lanes_store(const float* in, float* out, int columns) {
  __shared__ float parts[32];
  float sum = 0;
  for (int x = threadIdx.x; x < columns; x += blockDim.x) sum += in[blockIdx.x * columns + x];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
  parts[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = threadIdx.x % 32 < blockDim.x / 32 ? parts[threadIdx.x % 32] : 0;
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void one_thread_adds(const float* in, float* out, int columns) {
  __shared__ float parts[1024];
  float sum = 0;
  for (int x = threadIdx.x; x < columns; x += blockDim.x) sum += in[blockIdx.x * columns + x];
  parts[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int t = 1; t < blockDim.x; ++t) sum += parts[t];
  out[blockIdx.x] = sum;
}

__device__ int block_sum(int value) {
  __shared__ int parts[1024];
  parts[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
    __syncthreads();
  }
  return parts[0];
}

__device__ int part_of_row(const int* row, int columns) {
  int sum = 0;
  for (int x = threadIdx.x; x < columns; x += blockDim.x) sum += row[x];
  return sum;
}

__global__ void rows_in_turn(const int* in, int* out, int rows, int columns) {
  for (int y = blockIdx.x; y < rows; y += gridDim.x) {
    const int sum = block_sum(part_of_row(in + y * columns, columns));
    if (threadIdx.x == 0) out[y] = sum;
    __syncthreads();
  }
}

// The next row's first store races with the other warps' loads of this one's sum.
__global__ void rows_race(const int* in, int* out, int rows, int columns) {
  for (int y = blockIdx.x; y < rows; y += gridDim.x) {
    const int sum = block_sum(part_of_row(in + y * columns, columns));
    for (int x = threadIdx.x; x < columns; x += blockDim.x) out[y * columns + x] = sum;
  }
}

// From the second row on, every thread adds what it carries.
__global__ void rows_carry(const int* in, int* out, int rows, int columns) {
  int sum = 0;
  for (int y = blockIdx.x; y < rows; y += gridDim.x) {
    sum = block_sum(sum + part_of_row(in + y * columns, columns));
    if (threadIdx.x == 0) out[y] = sum;
    __syncthreads();
  }
}

// The same, in shared memory.
__global__ void rows_keep(const int* in, int* out, int rows, int columns) {
  __shared__ int last;
  if (threadIdx.x == 0) last = 0;
  __syncthreads();
  for (int y = blockIdx.x; y < rows; y += gridDim.x) {
    const int sum = block_sum(last + part_of_row(in + y * columns, columns));
    if (threadIdx.x == 0) out[y] = last = sum;
    __syncthreads();
  }
}
