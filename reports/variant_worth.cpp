#include "reports/variant_worth.hpp"

#include <fmt/core.h>

#include <map>

#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

constexpr double kWorthwhile = 1.05;
constexpr std::array<std::string_view, kChangeNames.size()> kChangeWords{
    "coarsening", "unrolled coarsening", "another block order", "fewer resident blocks", "a register cap"};

struct Gain {
  const ProbeSummary* probe;
  const ChangeTime* variant;

  double ratio() const { return probe->best.time_us / variant->time_us; }
  std::string launch() const {
    return to_string(variant->config, std::max(probe->rule.block_rank, probe->extent.rank));
  }
};

std::map<std::size_t, std::vector<Gain>> gains_by_change(std::span<const ProbeSummary> probes) {
  std::map<std::size_t, std::vector<Gain>> gains;
  for (const ProbeSummary& probe : probes) {
    for (const ChangeTime& variant : probe.variants) gains[variant.change].push_back({&probe, &variant});
  }
  return gains;
}

std::int64_t count_worthwhile(std::span<const Gain> gains) {
  return std::ranges::count_if(gains, [](const Gain& gain) { return gain.ratio() >= kWorthwhile; });
}

/// A slower variant would not be used, so it counts as no gain.
double mean_gain(std::span<const Gain> gains) {
  return geometric_mean(map_to_vector(gains, [](const Gain& gain) { return std::max(gain.ratio(), 1.0); }));
}

}  // namespace

std::string variant_worth_text(std::span<const ProbeSummary> probes) {
  Table table{{{"variant"},
               {"probes", Align::right},
               {"gain 5%", Align::right},
               {"mean", Align::right},
               {"most", Align::right},
               {"on"}}};
  for (const auto& [change, gains] : gains_by_change(probes)) {
    const Gain most = std::ranges::max(gains, {}, &Gain::ratio);
    table.rows.push_back({std::string(kChangeWords.at(change)), format_count(std::ssize(gains)),
                          format_count(count_worthwhile(gains)), format_number(mean_gain(gains)),
                          format_number(most.ratio()), most.probe->id});
  }
  if (table.rows.empty()) return "";
  return '\n' + to_text(table) + '\n' +
         paragraph(
             "Gains are over the best of all shapes, on a sample of variants. The mean counts a loss as no "
             "gain.",
             0);
}

std::optional<Finding> coarsening_lesson(std::span<const ProbeSummary> probes) {
  constexpr std::size_t kUnrolled = 1;
  static_assert(kChangeNames[kUnrolled] == "unrolling");
  std::map<std::size_t, std::vector<Gain>> gains = gains_by_change(probes);
  const std::vector<Gain>& unrolled = gains[kUnrolled];
  if (unrolled.size() < 2) return std::nullopt;
  Finding lesson{mean_gain(unrolled) >= kWorthwhile
                     ? "Give each thread several points, and issue their loads together"
                     : "Coarsening buys little",
                 fmt::format("Unrolled coarsening gains {} on average over the best of all shapes, and up to "
                             "{}. The bars count the probes that gain 5%.",
                             format_ratio(mean_gain(unrolled)),
                             format_ratio(std::ranges::max(unrolled, {}, &Gain::ratio).ratio()))};
  for (const auto& [change, own] : gains) {
    const std::int64_t count = count_worthwhile(own);
    if (own.size() > 1)
      lesson.bars.push_back({std::string(kChangeWords.at(change)), static_cast<double>(count),
                             fmt::format("{} of {}", count, own.size())});
  }
  return lesson;
}

std::vector<Finding> variant_findings(std::span<const ProbeSummary> probes) {
  std::vector<Gain> bests;
  for (const ProbeSummary& probe : probes) {
    if (!probe.variants.empty())
      bests.push_back({&probe, &*std::ranges::min_element(probe.variants, {}, &ChangeTime::time_us)});
  }
  if (bests.empty()) return {};
  const Gain most = std::ranges::max(bests, {}, &Gain::ratio);
  if (bests.size() == 1 && most.ratio() < kWorthwhile) return {};
  if (bests.size() == 1)
    return {{fmt::format("A variant is {} times as fast as the best shape", format_number(most.ratio())),
             fmt::format("{} takes {}.", most.launch(), format_time(most.variant->time_us))}};
  std::vector<std::string> parts;
  for (const auto& [change, gains] : gains_by_change(probes))
    parts.push_back(
        fmt::format("{} on {} of {}", kChangeWords.at(change), count_worthwhile(gains), gains.size()));
  return {{fmt::format("On {} of {} probes a variant beats the best shape by 5%", count_worthwhile(bests),
                       bests.size()),
           fmt::format("By kind: {}. The mean gain is {}, and the most {}, on {} at {}.", join(parts),
                       format_number(mean_gain(bests)), format_number(most.ratio()), most.probe->id,
                       most.launch())}};
}

}  // namespace ubench
