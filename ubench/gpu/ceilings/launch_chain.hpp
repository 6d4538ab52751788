#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "ubench/gpu/device_info.hpp"

// The time for each launch in a chain of one-thread kernels, each of which adds 1 to what the last one
// stored.

namespace ubench {

enum class ChainKind { stream, programmatic, graph };

/// The names of a chain's two figures.
struct ChainFigures {
  ChainKind kind;
  const char* gpu;
  const char* host;
};

inline constexpr auto kChainFigures = std::to_array<ChainFigures>({
    {ChainKind::stream, "chain_stream_gpu_us", "chain_stream_host_us"},
    {ChainKind::programmatic, "chain_programmatic_gpu_us", "chain_programmatic_host_us"},
    {ChainKind::graph, "chain_graph_gpu_us", "chain_graph_host_us"},
});
inline constexpr int kChainLaunches =
    200;  // Well under what the driver queues before it makes the host wait.
inline constexpr const char* kChainEntry = "add_one";

/// PTX for the driver to compile, since this build's is Turing's, which has no `griddepcontrol`.
std::string chain_ptx(ChainKind kind);

/// One run of a whole chain.
struct ChainRun {
  double gpu_us = 0;
  double host_us = 0;
  bool was_held = false;  ///< The GPU had not begun when the host had queued the last launch.
  int count = 0;          ///< What the last kernel stored.
};

/// `run` queues the chain behind a pause of this length, which grows until the host finishes within it.
std::vector<Ceiling> time_chain(const ChainFigures& chain, const std::function<ChainRun(int pause_us)>& run);

/// On the current GPU, whose `capability` is such as 90.
std::vector<Ceiling> measure_chain(const ChainFigures& chain, int capability);

}  // namespace ubench
