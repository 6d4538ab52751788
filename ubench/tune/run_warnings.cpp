#include "ubench/tune/tuning_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench {

std::size_t refuted_launches(const TuningRun& run) {
  return static_cast<std::size_t>(std::ranges::count_if(run.sweep.refused, [&](const Refusal& refusal) {
    return gives_wrong_results(refusal.reason) && run.plan.problem->proved.contains(config_of(refusal));
  }));
}

std::vector<Diagnostic> warnings_of(const TuningRun& run) {
  const Supervisor& bench = run.bench;
  const KernelSweep& sweep = run.sweep;
  std::vector<Diagnostic> all;
  if (run.record.options.counters != CounterScope::none && !sweep.counters.missing_reason.empty())
    all.emplace_back(JobNote::counters_missing, sweep.counters.missing_reason);
  for (const std::string& flag : sweep.stability.flags) all.emplace_back(Code::other, flag);
  if (std::ranges::all_of(bench.buffers(),
                          [](const BufferUse& use) { return use.role == BufferRole::input; }))
    all.emplace_back(JobNote::nothing_written);
  for (const BufferUse& use : bench.buffers()) {
    if (use.weakness != Code::other)
      all.emplace_back(use.weakness,
                       use.variable.empty() ? fmt::format("argument {}", use.position + 1) : use.variable);
  }
  if (const std::size_t count = refuted_launches(run); count > 0)
    all.emplace_back(JobNote::verdict_refuted, count);
  const auto differs = [](const Refusal& one) {
    return one.reason.code == Wrong::wrong_output || one.reason.code == Wrong::left_unwritten;
  };
  if (!run.job.reference && std::ranges::any_of(sweep.refused, differs))
    all.emplace_back(JobNote::shapes_disagree,
                     to_string(bench.reference_config(), sweep.kernel.block_rank()));
  if (bench.unexplained_crashes() > 0) all.emplace_back(JobNote::may_have_race);
  if (const auto untried = std::ranges::count_if(sweep.refused, was_not_tried, &Refusal::reason); untried > 0)
    all.emplace_back(JobNote::not_all_timed, untried);
  return all;
}

}  // namespace ubench
