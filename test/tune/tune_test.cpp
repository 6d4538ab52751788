#include "ubench/tune/tune.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "reports/answer.hpp"
#include "reports/answer/remarks.hpp"
#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/fake_device.hpp"
#include "test/support/paths.hpp"
#include "test/support/run.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/tune/cuda_rig.hpp"
#include "ubench/tune/search_space.hpp"

namespace ubench::test {
namespace {

using ShapeTest = std::function<bool(Shape)>;

bool never(Shape /*block*/) { return false; }
ShapeTest only(Shape one) {
  return [one](Shape block) { return block == one; };
}

constexpr Shape kBowlBest{64, 4, 1};

struct Faults {
  ShapeTest wrong = never;  ///< These look ten times as fast.
  ShapeTest crashes = never;
  ShapeTest dies = never;
  ShapeTest hangs = never;
  ShapeTest crashes_when_timed = never;
  bool reads_poison = false;
  double time_scale = 1;
};

/// It runs in a real worker process, and truly dies and hangs there.
class FakeRunner : public KernelRunner {
 public:
  FakeRunner(Faults faults, Pulse& pulse) : faults_(std::move(faults)), pulse_(&pulse) {}

  DeviceInfo describe() override { return FakeDevice().info(); }
  void start() override {}
  void load(const std::vector<Binary>& /*binaries*/) override {}

  std::vector<BufferUse> study_config(const Config& /*reference*/, bool may_poison) override {
    if (may_poison && faults_.reads_poison) crash();
    return {{0, may_poison ? BufferRole::output : BufferRole::in_place}};
  }

  OutputCheck verify_config(const Config& config) override {
    const Shape block = config.block;
    launch(block);
    return faults_.wrong(block) ? OutputCheck{Diagnostic(Wrong::wrong_output, "argument 1"), "element 7"}
                                : OutputCheck{};
  }

  TimedBatch time_configs(std::span<const Config> configs, TimingMode /*mode*/) override {
    TimedBatch batch{{}, 1980, 0.01};
    for (const Shape block : blocks_of(configs)) {
      pulse_->beat(std::ssize(batch.samples));
      if (faults_.crashes_when_timed(block)) crash();
      launch(block);
      batch.samples.push_back({faults_.time_scale * bowl_us(block) / (faults_.wrong(block) ? 10 : 1), {}});
    }
    return batch;
  }

  std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) override {
    return FakeDevice().prepare_counters(extra);
  }

  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override {
    FakeBehaviour behaviour;
    return FakeBench(behaviour).count_configs(configs, metrics);
  }

 private:
  static void crash() { throw CudaError(cudaErrorIllegalAddress, "run the kernel"); }

  void launch(Shape block) const {
    if (faults_.crashes(block)) crash();
    if (faults_.dies(block)) raise(SIGKILL);
    if (faults_.hangs(block)) sleep(30);
  }

