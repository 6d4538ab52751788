#include "ubench/predict/demands.hpp"

#include "test/support/catch.hpp"
#include "test/support/hand_kernel.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/predict/block_walk.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

/// `load` reads into %v, which each thread then stores at its own place.
Kernel loading(const std::string& load) {
  return hand_kernel(load + "mad.wide.u32 %b, %i, 4, %out; st.global.f32 [%b], %v;");
}

Demands demands_on(const std::string& device, const Kernel& kernel, int threads) {
  const Model model = load_model(device);
  return TracedKernel(model, kernel).demands(Shape{threads, 1, 1});
}

}  // namespace

TEST_CASE("A block's warps share a sector only if they load the same one through L1") {
  const int warps = GENERATE(1, 4, 32);
  const Kernel own = loading("mad.wide.u32 %a, %i, 4, %in; ld.global.f32 %v, [%a];");
  const Kernel same = loading("ld.global.f32 %v, [%in];");
  CHECK(demands_on("h100", own, 32 * warps).sharing_warps == Approx(1));
  CHECK(demands_on("h100", same, 32 * warps).sharing_warps == Approx(warps));
  CHECK(demands_on("gtx680", same, 32 * warps).sharing_warps == 1);
}

TEST_CASE("A sector that is updated in part is read from DRAM once") {
  const std::string field = "mad.wide.u32 %a, %i, 32, %out; ";
  const auto on_records = [&](const std::string& body) {
    Kernel kernel = hand_kernel(field + body);
    kernel.extent.x = 4096 / 8;
    return demands_on("h100", kernel, 256);
  };
  const Demands stored = on_records("st.global.f32 [%a], 0f3F800000;");
  const Demands updated = on_records("ld.global.f32 %v, [%a+4]; st.global.f32 [%a], %v;");
  CHECK(stored.dram_read_bytes == Approx(4096 * 4).epsilon(0.02));
  CHECK(updated.dram_read_bytes == Approx(4096 * 4).epsilon(0.02));
}

TEST_CASE("Stores take turns in L2 only where blocks share their addresses") {
  const auto storing_at = [](const std::string& index) {
    Kernel kernel = hand_kernel(index + " mad.wide.u32 %a, %i, 4, %out; st.global.f32 [%a], 0f3F800000;");
    return demands_on("h100", kernel, 1024).hottest_slice_turns;
  };
  CHECK(storing_at("") <= 16);
  CHECK(storing_at("and.b32 %i, %i, 127;") > 400);
}

Demands demands_of_source(const std::string& source, const std::vector<std::string>& arguments) {
  const Scratch folder;
  KernelJob job = job_of(folder.write("k.cu", source), "k", arguments);
  job.rule.grid = {"4096"};
  const Model model = load_model("h100");
  return TracedKernel(model, load_kernel(job, model.device.limits)).demands(Shape{128, 1, 1});
}

TEST_CASE("Integers that a warp adds to one address are summed first, if the compiler can see that") {
  const auto [index, turns_per_warp] =
      GENERATE(table<std::string, double>({{"blockIdx.x", 1}, {"blockIdx.x + threadIdx.x / 512", 32}}));
  const Demands demands = demands_of_source(
      "__global__ void k(int* sums) { atomicAdd(sums + " + index + ", threadIdx.x); }", {"i32[4096]"});
  CHECK(demands.atomic_turns == Approx(turns_per_warp * 4 * 4096).epsilon(0.02));
}

TEST_CASE(
    "Idle blocks expose their dispatch where they come together, and not where they alternate with busy "
    "ones") {
  const auto light_share = [](const std::string& is_busy) {
    return demands_of_source(
               "__global__ void k(float* x) { const int i = blockIdx.x * blockDim.x + threadIdx.x; if (" +
                   is_busy + ") for (int t = 0; t < 64; ++t) x[i] = x[i] * x[i] + t; }",
               {"f32[524288]"})
        .light_share;
  };
  CHECK(light_share("(i & 0x60000) == 0") > 0.5);
  CHECK(light_share("i / 128 % 4 == 0") < 0.2);
}

TEST_CASE("A block lives as long as its slowest warp, however many others idle") {
  const Scratch folder;
  const auto source = folder.write(
      "few.cu",
      "__global__ void k(float* out) { __shared__ float tile[64];\n"
      "if (threadIdx.x < 64) tile[threadIdx.x] = out[blockIdx.x * 64 + threadIdx.x];\n"
      "__syncthreads();\n"
      "if (threadIdx.x < 64) { float sum = 0; for (int i = 0; i < 640; ++i) sum = sum * sum + tile[i % 64];\n"
      "  out[blockIdx.x * 64 + threadIdx.x] = sum; } }");
  KernelJob job = job_of(source, "k", {"f32[8192]"});
  job.rule.grid = {"128"};
  const Model model = load_model("h100");
  const TracedKernel traced(model, load_kernel(job, model.device.limits));
  const Demands full = traced.demands(Shape{64, 1, 1});
  const Demands sparse = traced.demands(Shape{1024, 1, 1});
  CHECK(full.warp[Effort::chain] > 640);
  CHECK(sparse.warp[Effort::chain] == Approx(full.warp[Effort::chain]).epsilon(0.1));
  CHECK(sparse.heaviest_block < 1.2);
}

