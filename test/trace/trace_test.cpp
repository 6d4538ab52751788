#include <fmt/core.h>
#include <algorithm>
#include <numeric>
#include <random>

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/hand_kernel.hpp"
#include "test/support/paths.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/kernel/argument_spec.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/predict/regroup.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

/// A file of test/kernels, and a flag for nvcc.
using Source = std::pair<std::string, std::string>;
const Source kOptimised{"traced.cu", "-lineinfo"};
const Source kDebug{"traced.cu", "-G"};
const Source kIdioms{"idioms.cu", "-O3"};
const Source kCostly{"costly.cu", "-O3"};

const std::string& ptx_of(const Source& source) {
  static std::map<Source, std::string> compiled;
  std::string& ptx = compiled[source];
  if (ptx.empty()) {
    const Scratch scratch;
    const ProcessResult run = run_process({"nvcc", "-ptx", "-arch=compute_90", source.second,
                                           source_dir() / "test/kernels" / source.first, "-o", "out"},
                                          scratch.path());
    INFO(run.err);
    REQUIRE(run.status == 0);
    ptx = read_file(scratch.path() / "out", kMaxPtxBytes);
  }
  return ptx;
}

/// `launch` is a kernel's name, an extent and the arguments. "*" is a large buffer of floats.
Kernel launch_of(const std::string& launch, const Source& source = kOptimised) {
  const std::vector<std::string_view> words = split(launch, " ");
  Kernel kernel{std::string(words[0]), std::string(words[0]), ptx_of(source), parse_extent(words[1])};
  for (const std::string_view word : std::span(words).subspan(2))
    kernel.arguments.push_back(parse_argument(word == "*" ? "f32[1<<30]" : word));
  kernel.resources.registers = 32;
  return kernel;
}

std::string joined(const std::set<Diagnostic>& all) { return join(texts_of(all)); }

const Model& h100() {
  static const Model model = load_model("h100");
  return model;
}

std::vector<Shape> offered_blocks(const Kernel& kernel, std::span<const Shape> shapes) {
  std::vector<Shape> blocks;
  for (const Prediction& prediction : predict(h100(), kernel, shapes)) blocks.push_back(prediction.block);
  return blocks;
}

RequestCounts requests_of(const Kernel& kernel, Shape block, AccessKind kind) {
  return TracedKernel(h100(), kernel).demands(block).of(kind);
}

}  // namespace

TEST_CASE("The trips of loops are forecast as they would run") {
  using Case = std::tuple<std::string, double, double>;  // With the loads of a thread, and the tolerance.
  const auto [launch, loads, tolerance] =
      GENERATE(Case{"counted 4096 * * i32=0 i32=1", 0, 0}, Case{"counted 4096 * * i32=7 i32=1", 7, 1e-9},
               Case{"counted 4096 * * i32=1000000000 i32=3", 333333334, 1e-9},
               Case{"grid_stride 65536 * * u64=1000000000", 1e9 / 65536, 1e-4},
               Case{"nested 4096 * * i32=1001 i32=503", 1001 * 503, 1e-9},
               Case{"up_to_own_index 100000 * * i32=7", 100000.0 / 14, 0.08},
               Case{"triangle 4096 * * i32=2000", 2000 * 1999 / 2, 0.01},
               Case{"search 4096 f32[1000]=ramp(0,1) * i32=999 f32=150", 151, 1e-9},
               Case{"every_fourth 1000000 * *", 0.25, 0.1});
  const Source source = GENERATE(kOptimised, kDebug);
  INFO(launch + " " + source.second);
  const Kernel kernel = launch_of(launch, source);
  const TracedKernel traced(h100(), kernel);
  CHECK(joined(traced.trace().warnings).empty());
  CHECK(traced.demands(Shape{128, 1, 1}).of(AccessKind::load).lanes / static_cast<double>(kernel.extent.x) ==
        Approx(loads).epsilon(tolerance));
}