  Faults faults_;
  Pulse* pulse_;
};

KernelJob sample_job() {
  static const Scratch folder;
  static const auto source = folder.write(
      "k.ptx", ".version 8.0\n.target sm_75\n.address_size 64\n.entry k(.param .u64 out) { ret; }\n");
  return {.source = source,
          .extent = {4096, 4096, 1, 2},
          .arguments = {buffer<float>(16)},
          .reference = Shape{16, 16, 1},
          .deadline_s = 10};
}

Answer tuned(const Faults& faults, const KernelJob& job = sample_job(),
             const Search& search = search_exhaustively, CounterScope counters = CounterScope::none) {
  return tune(
      job, {.counters = counters}, [&](Pulse& pulse) { return std::make_unique<FakeRunner>(faults, pulse); },
      search);
}

const KernelSweep& sweep_of(const Answer& result) { return result.measurement.value().sweep.kernels.at(0); }

std::size_t timed(const Answer& result, const ShapeTest& which) {
  return static_cast<std::size_t>(std::ranges::count_if(sweep_of(result).timings, which, &Timing::block));
}

std::size_t shapes_that(const ShapeTest& which) {
  return static_cast<std::size_t>(std::ranges::count_if(all_shapes({}, 2), which));
}

TEST_CASE("A sound kernel is timed everywhere, verified at the top and compared with the baselines") {
  const Answer result = tuned({}, sample_job(), search_exhaustively, CounterScope::sample);
  CHECK(result.best.block == kBowlBest);
  CHECK(result.ranking.size() == 10);
  CHECK(sweep_of(result).timings.size() == 7262);
  CHECK(result.measurement.value().verified_shapes < 200);
  CHECK(warnings_of(result).empty());
  CHECK(sweep_of(result).counters.find(kBowlBest, "instructions") == 256);
  CHECK(result.baselines.at(0).time_us == bowl_us({16, 16, 1}));
  CHECK(sweep_from_text(sweep_to_text(result.measurement.value().sweep), "sweep")
            .kernels.at(0)
            .timings.size() == 7262);
  CHECK_THAT(answer_text(result), contains("k<<<dim3(64, 1024), dim3(64, 4)>>>(...);") && contains("1.28x") &&
                                      contains("occupancy API"));
  CHECK_THAT(answer_json(result),
             contains("\"best\": {\n    \"block\": [64,4,1],\n    \"grid\": [64,1024,1]"));
}

TEST_CASE("A rare shape that is fast and wrong does not win") {
  const Answer result = tuned({.wrong = only({100, 7, 1})});
  CHECK(result.best.block == kBowlBest);
  CHECK(result.best.samples >= 15);
  REQUIRE(rejections_of(result).size() == 1);
  CHECK(rejections_of(result)[0].shapes == std::vector<Shape>{{100, 7, 1}});
  CHECK(rejections_of(result)[0].detail == "element 7");
  CHECK(result.measurement.value().verified_shapes == 7261);
}

TEST_CASE("A kernel that is wrong at most shapes keeps the right ones") {
  const Answer result = tuned({.wrong = [](Shape block) { return !is_power_of_two(block); }});
  CHECK(sweep_of(result).timings.size() == 66);
  CHECK(timed(result, is_power_of_two) == 66);
}

TEST_CASE("A crash, a death or a hang is blamed on its shape, and costs no other") {
  constexpr Shape kBad{100, 7, 1};
  KernelJob job = sample_job();
  Faults faults;
  std::string reason;
  SECTION("crash") { faults.crashes = only(kBad), reason = "illegal memory access"; }
  SECTION("death") { faults.dies = only(kBad), reason = "by a signal"; }
  SECTION("hang") { faults.hangs = only(kBad), reason = "hung", job.deadline_s = 1.5; }
  const Answer result = tuned(faults, job);
  REQUIRE(sweep_of(result).refused.size() == 1);
  CHECK(sweep_of(result).refused[0].block == kBad);
  CHECK_THAT(to_string(sweep_of(result).refused[0].reason), contains(reason));
  CHECK(result.measurement.value().restarts == (reason == "hung" ? 1 : 2));
  CHECK(result.best.block == kBowlBest);
}

TEST_CASE("Where whole families of shapes crash, the few restarts still find the others") {
  const std::vector<ShapeTest> families{[](Shape block) { return block.threads() > 256; },
                                        [](Shape block) { return block.x > 16 || block.y > 16; },
                                        [](Shape block) { return !is_power_of_two(block); },
                                        [](Shape block) { return block.x < 4; },
                                        [](Shape block) { return !is_warp_multiple(block); },
                                        [](Shape block) {
                                          return block != Shape{16, 16, 1};
                                        }};
  for (const ShapeTest& crashes : families) {
    const Answer result = tuned({.crashes = crashes});
    CHECK(timed(result, crashes) == 0);
    CHECK(sweep_of(result).timings.size() == shapes_that(std::not_fn(crashes)));
    CHECK(result.measurement.value().restarts <= 10);
    CHECK_THAT(warnings_of(result).back(), contains("were not timed"));
    CHECK(result.measurement.value().refuted_shapes > 0);
  }
}

TEST_CASE("A kernel that fails only when it is timed ends the run with the cause") {
  CHECK_THROWS_WITH(tuned({.crashes_when_timed = only(kBowlBest)}), contains("keeps failing"));
}

TEST_CASE("A reference that fails is the user's to fix, and a default one is replaced") {
  KernelJob job = sample_job();
  job.extent = {1000, 1000, 1, 2};
  const Faults faults{.wrong = [](Shape block) { return 1000 % block.x != 0 || 1000 % block.y != 0; }};
  CHECK_THAT(input_error([&] { tuned(faults, job); }),
             contains("the reference block 16x16 fails: wrong output"));
  job.reference.reset();
  const Answer result = tuned(faults, job);
  CHECK_FALSE(faults.wrong(result.measurement.value().reference));
  CHECK_THAT(warnings_of(result).back(), contains("--reference"));
}

TEST_CASE("Shapes that the trace finds wrong cost no worker") {
  KernelJob job = sample_job();
  job.source = source_dir() / "test/kernels/cases/launches.cu";
  job.kernel = "traps";
  job.extent = {1 << 20, 1, 1, 1};
  job.arguments = {buffer<float>(1 << 20), buffer<float>(1 << 20), value(1 << 20)};
  job.reference.reset();
  const Answer result = tuned({.crashes = [](Shape block) { return block.x != 256; }}, job);
  CHECK(result.best.block == Shape{256, 1, 1});
  CHECK(result.measurement.value().restarts == 0);
  CHECK_THAT(to_string(result.devices[0].findings.back()),
             contains("Only the block 256 is known to be right"));
}

/// Its result depends on the block only where a flag is set, and none is.
KernelJob rarely_wrong_job() {
  KernelJob job = sample_job();
  static const Scratch folder;
  static const auto source =
      folder.write("rare.cu", R"(__global__ void k(const int* flags, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = flags[i] == 7 ? blockIdx.x : 1;
})");
  job.source = source;
  job.extent = {1 << 20, 1, 1, 1};
  job.arguments = {buffer<int>(1 << 20, constant(0)), buffer<float>(1 << 20), value(1 << 20)};
  job.reference = Shape{8, 1, 1};
  job.shapes = "pow2";
  return job;
}

