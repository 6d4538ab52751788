// What `recommend` offers for kernels whose grid does not simply follow the block, or that some blocks get
// wrong.

#include "test/support/offers.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test::offers {
namespace {

bool is_two_power(int number) { return (number & (number - 1)) == 0; }
std::int64_t cdiv(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// clang-format off
const std::vector<Case>& cases() {
  static const std::vector<Case> all{
    {"cases/launches.cu literal_block f32[X*Y] f32[X*Y]=1 u32=X u32=Y --extent 4096x4096 --reference 16x16", 1,
     [](const Offer& o) { return o.x == 16 && o.y == 16; }},
    {"cases/launches.cu literal_block f32[X*Y] f32[X*Y] u32=X u32=Y --extent 512x512", 1,
     [](const Offer& o) { return o.x == 16 && o.y == 16; }},
    {"cases/launches.cu block_per_row f32[16384*1024] f32[16384*1024] i32=1024 --extent 4194304 --reference 256", 32,
     [](const Offer& o) { return o.columns == 16384; }},
    {"cases/launches.cu block_per_row_sum f32[16384] f32[16384*1024] i32=1024 --reference-grid 16384 --reference 256", 32,
     [](const Offer& o) { return o.columns == 16384; }},
    {"cases/launches.cu warp_per_row f32[8192*768] f32[8192*768] i32=8192 i32=768 --extent 32768x8 --reference 32x8", 6,
     [](const Offer& o) { return o.x == 32 && o.columns == cdiv(8192, o.y) && o.rows == 1; }},
    {"cases/launches.cu crossed_axes f32[2048*4096] f32[4096] i32=4096 --extent 2097152x4 --reference 1024x1", 1024,
     [](const Offer& o) { return o.y == 1 && o.columns == 2048 && o.rows == cdiv(4096, o.x); }},
    {"cases/launches.cu grid_stride f32[50000000] f32[50000000] i32=50000000 --extent 2097152 --reference 512 --reference-grid 4096", 1100,
     [](const Offer& o) { return o.columns <= cdiv(50000000, o.x); }},
    {"cases/launches.cu grid_stride f32[50000000] f32[50000000] i32=50000000 --extent 2097152", 1024,
     [](const Offer& o) { return o.columns == cdiv(2097152, o.x); }},
    {"cases/launches.cu grid_stride f32[X] f32[X] i32=X --extent 50000000 --reference 512 --grid min(cdiv(X,x),waves*sms) --shapes 128,512", 14,
     [](const Offer& o) { return o.columns % 132 == 0; }},
    {"cases/launches.cu one_block f32[1] f32[200000] i32=200000 --extent 256 --reference 256", 32,
     [](const Offer& o) { return o.columns == 1; }},
    {"cases/launches.cu tile_per_warp f64[1024*1024] i32=1024 --extent 4096x128 --reference 128x4", 21,
     [](const Offer& o) { return o.x % 32 == 0; }},
    {"cases/launches.cu odd_reduction f32[1000] f32[X] --extent 63000 --reference 63 --shared-bytes-per-thread 4", 1,
     [](const Offer& o) { return o.x == 63; }},
    {"cases/launches.cu odd_reduction f32[cdiv(X,threads)] f32[X] --extent 63000 --reference 63 --shared-bytes 4*threads", 4,
     [](const Offer& o) { return 63000 % o.x == 0 && o.shared_bytes == std::int64_t{4} * o.x; }},
    {"cases/launches.cu traps f32[X] f32[X] i32=X --extent 16777216", 1, [](const Offer& o) { return o.x == 256; }},
    {"cases/launches.cu fixed_tree f32[1] f32[X] i32=X --extent 16777216", 1, [](const Offer& o) { return o.x == 1024; }},
    {"cases/launches.cu swap_pairs f32[X] f32[X] --extent 1048576 --shared-bytes 256 --reference 64", 1,
     [](const Offer& o) { return o.x <= 64 && o.x > 1 && is_two_power(o.x); }},
    {"cases/launches.cu clustered f32[X*Y] f32[X*Y] i32=X i32=Y --extent 4096x4096", 1000,
     [](const Offer& o) { return o.columns % 2 == 0 && o.rows % 2 == 0; }},
    {"cases/launches.cu all_nan f32[X] f32[X+1024] i32=X --extent 8388608 --reference 256", 6,
     [](const Offer& o) { return is_two_power(o.x); }},
    {"rules.cu several_items f32[1000000] f32[1000000] i32=1000000 --reference-grid 977 --reference 256", 16,
     [](const Offer& o) { return o.columns == cdiv(250000, o.x); }},
    {"rules.cu batched f32[30*50000] f32[30*50000] i32=50000 --reference-grid 196x30 --reference 256", 1024,
     [](const Offer& o) { return o.y == 1 && o.columns == cdiv(50000, o.x) && o.rows == 30; }},
    {"rules.cu flat_block f32[1000000] i32=1000000 --reference-grid 3907 --reference 32x8", 7262,
     [](const Offer& o) { return o.columns == cdiv(1000000, std::int64_t{o.x} * o.y) && o.rows == 1; }},
    {"rules.cu folded_tiles f32[1000*700] i32=1000 i32=700 --reference-grid 2772 --reference 16x16", 7000,
     [](const Offer& o) { return o.columns == cdiv(1000, o.x) * cdiv(700, o.y) && o.rows == 1; }},
    {"rules.cu with_halo f32[100000] f32[100002] i32=100000 --reference-grid 1613 --reference 64 --shared-bytes 4*x", 1,
     [](const Offer& o) { return o.columns == cdiv(100002, o.x - 2); }},
    {"rules.cu told_its_block f32[100000] i32=100000 i32=threads --reference-grid 391 --reference 256", 1024,
     [](const Offer& o) { return o.columns == cdiv(100000, o.x); }},
    {"rules.cu block_sum<{threads}> f32[cdiv(X,threads)] f32[X] i32=X --extent 100000 --reference 256 --shapes 64,96,256,512", 3,
     [](const Offer& o) { return is_two_power(o.x); }},
    {"rules.cu row_maximum f32[64] f32[64*2000]=1 i32=2000 --reference-grid 64 --reference 256", 1,
     [](const Offer& o) { return is_two_power(o.x); }},
    {"rules.cu row_maximum f32[64] f32[64*2000] i32=2000 --reference-grid 64 --reference 256", 1,
     [](const Offer& o) { return is_two_power(o.x); }},
    {"rules.cu reversed_row f32[32*500] f32[32*500] --reference-grid 500 --reference 32", 1, [](const Offer& o) { return o.x <= 32; }},
    {"rules.cu counted_barrier f32[X] i32=X --extent 65536 --reference 128", 1, [](const Offer& o) { return cdiv(o.x, 32) % 4 == 0; }},
    {"rules.cu two_arrays f32[X] f32[X] --extent 65536 --reference 64", 3, [](const Offer& o) { return o.x <= 128; }},
    {"rules.cu staged_copy f32[X] f32[X] --extent 65536 --reference 64", 1, [](const Offer& o) { return o.x <= 256; }},
    {"rules.cu clear_two f32[4000000] f32[200000] i32=4000000 i32=200000 --reference-grid 1024 --reference 256", 1024,
     [](const Offer& o) { return o.columns * o.x >= 200000; }},
    {"rules.cu ragged_rows f32[256000] f32[256000] i32[1000]=randint(1,30) --reference-grid 1000 --reference 256", 1,
     [](const Offer& o) { return o.x >= 256; }},
    {"rules.cu looped_rows f32[1000] f32[300000] i32[1001]=ramp(0,300) --reference-grid 1000 --reference 256", 1,
     [](const Offer& o) { return o.columns == 1000; }},
    {"rules.cu byte_histogram u32[256] u8[X] i32=X --extent 1000000", 1, [](const Offer& o) { return o.x >= 256; }},
    {"rules.cu byte_histogram u32[256] u8[X]=randint(0,256) i32=X --extent 1000000", 20, [](const Offer& o) { return o.x >= 256; }},
    {"rules.cu any_over<false> i32[100] f32[100000] i32=1000 --reference-grid 100 --reference 256", 1,
     [](const Offer& o) { return is_two_power(o.x) || o.x >= 1000; }},
    {"rules.cu any_over<true> i32[100] f32[100000] i32=1000 --reference-grid 100 --reference 256", 1,
     [](const Offer& o) { return is_two_power(o.x) || o.x >= 1000; }},
    {"rules.cu diagonal f32[X*Y] i32=X --extent 1024x1024 --reference 16x16", 66,
     [](const Offer& o) { return 1024 % o.x == 0 || 1024 % o.y == 0; }},
    {"rules.cu one_special_block f32[1000000] f32[200] i32=1000 --reference-grid 1000 --reference 256", 1,
     [](const Offer& o) { return o.x >= 200; }},
    {"rules.cu sized_by_grid f32[768*768] f32[768*768] --reference 1x256 --reference-grid 768x3", 80,
     [](const Offer& o) { return o.x * o.columns == 768 && o.y * o.rows == 768; }},
    {"rules.cu equal_runs f32[40960] i32=40960 --extent 4096 --reference 64 --grid cdiv(X,x)", 11,
     [](const Offer& o) { return o.columns == cdiv(4096, o.x); }},
    {"rules.cu flagged f32[X] i32[X] --extent 65536 --reference 64", 1, [](const Offer& o) { return o.x == 64; }}};
  return all;
}
// clang-format on

TEST_CASE("Every launch that is offered is right, and those that can be proved are offered") {
  for (const Case& one : cases()) {
    INFO(one.line);
    CHECK(check_offers(answer(one.line), one.is_right) >= one.fewest);
  }
}

TEST_CASE("No launch that is proved is wrong on the GPU", "[gpu]") {
  for (const Case& one : cases()) {
    INFO(one.line);
    const Json found = parsed(
        command("tune", one.line + " --verify all --exhaustive --json" +
                            (one.line.find("--shapes") == std::string::npos ? " --shapes spread" : "")));
    CHECK(found["refuted_shapes"] == 0);
    CHECK_FALSE(found["reason"].is_null());
  }
}

TEST_CASE("An output that proves little is said to", "[gpu]") {
  const Json nan = parsed(command(
      "tune", "cases/launches.cu all_nan f32[X] f32[X+1024] i32=X --extent 8388608 --reference 256 --json"));
  CHECK_THAT(nan["warnings"].dump(), contains("is NaN, which verifies nothing"));
  check_offers(nan, [](const Offer& o) { return is_two_power(o.x); });
  CHECK_THAT(command("tune", "rules.cu flat_block f32[X] i32=X --extent 65536").out,
             contains("one value throughout argument 1"));
}

TEST_CASE("Each value of a parameter runs its own code", "[gpu]") {
  const Json found = parsed(command(
      "tune",
      "rules.cu several_items f32[4000000] f32[4000000] i32=4000000 --reference-grid 3907 --reference 256 "
      "--param ITEMS=4,1,8 --shapes 128,256 --verify all --json"));
  CHECK(found["verified_shapes"] == 6);
}

TEST_CASE("If only the user's block is right, the answer says so, with the reason") {
  const std::string text = recommendation(cases().front().line).out;
  CHECK(text.starts_with("Best: 16x16"));
  CHECK(text.find("Only the block 16x16 is known to be right. At ") < text.find("\n\n"));
  CHECK_THAT(text, contains("skips work") && contains("Keep it"));
}

TEST_CASE("A block that is taken to be right is named with the answer, unless the code needs none") {
  const std::string text =
      recommendation("cases/launches.cu fixed_tree f32[1] f32[X] i32=X --extent 65536").out;
  CHECK(text.find("The block 1024 was taken to be right") < text.find("\n\n"));
  CHECK(answer("cases/costs.cu copy f32[X] f32[X] i32=X --extent 65536")["findings"].empty());
}

TEST_CASE("A wrong block is told from one that cannot be launched") {
  const Json found = answer(
      "rules.cu two_arrays f32[X] f32[X] --extent 65536 --reference 64 --block 32 --block 256 --block 2048");
  CHECK(found["ranking"].size() == 1);
  CHECK(found["unlaunchable"].at(0)["block"][0] == 2048);
  CHECK(found["not_offered"].at(0)["verdict"] == "wrong results");
  CHECK_THAT(found["not_offered"].at(0)["reason"].get<std::string>(), contains("outside the shared array a"));
}

TEST_CASE("A launch that the trace cannot settle is never the answer, and is worth a tune") {
  const Json found =
      answer("rules.cu compacted i32[X+1024] i32[1] i32[X] i32=X --extent 4000000 --reference 32");
  CHECK(found["ranking"].size() == 1);
  CHECK(found["best"]["block"][0] == 32);
  CHECK(found["worth_tuning"].at(0)["time_us"] < found["best"]["time_us"]);
}

TEST_CASE("Warnings about the job stand right under the launch") {
  const auto [line, warning] = GENERATE(table<std::string, std::string>({
      {"cases/costs.cu copy f32[X] f32[4096] i32=X --extent 16777216", "reads outside argument 2"},
      {"cases/costs.cu copy f32[4096] f32[X] i32=X --extent 16777216", "writes outside argument 1"},
      {"cases/arguments.cu rows_of f32[64*100] i32=100 --extent 64", "indexes along y"},
      {"cases/arguments.cu constant_trips f32[X] f32[X] i32=X --extent 640", "hold their static"},
  }));
  const std::string text = recommendation(line).out;
  INFO(text);
  CHECK(text.starts_with("Best:"));
  CHECK(text.find(warning) < text.find("\n\n"));
}

TEST_CASE("Rounding, clamping and permuting modifiers are followed") {
  const std::string kernel = GENERATE("rounded_down", "clamped", "saturated", "permuted");
  const Json found = answer("cases/costs.cu " + kernel + " f32[X] f32[X] i32=X --extent 1048576");
  CHECK(found["confidence"] == "normal");
  CHECK(found["best"]["store_transactions_per_request"] == 4);
}

Json best_cost(const std::string& line, const std::string& model = "h100") {
  return parsed(command("recommend --json --shapes 256 --variants none --model " + model,
                        "cases/costs.cu " + line))["best"];
}

TEST_CASE("A load that waits for that of the trip before costs its latency in every trip") {
  const double time_us =
      best_cost("chase f32[X] i32[X]=randint(0,4096) i32=X i32=1000 --extent 4096")["time_us"];
  CHECK(time_us > 100);  // L2 takes 0.14 µs.
}

TEST_CASE("A branch that is never taken does not make a kernel faster") {
  const std::string arguments = " f32[X] f32[X] i32=X --extent 16777216";
  CHECK(best_cost("copy_after_branches" + arguments)["time_us"] >= best_cost("copy" + arguments)["time_us"]);
}

TEST_CASE("A 128-bit load and store move 16 bytes a thread") {
  const Json best = best_cost("copy_b128 f32[4*X] f32[4*X] i32=X --extent 1048576");
  CHECK(best["load_transactions_per_request"] == 16);
  CHECK(best["store_transactions_per_request"] == 16);
}

TEST_CASE("With 64 FP32 lanes and 64 integer lanes, the two pipes overlap") {
  const double time_us = best_cost("two_pipes u32[X] u32[X] i32=X --extent 16777216", "a100")["time_us"];
  const double one_pipe_us = 16777216.0 * 256 / 64 / 108 / 1410;
  CHECK(time_us > one_pipe_us);
  CHECK(time_us < 1.5 * one_pipe_us);
}

TEST_CASE("A symbol sets the trips that are traced") {
  const std::string line =
      "cases/arguments.cu constant_trips f32[X*64] f32[X*64] i32=X --extent 1000000 --symbol planes=i32=";
  CHECK(answer(line + "64")["best"]["time_us"].get<double>() >
        10 * answer(line + "1")["best"]["time_us"].get<double>());
}

TEST_CASE("A parameter that is a macro is searched with the block, and the grid follows it") {
  const Json found = answer(
      "rules.cu several_items f32[1000000] f32[1000000] i32=1000000 --reference-grid 977 --reference 256 "
      "--param ITEMS=4,1,8 --shapes 128,256");
  REQUIRE(found["ranking"].size() == 6);
  for (const Json& launch : found["ranking"])
    CHECK(launch["grid"][0] ==
          cdiv(1000000, launch["block"][0].get<std::int64_t>() * launch["parameters"]["ITEMS"].get<int>()));
  CHECK(found["define"] == Json{fmt::format("ITEMS={}", found["best"]["parameters"]["ITEMS"].get<int>())});
}

TEST_CASE("A stated rule is held to the reference too") {
  const std::string line =
      "cases/costs.cu copy f32[X] f32[X] i32=X --extent 1000000 --reference 256 --reference-grid 3907 "
      "--grid ";
  CHECK(answer(line + "cdiv(X,x)+1")["ranking"].size() >= 1024);
  check_offers(answer(line + "X/x"), [](const Offer& o) { return o.columns * o.x >= 1000000; });
}

TEST_CASE("Among ties the user's own block is kept, and else a round one") {
  const std::string line = "cases/costs.cu copy f32[X] f32[X] i32=X --extent 16777216";
  const Json free = answer(line);
  CHECK(free["best"]["block"][0].get<int>() % 32 == 0);
  const int odd = free["ties"].back()[0];
  const Json own = answer(line + " --reference " + std::to_string(odd));
  CHECK(own["best"]["block"][0] == odd);
  CHECK(own["keep_reference"] == true);
}

TEST_CASE("The header carries the rule, and refuses at a size for which the shipped grid is not known") {
  const Scratch folder;
  const ProcessResult header = recommendation(
      "rules.cu with_halo f32[100000] f32[100002] i32=100000 --reference-grid 1613 --reference 64 "
      "--shared-bytes 4*x --emit header --namespace halo");
  folder.write("halo.hpp", header.out);
  folder.write("main.cpp",
               "#include \"halo.hpp\"\nint main() { auto b = halo::block_for(nullptr, 100000);\n"
               "return halo::block_for(nullptr, 500000).x != 0 || "
               "halo::grid_for(b, 100000).x != (100000 + b.x - 3) / (b.x - 2) || "
               "halo::shared_bytes_for(b) != 4 * b.x; }");
  const ProcessResult built =
      run_process({"c++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "main.cpp"}, folder.path());
  INFO(header.err << built.err);
  REQUIRE(built.status == 0);
  CHECK(run_process({(folder.path() / "a.out").string()}).status == 0);
}

TEST_CASE("A launch that is stated badly gets an error that names the cause") {
  const auto [flags, cause] = GENERATE(table<std::string, std::string>({
      {"--reference-grid 4", "needs --reference"},
      {"--reference 4", "--extent is missing"},
      {"--extent 64 --grid cdiv(X,rows)", "'rows' is not a whole number"},
      {"--extent 64 --grid 1,2,3,4", "at most three axes"},
      {"--extent 64 --shared-bytes 4*", "--shared-bytes"},
      {"--extent 64 --param threads=1,2", "already has a meaning"},
      {"--extent 64 --param K", "NAME=V1,V2"},
      {"--extent 64 --param K=1,two", "--param K"},
      {"--extent 64 --reference 64", "it traps"},
  }));
  const ProcessResult result = recommendation("cases/launches.cu traps f32[64] f32[64] i32=64 " + flags);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(cause));
}

TEST_CASE("An index made with __umul24 follows the block") {
  const Scratch folder;
  const auto source = folder.write("k.cu",
                                   "__global__ void k(float* out, int n) {\n"
                                   "  const int i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x;\n"
                                   "  if (i < n) out[i] = i; }");
  const Json found =
      answer(source.string() + " k f32[100000] i32=100000 --reference-grid 391 --reference 256");
  CHECK(check_offers(found, [](const Offer& o) { return o.columns == cdiv(100000, o.x); }) >= 32);
}

TEST_CASE("A race in the reference gets a warning, even where every block does the same") {
  const Scratch folder;
  const auto source = folder.write("k.cu",
                                   "__global__ void k(float* out, int n) {\n"
                                   "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                                   "  if (i < n) out[i % 8] += i; }");
  CHECK_THAT(answer(source.string() + " k f32[8] i32=X --extent 4096 --reference 256")["warnings"].dump(),
             contains("race"));
}

TEST_CASE("A kernel with a grid-wide barrier keeps its block, and gets a cooperative launch") {
  const Scratch folder;
  const auto source = folder.write("k.cu",
                                   "#include <cooperative_groups.h>\n"
                                   "__global__ void k(float* out) {\n"
                                   "  out[blockIdx.x * blockDim.x + threadIdx.x] = 1;\n"
                                   "  cooperative_groups::this_grid().sync(); }");
  const Json found = answer(source.string() + " k f32[8192] --reference-grid 32 --reference 256");
  CHECK(found["launch"] == "cudaLaunchCooperativeKernel((void*)k, 32, 256, arguments, 0);");
  CHECK_THAT(found["findings"].dump(), contains("a grid-wide barrier"));
}

TEST_CASE("A job's block macros may be one text, as on the command line") {
  const Scratch folder;
  folder.write("k.cu",
               "__global__ void k(float* out) { out[(blockIdx.y * BY + threadIdx.y) * 64 + blockIdx.x * BX + "
               "threadIdx.x] = 1; }");
  folder.write(
      "k.json",
      R"({"source": "k.cu", "extent": [64, 64], "args": ["f32[4096]"], "block_macros": "BX,BY", "shapes": "32x2"})");
  CHECK(parsed(run_line("recommend --model h100 k.json --json", folder.path()))["define"] ==
        Json{"BX=32", "BY=2"});
}

}  // namespace
}  // namespace ubench::test::offers
