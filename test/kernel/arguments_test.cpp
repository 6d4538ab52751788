#include "test/support/catch.hpp"
#include "test/support/damaged.hpp"
#include "test/support/edit.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/kernel/argument_spec.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/job_shapes.hpp"
#include "ubench/kernel/npy.hpp"

namespace ubench::test {
namespace {

std::string npy(const std::string& descr, const std::string& shape, const std::string& data) {
  const std::string header = "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST_CASE("A fill of integers is exact, or is refused") {
  CHECK(std::get<Buffer>(parse_argument("i32[4]=0xFFFFFFFF")).fill == constant(-1));
  for (const char* spec : {"i64[4]=9007199254740993", "u64[4]=0xFFFFFFFFFFFFFFFF"})
    CHECK_THAT(input_error([&] { parse_argument(spec); }), contains("exactly"));
  CHECK_THAT(input_error([] { parse_argument("bool[4]=7"); }), contains("randint(0,2)"));
}

TEST_CASE("Expressions follow C's precedence") {
  const auto at_block = [](std::string_view text, Shape block) {
    return evaluate_with(text, "where", launch_variables({}, block, 1));
  };
  CHECK(evaluate_with("(4096 + 2) * 4096", "size", {}) == 16785408);
  CHECK(evaluate_with("1 << 2 + 1", "size", {}) == 8);
  CHECK(evaluate_with("10 - 4 - 3", "size", {}) == 3);
  CHECK(at_block("x % 32 == 0 && threads <= 256 || z > 1", Shape{64, 4, 1}) == 1);
  CHECK(at_block("x >= y && !(y != 5)", Shape{64, 4, 1}) == 0);
  CHECK(at_block("x > 1 && 64 % (x - 1) == 0", Shape{1, 4, 1}) == 0);
}

TEST_CASE("A scalar keeps every bit of its value") {
  CHECK(parse_argument("i32=4096") == value(4096));
  CHECK(parse_argument(" I32 = -64*64 ") == value(-4096));
  CHECK(parse_argument("f32=0.5f") == value(0.5F));
  CHECK(parse_argument("f64=1e-3") == value(1e-3));
  CHECK(parse_argument("i64=1e6") == value(std::int64_t{1000000}));
  CHECK(parse_argument("u64=0x9e3779b97f4a7c15") == value(std::uint64_t{0x9e3779b97f4a7c15}));
  CHECK(parse_argument("u64=18446744073709551615") == value(UINT64_MAX));
  CHECK(parse_argument("bool=true") == value(std::uint8_t{1}));
  CHECK(parse_argument("null") == value(std::uint64_t{0}));
}

TEST_CASE("A struct is laid out with natural alignment") {
  const auto passed = std::get<Value>(parse_argument("{u8=1, {f64=2, i16=3}, bool=true}"));
  REQUIRE(passed.bytes.size() == 32);
  CHECK_FALSE(passed.type);
  CHECK(passed.bytes[15] == std::byte{0x40});
  CHECK(passed.bytes[16] == std::byte{3});
  CHECK(passed.bytes[24] == std::byte{1});
}

TEST_CASE("A buffer has a size and an initialiser") {
  CHECK(parse_argument("f32[(4096+2)*4096]") == buffer<float>(std::int64_t{4098} * 4096, uniform(0, 1)));
  CHECK(parse_argument("i32[64X64]") == buffer<int>(4096, constant(0)));
  CHECK(parse_argument("u8[9]=randint(0, 256)") == buffer<std::uint8_t>(9, randint(0, 256)));
  CHECK(parse_argument("i32[9]=ramp(8,-1)") == buffer<int>(9, ramp(8, -1)));
  CHECK(parse_argument("f64[9]=-2.5") == buffer<double>(9, constant(-2.5)));
}

TEST_CASE("Sizes and values may name the sides of the extent") {
  const Extent extent{640, 480, 3, 3};
  CHECK(parse_argument("f32[X*Y]", {}, extent) == buffer<float>(std::int64_t{640} * 480));
  CHECK(parse_argument("f32[2x(X+1)xZ]", {}, extent) == buffer<float>(std::int64_t{2} * 641 * 3));
  CHECK(parse_argument("i32[Y]=randint(0,X)", {}, extent) == buffer<int>(480, randint(0, 640)));
  CHECK(parse_argument("i32=Y-1", {}, extent) == value(479));
  CHECK_THAT(input_error([&] { parse_argument("i32=W", {}, extent); }), contains("X, Y or Z"));
}

TEST_CASE("A bad argument is refused with its cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"4096", "write TYPE=VALUE"},
      {"float=1", "'float' is not a type"},
      {"i32=3000000000", "outside the range of i32"},
      {"u8=-1", "outside the range of u8"},
      {"i32=0.5", "not a whole number"},
      {"f32=1/3", "would round down"},
      {"f16=1e9", "outside the range of f16"},
      {"bool=2", "true, false"},
      {"f32[0]", "has 0 elements"},
      {"f32[1,024]", "expected an operator"},
      {"f32[4294967296*4294967296]", "overflows"},
      {"f32[n]", "'n' is not"},
      {"f32[4", "']' is missing"},
      {"f32[4]=normal(0,1)", "the initialiser is"},
      {"f32[4]=uniform(1,0)", "above LOW"},
      {"u8[4]=randint(0,257)", "range of u8"},
      {"{i32=1", "'}' is missing"},
      {"f32[" + std::string(100, '(') + "]", "nested deeper"},
      {"@absent.npy", "cannot read absent.npy"}};
  for (const auto& refused : cases)
    CHECK_THAT(input_error([&] { parse_argument(refused.first); }), contains(refused.second));
}

Buffer read_npy(const std::string& bytes) {
  static const Scratch folder;
  return load_npy(folder.write("in.npy", bytes), 1 << 20);
}

TEST_CASE("An array in memory is named like a file, and is not copied") {
  const std::array<float, 4> mine{1, 2, 3, 4};
  const NamedArrays arrays{{"mine", borrowed_array("<c8", std::as_bytes(std::span(mine)), "an array")}};
  const auto passed = std::get<Buffer>(parse_argument("@mine", {{}, &arrays}));
  CHECK((passed.type == ScalarType::f32 && passed.count == 4));
  CHECK(static_cast<const void*>(passed.given_bytes().data()) == mine.data());
}

TEST_CASE("A .npy file gives its type, size and contents") {
  const Buffer read = read_npy(npy("<i2", "(2, 3)", "aabbccddeeff"));
  CHECK(read.type == ScalarType::i16);
  CHECK(read.count == 6);
  CHECK(initial_contents(read, 0).back() == std::byte{'f'});
  CHECK(read_npy(npy("<c8", "()", "12345678")).count == 2);

  const auto refusal = [](const std::string& bytes) { return input_error([&] { read_npy(bytes); }); };
  CHECK_THAT(refusal(npy("<f4", "(3,)", "1234")), contains("calls for 12"));
  CHECK_THAT(refusal(npy(">f4", "(1,)", "1234")), contains("big-endian"));
  CHECK_THAT(refusal(npy("|O", "(1,)", "1234")), contains("dtype '|O'"));
  CHECK_THAT(refusal(npy("<f4", "(1,)", "").substr(0, 30)), contains("cut short"));
  CHECK_THAT(refusal("PK and the rest of an archive"), contains("not a .npy file"));
}

TEST_CASE("A damaged argument or .npy file is refused, or gives a buffer that can be read to its end") {
  const std::string sound = GENERATE(std::string("i16[(7+1)*64]=randint(-5,50)"), "f16[1<<4]=ramp(1,0.5)",
                                     npy("<i2", "(2, 3)", "aabbccddeeff"));
  int accepted = 0;
  for (int seed = 0; seed < 2000; ++seed) {
    const std::string text = damaged(sound, mix_bits(seed));
    Argument read;
    const auto parse = [&] { read = sound.ends_with(')') ? parse_argument(text) : read_npy(text); };
    const auto* buffer = input_error(parse) == "(accepted)" ? std::get_if<Buffer>(&read) : nullptr;
    if (buffer == nullptr) continue;
    ++accepted;
    CAPTURE(text);
    REQUIRE(buffer->count > 0);
    REQUIRE((!buffer->contents || std::ssize(*buffer->contents) == buffer->bytes()));
    REQUIRE(
        std::isfinite(decode(buffer->type, element_bits(buffer->type, buffer->fill, 0, buffer->count - 1))));
  }
  CHECK((accepted > 20 && accepted < 1000));
}

TEST_CASE("A job file's paths are relative to it, and unknown keys are noted") {
  const Scratch folder;
  folder.write("in.npy", npy("|u1", "(2,)", "ab"));
  const std::string text =
      R"({"source": "a.cu", "extent": [64, 32], "args": ["@in.npy", "i32=2"], "colour": 1,
      "reference": [16, 16], "include": ["inc"], "shapes": "pow2", "where": "x == y", "tolerance": 0.01})";
  std::vector<std::string> notes;
  const KernelJob job = load_job(folder.write("job.json", text), notes);
  CHECK(job.source == folder.path() / "a.cu");
  CHECK(job.include.at(0) == folder.path() / "inc");
  CHECK(job.extent == Extent{64, 32, 1, 2});
  CHECK(std::get<Buffer>(job.arguments.at(0)).count == 2);
  CHECK(job.reference == Shape{16, 16, 1});
  CHECK(job.tolerance == 0.01);
  CHECK(job_shapes(job, {}).size() == 6);
  REQUIRE(notes.size() == 1);
  CHECK_THAT(notes[0], contains("'colour'"));

  const auto spoilt = folder.write("bad.json", replaced(text, "[64, 32]", "[64, 0]"));
  CHECK_THAT(input_error([&] { load_job(spoilt, notes); }), contains("extent[1] is 0"));
}

}  // namespace
}  // namespace ubench::test
