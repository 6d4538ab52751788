// Programs whose later runs differ from the tuned one in a way that no capture shows.

#include <unistd.h>

#include "test/capture/programs/programs.cuh"

/// A project's own namespace may have any name.
namespace cuda {
__constant__ float gain;
}

namespace programs {

__global__ void diffuse(const float* from, float* to, int side, int source, float pulse) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= side - 1 || y >= 64) return;
  float value = from[y * side + x - 1] + from[y * side + x + 1];
  if (blockIdx.x == source / 8 && blockIdx.y == 3 && threadIdx.x == source % 8 && threadIdx.y == 5)
    value += pulse;
  to[y * side + x] = value;
}

// The source fires at a step that is not captured.
PROGRAM(point_source) {
  const int side = 64 * scale;
  float* from = on_device(pattern<float>(64 * side));
  float* to = on_device(pattern<float>(64 * side));
  for (int step = 0; step < 5; ++step, std::swap(from, to))
    diffuse<<<dim3(side / 8, 8), dim3(8, 8)>>>(from, to, side, 21, step == 3 ? 1e6F : 0);
  print_checksum(from, 64 * side);
}

__constant__ int gap;

__global__ void space_frames(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i + blockIdx.x * gap] = in[i];
}

PROGRAM(constant_gap) {
  const int n = 4096 * scale;
  const int setting = goes_on() ? 4 : 0;
  check(cudaMemcpyToSymbol(gap, &setting, sizeof setting));
  float* in = on_device(pattern<float>(n));
  float* out = on_device(std::vector<float>(2 * n));
  for (int step = 0; step < 3; ++step) space_frames<<<n / 64, 64>>>(in, out, n);
  print_checksum(out, 2 * n);
}

struct Limits {
  int step;
  int size;
};
__constant__ Limits limits;

__global__ void add_step(float* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < limits.size) values[i] += static_cast<float>(limits.step);
}

// The size is a quarter of the grid's at launches 1, 2, 4 and 6, and is written from the host and the device.
PROGRAM(constant_writes) {
  const int n = 4096 * scale;
  float* values = on_device(pattern<float>(n));
  for (int step = 1; step <= 6; ++step) {
    const Limits now{step, step == 3 || step == 5 ? n : n / 4};
    check(step < 5 ? cudaMemcpyToSymbol(limits, &now, sizeof now)
                   : cudaMemcpyToSymbol(limits, on_device<Limits>({now}), sizeof now, 0,
                                        cudaMemcpyDeviceToDevice));
    add_step<<<n / 64, 64>>>(values);
  }
  print_checksum(values, n);
}

__global__ void amplify(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = cuda::gain * in[i];
}

PROGRAM(namespaced) {
  const int n = 4096 * scale;
  const float gain = 3;
  check(cudaMemcpyToSymbol(cuda::gain, &gain, sizeof gain));
  float* in = on_device(pattern<float>(n));
  float* out = on_device(std::vector<float>(n));
  for (int step = 0; step < 3; ++step) amplify<<<n / 64, 64>>>(in, out, n);
  print_checksum(out, n);
}

__global__ void move_taps(const float* from, float* to, int channels) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 31 && y < channels) to[x * channels + y] = from[x * channels + y];
}

// A warp moves a channel's taps. Later it shifts them in place, which counts on its lock step.
PROGRAM(overlap) {
  const int channels = 128 * (scale < 512 ? scale : 512);  // A grid has under 65,536 rows.
  float* from = on_device(pattern<float>(32 * channels));
  float* to = goes_on() ? from + channels : on_device(std::vector<float>(32 * channels));
  for (int step = 0; step < 3; ++step) move_taps<<<dim3(1, channels / 2), dim3(32, 2)>>>(from, to, channels);
  print_checksum(to, 31 * channels);
}

__global__ void count_levels(const int* levels, unsigned* counts, int n) {
  __shared__ unsigned own[64];
  own[threadIdx.x] = 0;
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&own[levels[i]], 1);
  __syncthreads();
  if (own[threadIdx.x] != 0) atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

