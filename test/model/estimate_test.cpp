#include "ubench/model/estimate.hpp"

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/hand_kernel.hpp"
#include "test/support/run.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench::test {
namespace {

Model what_if(const std::string& id, const std::vector<std::string>& changes = {}) {
  return estimate_named(id, changes).model;
}

/// A probe over a plane, on a device.
struct EstimatedLaunch {
  EstimatedLaunch(const Model& model, const std::string& probe, Shape block,
                  Extent extent = {2048, 2048, 1, 2}) {
    const Kernel kernel =
        probe_kernel(select_instances({probe}).front(), {8, 1 << 20, 1 << 30}, extent).kernel;
    const TracedKernel traced(model, kernel);
    demands = traced.demands(block);
    time = traced.time(demands);
    loads = demands.loads();
  }

  double l2_sectors_per_warp() const { return time.l2_read_sectors / demands.busy_warps; }

  Demands demands;
  LaunchTime time;
  RequestCounts loads;
};

Transactions half_warp(Coalescing rule, int bytes, int first, int step, int lanes = 16) {
  std::vector<std::int64_t> addresses(lanes);
  for (int lane = 0; lane < lanes; ++lane) addresses[lane] = first + lane * step;
  return half_warp_transactions(rule, addresses, 0, bytes);
}

int resident_blocks(const Model& model, int threads, int registers, int shared_bytes = 0) {
  return occupancy(model.device.limits, {registers, shared_bytes}, {threads, 1, 1}).blocks_per_sm;
}

}  // namespace

TEST_CASE("On 1.1 a half-warp coalesces only if it is aligned and in order") {
  constexpr Coalescing kRule = Coalescing::half_warp_in_order;
  CHECK(half_warp(kRule, 4, 64, 4) == Transactions{1, 64});
  CHECK(half_warp(kRule, 4, 64, 4, 5) == Transactions{1, 64});
  CHECK(half_warp(kRule, 8, 128, 8) == Transactions{1, 128});
  CHECK(half_warp(kRule, 16, 128, 16) == Transactions{2, 256});
  CHECK(half_warp(kRule, 4, 68, 4) == Transactions{16, 512});
  CHECK(half_warp(kRule, 4, 124, -4) == Transactions{16, 512});
  CHECK(half_warp(kRule, 4, 64, 0) == Transactions{16, 512});
  CHECK(half_warp(kRule, 4, 0, 8) == Transactions{16, 512});
  CHECK(half_warp(kRule, 2, 0, 2) == Transactions{16, 512});
}

TEST_CASE("On 1.3 a half-warp makes the smallest transaction that serves each segment") {
  constexpr Coalescing kRule = Coalescing::half_warp_segments;
  CHECK(half_warp(kRule, 4, 64, 4) == Transactions{1, 64});
  CHECK(half_warp(kRule, 4, 4, 4) == Transactions{1, 128});
  CHECK(half_warp(kRule, 4, 68, 4) == Transactions{2, 64 + 32});
  CHECK(half_warp(kRule, 4, 64, 0) == Transactions{1, 32});
  CHECK(half_warp(kRule, 4, 0, 128) == Transactions{16, 512});
  CHECK(half_warp(kRule, 1, 24, 1) == Transactions{2, 64});
  CHECK(half_warp(kRule, 2, 48, 2) == Transactions{2, 64});
}

TEST_CASE("Each generation rounds registers and shared memory in its own way") {
  // 1.x charges three warps as four, and rounds the block's registers up to 256 or 512.
  CHECK(resident_blocks(load_model("fx2700m"), 96, 10) == 8192 / 1280);
  CHECK(resident_blocks(load_model("c1060"), 96, 17) == 16384 / 2560);
  CHECK(resident_blocks(load_model("c1060"), 64, 8, 2049) == 16384 / 2560);
  CHECK(resident_blocks(load_model("c1060"), 513, 8) == 0);
  const Model fermi = load_model("gtx480");
  CHECK(resident_blocks(fermi, 64, 8) == 8);
  CHECK(resident_blocks(fermi, 256, 20) == 6);
  CHECK(resident_blocks(fermi, 256, 21) == 5);
  CHECK(resident_blocks(fermi, 256, 64) == 0);
  CHECK(resident_blocks(fermi, 64, 8, 8192) == 6);
  CHECK(resident_blocks(what_if("gtx480", {"l1_bytes=49152"}), 64, 8, 8192) == 2);
  CHECK(resident_blocks(load_model("gtx680"), 64, 8) == 16);
  CHECK(resident_blocks(load_model("gtx680"), 256, 33) == 6);
}

