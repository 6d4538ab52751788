#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "geometry/legality.hpp"
#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/ubench.hpp"

namespace ubench::test {
namespace {

/// The H100's limits with the rates that a fit starts from, so that a new recording changes nothing here.
Model plain_model() {
  Model model = load_model("h100");
  model.predictor->rates = {};
  model.predictor->fit = {40, 0.1, 0.3};
  model.predictor->evidence.reset();
  model.probes.resize(1);
  model.probes[0].id = "column_major:store=1";
  model.probes[0].resources = {.registers = 16};
  return model;
}

Model small_model(const std::string& name = "Small") {
  Model model = plain_model();
  model = {.provenance = Provenance::estimated, .device = model.device, .predictor = model.predictor};
  model.predictor->fit.reset();
  model.device.name = name;
  model.device.limits.max_threads_per_block = 64;
  model.device.limits.max_block = {64, 64, 64};
  return model;
}

Shape block_of(const Json& entry) {
  return {entry.at("block")[0], entry.at("block")[1], entry.at("block")[2]};
}

/// A folder that holds the models big.json and small.json, and the example's transpose.json.
struct Desk {
  Desk() {
    save_model(plain_model(), scratch.path() / "big.json");
    save_model(small_model(), scratch.path() / "small.json");
    for (const char* file : {"transpose.cu", "transpose.json"})
      copy(source_dir() / "docs/examples/recommend" / file, scratch.path());
  }

  ProcessResult attempt(const std::string& line) const {
    return run_line("recommend " + line, scratch.path());
  }

  std::string text(const std::string& line) const { return output_of(attempt(line)); }

  Json json(const std::string& line) const { return Json::parse(text(line + " --json")); }

