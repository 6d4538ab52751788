#include <algorithm>

#include "test/support/catch.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/gpu/ceilings/latency_curve.hpp"
#include "ubench/gpu/ceilings/tensor_ptx.hpp"
#include "ubench/gpu/ceilings/timing.hpp"
#include "ubench/gpu/device.hpp"

namespace ubench {
namespace {

Ceilings chase(std::int64_t reported_l2_bytes, const std::function<double(std::int64_t)>& cycles_at) {
  const std::vector<LatencyPoint> curve = trace_latency_curve(reported_l2_bytes, cycles_at);
  return {read_latency_curve(curve, reported_l2_bytes), curve};
}

TEST_CASE("the chase finds each cache's latency and size") {
  const std::int64_t l1 = GENERATE(28, 60, 217) * kKib;
  const std::int64_t l2 = GENERATE(1, 6, 50, 126) * kMib;
  const Ceilings found = chase(l2, [&](std::int64_t bytes) {
    return bytes <= l1 ? 30 : bytes <= l2 ? 220 : 700;
  });
  CHECK(found.find("l1_latency_cycles") == 30);
  CHECK(found.find("l2_latency_cycles") == 220);
  CHECK(found.find("dram_latency_cycles") == 700);
  CHECK(found.find("l1_size_bytes").value() == Approx(l1).epsilon(0.04));
  CHECK(found.find("l2_size_bytes").value() == Approx(l2).epsilon(0.04));
  CHECK(std::ranges::is_sorted(found.latency_curve, {}, &LatencyPoint::bytes));
  CHECK(found.latency_curve.size() <= 45);
}

TEST_CASE("a partitioned L2 has its near latency and its whole size, despite a spike") {
  const Ceilings found = chase(50 * kMib, [](std::int64_t bytes) {
    if (bytes == 8 * kMib) return 900;
    return bytes <= 220 * kKib ? 33 : bytes <= 25 * kMib ? 260 : bytes <= 47 * kMib ? 500 : 680;
  });
  CHECK(found.find("l2_latency_cycles") == 260);
  CHECK(found.find("l2_size_bytes").value() == Approx(47 * kMib).epsilon(0.04));
}

TEST_CASE("a curve with no step gives no size, and says why") {
  const Ceilings found = chase(4 * kMib, [](std::int64_t bytes) { return bytes < kMib ? 200 : 210; });
  for (const std::string name : {"l1_size_bytes", "l2_size_bytes"}) {
    const auto figure = std::ranges::find(found.figures, name, &Ceiling::name);
    REQUIRE(figure != found.figures.end());
    CHECK_FALSE(figure->value);
    CHECK_THAT(figure->missing_reason, test::contains("no step"));
  }
}

TEST_CASE("a fetch is the least stride at which every load misses") {
  const int fetch = GENERATE(32, 64, 128);
  std::vector<LatencyPoint> curve;
  for (int stride = 4; stride <= 512; stride *= 2)
    curve.push_back({stride, std::lerp(280, 680, std::min(1.0 * stride / fetch, 1.0))});
  CHECK(read_fetch_size("fetch", curve).value == fetch);
  for (LatencyPoint& point : curve) point.cycles = 280;
  CHECK_FALSE(read_fetch_size("fetch", curve).value);
}

TEST_CASE("a line is the widest stride that overflows the cache, though a narrow one shares its fetches") {
  std::vector<LatencyPoint> curve{{32, 480}, {64, 680}, {128, 682}, {256, 560}, {512, 290}};
  CHECK(read_line_size("line", curve, 550).value == 128);
  curve.resize(3);
  CHECK_FALSE(read_line_size("line", curve, 550).value);
}

TEST_CASE("the TLB's reach is the widest span that is not slower, despite a spike") {
  std::vector<LatencyPoint> curve{
      {2 * kMib, 260}, {4 * kMib, 400}, {8 * kMib, 262}, {16 * kMib, 330}, {32 * kMib, 380}};
  const Ceilings found{read_page_curve(curve)};
  CHECK(found.find("tlb_reach_bytes") == 8 * kMib);
  CHECK(found.find("tlb_miss_cycles") == 120);
  curve.resize(3);
  for (const Ceiling& figure : read_page_curve(curve)) {
    CHECK_FALSE(figure.value);
    CHECK_THAT(figure.missing_reason, test::contains("no step up to 8 MiB"));
  }
}

TEST_CASE("each generation has the tensor types that it brought, in kernels that assemble without spills") {
  const auto [capability, types] = GENERATE(table<int, int>({{75, 2}, {80, 4}, {89, 5}, {90, 5}, {120, 5}}));
  int found = 0;
  for (int type = 0; type < std::ssize(kTensorFigures); ++type) {
    const std::optional<TensorKernel> kernel = tensor_kernel(static_cast<TensorType>(type), capability);
    if (!kernel) continue;
    ++found;
    const std::string target = "sm_" + std::to_string(capability) + (capability == 90 ? "a" : "");
    CAPTURE(target, type);
    CHECK(assemble("tensor", kernel->ptx, target, {}, kTensorEntry).resources.local_bytes == 0);
  }
  CHECK(found == types);
}

TEST_CASE("the ceilings are all there, rise towards the SM, and our copy keeps up with the driver's",
          "[gpu]") {
  const Ceilings ceilings = open_device()->measure_ceilings({});
  CHECK(ceilings.figures.size() == 81);
  for (const Ceiling& figure : ceilings.figures) {
    CAPTURE(figure.name, figure.missing_reason);
    if (figure.missing_reason.ends_with("lack the type") || figure.missing_reason.starts_with("NVML") ||
        figure.missing_reason.find("compute capability") != std::string::npos ||
        (figure.name.starts_with("tlb") && !figure.value))
      continue;
    CHECK(figure.value.value_or(0) > 0);
  }
  const auto value = [&](const std::string& name) { return ceilings.find(name).value(); };
  CHECK(value("dram_copy_gb_s") >= 0.95 * value("memcpy_gb_s"));
  CHECK(value("dram_read_gb_s") < value("l2_read_gb_s"));
  CHECK(value("l2_read_gb_s") < value("l1_read_gb_s"));
  CHECK(value("l1_latency_cycles") < value("l2_latency_cycles"));
  CHECK(value("l2_latency_cycles") < value("dram_latency_cycles"));
  CHECK(value("fp64_gflop_s") < value("fp32_gflop_s"));
  CHECK(value("fp32_gflop_s") < value("tensor_fp16_gflop_s"));
  CHECK(value("dram_write_gb_s") < value("l2_write_gb_s"));
  CHECK(value("dram_read_quarter_occupancy_gb_s") < 1.05 * value("dram_read_full_occupancy_gb_s"));
  CHECK(value("constant_divergent_read_gb_s") < value("constant_uniform_read_gb_s"));
  CHECK(value("atomic_one_address_gop_s") < value("atomic_gop_s"));
  CHECK(value("graph_launch_interval_us") < value("launch_interval_us"));
  CHECK(value("l1_fetch_bytes") <= value("l1_line_bytes"));
  CHECK(value("l2_fetch_bytes") <= value("l2_line_bytes"));
  CHECK(value("texture_latency_cycles") < value("texture_l2_latency_cycles"));
  CHECK(value("constant_latency_cycles") < value("constant_l15_latency_cycles"));
  CHECK(value("grid_barrier_us") < value("full_grid_barrier_us"));
  CHECK(ceilings.cluster_times.empty() == !attached_devices().front().limits.has_clusters());
  // A division takes several instructions, and fewer than a thousand.
  for (const std::string width : {"div32", "div64"}) {
    CAPTURE(width);
    const double by_argument = value(width + "_by_argument_gop_s");
    const double by_constant = value(width + "_by_constant_gop_s");
    CHECK(by_argument > value("fp32_gflop_s") / 2000);
    CHECK(by_constant > 1.1 * by_argument);
    CHECK(by_constant < value("fp32_gflop_s") / 4);
  }
  CHECK(value("div64_by_constant_gop_s") < value("div32_by_constant_gop_s"));
}

}  // namespace
}  // namespace ubench