// It has a thread for each bin, and is tuned on a frame that uses few of them.
PROGRAM(dark_frame) {
  const int n = 4096 * scale;
  int* levels = on_device(pattern<int>(n, goes_on() ? 63 : 7));
  unsigned* counts = on_device(std::vector<unsigned>(64));
  for (int step = 0; step < 3; ++step) count_levels<<<n / 64, 64>>>(levels, counts, n);
  print_checksum(counts, 64);
}

__global__ void add_up(const float* in, float* total, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += in[i];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

// Small integers add up alike in any order.
PROGRAM(float_sum) {
  const int n = 8192 * (scale < 256 ? scale : 256);  // The total stays under 2^24.
  float* in = on_device(pattern<float>(n, 3));
  auto* total = on_device<float>({0});
  for (int step = 0; step < 3; ++step) add_up<<<64, 64>>>(in, total, n);
  print_checksum(total, 1);
}

struct Cutoffs {
  float of_kind[8];
};

__global__ void keep_near(Cutoffs cutoffs, const int* kinds, float* distances, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && distances[i] < cutoffs.of_kind[kinds[i]]) distances[i] += 1;
}

// The table's unused entries differ in each run.
PROGRAM(unset_table) {
  const int n = 4096 * scale;
  Cutoffs cutoffs{};
  for (float& cutoff : cutoffs.of_kind) cutoff = static_cast<float>(getpid());
  cutoffs.of_kind[0] = 100;
  int* kinds = on_device(std::vector<int>(n));
  float* distances = on_device(pattern<float>(n));
  for (int step = 0; step < 3; ++step) keep_near<<<n / 64, 64>>>(cutoffs, kinds, distances, n);
  print_checksum(distances, n);
}

__global__ void halve_from_one(float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (i <= n) values[i] = values[i] / 2 + 1;
}

// The pointer lies before its allocation: between two, or in a later run inside the one before.
PROGRAM(one_based) {
  const int n = 4096 * scale;
  on_device(pattern<float>(goes_on() ? 128 : 100));
  float* values = on_device(pattern<float>(n));
  for (int step = 0; step < 3; ++step) halve_from_one<<<n / 64, 64>>>(values - 1, n);
  print_checksum(values, n);
}

__global__ void write_indices(float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = static_cast<float>(i);
}

__global__ void double_into(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

template <class Launch>
cudaGraph_t graph_of(const Launch& launch) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch(stream);
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void run_thrice(cudaGraph_t graph) {
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, graph, 0));
  for (int step = 0; step < 3; ++step) check(cudaGraphLaunch(made, nullptr));
}

// The graph allocates its own scratch memory.
PROGRAM(graph_memory) {
  const int n = 4096 * scale;
  float* out = on_device(std::vector<float>(n));
  run_thrice(graph_of([&](cudaStream_t stream) {
    float* scratch = nullptr;
    check(cudaMallocAsync(&scratch, n * sizeof(float), stream));
    write_indices<<<n / 64, 64, 0, stream>>>(scratch, n);
    double_into<<<n / 64, 64, 0, stream>>>(scratch, out, n);
    check(cudaFreeAsync(scratch, stream));
  }));
  print_checksum(out, n);
}

// Later it reads the node back, and gives it a larger size.
PROGRAM(graph_node_edited) {
  int n = 4096 * scale;
  float* out = on_device(std::vector<float>(n));
  cudaGraph_t graph = graph_of(
      [&]([[maybe_unused]] cudaStream_t stream) { write_indices<<<n / 64, 64, 0, stream>>>(out, n / 4); });
  if (goes_on()) {
    CUgraphNode node = nullptr;
    std::size_t count = 1;
    CUDA_KERNEL_NODE_PARAMS launch{};
    check(DRIVER(cuGraphGetNodes)(graph, &node, &count));
    check(DRIVER(cuGraphKernelNodeGetParams)(node, &launch));
    void* arguments[] = {&out, &n};
    launch.kernelParams = arguments;
    check(DRIVER(cuGraphKernelNodeSetParams)(node, &launch));
  }
  run_thrice(graph);
  print_checksum(out, n);
}

}  // namespace programs
