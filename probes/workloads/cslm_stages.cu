#include <algorithm>
#include <cfloat>
#include <cmath>
#include <thread>

#include "geometry/baselines.hpp"
#include "probes/workloads/cslm_stages.hpp"
#include "probes/workloads/plane.cuh"
#include "ubench/sweep/probe.hpp"

namespace ubench::workloads {

/// Host threads divide a plane by x, so no two of them add to one element.
__host__ __device__ inline void accumulate(float* sum, float term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#else
  *sum += term;
#endif
}

__host__ __device__ inline void gather_at(int x, int y, Plane plane, const int* words, const float* table,
                                          float* inputs) {
  inputs[y * plane.width + x] = table[words[y] * plane.width + x];
}

__host__ __device__ inline void bias_tanh_at(int x, int y, Plane plane, const float* sums, const float* bias,
                                             float* outputs) {
  outputs[y * plane.width + x] = tanhf(sums[y * plane.width + x] + bias[x]);
}

__host__ __device__ inline void tanh_gradient_at(int x, int, Plane, const float* outputs, float* gradient) {
  gradient[x] *= 1 - outputs[x] * outputs[x];
}

/// A thread sums this many examples before its one atomic addition.
constexpr int kExamplesPerThread = 32;

__host__ __device__ inline void bias_update_at(int x, int y, Plane plane, int examples, float step,
                                               const float* gradient, float* bias) {
  const int first = y * kExamplesPerThread;
  const int end = examples - first < kExamplesPerThread ? examples : first + kExamplesPerThread;
  float sum = 0;
  for (int example = first; example < end; ++example) sum += gradient[example * plane.width + x];
  accumulate(&bias[x], step * sum);
}

__host__ __device__ inline void decay_at(int x, int, Plane, float kept, float* weights) {
  weights[x] *= kept;
}

__host__ __device__ inline void scatter_at(int x, int y, Plane plane, const int* words, float step,
                                           const float* gradient, float* table) {
  accumulate(&table[words[y] * plane.width + x], step * gradient[y * plane.width + x]);
}

__global__ void cslm_gather(Plane plane, const int* words, const float* table, float* inputs) {
  at_this_thread<gather_at>(plane, words, table, inputs);
}

__global__ void cslm_bias_tanh(Plane plane, const float* sums, const float* bias, float* outputs) {
  at_this_thread<bias_tanh_at>(plane, sums, bias, outputs);
}

__global__ void cslm_tanh_gradient(Plane plane, const float* outputs, float* gradient) {
  at_this_thread<tanh_gradient_at>(plane, outputs, gradient);
}

__global__ void cslm_bias_update(Plane plane, int examples, float step, const float* gradient, float* bias) {
  at_this_thread<bias_update_at>(plane, examples, step, gradient, bias);
}

__global__ void cslm_decay(Plane plane, float kept, float* weights) {
  at_this_thread<decay_at>(plane, kept, weights);
}

__global__ void cslm_scatter(Plane plane, const int* words, float step, const float* gradient, float* table) {
  at_this_thread<scatter_at>(plane, words, step, gradient, table);
}

constexpr int kSoftmaxThreads = 256;

/// Every thread gets the combination of all the block's values. `partials` has room for one from each warp.
template <class Combine>
__device__ float across_block(float value, float* partials, Combine combine) {
  for (int lanes = kWarpSize / 2; lanes > 0; lanes /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, lanes));
  if (threadIdx.x % kWarpSize == 0) partials[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  value = partials[0];
  for (int warp = 1; warp < kSoftmaxThreads / kWarpSize; ++warp) value = combine(value, partials[warp]);
  return value;
}

/// A block for each example. The second and third passes find its column in cache, so DRAM sees one read and
/// one write.
__global__ void __launch_bounds__(kSoftmaxThreads)
    cslm_softmax(int words, const int* targets, const float* __restrict__ bias, float* logits,
                 float* losses) {
  __shared__ float largest_by_warp[kSoftmaxThreads / kWarpSize];
  __shared__ float sum_by_warp[kSoftmaxThreads / kWarpSize];
  float* column = logits + static_cast<std::size_t>(blockIdx.x) * words;
  const auto first = static_cast<int>(threadIdx.x);
  float largest = -FLT_MAX;
  for (int word = first; word < words; word += kSoftmaxThreads)
    largest = fmaxf(largest, column[word] + bias[word]);
  largest = across_block(largest, largest_by_warp, [](float a, float b) { return fmaxf(a, b); });
  float sum = 0;
  for (int word = first; word < words; word += kSoftmaxThreads)
    sum += expf(column[word] + bias[word] - largest);
  sum = across_block(sum, sum_by_warp, [](float a, float b) { return a + b; });

  const int target = targets[blockIdx.x];
  // By the thread that is about to overwrite the target's logit.
  if (first == target % kSoftmaxThreads)
    losses[blockIdx.x] = logf(sum) - (column[target] + bias[target] - largest);
  const float scale = 1 / sum;
  for (int word = first; word < words; word += kSoftmaxThreads)
    column[word] = expf(column[word] + bias[word] - largest) * scale - (word == target ? 1.0F : 0.0F);
}

namespace {

float softmax_on_host(Floats column, Floats bias, int target) {
  std::ranges::transform(column, bias, column.begin(), std::plus{});
  const float largest = std::ranges::max(column);
  const float target_logit = column[target] - largest;
  double sum = 0;
  for (float& logit : column) sum += logit = std::exp(logit - largest);
  const auto scale = static_cast<float>(1 / sum);
  for (float& weight : column) weight *= scale;
  column[target] -= 1;
  return static_cast<float>(std::log(sum)) - target_logit;
}

/// Calls `work(first, end)` for pieces of 0 to `count`, on as many threads as `elements` are worth starting.
void share_out(int count, int most_threads, std::int64_t elements,
               const std::function<void(int, int)>& work) {
  constexpr std::int64_t kElementsPerThread = 1 << 15;
  const auto pieces = std::clamp<std::int64_t>(elements / kElementsPerThread, 1, std::max(most_threads, 1));
  const auto edge = [&](std::int64_t piece) { return static_cast<int>(count * piece / pieces); };
  std::vector<std::jthread> threads;
  for (int piece = 1; piece < pieces; ++piece) threads.emplace_back(work, edge(piece), edge(piece + 1));
  work(0, edge(1));
}

// An argument as a kernel is given it, and as the model is told of it.
auto passed(auto scalar) { return scalar; }
float* passed(Floats floats) { return floats.data(); }
const int* passed(Words words) { return words.numbers.data(); }
Argument described(auto scalar) { return value(scalar); }
Argument described(Floats floats) { return buffer<float>(std::ssize(floats), uniform(-1, 1)); }
Argument described(Words words) { return buffer<int>(std::ssize(words.numbers), randint(0, words.bound)); }

int length(const auto& span) { return static_cast<int>(span.size()); }

/// A stage that does `Element` at each point of `extent`: by `kernel` on the GPU, and in loops on the CPU.
template <auto Element, class Function, class... Arguments>
Stage pointwise(Place place, std::string name, Function* kernel, const char* function, Extent extent,
                Arguments... arguments) {
  const Plane plane{static_cast<int>(extent.x), static_cast<int>(extent.y)};
  Stage stage{name,
              {},
              ShapeFreeKernel{reinterpret_cast<KernelHandle>(kernel), function, {}},
              usual_block(extent.rank)};
  stage.shape_free->kernel.name = std::move(name);
  stage.shape_free->kernel.extent = extent;
  stage.shape_free->kernel.arguments = {value(plane), described(arguments)...};
  if (place.gpu) {
    stage.run = [=](Shape block) { launch_over(kernel, block, plane, passed(arguments)...); };
    return stage;
  }
  constexpr int kNarrowestShare = 32;  // Below this, threads would mostly write to each other's cache lines.
  const int threads = std::min(place.cpu_threads, plane.width / kNarrowestShare);
  stage.run = [=](Shape) {
    share_out(plane.width, threads, extent.size(), [&](int first, int end) {
      for (int y = 0; y < plane.height; ++y) {
        for (int x = first; x < end; ++x) Element(x, y, plane, passed(arguments)...);
      }
    });
  };
  return stage;
}

Extent line_over(Floats values) { return {length(values), 1, 1, 1}; }
Extent plane_over(Floats values, int width) { return {width, length(values) / width, 1, 2}; }

}  // namespace

Stage gather_stage(Place place, Words words, Floats table, Floats inputs) {
  return pointwise<gather_at>(place, "gather", cslm_gather, "cslm_gather",
                              plane_over(inputs, length(table) / words.bound), words, table, inputs);
}

Stage bias_tanh_stage(Place place, Floats sums, Floats bias, Floats outputs) {
  return pointwise<bias_tanh_at>(place, "bias and tanh", cslm_bias_tanh, "cslm_bias_tanh",
                                 plane_over(sums, length(bias)), sums, bias, outputs);
}

Stage tanh_gradient_stage(Place place, Floats outputs, Floats gradient) {
  return pointwise<tanh_gradient_at>(place, "tanh gradient", cslm_tanh_gradient, "cslm_tanh_gradient",
                                     line_over(outputs), outputs, gradient);
}

Stage bias_update_stage(Place place, std::string name, float step, Floats gradient, Floats bias) {
  const int examples = length(gradient) / length(bias);
  return pointwise<bias_update_at>(place, std::move(name), cslm_bias_update, "cslm_bias_update",
                                   {length(bias), ceil_div(examples, kExamplesPerThread), 1, 2}, examples,
                                   step, gradient, bias);
}

Stage decay_stage(Place place, float kept, Floats weights) {
  return pointwise<decay_at>(place, "projection decay", cslm_decay, "cslm_decay", line_over(weights), kept,
                             weights);
}

Stage scatter_stage(Place place, Words words, float step, Floats gradient, Floats table) {
  return pointwise<scatter_at>(place, "scatter update", cslm_scatter, "cslm_scatter",
                               plane_over(gradient, length(table) / words.bound), words, step, gradient,
                               table);
}

Stage softmax_stage(Place place, Words targets, Floats bias, Floats logits, Floats losses) {
  const auto run = [=](Shape) {
    if (place.gpu) {
      return launch(cslm_softmax, dim3(length(losses)), dim3(kSoftmaxThreads), length(bias), passed(targets),
                    bias.data(), logits.data(), losses.data());
    }
    share_out(length(losses), place.cpu_threads, length(logits), [&](int first, int end) {
      for (int example = first; example < end; ++example) {
        const Floats column = logits.subspan(example * bias.size(), bias.size());
        losses[example] = softmax_on_host(column, bias, targets.numbers[example]);
      }
    });
  };
  return {"softmax", run, std::nullopt, {}};
}

}  // namespace ubench::workloads
