#include "reports/answer/remarks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ubench/base/parse.hpp"
#include "ubench/messages/job_note.hpp"

namespace ubench {
namespace {

std::string block_warning(Shape block, int rank, const Diagnostic& cause, const std::string& reason) {
  return text_of(gives_wrong_results(cause)                   ? JobNote::block_is_wrong
                 : is_unproven(cause) || was_not_tried(cause) ? JobNote::block_is_unproved
                                                              : JobNote::block_cannot_launch,
                 to_string(block, rank), reason);
}

}  // namespace

std::vector<Rejection> rejections_of(std::span<const Refusal> refused) {
  std::vector<Rejection> groups;
  std::map<Diagnostic, std::size_t> places;
  for (const Refusal& refusal : refused) {
    const auto [place, is_new] = places.try_emplace(refusal.reason, groups.size());
    (is_new ? groups.emplace_back(Rejection{refusal}) : groups[place->second])
        .shapes.push_back(refusal.block);
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [](const Rejection& group) { return group.shapes.size(); });
  return groups;
}

std::vector<Rejection> rejections_of(const Answer& answer) {
  std::vector<Refusal> all;
  std::set<Config> seen;
  for (const DeviceAnswer& device : answer.devices)
    std::ranges::copy_if(device.refused, std::back_inserter(all),
                         [&](const Refusal& one) { return seen.insert(config_of(one)).second; });
  std::vector<Rejection> groups = rejections_of(all);
  for (Rejection& group : groups) {
    if (answer.measurement && answer.measurement->differences.contains(config_of(group.first)))
      group.detail = answer.measurement->differences.at(config_of(group.first));
  }
  return groups;
}

std::string_view objection_to(const Diagnostic& cause) {
  return gives_wrong_results(cause) ? "wrong results"
         : is_unproven(cause)       ? "unproven"
         : was_not_tried(cause)     ? "not run"
                                    : "cannot launch";
}

std::string_view provenance_of(const DeviceAnswer& device) {
  if (device.model == nullptr) return "measured";
  return device.model->provenance == Provenance::estimated ? "estimated" : "predicted";
}

std::string_view provenance_of(const Answer& answer) {
  return provenance_of(*std::ranges::max_element(answer.devices, {}, [](const DeviceAnswer& device) {
    return device.model != nullptr && device.model->provenance == Provenance::estimated;
  }));
}

std::string_view role_name(const BufferUse& use) {
  return std::array{"input", "output", "in place"}.at(static_cast<std::size_t>(use.role));
}

std::vector<std::string> merged(const Answer& answer, std::vector<Diagnostic> DeviceAnswer::*remarks) {
  std::vector<Diagnostic> all;
  std::map<Diagnostic, std::vector<std::string>> holders;
  for (const DeviceAnswer& device : answer.devices) {
    for (const Diagnostic& remark : device.*remarks) {
      if (!holders.contains(remark)) all.push_back(remark);
      holders[remark].push_back(device.label);
    }
  }
  std::vector<std::string> texts = texts_of(all);
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (holders[all[at]].size() < answer.devices.size())
      texts[at] = fmt::format("({}) {}", join(holders[all[at]]), texts[at]);
  }
  return texts;
}

std::vector<std::string> warnings_of(const Answer& answer) {
  std::vector<std::string> all = merged(answer, &DeviceAnswer::warnings);
  for (const Candidate& row : answer.not_offered)
    all.push_back(block_warning(row.block, answer.kernel().block_rank(), row.at_worst().objection.value(),
                                why(answer, row)));
  return all;
}

std::vector<std::string> warnings_of(const KernelJob& job, const TunePlan& plan) {
  std::vector<std::string> all = texts_of(plan.problem->warnings);
  for (const Refusal& refusal : plan.refused) {
    if (std::ranges::count(job.blocks, refusal.block) > 0)
      all.push_back(
          block_warning(refusal.block, plan.kernel.block_rank(), refusal.reason, to_string(refusal.reason)));
  }
  return all;
}

std::string why(const LaunchResult& launch) {
  return launch.objection ? to_string(*launch.objection) : launch.reason ? to_string(*launch.reason) : "";
}

std::string why(const Answer& answer, const Candidate& row) {
  const LaunchResult& worst = row.at_worst();
  const bool is_common = std::ranges::all_of(row.on, [&](const LaunchResult& one) {
    return one.objection == worst.objection && one.reason == worst.reason;
  });
  return is_common ? why(worst) : fmt::format("on {}, {}", answer.devices[row.worst].label, why(worst));
}

Kernel users_kernel(const Answer& answer) {
  Kernel launched = answer.kernel();
  if (answer.job.source.empty()) launched.name = "kernel";
  return launched;
}

}  // namespace ubench
