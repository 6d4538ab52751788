#include "ubench/gpu/graph.hpp"

#include "ubench/gpu/cuda.hpp"

namespace ubench {

std::function<void()> chained_graph(const cudaKernelNodeParams& kernel, int launches) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "create a graph");
  const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);
  cudaGraphNode_t last = nullptr;
  for (int node = 0; node < launches; ++node) {
    cudaGraphNode_t before = last;
    check(cudaGraphAddKernelNode(&last, graph, node == 0 ? nullptr : &before, node == 0 ? 0 : 1, &kernel),
          "add to a graph");
  }
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, graph, 0), "instantiate a graph");
  return [ready = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(ready.get(), nullptr), "launch a graph");
  };
}

}  // namespace ubench
