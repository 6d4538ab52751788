#include <fmt/core.h>

#include <algorithm>

#include "reports/findings.hpp"
#include "reports/numbers.hpp"
#include "reports/porting_lessons.hpp"
#include "reports/reasons.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

/// In a fleet, more devices than this get no findings of their own, only their columns in the tables.
constexpr std::size_t kMostDevicesNarrated = 4;
constexpr std::size_t kLessonsInOverview = 3;

std::string dram_sentence(const DeviceComparison& comparison, std::size_t at) {
  const auto before = comparison.devices.front().model.ceilings.find("dram_copy_gb_s");
  const auto after = comparison.devices[at].model.ceilings.find("dram_copy_gb_s");
  if (!before || !after || !differs(*before, *after)) return "";
  const std::size_t slower = *before < *after ? 0 : at;
  std::vector<double> bound;
  std::vector<double> others;
  for (const ProbeComparison& probe : comparison.probes) {
    (is_dram_bound(comparison.devices[slower], *probe.times[slower]) ? bound : others)
        .push_back(probe.speeds[at].ratio);
  }
  if (bound.empty() || others.empty()) return "";
  return fmt::format(
      " DRAM copies at {}× the rate: the {} probes that it holds back run at {}×, and the rest at {}×.",
      format_number(*after / *before), bound.size(), format_number(geometric_mean(bound)),
      format_number(geometric_mean(others)));
}

Finding speed_finding(const DeviceComparison& comparison, std::size_t at, Depth depth) {
  const std::vector<ProbeComparison>& probes = comparison.probes;
  const auto ratio = [&](const ProbeComparison& probe) { return probe.speeds[at].ratio; };
  const auto count = [&](SpeedVerdict verdict) {
    return std::ranges::count(probes, verdict,
                              [&](const ProbeComparison& probe) { return probe.speeds[at].verdict; });
  };
  const std::vector<double> ratios = map_to_vector(probes, ratio);
  const std::string name = heading_of(comparison.devices[at]);
  const std::string baseline = heading_of(comparison.devices.front());
  const auto [least, most] = std::ranges::minmax_element(probes, {}, ratio);
  const auto extreme = [&](const ProbeComparison& probe) {
    return format_ratio(ratio(probe)) + (depth == Depth::whole ? " on " + probe.id() : "");
  };
  const std::string range = fmt::format("From {} to {}.", extreme(*least), extreme(*most));
  if (count(SpeedVerdict::same) == std::ssize(probes))
    return {fmt::format("{} is the same as {}, within noise, on every probe", name, baseline), range};
  const std::string verdicts =
      count(SpeedVerdict::estimated) > 0
          ? "An estimate, so there is no verdict against noise."
          : fmt::format("Probes faster: {}; the same within noise: {}; slower: {}.",
                        count(SpeedVerdict::faster), count(SpeedVerdict::same), count(SpeedVerdict::slower));
  return {
      fmt::format("{} averages {}× the speed of {}", name, format_number(geometric_mean(ratios)), baseline),
      verdicts + " " + range + dram_sentence(comparison, at)};
}

std::string carrying_sentence(const DeviceComparison& comparison, std::size_t from, std::size_t to,
                              Depth depth) {
  const ProbeComparison* worst = nullptr;
  std::vector<double> slowdowns;
  int illegal = 0;
  for (const ProbeComparison& probe : comparison.probes) {
    const Cost& cost = probe.carried[from][to];
    illegal += cost.illegal ? 1 : 0;
    if (!cost.slowdown) continue;
    slowdowns.push_back(*cost.slowdown);
    if (worst == nullptr || cost.slowdown > worst->carried[from][to].slowdown) worst = &probe;
  }
  const std::string shapes = "The best shapes of " + heading_of(comparison.devices[from]);
  const std::string target = heading_of(comparison.devices[to]);
  const auto unknown = std::ssize(comparison.probes) - std::ssize(slowdowns) - illegal;
  const std::string rest = (illegal > 0 ? fmt::format(" {} cannot launch there.", illegal) : "") +
                           (unknown > 0 ? fmt::format(" For {} there is no time.", unknown) : "");
  if (worst == nullptr) return fmt::format("{} have no times on {}.{}", shapes, target, rest);
  return fmt::format("{} take {} longer on {} than its own, and at most {}{}.{}", shapes,
                     format_percent(geometric_mean(slowdowns) - 1), target,
                     format_percent(std::ranges::max(slowdowns) - 1),
                     depth == Depth::whole ? " (" + worst->id() + ")" : "", rest);
}