TEST_CASE("A load of one address by all lanes takes L1 a cycle for each word") {
  const auto [load, words] = GENERATE(table<std::string, double>({
      {"ld.global.f32 %v, [%in];", 1},
      {"ld.global.v2.f32 {%v, %w}, [%in];", 2},
      {"ld.global.v4.f32 {%v, %w, %x, %y}, [%in];", 4},
  }));
  const RequestCounts loads = demands_on("h100", loading(load), 128).loads();
  CHECK(loads.wavefronts / loads.requests == Approx(words));
}

TEST_CASE("No load is issued across a division that calls its slow path") {
  const auto [division, rounds] =
      GENERATE(table<std::string, double>({{"div.rn.f32", 2}, {"div.approx.f32", 1}}));
  const Kernel kernel = loading("mad.wide.u32 %a, %i, 4, %in; ld.global.f32 %v, [%a]; " + division +
                                " %v, 0f3F800000, %v; ld.global.f32 %w, [%a+4]; add.f32 %v, %v, %w;");
  CHECK(demands_on("h100", kernel, 128).warp[Effort::load_rounds] == Approx(rounds));
}

TEST_CASE("Interleaved blocks load once what they all need, and wait for their own loads together") {
  const Model model = load_model("h100");
  const TracedKernel traced(
      model, loading("mad.wide.u32 %a, %i, 4, %in; ld.global.f32 %v, [%a]; ld.global.f32 %w, [%in];"));
  const Config plain = Shape{64, 1, 1};
  const auto coarsened = [&](Coarsening how) {
    return traced.demands(plain.with({how, 0, 4}),
                          {32, {.coarsening = how, .registers = 32, .remaps_blocks = true}});
  };
  const Demands rolled = coarsened(Coarsening::adjacent);
  const Demands unrolled = coarsened(Coarsening::unrolled);
  CHECK(rolled.blocks == 16);
  CHECK(rolled.loads().requests == Approx(2 * 128));
  CHECK(unrolled.loads().requests == Approx(128 + 32));
  CHECK(reworked(rolled, {}).warp[Effort::load_rounds] >= 4);
  CHECK(reworked(unrolled, {}).warp[Effort::load_rounds] < 2);
}

TEST_CASE("A walk of the grid follows the variant's order") {
  const auto [variant, span] = GENERATE(table<Variant, Box>({{{}, {32, 2, 1}},
                                                             {{.order = BlockOrder::exchange_xy}, {4, 16, 1}},
                                                             {{.order = BlockOrder::strips}, {8, 8, 1}},
                                                             {{Coarsening::adjacent, 2, 4}, {16, 1, 4}},
                                                             {{Coarsening::strided, 0, 4}, {8, 8, 1}}}));
  CHECK(BlockWalk({32, 16, 8}, variant, {}).span_of(64) == span);
}

/// A block for each of `rows` rows, whose threads stride along it `passes` times.
Demands row_demands(int rows, int columns, int passes, int threads) {
  const Scratch folder;
  const auto source = folder.write(
      "rows.cu",
      "__global__ void k(const float* in, float* out, int columns, int passes) { float sum = 0;\n"
      "for (int pass = 0; pass < passes; ++pass)\n"
      "  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += in[blockIdx.x * columns + i] * "
      "pass;\n"
      "if (sum == -1) out[0] = sum; }");
  KernelJob job = job_of(source, "k",
                         {"f32[" + std::to_string(rows * columns) + "]", "f32[1]",
                          "i32=" + std::to_string(columns), "i32=" + std::to_string(passes)});
  job.rule.grid = {std::to_string(rows)};
  const Model model = load_model("h100");
  return TracedKernel(model, load_kernel(job, model.device.limits)).demands(Shape{threads, 1, 1});
}

TEST_CASE("A block that is wider than its row still reads all of it") {
  CHECK(row_demands(100000, 20, 1, GENERATE(32, 64, 256)).dram_read_bytes == Approx(8e6).epsilon(0.1));
}

TEST_CASE("A second pass goes to DRAM only if the resident blocks' rows exceed L2") {
  CHECK(row_demands(20000, 2048, 2, 256).dram_read_bytes == Approx(20000 * 2048 * 4.0).epsilon(0.1));
  CHECK(row_demands(2000, 65536, 2, 256).dram_read_bytes == Approx(2 * 2000 * 65536 * 4.0).epsilon(0.1));
}

}  // namespace ubench::test
