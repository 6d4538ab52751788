#include "ubench/tune/tune.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "geometry/habits.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/job_shapes.hpp"
#include "ubench/sweep/counter_pass.hpp"
#include "ubench/tune/plan.hpp"
#include "ubench/tune/unproved.hpp"
#include "ubench/tune/variant_search.hpp"

namespace ubench {
namespace {

/// The rest of a budget is for verifying the leaders and sampling them again.
constexpr double kSearchShare = 0.8;
/// A search that has timed nothing yet stops sooner, so that verifying cannot take all its time.
constexpr double kVerifyingShare = 0.5;

/// Verdicts that take longer do not count against a program's kernel, which would be left with no search.
constexpr double kPlanningShare = 0.3;

class Tuner {
 public:
  Tuner(const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig,
        const TuneProgress& progress)
      : job_(&job), progress_(&progress), run_(start_run(options)), bench_(make_rig, job, options.cache) {
    run_.options.shapes = shape_filter_of(job);
    if (!compiles_each_block(job)) progress("compiling", 0);
    plan_ = plan_tuning(job, bench_.device().limits, [&](std::size_t done, std::size_t total) {
      progress(fmt::format("compiling {} versions", total),
               static_cast<double>(done) / static_cast<double>(total));
    });
    if (job.captured && job.budget_s)
      excused_s_ = std::max(watch_.seconds() - kPlanningShare * *job.budget_s, 0.0);
    bench_.adopt(plan_.kernel);
    bench_.load_configs(std::move(plan_.binaries), plan_.reference_configs);
    sweep_.kernel = plan_.kernel;
    sweep_.refused = plan_.refused;
    unproved_.set_aside(plan_, job, bench_.reference_config(), sweep_);
    list_baselines();
    // A misspelt --metric should not cost a search.
    if (!options.extra_metrics.empty()) prepare_counters();
  }

  TuneResult run(const Search& search, const VariantGuide* guide) {
    search(search_space(), sweep_);
    settle_leaders();
    if (job_->accepts_tested && search_unproved(search)) {
      unproved_.accept(plan_, sweep_);
      settle_leaders();
    }
    const SearchSpace space = search_space();
    std::optional<VariantTrials> trials;
    if (guide != nullptr && job_->variants != VariantScope::none)
      search_variants(trials.emplace(space, *job_, with_shippable_first(ranking())), *guide);
    // These come last, as they may crash, and get only the time that is left.
    if (!job_->accepts_tested && search_unproved(search))
      std::ranges::copy(unproved_.faster_than(ranking().front().time_us, static_cast<std::size_t>(job_->top),
                                              bench_, sweep_),
                        std::back_inserter(worth_tuning_));
    collect_counters();
    return result(trials ? &*trials : nullptr);
  }

 private:
  SearchSpace search_space() {
    const auto progress = [this](double done) {
      (*progress_)(sweep_.kernel.name, done);
      return is_within(done > 0 || !sweep_.timings.empty() ? kSearchShare : kVerifyingShare);
    };
    return {plan_.kernel,
            bench_.device(),
            plan_.launchable,
            bench_,
            {blocks_of(baselines_), run_.options.seed, progress, run_.options.least_samples, baselines_},
            plan_.launchable_configs,
            &plan_.problem};
  }

  void settle_leaders() {
    if (!verify_leaders() && static_cast<std::size_t>(ranking().front().samples) >= kFullSamples) return;
    sample_leaders_again();
    verify_leaders();
  }

  bool is_within(double budget_share) const {
    return !job_->budget_s || watch_.seconds() - excused_s_ < budget_share * *job_->budget_s;
  }

  bool has_telling_output() const {
    return std::ranges::any_of(bench_.buffers(), [&](const BufferUse& use) {
      return use.role != BufferRole::input && use.weakness == Code::other &&
             std::ranges::count(job_->ignored_outputs, static_cast<int>(use.position) + 1) == 0;
    });
  }

