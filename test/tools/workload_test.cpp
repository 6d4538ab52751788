#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench {
namespace {

using test::contains;

TEST_CASE("cslm learns a text file on the CPU, and one run gives the table and the JSON") {
  const Scratch scratch;
  std::string text;
  for (int line = 0; line < 50; ++line) text += "The cat sat on the mat and a dog ran off\n";
  scratch.write("cats.txt", text);
  const ProcessResult result =
      test::run({"workload", "cslm", "--cpu", "--text", "cats.txt", "--steps", "40", "--batch", "16",
                 "--batches", "8", "--projection", "8", "--hidden", "16", "-o", "out.json"},
                scratch.path());
  REQUIRE(result.status == 0);
  CHECK_THAT(result.out, contains("cats.txt: 550 words") && contains("Examples per second"));
  const Json report = parse_json(read_file(scratch.path() / "out.json"), "out.json");
  CHECK(report["loss"].size() == 40);
  CHECK(report["network"]["shortlist"] == 10);
  CHECK(report["perplexity"]["after"] < 1.5);
  CHECK(report["batches"][0]["cpu"]["examples_per_s"] > 0);
  CHECK(report["batches"][0]["gpu_recommended"].is_null());
}

TEST_CASE("gemm runs on the CPU at the sizes and the precision asked for") {
  const ProcessResult result =
      test::run({"workload", "gemm", "--cpu", "--sizes", "17,5x6x7", "--precision", "f64", "--json"});
  REQUIRE(result.status == 0);
  const Json cases = parse_json(result.out, "gemm")["cases"];
  REQUIRE(cases.size() == 2);
  CHECK(cases[1]["k"] == 7);
  CHECK(cases[1]["rows"][0]["error"] < 1e-15);
}

TEST_CASE("bad usage of workload exits 2 and names the cause") {
  using Words = std::vector<std::string>;
  auto [arguments, cause] = GENERATE(table<Words, std::string>({
      {Words{"fft"}, "gemm or cslm"},
      {Words{"gemm", "--sizes", "4x4"}, "MxNxK"},
      {Words{"gemm", "--sizes", "60000"}, "2^30"},
      {Words{"gemm", "--precision", "f16"}, "f32 or f64"},
      {Words{"gemm", "--text", "a.txt"}, "--text does not apply to gemm"},
      {Words{"gemm", "--model", "nothing"}, "nothing"},
      {Words{"gemm", "-o", "both.json", "--save-sweep", "./both.json"}, "the same file"},
      {Words{"cslm", "--cpu", "--save-sweep", "a.json"}, "--save-sweep does not apply with --cpu"},
      {Words{"cslm", "--cpu", "--model", "h100"}, "--model does not apply with --cpu"},
      {Words{"cslm", "--cpu", "--text", "/nonexistent.txt"}, "/nonexistent.txt"},
      {Words{"cslm", "--cpu", "--batches", "8,0"}, "--batches"},
      {Words{"cslm", "--cpu", "--rate", "-1"}, "--rate"},
  }));
  arguments.insert(arguments.begin(), "workload");
  const ProcessResult result = test::run(arguments);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(cause));
}

TEST_CASE("without a GPU a workload exits 3, and the program needs no BLAS to start") {
  const std::string program = test::program().string();
  CHECK(run_process({"env", "CUDA_VISIBLE_DEVICES=", program, "workload", GENERATE("gemm", "cslm")}).status ==
        3);
  CHECK_THAT(run_process({"ldd", program}).out, contains("libc.so") && !contains("blas"));
}

}  // namespace
}  // namespace ubench
