#include <algorithm>
#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/tune/cuda_rig.hpp"
#include "ubench/tune/tune.hpp"

namespace ubench::test {
namespace {

using Words = std::vector<std::string>;

struct Tuned {
  Json result;
  KernelSweep sweep;

  Shape best() const { return Field(result, "the result")["best"]["block"].shape(); }
  int number(const char* key) const { return result.at(key).get<int>(); }
  std::string text(const char* key) const { return result.at(key).dump(); }

  std::string reason(Shape block) const {
    const auto found = std::ranges::find(sweep.refused, block, &Refusal::block);
    return found == sweep.refused.end() ? "(not refused)" : to_string(found->reason);
  }
};

Tuned tuned(Words words) {
  const Scratch folder;
  const std::string file = (folder.path() / "out.json").string();
  words.insert(words.begin(), {"tune", "--exhaustive", "--variants", "none", "--json", "-o", file});
  const ProcessResult outcome = run(words, source_dir() / "test" / "kernels");
  return {parse_json(output_of(outcome), "the result"), load_sweep(file).kernels.at(0)};
}

/// "#" in an argument stands for n by n, and n is passed last. Launches that are not proved are run too.
Tuned tuned(const std::string& kernel, int n, const Words& arguments, Words flags) {
  const std::string side = std::to_string(n);
  flags.insert(flags.end(),
               {"faults.cu", "--accept", "tested", "--kernel", kernel, "--extent", side + "x" + side});
  for (std::string spec : arguments) {
    if (const std::size_t at = spec.find('#'); at != std::string::npos)
      spec.replace(at, 1, std::to_string(n * n));
    flags.insert(flags.end(), {"--arg", spec});
  }
  flags.insert(flags.end(), {"--arg", "i32=" + side});
  return tuned(flags);
}

TEST_CASE("A copy is timed at every shape, and its leaders are verified", "[gpu]") {
  const Tuned copy = tuned({"copy.json"});
  CHECK(copy.sweep.timings.size() == 7262);
  CHECK(copy.best().threads() >= 64);
  CHECK(copy.number("verified_shapes") >= 10);
  CHECK(copy.number("restarts") == 0);
  CHECK(copy.text("buffers") == R"([{"argument":1,"role":"input"},{"argument":2,"role":"output"}])");
  CHECK(copy.result["compared"][0]["gain"] >= 1);
}

TEST_CASE("Parts that share an extreme with the reference's pass for a maximum, and not for a sum", "[gpu]") {
  // With a ramp, the least sum is the first block's at both sizes. No launch is tried if the output is
  // constant.
  const auto parts = [](const std::string& kernel) {
    return tuned({"faults.cu", "--accept", "tested", "--kernel", kernel, "--extent", "65536", "--reference",
                  "256", "--shapes", "256,512", "--shared-bytes", "4*threads", "--arg", "f32[X]=ramp(1,1)",
                  "--arg", "f32[cdiv(X,threads)]=0"});
  };
  CHECK_THAT(parts("sum_of_256").reason({512}), contains("wrong output"));
  CHECK(parts("greatest_of_block").reason({512}) == "(not refused)");
}

TEST_CASE("Guided by a model, a copy is tuned in 32 shapes", "[gpu]") {
  const ProcessResult outcome = run({"tune", "copy.json", "--json"}, source_dir() / "test" / "kernels");
  INFO(outcome.err);
  const Json result = parse_json(outcome.out, "the result");
  CHECK(result["timed_shapes"] == 32);
  CHECK(result["guided_by"].is_string());
  CHECK(result["compared"][0]["gain"] >= 1);
}

TEST_CASE("A process that has used CUDA can tune, over buffers that alias and lie in a struct", "[gpu]") {
  const DeviceMemory own = allocate(1);
  const Scratch folder;
  KernelJob job{.source = folder.write("k.cu", R"(struct Views { const float* in; float* out; };
__global__ void twice(Views views, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) views.out[i] = 2 * views.in[i];
})"),
                .extent = {1 << 20, 1, 1, 1},
                .shapes = "pow2"};
  const Pointer first_half{.target = {std::get<Buffer>(buffer<float>(2 << 20))}};
  job.arguments = {Value{{}, Bytes(16), {first_half, {.offset = 8, .element = 1 << 20}}}, value(1 << 20)};
  const Answer result = tune(job, {.counters = CounterScope::none},
                             cuda_rigs(job, 0, CacheState::back_to_back), search_exhaustively);
  CHECK(result.measurement.value().sweep.kernels.at(0).timings.size() == 11);
  REQUIRE(result.measurement.value().buffers.size() == 1);
  CHECK(result.measurement.value().buffers[0].role == BufferRole::in_place);
}

/// Tunes the source with every launch whose output is equal, and with each checked.
Tuned tested(const std::string& source, const Words& arguments) {
  const Scratch folder;
  Words words{folder.write("k.cu", source),
              "--extent",
              "1048576",
              "--reference",
              "256",
              "--shapes",
              "pow2",
              "--accept",
              "tested",
              "--verify",
              "all"};
  for (const std::string& spec : arguments) words.insert(words.end(), {"--arg", spec});
  return tuned(words);
}

TEST_CASE("An output that holds the result already is overwritten, and what is read beside it is not",
          "[gpu]") {
  const Tuned repeated = tested(R"(__global__ void k(float* both, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) both[n + i] = both[i] * both[i];
})",
                                {"f32[2*X]=1", "i32=X"});
  CHECK(repeated.text("buffers") == R"([{"argument":1,"role":"output"}])");
  CHECK(repeated.sweep.timings.size() == 11);
}