  /// Returns whether it did. Where any launch would match the output, an equal one says nothing.
  bool search_unproved(const Search& search) {
    if (unproved_.count() == 0 || !is_within(kSearchShare)) return false;
    if (!has_telling_output()) {
      plan_.warnings.push_back(text_of(Code::unproven_left_out, unproved_.count()));
      return false;
    }
    std::vector<Config> compared(compared_.size());
    std::ranges::transform(compared_, compared.begin(), config_of);
    unproved_.search(search, search_space(), compared, sweep_);
    return true;
  }

  /// Of a launch whose output was equal.
  static LaunchVerdict once_tested(LaunchVerdict verdict) {
    if (!verdict.is_proved()) verdict.kind = LaunchVerdict::Kind::tested;
    return verdict;
  }

  LaunchVerdict verdict_on(const Config& config) const {
    const LaunchVerdict verdict = plan_.problem.verdict(config);
    if (config == bench_.reference_config() && !verdict.is_proved())
      return LaunchVerdict::by(std::make_shared<const Proof>());
    return bench_.is_right(config) ? once_tested(verdict) : verdict;
  }

  void list_baselines() {
    baselines_.push_back(bench_.reference_config());
    const auto add = [&](const std::string& name, Shape block) {
      const Config config = plan_.problem.config_for(block);
      compared_.push_back({.name = name, .block = block, .settings = config.settings});
      if (std::ranges::binary_search(plan_.launchable_configs, config)) baselines_.push_back(config);
    };
    if (job_->reference) add("reference", *job_->reference);
    for (const Shape block : job_->blocks) add("--block", block);
    for (const Habit& usual :
         habits(bench_.device().limits, plan_.kernel.resources, plan_.kernel.block_rank()))
      add(usual.name, usual.block);
  }

  /// Of the timed shapes that the job allows. A user's own block may be timed and yet not be one.
  std::vector<RankedShape> ranking() const {
    std::vector<Timing> allowed;
    std::ranges::copy_if(sweep_.timings, std::back_inserter(allowed), [&](const Timing& timing) {
      return std::ranges::binary_search(plan_.legal_configs, config_of(timing));
    });
    if (!allowed.empty()) return rank_timings(allowed);
    throw Error(fmt::format(
        "none of the chosen shapes gave the right result{}",
        sweep_.refused.empty() ? "" : "; most often, " + group_by_reason(sweep_.refused).front().reason));
  }

  /// The first `count`, their ties and the baselines.
  std::vector<Config> leaders(std::size_t count) const {
    std::vector<Config> configs;
    for (const RankedShape& shape : ranking()) {
      if (configs.size() < count || shape.ties_best) configs.push_back(config_of(shape));
    }
    for (const Config& config : baselines_) {
      if (sweep_.find(config) != nullptr && std::ranges::count(configs, config) == 0)
        configs.push_back(config);
    }
    return configs;
  }

  bool drop_failures() {
    const std::size_t dropped = std::erase_if(sweep_.timings, [&](const Timing& timing) {
      const Verdict* verdict = bench_.verdict(config_of(timing));
      if (verdict == nullptr || verdict->failure.empty()) return false;
      sweep_.refused.push_back({timing.block, verdict->failure, timing.settings, verdict->code});
      return true;
    });
    std::ranges::sort(sweep_.refused, {}, config_of);
    return dropped > 0;
  }

  /// Returns whether any shape was dropped. After one wrong leader, all are checked while the budget lasts.
  bool verify_leaders() {
    bool dropped = false;
    for (auto count = static_cast<std::size_t>(job_->top);; count = std::min(4 * count, plan_.legal.size())) {
      if (bench_.verifies_before_timing())
        bench_.verify_configs(leaders(sweep_.timings.size()),
                              [&](double) { return is_within(kSearchShare); });
      bench_.verify_configs(leaders(std::max(count, static_cast<std::size_t>(job_->top))));
      if (!drop_failures()) return dropped;
      dropped = true;
    }
  }

