#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace ubench {

/// Each call of the result launches a graph that chains this many launches of `kernel`.
std::function<void()> chained_graph(const cudaKernelNodeParams& kernel, int launches);

}  // namespace ubench