Finding launch_finding(const DeviceComparison& comparison, Depth depth) {
  const bool pair = comparison.devices.size() == 2;
  const std::string carrying = pair ? " " + carrying_sentence(comparison, 0, 1, depth) + " " +
                                          carrying_sentence(comparison, 1, 0, depth)
                                    : "";
  std::vector<const ProbeTimes*> all;
  for (const ProbeComparison& probe : comparison.probes)
    all.insert(all.end(), probe.times.begin(), probe.times.end());
  const std::optional<Compromise> shape = compromise(without_launch_rules(all), &Compromise::mean_slowdown);
  if (!shape) return {"No one shape has a time everywhere", std::string(trim(carrying))};
  const bool estimated = std::ranges::any_of(comparison.devices, &DeviceTimes::estimated);
  return {fmt::format("With no tuning, launch {} on {}", to_string(shape->block), pair ? "both" : "all"),
          fmt::format("It averages {}{} of the best shape's speed.{}", estimated ? "an estimated " : "",
                      format_percent(1 / shape->mean_slowdown), carrying)};
}

/// Ceilings and settings in which the card differs from its peers.
std::vector<std::string> peculiarities(const DeviceComparison& comparison, const OddCard& odd) {
  const Model& card = comparison.devices[odd.device].model;
  std::vector<std::string> found;
  for (const Ceiling& figure : card.ceilings.figures) {
    std::vector<double> values;
    for (const std::size_t peer : odd.peers) {
      if (const auto value = comparison.devices[peer].model.ceilings.find(figure.name))
        values.push_back(*value);
    }
    if (!figure.value || values.empty() || !differs(*figure.value, median(values))) continue;
    found.push_back(fmt::format("{} {} against {}", figure.name, format_number(figure.value),
                                format_number(median(values))));
  }
  const auto is_rare = [&](auto member) {
    const auto alike = [&](std::size_t peer) {
      return comparison.devices[peer].model.device.*member == card.device.*member;
    };
    return 2 * std::ranges::count_if(odd.peers, alike) < std::ssize(odd.peers);
  };
  if (is_rare(&DeviceInfo::driver)) found.push_back("driver " + card.device.driver);
  if (is_rare(&DeviceInfo::ecc)) found.emplace_back(card.device.ecc ? "ECC on" : "ECC off");
  return found;
}

Finding odd_card_finding(const DeviceComparison& comparison, const OddCard& odd) {
  const DeviceTimes& card = comparison.devices[odd.device];
  const std::vector<std::string> clues = peculiarities(comparison, odd);
  return {fmt::format("{} is the odd card of {}", card.label, odd.peers.size()),
          fmt::format("{} (UUID {}) runs {} of {} probes at {}× the speed of the median {}.{}", card.source,
                      card.model.device.uuid, odd.probes.size(), comparison.probes.size(),
                      format_number(odd.speed_ratio), card.model.device.name,
                      clues.empty() ? "" : " It also differs in: " + join(clues, "; ") + ".")};
}

void add_pair_findings(std::vector<Finding>& findings, const DeviceComparison& comparison, std::size_t at,
                       Depth depth) {
  const DeviceTimes& first = comparison.devices.front();
  const DeviceTimes& device = comparison.devices[at];
  if (!comparison.probes.empty()) findings.push_back(speed_finding(comparison, at, depth));
  if (const auto differences = architectural_differences(first, device); !differences.empty()) {
    findings.push_back(
        {fmt::format("How {} and {} are built differently", heading_of(first), heading_of(device)),
         join(differences, "; ") + "."});
  }
}

}  // namespace

std::vector<Finding> comparison_findings(const DeviceComparison& comparison, Depth depth) {
  std::vector<Finding> findings =
      comparison.devices.size() == 2 ? porting_lessons(comparison) : std::vector<Finding>();
  if (depth == Depth::overview) {
    findings.resize(std::min(findings.size(), kLessonsInOverview));
    for (Finding& lesson : findings) lesson.bars.clear();
  }
  for (const OddCard& odd : comparison.odd_cards) findings.push_back(odd_card_finding(comparison, odd));
  if (comparison.has_fleet && comparison.odd_cards.empty())
    findings.push_back({"No card is odd", "Each stays close to the median of its product."});
  if (comparison.devices.size() <= kMostDevicesNarrated || !comparison.has_fleet) {
    for (std::size_t at = 1; at < comparison.devices.size(); ++at)
      add_pair_findings(findings, comparison, at, depth);
  }
  if (!comparison.probes.empty()) findings.push_back(launch_finding(comparison, depth));
  std::vector<std::string> omitted;
  if (!comparison.left_out.empty())
    omitted.push_back("Some model lacks " + probe_list(comparison.left_out, depth) + ".");
  if (!comparison.rewritten.empty())
    omitted.push_back("The runs had different kernels for " + probe_list(comparison.rewritten, depth) + ".");
  if (!omitted.empty()) {
    findings.push_back(
        {comparison.probes.empty() ? "The models have no probe in common" : "Some probes are left out",
         join(omitted, " ")});
  }
  return findings;
}

}  // namespace ubench
