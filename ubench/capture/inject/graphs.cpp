#include "ubench/capture/inject/graphs.hpp"

#include <array>

namespace ubench {
namespace {

constexpr std::array<CUpti_CallbackId, 9> kNodeEdits{
    CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2};

}  // namespace

std::vector<CUpti_CallbackId> Graphs::calls() {
  std::vector<CUpti_CallbackId> all{CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphClone,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphDestroy,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy};
  all.insert(all.end(), kNodeEdits.begin(), kNodeEdits.end());
  return all;
}

bool Graphs::is_launch(const ApiCall& call) {
  return call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
         call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
}

bool Graphs::edits_nodes(const ApiCall& call) { return std::ranges::count(kNodeEdits, call.id) > 0; }

void Graphs::add(CUgraph graph, GraphNode node) {
  Nodes& nodes = nodes_[graph];
  // An executable graph keeps what its graph held when it was made.
  if (nodes.use_count() != 1)
    nodes = std::make_shared<std::vector<GraphNode>>(nodes ? *nodes : std::vector<GraphNode>{});
  nodes->push_back(std::move(node));
}

void Graphs::follow(const ApiCall& call) {
  if (!call.has_succeeded()) return;
  switch (call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2: {
      const auto& own = call.parameters<cuGraphInstantiateWithFlags_params>();  // They all start alike.
      return copy(own.hGraph, *own.phGraphExec);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphClone: {
      const auto& own = call.parameters<cuGraphClone_params>();
      return copy(own.originalGraph, *own.phGraphClone);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2: {
      const auto& own = call.parameters<cuGraphExecUpdate_v2_params>();
      return copy(own.hGraph, own.hGraphExec);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphDestroy:
      nodes_.erase(call.parameters<cuGraphDestroy_params>().hGraph);
      return;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy:
      nodes_.erase(call.parameters<cuGraphExecDestroy_params>().hGraphExec);
      return;
    default:
      return;
  }
}

Graphs::Nodes Graphs::nodes_of(const void* graph) const {
  const auto found = nodes_.find(graph);
  return found == nodes_.end() ? nullptr : found->second;
}

}  // namespace ubench
