#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {
namespace {

TEST_CASE("kernels lists a file's kernels, and writes a job that loads from another folder") {
  const Scratch folder;
  std::filesystem::create_directory(folder.path() / "jobs");
  folder.write("k.cu", "__global__ void twice(REAL* x, int n) { x[threadIdx.x % n] *= 2; }\n");
  CHECK_THAT(run_line("kernels k.cu -DREAL=double", folder.path()).out,
             contains("twice(double* x, int n)\n"));
  CHECK_THAT(run_line("kernels k.cu -DREAL=double --json", folder.path()).out,
             contains("\"entry\": \"_Z5twicePdi\""));

  const std::string_view line = "kernels k.cu -DREAL=double --kernel twice -o jobs/k.json";
  REQUIRE(run_line(line, folder.path()).status == 0);
  Specs notes;
  CHECK(load_error(load_job(folder.path() / "jobs" / "k.json", notes)) == "(accepted)");
  CHECK(notes.empty());
  CHECK_THAT(run_line(line, folder.path()).err, contains("exists already"));
  CHECK_THAT(run_line("kernels k.cu -o k.cu", folder.path()).err, contains("is an input"));
}

std::string on_one_line(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, "\n");
  return join({lines.begin(), lines.end()}, " ");
}

const std::string kCaptureCommand = "`ubench capture -- PROGRAM`";

/// A file with one kernel, and the job that `kernels` writes for it.
struct GuessedJob {
  GuessedJob(const std::string& name, const std::string& text) {
    folder.write(name, text);
    const ProcessResult result = run_line("kernels " + name + " -o job.json --json", folder.path());
    document = Json::parse(output_of(result));
    arguments = document.at("args");
    said = on_one_line(result.err);
  }

  Json answer(const std::string& flags = "") const {
    const ProcessResult result = run_line(
        "recommend --model h100 job.json --variants none --shapes 128,256 --json" + flags, folder.path());
    return Json::parse(output_of(result));
  }

  Scratch folder;
  Json document;
  Specs arguments;
  std::string said;
};

const std::string kGlobalIndex = "int i = blockIdx.x * blockDim.x + threadIdx.x; ";

TEST_CASE("The job for a kernel that takes a lambda is one that recommend takes") {
  const GuessedJob job("k.cu", "template <class F> __global__ void each(int n, F f) { " + kGlobalIndex +
                                   "if (i < n) f(i); }\nvoid scale(float* p, int n) { each<<<9, 256>>>(n, "
                                   "[=] __device__(int i) { p[i] *= 2; }); }");
  CHECK(job.answer()["confidence"] == "normal");
  CHECK_THAT(job.said, contains("takes a lambda") && contains(kCaptureCommand));
}

TEST_CASE("The job for a functor has its members' types, and one that cannot be named points to capture") {
  const std::string each =
      "template <class F> __global__ void each(int n, F f) { " + kGlobalIndex + "if (i < n) f(i); }\n";
  const GuessedJob job("k.cu", each +
                                   "struct Widen { const short* in; double* out; __device__ void "
                                   "operator()(int i) { out[i] = in[i]; } };\n"
                                   "template __global__ void each(int, Widen);");
  CHECK(job.arguments == Specs{"i32=X", "{i16[X],f64[X]}"});
  CHECK_THAT(job.said, contains(kCaptureCommand));
  CHECK_THAT(
      on_one_line(run_line("kernels k.cu", job.folder.path()).out),
      contains("each<Widen>(int n, Widen f) takes a lambda or a functor") && contains(kCaptureCommand));

  job.folder.write("header.cu", each);
  const ProcessResult refused = run_line("kernels header.cu -o other.json", job.folder.path());
  CHECK(refused.status == 2);
  CHECK_THAT(on_one_line(refused.err), contains(kCaptureCommand));
}

TEST_CASE("The job for a kernel is mended until it stores and stays in bounds") {
  using Case = std::tuple<std::string, std::string, Specs>;
  const auto [parameters, body, expected] =
      GENERATE(Case{"int first, int last, float* out",
                    "if (i >= first && i < last) out[i] = 1;",
                    {"i32=0", "i32=X", "f32[X]"}},
               Case{"int last, int first, float* out",
                    "if (i < last - first) out[first + i] = 1;",
                    {"i32=X", "i32=0", "f32[X]"}},
               Case{"int2 range, float* out",
                    "if (i >= range.x && i < range.y) out[i] = 1;",
                    {"{i32=0,i32=X}", "f32[X]"}},
               Case{"float* begin, float* end", "if (begin + i < end) begin[i] = 1;", {"f32[X]", "&1+X"}},
               Case{"uchar3* out, uchar3 colour", "out[i] = colour;", {"u8[X*3]", "{u8=1,u8=1,u8=1}"}},
               Case{"Body* bodies", "bodies[i].mass += 1;", {"f64[4*X]"}},
               Case{"const float* in, float* out, int rows, int columns",
                    "for (int c = threadIdx.x; c < columns && blockIdx.x < rows; c += blockDim.x) "
                    "out[blockIdx.x * columns + c] = in[c];",
                    {"f32[X]", "f32[4*X]", "i32=X", "i32=1024"}},
               Case{"float* out",
                    "extern __shared__ float s[]; s[threadIdx.x] = i; __syncthreads(); out[i] = s[0];",
                    {"f32[X]"}});
  CAPTURE(parameters);
  const GuessedJob job("k.cu", "struct Body { double place[3], mass; }; __global__ void k(" + parameters +
                                   ") { " + kGlobalIndex + body + " }");
  CHECK(job.arguments == expected);
  CHECK_THAT(job.said, !contains("Warning"));
  const Json answer = job.answer();
  CHECK(answer["warnings"] == Json::array());
  CHECK_THAT(answer["doubts"].dump(), !contains("changed none"));
}

