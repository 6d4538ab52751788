#include "reports/lessons.hpp"

#include <fmt/core.h>

#include "reports/numbers.hpp"
#include "reports/variant_worth.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/compare/round_block.hpp"

namespace ubench {
namespace {

/// A choice within this of the best is as good.
constexpr double kNearBest = 0.95;

using Lesson = std::optional<Finding>;

const ProbeSummary* summary_of(const DeviceTimes& device, std::string_view id) {
  const ProbeTimes* probe = device.find(id);
  return probe == nullptr ? nullptr : &probe->summary;
}

double threads_per_ns(const ProbeSummary& probe, double time_us) {
  return static_cast<double>(probe.extent.size()) / time_us / 1000;
}
double threads_per_ns(const ProbeSummary& probe) { return threads_per_ns(probe, probe.best.time_us); }

Bar bandwidth_bar(std::string label, double gb_s) {
  return {std::move(label), gb_s, format_number(gb_s) + " GB/s"};
}

Lesson block_size(const DeviceTimes& device) {
  const std::vector<int> sizes = light_kernel_sizes(device);
  if (sizes.empty()) return std::nullopt;
  const ProbeSummary* copy = summary_of(device, kLightProbe);
  const SizeTime& smallest = copy->best_by_size.front();
  const std::optional<double> each_ns = dispatch_ns(device);
  Finding lesson{
      fmt::format("Give a light kernel at least {} threads a block", sizes.front()),
      fmt::format("{}A copy of floats in blocks of {} takes {} as long as at its best.",
                  each_ns
                      ? fmt::format("The GPU starts one small block every {} ns. ", format_number(each_ns, 2))
                      : "",
                  smallest.warps * kWarpSize, format_ratio(smallest.time_us / copy->best.time_us))};
  for (const SizeTime& size : copy->best_by_size) {
    if (std::ranges::count(std::array{1, 2, 4, sizes.front() / kWarpSize, 32}, size.warps) > 0)
      lesson.bars.push_back(bandwidth_bar(fmt::format("{} threads", size.warps * kWarpSize),
                                          8 * threads_per_ns(*copy, size.time_us)));
  }
  return lesson;
}

Lesson bytes_in_flight(const DeviceTimes& device) {
  constexpr std::array kWidths{4, 8, 16};
  std::vector<Bar> bars;
  for (const int bytes : kWidths) {
    const ProbeSummary* read = summary_of(device, fmt::format("read:bytes={}", bytes));
    if (read == nullptr) return std::nullopt;
    bars.push_back(bandwidth_bar(fmt::format("{} bytes", bytes), bytes * threads_per_ns(*read)));
  }
  const double most = std::ranges::max(bars, {}, &Bar::length).length;
  const int needed =
      kWidths.at(std::ranges::find_if(bars, [&](const Bar& bar) { return bar.length >= kNearBest * most; }) -
                 bars.begin());
  const std::optional<double> ceiling = device.model.ceilings.find("dram_read_gb_s");
  return Finding{
      needed == kWidths.front() ? "One float in flight for each thread fills DRAM"
                                : fmt::format("Keep {} bytes in flight for each thread to fill DRAM", needed),
      fmt::format("That is {} for a full SM{}. With one float a thread, a read reaches {} of {}.",
                  format_bytes(needed * kWarpSize * device.model.device.limits.max_warps_per_sm),
                  needed == kWidths.front() ? "" : ": use vector loads, or several independent ones",
                  format_percent(bars.front().length / ceiling.value_or(most)),
                  ceiling ? "the ceiling" : "the best width's rate"),
      bars};
}

Lesson strides(const DeviceTimes& device) {
  const ProbeSummary* copy = summary_of(device, "copy:bytes=4");
  const ProbeSummary* far = summary_of(device, "stride:stride=8");
  if (copy == nullptr || far == nullptr) return std::nullopt;
  const auto cost = [&](const ProbeSummary& probe) {
    return format_ratio(threads_per_ns(*copy) / threads_per_ns(probe));
  };
  Finding lesson{"Have neighbouring threads read neighbouring words",
                 fmt::format("A copy takes {} as long for each float at a stride of 8.", cost(*far))};
  if (const ProbeSummary* shifted = summary_of(device, "misaligned:offset=1"))
    lesson.detail += fmt::format(" Starting one float off a line takes {} as long.", cost(*shifted));
  for (const auto& [label, id] : {std::pair{"contiguous", "copy:bytes=4"},
                                  {"misaligned", "misaligned:offset=1"},
                                  {"stride 2", "stride:stride=2"},
                                  {"stride 8", "stride:stride=8"}}) {
    if (const ProbeSummary* probe = summary_of(device, id))
      lesson.bars.push_back(bandwidth_bar(label, 8 * threads_per_ns(*probe)));
  }
  return lesson;
}

Lesson transposed_store(const DeviceTimes& device) {
  const ProbeSummary* store = summary_of(device, "column_major:store=1");
  if (store == nullptr) return std::nullopt;
  const ShapeTime round = round_best(*store);
  const std::string best = to_string(round.block, rank_of(round.block));
  std::vector<Bar> bars;
  for (const Shape block : {Shape{32, 8, 1}, Shape{16, 16, 1}}) {
    const std::optional<double> time_us = store->time_us(block);
    if (!time_us) return std::nullopt;
    bars.push_back(bandwidth_bar(to_string(block, 2), 8 * threads_per_ns(*store, *time_us)));
  }
  bars.push_back(bandwidth_bar(best, 8 * threads_per_ns(*store, round.time_us)));
  return Finding{
      fmt::format("For a transposed store, use a block such as {}", best),
      fmt::format("It is {} as fast as 32x8. In a narrower block, each warp's store touches fewer sectors.",
                  format_ratio(bars.back().length / bars.front().length)),
      bars};
}

Lesson more_work(const DeviceTimes& device) {
  return coarsening_lesson(map_to_vector(device.probes, &ProbeTimes::summary));
}

Lesson contention(const DeviceTimes& device) {
  const ProbeSummary* apart = summary_of(device, "atomics:contended=0");
  const ProbeSummary* shared = summary_of(device, "atomics:contended=1");
  if (apart == nullptr || shared == nullptr) return std::nullopt;
  const auto bar = [](const char* label, const ProbeSummary& probe) {
    return Bar{label, threads_per_ns(probe), format_number(threads_per_ns(probe)) + " Gop/s"};
  };
  const double ratio = threads_per_ns(*apart) / threads_per_ns(*shared);
  return Finding{
      ratio > 1.5 ? "Sum within the block before a contended atomic"
                  : "Contention adds little to the cost of an atomic",
      fmt::format("Atomic adds to a few hundred addresses take {} as long as adds to an address each.",
                  format_ratio(ratio)),
      {bar("own address", *apart), bar("contended", *shared)}};
}

Lesson division_by_size(const DeviceTimes& device) {
  std::vector<Bar> bars;
  std::vector<double> gains;
  for (const int bits : {32, 64}) {
    const auto argument = device.model.ceilings.find(fmt::format("div{}_by_argument_gop_s", bits));
    const auto constant = device.model.ceilings.find(fmt::format("div{}_by_constant_gop_s", bits));
    if (!argument || !constant) return std::nullopt;
    for (const auto& [divisor, gop_s] : {std::pair{"argument", *argument}, {"constant", *constant}})
      bars.push_back({fmt::format("{} bits, {}", bits, divisor), gop_s, format_number(gop_s) + " Gop/s"});
    gains.push_back(*constant / *argument);
  }
  return Finding{
      kNearBest * std::ranges::max(gains) > 1 ? "Make the sizes that you divide by compile-time constants"
                                              : "Division by a constant is no faster than by an argument",
      fmt::format("A quotient and remainder by a kernel argument take {} as long as by a constant at "
                  "32 bits, and {} at 64.",
                  format_ratio(gains.front()), format_ratio(gains.back())),
      bars};
}

Lesson launch_cost(const DeviceTimes& device) {
  const Ceilings& ceilings = device.model.ceilings;
  const auto queued_us = ceilings.find("launch_interval_us");
  const auto awaited_us = ceilings.find("launch_latency_us");
  const auto gb_s = ceilings.find("dram_copy_gb_s");
  if (!queued_us || !awaited_us || !gb_s) return std::nullopt;
  return Finding{fmt::format("Fuse kernels that move less than {}",
                             format_bytes(rounded(*queued_us * *gb_s * 1000 / (1 << 20), 2) * (1 << 20))),
                 fmt::format("DRAM moves that much in the {} that a launch takes.", format_time(*queued_us)),
                 {{"back to back", *queued_us, format_time(*queued_us)},
                  {"with a wait", *awaited_us, format_time(*awaited_us)}}};
}

/// "saves 1.20 µs".
std::string saving_phrase(double before_us, double after_us) {
  return after_us < kNearBest * before_us ? "saves " + format_time(before_us - after_us) : "saves nothing";
}

Lesson dependent_launches(const DeviceTimes& device) {
  const Ceilings& ceilings = device.model.ceilings;
  const auto stream_us = ceilings.find("chain_stream_gpu_us");
  const auto host_us = ceilings.find("chain_stream_host_us");
  const auto graph_us = ceilings.find("chain_graph_gpu_us");
  const auto programmatic_us = ceilings.find("chain_programmatic_gpu_us");
  if (!stream_us || !host_us || !graph_us) return std::nullopt;
  Finding lesson{*graph_us < kNearBest * std::max(*stream_us, *host_us)
                     ? "Launch a chain of tiny kernels as a graph"
                     : "A graph does not speed up a chain of tiny kernels",
                 fmt::format("On a stream, each takes the GPU {}. A graph {}", format_time(*stream_us),
                             saving_phrase(*stream_us, *graph_us))};
  if (programmatic_us)
    lesson.detail += ", and programmatic dependent launch " + saving_phrase(*stream_us, *programmatic_us);
  lesson.detail += fmt::format(". The host takes {} to queue each on a stream{}.", format_time(*host_us),
                               *host_us > *stream_us ? ", so there it is the limit" : "");
  for (const auto& [label, time_us] :
       {std::pair{"on a stream", stream_us}, {"programmatic", programmatic_us}, {"in a graph", graph_us}}) {
    if (time_us) lesson.bars.push_back({label, *time_us, format_time(*time_us)});
  }
  return lesson;
}

Lesson pinning(const DeviceTimes& device) {
  const auto pinned = device.model.ceilings.find("h2d_pinned_gb_s");
  const auto pageable = device.model.ceilings.find("h2d_pageable_gb_s");
  if (!pinned || !pageable || *pageable > kNearBest * *pinned) return std::nullopt;
  return Finding{"Pin the host memory that you copy",
                 fmt::format("A copy to the GPU is {} as fast from cudaMallocHost's memory.",
                             format_ratio(*pinned / *pageable)),
                 {bandwidth_bar("pageable", *pageable), bandwidth_bar("pinned", *pinned)}};
}

std::vector<Finding> lessons_from(const DeviceTimes& device,
                                  std::initializer_list<Lesson (*)(const DeviceTimes&)> sources) {
  std::vector<Finding> found;
  for (const auto draw : sources) {
    if (Lesson lesson = draw(device)) found.push_back(std::move(*lesson));
  }
  return found;
}

}  // namespace

/// From the empty kernel in blocks of one warp and of two, so that the launch's own cost cancels.
std::optional<double> dispatch_ns(const DeviceTimes& device) {
  const ProbeSummary* empty = summary_of(device, "empty");
  if (empty == nullptr || !empty->rule.empty()) return std::nullopt;
  const Shape one{kWarpSize, 1, 1};
  const Shape two{2 * kWarpSize, 1, 1};
  const auto more_us = empty->time_us(one);
  const auto fewer_us = empty->time_us(two);
  const auto blocks = static_cast<double>(empty->grid(one).blocks() - empty->grid(two).blocks());
  if (!more_us || !fewer_us || *more_us <= *fewer_us || blocks <= 0) return std::nullopt;
  return 1000 * (*more_us - *fewer_us) / blocks;
}

std::vector<int> light_kernel_sizes(const DeviceTimes& device) {
  const ProbeSummary* copy = summary_of(device, kLightProbe);
  std::vector<int> sizes;
  if (copy == nullptr || copy->best_by_size.size() < 2) return sizes;
  for (const SizeTime& size : copy->best_by_size) {
    if (copy->best.time_us >= kNearBest * size.time_us) sizes.push_back(size.warps * kWarpSize);
  }
  return sizes;
}

std::optional<double> cost_over(const DeviceTimes& device, std::string_view probe, std::string_view base) {
  const ProbeSummary* one = summary_of(device, probe);
  const ProbeSummary* other = summary_of(device, base);
  if (one == nullptr || other == nullptr) return std::nullopt;
  return threads_per_ns(*other) / threads_per_ns(*one);
}

std::vector<Finding> ceiling_lessons(const DeviceTimes& device) {
  return lessons_from(device, {division_by_size, launch_cost, dependent_launches, pinning});
}

std::vector<Finding> lessons(const DeviceTimes& device) {
  std::vector<Finding> found =
      lessons_from(device, {block_size, bytes_in_flight, strides, transposed_store, more_work, contention});
  std::ranges::move(ceiling_lessons(device), std::back_inserter(found));
  return found;
}

std::vector<std::string> lesson_probes() {
  return {"empty", "copy:bytes=4", "read", "stride", "misaligned", "column_major:store=1", "atomics"};
}

}  // namespace ubench