  /// The samples went to shapes that turned out wrong, or the budget cut them short.
  void sample_leaders_again() {
    KernelSweep again;
    time_configs(bench_, leaders(job_->budget_s ? 8 : 128),
                 {.seed = run_.options.seed + 1,
                  .progress = [&](double) { return is_within(1); },
                  .baselines = baselines_},
                 again);
    for (Timing& timing : sweep_.timings) {
      if (const Timing* more = again.find(config_of(timing)))
        timing.samples_us.insert(timing.samples_us.end(), more->samples_us.begin(), more->samples_us.end());
    }
    sweep_.timing_wall_s += again.timing_wall_s;
    sweep_.kernel_time_s += again.kernel_time_s;
  }

  void search_variants(VariantTrials& trials, const VariantGuide& guide) {
    if (!is_within(kSearchShare)) {
      ran_out_of_time_ = true;
      return plan_.warnings.push_back(text_of(Code::no_time_for_variants));
    }
    job_->variants == VariantScope::all || plan_.kernel.ptx.empty()
        ? search_all_variants(trials)
        : search_variants_with_model(trials, guide.model(bench_.device()), guide.most_timings);
    variant_ = trials.finish();
    sweep_.variants = trials.timings();
    if (variant_) vet_variant();
  }

  void vet_variant() {
    const Config config = variant_->config;
    const LaunchVerdict verdict = variant_->verdict = once_tested(variant_->verdict);
    variant_verdict_.emplace(config, verdict);
    if (verdict.is_proved() ? verdict.proof->is_bit_exact || !job_->keeps_bits : job_->accepts_tested) return;
    if (!verdict.is_proved())
      worth_tuning_.push_back(
          {.block = config.block, .time_us = variant_->time_us, .settings = config.settings});
    variant_.reset();
    sweep_.variants.clear();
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
      table = count_configs(bench_, configs_to_count(sweep_, baselines_, run_.options), metrics_,
                            [&](double done) { (*progress_)("counters", done); });
    }
    if (!table.missing_reason.empty())
      plan_.warnings.push_back(text_of(Code::counters_missing, table.missing_reason));
  }

  Rival measured(Rival baseline) const {
    const auto refusal = std::ranges::find(sweep_.refused, config_of(baseline), config_of);
    if (const Timing* timing = sweep_.find(config_of(baseline))) {
      baseline.time_us = timing->time_us();
    } else if (const Timing* apart = unproved_.timing(config_of(baseline));
               apart != nullptr && bench_.is_right(config_of(baseline))) {
      baseline.time_us = apart->time_us();
    } else if (refusal != sweep_.refused.end()) {
      baseline.missing_reason = refusal->reason;
    } else {
      baseline.missing_reason = "not among the shapes that were searched";
    }
    return baseline;
  }

  std::vector<RankedShape> reported(std::vector<RankedShape> all, const std::vector<Config>& ties) const {
    if (job_->blocks.empty()) {
      all.resize(std::min(all.size(), static_cast<std::size_t>(job_->top)));
      return all;
    }
    std::vector<RankedShape> blocks = rank_timings(sweep_.timings);
    std::erase_if(
        blocks, [&](const RankedShape& shape) { return std::ranges::count(job_->blocks, shape.block) == 0; });
    for (RankedShape& shape : blocks)
      shape.ties_best =
          config_of(shape) == config_of(all.front()) || std::ranges::count(ties, config_of(shape)) > 0;
    return blocks;
  }

  std::size_t refuted() const {
    return static_cast<std::size_t>(std::ranges::count_if(sweep_.refused, [&](const Refusal& refusal) {
      return gives_wrong_results(refusal.code) && plan_.problem.proved.contains(config_of(refusal));
    }));
  }