TEST_CASE("A faster launch that is not proved is listed apart, and stays out of the answer and the sweep") {
  const KernelJob job = rarely_wrong_job();
  const Answer result = tuned({.wrong = only({32, 1, 1})}, job);
  CHECK(result.keeps_reference());
  CHECK(sweep_of(result).timings.size() == 1);
  const Json json = Json::parse(answer_json(result));
  CHECK(json["best"]["verdict"] == "proved");
  CHECK(json["best"]["is_bit_exact"] == true);
  CHECK(json["ranking"].size() == 1);
  CHECK(json["tied_launches"].empty());
  CHECK(json["worth_tuning"].at(0)["verdict"] == "tested");
  CHECK(std::ranges::count(result.devices[0].worth_tuning, Shape{32, 1, 1}, &RankedShape::block) == 0);
  CHECK_THAT(answer_text(result), contains("not proved") && contains("--accept tested"));
}

TEST_CASE("A launch that is only tested wins where the job accepts that, and is called so") {
  KernelJob job = rarely_wrong_job();
  job.accepts_tested = true;
  const Answer result = tuned({}, job);
  CHECK(!result.keeps_reference());
  CHECK(result.devices[0].worth_tuning.empty());
  CHECK(Json::parse(answer_json(result))["best"]["verdict"] == "tested");
  CHECK_THAT(answer_text(result), contains("Tested, not proved"));
  CHECK(
      sweep_from_text(sweep_to_text(result.measurement.value().sweep), "sweep").kernels.at(0).timings.size() >
      1);
  CHECK_THAT(run({"tune", "--dry-run", "--accept", "all", job.source, "--extent", "8"}).err,
             contains("write proved or tested"));
}

