// What goes into specialised code, what is worked out ahead, and what ptxas then makes of it.

#include <fmt/core.h>

#include <bit>
#include <random>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "test/support/specialised.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/machine_arithmetic.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/kernel/pinned_code.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

Kernel kernel_from(const std::string& source, const Specs& arguments) {
  const Scratch folder;
  return load_kernel(job_of(folder.write("k.cu", R"(extern "C" __global__ void k)" + source), "k", arguments),
                     {});
}

/// By the low bits of an instruction on Hopper.
std::ptrdiff_t count_in_machine_code(const Kernel& kernel, std::uint64_t operation) {
  return std::ranges::count(machine_words(assemble("k", kernel.ptx, "sm_90", {}).cubin, "k"), operation,
                            [](const auto& instruction) { return instruction[0] & 0x1ff; });
}

TEST_CASE("Only the values that pay go into the code") {
  const Kernel kernel = kernel_from(
      R"((float* out, int n, int stamp, float gain, float low, float high, const float* bias, int unused) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        out[i % n] = gain * out[i] + low / high + stamp + (bias != nullptr ? bias[unused] : 0);
      })",
      {"f32[64]", "i32=7", "i32=9", "f32=2", "f32=1", "f32=3", "null", "i32=5"});
  const auto arguments_fixed = [&](const ProgramContext& context) {
    std::vector<std::size_t> numbers;
    for (const FixedValue& value :
         known_arguments(*kernel_info(kernel.ptx, "k"), resolve(kernel, Shape{32}), context).all.values)
      numbers.push_back(value.field.argument + 1);
    return numbers;
  };
  CHECK(arguments_fixed({.keep_steady = [](Specialisation&) {}}) == std::vector<std::size_t>{2, 5, 6, 7});
  // Nothing says that a job's other numbers stay.
  CHECK(arguments_fixed({}) == std::vector<std::size_t>{2, 7});
  const std::string ptx = specialised(kernel).ptx;
  CHECK_THAT(ptx, !contains("rem.") && !contains("div.") && !contains("@"));
}

TEST_CASE("ptxas is not shown the input of an approximate function, which it would work out to other bits") {
  constexpr std::uint64_t kSpecialFunction = 0x108;
  const Kernel kernel = kernel_from(
      R"((float* out, int n) {
        float sum = 0;
        for (int k = 0; k < n; ++k) sum += __expf(k * 0.3F) * out[k];
        out[threadIdx.x] = sum + __frsqrt_rn(1) * __sinf(n) * blockDim.x;
      })",
      {"f32[64]", "i32=8"});
  const Kernel fixed = specialised(kernel);
  REQUIRE_THAT(fixed.ptx, contains("xor."));
  CHECK(count_in_machine_code(fixed, kSpecialFunction) >= 5);
}

TEST_CASE(
    "A thread's neighbouring loads are merged where the buffer is aligned and the row's length is known") {
  constexpr std::uint64_t kGlobalLoad = 0x181;
  const Kernel kernel = kernel_from(
      R"((float* out, const float* in, int n) {
        float sum = 0;
        for (int k = 0; k < n; ++k) sum += in[threadIdx.x * n + k];
        out[threadIdx.x] = sum;
      })",
      {"f32[64]", "f32[1024]", "i32=16"});
  CHECK(count_in_machine_code(specialised(kernel), kGlobalLoad) == 4);
}

TEST_CASE("Specialised code keeps a store ahead of a load that another lane's store may feed") {
  constexpr std::uint64_t kSharedLoad = 0x184;
  constexpr std::uint64_t kSharedStore = 0x188;
  const Kernel kernel = kernel_from(
      "(float* out, int k) { __shared__ float s[64]; s[threadIdx.x] = threadIdx.x; out[threadIdx.x] = "
      "s[threadIdx.x + k]; }",
      {"f32[64]", "i32=1"});
  Variant variant{.specialised = Specialisation{{32}, {}, {{{1, "", 0, 4}, 1}}}};
  const MachineWords words =
      machine_words(assemble("k", Rewriter(kernel.ptx, "k").ptx(variant), "sm_90", {}).cubin, "k");
  const auto operation = [](const auto& instruction) { return instruction[0] & 0x1ff; };
  CHECK(std::ranges::find(words, kSharedStore, operation) < std::ranges::find(words, kSharedLoad, operation));
  CHECK_FALSE(assumes_race_freedom(variant));
  variant.specialised->reorders_accesses = true;
  CHECK(assumes_race_freedom(variant));
}