TEST_CASE("A float that counts ends a loop as a whole number does, and one that grows is run") {
  const auto [launch, loads] = GENERATE(
      table<std::string, double>({{"march 4096 * * f32=0.0000152587890625 f32=1", 65536},
                                  {"march 4096 * * f32=0 f32=1.002", 347},
                                  {"search 4096 f32[100000]=ramp(0,1) * i32=99999 f32=70000", 70001}}));
  CHECK(requests_of(launch_of(launch), {128, 1, 1}, AccessKind::load).lanes == Approx(4096 * loads));
}

TEST_CASE("A gather that skips the faces of a shallow volume is counted from its inside") {
  const Kernel kernel = launch_of("inner_gather 256x256x40 * i32[1<<22]=randint(0,1000000) * i32=256 i32=40");
  const RequestCounts loads = requests_of(kernel, {32, 4, 1}, AccessKind::load);
  CHECK(loads.sectors == Approx(256 * 256 * 38 * (1 + 1.0 / 8)).epsilon(0.03));
}

TEST_CASE("A gather in one triangle of a matrix is counted from that triangle") {
  const Kernel kernel = launch_of("upper_gather 2048x2048 * i32[1<<22]=randint(0,1000000) * i32=2048");
  const RequestCounts loads = requests_of(kernel, {32, 4, 1}, AccessKind::load);
  CHECK(loads.sectors == Approx(2048 * 1024 * (1 + 1.0 / 8)).epsilon(0.05));
}

TEST_CASE("An irregular access in one triangle is counted alike by blocks on its border and inside it") {
  const Kernel kernel = launch_of("lower_heads 256x256x24 * * i32=256 i32=12");
  const auto [block, lanes_a_sector] =
      GENERATE(table<Shape, double>({{{128, 1, 1}, 1}, {{256, 1, 1}, 1}, {{4, 8, 4}, 8}, {{1, 64, 1}, 32}}));
  CHECK(requests_of(kernel, block, AccessKind::load).sectors ==
        Approx(128 * 257 * 24 / lanes_a_sector).epsilon(0.06));
}

TEST_CASE("Lanes that leave a loop at different trips read one word together until then") {
  const Kernel kernel = launch_of("up_to_own_index 100000 * * i32=7");
  const RequestCounts loads = requests_of(kernel, {128, 1, 1}, AccessKind::load);
  CHECK(loads.sectors == Approx(loads.requests).epsilon(0.02));
  CHECK(loads.lanes == Approx(kWarpSize * loads.requests).epsilon(0.02));
}

TEST_CASE("The levels of a binary search are scattered as they would be") {
  const Kernel kernel =
      launch_of("bisect 65536 f32[1<<20]=ramp(0,1) f32[65536]=uniform(0,1048576) * i32=1<<20");
  double sectors = 4;  // Of `wanted`. At each level, 32 lanes draw from twice as many.
  for (int level = 0; level < 20; ++level)
    sectors += std::exp2(level) * (1 - std::pow(1 - std::exp2(-level), 32));
  CHECK(requests_of(kernel, {128, 1, 1}, AccessKind::load).sectors == Approx(2048 * sectors).epsilon(0.15));
}

TEST_CASE("A loop whose counter is in memory is counted once") {
  const Kernel kernel = launch_of("counter_in_memory 4096 * * i32=5000 i32=0", kDebug);
  CHECK(requests_of(kernel, {128, 1, 1}, AccessKind::load).lanes == Approx(4096 * 5000).epsilon(0.01));
  CHECK_THAT(joined(trace_kernel(kernel).warnings), contains("counter in memory"));
}

