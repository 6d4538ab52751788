#include "reports/reasons.hpp"

#include <fmt/core.h>

#include "geometry/occupancy.hpp"
#include "reports/findings.hpp"
#include "reports/numbers.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/messages/cause.hpp"

namespace ubench {
namespace {

ProbeOnDevice side_of(const DeviceTimes& device, const ProbeTimes& probe) {
  return {device.model, probe.summary, probe.counters};
}

MemorySystem memory_of(const Model& model) {
  return model.predictor ? model.predictor->memory : MemorySystem{};
}

/// What a global load fetches.
std::string load_unit(const MemorySystem& memory) {
  if (memory.coalescing == Coalescing::half_warp_in_order) return "aligned half-warp runs";
  if (memory.coalescing == Coalescing::half_warp_segments) return "half-warp segments";
  return memory.coalescing == Coalescing::lines && memory.l1_caches_loads ? "128 B lines" : "32 B sectors";
}

std::string load_path(const MemorySystem& memory) {
  if (!memory.l1_caches_loads) return memory.l2_bytes > 0 ? "L2 alone" : "no cache";
  return memory.l1_bytes > 0 ? format_bytes(static_cast<double>(memory.l1_bytes)) + " of L1" : "L1";
}

std::string against(const std::string& one, const std::string& other, std::string_view what) {
  return one == other ? "" : fmt::format("{} against {}{}{}", one, other, what.empty() ? "" : " ", what);
}

std::string loads_differ(std::string_view verb, std::string (*aspect)(const MemorySystem&), const Model& one,
                         const Model& other) {
  const std::string both = against(aspect(memory_of(one)), aspect(memory_of(other)), "");
  return both.empty() ? both : fmt::format("{} {}", verb, both);
}

/// Why a shape that loads more than the best pays for it on one device, and did not on the other.
std::string loads_cost_more(const Model& there, const Model& home) {
  if (memory_of(there).coalescing == Coalescing::sectors) return "";
  return memory_of(there).l1_caches_loads || by_half_warp(memory_of(there).coalescing)
             ? against(load_unit(memory_of(there)), load_unit(memory_of(home)), "")
             : against(load_path(memory_of(there)), load_path(memory_of(home)), "");
}

std::string limit_differs(OccupancyLimit limit, const DeviceLimits& one, const DeviceLimits& other) {
  const auto counts = [&](int DeviceLimits::*member, std::string_view what) {
    return against(format_count(one.*member), format_count(other.*member), what);
  };
  switch (limit) {
    case OccupancyLimit::warps:
      return counts(&DeviceLimits::max_warps_per_sm, "resident warps");
    case OccupancyLimit::registers:
      return counts(&DeviceLimits::registers_per_sm, "registers an SM");
    case OccupancyLimit::shared_memory:
      return against(format_bytes(one.shared_bytes_per_sm), format_bytes(other.shared_bytes_per_sm),
                     "of shared memory an SM");
    default:
      return counts(&DeviceLimits::max_blocks_per_sm, "resident blocks");
  }
}

std::string ceiling_differs(const Model& one, const Model& other, std::string_view name,
                            std::string_view what) {
  const auto first = one.ceilings.find(name);
  const auto second = other.ceilings.find(name);
  return first && second && differs(*first, *second)
             ? against(format_number(first), format_number(second), what)
             : "";
}

/// The cause in words, with the devices' figures. Empty if there is nothing to say.
std::string phrase_of(const Diagnostic& cause, const std::string& home, const ProbeOnDevice& from,
                      const ProbeOnDevice& to, const Cost& cost) {
  const auto number = [&](std::size_t at) { return format_number(std::get<double>(cause.data.at(at))); };
  switch (cause.code.as<Cause>()) {
    case Cause::occupancy_falls: {
      const OccupancyLimit limit = to.resident(from.best()).limit;
      const std::string limits = limit_differs(limit, to.model.device.limits, from.model.device.limits);
      return fmt::format("{} ({})", to_string(cause),
                         limits.empty() ? fmt::format("limited by {}", to_string(limit)) : limits);
    }
    case Cause::less_l2:
      return text_of(cause.code, number(0));
    case Cause::faster_dram:
      return text_of(cause.code, number(0), number(1), home);
    case Cause::predicted_cause: {
      if (cost.predicted_cause.empty()) return "";
      const std::string units = cost.loads_more ? loads_cost_more(to.model, from.model) : "";
      return (to.model.provenance == Provenance::estimated ? "" : "by the predictor, ") +
             cost.predicted_cause + (units.empty() ? "" : " (" + units + ")");
    }
    default:
      return to_string(cause);
  }
}

std::string reason_for(const DeviceComparison& comparison, const ProbeComparison& probe, std::size_t from,
                       std::size_t to) {
  const std::string cause = carrying_cause(comparison, probe, from, to);
  if (cause.empty()) return "";
  const ProbeSummary& home = probe.times[from]->summary;
  const Cost& cost = probe.carried[from][to];
  return fmt::format("{}, the best on {}, {} on {}: {}.", to_string(home.best.block, home.extent.rank),
                     heading_of(comparison.devices[from]),
                     cost.illegal
                         ? "cannot launch"
                         : "takes " + format_percent(cost.slowdown.value_or(1) - 1) + " longer than the best",
                     heading_of(comparison.devices[to]), cause);
}

}  // namespace

bool is_dram_bound(const DeviceTimes& device, const ProbeTimes& probe) {
  return side_of(device, probe).is_dram_bound();
}

std::vector<std::string> architectural_differences(const DeviceTimes& one, const DeviceTimes& other) {
  const DeviceInfo& first = one.model.device;
  const DeviceInfo& second = other.model.device;
  std::vector<std::string> phrases{
      against(format_count(first.limits.sm_count), format_count(second.limits.sm_count), "SMs")};
  for (const OccupancyLimit limit : {OccupancyLimit::blocks, OccupancyLimit::warps, OccupancyLimit::registers,
                                     OccupancyLimit::shared_memory}) {
    phrases.push_back(limit_differs(limit, first.limits, second.limits));
  }
  phrases.push_back(loads_differ("loads fetch", load_unit, one.model, other.model));
  phrases.push_back(loads_differ("loads go through", load_path, one.model, other.model));
  phrases.push_back(against(format_bytes(static_cast<double>(first.l2_bytes)),
                            format_bytes(static_cast<double>(second.l2_bytes)), "of L2"));
  phrases.push_back(ceiling_differs(one.model, other.model, "dram_copy_gb_s", "GB/s of DRAM"));
  phrases.push_back(ceiling_differs(one.model, other.model, "fp32_gflop_s", "GFLOP/s in FP32"));
  std::erase(phrases, "");
  return phrases;
}

std::string carrying_cause(const DeviceComparison& comparison, const ProbeComparison& probe, std::size_t from,
                           std::size_t to) {
  const Cost& cost = probe.carried[from][to];
  if (cost.illegal) return cost.missing_reason;
  if (!differs(cost.slowdown.value_or(1), 1)) return "";
  const ProbeOnDevice home = side_of(comparison.devices[from], *probe.times[from]);
  const ProbeOnDevice there = side_of(comparison.devices[to], *probe.times[to]);
  std::vector<std::string> phrases;
  for (const Diagnostic& cause : why_slower_on(home, there, *cost.slowdown))
    phrases.push_back(phrase_of(cause, comparison.devices[from].label, home, there, cost));
  std::erase(phrases, "");
  return phrases.empty() ? std::string(kNoCauseShown) : join(phrases, "; ");
}

std::vector<std::string> shape_reasons(const DeviceComparison& comparison, const ProbeComparison& probe) {
  std::vector<std::string> reasons;
  for (std::size_t at = 1; at < probe.times.size(); ++at) {
    reasons.push_back(reason_for(comparison, probe, 0, at));
    reasons.push_back(reason_for(comparison, probe, at, 0));
  }
  std::erase(reasons, "");
  return reasons;
}

}  // namespace ubench
