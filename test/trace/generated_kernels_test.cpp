// Holds the verdicts to what small generated kernels really write, when every block of a launch is run.

#include <fmt/format.h>

#include <random>

#include "test/support/catch.hpp"
#include "test/support/private_cache.hpp"
#include "test/support/scratch.hpp"
#include "ubench/base/process.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/verify/pose.hpp"
#include "ubench/verify/run_blocks.hpp"

namespace ubench::test {
namespace {

constexpr int kKernels = 60;
constexpr int kReferenceThreads = 64;

// Each piece comes right for any block, right for some, and subtly wrong.
struct Walk {
  const char* code;     ///< Opens one brace, inside which `i` is an element's index.
  int items_per_block;  ///< At the reference; 0 for a grid of 7.
};

constexpr std::array kWalks{
    Walk{"int i = blockIdx.x * blockDim.x + t; if (i < n) {", 64},
    Walk{"int i = blockIdx.x * blockDim.x + t; {", 64},
    Walk{"int i = blockIdx.x * 64 + t; if (i < n) {", 64},
    Walk{"for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) {", 0},
    Walk{"for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * 64) {", 0},
    Walk{"int all = gridDim.x * blockDim.x; for (int k = 0, i = blockIdx.x * blockDim.x + t; k < n / all; "
         "++k, i += all) {",
         0},
    Walk{"for (int i = blockIdx.x * 200 + t; i < min(n, blockIdx.x * 200 + 200); i += blockDim.x) {", 200},
    Walk{"for (int i = blockIdx.x * 200 + t; i < min(n, blockIdx.x * 200 + 200); i += 64) {", 200},
    Walk{"for (int k = 0, i = blockIdx.x * blockDim.x * 3 + t; k < 3 && i < n; ++k, i += blockDim.x) {", 192},
    Walk{"for (int k = 0, i = blockIdx.x * blockDim.x * 3 + t; k < 3 && i < n; ++k, i += 64) {", 192},
    Walk{"int i = blockIdx.x * blockDim.x + (blockDim.x - 1 - t); if (i < n) {", 64},
    Walk{"int i = blockIdx.x * blockDim.x + (t ^ 5); if (i < n) {", 64}};

constexpr std::array kValues{"in[i]",           "in[i] * in[i + 1] + 3", "in[i] > 40 ? in[i] : 1",
                             "in[i ^ (t & 1)]", "in[i] + (t & 15)",      "in[index[i]]"};

struct Sink {
  const char* inside;  ///< Uses `v`.
  const char* after;
};

constexpr std::array kSinks{
    Sink{"out[i] = v;", ""},
    Sink{"out[i] += v;", ""},
    Sink{"if (v > 50) out[i] = 1;", ""},
    Sink{"atomicAdd(&out[index[i] % 9], v);", ""},
    Sink{"own += v;", "atomicAdd(out, own);"},
    Sink{"own += v;",
         "for (int d = 16; d; d /= 2) own += __shfl_down_sync(~0u, own, d); if (t % 32 == 0) atomicAdd(out, "
         "own);"},
    Sink{"own += v;",
         "s[t] = own; __syncthreads(); for (int d = blockDim.x / 2; d; d /= 2) { if (t < d) s[t] += s[t + "
         "d]; __syncthreads(); } "
         "if (t == 0) atomicAdd(out, s[0]);"},
    Sink{"own += v;",
         "s[t] = own; __syncthreads(); for (int d = 32; d; d /= 2) { if (t < d) s[t] += s[t + d]; "
         "__syncthreads(); } "
         "if (t == 0) atomicAdd(out, s[0]);"},
    Sink{"own = max(own, v);",
         "s[t] = own; __syncthreads(); for (int m = blockDim.x; m > 1; m = (m + 1) / 2) { "
         "if (t + (m + 1) / 2 < m) s[t] = max(s[t], s[t + (m + 1) / 2]); __syncthreads(); } if (t == 0) "
         "atomicMax(out, s[0]);"},
    Sink{"own += v;",
         "s[t] = own; __syncthreads(); if (t == 0) { for (int k = 1; k < blockDim.x; ++k) own += s[k]; "
         "out[blockIdx.x] = own; }"}};

struct Generated {
  std::string code;
  int elements = 0;
  std::int64_t blocks = 0;
};

Generated generate(int number, std::mt19937& random) {
  const Walk& walk = kWalks.at(random() % kWalks.size());
  const Sink& sink = kSinks.at(random() % kSinks.size());
  const char* computed = kValues.at(random() % kValues.size());
  const int elements = random() % 3 == 0 ? 4480 : 3000 + static_cast<int>(random() % 3000);
  return {fmt::format(
              "extern \"C\" __global__ void k{}(int* out, const int* in, const int* index, int n) {{\n"
              "  __shared__ int s[128]; int t = threadIdx.x, own = 0;\n  {} int v = {}; {} }}\n  {}\n}}\n",
              number, walk.code, computed, sink.inside, sink.after),
          elements, walk.items_per_block == 0 ? 7 : ceil_div(elements, walk.items_per_block)};
}

struct GeneratedOutcome {
  std::map<std::uint64_t, std::uint64_t> memory;
  Faults faults;
};

GeneratedOutcome run_whole(const Problem& problem, const Config& config) {
  const Launch launch = resolve(problem, config);
  BlockRun run{launch.block, launch.grid, launch.shared_bytes, {}, 1e10};
  for (std::int64_t block = 0; block < launch.grid.x; ++block) run.blocks.push_back({block, 0, 0});
  const Effects effects = run_blocks(ExactProgram(*launch.kernel, launch.arguments(), {}), run);
  REQUIRE_FALSE(effects.stopped);
  GeneratedOutcome outcome{.faults = effects.faults};
  for (const Effects::Store& store : effects.stores) outcome.memory[store.address] = store.value.bits;
  return outcome;
}

TEST_CASE("Launches of generated kernels that are found the same write the same") {
  use_private_cache();
  const unsigned seed = GENERATE(1U, 2U);
  std::mt19937 random(seed);
  std::vector<Generated> kernels;
  std::string source;
  for (int number = 0; number < kKernels; ++number)
    source += kernels.emplace_back(generate(number, random)).code;
  const Scratch folder;
  folder.write("all.cu", source);
  REQUIRE(run_process({"nvcc", "-ptx", "-arch=compute_90", "-w", "all.cu"}, folder.path()).status == 0);

  std::map<std::string, int> counts;
  for (int number = 0; const Generated& kernel : kernels) {
    INFO(kernel.code << "n = " << kernel.elements);
    KernelJob job{.source = folder.path() / "all.ptx",
                  .kernel = fmt::format("k{}", number++),
                  .shapes = "1,16,32,33,48,63,64,96,128,160,256",
                  .reference = Shape{kReferenceThreads, 1, 1},
                  .reference_grid = Grid{kernel.blocks, 1, 1},
                  .has_own_extent = false};
    complete_launch(job);
    set_arguments(
        job,
        std::vector<std::string>{"i32[8192]=randint(0,9)", "i32[8192]=randint(1,99)",
                                 "i32[8192]=randint(0,8192)", fmt::format("i32={}", kernel.elements)},
        {});
    const Problem problem = pose_problem(job, {});
    const GeneratedOutcome expected = run_whole(problem, problem.reference.value());
    for (const auto& [config, proof] : problem.proved) {
      INFO(to_string(config, 1));
      const GeneratedOutcome found = run_whole(problem, config);
      const bool writes_the_same = found.memory == expected.memory;
      CHECK(writes_the_same);
      CHECK_FALSE(new_fault(found.faults, expected.faults));
      counts["same"] += config.block != problem.reference->block ? 1 : 0;
    }
    for (const Refusal& refusal : problem.refused) {
      const GeneratedOutcome found = run_whole(problem, config_of(refusal));
      ++counts[found.memory != expected.memory || new_fault(found.faults, expected.faults)
                   ? "wrong"
                   : "refused though right"];
    }
    counts["unknown"] += static_cast<int>(problem.unknown.size());
  }
  // Refusing everything would pass the checks above.
  CAPTURE(seed, counts["same"], counts["wrong"], counts["refused though right"], counts["unknown"]);
  CHECK(counts["same"] > 100);
  CHECK(counts["wrong"] > 100);
  CHECK(counts["refused though right"] + counts["unknown"] < counts["same"] / 4);
}

}  // namespace
}  // namespace ubench::test
