#include "tools/benchmarks/generated/summary.hpp"

#include <fmt/format.h>

#include "ubench/base/parse.hpp"

namespace ubench::generated {
namespace {

using Counts = std::map<std::string, int>;

void add_outcome(Counts& counts, const Outcome& outcome, const GeneratedKernel& kernel) {
  const std::initializer_list<std::pair<const char*, int>> numbers{
      {"kernels", true},
      {"offered", outcome.is_offered},
      {"free", kernel.is_free},
      {"missed", kernel.is_free && !outcome.is_offered},
      {"differing", !outcome.differences.empty()},
      {"unscored", !outcome.unscored.empty()},
      {"failed", !outcome.failure.empty()},
      {"launches", outcome.launches},
      {"variants", outcome.variants},
      {"remapped", outcome.remapped},
      {"never_run", outcome.never_run},
      {"comparisons", outcome.comparisons},
      {"at_other_sizes", outcome.at_other_sizes},
      {"at_other_extents", outcome.at_other_extents},
      {"aliased", outcome.aliased},
      {"judging_ms", static_cast<int>(outcome.judging_s * 1000)}};
  for (const auto& [name, number] : numbers) counts[name] += number;
}

}  // namespace

Counts totals_of(std::span<const Outcome> outcomes) {
  Counts totals;
  for (const Outcome& outcome : outcomes) add_outcome(totals, outcome, generate_kernel(outcome.seed));
  return totals;
}

void print_findings(std::span<const Outcome> outcomes, bool with_missed) {
  for (const Outcome& outcome : outcomes) {
    const GeneratedKernel kernel = generate_kernel(outcome.seed);
    std::vector<std::string> lines;
    lines.reserve(outcome.differences.size() + 1);
    for (const std::string& difference : outcome.differences) lines.push_back("differs: " + difference);
    if (!outcome.failure.empty()) lines.push_back("failed: " + outcome.failure);
    if (!outcome.unscored.empty())
      lines.push_back("not scored, since the shipped launch is unsound " + outcome.unscored);
    if (with_missed && kernel.is_free && !outcome.is_offered) lines.push_back("missed: " + outcome.refusal);
    if (lines.empty()) continue;
    fmt::print(
        "// seed {}: shipped as block {} in a grid of {}, judged with nx={} ny={} nz={} pitch={}\n// "
        "{}\n{}\n",
        outcome.seed, to_string(kernel.block, 1), to_string(kernel.grid), kernel.sizes[0], kernel.sizes[1],
        kernel.sizes[2], kernel.pitch, join(lines, "\n// "), kernel.source);
  }
}

void print_counts(std::span<const Outcome> outcomes) {
  std::map<std::string, Counts> by_feature;
  for (const Outcome& outcome : outcomes) {
    const GeneratedKernel kernel = generate_kernel(outcome.seed);
    for (const std::string& feature : kernel.features) add_outcome(by_feature[feature], outcome, kernel);
  }
  constexpr std::array kColumns{"kernels",  "offered",  "free",     "missed",
                                "launches", "variants", "remapped", "differing"};
  fmt::print("{:40}", "feature");
  for (const char* column : kColumns) fmt::print("{:>10}", column);
  for (auto& [feature, counts] : by_feature) {
    fmt::print("\n{:40}", feature);
    for (const char* column : kColumns) fmt::print("{:10}", counts[column]);
  }
  Counts all = totals_of(outcomes);
  fmt::print(
      "\n\n{} kernels, judged in {} ms. {} were offered another block as written; {} of the {} free ones "
      "were not.\n",
      all["kernels"], all["judging_ms"], all["offered"], all["missed"], all["free"]);
  fmt::print(
      "Run: {} launches as written, {} variants and {} remapped launches. No trial met the assumptions of {} "
      "more.\n",
      all["launches"], all["variants"], all["remapped"], all["never_run"]);
  fmt::print("{} comparisons: {} at other sizes, {} at other extents, and {} with aliased buffers.\n",
             all["comparisons"], all["at_other_sizes"], all["at_other_extents"], all["aliased"]);
  fmt::print("{} kernels differ, {} failed, and {} are not scored.\n", all["differing"], all["failed"],
             all["unscored"]);
}

}  // namespace ubench::generated