TEST_CASE("Addresses are followed through calls, memory and the maths library") {
  const Source source = GENERATE(kOptimised, kDebug);
  const auto check = [&](const std::string& launch, double margin, double (*index)(int)) {
    const Stores run(launch_of(launch, source), 100);
    INFO(launch + " " + source.second + ": " + joined(run.warnings));
    CHECK(run.warnings.empty());
    for (int thread = 0; thread < 100; ++thread)
      REQUIRE(static_cast<double>(run.offsets.at(thread).at(0)) / 4 == Approx(index(thread)).margin(margin));
  };
  check("calls 100 *", 0, [](int x) { return x % 2 == 0 ? 100.0 * (x + 1) + 7 : 100.0 * (2 * x + 1) + 17; });
  check("tables 100 * i32=5", 0, [](int x) { return std::pow(x % 4, 2) + x + x % 5; });
  check("either 100 i32[100]=1 i32[100]=2 i32[100]=3 *", 0, [](int x) { return 1.0 + x % 3; });
  check("halves 100 f16[100]=ramp(0,1) *", 0, [](int x) { return std::floor(2.5 * x); });
  // From 105,615 on, sinf reduces its argument on a slow path, with a table and local memory.
  check("maths 100 f32[100]=ramp(1,4000) *", 1.5, [](int thread) {
    const double x = 1 + 4000.0 * thread;
    return 1000 * (2 + std::sin(x) + std::pow(x, 0.01) + std::exp(-x) + std::cos(x));
  });
}

TEST_CASE("Linear accesses make the requests that geometry counts, at any shape and extent") {
  const Extent extent =
      parse_extent(GENERATE("1", "7", "100003", "3x50021", "2x2", "509x127", "1x1x9001", "67x37x11"));
  const Index stride = GENERATE(Index{1, 515, 70001}, Index{131, 1, 0}, Index{-2, 0, 3});
  Kernel kernel = launch_of("strided " + to_string(extent) + " * *");
  for (const std::int64_t number :
       {extent.x, extent.y, extent.z, stride[0], stride[1], stride[2], std::int64_t{300001}})
    kernel.arguments.push_back(value(static_cast<int>(number)));
  const TracedKernel traced(h100(), kernel);
  const std::vector<Shape> shapes = split_by_legality(h100().device.limits, kernel.resources, extent,
                                                      all_shapes(h100().device.limits, extent.rank))
                                        .legal;
  std::mt19937 random(1);
  for (int draw = 0; draw < 25; ++draw) {
    const Shape block = shapes[random() % shapes.size()];
    CAPTURE(to_string(extent), to_string(block), stride);
    const Traffic exact =
        launch_traffic(extent, block, {1200004, {4 * stride[0], 4 * stride[1], 4 * stride[2]}});
    const RequestCounts counts = traced.demands(block).of(AccessKind::load);
    CHECK(counts.requests == Approx(exact.requests).epsilon(0.01));
    CHECK(counts.sectors == Approx(exact.sectors).epsilon(0.01));
    CHECK(counts.lines == Approx(exact.lines).epsilon(0.01));
  }
}

TEST_CASE("Vector, uncached and atomic accesses are told apart") {
  const Kernel vectors = launch_of("vectors 3200 * f64[3200] *");
  CHECK(requests_of(vectors, {64, 1, 1}, AccessKind::uncached_load).sectors == Approx(800));
  CHECK(requests_of(vectors, {64, 1, 1}, AccessKind::load).sectors == Approx(1600));
  CHECK(requests_of(vectors, {64, 1, 1}, AccessKind::store).sectors == Approx(800));

  const Kernel histogram = launch_of("histogram 320000 i32[320000]=randint(0,800) i32[800] i32[1]");
  const TracedKernel traced(h100(), histogram);
  // 32 draws from 100 sectors, and the total's one.
  CHECK(traced.demands(Shape{64, 1, 1}).of(AccessKind::atomic).sectors ==
        Approx(10000 * (101 - 100 * std::pow(0.99, 32))).epsilon(0.03));
  CHECK_THAT(joined(traced.trace().notes), contains("argument 1, which holds random values from 0 to 800"));
}