TEST_CASE("The job for a kernel whose blocks cover several items a thread has fewer blocks") {
  using Case = std::pair<std::string, std::string>;
  const auto [span, grid] = GENERATE(Case{"1024", "cdiv(X, 1024)"}, Case{"4 * blockDim.x", "cdiv(X, 4*x)"});
  const GuessedJob job("k.cu", "__global__ void k(float* out, int n) { int i = blockIdx.x * " + span +
                                   " + 4 * threadIdx.x; if (i < n) *(float4*)(out + i) = {}; }");
  CHECK(job.document.at("grid") == grid);
  CHECK(job.answer()["warnings"] == Json::array());
}

TEST_CASE("The job for a kernel that no guess suits says why, and points to capture") {
  using Case = std::pair<std::string, std::string>;
  const auto [body, fault] = GENERATE(Case{"out[i] = in[i - 1];", "reads outside argument 1"},
                                      Case{"if (in[i] > 100) out[i] = 1;", "changed none of its buffers"});
  const GuessedJob job("k.cu",
                       "__global__ void k(const float* in, float* out) { " + kGlobalIndex + body + " }");
  CHECK_THAT(job.said, contains(fault) && contains(kCaptureCommand));
}

TEST_CASE("The job for an extern C kernel has the source's types") {
  const GuessedJob job("k.cu",
                       "extern \"C\" __global__ void gather(const unsigned* index, const double2* in, "
                       "double2* out, unsigned n) { " +
                           kGlobalIndex + "if (i < n) out[i] = in[index[i]]; }");
  CHECK(job.arguments == Specs{"u32[X]", "f64[X*2]", "f64[X*2]", "u32=X"});
  CHECK_THAT(run_line("kernels k.cu", job.folder.path()).out,
             contains("gather(unsigned int const* index, double2 const* in"));
  CHECK(job.document.at("description").at(4) == "argument 4: unsigned int n");
}

TEST_CASE("The job for PTX that converts no pointer has a buffer for each") {
  const std::string mark = GENERATE("", ".ptr .global .align 1 ");
  const GuessedJob job(
      "k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(.param .u64 " + mark +
                   R"(out, .param .u64 step) {
    .reg .b32 %r; .reg .b64 %d<4>;
    ld.param.b64 %d0, [out]; ld.param.b64 %d1, [step]; mov.u32 %r, %tid.x; cvt.u64.u32 %d2, %r;
    mad.lo.s64 %d3, %d2, %d1, %d0; st.global.f64 [%d3], 0d0000000000000000; ret; })");
  CHECK(job.arguments == Specs{"f64[32*X]", "i64=X"});
  CHECK_THAT(run_line("kernels k.ptx", job.folder.path()).out, contains("k(f64* out, .u64 step)"));
}

TEST_CASE("An offset is guessed to be 0, and a launch that stores nothing gets no confident answer") {
  const GuessedJob job("k.cu", "__global__ void part(int first, int last, int step, float* out) { " +
                                   kGlobalIndex + "for (i += first; i < last; i += step) out[i] = 2; }");
  CHECK(job.arguments == Specs{"i32=0", "i32=X", "i32=X", "f32[X]"});
  CHECK(job.answer()["confidence"] == "normal");
  CHECK_THAT(job.answer(" --arg i32=X --arg i32=X --arg i32=X --arg f32[X]")["doubts"].dump(),
             contains("changed none of its buffers"));
}

TEST_CASE("Ordinary code gets no warning") {
  const std::string source = GENERATE(
      std::string("#include <cooperative_groups/reduce.h>\nnamespace cg = cooperative_groups;\n__global__ "
                  "void k(float* out, const float* in) { ") +
          kGlobalIndex +
          "out[i] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), in[i], cg::plus<float>()); "
          "}",
      "__device__ float table[1040]; __device__ float* current = table + 16;\n__global__ void k(float* out) "
      "{ " +
          kGlobalIndex + "out[i] = current[(i & 1023) - 16]; }",
      "struct __attribute__((packed)) View { char tag; float* data; }; __device__ float table[64]; "
      "__device__ View view = {1, table};\n"
      "__global__ void k(float* out) { " +
          kGlobalIndex + "out[i] = view.data[i & 63]; }",
      "#include <cub/block/block_reduce.cuh>\n__global__ void k(float* out, const float* in) { using Sum = "
      "cub::BlockReduce<float, 1024>; __shared__ Sum::TempStorage room; " +
          kGlobalIndex +
          "float sum = Sum(room).Sum(in[i], blockDim.x); if (threadIdx.x == 0) out[blockIdx.x] = sum; }");
  CAPTURE(source);
  CHECK(GuessedJob("k.cu", source).answer()["warnings"] == Json::array());
}

TEST_CASE("A read of shared memory that nobody wrote is still a warning where its value counts") {
  const GuessedJob job(
      "k.cu",
      "__global__ void k(float* out) { __shared__ float s[512]; s[threadIdx.x] = out[0]; __syncthreads(); " +
          kGlobalIndex +
          "const float a = s[threadIdx.x], b = s[threadIdx.x + 256]; out[i / 2 * 2 + 1 - i % 2] = a > b ? a "
          ": b; }");
  CHECK_THAT(job.answer()["warnings"].dump(), contains("no thread has written"));
}

}  // namespace
}  // namespace ubench::test