TEST_CASE("A kernel that reads constant memory is not overlapped") {
  const Scratch folder;
  const auto source =
      folder.write("k.cu", "__constant__ int n = 1; __global__ void k(int* out) { out[n] = 1; }");
  const Kernel kernel = load_kernel(job_of(source, "k", {"i32[64]"}), {});
  CHECK_FALSE(Rewriter(kernel.ptx, kernel.entry).allows({.overlaps = true}, {32}));
}

TEST_CASE("An overlapped kernel waits before it loads, whatever its PTX was made for") {
  const Kernel kernel = kernel_from(
      "(float* out, const float* __restrict__ in) { out[threadIdx.x] = in[0]; }", {"f32[64]", "f32[64]"});
  const auto waits = [](const std::string& ptx) {
    return waits_first(machine_words(assemble("k", ptx, "sm_90", {}).cubin, "k"));
  };
  CHECK_FALSE(waits(kernel.ptx));
  const std::string ptx = variant_ptx(Rewriter(kernel.ptx, "k"), {.overlaps = true}, nullptr, "sm_90", {});
  CHECK(waits(ptx));
  CHECK_FALSE(
      waits(replaced(replaced(ptx, "griddepcontrol.wait ;", ""), "ret ;", "griddepcontrol.wait; ret;")));
}

/// Each line has a result's type, the inputs' types, and an instruction.
constexpr std::string_view kFoldedInstructions = R"(
s32 s32,s32 add.s32; s64 s64,s64 sub.s64; u16 u16,u16 mul.lo.u16; s32 s32,s32 mul.hi.s32; u64 u64,u64 mul.hi.u64;
s64 s64,s64 mul.hi.s64; s64 s32,s32 mul.wide.s32; u32 u16,u16 mul.wide.u16; s32 s32,s32,s32 mad.lo.s32;
u64 u32,u32,u64 mad.wide.u32; u32 u32,u32,u32 mad.hi.u32; s32 s32,s32 min.s32; u64 u64,u64 max.u64; s32 s32 abs.s32;
s64 s64 neg.s64; u32 u32,u32 and.b32; u64 u64,u64 or.b64; u16 u16,u16 xor.b16; u32 u32 not.b32; u32 u32,u32 shl.b32;
u64 u64,u32 shl.b64; s32 s32,u32 shr.s32; u64 u64,u32 shr.u64; s16 s16,u32 shr.s16; s64 s32 cvt.s64.s32;
u64 u32 cvt.u64.u32; u16 s64 cvt.u16.u64; s32 s32 cvt.s32.s8; f32 s32 cvt.rn.f32.s32; f32 u64 cvt.rn.f32.u64;
f64 s64 cvt.rn.f64.s64; f64 f32 cvt.f64.f32; f32 f64 cvt.rn.f32.f64; s32 f32 cvt.rzi.s32.f32; u32 f64 cvt.rni.u32.f64;
f32 f32 cvt.rmi.f32.f32; f64 f64 cvt.rpi.f64.f64; f32 f32,f32 add.rn.f32; f64 f64,f64 sub.rn.f64;
f32 f32,f32 mul.rn.ftz.f32; f32 f32,f32,f32 fma.rn.f32; f64 f64,f64,f64 fma.rn.f64; f32 f32,f32 div.rn.f32;
f64 f64,f64 div.rn.f64; f64 f64 rcp.rn.f64; f32 f32 sqrt.rn.f32; f64 f64 sqrt.rn.f64; f32 f32 neg.f32; f64 f64 abs.f64;
pred s32,s32 setp.lt.s32; pred u64,u64 setp.hi.u64; pred u16,u16 setp.ne.b16; pred f32,f32 setp.geu.f32;
pred f64,f64 setp.le.f64)";

