#include "ubench/search/search.hpp"

#include <algorithm>
#include <set>

#include "ubench/kernel/problem.hpp"
#include "ubench/search/causes.hpp"
#include "ubench/search/stages.hpp"

namespace ubench {
namespace {

/// Fills in an answer's table from its devices' own rankings.
class CandidateTable {
 public:
  CandidateTable(Answer& answer, std::span<TimeSource* const> sources) : answer_(&answer), sources_(sources) {
    for (std::size_t device = 0; device < sources.size(); ++device) {
      for (const LaunchResult& launch : answer.devices[device].ranking) {
        std::vector<const LaunchResult*>& found = offered_[config_of(launch)];
        if (found.size() == device) found.push_back(&launch);
      }
    }
  }

  void fill() {
    order_launches();
    const KernelJob& job = answer_->job;
    answer_->best = explained(answer_->order.front());
    job.blocks.empty() ? rank_leaders(static_cast<std::size_t>(job.top)) : rank_blocks(job.blocks);
    // A block that is timed is worth a row of its own, even if it is not offered.
    const auto named = answer_->measurement ? std::span(job.blocks) : std::span<const Shape>();
    for (const DeviceAnswer& own : answer_->devices) {
      for (const Baseline& baseline : baselines_of(job, named, own.device.limits, own.problem->kernel()))
        add_baseline(baseline);
    }
  }

 private:
  const Problem& problem() const { return *answer_->devices.front().problem; }

  double slowdown(std::size_t device, const LaunchResult& launch) const {
    return launch.time_us / answer_->devices[device].best().time_us;
  }

  /// With the worst slowdown in place of a time. Among equals, the sum and then the first device decide.
  std::vector<RankedShape> joint_ranking() const {
    std::vector<std::tuple<double, double, const LaunchResult*>> standings;
    for (const auto& [config, found] : offered_) {
      if (found.size() < sources_.size()) continue;
      auto& [worst, sum, first] = standings.emplace_back(0, 0, found.front());
      for (std::size_t device = 0; device < found.size(); ++device) {
        worst = std::max(worst, slowdown(device, *found[device]));
        sum += slowdown(device, *found[device]);
      }
    }
    if (standings.empty())
      throw InputError("no one block can be launched on all of these devices; ask about each alone");
    std::ranges::sort(standings);
    std::vector<RankedShape> ranking;
    ranking.reserve(standings.size());
    for (const auto& [worst, sum, first] : standings)
      ranking.push_back({.block = first->block, .time_us = worst, .settings = first->settings});
    put_shippable_first(ranking, problem().reference);
    return ranking;
  }

  void order_launches() {
    const std::vector<LaunchResult>& own = answer_->devices.front().ranking;
    for (const RankedShape& launch :
         sources_.size() > 1 ? joint_ranking() : std::vector<RankedShape>(own.begin(), own.end())) {
      if (launch.ties_best && !answer_->order.empty()) answer_->ties.push_back(offered(config_of(launch)));
      answer_->order.push_back(config_of(launch));
    }
    std::ranges::stable_sort(answer_->ties, std::greater{}, [](const LaunchResult& launch) {
      return std::pair(is_warp_multiple(launch.block), is_power_of_two(launch.block));
    });
  }

  Candidate row_of(std::vector<LaunchResult> on) const {
    Candidate row{on.front(), std::move(on)};
    if (sources_.size() > 1) row.verdict = answer_->verdict(config_of(row));
    for (std::size_t device = 0; const LaunchResult& launch : row.on) {
      if (!launch.has_time() || slowdown(device, launch) > row.slowdown) {
        row.worst = device;
        row.slowdown = launch.has_time() ? std::optional(slowdown(device, launch)) : std::nullopt;
      }
      if (!row.slowdown) break;
      ++device;
    }
    return row;
  }

  Candidate offered(const Config& config) const {
    std::vector<LaunchResult> on;
    for (const LaunchResult* launch : offered_.at(config)) on.push_back(*launch);
    return row_of(std::move(on));
  }

  Candidate explained(const Config& config) const {
    std::vector<LaunchResult> on(sources_.size());
    for (std::size_t at = 0; at < on.size(); ++at)
      on[at] = sources_[at]->compare(config, answer_->devices[at]);
    return row_of(std::move(on));
  }

  void rank_leaders(std::size_t top) {
    for (const Config& config : std::span(answer_->order).first(std::min(top, answer_->order.size())))
      answer_->ranking.push_back(offered(config));
  }

  void rank_blocks(const std::vector<Shape>& blocks) {
    for (const Shape block : std::set(blocks.begin(), blocks.end())) {
      const auto fastest = std::ranges::find(answer_->order, block, &Config::block);
      Candidate row = explained(fastest != answer_->order.end() ? *fastest : problem().config_for(block));
      (row.at_worst().objection ? answer_->not_offered : answer_->ranking).push_back(std::move(row));
    }
    std::ranges::stable_sort(answer_->ranking, {}, &Candidate::slowdown);
  }

  void add_baseline(const Baseline& baseline) {
    const auto is_same = [&](const Candidate& listed) {
      return listed.baseline->kind == baseline.kind && listed.block == baseline.block;
    };
    if (std::ranges::none_of(answer_->baselines, is_same))
      answer_->baselines.emplace_back(explained(problem().config_for(baseline.block))).baseline = baseline;
  }

  Answer* answer_;
  std::span<TimeSource* const> sources_;
  /// By device, as far as the first that does not offer the launch.
  std::map<Config, std::vector<const LaunchResult*>> offered_;
};

}  // namespace

bool Answer::keeps_reference() const {
  return job.reference && devices.front().problem->config_for(*job.reference) == config_of(best);
}

LaunchVerdict Answer::verdict(const Config& config) const {
  LaunchVerdict joint;
  for (const DeviceAnswer& device : devices) {
    LaunchVerdict own = device.problem->verdict(config);
    if (!own.is_proved()) return own;
    joint = joint.is_proved()
                ? LaunchVerdict::by(std::make_shared<Proof>(joint_proof(*joint.proof, *own.proof)))
                : own;
  }
  return joint;
}

Kernel Answer::kernel(std::size_t device) const {
  Kernel launched = *devices.at(device).problem->kernel_at(config_of(best));
  launched.extent = devices[device].extent;
  return launched;
}

std::vector<Baseline> baselines_of(const KernelJob& job, std::span<const Shape> named,
                                   const DeviceLimits& limits, const Kernel& kernel) {
  std::vector<Baseline> all;
  if (job.reference) all.push_back({"reference", *job.reference, Baseline::Kind::reference});
  for (const Shape block : named) all.push_back({"--block", block, Baseline::Kind::named_by_user});
  std::ranges::move(baselines_for(limits, kernel.resources, kernel.block_rank()), std::back_inserter(all));
  return all;
}

Answer search(const KernelJob& job, std::span<TimeSource* const> sources) {
  Answer answer{job};
  for (TimeSource* source : sources) {
    DeviceAnswer& own = answer.devices.emplace_back(source->rank());
    put_shippable_first(own.ranking, own.problem->reference);
    source->complete(own, answer);
    own.findings = findings_of(own);
    const StageCheck* counted = answer.measurement ? answer.measurement->stages.get() : nullptr;
    if (counted != nullptr && !counted->loads.empty())
      drop_contradicted(own.advice, to_string(counted->loads.front().unit), counted->loads.front().share);
  }
  CandidateTable(answer, sources).fill();
  return answer;
}

}  // namespace ubench
