#include <array>
#include <cmath>

#include "probes/domain.cuh"

namespace ubench::probes {

constexpr int kLiveValues = 100;
constexpr float kDecay = 0.99F;

__global__ void hold_registers(Domain domain, const float* in, float* out, float decay) {
  const Point p = global_point();
  if (!domain.contains(p)) return;
  const int i = domain.index(p);
  out[i] = there_and_back<kLiveValues>(in[i], decay);
}

UBENCH_PROBE("registers")
    .isolates("occupancy limited by registers, which also rule out large blocks")
    .threads(per_sm(16384))
    .launch([](const ProbeContext& c) {
      return elementwise<float>(UBENCH_KERNEL(hold_registers), c, kDecay);
    })
    .reference([](const ProbeContext&, Shape, HostBuffers& buffers) {
      expect_elements<float>(buffers, [](float first) { return there_and_back<kLiveValues>(first, kDecay); });
    });

constexpr int kLocalWords = 32;

// Indices that are not known until the launch keep the array out of registers. The assembler would turn a
// few such loads into selections, so the stores are indexed too.
__global__ void use_local(Domain domain, const float* in, float* out, unsigned turn) {
  const Point p = global_point();
  if (!domain.contains(p)) return;
  const int i = domain.index(p);
  float words[kLocalWords];
  for (unsigned k = 0; k < kLocalWords; ++k) words[k ^ turn] = in[i] + static_cast<float>(k);
  out[i] = words[turn + 1] + words[turn + 2];
}

UBENCH_PROBE("local_memory")
    .isolates("stores to an array of each thread's own, which pass through L1 to L2")
    .threads(per_sm(4096))
    .launch([](const ProbeContext& c) { return elementwise<float>(UBENCH_KERNEL(use_local), c, 4U); })
    .reference([](const ProbeContext&, Shape, HostBuffers& buffers) {
      expect_elements<float>(buffers, [](float v) { return (v + 1) + (v + 2); });
    });

// A block holds the shared memory that its launch asks for, whether or not it touches it.
__global__ void hold_shared(Domain domain, const float* in, float* out) {
  const Point p = global_point();
  if (!domain.contains(p)) return;
  const int i = domain.index(p);
  out[i] = in[i];
}

UBENCH_PROBE("shared_pressure")
    .isolates("occupancy limited by shared memory")
    .parameter("kb", {48}, 0, 48)
    .threads(per_sm(16384))
    .launch([](const ProbeContext& c) {
      ProbeLaunch launch = elementwise<float>(UBENCH_KERNEL(hold_shared), c);
      launch.dynamic_shared_bytes = c["kb"] * 1024;
      return launch;
    })
    .reference([](const ProbeContext&, Shape, HostBuffers& buffers) {
      expect_elements<float>(buffers, [](float v) { return v; });
    });

}  // namespace ubench::probes
