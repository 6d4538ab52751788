// print_launch GPU_NAME: the launch that the generated header gives for a 4096x4096 transpose.

#include <cstdio>
#include <vector>

#include "transpose_launches.hpp"

int main(int argc, char** argv) {
  const int side = 4096;
  // These stand in for two buffers on the GPU.
  std::vector<float> in(std::size_t{side} * side);
  std::vector<float> out(in.size());
  const auto launch =
      ubench_transpose::launch_for(argc > 1 ? argv[1] : "", {side, side}, in.data(), out.data(), side, side);
  std::printf("block %ux%u, grid %ux%u\n", launch.block.x, launch.block.y, launch.grid.x, launch.grid.y);
}
