#include "ubench/tune/tune.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "geometry/habits.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/sweep/counter_pass.hpp"
#include "ubench/tune/job_shapes.hpp"
#include "ubench/tune/plan.hpp"

namespace ubench {
namespace {

/// The rest of a budget is for verifying the leaders and sampling them again.
constexpr double kSearchShare = 0.8;
/// A search that has timed nothing yet stops sooner, so that verifying cannot take all its time.
constexpr double kVerifyingShare = 0.5;

class Tuner {
 public:
  Tuner(const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig,
        const TuneProgress& progress)
      : job_(&job), progress_(&progress), run_(start_run(options)), bench_(make_rig, job, options.cache) {
    run_.options.shapes = shape_filter_of(job);
    progress("compiling", 0);
    plan_ = plan_tuning(job, bench_.device().limits);
    bench_.load(std::move(plan_.binaries), plan_.references);
    sweep_.kernel = plan_.kernel;
    sweep_.refused = plan_.refused;
    list_rivals();
    // A misspelt --metric should not cost a search.
    if (!options.extra_metrics.empty()) prepare_counters();
  }

  TuneResult run(const Search& search) {
    const auto progress = [&](double done) {
      (*progress_)(sweep_.kernel.name, done);
      return is_within(done > 0 ? kSearchShare : kVerifyingShare);
    };
    search({plan_.kernel,
            bench_.device(),
            plan_.launchable,
            bench_,
            {favourites_, run_.options.seed, progress, run_.options.least_samples}},
           sweep_);
    const bool dropped = verify_leaders();
    if (dropped || static_cast<std::size_t>(ranking().front().samples) < kFullSamples) {
      sample_leaders_again();
      verify_leaders();
    }
    collect_counters();
    return result();
  }

 private:
  bool is_within(double budget_share) const {
    return !job_->budget_s || watch_.seconds() < budget_share * *job_->budget_s;
  }

  void list_rivals() {
    if (job_->reference) rivals_.push_back({"reference", *job_->reference});
    for (const Shape block : job_->blocks) rivals_.push_back({"--block", block});
    for (const Habit& habit : habits(bench_.device().limits, plan_.kernel.resources, job_->extent.rank))
      rivals_.push_back({habit.name, habit.block});
    favourites_.push_back(bench_.reference());
    for (const Rival& rival : rivals_) {
      if (std::ranges::binary_search(plan_.launchable, rival.block)) favourites_.push_back(rival.block);
    }
  }

  /// Of the timed shapes that the job allows. A user's own block may be timed and yet not be one.
  std::vector<RankedShape> ranking() const {
    std::vector<Timing> allowed;
    std::ranges::copy_if(sweep_.timings, std::back_inserter(allowed), [&](const Timing& timing) {
      return std::ranges::binary_search(plan_.legal, timing.block);
    });
    if (!allowed.empty()) return rank_timings(allowed);
    throw Error(fmt::format(
        "none of the chosen shapes gave the right result{}",
        sweep_.refused.empty() ? "" : "; most often, " + group_by_reason(sweep_.refused).front().reason));
  }

  /// The first `count`, their ties and the favourites.
  std::vector<Shape> leaders(std::size_t count) const {
    std::vector<Shape> shapes;
    for (const RankedShape& shape : ranking()) {
      if (shapes.size() < count || shape.ties_best) shapes.push_back(shape.block);
    }
    for (const Shape block : favourites_) {
      if (sweep_.find(block) != nullptr && std::ranges::count(shapes, block) == 0) shapes.push_back(block);
    }
    return shapes;
  }

  bool drop_failures() {
    const std::size_t dropped = std::erase_if(sweep_.timings, [&](const Timing& timing) {
      const Verdict* verdict = bench_.verdict(timing.block);
      if (verdict == nullptr || verdict->failure.empty()) return false;
      sweep_.refused.push_back({timing.block, verdict->failure});
      return true;
    });
    std::ranges::sort(sweep_.refused, {}, &Refusal::block);
    return dropped > 0;
  }

  /// Returns whether any shape was dropped. After one wrong leader, all are checked while the budget lasts.
  bool verify_leaders() {
    bool dropped = false;
    for (auto count = static_cast<std::size_t>(job_->top);; count = std::min(4 * count, plan_.legal.size())) {
      if (bench_.is_wary())
        bench_.verify(leaders(sweep_.timings.size()), [&](double) { return is_within(kSearchShare); });
      bench_.verify(leaders(std::max(count, static_cast<std::size_t>(job_->top))));
      if (!drop_failures()) return dropped;
      dropped = true;
    }
  }

  /// The samples went to shapes that turned out wrong, or the budget cut them short.
  void sample_leaders_again() {
    KernelSweep again;
    time_shapes(bench_, leaders(job_->budget_s ? 8 : 128),
                {favourites_, run_.options.seed + 1, [&](double) { return is_within(1); }}, again);
    for (Timing& timing : sweep_.timings) {
      if (const Timing* more = again.find(timing.block))
        timing.samples_us.insert(timing.samples_us.end(), more->samples_us.begin(), more->samples_us.end());
    }
    sweep_.timing_wall_s += again.timing_wall_s;
    sweep_.kernel_time_s += again.kernel_time_s;
  }

  void prepare_counters() try {
    metrics_ = bench_.prepare_counters(run_.options.extra_metrics);
  } catch (const CountersUnavailable& refusal) {
    sweep_.counters.missing_reason = refusal.what();
  }

