// What a kernel's paths and addresses depend on.

extern "C" __global__ void bound_through_shared(float* out, int n) {
  __shared__ int size;
  if (threadIdx.x == 0) size = n;
  __syncthreads();
  if (threadIdx.x < size) out[threadIdx.x] = 1;
}

extern "C" __global__ void sparse_rows(float* out, const int* starts, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int at = row < rows ? starts[row] : 0; row < rows && at < starts[row + 1]; ++at) out[at] = 1;
}

extern "C" __global__ void chases(float** rows) { rows[blockIdx.x][threadIdx.x] = 1; }
extern "C" __global__ void samples(float* out, cudaTextureObject_t texture) {
  *out = tex1Dfetch<float>(texture, 0);
}

struct Table {
  int sizes[8];
};

extern "C" __global__ void indexes_parameter(float* out, const __grid_constant__ Table table) {
  if (threadIdx.x < table.sizes[blockIdx.x]) out[threadIdx.x] = 1;
}
