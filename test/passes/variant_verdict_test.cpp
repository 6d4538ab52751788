#include "test/support/catch.hpp"
#include "test/support/variant_cases.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/search/recommend.hpp"
#include "ubench/search/variant_forecast.hpp"

namespace ubench::test {
namespace {

const Config kShippedTile = Shape{16, 16, 1};
const Assumption kSmall = assume::InRange{{.argument = 2, .bytes = 4}, 1, 4096};

/// Only the shipped launch is proved.
Problem judged_by_hand(const KernelJob& job, const Config& shipped, bool is_race_free) {
  Problem problem{
      .main = build_kernel(job, {}, {}), .space = {shipped}, .reference = shipped, .is_judged = true};
  problem.proved[shipped] = std::make_shared<Proof>();
  problem.pinned_sides = {shipped.block.x, shipped.block.y, shipped.block.z};
  if (is_race_free)
    problem.race_freedom = std::make_shared<Proof>(Proof{{kSmall}, true, Extent{4096, 4096, 1, 2}});
  return problem;
}

TEST_CASE("Warps are split and blocks reordered only where no two threads race") {
  const bool is_race_free = GENERATE(false, true);
  const KernelJob job = variant_case("stencil", {2048, 2048, 1, 2});
  const Problem problem = judged_by_hand(job, kShippedTile, is_race_free);
  VariantSpace space(problem, {}, &job);
  const std::vector<Config> offered = space.variants_of(kShippedTile);
  const auto check = [&](const Variant& variant, bool needs_race_freedom) {
    INFO(to_string(variant));
    const LaunchVerdict verdict = space.verdict(kShippedTile.with(variant));
    CHECK(std::ranges::count(offered, kShippedTile.with(variant)) == (verdict.is_proved() ? 1 : 0));
    REQUIRE(verdict.is_proved() == (is_race_free || !needs_race_freedom));
    if (verdict.is_proved()) CHECK(*verdict.proof == (needs_race_freedom ? *problem.race_freedom : Proof{}));
  };
  check({.remap = Remap{kShippedTile.block, {16, 4, 1}}}, false);
  check({.remap = Remap{kShippedTile.block, {64, 4, 1}}}, true);
  check({Coarsening::adjacent, 0, 4}, true);
  check({.order = BlockOrder::strips}, true);
  CHECK_FALSE(space.verdict(Config(Shape{32, 8, 1}).with({.max_registers = 32})).is_proved());
}

TEST_CASE("A variant is not bit-exact where the order of atomics shows") {
  const Scratch folder;
  folder.write("atomics.cu", R"(
extern "C" __global__ void counts(int* p) { atomicAdd(p, 1); }
extern "C" __global__ void sums(int* p) { atomicAdd((float*)p, 0.1f * threadIdx.x); }
extern "C" __global__ void takes_tickets(int* p) { p[1 + atomicAdd(p, 1)] = threadIdx.x; })");
  const std::string name = GENERATE("counts", "sums", "takes_tickets");
  const KernelJob job = job_of(folder.path() / "atomics.cu", name, {"i32[99]"});
  const Config shipped = Shape{32};
  const Problem problem = judged_by_hand(job, shipped, false);
  const LaunchVerdict verdict =
      VariantSpace(problem, {}, &job).verdict(shipped.with({.remap = Remap{{32}, {64}}}));
  REQUIRE(verdict.is_proved());
  CHECK(verdict.proof->is_bit_exact == (name == "counts"));
}

TEST_CASE("A kernel that is tied to its block is predicted, remapped, as one that is not") {
  const Scratch folder;
  folder.write("scale.cu", R"(
extern "C" __global__ void tied(float* p, int n) { int i = blockIdx.x * 32 + threadIdx.x; if (i < n) p[i] *= 3; }
extern "C" __global__ void free_to_move(float* p, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) p[i] *= 3; })");
  const auto job_for = [&](const char* name) {
    KernelJob job = job_of(folder.path() / "scale.cu", name, {"f32[1<<25]", "i32=1<<25"});
    job.extent = {1 << 25, 1, 1, 1};
    return job;
  };
  const Model model = load_model("h100");
  const Config shipped = Shape{32};
  const KernelJob job = job_for("tied");
  const Problem problem = judged_by_hand(job, shipped, false);
  const LaunchPredictor predictor(model, problem);
  const LaunchResult best{{.block = shipped.block}, {}, 0, {}, predictor.predict({&shipped, 1}).front()};
  const std::optional<VariantOffer> offer = recommend_variant(predictor, job, {&best, 1});
  REQUIRE(offer);
  CHECK(offer->config.as_written() == shipped);
  CHECK(offer->config.settings.variant.remap);
  CHECK((offer->verdict.is_proved() && offer->verdict.proof->assumes.empty()));
  CHECK_FALSE(offer->why_no_edit);
  CHECK(offer->gain > 3);
  const Config block = offer->config.block;
  const TracedKernel other(model, load_kernel(job_for("free_to_move"), {}));
  CHECK(offer->time_us == Approx(other.predict({&block, 1}).front().time_us).epsilon(0.05));
}

}  // namespace
}  // namespace ubench::test
