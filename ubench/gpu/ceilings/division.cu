#include "ubench/gpu/ceilings/kernels.hpp"
#include "ubench/gpu/cuda.hpp"

namespace ubench {
namespace {

constexpr int kIndices = 8;  // Independent, to cover the pipeline's latency.
constexpr int kDivisionsPerTurn = 32;
constexpr unsigned kFirstSize = 1031;  // No power of two is among the constants, since that is only a shift.

/// Each step takes an index apart and transposes it. Indices stay under 2³², as those of most arrays do.
template <class T, Divisor Kind>
__global__ void divide_indices(T* data, T size, T rows, int turns) {
  T indices[kIndices];
#pragma unroll
  for (int i = 0; i < kIndices; ++i) indices[i] = threadIdx.x * rows + i;
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn, size += kDivisionsPerTurn) {
#pragma unroll
    for (int i = 0; i < kDivisionsPerTurn; ++i) {
      // No argument's value is used twice. The compiler would keep its reciprocal, which a thread that
      // divides once cannot.
      const T columns = (Kind == Divisor::constant ? kFirstSize : size) + i;
      T& index = indices[i % kIndices];
      index = index % columns * rows + index / columns;
    }
  }
  T sum = 0;
#pragma unroll
  for (int i = 0; i < kIndices; ++i) sum += indices[i];
  if (sum == ~T{0}) *data = sum;
}

template <class T>
double launch_divisions(std::byte* data, Divisor divisor, int sm_count) {
  constexpr unsigned kBlockThreads = 256;
  constexpr unsigned kRows = 1000;
  constexpr int kDivisionTurns = 64;
  const unsigned blocks = 16 * sm_count;
  launch(divisor == Divisor::constant ? divide_indices<T, Divisor::constant>
                                      : divide_indices<T, Divisor::argument>,
         blocks, kBlockThreads, reinterpret_cast<T*>(data), kFirstSize, kRows, kDivisionTurns);
  return static_cast<double>(blocks) * kBlockThreads * kDivisionTurns * kDivisionsPerTurn;
}

}  // namespace

double launch_div32(std::byte* data, Divisor divisor, int sm_count) {
  return launch_divisions<std::uint32_t>(data, divisor, sm_count);
}
double launch_div64(std::byte* data, Divisor divisor, int sm_count) {
  return launch_divisions<std::uint64_t>(data, divisor, sm_count);
}

}  // namespace ubench