std::uint64_t telling_bits(std::string_view type, std::mt19937_64& random) {
  const double number = std::ldexp(std::uniform_real_distribution(-2.0, 2.0)(random),
                                   std::array{0, 3, 31, -130, 127}.at(random() % 5));
  if (type == "f32") return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (type == "f64") return std::bit_cast<std::uint64_t>(number);
  const std::uint64_t bits = random() >> std::array{0, 32, 57, 62}.at(random() % 4);
  return random() % 4 == 0 ? ~bits : bits;
}

/// Runs each instruction on parameters, and again with those put into the code.
void check_folding(bool uses_gpu) {
  constexpr std::size_t kCases = 24;
  std::mt19937_64 random(25);
  for (const std::string_view line : split(kFoldedInstructions, ";")) {
    const std::vector<std::string_view> words = split(line, " ");
    if (!uses_gpu && words[2] == "mad.hi.u32") continue;  // The interpreter does not compute it.
    const bool is_test = words[0] == "pred";
    Kernel kernel{"k", "k", {}, {kWarpSize, 1, 1, 1}, {buffer<std::uint64_t>(kCases)}};
    Specialisation known{.block = {kWarpSize}, .reorders_accesses = true};
    std::string parameters;
    std::string body;
    for (std::size_t number = 0; number < kCases; ++number) {
      std::string inputs;
      body += fmt::format("{{ .reg .{} %r; .reg .u64 %wide; .reg .b{} %bits;\n", words[0],
                          is_test ? "64" : words[0].substr(1));
      for (const std::string_view type : split(words[1], ",")) {
        const std::size_t at = kernel.arguments.size();
        const int bytes = type.ends_with("16") ? 2 : type.ends_with("32") ? 4 : 8;
        const std::uint64_t bits = telling_bits(type, random);
        kernel.arguments.push_back(value(bits));
        known.values.push_back(
            {{at, {}, 0, bytes}, signed_integer_at(std::as_bytes(std::span(&bits, 1)).data(), bytes)});
        parameters += fmt::format(", .param .align 8 .b8 p{}[8]", at);
        body += fmt::format(".reg .{0} %x{1}; ld.param.{0} %x{1}, [p{1}];\n", type, at);
        inputs += fmt::format(", %x{}", at);
      }
      body += fmt::format("{} %r{};\n", words[2], inputs);
      body += is_test ? "selp.u64 %wide, 1, 0, %r;"
                      : fmt::format("mov.b{0} %bits, %r; cvt.u64.u{0} %wide, %bits;", words[0].substr(1));
      body += fmt::format(" st.global.u64 [%out+{}], %wide; }}\n", 8 * number);
    }
    kernel.ptx = fmt::format(
        ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u64 out{}) {{\n"
        ".reg .u64 %out; ld.param.u64 %out, [out];\n{}ret; }}",
        parameters, body);
    Kernel folded = kernel;
    folded.ptx = Rewriter(kernel.ptx, "k").ptx({.specialised = known});
    INFO(line);
    const auto left = std::ranges::count(kernel_info(folded.ptx, "k")->function().instructions, words[2],
                                         &ptx::Instruction::spelling);
    CHECK(std::cmp_less(left, kCases));
    CHECK(output_of<std::uint64_t>(folded, uses_gpu) == output_of<std::uint64_t>(kernel, uses_gpu));
  }
}

TEST_CASE("What is worked out ahead has the interpreter's bits") { check_folding(false); }

TEST_CASE("What is worked out ahead has the GPU's bits", "[gpu]") {
  const std::unique_ptr<Device> device = open_device(0);
  check_folding(true);
}

}  // namespace
}  // namespace ubench::test