TEST_CASE("The user's block is kept if it ties") {
  KernelJob job = sample_job();
  job.reference = Shape{63, 4, 1};
  const Answer result = tuned({}, job);
  CHECK(result.keeps_reference());
  CHECK(std::ranges::count(result.ties, kBowlBest, &LaunchResult::block) == 1);
  CHECK_THAT(answer_text(result), contains("Best: 63x4") && contains("Keep it"));
}

TEST_CASE("A short kernel is timed in runs, unless its data must be restored") {
  KernelJob job = sample_job();
  job.shapes = "pow2";
  CHECK(tuned({.time_scale = 0.1}, job).measurement.value().timing_mode.launches == 10);
  const Answer restored = tuned({.reads_poison = true, .time_scale = 0.1}, job);
  CHECK(restored.measurement.value().timing_mode.launches == 1);
  CHECK_THAT(warnings_of(restored).at(0), contains("timer's floor"));
}

TEST_CASE("The user's blocks are ranked, and the best still meets the conditions") {
  KernelJob job = sample_job();
  job.where = {"x == y"};
  job.blocks = {{8, 8, 1}, kBowlBest, {64, 64, 1}};
  const Answer result = tuned({}, job);
  CHECK(result.best.block.x == result.best.block.y);
  REQUIRE(result.ranking.size() == 2);
  CHECK(result.ranking[0].block == kBowlBest);
  CHECK_THAT(why(result.baselines.at(3)), contains("over the device's limit"));
}

TEST_CASE("A spent budget still gives a verified answer") {
  KernelJob job = sample_job();
  job.budget_s = 1e-9;
  const Answer result = tuned({.wrong = only({32, 8, 1})}, job);
  CHECK(sweep_of(result).timings.size() < 1000);
  CHECK(result.best.block != Shape{32, 8, 1});
  CHECK_THAT(warnings_of(result).back(), contains("were not timed"));
}

TEST_CASE("Another search need not verify what it times") {
  const Search few = [](const SearchSpace& space, KernelSweep& sweep) {
    time_configs(space.bench, configs_of(std::vector<Shape>{{16, 16, 1}, {32, 8, 1}, {9, 9, 1}}), space.plan,
                 sweep);
  };
  const Answer result = tuned({.wrong = only({9, 9, 1})}, sample_job(), few);
  CHECK(result.best.block == Shape{32, 8, 1});
  CHECK(result.measurement.value().verified_shapes == 2);
}

void search_32(const SearchSpace& space, KernelSweep& sweep) {
  search_with_model(space, load_model("h100"), 32, sweep);
}

TEST_CASE("A guided search beats the baselines within its count, though the model expects another shape") {
  const Answer result = tuned({}, sample_job(), search_32);
  CHECK(sweep_of(result).timings.size() == 32);
  CHECK(result.measurement.value().verified_shapes == 32);
  CHECK(result.best.samples >= 15);
  CHECK(result.best.time_us < bowl_us({32, 8, 1}));  // The best of the baselines.
  CHECK(result.baselines.at(0).time_us == bowl_us({16, 16, 1}));
}

TEST_CASE("A guided search keeps to the right shapes of a kernel that is mostly wrong") {
  const Answer result =
      tuned({.wrong = [](Shape block) { return !is_power_of_two(block); }}, sample_job(), search_32);
  CHECK(timed(result, is_power_of_two) == sweep_of(result).timings.size());
  CHECK(result.best.block == kBowlBest);
  CHECK_FALSE(rejections_of(result).empty());
}

