// What `recommend` says of variants, and the code that it emits.

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/cubin.hpp"

namespace ubench::test {
namespace {

/// A kernel so light that dispatching its blocks takes most of its time.
class LightKernel {
 public:
  LightKernel() {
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

TEST_CASE("`recommend` offers no small gain from interleaved loops, of which one measured a loss of 30%") {
  const ProcessResult result =
      run_line("recommend --model h100 syr2k.json --json", source_dir() / "test/validation/kernels");
  // Without nvdisasm it promises more, of another variant.
  const Json variant = Json::parse(result.out).at("variant");
  CHECK((variant.is_null() || variant.at("gain") >= 1.1));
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
  // Before CUDA 13 a cubin does not name its options.
  if (const std::string cubin = read_file(kernel.folder.path() / "k.cubin"); assembler_note(cubin))
    CHECK_THAT(cubin, contains("-dlcm cg"));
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

/// It divides by its sizes, in 64 bits.
class Permutation {
 public:
  Permutation() {
    folder.write("permute.cu", R"(
      struct Sides { long long rows; unsigned columns; };
      __global__ void permute(const float* in, float* out, long long count, long long planes, Sides sides) {
        const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
        if (i >= count) return;
        const long long x = i % sides.columns, row = i / sides.columns, plane = row / sides.rows;
        out[i] = in[((plane / planes * sides.rows + row % sides.rows) * planes + plane % planes) * sides.columns + x];
      }
      __global__ void wrap(const float4* in, float4* out, int count, int period) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < count) out[i] = in[i % period];
      }
      __global__ void by_data(const long long* in, long long* out, int count) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < count) out[i] = (1LL << 50) / in[i] / in[i] / in[i];
      })");
  }

  ProcessResult recommend(
      const std::string& flags,
      const std::string& kernel =
          "permute --arg f32[X] --arg f32[X] --arg i64=X --arg i64=96 --arg {i64=50,u32=130}") const {
    return run_line("recommend --model h200 permute.cu --extent 12480000 --reference 256 --kernel " + kernel +
                        ' ' + flags,
                    folder.path());
  }

  Scratch folder;
};

TEST_CASE("`recommend` specialises a kernel that divides by its sizes, and names them") {
  const Permutation kernel;
  const Json variant = Json::parse(kernel.recommend("--json --variants source").out).at("variant");
  CHECK(variant["gain"] > 1.2);
  CHECK(variant["gain"] < 2.5);
  const Json& known = variant["changes"]["specialised"];
  CHECK(known["values"].size() == 4);
  CHECK(known["aligned"].empty());
  CHECK(known["requires_block"] == false);
  CHECK_THAT(variant["assumes"].dump(),
             contains("argument 4 is 96") && contains("argument 5 at byte 8 is 130"));
  CHECK_THAT(variant["edit"]["constants"].get<std::string>(),
             contains("count = 12480000\n") && contains("planes = 96\n") &&
                 contains("the 8 bytes at offset 0 of sides = 50\n") &&
                 contains("the 4 bytes at offset 8 of sides = 130\n"));
  CHECK_THAT(kernel.recommend("--variants source").out, contains(" specialised, predicted at") &&
                                                            contains("template parameters") &&
                                                            contains("planes = 96"));
}

TEST_CASE("`recommend` does not specialise where memory is the limit, or data is the divisor") {
  const Permutation kernel;
  const std::string other = GENERATE("wrap --arg f32[4*X] --arg f32[4*X] --arg i32=X --arg i32=12000000",
                                     "by_data --arg i64[X]=3 --arg i64[X] --arg i32=X");
  const ProcessResult result = kernel.recommend("--json", other);
  CHECK_THAT(Json::parse(result.out).at("variant").dump(), !contains("specialised"));
}

TEST_CASE("Specialised code comes with its values, and its header checks them") {
  const Permutation kernel;
  const ProcessResult made = kernel.recommend("--emit ptx=k.ptx --emit header=k.hpp --namespace h");
  std::string said = made.err;
  std::ranges::replace(said, '\n', ' ');
  std::erase(said, ' ');
  CHECK_THAT(said, contains("argument3is12480000;argument4is96;argument5is50;argument5atbyte8is130."));
  kernel.folder.write("use.cu", R"(#include <cstdio>
    #define cudaLibraryLoadData(...) cudaSuccess
    #define cudaLibraryGetKernel(kernel, library, name) (*kernel = (cudaKernel_t)name, cudaSuccess)
    #define cudaLaunchKernel(kernel, ...) (std::printf("%.5s ", (const char*)kernel), cudaSuccess)
    #include "k.hpp"
    struct Sides { long long rows; unsigned columns; };
    void go(long long count, long long planes, Sides sides) {
      float* const in = reinterpret_cast<float*>(1LL << 40);
      if (const auto launch = h::variant_for({count}, in, in + count, count, planes, sides))
        h::variant::launch(launch.grid, launch.shared_bytes, nullptr, in, in + count, count, planes, sides);
    }
    int main() { go(12480000, 96, {50, 130}), go(12480000, 96, {130, 50}), go(624000, 96, {50, 130}); })");
  output_of(run_process({"nvcc", "use.cu"}, kernel.folder.path()));
  CHECK(run_process({(kernel.folder.path() / "a.out").string()}).out == "_Z7pe ub_ge ub_ge ");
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