TEST_CASE("A load that is one float off a line costs each generation what its rule says") {
  struct Expected {
    const char* device;
    double transactions;
    double sectors;
  };
  const Expected expected = GENERATE(Expected{"fx2700m", 32, 32}, Expected{"c1060", 3, 4 + 2 + 1},
                                     Expected{"gtx480", 2, 8}, Expected{"gtx680", 2, 5});
  CAPTURE(expected.device);
  const EstimatedLaunch launch(load_model(expected.device), "misaligned", {32, 8, 1});
  CHECK(launch.loads.lines / launch.demands.busy_warps == Approx(expected.transactions));
  CHECK(launch.loads.sectors / launch.demands.busy_warps == Approx(expected.sectors));
}

TEST_CASE("Accesses that follow the thread's place in its block meet the same rules, and 16 banks") {
  const Kernel kernel = hand_kernel(
      "mad.wide.u32 %a, %tid.x, 4, %in; ld.global.f32 %v, [%a+4];"
      "mad.wide.u32 %b, %i, 4, %out; st.global.f32 [%b], %v;");
  const auto sectors = [&](const char* device) {
    const Model model = load_model(device);
    const TracedKernel traced(model, kernel);
    REQUIRE(!traced.trace().blocks.empty());
    const Demands demands = traced.demands(Shape{64, 1, 1});
    return demands.loads().sectors / demands.busy_warps;
  };
  CHECK(sectors("fx2700m") == Approx(32));
  CHECK(sectors("c1060") == Approx(7));
  CHECK(sectors("gtx480") == Approx(8));
  CHECK(sectors("gtx680") == Approx(5));
  const auto passes = [](const char* device) {
    return EstimatedLaunch(load_model(device), "banks:ways=8", {32, 2, 1})
        .demands.warp[Effort::shared_wavefronts];
  };
  CHECK(passes("c1060") == Approx(2 * passes("gtx480")));
}

TEST_CASE("With no L2, every transaction goes to DRAM") {
  const EstimatedLaunch launch(load_model("c1060"), "stencil2d", {32, 8, 1});
  CHECK(launch.demands.dram_read_bytes == Approx(kSectorBytes * launch.loads.sectors));
  CHECK(launch.demands.dram_read_bytes > 25 * 4 * 2048 * 2048);
  CHECK(launch.time.limiter() == Limiter::dram);
}

TEST_CASE("Fermi's L1 fetches whole lines and keeps them, and without it loads fetch sectors") {
  const Model small = load_model("gtx480");
  const Model off = what_if("gtx480", {"l1_caches_loads=false"});
  const auto sectors = [](const Model& model, const char* probe) {
    return EstimatedLaunch(model, probe, {32, 8, 1}, {512, 512, 1, 2}).l2_sectors_per_warp();
  };
  CHECK(sectors(small, "stride:stride=32") == Approx(128));
  CHECK(sectors(off, "stride:stride=32") == Approx(32));
  CHECK(sectors(small, "stencil2d") < 0.25 * sectors(off, "stencil2d"));
  CHECK(EstimatedLaunch(small, "copy", {32, 8, 1}).demands.l1_bytes == 16384);
  CHECK(EstimatedLaunch(what_if("gtx480", {"l1_bytes=49152"}), "copy", {32, 8, 1}).demands.l1_bytes == 49152);
}

TEST_CASE("Rows a multiple of the partitions' period apart camp, and padded rows do not") {
  CHECK(partitions_reached({4, 8192, 0}, {2048, 16, 1}, 8) == 8);
  CHECK(partitions_reached({8192, 4, 0}, {2048, 16, 1}, 8) == 1);
  CHECK(partitions_reached({8192, 4, 0}, {2048, 128, 1}, 8) == 2);
  CHECK(partitions_reached({8192, 4, 0}, {2048, 16, 1}, 6) == 3);
  const Model tesla = load_model("c1060");
  const auto time_us = [](const Model& model, const char* probe) {
    return EstimatedLaunch(model, probe, {16, 16, 1}).time.time_us;
  };
  CHECK(time_us(tesla, "camping:pad=0") > 2 * time_us(tesla, "camping:pad=32"));
  const Model hashed = what_if("c1060", {"camping_partitions=0"});
  CHECK(time_us(hashed, "camping:pad=0") < 1.2 * time_us(hashed, "camping:pad=32"));
}