  Scratch scratch;
};

const std::string kLike = "--model big.json --like column_major:store=1 ";

}  // namespace

TEST_CASE_METHOD(Desk, "recommend ranks every shape of a kernel, and says why the user's block loses") {
  const Json all = json("--model big.json transpose.json --top 3");
  CHECK(all["legal_shapes"] == 7262);
  CHECK(all["provenance"] == "predicted");
  CHECK(all["confidence"] == "normal");
  REQUIRE(all["ranking"].size() == 3);
  CHECK(all["ranking"][0]["block"] == all["best"]["block"]);
  CHECK(all["ranking"][0]["time_us"] <= all["ranking"][2]["time_us"]);
  CHECK(block_of(all["best"]).x < 32);

  const Json asked = json("--model big.json transpose.json --block 256 --block 8x32 --block 64x64");
  CHECK(asked["best"] == all["best"]);
  REQUIRE(asked["ranking"].size() == 2);
  CHECK(asked["ranking"][1]["grid"] == Json{16, 4096, 1});
  CHECK_THAT(asked["ranking"][1]["reason"].get<std::string>(),
             contains("each warp's store touches 32 sectors"));
  CHECK_THAT(asked["unlaunchable"][0]["reason"].get<std::string>(), contains("thread count"));
}

TEST_CASE_METHOD(Desk, "An answer opens with a launch that can be written, and says why it has no variant") {
  scratch.write("each.cu", R"(
template <int N, class F> __global__ void each(float* a, F f) { a[threadIdx.x] = N * f(a[threadIdx.x]); }
void go(float* a) { each<3><<<1, 32>>>(a, [] __device__(float x) { return x + 1; }); }
__global__ void where(unsigned* a) { asm("mov.u32 %0, %%smid;" : "=r"(a[threadIdx.x])); })");
  const std::string job = "--model h100 each.cu --reference 32 --reference-grid 1 --kernel ";
  const std::string answer = text(job + "each --arg f32[32] --arg {u8=0}");
  CHECK(answer.find("Best: 32") < answer.find("registers"));
  CHECK_THAT(answer,
             contains("\n  each<3><<<1, 32>>>") && contains("no variant is predicted to be clearly faster"));
  CHECK_THAT(text(job + "where --arg u32[32]"), contains("no variant is offered") && contains("%smid"));
}

TEST_CASE_METHOD(Desk, "An argument that follows waves cannot disagree with the grid that is shipped") {
  scratch.write("stride.cu", R"(__global__ void fill(float* a, int n, int step) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step) a[i] = 1; })");
  const std::string job =
      "--model h100 stride.cu --extent 4000000 --arg f32[X] --arg i32=X --arg i32=waves*sms*blockDim.x "
      "--reference 256 "
      "--reference-grid 264 --block 256 --variants none";
  CHECK_THAT(attempt(job).err, contains("names waves"));
  CHECK_THAT(attempt(job + " --grid waves*sms").err,
             contains("has 264 blocks") && contains("1056 on 132 SMs"));
  CHECK_THAT(text(job + " --grid waves*sms --param waves=2"), contains("i32=2*132*256"));
}

TEST_CASE_METHOD(Desk, "A time has an interval where the model knows its errors") {
  const std::string line = " --like column_major:store=1 --extent 4096x4096 --shapes pow2";
  const Json unknown = json("--model big.json" + line)["best"];
  CHECK(unknown.at("interval_us").is_null());
  CHECK_THAT(text("--model big.json" + line), !contains("interval"));

  Model model = plain_model();
  model.predictor->fit->time_ratios[unknown["limiter"]] = {0.5, 2};
  save_model(model, scratch.path() / "known.json");
  const Json best = json("--model known.json" + line)["best"];
  CHECK(best["interval_us"][0].get<double>() == Approx(best["time_us"].get<double>() / 2).epsilon(0.001));
  CHECK(best["interval_us"][1].get<double>() == Approx(best["time_us"].get<double>() * 2).epsilon(0.001));
  CHECK_THAT(text("--model known.json" + line), contains("(80% interval: "));
}

TEST_CASE_METHOD(Desk, "Every answer can be launched, over thin, prime, tiny and huge extents") {
  const std::string sides = GENERATE("3x5000000", "1x1x4000000", "1009x997", "1", "2x3x5", "100000x100000");
  const Extent extent = parse_extent(sides);
  const Json answer = json(kLike + "--shapes pow2 --registers 200 --top 999 --extent " + sides);
  REQUIRE_FALSE(answer["ranking"].empty());
  const DeviceLimits limits = plain_model().device.limits;
  for (const Json& entry : answer["ranking"]) {
    const Grid grid = grid_for(extent, block_of(entry));
    CHECK_FALSE(why_refused(limits, {.registers = 200}, extent, block_of(entry)));
    CHECK(entry["grid"] == Json{grid.x, grid.y, grid.z});
    CHECK(entry["time_us"] > 0);
  }
}

TEST_CASE_METHOD(Desk, "Where the model cannot tell shapes apart, one of whole warps is recommended") {
  const Json answer = json("--model big.json --like sqrt --extent 10000019 --top 1024");
  CHECK(is_warp_multiple(block_of(answer["best"])));
  CHECK(answer["tie_count"] > 10);
  CHECK(std::is_sorted(answer["ranking"].begin(), answer["ranking"].end(),
                       [](const Json& a, const Json& b) { return a["time_us"] < b["time_us"]; }));
}

TEST_CASE_METHOD(Desk, "recommend says when no shape can help") {
  CHECK_THAT(text(kLike + "--extent 4x4 --shapes pow2"), contains("fuse or batch launches"));
  const Json strided = json("--model big.json --like stride:stride=8 --extent 4096x4096 --shapes pow2");
  CHECK_THAT(strided["advice"].dump(), contains("Change the data layout"));
}

TEST_CASE_METHOD(Desk, "One shape for several devices suits each, and an estimate is called one") {
  const std::string line = kLike + "--model small.json --extent 4096x4096 --shapes pow2";
  const Json answer = json(line + " --top 999");
  CHECK(block_of(answer["best"]).threads() <= 64);
  CHECK(block_of(answer["devices"][0]["best"]).threads() > 64);
  CHECK(answer["best"]["devices"][0]["slowdown"] > 1);
  for (const Json& other : answer["ranking"]) CHECK(other["slowdown"] >= answer["best"]["slowdown"]);
  CHECK(answer["provenance"] == "estimated");
  CHECK(answer["devices"][0]["provenance"] == "predicted");
  CHECK(answer["confidence"] == "lower");
  CHECK_THAT(text(line), contains("estimated") && contains("ubench tune"));
}

TEST_CASE_METHOD(Desk, "tune is not advised for a GPU that it cannot run on") {
  CHECK_THAT(text("--model gtx480 --like copy --extent 4096 --registers 8"),
             contains("Confidence: lower") && !contains("ubench tune"));
}

TEST_CASE_METHOD(Desk, "A kernel with no bounds check gets only blocks that keep to its extent") {
  scratch.write("bare.cu", R"(__global__ void bare(float* out, int width) {
      const int x = blockIdx.x * blockDim.x + threadIdx.x;
      if (x < width) out[(blockIdx.y * blockDim.y + threadIdx.y) * width + x] = 1;
    })");
  const std::string line = "--model big.json bare.cu --extent 999x1000 --shapes 32x8,32x7,32x6,32x16 --arg ";
  CHECK(json(line + "f32[X*Y] --arg i32=X")["legal_shapes"] == 1);
  CHECK(json(line + "f32[X*(Y+2)] --arg i32=X")["legal_shapes"] == 1);
  CHECK_THAT(text(line + "f32[X*Y] --arg i32=X"),
             contains("Best: 32x8") && contains("writes outside argument 1"));
  CHECK_THAT(json(line + "f32[X] --arg i32=X")["doubts"].dump(), contains("writes outside argument 1"));
}

