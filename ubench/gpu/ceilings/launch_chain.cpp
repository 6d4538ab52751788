#include "ubench/gpu/ceilings/launch_chain.hpp"

#include <fmt/core.h>

#include "ubench/base/statistics.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/clock.hpp"
#include "ubench/gpu/graph.hpp"
#include "ubench/gpu/launcher.hpp"

namespace ubench {
namespace {

std::vector<Ceiling> missing_chain(const ChainFigures& chain, const std::string& reason) {
  return {{chain.gpu, std::nullopt, reason}, {chain.host, std::nullopt, reason}};
}

/// Each call of the result queues the chain. `arguments` must outlive it.
std::function<void()> chain_launcher(ChainKind kind, KernelHandle kernel, void** arguments) {
  if (kind == ChainKind::graph) {
    return chained_graph(
        {.func = const_cast<void*>(kernel), .gridDim = 1, .blockDim = 1, .kernelParams = arguments},
        kChainLaunches);
  }
  return [=] {
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{.gridDim = 1,
                                    .blockDim = 1,
                                    .attrs = &overlap,
                                    .numAttrs = kind == ChainKind::programmatic ? 1U : 0U};
    for (int i = 0; i < kChainLaunches; ++i)
      check(cudaLaunchKernelExC(&config, kernel, arguments), "launch a kernel");
  };
}

ChainRun run_chain(const std::function<void()>& enqueue, std::byte* count, int pause_us) {
  const Event start = make_event();
  const Event end = make_event();
  ChainRun run;
  copy_bytes(count, &run.count, sizeof run.count);
  enqueue_pause(pause_us);
  record(start);
  const Stopwatch queuing;
  enqueue();
  run.host_us = queuing.seconds() * 1e6;
  record(end);
  run.was_held = cudaEventQuery(start.get()) == cudaErrorNotReady;
  synchronize();
  run.gpu_us = elapsed_us(start, end);
  copy_bytes(&run.count, count, sizeof run.count);
  return run;
}

}  // namespace

std::string chain_ptx(ChainKind kind) {
  const bool waits = kind == ChainKind::programmatic;
  return fmt::format(R"(.version 7.8
.target sm_{}
.address_size 64
.visible .entry {}(.param .u64 count) {{
  .reg .u64 %address;
  .reg .u32 %count;
  {}
  ld.param.u64 %address, [count];
  cvta.to.global.u64 %address, %address;
  ld.global.u32 %count, [%address];
  add.u32 %count, %count, 1;
  st.global.u32 [%address], %count;
  ret;
}}
)",
                     waits ? 90 : 75, kChainEntry, waits ? "griddepcontrol.wait;" : "");
}

std::vector<Ceiling> time_chain(const ChainFigures& chain, const std::function<ChainRun(int pause_us)>& run) {
  constexpr std::size_t kChainRuns = 7;
  constexpr int kLongestPauseUs = 16'000;  // 80 µs a launch, where a host takes under 10.
  int pause_us = 2000;
  run(pause_us);  // The first run loads the code, and uploads a graph.
  std::vector<double> gpu_us;
  std::vector<double> host_us;
  while (gpu_us.size() < kChainRuns) {
    const ChainRun timed = run(pause_us);
    if (timed.count != kChainLaunches)
      return missing_chain(chain, "a kernel missed what the last one stored");
    if (timed.was_held) {
      gpu_us.push_back(timed.gpu_us / kChainLaunches);
      host_us.push_back(timed.host_us / kChainLaunches);
    } else if (pause_us < kLongestPauseUs) {
      pause_us *= 2;
    } else {
      return missing_chain(chain, "the host could not queue launches ahead of the GPU");
    }
  }
  return {{chain.gpu, median(gpu_us)}, {chain.host, median(host_us)}};
}

std::vector<Ceiling> measure_chain(const ChainFigures& chain, int capability) {
  if (chain.kind == ChainKind::programmatic && capability < 90)
    return missing_chain(chain, "programmatic dependent launch needs compute capability 9.0");
  std::optional<LoadedKernel> loaded;
  try {
    loaded.emplace(chain_ptx(chain.kind), kChainEntry);
  } catch (const CudaError& error) {
    return missing_chain(chain, error.what());  // The driver's compiler may be absent.
  }
  const DeviceMemory count = allocate(sizeof(int));
  std::byte* address = count.get();
  void* argument = &address;
  const std::function<void()> enqueue = chain_launcher(chain.kind, loaded->handle, &argument);
  return time_chain(chain, [&](int pause_us) { return run_chain(enqueue, address, pause_us); });
}

}  // namespace ubench
