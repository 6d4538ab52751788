// A generated header against proofs that are made by hand: blocks of 128 are proved, and blocks of 64 are
// shipped.

#include "reports/block_header.hpp"
#include "test/support/header.hpp"
#include "test/support/jobs.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/ubench.hpp"

namespace ubench::test {
namespace {

constexpr Extent kProvedUpTo{1 << 20, 1, 1, 1};
const ArgumentField kIn{.argument = 0, .bytes = 8};
const ArgumentField kOut{.argument = 1, .bytes = 8};
const ArgumentField kCount{.argument = 2, .bytes = 4};

struct HandProvedJob {
  HandProvedJob() {
    job.extent = {1024, 1, 1, 1};
    job.reference = Shape{64, 1, 1};
  }

  std::string header(const Specs& arguments, const Proof& proof, const Settings& best = {}) {
    set_arguments(job, arguments, {});
    Problem problem{.main = {uncompiled_kernel(job)}, .reference = shipped_config(job, *job.reference)};
    problem.main.kernel.name = "k";
    problem.reference->settings.grid = job.reference_grid;
    problem.code_parameters = {"ITEMS"};
    Answer answer{job,
                  {{.device = load_model("h100").device, .problem = std::make_shared<Problem>(problem)}}};
    answer.best.block = {128, 1, 1};
    answer.best.settings = best;
    answer.best.verdict = LaunchVerdict::by(std::make_shared<Proof>(proof));
    return block_header(table_of_launch(answer), "h");
  }

