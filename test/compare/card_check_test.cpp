#include "reports/card_check.hpp"

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/fake_device.hpp"
#include "test/support/run.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compare/round_block.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/device_model.hpp"

namespace ubench::test {
namespace {

using Causes = std::vector<ShortfallCause>;

/// A card that measures just what the bundled H100 did.
struct GoodCard {
  GoodCard() {
    device.description = model.device;
    device.ceilings = model.ceilings;
    device.card = {0, 16, 5, 5, 700'000, 700'000};
    device.behaviour.on_open = [this](const Kernel& kernel) {
      probe_us = round_best(*std::ranges::find(model.probes, kernel.name, &ProbeSummary::id)).time_us;
    };
    device.behaviour.sample = [this](Shape, int launch, int) {
      return Sample{probe_us + wait_us(launch), {}};
    };
  }

  void scale(std::string_view figure, double factor) {
    std::ranges::find(device.ceilings.figures, figure, &Ceiling::name)->value.value() *= factor;
  }
  CardCheck check() { return check_card(device, model); }

  Model model = load_model("h100");
  FakeDevice device;
  double probe_us = 0;
  std::function<double(int launch)> wait_us = [](int) { return 0.0; };
};

TEST_CASE_METHOD(GoodCard, "A card within the spread between good ones is normal, whatever its settings") {
  scale("dram_copy_gb_s", 0.95);
  scale("h2d_pinned_gb_s", 0.8);
  device.card.power_limit_mw = 600'000;
  const CardCheck result = check();
  CHECK(result.is_normal());
  CHECK(result.causes().empty());
  CHECK(result.figures.size() == 14);
  CHECK(card_check_text(result, "h100").starts_with("This NVIDIA H100 80GB HBM3 is normal.\n"));
}

TEST_CASE_METHOD(GoodCard, "Another process's time slices fail a check, though no median moves") {
  wait_us = [](int launch) { return launch % 40 == 0 ? 2000.0 : 0.0; };
  device.card = {};
  const CardCheck result = check();
  CHECK(std::ranges::none_of(result.figures, &CheckedFigure::falls_short));
  CHECK_FALSE(result.is_normal());
  CHECK(result.own_share.value() == Approx(0.5).margin(0.1));
  CHECK(card_check_json(result, "h100")["causes"][0]["cause"] == "other_load");
}

TEST_CASE_METHOD(GoodCard, "A shortfall gets only the causes that would explain it") {
  device.card.link_lanes = 8;
  device.card.is_held_by_power = true;
  SECTION("The link") {
    scale("d2h_pinned_gb_s", 0.5);
    CHECK(check().causes() == Causes{ShortfallCause::link});
    CHECK_THAT(card_check_text(check(), "h100"), contains("has 8 lanes") && contains("short on 1 of 14"));
  }
  SECTION("Power") {
    scale("sm_clock_mhz", 0.7);
    CHECK(check().causes() == Causes{ShortfallCause::power, ShortfallCause::clock});
  }
  SECTION("None") {
    device.card = {};
    wait_us = [](int) { return 20.0; };
    CHECK_FALSE(check().is_normal());
    CHECK_THAT(card_check_text(check(), "h100"), contains("show no cause") && contains("could not be read"));
  }
  SECTION("Memory that is taken") {
    device.card = {};
    device.behaviour.on_open = [](const Kernel&) { throw CudaError(cudaErrorMemoryAllocation, "allocate"); };
    CHECK(check().causes() == Causes{ShortfallCause::other_load});
    CHECK(card_check_json(check(), "h100")["figures"].back()["measured"].is_null());
  }
}

TEST_CASE_METHOD(GoodCard, "A check needs a measured model of the same product") {
  CHECK(measured_model_of(device.description).description.starts_with("h100"));
  CHECK_THROWS_WITH(check_card(device, load_model("h200")), contains("the model is of the NVIDIA H200"));
  const Model estimated = load_model("rtx4090");
  device.description = estimated.device;
  CHECK_THROWS_WITH(check_card(device, estimated), contains("is an estimate"));
  CHECK_THROWS_WITH(measured_model_of(device.description), contains("no measured model"));
  CHECK(run({"check", "--model", "no such card"}).status == 2);
}

TEST_CASE("On a GPU, check passes an idle card, and fails one that another process loads", "[gpu]") {
  const ProcessResult idle = run({"check"});
  if (idle.err.find("no measured model") != std::string::npos) {
    WARN(idle.err);
    return;
  }
  INFO(idle.out);
  CHECK(idle.status == 0);
  const Scratch scratch;
  const char* script = R"("$0" profile --probe fp64 --no-ceilings --counters none --samples 15 & sleep 3
    "$0" check; status=$?; kill $!; exit $status)";
  const ProcessResult loaded = run_process({"sh", "-c", script, program().string()}, scratch.path());
  CHECK(loaded.status == 1);
  CHECK_THAT(loaded.out, contains("Other work shares the GPU"));
}

}  // namespace
}  // namespace ubench::test