TEST_CASE("Counts that atomics made in shared memory are not taken for zeros") {
  const Kernel kernel = launch_of("private_histogram 6400 i32[6400]=randint(0,64) i32[64]");
  CHECK(requests_of(kernel, {64, 1, 1}, AccessKind::atomic).lanes == Approx(6400));
}

TEST_CASE("Shared memory's bank conflicts, barriers and shuffles are counted") {
  const int stride = GENERATE(1, 2, 32, 33);
  const Kernel kernel = launch_of("banks 65536 * i32=" + std::to_string(stride));
  const Work warp = TracedKernel(h100(), kernel).demands(Shape{96, 1, 1}).warp;
  CHECK(warp[Effort::barriers] == Approx(1));
  CHECK(warp[Effort::shared_wavefronts] == Approx(std::gcd(stride, 32) + 2));
}

TEST_CASE("Addresses that depend on the block's shape are traced at each shape") {
  CHECK(trace_kernel(launch_of("grid_stride 65536 * * u64=1000003")).blocks.empty());
  const Kernel kernel = launch_of("by_thread_index 65536 *");
  const TracedKernel traced(h100(), kernel);
  CHECK_FALSE(traced.trace().blocks.empty());
  CHECK(traced.demands(Shape{64, 1, 1}).of(AccessKind::store).sectors == Approx(65536));
}

TEST_CASE("Just the blocks that overrun a static tile are refused") {
  const Kernel kernel = launch_of("tile_of_24 960x960 * i32=960");
  const std::vector<Shape> shapes{{1, 1, 1},  {16, 16, 1}, {24, 24, 1}, {25, 24, 1},
                                  {8, 25, 1}, {32, 32, 1}, {1024, 1, 1}};
  CHECK(offered_blocks(kernel, shapes) == std::vector(shapes.begin(), shapes.begin() + 3));
}

TEST_CASE("An axis that is indexed by block alone allows no second thread") {
  const Kernel kernel = launch_of("by_plane 1024x1024x3 * i32=1024");
  const Recommendation result = recommend(h100(), kernel, {{{32, 4, 1}, {32, 4, 3}}});
  CHECK(result.ranking.size() == 1);
  CHECK_THAT(to_string(result.refused.at(0).reason), contains("several of its threads store to one element"));
  CHECK(trace_kernel(kernel).blocks.empty());
}

TEST_CASE("A shuffle among all 32 lanes allows only whole warps") {
  const std::vector<Shape> shapes{{96, 1, 1}, {100, 1, 1}};
  const Kernel whole = launch_of("row_in_a_warp 153600 * * i32=1000", kIdioms);
  CHECK(offered_blocks(whole, shapes) == std::vector{shapes[0]});
}

TEST_CASE("A sum for each block is another result at another block") {
  const std::vector<Shape> shapes{{256, 1, 1}, {1024, 1, 1}, {128, 1, 1}, {384, 1, 1}};
  const Kernel kernel = launch_of("block_sums 65536 * *", GENERATE(kOptimised, kDebug));
  CHECK(offered_blocks(kernel, shapes) == std::vector{shapes[0]});
}

TEST_CASE("Threads past the extent may add nothing to a sum, whatever the buffer has room for") {
  const std::vector<Shape> shapes{{256, 1, 1}, {384, 1, 1}};
  const auto legal = [&](int elements) {
    const Kernel kernel =
        hand_kernel("mad.wide.u32 %a, %i, 4, %in; ld.global.f32 %v, [%a]; red.global.add.f32 [%out], %v;",
                    buffer<float>(elements));
    return offered_blocks(kernel, shapes);
  };
  CHECK(legal(4096) == std::vector{shapes[0]});
  CHECK(legal(11 * 384) == std::vector{shapes[0]});
}

TEST_CASE("A lone thread is not told to coalesce with its neighbours") {
  const Recommendation result = recommend(h100(), launch_of("counted 1 * * i32=1000000 i32=16"));
  CHECK(result.best().limiter == "latency");
  CHECK_THAT(join(result.advice), !contains("coalesce") && contains("too few threads"));
}

