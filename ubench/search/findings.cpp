#include "ubench/search/search.hpp"

#include <algorithm>
#include <set>

#include "ubench/kernel/problem.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

/// Of the other blocks that can be launched, those with the commonest reason. A wrong result goes first.
std::vector<const Refusal*> commonest_objection(std::span<const Refusal> refused, Shape apart_from) {
  std::map<Diagnostic, std::vector<const Refusal*>> groups;
  for (const Refusal& refusal : refused) {
    if (refusal.block != apart_from && (gives_wrong_results(refusal.reason) || is_unproven(refusal.reason)))
      groups[refusal.reason].push_back(&refusal);
  }
  const auto most = std::ranges::max_element(groups, {}, [](const auto& group) {
    return std::tuple(
        gives_wrong_results(group.first), group.first.code != Unproved::not_checked,
        std::ranges::count_if(group.second, [](const Refusal* one) { return is_warp_multiple(one->block); }));
  });
  return most == groups.end() ? std::vector<const Refusal*>{} : most->second;
}

/// One may be proved, and yet not have been timed.
bool has_other_block(const DeviceAnswer& answer) {
  const Shape best = answer.best().block;
  if (std::ranges::count(answer.ranking, best, &LaunchResult::block) < std::ssize(answer.ranking))
    return true;
  std::set<Config> refused;
  for (const Refusal& refusal : answer.refused) refused.insert(config_of(refusal));
  return std::ranges::any_of(answer.problem->space, [&](const Config& config) {
    return config.block != best && answer.problem->proved.contains(config) && !refused.contains(config);
  });
}

}  // namespace

std::vector<Diagnostic> findings_of(const DeviceAnswer& answer) {
  std::vector<Diagnostic> findings;
  const int rank = answer.problem->kernel().block_rank();
  if (const std::optional<Config>& assumed = answer.problem->assumed_reference)
    findings.emplace_back(JobNote::reference_assumed, to_string(assumed->block, rank));
  if (has_other_block(answer)) return findings;
  const Shape best = answer.best().block;
  const std::vector<const Refusal*> objections = commonest_objection(answer.refused, best);
  if (objections.empty()) return findings;
  const Refusal& example = **std::ranges::min_element(objections, {}, [&](const Refusal* one) {
    return std::pair(!is_power_of_two(one->block), distance(one->block, best));
  });
  const bool is_open = std::ranges::any_of(answer.refused, [](const Refusal& one) {
    return is_unproven(one.reason) || was_not_tried(one.reason);
  });
  findings.emplace_back(is_open ? JobNote::only_one_is_shown_right : JobNote::only_one_is_right,
                        to_string(best, rank), to_string(example.block, rank), example.reason);
  return findings;
}

}  // namespace ubench
