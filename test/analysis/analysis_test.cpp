#include "test/support/catch.hpp"
#include "test/support/decoded.hpp"
#include "ubench/analysis/ordering.hpp"

namespace ubench::ptx {
namespace {

using test::decoded;
using test::first_of;

TEST_CASE("Loops nest, and a branch's paths meet at its post-dominator") {
  const auto info = decoded(R"(
    outer: mov.u32 %r1, 0;
    inner: @%p1 bra skip;
    add.u32 %r1, %r1, 1;
    skip: @%p2 bra inner;
    @%p3 bra outer;)");
  const ControlFlow& flow = info->control_flow();
  REQUIRE(flow.loops.size() == 2);
  CHECK_FALSE(flow.is_irreducible);
  CHECK(flow.loops[0].blocks == std::vector{1, 2, 3, 4, 5});
  CHECK(flow.loops[1].blocks == std::vector{2, 3, 4});
  CHECK(flow.loops[1].parent == 0);
  CHECK(flow.blocks[2].post_dominator == 4);
  CHECK(flow.region(2) == std::vector{3});
  CHECK(flow.region(4) == std::vector{2, 3, 4});
  CHECK(flow.blocks[4].dominator == 2);
}

TEST_CASE("A kernel that compares only indices cannot seek an extreme") {
  const auto orders = [](const std::string& use) {
    return orders_data(*decoded("ld.shared.u32 %r1, [%r4]; mov.u32 %r2, %tid.x; mov.u32 %r3, %r1;" + use));
  };
  CHECK_FALSE(orders("add.u32 %r3, %r1, %r1; setp.lt.u32 %p1, %r2, %r4; min.u32 %r4, %r2, 9;"));
  CHECK(orders("max.u32 %r4, %r2, %r1;"));
  CHECK(orders("setp.lt.u32 %p1, %r2, %r3;"));
  CHECK(orders("red.shared.max.u32 [%r4], %r2;"));
}

TEST_CASE("A loop with two ways in is irreducible") {
  CHECK(decoded("@%p1 bra two; one: add.u32 %r1, %r1, 1; two: @%p2 bra one;")->control_flow().is_irreducible);
}

TEST_CASE("A guarded write leaves a register live") {
  const auto live_at_entry = [](const std::string& guard) {
    return decoded("setp.eq.u64 %p1, %rd0, 0;" + guard + " mov.u32 %r1, 1; st.u32 [%rd0], %r1;")
        ->liveness()
        .live_in[0]
        .size();
  };
  CHECK(live_at_entry("") == 0);
  CHECK(live_at_entry("@%p1") == 1);
}

TEST_CASE("A value varies by thread through data, carries and the branches that choose it") {
  const auto [body, is_uniform] = GENERATE(table<std::string, bool>({
      {"mov.u32 %r2, %ctaid.x;", true},
      {"add.u32 %r2, %r1, 1;", false},
      {"@%p1 ret; mov.u32 %r2, 0; again: add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 9; @%p2 bra again;",
       true},
      {"mov.u32 %r2, 0; again: add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, %r1; @%p2 bra again;", false},
      {"mov.u32 %r2, 0; @%p1 bra meet; mov.u32 %r2, 1; meet:", false},
      {"mov.u32 %r2, 0; @%p1 mov.u32 %r2, 1;", false},
      {"add.cc.u32 %r3, %r1, -1; addc.u32 %r2, 0, 0;", false},
      {"atom.global.add.u32 %r2, [%rd0], 1;", false},
  }));
  CAPTURE(body);
  const auto info =
      decoded("mov.u32 %r1, %tid.x; setp.gt.u32 %p1, %r1, 3;" + body + "st.global.u32 [%rd0], %r2;");
  const Sources sources = info->uniformity().of_register[first_of(*info, Opcode::st).inputs[1].index];
  CHECK(((sources & kVariesInBlock) == 0) == is_uniform);
}

}  // namespace
}  // namespace ubench::ptx
