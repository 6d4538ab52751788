// What `recommend` says of variants, and the code that it emits.

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/private_cache.hpp"
#include "test/support/run.hpp"
#include "test/support/scratch.hpp"
#include "ubench/base/json.hpp"

namespace ubench::test {
namespace {

/// A kernel so light that dispatching its blocks takes most of its time.
class LightKernel {
 public:
  LightKernel() {
    use_private_cache();
    folder.write("fill.cu",
                 "__global__ void fill(char* out, int n) {\n"
                 "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                 "  if (i < n) out[i] = i; }");
  }

  ProcessResult recommend(const std::string& flags, const std::string& extent = "33554432") const {
    return run_line("recommend --model h100 fill.cu --arg i8[X] --arg i32=X --extent " + extent + ' ' + flags,
                    folder.path());
  }

  Scratch folder;
};

TEST_CASE("`recommend` rewrites no kernel that may read a variable before it is set") {
  const Scratch folder;
  const auto variant_with = [&](const std::string& declaration) {
    folder.write("k.cu",
                 "__global__ void k(char* out, int n, int flag) { const int i = blockIdx.x * blockDim.x + "
                 "threadIdx.x; " +
                     declaration + "; if (flag) v = out[0] + n / flag; if (i < n) out[i + 1] = v; }");
    return Json::parse(run_line("recommend --model h100 k.cu --arg i8[X+1] --arg i32=X --arg i32=0 --extent "
                                "33554432 --json",
                                folder.path())
                           .out)
        .at("variant");
  };
  CHECK_FALSE(variant_with("int v = 0").is_null());
  CHECK(variant_with("int v").is_null());
}

TEST_CASE("`recommend` offers a variant where one pays, and leaves the best as it is") {
  const LightKernel kernel;
  const Json with = Json::parse(kernel.recommend("--json").out);
  const Json without = Json::parse(kernel.recommend("--json --variants none").out);
  CHECK(with["best"] == without["best"]);
  CHECK(without.at("variant").is_null());
  CHECK(with["variant"]["gain"] > 1.2);
  CHECK(with["variant"]["changes"]["factor"] > 1);
  CHECK(Json::parse(kernel.recommend("--json", "4096").out).at("variant").is_null());
  CHECK_THAT(kernel.recommend("--variants source").out,
             contains("Faster still: ") && contains("predicted at") && contains("for_each_block(whole_grid"));
}

TEST_CASE("Emitted code is the variant's, and assembles") {
  const LightKernel kernel;
  const ProcessResult result =
      kernel.recommend("--emit ptx=k.ptx --emit cubin=k.cubin --emit header=k.hpp --json");
  CHECK(Json::parse(result.out)["variant"]["extra_arguments"].size() == 4);
  CHECK_THAT(read_file(kernel.folder.path() / "k.ptx"), contains("ub_grid_x"));
  CHECK(read_file(kernel.folder.path() / "k.cubin").substr(1, 3) == "ELF");
  kernel.folder.write("use.cu",
                      "#include \"k.hpp\"\nint go(char* out) { return ubench_fill::variant::launch("
                      "ubench_fill::grid_for(ubench_fill::variant::block(), 99), 0, nullptr, out, 99); }");
  CHECK(run_process({"nvcc", "-c", "use.cu"}, kernel.folder.path()).status == 0);
  CHECK(run_process({"c++", "-std=c++11", "-fsyntax-only", "-xc++", "k.hpp"}, kernel.folder.path()).status ==
        0);

  const ProcessResult plain = kernel.recommend("--emit ptx --variants none");
  CHECK_THAT(plain.out, contains(".entry") && !contains("ub_grid_x") && !contains("Best: "));
  CHECK_THAT(plain.err, contains("Best: ") && contains("as it is written"));
}

TEST_CASE("Emitted code keeps the options that shape its machine code, or is refused") {
  const LightKernel kernel;
  CHECK_THAT(kernel.recommend("--nvcc maxrregcount=40 --variants none --emit ptx").out,
             contains(".maxnreg 40"));
  CHECK_THAT(kernel.recommend("--nvcc maxrregcount=40 --emit header").out, contains(".maxnreg "));
  CHECK_THAT(kernel.recommend("--nvcc dlcm=cg --emit ptx").err, contains("would lack dlcm=cg"));
  CHECK_THAT(kernel.recommend("--nvcc dlcm=cg --emit header").out,
             contains("block_for") && !contains(".entry"));
  CHECK(kernel.recommend("--nvcc dlcm=cg --variants none --emit cubin=k.cubin").status == 0);
  CHECK_THAT(read_file(kernel.folder.path() / "k.cubin"), contains("-dlcm cg"));
  kernel.folder.write("compile_commands.json",
                      R"([{"directory": ".", "file": "fill.cu", "command": "nvcc -Xptxas -O1 -c fill.cu"}])");
  CHECK_THAT(kernel.recommend("--emit cubin=k.cubin").err, contains("would lack -Xptxas -O1"));
}

TEST_CASE("Each launch that `recommend` offers has its verdict, and a probe's claims nothing") {
  const LightKernel kernel;
  const Json answer = Json::parse(kernel.recommend("--reference 32 --json").out);
  const Json small = Json::parse(kernel.recommend("--json", "4096").out);
  for (const Json& launch :
       {answer["best"], answer["ranking"].at(1), small["tied_launches"].at(0), answer["variant"]}) {
    CHECK(launch.at("verdict") == "proved");
    CHECK(launch.at("is_bit_exact") == true);
    CHECK(launch.at("assumes").is_array());
  }
  CHECK_THAT(kernel.recommend("--reference 32 --variants none").out,
             contains("Proved to give the same results, bit for bit."));
  const std::string like = "recommend --model h100 --like copy --extent 4096 --shapes pow2";
  CHECK(Json::parse(run_line(like + " --json", {}).out)["best"]["verdict"] == "unknown");
  CHECK_THAT(run_line(like, {}).out, !contains("roved"));
}

TEST_CASE("A bad --emit is refused, and loses no file") {
  const auto [flags, message] = GENERATE(table<std::string, std::string>({
      {"--emit sass", "write header, ptx or cubin"},
      {"--emit ptx --emit header", "only one --emit can go to stdout"},
      {"--emit ptx=fill.cu", "is an input itself"},
      {"--emit ptx=a --emit cubin=a", "name the same file"},
      {"--emit ptx=", "must name a file"},
      {"--emit ptx --model h200", "one --model"},
      {"--variants some", "--variants"},
  }));
  const LightKernel kernel;
  const ProcessResult result = kernel.recommend(flags);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(message));
  CHECK_THAT(read_file(kernel.folder.path() / "fill.cu"), contains("__global__"));
}

}  // namespace
}  // namespace ubench::test
