// Programs that launch one kernel many times.

#include "test/capture/programs/programs.cuh"

namespace programs {

__global__ void turn_rows(const unsigned* __restrict__ from, unsigned* to, long long width, int count,
                          int step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = 3 * from[i / width * width + (i + step) % width] + from[count - 1 - i];
}

/// Each launch reads all over what the one before it wrote.
static void turn(int count, const std::vector<int>& widths, int steps) {
  unsigned* one = on_device(pattern<unsigned>(count));
  unsigned* other = on_device(pattern<unsigned>(count));
  for (const int width : widths) {
    for (int step = 0; step < steps; ++step, std::swap(one, other))
      turn_rows<<<blocks_for(count, 256), 256>>>(one, other, width, count, step);
  }
  print_checksum(one, count);
}

PROGRAM(phases) { turn(600 * scale, goes_on() ? std::vector{6, 50} : std::vector{6, 20}, 40); }
PROGRAM(chain) { turn(60 * scale, {goes_on() ? 12 : 10}, scale == 1 ? 40 : 40'000); }

}  // namespace programs
