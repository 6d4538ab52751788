#pragma once

#include <map>

#include "ubench/capture/inject/modules.hpp"

namespace ubench {

/// A launch that was captured into a graph.
struct GraphNode {
  std::size_t group = 0;  ///< In the process's log.
  std::shared_ptr<const LoadedFunction> function;
  std::vector<Bytes> parameters;
};

/// Follows graphs from stream capture to their launches.
class Graphs {
 public:
  using Nodes = std::shared_ptr<std::vector<GraphNode>>;

  static std::vector<CUpti_CallbackId> calls();
  static bool is_launch(const ApiCall& call);
  /// Whether the program reads or replaces a kernel node's launch.
  static bool edits_nodes(const ApiCall& call);

  void add(CUgraph graph, GraphNode node);
  void follow(const ApiCall& call);
  /// Of a graph or an executable graph. Null if none of its kernels was seen.
  Nodes nodes_of(const void* graph) const;

 private:
  void copy(const void* from, const void* to) { nodes_[to] = nodes_of(from); }

  std::map<const void*, Nodes> nodes_;  ///< By graph, or executable graph.
};

}  // namespace ubench
