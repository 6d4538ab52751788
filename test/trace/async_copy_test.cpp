#include "test/support/catch.hpp"
#include "test/support/hand_kernel.hpp"
#include "test/support/whole_launch.hpp"
#include "ubench/kernel/argument_spec.hpp"

namespace ubench::test {
namespace {

TEST_CASE("cp.async reads as many bytes as its fourth operand says, and stores zeros for the rest") {
  const auto [guard, fourth, low, high] =
      GENERATE(table<std::string, std::string, std::uint64_t, std::uint64_t>({
          {"", "", 0x01010101, 0x01010101},
          {"", ", 4", 0x01010101, 0},
          {"", ", 6", 0x01010101, 0x0101},
          {"", ", 0", 0, 0},
          {"", ", yes", 0, 0},
          {"", ", !yes", 0x01010101, 0x01010101},
          {"@yes", ", yes", 0, 0},
          {"@!yes", ", 8", 9, 9},
      }));
  CAPTURE(guard, fourth);
  const Kernel kernel = hand_kernel(
      ".shared .align 8 .b8 tile[8]; .reg .pred yes; setp.eq.u32 yes, %i, 0; st.shared.v2.u32 [tile], {9, "
      "9};" +
          guard + " cp.async.ca.shared.global [tile], [%in], 8" + fourth +
          "; cp.async.wait_all; ld.shared.v2.u32 {%a, %b}, [tile]; st.global.v2.u32 [%out], {%a, %b};",
      parse_argument("i32[2]=16843009"));
  const WholeLaunch launch(kernel, {1, 1, 1}, {1, 1, 1}, 0);
  std::map<std::uint64_t, std::uint64_t> stored;
  for (const Effects::Store& store : launch.effects.stores) stored[store.address] = store.bits;
  REQUIRE(stored.size() == 2);
  CHECK(stored.begin()->second == low);
  CHECK(stored.rbegin()->second == high);
}

}  // namespace
}  // namespace ubench::test
