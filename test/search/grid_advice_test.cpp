#include "reports/answer.hpp"
#include "test/capture/interpreted_runner.hpp"
#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/messages/cause.hpp"
#include "ubench/search/recommend.hpp"
#include "ubench/tune/tune.hpp"

namespace ubench::test {
namespace {

Answer answer_at_grid(const std::string& kernel, const Grid& grid, const Specs& arguments) {
  static const Model model = load_model("h100");
  KernelJob job = job_of("small_grids.cu", kernel, arguments);
  job.reference = Shape{256};
  job.reference_grid = grid;
  job.has_own_extent = false;
  complete_launch(job);
  job.shapes = "128,256";
  return choose(std::array{question_for(model, job)});
}

std::string advice_of(const Answer& answer) { return to_string(answer.devices.front().advice); }

TEST_CASE("A small grid with a result for each block is told to grow, with its buffer") {
  const Answer answer = answer_at_grid("per_block", {64}, {"f32[1<<24]", "f32[64]", "i32=16777216"});
  const Diagnostic& advice = answer.devices.front().advice.at(0);
  REQUIRE(advice.code == Cause::larger_grid);
  CHECK_THAT(to_string(advice),
             contains("fills 6%") && contains("8 blocks for each SM: a grid of 1056 on these 132 SMs") &&
                 contains(": argument 2 (now 256 bytes).") && contains("predicts") && contains("not proved"));
  CHECK(answer.keeps_reference());
  CHECK_THAT(answer_text(answer), contains("see the advice") && !contains("Keep it"));

  const Answer followed = answer_at_grid("per_block", {1056}, {"f32[1<<24]", "f32[1056]", "i32=16777216"});
  CHECK(std::get<double>(advice.data.back()) ==
        Approx(answer.best.time_us / followed.best.time_us).epsilon(0.1));
  CHECK(advice_of(followed).empty());
  CHECK_THAT(answer_text(followed), contains("Keep it"));
}

TEST_CASE("A small grid's buffer is named if it has room already, or has a result for each thread") {
  CHECK_THAT(advice_of(answer_at_grid("per_block", {64}, {"f32[1<<24]", "f32[4096]", "i32=16777216"})),
             contains(": argument 2 (now 16384 bytes)."));
  CHECK_THAT(advice_of(answer_at_grid("per_thread", {64}, {"f32[1<<24]", "f32[16384]", "[i32=16777216]"})),
             contains("a grid of 1056") && contains(": argument 2 (now 65536 bytes)."));
}

TEST_CASE("A small grid of two axes is told to grow along the outer one") {
  CHECK_THAT(advice_of(answer_at_grid("by_rows", {8, 8}, {"f32[1<<24]", "f32[64]", "i32=4096", "i32=4096"})),
             contains("a grid of 8x132") && contains(": argument 2 (now 256 bytes)."));
}

TEST_CASE("A small grid with much work is not told that it lacks threads, if more would only contend") {
  KernelJob job = job_of("small_grids.cu", "one_sum", {"f32[1<<22]", "f32[2]", "i32=4194304"});
  job.reference = Shape{256};
  job.rule.grid = {"64"};
  job.shapes = "256";
  const Model model = load_model("h100");
  CHECK_THAT(advice_of(choose(std::array{question_for(model, job)})),
             !contains("too few") && !contains("for each SM"));
}

TEST_CASE("A small grid that the search enlarges itself needs no advice") {
  const Answer answer = answer_at_grid("any_grid", {64}, {"f32[1<<24]", "f32[1<<24]", "i32=16777216"});
  CHECK(answer.best.grid.x > 256);
  CHECK(advice_of(answer).empty());
}

TEST_CASE("A small grid that cannot share its work among more blocks has too few threads") {
  const Answer answer = GENERATE(true, false)
                            ? answer_at_grid("column_sums", {16}, {"f32[4096*4096]", "f32[4096]", "i32=4096"})
                            : answer_at_grid("per_block", {16}, {"f32[4096]", "f32[16]", "i32=4096"});
  CHECK_THAT(advice_of(answer),
             contains("too few threads for this GPU: the best launch has 4096") && !contains("for each SM"));
}

TEST_CASE("A small grid is told to grow when its capture is tuned") {
  constexpr std::uint64_t kIn = 0x7f0000000000;
  constexpr std::uint64_t kPartials = 0x7f0010000000;
  constexpr std::int64_t kItems = 1 << 17;
  const Kernel code = load_kernel(job_of("small_grids.cu", "in_closure", {"{f32[64],f32[1],i32=64}"}), {});
  const auto zeros = [](std::uint64_t address, std::int64_t bytes) {
    return MemoryBlock{.address = address, .bytes = bytes, .contents = std::make_shared<const Bytes>(bytes)};
  };
  KernelJob job = replay_job(
      {.key = {code.entry, "", {mock_device().name, 90, 4}, {Grid{2}, Shape{256}}},
       .resources = code.resources,
       .ptx = code.ptx,
       .parameters = {std::get<Value>(value(std::array<std::uint64_t, 3>{kIn, kPartials, kItems})).bytes},
       .memory = {zeros(kIn, 4 * kItems), zeros(kPartials, 8)}},
      "reduce.capture");
  job.shapes = "128,256";
  job.deadline_s = 100;
  if (GENERATE(false, true)) keep_shipped_launch(job);
  const Answer answer = tune(job, {.counters = CounterScope::none}, [&](Pulse& pulse) {
    return std::make_unique<InterpretedRunner>(job, "", pulse);
  });
  CHECK_THAT(advice_of(answer),
             contains("a grid of 32 on these 4 SMs") && contains(": argument 1, buffer 2 (now 8 bytes)."));
  CHECK_THAT(answer_text(answer), contains("Advice, from the model:") && !contains("Keep it"));
}

}  // namespace
}  // namespace ubench::test