TEST_CASE("Variables that a kernel writes are restored and compared", "[gpu]") {
  const Tuned counted = tested(R"(__device__ unsigned blocks;
__global__ void k(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
  if (i < n && in[i] >= -1e9f && threadIdx.x == 0) atomicAdd(&blocks, 1);
})",
                               {"f32[X]", "f32[X]=0", "i32=X"});
  CHECK_THAT(counted.text("buffers"), contains(R"({"variable":"blocks","role":"in place"})"));
  CHECK(counted.sweep.timings.size() == 1);
}

TEST_CASE("A launch that the driver refuses does not win", "[gpu]") {
  const Tuned hungry =
      tuned("hungry", 256, {"f32[#]", "f32[#]=0"}, {"--registers", "16", "--shapes", "pow2"});
  CHECK_THAT(hungry.reason({32, 32, 1}), contains("the launch failed"));
  CHECK(hungry.sweep.find(Shape{16, 16, 1}) != nullptr);
  CHECK(hungry.best().threads() < 1024);
}

TEST_CASE("A kernel with no bounds check keeps just the shapes that divide its extent", "[gpu]") {
  const Tuned unchecked = tuned("unchecked", 1000, {"f32[#]", "f32[#]=0"}, {});
  const auto divides = [](Shape block) { return 1000 % block.x == 0 && 1000 % block.y == 0; };
  CHECK(std::ranges::all_of(unchecked.sweep.timings, divides, &Timing::block));
  CHECK(std::ranges::none_of(unchecked.sweep.refused, divides, &Refusal::block));
  CHECK_THAT(unchecked.reason({16, 16, 1}), contains("writes outside argument 2"));
  CHECK(unchecked.number("restarts") == 0);
}

TEST_CASE("A kernel that assumes its block keeps that block alone", "[gpu]") {
  const Tuned tiled =
      tuned("tiled_transpose", 512, {"f32[#]", "f32[#]=0"}, {"--reference", "16x16", "--max-restarts", "3"});
  CHECK(tiled.best() == Shape{16, 16, 1});
  CHECK(tiled.sweep.timings.size() == 1);
  CHECK_THAT(tiled.text("rejected"), contains("wrong output"));
  CHECK(tiled.number("restarts") <= 3);
}

TEST_CASE("Compiled for each tile, that kernel is right at every one", "[gpu]") {
  const Tuned tiled = tuned("tiled_transpose", 2048, {"f32[#]", "f32[#]=0"}, {"--block-macros", "TILE,TILE"});
  CHECK(tiled.sweep.timings.size() == 6);
  CHECK(tiled.number("verified_shapes") == 6);
  CHECK(tiled.best().x >= 8);
}

TEST_CASE("An in-place kernel gets fresh data at every launch", "[gpu]") {
  const Tuned once = tuned("only_once", 2048, {"i32[#]"}, {"--shapes", "pow2"});
  CHECK(once.sweep.timings.size() == 66);
  CHECK_THAT(once.text("buffers"), contains("in place"));
  CHECK(once.number("restarts") == 2);  // For the poison, which it reads, at each of two tries.
}

TEST_CASE("Float atomics pass within the tolerance, and counters can be taken in place", "[gpu]") {
  const Tuned sums = tuned("accumulate", 1024, {"f64[#]", "f64[#]", "f32[1024]=0"},
                           {"--shapes", "pow2", "--verify", "all", "--counters", "all"});
  CHECK(sums.number("verified_shapes") == 66);
  CHECK_THAT(sums.text("buffers"), contains(R"(2,"role":"in place")") && contains(R"(3,"role":"in place")"));
  CHECK(sums.sweep.counters.missing_reason.empty());
  CHECK(sums.sweep.counters.rows.size() == 66);
}

TEST_CASE("An illegal address and a fast wrong shape cost those two shapes alone", "[gpu]") {
  const Tuned erratic = tuned("erratic", 4096, {"f32[#]=0", "null"}, {"--shapes", "warps"});
  CHECK(erratic.sweep.refused.size() == 2);
  CHECK_THAT(erratic.reason({24, 4, 1}), contains("crashed: an illegal memory access"));
  CHECK_THAT(erratic.reason({128, 8, 1}), contains("leaves part of argument 1 unwritten"));
  CHECK(erratic.best() != Shape{128, 8, 1});
  CHECK(erratic.number("restarts") <= 2);
}

TEST_CASE("A shape that hangs is stopped at the deadline, and the search goes on", "[gpu]") {
  const Tuned stalling = tuned("stalling", 4096, {"f32[#]=0"}, {"--shapes", "warps", "--deadline", "0.5"});
  CHECK(stalling.sweep.refused.size() == 1);
  CHECK_THAT(stalling.reason({40, 4, 1}), contains("hung"));
  CHECK(stalling.number("timed_shapes") == stalling.number("legal_shapes") - 1);
}

TEST_CASE("A short kernel is timed in runs of launches, here with dynamic shared memory", "[gpu]") {
  const Tuned staged = tuned("staged", 101, {"u8[#]=randint(0,256)", "u8[#]"},
                             {"--shapes", "pow2", "--verify", "all", "--shared-bytes-per-thread", "64"});
  CHECK(staged.number("verified_shapes") == 66);
  CHECK(staged.number("launches_per_sample") == 10);
  CHECK_THAT(staged.text("warnings"), contains("timer's floor"));
  CHECK_THAT(staged.text("buffers"), contains(R"(2,"role":"output")"));
}

}  // namespace
}  // namespace ubench::test
