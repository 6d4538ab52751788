#include "ubench/base/parse.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/program/candidates.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/kernel/variables.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/tune/supervisor.hpp"

namespace ubench {
namespace {

/// The rest of a kernel's budget is for its other captures.
constexpr double kSearchBudgetShare = 0.7;
/// If fewer launches meet a proof's assumptions, a variant that serves them all may be worth more.
constexpr double kLeastCoverage = 0.75;
/// Programs do read a little past their arrays, and a replay's guard zones are this wide.
constexpr std::int64_t kMostOverrunBytes = 1 << 20;

/// The kernel is left as it is, for this reason.
class NotTuned : public Error {
 public:
  explicit NotTuned(Diagnostic given) : Error(to_string(given)), cause(std::move(given)) {}

  Diagnostic cause;
};

class KernelTuner {
 public:
  KernelTuner(TunedKernel& tuned, const ProgramTuneOptions& options, double budget_s)
      : tuned_(&tuned), group_(&tuned.kernel.group), options_(&options), budget_s_(budget_s) {}

  void run() {
    const DeviceInfo& device = options_->device;
    const DeviceKey own{device.name, device.limits.capability(), device.limits.sm_count};
    if (own != group_->key.device)
      throw NotTuned({Obstacle::other_device, group_->key.device.name, device.name});
    tune_exactly_if_possible(checked_job());
  }

 private:
  void require_enough_memory(const Problem& problem) const {
    const bool has_parts = std::ranges::any_of(main_capture().memory, &MemoryBlock::is_part);
    for (const Diagnostic& warning : problem.warnings) {
      if (warning.code == JobNote::reference_overruns &&
          (has_parts || std::get<std::int64_t>(warning.data.back()) > kMostOverrunBytes))
        throw NotTuned(Obstacle::capture_is_partial);
    }
  }

  /// The latest is the main one, as the first launch's data is often trivial.
  const Capture& main_capture() const { return captures_.back(); }
  const std::filesystem::path& file_of(const Capture& capture) const {
    return group_->captures.at(static_cast<std::size_t>(&capture - captures_.data())).file;
  }

  void tune_exactly_if_possible(KernelJob job) {
    job.tolerance = options_->tolerance.value_or(0);
    job.keeps_bits = job.tolerance == 0;
    job.accepts_tested = options_->accepts_tested;
    try {
      tune_with_fallback(job);
    } catch (const ResultVaries&) {
      if (options_->tolerance) throw;
      // This happens when floats are added by atomics. The comparison then cannot show that bits stay, and
      // only a proof can.
      job.tolerance.reset();
      job.accepts_tested = false;
      tune_with_fallback(job);
    }
  }

  KernelJob checked_job() {
    for (const CapturedLaunch& launch : group_->captures) {
      if (captures_.emplace_back(load_capture(launch.file)).key != group_->key)
        throw InputError(launch.file.string() + " is not the capture that the run made");
    }
    KernelJob job = replay_job(main_capture(), file_of(main_capture()));
    const Kernel& code = job.captured->kernel;
    if (code.ptx.empty() && !options_->accepts_tested)
      throw NotTuned({Obstacle::nothing_to_prove_on, group_->key.device.capability});
    job.variants = options_->variants;
    if (job.variants == VariantScope::none) return job;
    std::vector<std::string> variables =
        code.ptx.empty() ? std::vector<std::string>{} : module_variables(code);
    for (std::string& name : variables) name = demangle_kernel(name).qualified;
    if (variables.empty() && job.captured->why_not_rewritten.empty()) return job;
    job.variants = VariantScope::launch_only;
    note(variables.empty() ? Diagnostic(Code::other, job.captured->why_not_rewritten)
                           : Diagnostic(Obstacle::uses_variables, join(variables)));
    return job;
  }

  void note(const std::optional<Diagnostic>& remark) {
    if (remark && std::ranges::count(tuned_->notes, *remark) == 0) tuned_->notes.push_back(*remark);
  }

  /// Where a faster launch fails on another capture, or its proof serves too few launches, a variant in which
  /// the code sees the program's own launch still serves.
  void tune_with_fallback(KernelJob job) {
    if (tune_once(job) || !job.rule.grid.empty() || job.variants == VariantScope::none) return;
    note(tuned_->better ? Diagnostic(Obstacle::arguments_vary) : tuned_->obstacle);
    keep_shipped_launch(job);
    tune_once(job);
  }