TEST_CASE("What cannot be followed is said") {
  using Case = std::pair<std::string, std::string>;
  const auto [launch, doubt] = GENERATE(
      Case{"spin 4096 i32[1]=0", "had not ended"},
      Case{"chase 4096 i32[4096]=randint(0,4096) *", "had not ended"},
      Case{"search 4096 * * i32=1000000000 f32=2", "may end on its data"},
      Case{"recursive 4096 * i32=40", "fibonacci"}, Case{"indirect 4096 * u64=8", "is not followed"},
      Case{"textured 4096 * u64=1", "tex instructions"}, Case{"tensor 4096 * i32=1", "mma instructions"},
      Case{"through_pointers 4096 u64[4096]", "outside every argument"}, Case{"by_ballot 4096 *", "vote"},
      Case{"by_shuffle 4096 *", "shfl"}, Case{"serial_sum 65536 * * i32=65536", "the first thread"},
      Case{"reread 4096 i32[4096] *", "has stored to it"}, Case{"by_clock 4096 *", "%clock"},
      Case{"checked 4096 * * f32=0.5", "vprintf"});
  INFO(launch);
  const Recommendation result = recommend(h100(), launch_of(launch));
  CHECK_THAT(join(result.doubts), contains(doubt));
  CHECK(result.best().time_us > 0);
  CHECK(std::isfinite(result.ranking.back().time_us));
}

TEST_CASE("A printf or an assert that never runs raises no warning") {
  CHECK(joined(trace_kernel(launch_of("checked 4096 * * f32=2")).warnings).empty());
}

TEST_CASE("Well-known idioms are followed, and their loads counted") {
  using Case = std::tuple<std::string, Shape, double>;  // With the loads of a thread at that shape.
  const auto [launch, block, loads] = GENERATE(
      Case{"matmul 2048x2048 * * * i32=2048", {16, 8, 1}, 64 * 6},
      Case{"transpose 4096x4096 * * i32=4096", {32, 8, 1}, 1}, Case{"tree_sum 16777216 * *", {256, 1, 1}, 1},
      Case{"cub_sum 16777216 * *", {256, 1, 1}, 1}, Case{"group_sum 16777216 * *", {256, 1, 1}, 1},
      Case{"flattened 11075584 * * i32=11075584 i32=416 i32=416", {512, 1, 1}, 9},
      Case{"four_each 1048576 * *", {96, 1, 1}, 4},
      Case{"row_in_a_warp 262144 * * i32=1000", {64, 1, 1}, 1000.0 / 32},
      Case{"many_powers 1000000 * *", {256, 1, 1}, 1},
      Case{"volume_tile 256x256x256 * * i32=256", {8, 8, 8}, 1000.0 / 512});
  const Kernel kernel = launch_of(launch, kIdioms);
  const TracedKernel traced(h100(), kernel);
  INFO(launch + ": " + joined(traced.trace().warnings));
  CHECK(traced.trace().warnings.empty());
  CHECK(traced.demands(block).of(AccessKind::load).lanes / static_cast<double>(kernel.extent.size()) ==
        Approx(loads).epsilon(0.02));
}