  std::vector<std::string> findings(std::span<const RankedShape> all) const {
    std::vector<std::string> found;
    const int rank = plan_.kernel.block_rank();
    if (plan_.problem.assumed_reference)
      found.push_back(text_of(Code::reference_assumed, to_string(bench_.reference(), rank)));
    const Shape best = all.front().block;
    const auto example = std::ranges::min_element(sweep_.refused, {}, [&](const Refusal& one) {
      return std::tuple(!gives_wrong_results(one.code), !is_power_of_two(one.block),
                        distance(one.block, best));
    });
    const auto is_refused = [&](const Config& config) {
      return config.block == best || std::ranges::binary_search(sweep_.refused, config, {}, config_of);
    };
    const bool has_open = std::ranges::any_of(sweep_.refused, is_unproven, &Refusal::code);
    if (example != sweep_.refused.end() && gives_wrong_results(example->code) &&
        std::ranges::count(all, best, &RankedShape::block) == std::ssize(all))
      found.push_back(text_of(std::ranges::all_of(plan_.legal_configs, is_refused) && !has_open
                                  ? Code::only_one_is_right
                                  : Code::only_one_is_shown_right,
                              to_string(best, rank), to_string(example->block, rank), example->reason));
    return found;
  }

  /// Puts first the one of the ties that a person would ship: the user's own, else a round one.
  std::vector<RankedShape> with_shippable_first(std::vector<RankedShape> all) const {
    const double fastest_us = all.front().time_us;
    const auto merit = [&](const RankedShape& shape) {
      const bool is_near = shape.time_us <= fastest_us * (1 + kTieMargin);
      const bool is_level = shape.time_us <= fastest_us * (1 + kTieMargin / 2);
      return std::tuple(shape.ties_best, config_of(shape) == plan_.problem.reference,
                        is_near && is_warp_multiple(shape.block), is_level && is_power_of_two(shape.block));
    };
    const auto chosen = std::ranges::max_element(all, {}, merit);
    std::rotate(all.begin(), chosen, chosen + 1);
    return all;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = plan_.warnings;
    all.insert(all.end(), sweep_.stability.flags.begin(), sweep_.stability.flags.end());
    if (std::ranges::all_of(bench_.buffers(),
                            [](const BufferUse& use) { return use.role == BufferRole::input; }))
      all.push_back(text_of(Code::nothing_written));
    for (const BufferUse& use : bench_.buffers()) {
      if (use.weakness != Code::other)
        all.push_back(text_of(use.weakness, use.variable.empty()
                                                ? fmt::format("argument {}", use.position + 1)
                                                : use.variable));
    }
    if (const std::size_t count = refuted(); count > 0) all.push_back(text_of(Code::verdict_refuted, count));
    const auto is_wrong = [](Code code) {
      return code == Code::wrong_output || code == Code::left_unwritten;
    };
    if (!job_->reference && std::ranges::any_of(sweep_.refused, is_wrong, &Refusal::code))
      all.push_back(
          text_of(Code::shapes_disagree, to_string(bench_.reference_config(), plan_.kernel.block_rank())));
    if (bench_.unexplained_crashes() > 0) all.push_back(text_of(Code::may_have_race));
    if (const auto untried = std::ranges::count_if(sweep_.refused, was_not_tried, &Refusal::code);
        untried > 0)
      all.push_back(text_of(Code::not_all_timed, untried));
    return all;
  }

  void describe_launches(TuneResult& found, std::span<const RankedShape> all) const {
    std::ranges::copy_if(all.subspan(1), std::back_inserter(found.tied_launches), &RankedShape::ties_best);
    for (const RankedShape& shape : found.tied_launches) found.tied_configs.push_back(config_of(shape));
    found.ties = blocks_of(found.tied_configs);
    found.ranking = reported({all.begin(), all.end()}, found.tied_configs);
    found.worth_tuning = worth_tuning_;
    std::ranges::stable_sort(found.worth_tuning, {}, &RankedShape::time_us);
    for (const Rival& baseline : compared_) found.rivals.push_back(measured(baseline));

    if (variant_verdict_) found.verdicts.insert(*variant_verdict_);
    const auto add_verdicts = [&](const auto& launches) {
      for (const auto& launch : launches)
        found.verdicts.try_emplace(config_of(launch), verdict_on(config_of(launch)));
    };
    add_verdicts(all.first(1));
    add_verdicts(found.ranking);
    add_verdicts(found.tied_launches);
    add_verdicts(found.worth_tuning);
    add_verdicts(found.rivals);
  }

