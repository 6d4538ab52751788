#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <random>

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/hand_kernel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/trace/trace.hpp"

namespace ubench::test {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;
using I32 = std::int32_t;
using I64 = std::int64_t;

constexpr int kThreads = 512;

template <class T>
T draw(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 8> edges{
      0, 1, static_cast<T>(-1), 32, 64, Limits::max(), Limits::lowest(), Limits::quiet_NaN()};
  if (random() % 3 == 0) return edges.at(random() % edges.size());
  if (std::is_integral_v<T>) return static_cast<T>(random() >> random() % 64);
  return static_cast<T>(static_cast<double>(random() % 4001) / 10 - 200);
}

/// `code` makes %d from %a, %b and %c. Its bits are seen as the addresses of two stores.
template <class In, class Out>
void check_code(const std::string& code, Out (*reference)(In, In, In)) {
  std::mt19937_64 random(1);
  std::vector<In> inputs(std::size_t{3} * kThreads);
  for (In& input : inputs) input = draw<In>(random);
  const auto bytes = std::as_bytes(std::span(inputs));
  const Buffer in{.type = ScalarType::u8,
                  .count = std::ssize(bytes),
                  .contents = std::make_shared<Bytes>(bytes.begin(), bytes.end())};
  std::string body = "mad.wide.u32 %p, %i, " + std::to_string(3 * sizeof(In)) + ", %in;";
  for (std::size_t at = 0; at < 3; ++at)
    body += "ld.global.b" + std::to_string(8 * sizeof(In)) + " %" + "abc"[at] + ", [%p+" +
            std::to_string(at * sizeof(In)) + "];";
  const Stores run(
      hand_kernel(body + code +
                      "; mov.b64 {%low, %high}, %d; mad.wide.u32 %p, %low, 1, %out; st.global.u8 [%p], 0;"
                      "mad.wide.u32 %p, %high, 1, %out; st.global.u8 [%p], 0;",
                  in),
      kThreads);
  CHECK(run.warnings.empty());
  for (std::size_t thread = 0; thread < kThreads; ++thread) {
    const In* own = &inputs[3 * thread];
    const U64 bits = run.offsets.at(thread).at(0) + (static_cast<U64>(run.offsets.at(thread).at(1)) << 32);
    Out traced{};
    std::memcpy(&traced, &bits, sizeof traced);
    const Out expected = reference(own[0], own[1], own[2]);
    CAPTURE(code, own[0], own[1], own[2], traced, expected);
    if (!std::isnan(traced) || !std::isnan(expected)) REQUIRE(traced == expected);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SAME_AS_HOST(code, In, Out, expression)                                                       \
  check_code<In, Out>(code, []([[maybe_unused]] In a, [[maybe_unused]] In b, [[maybe_unused]] In c) { \
    return static_cast<Out>(expression);                                                              \
  })
// NOLINTEND(bugprone-macro-parentheses)

std::string warnings_of(const Kernel& kernel) { return join(texts_of(trace_kernel(kernel).warnings)); }

}  // namespace

TEST_CASE("Integer arithmetic agrees with the host's") {
  SAME_AS_HOST("add.s32 %d, %a, %b", U32, U32, a + b);
  SAME_AS_HOST("sub.s64 %d, %a, %b", U64, U64, a - b);
  SAME_AS_HOST("mad.lo.s32 %d, %a, %b, %c", U32, U32, a * b + c);
  SAME_AS_HOST("mul.lo.s16 %d, %a, -3", U32, std::uint16_t, a * -3U);
  SAME_AS_HOST("mul.wide.s32 %d, %a, %b", I32, I64, I64{a} * b);
  SAME_AS_HOST("mul.wide.u32 %d, %a, %b", U32, U64, U64{a} * b);
  SAME_AS_HOST("mul.hi.s32 %d, %a, %b", I32, I32, I64{a} * b >> 32);
  SAME_AS_HOST("mul.hi.u64 %d, %a, 0x100000000", U64, U64, a >> 32);
  SAME_AS_HOST("div.s32 %d, %a, %b", I32, I32, b == 0 ? 0 : I64{a} / b);
  SAME_AS_HOST("rem.s32 %d, %a, %b", I32, I32, b == 0 ? a : I64{a} % b);
  SAME_AS_HOST("div.u64 %d, %a, %b", U64, U64, b == 0 ? 0 : a / b);
  SAME_AS_HOST("rem.s64 %d, %a, -1", I64, I64, 0);
  SAME_AS_HOST("min.s32 %d, %a, %b", I32, I32, std::min(a, b));
  SAME_AS_HOST("max.u64 %d, %a, %b", U64, U64, std::max(a, b));
  SAME_AS_HOST("abs.s32 %e, %a; neg.s32 %d, %e", I32, I32, -std::abs(I64{a}));
  SAME_AS_HOST("sad.s32 %d, %a, %b, %c", I32, I32, std::abs(I64{a} - b) + c);
  SAME_AS_HOST("cvt.s64.s8 %d, %a", U32, I64, static_cast<I32>(a << 24) >> 24);
  SAME_AS_HOST("cvt.sat.u8.s32 %d, %a", I32, U32, std::clamp(a, 0, 255));
  SAME_AS_HOST("setp.lt.s32 %q, %a, %b; selp.b32 %d, %c, 7, %q", I32, I32, a < b ? c : 7);
  SAME_AS_HOST("setp.hs.u64 %q, %a, %b; not.pred %r, %q; mov.b64 %d, 7; @!%r mov.b64 %d, %c", U64, U64,
               a >= b ? c : 7);
}

TEST_CASE(
    "Narrow products, flushed denormals, directed rounding and 128-bit registers agree with the host's") {
  SAME_AS_HOST("mul24.lo.u32 %d, %a, %b", U32, U32, (a & 0xffffff) * (b & 0xffffff));
  SAME_AS_HOST("mad24.lo.s32 %d, %a, %b, %c", U32, U32,
               I64{static_cast<I32>(a << 8) >> 8} * (static_cast<I32>(b << 8) >> 8) + c);
  SAME_AS_HOST("and.b32 %e, %a, 0x7fffff; add.ftz.f32 %d, %e, %e", U32, U32, 0);
  SAME_AS_HOST("cvt.rn.f64.u32 %e, %a; add.rp.f64 %d, %e, 0d0010000000000000", U32, double,
               a == 0 ? 0x1p-1022 : std::nextafter(a, 1e300));
  SAME_AS_HOST("cvt.rn.f32.u8 %e, %a; add.rm.f32 %d, %e, 0f80800000", U32, float,
               (a & 255) == 0 ? -0x1p-126F : std::nextafter(static_cast<float>(a & 255), 0.0F));
  SAME_AS_HOST("mov.b128 %w, {%a, %b}; mov.b128 %v, %w; mov.b128 {%e, %f}, %v; sub.s64 %d, %e, %f", U64, U64,
               a - b);
  SAME_AS_HOST("ld.global.b128 %w, [%p]; mov.b128 {%e, %d}, %w", U64, U64, b);
}

TEST_CASE("What is not implemented is named in a warning") {
  const auto [code, warning] = GENERATE(table<std::string, std::string>({
      {"max.NaN.f32 %d, %i, %i", "depends on max.NaN.f32"},
      {"cvt.rna.tf32.f32 %d, %i", "depends on cvt.rna.tf32.f32"},
      {"add.tomorrow.s32 %d, %i, 1", "depends on add.tomorrow.s32"},
      {"mov.b32 %d, %i; prefetch.global.L2 [%in]", "the cost of prefetch"},
      {"mov.b32 %d, %i; frobnicate.b32 %e, %i", "the cost of frobnicate"},
  }));
  CHECK_THAT(warnings_of(hand_kernel(
                 code + "; and.b32 %d, %d, 255; mad.wide.u32 %p, %d, 4, %out; st.global.u32 [%p], 0;")),
             contains(warning));
}

TEST_CASE("A loop that counts up to zero and tests plain bits is run to its end") {
  const Trace trace = trace_kernel(hand_kernel(
      "mov.b32 %k, -5000; mad.wide.u32 %p, %i, 4, %in; again: ld.global.u32 %v, [%p]; add.s32 %k, %k, 1;"
      "setp.ne.b32 %q, %k, 0; @%q bra again;"));
  CHECK(trace.warnings.empty());
  CHECK(trace.groups.at(0).executions == Approx(5000));
}

TEST_CASE("A load that other SMs' stores must reach bypasses L1") {
  const auto [modifiers, kind] =
      GENERATE(table<std::string, AccessKind>({{"relaxed.gpu", AccessKind::uncached_load},
                                               {"acquire.sys", AccessKind::uncached_load},
                                               {"relaxed.cta", AccessKind::load}}));
  CHECK(trace_kernel(hand_kernel("mad.wide.u32 %p, %i, 4, %in; ld." + modifiers + ".global.u32 %v, [%p];"))
            .groups.at(0)
            .kind == kind);
}

TEST_CASE("More patterns of access than the trace keeps get a warning") {
  Kernel kernel{"k", "k", "", {4096, 1, 1, 1}};
  std::string parameters;
  std::string body;
  for (int at = 0; at < 100; ++at) {
    parameters += fmt::format("{}.param .u64 p{}", at > 0 ? "," : "", at);
    body += fmt::format(
        "ld.param.u64 %b{0}, [p{0}]; mad.wide.u32 %a{0}, %i, 4, %b{0}; st.global.u32 [%a{0}], 0;", at);
    kernel.arguments.push_back(buffer<int>(4096));
  }
  kernel.ptx = ".version 8.0\n.entry k(" + parameters + ") { mad.lo.u32 %i, %ctaid.x, %ntid.x, %tid.x;" +
               body + "ret; }";
  CHECK(trace_kernel(kernel).warnings.contains(TraceNote::groups_merged));
}

TEST_CASE("Operations on bits agree with the host's") {
  SAME_AS_HOST("and.b32 %e, %a, %b; not.b32 %f, %e; or.b32 %g, %f, 5; xor.b32 %d, %g, %c", U32, U32,
               (~(a & b) | 5) ^ c);
  SAME_AS_HOST("shl.b32 %d, %a, %b", U32, U32, b < 32 ? a << b : 0);
  SAME_AS_HOST("shr.s32 %d, %a, %b", U32, I32, static_cast<I32>(a) >> std::min(b, 31U));
  SAME_AS_HOST("shr.u64 %d, %a, %b", U64, U64, static_cast<U32>(b) < 64 ? a >> static_cast<U32>(b) : 0);
  SAME_AS_HOST("shf.l.wrap.b32 %d, %a, %a, %b", U32, U32, std::rotl(a, static_cast<int>(b % 32)));
  SAME_AS_HOST("shf.r.clamp.b32 %d, %a, %b, %c", U32, U32, (U64{b} << 32 | a) >> std::min(c, 32U));
  SAME_AS_HOST("bfe.u32 %d, %a, 5, 9", U32, U32, a >> 5 & 511);
  SAME_AS_HOST("bfe.s32 %d, %a, 5, 9", U32, I32, static_cast<I32>(a << 18) >> 23);
  SAME_AS_HOST("bfi.b32 %d, %a, %b, 8, 4", U32, U32, (b & ~0xf00U) | (a & 15) << 8);
  SAME_AS_HOST("prmt.b32 %d, %a, %b, 0x5432", U32, U32, a >> 16 | b << 16);
  SAME_AS_HOST("popc.b64 %d, %a", U64, U32, std::popcount(a));
  SAME_AS_HOST("clz.b32 %d, %a", U32, U32, std::countl_zero(a));
  SAME_AS_HOST("brev.b32 %e, %a; clz.b32 %d, %e", U32, U32, std::countr_zero(a));
  SAME_AS_HOST("bfind.shiftamt.u32 %d, %a", U32, U32, a == 0 ? -1 : std::countl_zero(a));
  SAME_AS_HOST("mov.b64 %d, {%a, %b}", U32, U64, U64{b} << 32 | a);
}

TEST_CASE("Floating-point arithmetic agrees with the host's") {
  SAME_AS_HOST("add.f32 %e, %a, %b; sub.f32 %d, %e, 0f3FC00000", float, float, a + b - 1.5F);
  SAME_AS_HOST("mul.f64 %d, %a, %b", double, double, a* b);
  SAME_AS_HOST("fma.rn.f64 %d, %a, %b, %c", double, double, std::fma(a, b, c));
  SAME_AS_HOST("div.rn.f32 %d, %a, %b", float, float, a / b);
  SAME_AS_HOST("sqrt.rn.f32 %e, %a; rcp.rn.f32 %d, %e", float, float, 1 / std::sqrt(a));
  SAME_AS_HOST("min.f32 %e, %a, %b; max.f32 %d, %e, %c", float, float, std::fmax(std::fmin(a, b), c));
  SAME_AS_HOST("copysign.f32 %d, %a, %b", float, float, std::copysign(b, a));
  SAME_AS_HOST("lg2.approx.f32 %d, %a", float, float, std::log2(double{a}));
  SAME_AS_HOST("cvt.rmi.f32.f32 %d, %a", float, float, std::floor(a));
  SAME_AS_HOST("cvt.rni.f64.f64 %d, %a", double, double, std::nearbyint(a));
  SAME_AS_HOST("cvt.sat.f32.f32 %d, %a", float, float, std::fmin(std::fmax(a, 0), 1));
  SAME_AS_HOST("cvt.rzi.s32.f32 %d, %a", float, I32,
               std::isnan(a) ? 0 : std::clamp<double>(a, INT32_MIN, INT32_MAX));
  SAME_AS_HOST("cvt.rn.f32.u32 %d, %a", U32, float, a);
  SAME_AS_HOST("setp.ltu.f32 %q, %a, %b; selp.u32 %d, 1, 0, %q", float, U32, !(a >= b));
  SAME_AS_HOST("setp.ne.f64 %q, %a, %b; selp.u32 %d, 1, 0, %q", double, U32, std::islessgreater(a, b));
}

TEST_CASE("A table of branch targets sends each thread to its case") {
  const Stores run(
      hand_kernel(
          "rem.u32 %k, %i, 3; table: .branchtargets zero, one, two; brx.idx %k, table;"
          "two: st.global.u8 [%out+2], 0; zero: st.global.u8 [%out], 0; ret; one: st.global.u8 [%out+1], 0;"),
      3);
  CHECK(run.offsets == decltype(run.offsets){{0, {0}}, {1, {1}}, {2, {2, 0}}});
}

TEST_CASE("Registers that are finished with give their memory back") {
  std::string body = "mov.u32 %r0, %i;";
  for (int block = 0; block < 2500; ++block)
    body +=
        fmt::format("setp.eq.u32 %p{0}, %r{0}, 0; add.u32 %r{1}, %r{0}, 1; @%p{0} ret;", block, block + 1);
  CHECK(warnings_of(hand_kernel(body)).empty());
}

TEST_CASE("Control flow that cannot be followed ends with a doubt") {
  CHECK_THAT(warnings_of(hand_kernel("again: bra again;")), contains("had not ended"));
  // Two ways into one loop.
  CHECK_THAT(warnings_of(hand_kernel("setp.lt.u32 %p, %i, 999; @%p bra b; a: add.u32 %i, %i, 1; b: bra a;")),
             contains("underestimated"));
  const Kernel outside =
      hand_kernel(".param .b32 r; call (r), f; ld.param.u32 %r, [r]; setp.eq.u32 %p, %r, 0; @%p ret;",
                  buffer<int>(1), ".extern .func (.param .b32 r) f();");
  CHECK_THAT(warnings_of(outside), contains("a call's parameter"));
  CHECK_THAT(warnings_of(hand_kernel(
                 ".local .b8 big[500000]; ld.local.u32 %r, [big]; setp.eq.u32 %p, %r, 0; @%p ret;")),
             contains("local memory"));
}

TEST_CASE("An argument may be stored and loaded in pieces of different widths") {
  const Kernel kernel = hand_kernel(
      ".param .b8 a[8]; .param .b32 r; st.param.v2.b16 [a], {1, 2}; st.param.b32 [a+4], 0x40000; call (r), "
      "f, (a);"
      "ld.param.u32 %r, [r]; mad.wide.u32 %at, %r, 4, %out; st.global.u32 [%at], 0;",
      buffer<int>(1),
      ".func (.param .b32 r) f(.param .b8 p[8]) { .reg .b32 %v<3>; ld.param.u32 %v0, [p]; shr.u32 %v0, %v0, "
      "16;"
      "ld.param.u16 %v1, [p+6]; mad.lo.u32 %v2, %v0, 10, %v1; st.param.b32 [r], %v2; ret; }");
  CHECK(Stores(kernel, 1).offsets[0] == std::vector<std::int64_t>{4L * 24});
}

TEST_CASE("Malformed or oversized PTX is refused with its cause") {
  const auto error = [](const std::string& body, const std::string& functions = "") {
    return input_error([&] { trace_kernel(hand_kernel(body, buffer<int>(1), functions)); });
  };
  CHECK_THAT(error("bra nowhere;"), contains("line 4 of its PTX: bra names a label"));
  CHECK_THAT(error("ld.global.u32 %r;"), contains("too few operands"));
  CHECK_THAT(error("add.u32 {}, %i;"), contains("lacks an operand"));
  std::string nest;
  for (int loop = 0; loop < 65; ++loop)
    nest = fmt::format("l{0}: add.u32 %i, %i, 1; {1} @%p bra l{0};", loop, nest);
  CHECK_THAT(error(nest), contains("64 deep"));
  std::string functions = ".func f0() { ret; }";
  for (int level = 0; level < 7; ++level) {
    functions += ".func f" + std::to_string(level + 1) + "() {";
    for (int call = 0; call < 10; ++call) functions += "call f" + std::to_string(level) + ";";
    functions += "}";
  }
  CHECK_THAT(error("call f7;", functions), contains("limit of 200000"));
}

TEST_CASE("Instructions with operands drawn at random are traced or refused") {
  const auto opcodes = split(
      "mov.b64 mov.pred add.s64 mul.wide.u32 div.s64 shl.b64 bfi.b64 cvt.rzi.u64.f16 cvta.local.u64 "
      "setp.lt.s32 "
      "ld.v4.u64 ld.local.u8 ld.param.u64 st.local.v2.f64 st.shared.u32 atom.cas.b32 red.add.f32 bar.red "
      "shfl.b32 bra brx.idx call",
      " ");
  const auto operands = split(
      "%i %in %out %p|%i -1 0f7FC00000 9223372036854775807 [%in] [%i+-9223372036854775808] [own+60] own top "
      "k {} {%i,%in,%p} () [",
      " ");
  std::mt19937 random(1);
  int traced = 0;
  for (int kernel = 0; kernel < 400; ++kernel) {
    std::string body = ".local .b8 own[64]; top:";
    for (int line = 0; line < 3; ++line) {
      body.append(random() % 4 == 0 ? " @%p " : " ").append(opcodes[random() % opcodes.size()]);
      for (int at = 0, count = static_cast<int>(2 + random() % 3); at < count; ++at)
        body.append(at == 0 ? " " : ",").append(operands[random() % operands.size()]);
      body += ";";
    }
    CAPTURE(body);
    const auto run = [&] { return Stores(hand_kernel(body + "st.global.u8 [%i], 0;"), 5); };
    traced += input_error(run) == "(accepted)" ? 1 : 0;
  }
  CHECK(traced > 100);
}

}  // namespace ubench::test
