#include "ubench/gpu/cuda.hpp"
#include "ubench/gpu/graph.hpp"
#include "ubench/gpu/nothing.hpp"

namespace ubench {
namespace {

__global__ void nothing() {}

}  // namespace

void launch_nothing() { launch(nothing, 1, 1); }

std::function<void()> graph_of_nothing(int launches) {
  return chained_graph({.func = reinterpret_cast<void*>(nothing), .gridDim = 1, .blockDim = 1}, launches);
}

}  // namespace ubench