  TuneResult result(VariantTrials* trials) {
    if (const TimingMode mode = bench_.timing_mode(); mode.queues_first)
      sweep_.stability.flags.push_back(
          text_of(mode.launches > 1 ? Code::timed_in_runs : Code::timed_with_floor, mode.launches));
    const std::vector<RankedShape> all = with_shippable_first(ranking());
    TuneResult found{.best = all.front(),
                     .rejections = group_by_reason(sweep_.refused),
                     .reference = bench_.reference(),
                     .buffers = bench_.buffers(),
                     .pace = bench_.timing_mode(),
                     .legal_shapes = plan_.legal.size(),
                     .restarts = bench_.restarts(),
                     .warnings = warnings()};
    describe_launches(found, all);
    found.findings = findings(all);
    found.keeps_reference = config_of(found.best) == plan_.problem.reference;
    found.refuted_shapes = refuted();
    found.ran_out_of_time = ran_out_of_time_;
    found.code = plan_.problem.built_at(config_of(found.best));
    found.problem = std::make_shared<Problem>(plan_.problem);
    found.name = found.code.kernel.name;
    for (Rejection& rejection : found.rejections) {
      if (const Verdict* verdict = bench_.verdict(Config(rejection.shapes.front(), rejection.settings)))
        rejection.detail = verdict->detail;
    }
    for (const Timing& timing : sweep_.timings)
      found.verified_shapes += bench_.is_right(config_of(timing)) ? 1 : 0;
    if (trials != nullptr) {
      found.variant = variant_;
      found.refused_variants = trials->refused();
      if (const auto obstacle = trials->space().obstacle(config_of(found.best)))
        found.variant_obstacle = to_string(*obstacle);
    }
    run_.wall_s = watch_.seconds();
    found.sweep = {bench_.device(), run_, {}, {std::move(sweep_)}};
    return found;
  }

  const KernelJob* job_;
  const TuneProgress* progress_;
  Stopwatch watch_;
  double excused_s_ = 0;
  bool ran_out_of_time_ = false;
  RunRecord run_;
  Supervisor bench_;
  TunePlan plan_;
  KernelSweep sweep_;
  std::vector<Rival> compared_;
  std::vector<Config> baselines_;
  std::vector<Metric> metrics_;
  UnprovedLaunches unproved_;
  std::vector<RankedShape> worth_tuning_;
  std::optional<VariantOffer> variant_;
  std::optional<std::pair<Config, LaunchVerdict>> variant_verdict_;
};

}  // namespace

TuneResult tune(const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig,
                const Search& search, const TuneProgress& progress) {
  return Tuner(job, options, make_rig, progress).run(search, nullptr);
}

TuneResult tune_with_variants(const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig,
                              const Search& search, const VariantGuide& guide, const TuneProgress& progress) {
  return Tuner(job, options, make_rig, progress).run(search, &guide);
}

std::vector<Rejection> group_by_reason(std::span<const Refusal> refused) {
  std::vector<Rejection> groups;
  for (const Refusal& refusal : refused) {
    const auto found = std::ranges::find(groups, refusal.reason, &Rejection::reason);
    (found == groups.end()
         ? groups.emplace_back(
               Rejection{.reason = refusal.reason, .code = refusal.code, .settings = refusal.settings})
         : *found)
        .shapes.push_back(refusal.block);
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [](const Rejection& group) { return group.shapes.size(); });
  return groups;
}

}  // namespace ubench