TEST_CASE_METHOD(Desk, "With block macros, each shape is judged as it is compiled") {
  scratch.write("tiled.cu", R"(#define TILE 16
    __global__ void tiled(float* data) {
      __shared__ float tile[TILE][TILE];
      const int at = (blockIdx.y * TILE + threadIdx.y) * 1024 + blockIdx.x * TILE + threadIdx.x;
      tile[threadIdx.y][threadIdx.x] = data[at];
      __syncthreads();
      data[at] = 2 * tile[threadIdx.y][threadIdx.x];
    })");
  const Json answer = json(
      "--model big.json tiled.cu --extent 1024x1024 --arg f32[X*Y] --block-macros TILE,TILE --shapes "
      "2x2,16x16");
  CHECK(answer["define"] == Json{"TILE=16"});
  CHECK(answer["resources"]["static_shared_bytes"] == 1024);
  CHECK(answer["ranking"][1]["limiter"] == "dispatch");
}

TEST_CASE_METHOD(Desk, "The header compiles alone, gives the recommended blocks, and keeps names as text") {
  save_model(small_model("a\"); */ ?\?/\n#error \\ \xc2\xb5{0}"), scratch.path() / "odd.json");
  const std::string shapes = "--shapes pow2 --extent 4096x4096 ";
  scratch.write("blocks.hpp",
                text(kLike + shapes + "--model odd.json --extent 4x4 --emit header --namespace b"));
  CHECK_THAT(read_file(scratch.path() / "blocks.hpp"), contains("Estimated"));
  scratch.write("main.cpp", R"cpp(#include "blocks.hpp"
                                  extern "C" int printf(const char*, ...);
                                  void show(b::dim3 size) { printf("%ux%u\n", size.x, size.y); }
                                  int main(int, char** argv) {
                                    show(b::block_for(argv[1], 4000, 5000));
                                    show(b::block_for(argv[2], 4096, 4096));
                                    show(b::block_for(nullptr, 4096, 4096));
                                    show(b::grid_for(b::block_for(argv[1], 3, 60000000), 3, 60000000));
                                    show(b::block_for(argv[1], 3, 70000000));
                                  })cpp");
  output_of(run_process({"c++", "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "main.cpp"},
                        scratch.path()));
  const std::string out = run_process({(scratch.path() / "a.out").string(), plain_model().device.name,
                                       load_model((scratch.path() / "odd.json").string()).device.name})
                              .out;
  const Json both = json(kLike + shapes + "--model odd.json");
  CHECK(out == fmt::format("{}\n{}\n{}\n3x58594\n0x0\n", to_string(block_of(both["devices"][0]["best"]), 2),
                           to_string(block_of(both["devices"][1]["best"]), 2),
                           to_string(block_of(both["best"]), 2)));
}

TEST_CASE_METHOD(Desk, "A name cannot send control characters to the terminal") {
  save_model(small_model("red\x1b[31m"), scratch.path() / "\x1b.json");
  const std::string out = text(kLike + "--model \x1b.json --extent 64x64 --shapes pow2");
  CHECK_THAT(out, contains("red\\x1b[31m") && !contains("\x1b"));
}

TEST_CASE_METHOD(Desk, "Bad usage of recommend ends with status 2 and its cause") {
  const auto [line, cause] = GENERATE(table<std::string, std::string>({
      {"--model big.json --extent 64", "name either a kernel"},
      {kLike + "transpose.json", "name either a kernel"},
      {"--model big.json --like nothing --extent 64", "nothing"},
      {"--model big.json transpose.cu", "--extent is missing"},
      {kLike + "--extent 64 --arg i32=1", "--like takes no"},
      {kLike + "--extent 64 --extent 128", "one --extent"},
      {kLike + "--extent 1x1x5000000", "Put the long axis on x"},
      {kLike + "--extent 64 --shared-bytes 300000", "shared memory"},
      {kLike + "--extent 64 --emit python", "write header"},
      {kLike + "--extent 64 --emit header --namespace a;b", "C++ identifier"},
      {kLike + "--extent 64 --extent 8x8 --emit header", "number of axes"},
      {kLike + "--extent 64 --model big.json --emit header", "two models"},
  }));
  const ProcessResult result = attempt(line);
  CHECK(result.status == 2);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, contains(cause));
}

TEST_CASE("Every command's help has an example of it") {
  CHECK_THAT(run({"--version"}).out, contains("ubench 0."));
  const std::string help = run({"--help"}).out;
  int commands = 0;
  for (std::size_t at = help.find("Subcommands:"); (at = help.find("\n  ", at + 1)) != std::string::npos;) {
    const std::string name = help.substr(at + 3, help.find(' ', at + 3) - at - 3);
    if (name.empty()) continue;
    ++commands;
    CHECK_THAT(run({name, "--help"}).out, contains("Examples:\n  ubench " + name));
  }
  CHECK(commands >= 13);
}

}  // namespace ubench::test
