#include "geometry/shape.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/gpu/l2_flush.hpp"

namespace ubench {
namespace {

constexpr unsigned kFlushThreads = 256;
constexpr std::size_t kBytesPerBlock = kFlushThreads * sizeof(uint4);

__global__ void read_through_l2(uint4* words) {
  const uint4 word = words[blockIdx.x * blockDim.x + threadIdx.x];
  // Never true, but the compiler must keep the load.
  if ((word.x | word.y | word.z | word.w) != 0) words[0] = word;
}

}  // namespace

std::function<void()> make_l2_flush(std::size_t l2_bytes) {
  const std::size_t bytes = round_up(2 * l2_bytes + 1, kBytesPerBlock);
  const std::shared_ptr<std::byte> memory = allocate(bytes);
  check(cudaMemset(memory.get(), 0, bytes), "clear the buffer that flushes L2");
  return [memory, blocks = static_cast<unsigned>(bytes / kBytesPerBlock)] {
    launch(read_through_l2, dim3(blocks), dim3(kFlushThreads), as<uint4>(memory));
  };
}

}  // namespace ubench