  Answer search(const KernelJob& job) {
    Answer answer =
        tune_with_variants(job, {.counters = CounterScope::none}, options_->runners(job), {},
                           {.model = [&](const DeviceInfo&) { return options_->model; },
                            .most_timings = options_->most_shapes,
                            .inspect = [&](const Problem& problem) { require_enough_memory(problem); }});
    const DeviceAnswer& own = answer.devices.front();
    tuned_->was_timed = true;
    tuned_->reason = own.reason;
    for (const Diagnostic& finding : job.rule.grid.empty() ? own.findings : std::vector<Diagnostic>{})
      note(finding);
    if (std::ranges::count(own.refused, Diagnostic(Obstacle::reorders_sum), &Refusal::reason) > 0)
      note(Obstacle::proved_but_reordered);
    const bool is_late =
        std::ranges::count(own.warnings, JobNote::no_time_for_variants, &Diagnostic::code) > 0;
    note(is_late ? JobNote::no_time_for_variants : answer.measurement.value().variant_obstacle);
    if (!own.worth_tuning.empty() && own.worth_tuning.front().settings.variant.empty()) {
      const LaunchResult& fastest = own.worth_tuning.front();
      tuned_->worth_tuning = {{fastest.grid, fastest.block, static_cast<int>(fastest.shared_bytes)},
                              answer.baselines.at(0).time_us / fastest.time_us,
                              fastest.verdict};
    }
    return answer;
  }

  void replay_others(std::span<PlanCandidate> candidates, const KernelJob& job) const {
    for (const Capture& capture : std::span(captures_).first(captures_.size() - 1)) {
      KernelJob other = replay_job(capture, file_of(capture));
      other.tolerance = job.tolerance;
      replay_candidates(candidates, capture, other, options_->runners(other));
    }
  }

  /// False if something was faster on the main capture, and does not serve most of the launches.
  bool tune_once(KernelJob job) {
    job.budget_s = kSearchBudgetShare * std::max(budget_s_ - watch_.seconds(), budget_s_ / 2);
    const Answer result = search(job);
    std::vector<PlanCandidate> candidates = candidates_in(result);
    const KernelSweep& sweep = result.measurement.value().sweep.kernels.at(0);
    if (!tuned_->better)
      tuned_->obstacle = Diagnostic(Obstacle::none_is_faster, sweep.timings.size() + sweep.variants.size());
    if (candidates.empty()) return true;

    weigh_conditions(candidates, *group_, captures_, main_capture());
    replay_others(candidates, job);
    const auto worth = [](const PlanCandidate& candidate) {
      return !candidate.failure && candidate.is_clearly_faster() ? candidate.saved_share() : 0;
    };
    const PlanCandidate& best = *std::ranges::max_element(candidates, {}, worth);
    if (worth(best) > saved_share_) {
      saved_share_ = worth(best);
      if (best.found.block != result.best.block) tuned_->reason.clear();
      adopt(best, job.captured->kernel.resources);
    }
    if (tuned_->better) return tuned_->better->coverage >= kLeastCoverage;
    tuned_->obstacle = best.failure ? *best.failure
                                    : Diagnostic(Obstacle::gain_does_not_hold,
                                                 to_string(best.found, best.code.kernel.block_rank()));
    return false;
  }

  void adopt(const PlanCandidate& best, const KernelResources& shipped) {
    const Variant& variant = best.found.settings.variant;
    const auto [before_us, after_us] = best.mean_us();
    PlanEntry entry{.key = group_->key,
                    .conditions = best.conditions,
                    .launch = best.shape,
                    .gain = before_us / after_us};
    if (!variant.code().empty()) {
      entry.cubin = best.code.image;
      entry.ptx = best.code.kernel.ptx;
      entry.carveout_percent = shipped.carveout_percent;
    }
    if (variant.resident_blocks > 0) entry.carveout_percent = variant.carveout_percent;
    if (const auto words = grid_words(variant, best.kernel_grid); variant.remaps_blocks())
      entry.extra_arguments.assign(words.begin(), words.end());
    tuned_->better = {std::move(entry), best.code.kernel, best.found,   before_us,
                      after_us,         best.coverage,    best.verdict, file_of(main_capture())};
    tuned_->obstacle.reset();
  }

  TunedKernel* tuned_;
  const LaunchGroup* group_;
  const ProgramTuneOptions* options_;
  double budget_s_;
  Stopwatch watch_;
  std::vector<Capture> captures_;  ///< The group's. Their memory stays in the files.
  double saved_share_ = 0;         ///< By the launch that was adopted.
};

}  // namespace

TunedKernel tune_kernel(const KernelShare& kernel, const ProgramTuneOptions& options, double budget_s) {
  const Stopwatch watch;
  TunedKernel tuned{kernel};
  try {
    KernelTuner(tuned, options, budget_s).run();
  } catch (const NoGpuError&) {
    throw;
  } catch (const NotTuned& stop) {
    tuned.obstacle = stop.cause;
  } catch (const ResultVaries&) {
    tuned.obstacle = Diagnostic(Obstacle::result_varies);
  } catch (const Error& failure) {
    tuned.obstacle = Diagnostic(Obstacle::replay_failed, failure.what());
  }
  const double gain = tuned.better ? tuned.better->entry.gain : 1;
  if (tuned.worth_tuning && tuned.worth_tuning->gain < kLeastGain * gain) tuned.worth_tuning.reset();
  tuned.wall_s = watch.seconds();
  return tuned;
}

}  // namespace ubench