  KernelJob job;
  Specs usual{"f32[X]", "f32[X]", "i32=X"};
};

TEST_CASE_METHOD(HandProvedJob, "A proof for one extent gives the shipped launch at any other") {
  CHECK(launches_from(header(usual, {}),
                      {"by_extent(gpu, 1024)", "by_extent(gpu, 1088)", "by_extent(nullptr, 960)",
                       "by_extent(gpu, 0)", "by_extent(gpu, -1)", "by_extent(gpu, 1LL << 40)"}) ==
        Specs{"8 of 128", "17 of 64", "15 of 64", "refused", "refused", "refused"});
}

TEST_CASE_METHOD(HandProvedJob, "A grid that was given as a number is not guessed at other extents") {
  job.reference_grid = Grid{17, 1, 1};
  const Proof proof{{assume::InRange{kCount, 512, 2048}}, true, kProvedUpTo};
  const Specs calls{"by_extent(gpu, 2048)", "by_extent(gpu, 4096)", "h::launch_for(gpu, {1024}, p, p, 7)",
                    "h::Launch{h::grid_for({128, 1, 1}, 4096), {0, 0, 0}, 0}"};
  CHECK(launches_from(header(usual, proof), calls) == Specs{"16 of 128", "refused", "17 of 64", "refused"});
  job.rule.grid = {"X/x + 01"};
  CHECK(launches_from(header(usual, proof), calls) == Specs{"17 of 128", "65 of 64", "17 of 64", "refused"});
}

TEST_CASE_METHOD(HandProvedJob,
                 "Sizes are checked from the extent if they follow it, and else only from the arguments") {
  const Proof proof{
      {assume::InRange{kCount, 0, 4000}, assume::WithinExtent{kCount, 0, 1024}}, true, kProvedUpTo};
  const Specs calls{"by_extent(gpu, 1024)",
                    "by_extent(gpu, 4096)",
                    "h::launch_for(gpu, {2048}, p, p, 2048)",
                    "h::launch_for(gpu, {2048}, p, p, std::size_t{2049})",
                    "h::launch_for(gpu, {2048}, p, p, -1)",
                    "h::launch_for(gpu, {2048}, p, p, 0.0f)",
                    "h::launch_for(gpu, {1 << 21}, p, p, 5)"};
  CHECK(launches_from(header({"f32[X]", "f32[X]", "i32=X-2"}, proof), calls) ==
        Specs{"8 of 128", "64 of 64", "16 of 128", "32 of 64", "32 of 64", "32 of 64", "32768 of 64"});
  const std::vector<std::string> literal =
      launches_from(header({"f32[X]", "f32[X]", "i32=1024"}, proof), calls);
  CHECK(literal.at(0) == "16 of 64");
  CHECK(literal.at(2) == "16 of 128");
}

TEST_CASE_METHOD(HandProvedJob, "A struct's members and a constant are sizes too") {
  set_symbols(job, Specs{"rows=i32=2*X"}, {});
  const Proof proof{{assume::InRange{{.offset = 12, .bytes = 4}, 1, 2048},
                     assume::InRange{{.variable = "rows", .bytes = 4}, 1000, 9999}},
                    true,
                    kProvedUpTo};
  const std::string sized =
      header({"{f32[X],u8=1,{i32=X}}"}, proof) + "struct S { float* p; char c; int n; };\n";
  CHECK(launches_from(sized,
                      {"by_extent(gpu, 2048)", "by_extent(gpu, 2112)", "by_extent(gpu, 448)",
                       "h::launch_for(gpu, {4096}, S{p, 0, 9})", "h::launch_for(gpu, {4096}, S{p, 9, 0})"}) ==
        Specs{"16 of 128", "33 of 64", "7 of 64", "32 of 128", "64 of 64"});
}

TEST_CASE_METHOD(HandProvedJob, "Buffers that overlap get the shipped launch") {
  const auto call = [](int extent, const std::string& pointers) {
    return fmt::format("h::launch_for(gpu, {{{}}}, {}, 1)", extent, pointers);
  };
  const Proof anywhere{{assume::Apart{{kOut}, {{kIn}}}}, true, kProvedUpTo};
  CHECK(launches_from(
            header(usual, anywhere),
            {"by_extent(gpu, 512)", call(512, "p, p + 512"), call(512, "p, p + 511"), call(512, "p + 511, p"),
             call(512, "h::buffer(p, 600), p + 512"), call(512, "nullptr, p")}) ==
        Specs{"4 of 128", "4 of 128", "8 of 64", "8 of 64", "8 of 64", "4 of 128"});
  // A literal length is known only at the job's extent.
  CHECK(launches_from(header({"f32[256]", "f32[X]", "i32=X"}, anywhere),
                      {call(1024, "p, p + 256"), call(512, "p, p + 256"),
                       call(512, "h::buffer(p, 256), p + 256")}) == Specs{"8 of 128", "8 of 64", "4 of 128"});
  const Proof halves{
      {assume::Apart{{kOut, ByteRange{0, 4096}}, {{kIn, ByteRange{0, 4096}}}}}, true, kProvedUpTo};
  CHECK(launches_from(header({"f32[2*X]", "&1+1024", "i32=X"}, halves),
                      {"by_extent(gpu, 1024)", call(1024, "p, p + 1024"), call(1024, "p, p + 1023")}) ==
        Specs{"16 of 64", "8 of 128", "16 of 64"});
}

TEST_CASE_METHOD(HandProvedJob, "Pointers that must be equal, or have room behind them, are checked") {
  const Proof proof{{assume::SamePointer{kIn, kOut}, assume::Readable{kIn, {0, 4096}}}, true, kProvedUpTo};
  CHECK(
      launches_from(header({"f32[X]", "&1", "i32=X"}, proof),
                    {"by_extent(gpu, 1024)", "by_extent(gpu, 960)", "h::launch_for(gpu, {1024}, p, p + 1, 1)",
                     "h::launch_for(gpu, {960}, h::buffer(p, 1024), p, 1)"}) ==
      Specs{"8 of 128", "15 of 64", "16 of 64", "8 of 128"});
}

TEST_CASE_METHOD(HandProvedJob,
                 "The shipped launch is not given for code that was compiled with other parameters") {
  set_parameter(job, "ITEMS=1,4", "--param");
  CHECK(launches_from(header(usual, {}, {{{"ITEMS", 4}}}),
                      {"by_extent(gpu, 1024)", "by_extent(gpu, 2048)"}) == Specs{"8 of 128", "refused"});
}

}  // namespace
}  // namespace ubench::test
