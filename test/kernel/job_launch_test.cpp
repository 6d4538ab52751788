#include "ubench/kernel/job_launch.hpp"

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"

namespace ubench::test {
namespace {

KernelJob job_over_image(const std::vector<std::string>& specs, const std::string& grid = {}) {
  KernelJob job{.extent = {640, 480, 1, 2}};
  job.reference = Shape{32, 8, 1};
  if (!grid.empty()) set_grid(job, {&grid, 1}, "--grid");
  complete_launch(job);
  const NamedArrays arrays{{"x y.npy", std::get<Buffer>(parse_argument("f32[4]"))}};
  set_arguments(job, specs, {{}, &arrays});
  return job;
}

TEST_CASE("In an argument, x is the block and X the extent") {
  const auto [spec, grid, meant, follows_block] =
      GENERATE(table<std::string, std::string, std::string, bool>({
          {"f32[X*Y]", "", "f32[307200]", false},
          {"f32[XxY]", "", "f32[307200]", false},
          {"f32[64 x 0x10]", "", "f32[1024]", false},
          {"f32[max(X,700)]", "", "f32[700]", false},
          {"@x y.npy", "", "f32[4]", false},
          {"{@x y.npy,i32=X}", "", "{f32[4],i32=640}", false},
          {"tex2d(f32[X*Y],X,Y,array)", "", "tex2d(f32[307200],640,480,array)", false},
          {"i32=x", "cdiv(X,x),cdiv(Y,y)", "i32=32", true},
          {"f32[cdiv(X,x)]", "", "f32[20]", true},
          {"{i32=blockDim.x,i32=blockDim.y*Y}", "", "{i32=32,i32=3840}", true},
      }));
  INFO(spec);
  const KernelJob job = job_over_image({spec}, grid);
  CHECK(job.arguments.at(0) == parse_argument(meant));
  CHECK(job.rule.arguments.contains(0) == follows_block);
}

TEST_CASE("Where x once meant the extent, the error says what to write") {
  const auto [spec, grid, wanted] = GENERATE(table<std::string, std::string, std::string>({
      {"f32[x*y]", "", "f32[X*Y]"},
      {"i32=y", "", "i32=Y"},
      {"f32[4xy]", "8", "f32[4xY]"},
      {"f32[4 x y]", "8", "f32[4 x Y]"},
      {"{@x y.npy,i32=x}", "8", "{@x y.npy,i32=X}"},
  }));
  CHECK_THAT(input_error([&given = spec, &rule = grid] { job_over_image({given}, rule); }),
             contains("For the extent, write '" + wanted + "'"));
}

TEST_CASE("A variable may be named x, and cannot follow the block") {
  KernelJob job = job_over_image({});
  set_symbols(job, std::vector<std::string>{"x=i32=X"}, {});
  CHECK(job.symbols.at(0).contents == parse_argument("i32=640"));
  CHECK_THAT(input_error([&] { set_symbols(job, std::vector<std::string>{"n=i32=x"}, {}); }),
             contains("write 'i32=X'"));
}

TEST_CASE("A size's formula keeps a hexadecimal number") {
  CHECK(job_over_image({"f32[0x10*X]"}).sizes.at(0).expression == "4*(0x10*X)");
  CHECK(job_over_image({"u32=0xff"}).sizes.empty());
}

TEST_CASE("A stated grid that names waves tunes it, unless the job gives its values") {
  KernelJob job = job_over_image({}, "min(cdiv(X, x), waves*sms)");
  REQUIRE(job.parameters.size() == 1);
  CHECK(job.parameters[0].values.size() > 4);
  CHECK_FALSE(changes_code(job, job.parameters[0]));
  set_parameter(job, "waves=3,5", "--param");
  complete_launch(job);
  CHECK(job.parameters.at(0).values == std::vector<std::int64_t>{3, 5});
}

}  // namespace
}  // namespace ubench::test
