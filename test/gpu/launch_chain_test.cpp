#include "ubench/gpu/ceilings/launch_chain.hpp"

#include "test/support/catch.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/gpu/device.hpp"

namespace ubench {
namespace {

void check_chain_is_missing(const std::vector<Ceiling>& figures, const std::string& reason) {
  REQUIRE(figures.size() == 2);
  for (const Ceiling& figure : figures) {
    CHECK_FALSE(figure.value);
    CHECK_THAT(figure.missing_reason, test::contains(reason));
  }
}

TEST_CASE("a chain's times come from runs in which the host stayed ahead, despite a spike") {
  const double host_us = GENERATE(3, 12, 70);
  int runs = 0;
  const Ceilings found{time_chain(kChainFigures.front(), [&](int pause_us) {
    const bool was_held = host_us * kChainLaunches < pause_us;
    const double gpu_us = ++runs == 6 ? 50 : was_held ? 2 : host_us;
    return ChainRun{gpu_us * kChainLaunches, host_us * kChainLaunches, was_held, kChainLaunches};
  })};
  CHECK(found.find("chain_stream_gpu_us") == 2);
  CHECK(found.find("chain_stream_host_us") == host_us);
}

TEST_CASE("a chain that cannot be held, or that runs out of order, has no times and says why") {
  int paused_us = 0;
  const auto never_held = [&](int pause_us) {
    paused_us += pause_us;
    return ChainRun{1000, 1000, false, kChainLaunches};
  };
  check_chain_is_missing(time_chain(kChainFigures.front(), never_held), "ahead of the GPU");
  CHECK(paused_us < 50'000);
  const auto racing = [](int) { return ChainRun{100, 500, true, kChainLaunches - 1}; };
  check_chain_is_missing(time_chain(kChainFigures.front(), racing), "missed what the last one stored");
}

TEST_CASE("only a programmatic chain waits, and it needs Hopper") {
  for (const ChainFigures& chain : kChainFigures) {
    const bool waits = chain.kind == ChainKind::programmatic;
    const std::string ptx = chain_ptx(chain.kind);
    CHECK((ptx.find("griddepcontrol.wait") < ptx.find("ld.global")) == waits);
    CHECK_NOTHROW(assemble("chain", ptx, waits ? "sm_90" : "sm_75", {}, kChainEntry));
    if (waits) check_chain_is_missing(measure_chain(chain, 89), "compute capability 9.0");
  }
}

TEST_CASE("a graph and a programmatic dependency shorten a chain of launches", "[gpu]") {
  const int capability = open_device()->info().limits.capability();
  Ceilings found;
  for (const ChainFigures& chain : kChainFigures) {
    if (chain.kind == ChainKind::programmatic && capability < 90) continue;
    for (const Ceiling& figure : measure_chain(chain, capability)) {
      CAPTURE(figure.name, figure.missing_reason);
      REQUIRE(figure.value);
      CHECK(*figure.value > (figure.name == chain.gpu ? 0.1 : 0));
      CHECK(*figure.value < 50);
      found.figures.push_back(figure);
    }
  }
  const auto value = [&](const char* name) { return found.find(name).value(); };
  CHECK(value("chain_graph_gpu_us") < value("chain_stream_gpu_us"));
  CHECK(value("chain_graph_host_us") < value("chain_stream_host_us"));
  if (capability >= 90) CHECK(value("chain_programmatic_gpu_us") < value("chain_stream_gpu_us"));
}

}  // namespace
}  // namespace ubench
