#pragma once

#include <set>

#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/capture/inject/modules.hpp"

namespace ubench {

/// Changed launches that were captured into graphs. A program that reads such a node is shown the launch that
/// it asked for. So when it writes the node back with other arguments, which no condition has been checked
/// for, the change is undone.
class ChangedNodes {
 public:
  static std::vector<CUpti_CallbackId> calls();

  /// `code` is what runs in place of the function. Throws Error.
  void add(const LoadedFunction& function, const LaunchShape& asked, CUfunction code,
           const LaunchShape& shape, std::span<void* const> parameters);
  void follow(const ApiCall& call) const;

 private:
  /// A node is identified by its launch, because its handle differs in a clone or a child graph.
  struct Node {
    CUfunction own = nullptr;
    LaunchShape asked;
    CUfunction code = nullptr;
    LaunchShape shape;
    std::vector<Bytes> parameters;

    friend auto operator<=>(const Node&, const Node&) = default;
  };

  std::set<Node> nodes_;
};

}  // namespace ubench