TEST_CASE("A copy follows the bandwidth that a description gives, old or new") {
  const std::string id = GENERATE(values<std::string>(
      {"fx2700m", "c1060", "gtx480", "gtx680", (source_dir() / "docs/examples/h100.device.json").string()}));
  const Model model = what_if(id, {"dram_gb_s=10"});
  const double gb_s = 8 * 4096 * 4096 /
                      EstimatedLaunch(model, "copy:bytes=4", {256, 1, 1}, {4096, 4096, 1, 2}).time.time_us /
                      1000;
  CAPTURE(id);
  CHECK(gb_s < 10);
  CHECK(gb_s > 7);
}

TEST_CASE("An estimated model says so, and is the same after it is saved") {
  const char* name = GENERATE("GTX 480", "GTX680", "c1060", "FX 2700M");
  const Model model = load_model(name);
  CHECK(model.provenance == Provenance::estimated);
  CHECK(!model.run);
  CHECK(!model.predictor->fit);
  const std::string text = model_to_text(model);
  const Model saved = model_from_text(text, "");
  CHECK(saved.predictor->memory.coalescing == model.predictor->memory.coalescing);
  CHECK(model_to_text(saved) == text);
}

TEST_CASE("Today's devices are found by their ids and by the names that nvidia-smi prints") {
  const auto [name, sms] = GENERATE(table<std::string, int>({{"a100", 108},
                                                             {"NVIDIA A100-SXM4-80GB", 108},
                                                             {"Tesla T4", 40},
                                                             {"RTX 4090", 128},
                                                             {"NVIDIA GeForce RTX 2070 SUPER", 40},
                                                             {"NVIDIA RTX A6000", 84},
                                                             {"rtx3090", 82},
                                                             {"NVIDIA L4", 58},
                                                             {"L40S", 142},
                                                             {"b200", 148},
                                                             {"GeForce RTX 5090", 170},
                                                             {"Tesla C2075", 14},
                                                             {"NVIDIA H100 80GB HBM3", 132}}));
  const Model model = load_model(name);
  CHECK(model.device.limits.sm_count == sms);
  CHECK(model_to_text(model_from_text(model_to_text(model), name)) == model_to_text(model));
  CHECK(bundled_sweep_file(name).has_value() == (model.provenance == Provenance::measured));
}

TEST_CASE("Another product is not taken for a bundled one, and the nearest is suggested") {
  const auto [name, nearest] = GENERATE(table<std::string, std::string>({{"NVIDIA H100 PCIe", "h100"},
                                                                         {"NVIDIA A100-PCIE-40GB", "a100"},
                                                                         {"RTX 4080", "rtx4090"},
                                                                         {"NVIDIA GH200 480GB", "h200"},
                                                                         {"L40", "l40s"},
                                                                         {"RTX 5070", "rtx5090"}}));
  CHECK_THROWS_WITH(load_model(name), contains("`ubench estimate " + nearest + " --set"));
  CHECK_THROWS_WITH(load_model("gone/h100.model.json"), !contains("nearest"));
}

TEST_CASE("An unprofiled card is guided by the nearest model of its generation") {
  DeviceInfo device = load_model("rtx4090").device;
  CHECK_THAT(model_for(device).description,
             contains("rtx4090, the bundled model of this product, estimated"));
  device.name = "NVIDIA GeForce RTX 4080";
  device.limits.sm_count = 76;
  device.memory_bus_bits = 256;
  CHECK(model_for(device).model.device.limits.compute_minor == 9);
}

TEST_CASE("Blocks in a long loop over far more than L2 holds each read their own data") {
  const Model model = load_model("rtx2070super");
  const auto rereading = [&](int rows) {
    Kernel kernel = hand_kernel(
        "mad.wide.u32 %p, %i, 4, %in; mov.b32 %k, 0; again: ld.global.u32 %v, [%p];"
        "add.s64 %p, %p, 8192; add.s32 %k, %k, 1; setp.lt.s32 %q, %k, " +
            std::to_string(rows) + "; @%q bra again;",
        buffer<int>(2048 * std::int64_t{rows}));
    kernel.extent = {2048, 2048, 1, 2};
    return TracedKernel(model, kernel).demands(Shape{64, 1, 1}).dram_read_bytes / (8192.0 * rows);
  };
  CHECK(rereading(256) < 1.1);
  CHECK(rereading(4096) > 1000);
}

