#include "ubench/kernel/memory_image.hpp"

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/hand_kernel.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/kernel/argument_spec.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

Pointer to_own(std::int64_t offset, std::int64_t count) {
  return {offset, {std::get<Buffer>(buffer<int>(count, ramp(0, 1)))}};
}

TEST_CASE("Pointers in structs and in buffers become relocations, and may alias") {
  const Buffer table{
      ScalarType::u64, 2, constant(0), {}, {}, {to_own(0, 5), {.offset = 8, .ordinal = 1, .element = 3}}};
  const std::vector<Argument> arguments{Value{{}, Bytes(24), {to_own(0, 7), to_own(16, 9)}}, table};
  const MemoryImage image = memory_image(arguments);
  REQUIRE(image.allocations.size() == 4);
  CHECK(image.allocations[1].name == "argument 1, buffer 2");
  CHECK(image.allocations[0].seed != image.allocations[1].seed);
  const std::vector<std::uint64_t> bases{1000, 2000, 3000, 4000};
  CHECK(image.parameters[0].placed(bases) ==
        std::get<Value>(value(std::array<std::uint64_t, 3>{1000, 0, 2000})).bytes);
  CHECK(image.allocations[2].relocations.at(0).address(bases) == 4000);
  CHECK(image.allocations[2].relocations.at(1).address(bases) == 2012);
  CHECK(buffer_bytes(arguments) == 4 * (7 + 9 + 5) + 16);
}

TEST_CASE("A pointer to no buffer, or outside one, is refused") {
  const auto refusal = [](const Pointer& pointer) {
    return input_error([&] {
      memory_image(std::vector<Argument>{buffer<int>(4), Value{{}, Bytes(8), {pointer}}});
    });
  };
  CHECK_THAT(refusal({.argument = 1}), contains("no such buffer"));
  CHECK_THAT(refusal({.element = 5}), contains("element 5 of argument 1, which has 4"));
  CHECK_THAT(refusal({.offset = 1}), contains("at byte 1 of its 8"));
}

TEST_CASE("The tracer follows a pointer that lies in a buffer") {
  const Buffer table{ScalarType::u64, 1, constant(0), {}, {}, {to_own(0, 64)}};
  const Stores run(
      hand_kernel("ld.global.u64 %row, [%in]; mad.wide.u32 %a, %i, 4, %row; ld.global.u32 %v, [%a];"
                  "mad.wide.u32 %b, %v, 8, %out; st.global.u32 [%b], 0;",
                  table),
      8);
  CHECK(run.offsets.at(7) == std::vector<std::int64_t>{56});
}

TEST_CASE("A sweep keeps pointers, rules and settings, in a version that older readers refuse") {
  Sweep sweep = small_sweep();
  CHECK_THAT(sweep_to_text(sweep), contains("\"format_version\": 1"));
  KernelSweep& first = sweep.kernels.front();
  first.kernel.arguments = {Value{{}, Bytes(16), {to_own(0, 7), {.offset = 8, .element = 2}}}};
  first.kernel.symbols = {{"planes", value(64)}};
  first.kernel.rule = {{"waves*sms"}, "4*threads", {}, 1, 132};
  const Settings eight{{{"waves", 8}}};
  first.timings = {{{64, 1, 1}, {16}, {{{"waves", 4}}}}, {{64, 1, 1}, {32, 48}, eight}};
  first.refused = {{{96, 1, 1}, {Code::other, "wrong"}, eight}};
  first.counters.rows.clear();
  const std::string text = sweep_to_text(sweep);
  CHECK_THAT(text, contains("\"format_version\": 2"));
  const KernelSweep read = sweep_from_text(text, "sweep").kernels.front();
  CHECK(read.kernel == first.kernel);
  CHECK(read.refused == first.refused);
  CHECK(read.find(Config({64, 1, 1}, eight))->time_us() == 40);
}

TEST_CASE("A uniform fill never reaches its upper bound, however few bits its type has") {
  const auto type = GENERATE(ScalarType::f16, ScalarType::bf16, ScalarType::f32);
  const Fill fill = GENERATE(uniform(0, 1), uniform(-1, 0), uniform(-3, -2), uniform(1 - 0x1p-22, 1));
  double highest = -HUGE_VAL;
  for (std::uint64_t index = 0; index < 50000; ++index)
    highest = std::max(highest, decode(type, element_bits(type, fill, 0, index)));
  const bool has_room = encode(type, fill.low) != encode(type, fill.high);
  CHECK((has_room ? highest < fill.high : highest == fill.high));
}

TEST_CASE("A hexadecimal number in a size is no product") {
  const auto count = [](const char* spec) {
    return std::get<Buffer>(parse_argument(spec, {}, Extent{3, 5, 1, 2})).count;
  };
  CHECK(count("f32[16+0x1000]") == 4112);
  CHECK(count("f32[0X1e*X]") == 90);
  CHECK(count("f32[10x20]") == 200);
  CHECK(count("f32[0x10x2]") == 32);
}

}  // namespace
}  // namespace ubench::test
