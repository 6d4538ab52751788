#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/base/statistics.hpp"

namespace ubench::test {

TEST_CASE("Extents are read as people type them") {
  for (const char* text : {"64x32", "64X32", " 64 × 32 ", "64*32", "64,32", "(64, 32)", "[64,32]"})
    CHECK(parse_extent(text) == Extent{64, 32, 1, 2});
  for (const char* text :
       {"", "0", "-4", "4x", "1x2x3x4", "1.5", "1,024", "(4", "99999999999999999999", "2000000x2000000"}) {
    CHECK_THAT(input_error([&] { parse_extent(text); }), contains("--extent"));
  }
}

TEST_CASE("Numbers must be whole, finite and in range where that is asked") {
  CHECK(parse_integer(" +7", "n", 0, 7) == 7);
  CHECK(parse_number("-2.5e3", "n") == -2500);
  CHECK_THAT(input_error([] { parse_integer("8", "n", 0, 7); }), contains("0 to 7"));
  for (const char* text : {"nan", "inf", "1e999", "1x"}) {
    CHECK_THAT(input_error([&] { parse_number(text, "n"); }), contains("not a finite number"));
  }
}

TEST_CASE("Quantiles interpolate, and the median's interval leaves outliers out") {
  CHECK(median({4, 1, 3, 2}) == 2.5);
  CHECK(quantile({10, 20}, 0.25) == 12.5);
  CHECK(geometric_mean(std::array{2.0, 8.0}) == Approx(4));
  CHECK(median_interval({3, 1, 2}).high == 3);
  CHECK(median_interval({1, 2, 3, 4, 5, 6, 7, 8, 9, 1000}).high == 9);
}

TEST_CASE("The digest is FNV-1a") { CHECK(digest("a") == "af63dc4c8601ec8c"); }

TEST_CASE("A file is replaced whole and leaves nothing beside it") {
  const Scratch scratch;
  scratch.write("file", "the old contents");
  const std::filesystem::path path = scratch.write("file", "new");
  CHECK(read_file(path) == "new");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.path()), {}) == 1);
  CHECK_THAT(input_error([&] { read_file(path, 2); }), contains("the limit is 2"));
  CHECK_THAT(input_error([&] { read_file(scratch.path()); }), contains("cannot read"));
  CHECK_THAT(input_error([&] { read_file("/dev/null"); }), contains("not a regular file"));
  CHECK_THAT(input_error([&] { require_writable_folder(path / "below"); }), contains("cannot create"));
}

TEST_CASE("Documents keep plain arrays on one line, and errors name the field") {
  const Json document = parse_json(R"({"a": [{"b": [1, 2.5]}]})", "f");
  CHECK(to_text(document["a"][0]) == "{\n  \"b\": [1,2.5]\n}\n");
  CHECK(input_error([&] { Field(document, "f")["a"].items()[0]["b"].shape(); }) ==
        "f: a[0].b[1] must be a whole number");
  CHECK_THAT(input_error([] { parse_json(std::string(1000, '['), "f"); }), contains("nested deeper"));
  CHECK(parse_json("// why\n[1 /* and why */]", "f") == Json::array({1}));
  CHECK(rounded(123.456) == 123.5);
}

TEST_CASE("A process gets its arguments untouched, and its outputs and status come back") {
  CHECK(run_process({"printf", "%s", "$(echo x) * ;"}).out == "$(echo x) * ;");
  const ProcessResult result =
      run_process({"sh", "-c", "head -c 300000 /dev/zero >&2; cat; pwd; exit 3"}, "/");
  CHECK(result.status == 3);
  CHECK(result.out == "/\n");
  CHECK(result.err.size() == 300000);
  CHECK(run_process({"sh", "-c", "kill -9 $$"}).status == 137);
  CHECK_THROWS_WITH(run_process({"ubench-no-such-program"}), contains("cannot start ubench-no-such-program"));
}

}  // namespace ubench::test