TEST_CASE(
    "The reference's launch bounds do not keep a guided search from larger blocks that are compiled apart") {
  KernelJob job = sample_job();
  job.source = source_dir() / "test/kernels/cases/bounded_macros.cu";
  job.arguments = {buffer<float>(1 << 24), buffer<float>(1 << 24), value(4096), value(4096)};
  job.block_macros = {"BX", "BY"};
  job.reference = {8, 4, 1};
  job.shapes = "8x4,32x16,64x8,128x4";
  const Answer result = tuned({}, job, [](const SearchSpace& space, KernelSweep& sweep) {
    search_with_model(space, load_model("h100"), 3, sweep);
  });
  CHECK(timed(result, [](Shape block) { return block.threads() == 512; }) == 2);
}

TEST_CASE("The worker program starts wherever the caller is, and answers") {
  const KernelJob job = sample_job();
  Worker worker(cuda_rigs(job, 4096, CacheState::back_to_back));
  // With a GPU the ordinal is wrong, and without one there is none. Either way the worker words the error.
  CHECK_THROWS_WITH(worker.describe(), contains("driver") || contains("--device 4096"));
}

TEST_CASE("A worker's process serves the next kernel too, unless something has failed in it") {
  const std::filesystem::path file = source_dir() / "test/capture/files/sum_fields.capture";
  const KernelJob job = replay_job(load_capture(file), file);
  SpareProcess spare;
  const RigFactory runners = cuda_rigs(job, 4096, CacheState::back_to_back, &spare);
  Worker(runners).adopt(uncompiled_kernel(job));
  const Child* first = spare.get();
  REQUIRE(first != nullptr);
  Worker(runners).adopt(uncompiled_kernel(job));
  CHECK(spare.get() == first);
  CHECK_THROWS(Worker(runners).describe());
  CHECK(spare == nullptr);
}

TEST_CASE("Only a whole, warm profile replaces the model that is kept for tune") {
  CHECK(stands_for_device({}));
  CHECK(stands_for_device({.counters = CounterScope::none}));
  CHECK_FALSE(stands_for_device({.shapes = "spread", .quick = true}));
  CHECK_FALSE(stands_for_device({.quick = true}));
  CHECK_FALSE(stands_for_device({.shapes = "warps"}));
  CHECK_FALSE(stands_for_device({.cache = CacheState::cold}));
}

TEST_CASE("With no model named, a saved profile comes before the nearest bundled model") {
  const Scratch home;
  setenv("XDG_DATA_HOME", home.path().c_str(), 1);
  Model model = load_model("h200");
  CHECK(model_for(model.device).description == "h200, the bundled model of this product");
  model.device.name = "NVIDIA GH200";
  CHECK_THAT(model_for(model.device).description, contains("h200, the nearest bundled model"));
  keep_device_model(model);
  CHECK_THAT(model_for(model.device).description, contains("the saved profile of this device"));
  CHECK(model_for(model.device).model.device.name == "NVIDIA GH200");
}

TEST_CASE("A dry run counts the legal shapes with no GPU") {
  const Scratch folder;
  const std::string model = folder.write("model.json", model_to_text(estimated_model())).string();
  const auto dry_run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"tune", "--dry-run", "--json", "--model", model});
    return run(words, source_dir() / "test" / "kernels");
  };
  CHECK_THAT(dry_run({"copy.json"}).out, contains("\"legal_shapes\": 7262"));
  CHECK_THAT(dry_run({"copy.json", "--where", "y == 1"}).out, contains("\"legal_shapes\": 1024"));
  CHECK_THAT(dry_run({"faults.cu", "--kernel", "bounded", "--arg", "f32[1]", "--extent", "8x70000x8",
                      "--shapes", "8x1x1,8x8x1,1x2x128,16x16x1"})
                 .out,
             contains("\"legal_shapes\": 1,") && contains("grid y") && contains("block z") &&
                 contains("__launch_bounds__"));
  const ProcessResult refused = dry_run({"copy.json", "--reference", "64x64"});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, contains("the reference block 64x64 cannot be launched"));
}

}  // namespace
}  // namespace ubench::test
