#include "test/support/catch.hpp"
#include "test/support/damaged.hpp"
#include "test/support/jobs.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/kernel/memory_image.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

MemoryImage image_of(const Specs& arguments, const Specs& symbols = {}) {
  const KernelJob job = job_of("", "", arguments, symbols);
  return memory_image(job.arguments, job.symbols);
}

/// Allocation n lies at 10000 (n + 1).
std::vector<std::uint64_t> placed_words(const Datum& datum) {
  std::vector<std::uint64_t> bases;
  for (std::uint64_t base = 10000; base < 200000; base += 10000) bases.push_back(base);
  const Bytes bytes = datum.placed(bases);
  std::vector<std::uint64_t> words(bytes.size() / 8);
  std::memcpy(words.data(), bytes.data(), 8 * words.size());
  return words;
}

using Longs = std::vector<std::uint64_t>;

TEST_CASE("A struct holds buffers at any depth, and inline arrays") {
  const MemoryImage image =
      image_of({"{f32[1024]=uniform(-1,1), i32=32, {u8[64], u64=min(8,9)}, 2*2*u32=1, null}"});
  CHECK(placed_words(image.parameters[0]) == Longs{10000, 32, 20000, 8, 0x100000001, 0x100000001, 0});
  CHECK(image.allocations.at(0).buffer.fill == uniform(-1, 1));
  CHECK(image_of({"{}"}).parameters[0].bytes.size() == 1);
}

TEST_CASE("A file in a struct keeps the case of its name") {
  const Scratch folder;
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }\n";
  folder.write("In.npy",
               std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + "ab");
  CHECK(buffer_bytes({parse_argument("{I32=1, [2*@In.npy]}", {folder.path()})}) == 16 + 2 * 2);
}

TEST_CASE("A list is a buffer of its items, and each repeat has its own buffers") {
  const MemoryImage image = image_of({"[3*f32[X]]", "[i32=1, 2*i32=7]", "[2*{i16=5, f64[4]}]"});
  REQUIRE(image.allocations.size() == 8);
  CHECK(image.allocations[0].buffer == std::get<Buffer>(buffer<std::uint64_t>(3, constant(0))));
  CHECK(image.allocations[1].name == "argument 1, buffer 1");
  CHECK(image.allocations[1].seed != image.allocations[2].seed);
  CHECK(image.allocations[4].buffer.type == ScalarType::i32);
  CHECK(initial_contents(image.allocations[4].buffer, 0) ==
        std::get<Value>(value(std::array{1, 7, 7})).bytes);
  const Allocation& structs = image.allocations[5];
  CHECK(placed_words({{}, initial_contents(structs.buffer, 0), structs.relocations}) ==
        Longs{5, 70000, 5, 80000});
}

TEST_CASE("Offsets count elements, and arguments may share a buffer") {
  const MemoryImage image =
      image_of({"f32[1056]+16=2", "{i32=1,f64[9],f64[9]}", "[2*u8[9]]", "{&1, &1+X, &2.2+1, &3, &3.1}"},
               {"pointer=&2"});
  CHECK(placed_words(image.parameters[0]) == Longs{10064});
  CHECK(image.allocations[0].buffer.fill == constant(2));
  CHECK(placed_words(image.parameters[3]) == Longs{10000, 10256, 30008, 40000, 50000});
  CHECK(placed_words(image.variables[0]) == Longs{20000});
}

TEST_CASE("Each texture has its own handle") {
  const MemoryImage image = image_of(
      {"u8[4*6*5]", "{tex1d(&1), TEX2D(&1, 6, 5, channels=4, to_float, Linear, normalized, mirror)}"},
      {"volume=tex3d(f32[8]=uniform(0,2),2,2,2)"});
  CHECK(placed_words(image.parameters[1]) == Longs{1, 2});
  CHECK(placed_words(image.variables[0]) == Longs{3});
  CHECK(image.textures.at(1).texture ==
        Texture{{6, 5}, 4, Texture::Addressing::mirror, false, true, true, true});
  CHECK(image.textures.at(2).texture.is_array);
}

TEST_CASE("A bad list, pointer, texture or symbol is refused with its cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[]", "write TYPE=VALUE"},
      {"[i32=1", "must end with ']'"},
      {"[0*i32=1]", "repeated 0 times"},
      {"[(1<<40)*i32=1]", "at most 16 MiB"},
      {"[1000*[1000*f32[1]]]", "65536 pointers"},
      {"[[[[[[[null]]]]]]]", "nested deeper"},
      {"&0", "counted from 1"},
      {"&1.1.1", "write &ARGUMENT"},
      {"&2", "no such buffer"},
      {"&1.1", "no such buffer"},
      {"&1+9", "element 9 of argument 1, which has 8"},
      {"f32[8]+9", "outside the buffer"},
      {"f32[8]-1", "may follow"},
      {"tex2d(f32[8],4)", "write tex1d"},
      {"tex1d(i32=1)", "write tex1d"},
      {"tex2d(&1,4,4)", "more than the 8 elements"},
      {"tex1d(f32[8],cubic)", "no option of a texture"},
      {"tex1d(f32[9],channels=3)", "1, 2 or 4"},
      {"tex1d(f32[8],linear)", "add 'array'"},
      {"tex2d(i32[8],4,2,linear)", "needs f16, f32 or to_float"},
      {"tex2d(f32[8],4,2,wrap)", "need 'normalized'"},
      {"tex1d([f32[8]])", "cannot hold pointers"}};
  for (const auto& refused : cases) {
    CAPTURE(refused.first);
    CHECK_THAT(input_error([&] { image_of({"f32[8]", refused.first}); }), contains(refused.second));
  }
  for (const char* text : {"planes", "planes=64", "=i32=1", "f32[4]=1"})
    CHECK_THAT(input_error([&] { parse_symbol(text); }), contains("write NAME=SPEC"));
}

TEST_CASE("A damaged struct is refused, or gives memory that can be placed") {
  int accepted = 0;
  for (int seed = 0; seed < 2000; ++seed) {
    const std::string text = damaged("{[2*{i16=5,f64[4]+1}],&1.1+2,tex2d(u8[12],4,3,array)}", mix_bits(seed));
    const auto place = [&] {
      const MemoryImage image = image_of({text});
      image.parameters[0].placed(Longs(image.allocations.size()));
    };
    accepted += input_error(place) == "(accepted)" ? 1 : 0;
  }
  CHECK((accepted > 5 && accepted < 1000));
}

TEST_CASE("A sweep keeps lists and textures") {
  const std::string spec =
      GENERATE("[i32=1,i32=2]", "{[2*{i16=5,f64[4]}],&1.1+2}", "[[[[[[tex2d(f32[8],4,2,border,array)]]]]]]");
  Sweep sweep = small_sweep();
  sweep.kernels.front().kernel.arguments = {parse_argument(spec)};
  const std::string text = sweep_to_text(sweep);
  CHECK_THAT(text, contains("\"format_version\": 2"));
  CHECK(sweep_from_text(text, "sweep").kernels.front().kernel == sweep.kernels.front().kernel);
}

}  // namespace
}  // namespace ubench::test
