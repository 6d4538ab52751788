#include "reports/porting_lessons.hpp"

#include <fmt/core.h>

#include <bit>

#include "geometry/occupancy.hpp"
#include "reports/lessons.hpp"
#include "reports/numbers.hpp"
#include "reports/reasons.hpp"
#include "ubench/compare/round_block.hpp"

namespace ubench {
namespace {

/// A block that costs less on the other device can stay.
constexpr double kWorthPorting = 1.1;
/// A cost must be this many times as large on one device before code is worth writing otherwise for it.
constexpr double kWorthRewriting = 2;

/// The two devices by some figure.
struct Contrast {
  const DeviceTimes* high;
  const DeviceTimes* low;
  double high_value = 0;
  double low_value = 0;
};

/// Nothing unless both have the figure, and one's is over `factor` times the other's.
std::optional<Contrast> contrast_by(const DeviceComparison& pair, double factor, const auto& figure) {
  const std::optional<double> first = figure(pair.devices[0]);
  const std::optional<double> second = figure(pair.devices[1]);
  if (!first || !second || std::max(*first, *second) <= factor * std::min(*first, *second))
    return std::nullopt;
  return *first > *second ? Contrast{&pair.devices.front(), &pair.devices[1], *first, *second}
                          : Contrast{&pair.devices[1], &pair.devices.front(), *second, *first};
}

Bar share_bar(const DeviceTimes& device, const std::string& what, double share) {
  return {device.label + ", " + what, share, format_percent(share)};
}

std::vector<Bar> ratio_bars(const Contrast& contrast) {
  return {{contrast.high->label, contrast.high_value, format_ratio(contrast.high_value)},
          {contrast.low->label, contrast.low_value, format_ratio(contrast.low_value)}};
}

const ProbeComparison* probe_in(const DeviceComparison& pair, std::string_view id) {
  const auto found = std::ranges::find(pair.probes, id, &ProbeComparison::id);
  return found == pair.probes.end() ? nullptr : &*found;
}

/// The least power of two among a light kernel's good sizes, or else the least of them.
std::optional<double> round_light_size(const DeviceTimes& device) {
  const std::vector<int> sizes = light_kernel_sizes(device);
  const auto round =
      std::ranges::find_if(sizes, [](unsigned threads) { return std::has_single_bit(threads); });
  return sizes.empty() ? std::nullopt : std::optional<double>(round == sizes.end() ? sizes.front() : *round);
}

/// "192 or 256".
std::string light_sizes_text(const DeviceTimes& device, int round) {
  const int least = light_kernel_sizes(device).front();
  return least == round ? std::to_string(round) : fmt::format("{} or {}", least, round);
}

/// Empty if the models show no cause.
std::string why_larger_blocks(const DeviceTimes& needy, const DeviceTimes& other, int threads) {
  const auto resident = [&](const DeviceTimes& device) {
    return occupancy(device.model.device.limits, device.find(kLightProbe)->summary.resources,
                     {threads, 1, 1});
  };
  const Occupancy there = resident(needy);
  if (there.fraction < resident(other).fraction) {
    return fmt::format(
        "An SM of {} holds {} blocks of {}, which fill {} of its warp slots; on {}, {} fill {}. ",
        needy.label, there.blocks_per_sm, threads, format_percent(there.fraction), other.label,
        resident(other).blocks_per_sm, format_percent(resident(other).fraction));
  }
  const auto bytes_per_start = [](const DeviceTimes& device) {
    return dispatch_ns(device).value_or(0) * device.model.ceilings.find("dram_copy_gb_s").value_or(0);
  };
  if (bytes_per_start(other) <= 0 || bytes_per_start(needy) <= bytes_per_start(other)) return "";
  return fmt::format("In the time that {} takes to start a block, its DRAM can move {} bytes, and {}'s {}. ",
                     needy.label, format_number(rounded(bytes_per_start(needy), 2), 2), other.label,
                     format_number(rounded(bytes_per_start(other), 2), 2));
}

std::optional<Finding> ported_block_size(const DeviceComparison& pair) {
  const std::optional<Contrast> sizes = contrast_by(pair, 1, round_light_size);
  if (!sizes) return std::nullopt;
  const auto speed_at = [](const DeviceTimes& device, int threads) -> std::optional<double> {
    const ProbeSummary& copy = device.find(kLightProbe)->summary;
    const auto size = std::ranges::find(copy.best_by_size, threads / kWarpSize, &SizeTime::warps);
    return size == copy.best_by_size.end() ? std::nullopt : std::optional(copy.best.time_us / size->time_us);
  };
  const auto larger = static_cast<int>(sizes->high_value);
  const auto smaller = static_cast<int>(sizes->low_value);
  const std::optional<double> speed = speed_at(*sizes->high, smaller);
  if (!speed || *speed * kWorthPorting > 1) return std::nullopt;
  Finding lesson{fmt::format("Give a light kernel {} threads a block on {}; on {}, {} are enough",
                             light_sizes_text(*sizes->high, larger), sizes->high->label, sizes->low->label,
                             light_kernel_sizes(*sizes->low).front()),
                 fmt::format("{}In blocks of {}, a copy on {} reaches {} of its best speed.",
                             why_larger_blocks(*sizes->high, *sizes->low, smaller), smaller,
                             sizes->high->label, format_percent(speed))};
  const std::set<int> drawn{smaller / 2, smaller, light_kernel_sizes(*sizes->high).front(), larger};
  for (const DeviceTimes& device : pair.devices) {
    for (const int threads : drawn) {
      if (const auto share = speed_at(device, threads))
        lesson.bars.push_back(share_bar(device, fmt::format("{} threads", threads), *share));
    }
  }
  return lesson;
}

/// Of the common patterns of access, the one whose best block carries worst, for a cause that the models
/// show.
std::optional<Finding> ported_block_shape(const DeviceComparison& pair) {
  std::optional<Finding> lesson;
  double worst = kWorthPorting;
  for (const auto& [id, pattern] : {std::pair{"column_major:store=0", "reads down columns"},
                                    {"column_major:store=1", "a transposed store"},
                                    {"stencil2d", "a 2D stencil"},
                                    {"stencil3d", "a 3D stencil"}}) {
    const ProbeComparison* probe = probe_in(pair, id);
    for (std::size_t from = 0; probe != nullptr && from < 2; ++from) {
      const std::size_t to = 1 - from;
      const double slowdown = probe->carried[from][to].slowdown.value_or(1);
      const std::string cause = carrying_cause(pair, *probe, from, to);
      if (slowdown <= worst || cause == kNoCauseShown) continue;
      worst = slowdown;
      const std::array blocks{probe->times[from]->summary.best.block,
                              round_best(probe->times[to]->summary).block};
      const auto name = [](Shape block) { return to_string(block, rank_of(block)); };
      lesson = {fmt::format("For {}, use {} on {}", pattern, name(blocks[1]), pair.devices[to].label),
                fmt::format("{}, the best on {}, takes {} longer there: {}.", name(blocks[0]),
                            pair.devices[from].label, format_percent(slowdown - 1), cause)};
      for (std::size_t at = 0; at < 2; ++at) {
        for (const Shape block : blocks) {
          if (const auto cost = cost_of(pair.devices[at], *probe->times[at], block).slowdown)
            lesson->bars.push_back(share_bar(pair.devices[at], name(block), 1 / *cost));
        }
      }
    }
  }
  return lesson;
}

std::optional<Finding> ported_reuse(const DeviceComparison& pair) {
  const std::optional<Contrast> cost = contrast_by(
      pair, 1.5, [](const DeviceTimes& device) { return cost_over(device, "stencil2d", kLightProbe); });
  const auto has_l1 = [](const DeviceTimes* device) {
    return !device->model.predictor || device->model.predictor->memory.l1_caches_loads;
  };
  if (!cost || has_l1(cost->high) || !has_l1(cost->low)) return std::nullopt;
  return Finding{
      fmt::format("On {}, keep what neighbouring threads share in shared memory", cost->high->label),
      fmt::format("No L1 holds its loads, so a point of a 5x5 stencil takes {} as long as a copy's, against "
                  "{} on {}.",
                  format_ratio(cost->high_value), format_ratio(cost->low_value), cost->low->label),
      ratio_bars(*cost)};
}

/// By Little's law, for each thread of a full device. 0 if the model lacks a figure.
double bytes_to_fill_dram(const DeviceTimes& device) {
  const DeviceInfo& info = device.model.device;
  const auto figure = [&](const char* key) { return device.model.ceilings.find(key).value_or(0); };
  const double threads = 1.0 * info.limits.sm_count * info.limits.max_warps_per_sm * kWarpSize;
  if (info.sm_clock_mhz <= 0) return 0;
  return 1000 * figure("dram_latency_cycles") / info.sm_clock_mhz * figure("dram_copy_gb_s") / threads;
}

std::optional<Finding> ported_load_width(const DeviceComparison& pair) {
  const std::optional<Contrast> gain = contrast_by(pair, 1.2, [](const DeviceTimes& device) {
    const std::optional<double> cost = cost_over(device, "read:bytes=16", "read:bytes=4");
    return cost ? std::optional(4 / *cost) : std::nullopt;
  });
  if (!gain) return std::nullopt;
  Finding lesson{fmt::format("Wide loads matter more on {}", gain->high->label),
                 fmt::format("Reading 16 bytes a thread is {} as fast as reading 4 there, and {} on {}.",
                             format_ratio(gain->high_value), format_ratio(gain->low_value), gain->low->label),
                 ratio_bars(*gain)};
  const double more = bytes_to_fill_dram(*gain->high);
  if (const double fewer = bytes_to_fill_dram(*gain->low); fewer > 0 && more > fewer && differs(more, fewer))
    lesson.detail += fmt::format(
        " Its DRAM's bandwidth times its latency is {} bytes for each resident thread, against {}.",
        format_number(more, 2), format_number(fewer, 2));
  return lesson;
}

std::optional<Finding> ported_precision(const DeviceComparison& pair) {
  const std::optional<Contrast> cost = contrast_by(pair, kWorthRewriting, [](const DeviceTimes& device) {
    const auto fp32 = device.model.ceilings.find("fp32_gflop_s");
    const auto fp64 = device.model.ceilings.find("fp64_gflop_s");
    return fp32 && fp64 > 0.0 ? std::optional(*fp32 / *fp64) : std::nullopt;
  });
  if (!cost) return std::nullopt;
  return Finding{fmt::format("On {}, keep doubles out of the arithmetic", cost->high->label),
                 fmt::format("FP64 takes {} as long as FP32 there, and {} on {}.",
                             format_ratio(cost->high_value), format_ratio(cost->low_value), cost->low->label),
                 ratio_bars(*cost)};
}

std::optional<Finding> ported_atomics(const DeviceComparison& pair) {
  const std::optional<Contrast> cost = contrast_by(pair, kWorthRewriting, [](const DeviceTimes& device) {
    return cost_over(device, "atomics:contended=1", "atomics:contended=0");
  });
  if (!cost) return std::nullopt;
  return Finding{
      fmt::format("Summing within the block before an atomic matters more on {}", cost->high->label),
      fmt::format("Contended atomic adds take {} as long as adds to an address each there, and {} on {}.",
                  format_ratio(cost->high_value), format_ratio(cost->low_value), cost->low->label),
      ratio_bars(*cost)};
}

}  // namespace

std::vector<Finding> porting_lessons(const DeviceComparison& pair) {
  std::vector<Finding> found;
  for (const auto draw : {ported_block_size, ported_block_shape, ported_reuse, ported_precision,
                          ported_load_width, ported_atomics}) {
    std::optional<Finding> lesson = draw(pair);
    if (!lesson) continue;
    if (std::ranges::any_of(pair.devices, &DeviceTimes::estimated)) lesson->headline += " (estimated)";
    found.push_back(std::move(*lesson));
  }
  return found;
}

}  // namespace ubench
