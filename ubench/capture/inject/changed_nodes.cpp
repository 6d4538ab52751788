#include "ubench/capture/inject/changed_nodes.hpp"

#include <cstring>

namespace ubench {

std::vector<CUpti_CallbackId> ChangedNodes::calls() {
  return {CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams_v2};
}

void ChangedNodes::add(const LoadedFunction& function, const LaunchShape& asked, CUfunction code,
                       const LaunchShape& shape, std::span<void* const> parameters) {
  CUfunction own = function.in_context();
  nodes_.insert({own, asked, code == function.handle ? own : code, shape, function.copies_of(parameters)});
}

void ChangedNodes::follow(const ApiCall& call) const {
  const bool has_kernel = call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams_v2;
  if (!call.has_succeeded() || (!has_kernel && call.id != CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams))
    return;
  // The first version has all its fields but the last two.
  CUDA_KERNEL_NODE_PARAMS_v2& shown = *call.parameters<cuGraphKernelNodeGetParams_v2_params>().nodeParams;
  const auto is_shown = [&](const Node& node) {
    if (node.code != shown.func || node.shape != shape_in(shown)) return false;
    for (std::size_t at = 0; shown.kernelParams != nullptr && at < node.parameters.size(); ++at) {
      if (std::memcmp(shown.kernelParams[at], node.parameters[at].data(), node.parameters[at].size()) != 0)
        return false;
    }
    return true;
  };
  const auto node = std::ranges::find_if(nodes_, is_shown);
  if (node == nodes_.end()) return;
  if (has_kernel && shown.func != node->own) shown.kern = nullptr;
  shown.func = node->own;
  set_shape(shown, node->asked);
}

}  // namespace ubench