  void collect_counters() {
    CounterTable& table = sweep_.counters;
    if (run_.options.counters == CounterScope::none) {
      table.missing_reason = "counters were not asked for";
      return;
    }
    if (run_.options.extra_metrics.empty()) prepare_counters();
    if (!metrics_.empty()) {
      table = count_shapes(bench_, shapes_to_count(sweep_, favourites_, run_.options), metrics_,
                           [&](double done) { (*progress_)("counters", done); });
    }
    if (!table.missing_reason.empty())
      plan_.warnings.push_back("counters are missing: " + table.missing_reason);
  }

  Rival measured(Rival rival) const {
    const auto refusal = std::ranges::find(sweep_.refused, rival.block, &Refusal::block);
    if (const Timing* timing = sweep_.find(rival.block)) {
      rival.time_us = timing->time_us();
    } else if (refusal != sweep_.refused.end()) {
      rival.missing_reason = refusal->reason;
    } else {
      rival.missing_reason = "not among the shapes that were searched";
    }
    return rival;
  }

  std::vector<RankedShape> reported(std::vector<RankedShape> all, const std::vector<Shape>& ties) const {
    if (job_->blocks.empty()) {
      all.resize(std::min(all.size(), static_cast<std::size_t>(job_->top)));
      return all;
    }
    std::vector<RankedShape> blocks = rank_timings(sweep_.timings);
    std::erase_if(
        blocks, [&](const RankedShape& shape) { return std::ranges::count(job_->blocks, shape.block) == 0; });
    for (RankedShape& shape : blocks)
      shape.ties_best = shape.block == all.front().block || std::ranges::count(ties, shape.block) > 0;
    return blocks;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = plan_.warnings;
    all.insert(all.end(), sweep_.stability.flags.begin(), sweep_.stability.flags.end());
    if (std::ranges::all_of(bench_.buffers(),
                            [](const BufferUse& use) { return use.role == BufferRole::input; }))
      all.emplace_back(
          "the kernel changed none of its buffers, so there was no result to verify; check its arguments");
    const bool disagree = std::ranges::any_of(
        sweep_.refused, [](const Refusal& refusal) { return refusal.reason.starts_with("wrong output"); });
    if (disagree && !job_->reference) {
      all.push_back(
          fmt::format("shapes give different results, and {} was taken to be right; name the block that you "
                      "trust with --reference",
                      to_string(bench_.reference(), job_->extent.rank)));
    }
    if (bench_.unexplained_crashes() > 0)
      all.emplace_back("the kernel crashed or hung at shapes that it had passed at; it may have a race");
    const auto unreached = std::ranges::count_if(
        sweep_.refused, [](const Refusal& refusal) { return refusal.reason.starts_with("not r"); });
    if (unreached > 0)
      all.push_back(fmt::format("{} shapes were not timed, and one of them may be faster", unreached));
    return all;
  }

  TuneResult result() {
    if (const Pace pace = bench_.pace(); pace.queues_first) {
      sweep_.stability.flags.push_back(
          pace.launches > 1
              ? fmt::format(
                    "the kernel is so short that the timer's floor matters, so each sample is the mean of {} "
                    "launches queued in advance, with the gaps between them",
                    pace.launches)
              : "the kernel is so short that the timer's floor matters, and its data is reset between "
                "launches, "
                "so each time includes that floor of about 2 µs");
    }
    const std::vector<RankedShape> all = ranking();
    TuneResult found{.best = all.front(),
                     .rejections = group_by_reason(sweep_.refused),
                     .reference = bench_.reference(),
                     .buffers = bench_.buffers(),
                     .pace = bench_.pace(),
                     .legal_shapes = plan_.legal.size(),
                     .restarts = bench_.restarts(),
                     .warnings = warnings()};
    for (const RankedShape& shape : std::span(all).subspan(1)) {
      if (shape.ties_best) found.ties.push_back(shape.block);
    }
    found.ranking = reported(all, found.ties);
    for (const Rival& rival : rivals_) found.rivals.push_back(measured(rival));
    for (Rejection& rejection : found.rejections) {
      if (const Verdict* verdict = bench_.verdict(rejection.shapes.front()))
        rejection.detail = verdict->detail;
    }
    for (const Timing& timing : sweep_.timings)
      found.verified_shapes += bench_.is_right(timing.block) ? 1 : 0;
    run_.wall_s = watch_.seconds();
    found.sweep = {bench_.device(), run_, {}, {std::move(sweep_)}};
    return found;
  }

  const KernelJob* job_;
  const TuneProgress* progress_;
  Stopwatch watch_;
  RunRecord run_;
  Supervisor bench_;
  TunePlan plan_;
  KernelSweep sweep_;
  std::vector<Rival> rivals_;
  std::vector<Shape> favourites_;
  std::vector<Metric> metrics_;
};

}  // namespace

TuneResult tune(const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig,
                const Search& search, const TuneProgress& progress) {
  return Tuner(job, options, make_rig, progress).run(search);
}

std::vector<Rejection> group_by_reason(std::span<const Refusal> refused) {
  std::vector<Rejection> groups;
  for (const Refusal& refusal : refused) {
    const auto found = std::ranges::find(groups, refusal.reason, &Rejection::reason);
    (found == groups.end() ? groups.emplace_back(Rejection{refusal.reason}) : *found)
        .shapes.push_back(refusal.block);
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [](const Rejection& group) { return group.shapes.size(); });
  return groups;
}

}  // namespace ubench