TEST_CASE("Every shape has a finite time at extents up to the largest") {
  const std::string extent =
      GENERATE("1", "1x1x1", "1099511627776", "1048576x1048576", "16384x8192x8192", "1x1x4000000");
  const std::string launch =
      GENERATE("strided # * * i32=99999999 i32=99999999 i32=99999999 i32=1 i32=70001 i32=-9 i32=0",
               "histogram # i32[1<<40]=randint(0,800) i32[800] i32[1]", "banks # * i32=1");
  const Kernel kernel = launch_of(replaced(launch, "#", extent));
  INFO(kernel.name + " " + extent);
  std::vector<Shape> shapes = all_shapes(h100().device.limits, kernel.extent.rank);
  std::erase_if(shapes, [](Shape block) { return (block.x + block.y + block.z) % 9 != 0; });
  Model roomy = h100();
  roomy.device.limits.max_grid = {kMaxExtentSize, kMaxExtentSize, kMaxExtentSize};
  const std::vector<Prediction> predictions = TracedKernel(roomy, kernel).predict(configs_of(shapes));
  CHECK(predictions.size() == shapes.size());
  CHECK(std::ranges::all_of(
      predictions, [](const Prediction& one) { return one.time_us > 0 && std::isfinite(one.time_us); }));
}

TEST_CASE("Lanes that read different words of constant memory take turns, and ask nothing of L1") {
  const TracedKernel apart(h100(), launch_of("lookup 4194304 * i32=31", kCostly));
  const Demands demands = apart.demands(Shape{256});
  CHECK(demands.constant_words == Approx(8 * 4194304));
  CHECK(demands.loads().requests == 0);
  CHECK(apart.time(demands).limiter() == Limiter::constant);
  CHECK(
      TracedKernel(h100(), launch_of("lookup 4194304 * i32=0", kCostly)).demands(Shape{256}).constant_words ==
      0);
}

TEST_CASE("Floating-point atomics on one word take the 1.76 ns each that an H100 was measured at") {
  const TracedKernel traced(h100(), launch_of("float_total 1048576 * *", kCostly));
  CHECK(traced.time_us(Shape{256}) == Approx(1048576 * 1.76e-3).epsilon(0.1));
}

TEST_CASE("A periodic choice of threads is sampled at its true share, whatever the extent") {
  const int side = GENERATE(256, 1024, 2048, 4096, 3008);
  const auto [kernel, share] = GENERATE(std::pair("red_squares", 0.5), std::pair("tile_corners", 1.0 / 256));
  const std::string launch = fmt::format("{0} {1}x{1} * i32={1}", kernel, side);
  INFO(launch);
  CHECK(requests_of(launch_of(launch, kCostly), {16, 16}, AccessKind::store).lanes ==
        Approx(share * side * side).epsilon(0.02));
}

TEST_CASE(
    "A warp waits for DRAM once a burst on aligned rows, and on every trip where lanes are out of step") {
  const auto dram_rounds = [](int pitch) {
    const Demands demands =
        TracedKernel(h100(), launch_of(fmt::format("rows 16384 * * i32={} i32=4096 i32=0", pitch), kCostly))
            .demands(Shape{32});
    return demands.far_rounds * demands.dram_round_share;
  };
  CHECK(dram_rounds(4096) == Approx(4096 / 16).epsilon(0.05));
  CHECK(dram_rounds(4097) == Approx(4096).epsilon(0.05));
}

TEST_CASE("A triangle of one wave takes as long as its longest row") {
  const auto time_us = [](const std::string& lengths) {
    const TracedKernel traced(h100(), launch_of("rows 1024 * * i32=1024 " + lengths, kCostly));
    return traced.time_us(Shape{32});
  };
  CHECK(time_us("i32=0 i32=1") == Approx(time_us("i32=1023 i32=0")).epsilon(0.25));
}

TEST_CASE("A division of zeros takes its slow path, unless the zeros only stand in for shared memory") {
  const auto instructions = [](const std::string& kernel, const std::string& fill) {
    return TracedKernel(h100(), launch_of(kernel + " 65536 f64[65536]" + fill + " f64[65536] f64=3", kCostly))
        .demands(Shape{256})
        .warp[Effort::issue];
  };
  CHECK(instructions("quotient", "=0") > instructions("quotient", "") + 40);
  CHECK(instructions("shared_quotient", "=0") == instructions("shared_quotient", ""));
  CHECK(instructions("shared_quotient", "") < instructions("quotient", "=0"));
}

}  // namespace ubench::test