TEST_CASE("A measured model can be the start of an estimate") {
  const Model measured = load_model("h100");
  const auto changed = [](const std::vector<std::string>& changes) {
    return estimate_named("h100", changes).model;
  };
  const auto time_us = [](const Model& model, const std::string& probe) {
    return EstimatedLaunch(model, probe, {256, 1, 1}, {8192, 8192, 1, 2}).time.time_us;
  };
  CHECK(changed({}).provenance == Provenance::estimated);
  CHECK(time_us(changed({}), "stencil2d") == time_us(measured, "stencil2d"));
  CHECK(time_us(changed({"sm_count=66"}), "fp64") / time_us(measured, "fp64") == Approx(2).epsilon(0.1));
  CHECK(time_us(changed({"dram_gb_s=1676"}), "copy:bytes=16") / time_us(measured, "copy:bytes=16") ==
        Approx(2).epsilon(0.1));
  const std::string half_the_bus = fmt::format("memory_bus_bits={}", measured.device.memory_bus_bits / 2);
  CHECK(time_us(changed({half_the_bus}), "copy:bytes=16") / time_us(measured, "copy:bytes=16") ==
        Approx(2).epsilon(0.1));
  CHECK(predictor_of(changed({})).variant_fit);
  CHECK(predictor_of(changed({"launch_us=9"})).rates.launch_us == 9);
}

TEST_CASE("A bad description is refused, with the figure that is wrong") {
  const Damage damage = GENERATE(values<Damage>({
      {R"("sm_count": 15)", R"("sm_count": 0)", "sm_count is 0"},
      {R"("sm_count": 15)", R"("sm_count": "15")", "sm_count must be a number"},
      {R"("sm_count": 15)", R"("sm_cuont": 15)", "figures[0].sm_cuont is not a figure"},
      {R"("sm_count": 15,)", "", "sm_count is missing"},
      {R"("sfu_lanes": 4)", R"("sm_count": 4)", "sm_count is given twice"},
      {R"("dram_gb_s": 177.4)", R"("dram_gb_s": -1)", "dram_gb_s is -1"},
      {R"("coalescing": "lines",)", "", "coalescing is missing"},
      {R"("lines")", R"("fermi")", "half_warp_segments"},
      {R"("l1_bytes": 16384)", R"("l1_bytes": 65536)", "l1_bytes leaves none"},
      {R"("l2_latency_cycles": 300)", R"("l2_latency_cycles": 600)", "l2_latency_cycles is 600"},
      {R"("source": "NVIDIA's specification of the card",)", "", "figures[0].source is missing"},
      {"GeForce GTX 480", " ", "name is empty"},
      {"ubench-device", "ubench-model", "ubench-device"},
  }));
  const std::string text = replaced(load_model_or_description("gtx480"), damage.from, damage.to);
  CHECK_THAT(input_error([&] { estimate_device(text, "my.json"); }),
             contains("my.json") && contains(damage.message));
}

TEST_CASE("estimate writes a model that other commands take, and nothing if a change is bad") {
  const Scratch scratch;
  const auto ubench = [&](std::vector<std::string> words) { return run(std::move(words), scratch.path()); };
  scratch.write("card.json", load_model_or_description("gtx480"));
  const ProcessResult made = ubench({"estimate", "card.json", "--set", "sm_count=14", "-o", "m.json"});
  CHECK_THAT(made.out, contains("14 SMs") && contains("estimated") && contains("--set: sm_count=14"));
  CHECK_THAT(ubench({"show", "m.json"}).out, contains("14 SMs") && contains("estimated"));
  CHECK_THAT(ubench({"show", "card.json"}).err, contains("ubench estimate"));
  CHECK_THAT(ubench({"estimate", "h1000"}).err, contains("gtx480, gtx680"));
  CHECK(ubench({"estimate", "card.json", "-o", "card.json"}).status == 2);
  for (const char* change : {"sm_count", "sms=3", "sm_count=many", "sm_count="})
    CHECK(ubench({"estimate", "gtx480", "--set", change, "-o", "bad.json"}).status == 2);
  CHECK(!exists(scratch.path() / "bad.json"));
}

}  // namespace ubench::test
