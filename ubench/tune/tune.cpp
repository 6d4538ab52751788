#include "ubench/tune/tune.hpp"

#include <algorithm>

#include "ubench/messages/cause.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/search/anchoring.hpp"
#include "ubench/search/causes.hpp"
#include "ubench/search/grid_advice.hpp"
#include "ubench/search/search.hpp"
#include "ubench/search/stages.hpp"
#include "ubench/tune/launch_energy.hpp"
#include "ubench/tune/tuning_run.hpp"
#include "ubench/tune/variant_trials.hpp"

namespace ubench {
namespace {

/// Of a launch whose output was equal.
LaunchVerdict once_tested(LaunchVerdict verdict) {
  if (!verdict.is_proved()) verdict.kind = LaunchVerdict::Kind::tested;
  return verdict;
}

/// A failure here must not cost the answer.
void add_energies(Answer& answer, Supervisor& bench) try {
  std::vector<Config> configs{bench.reference_config()};
  if (config_of(answer.best) != configs.front()) configs.push_back(config_of(answer.best));
  if (answer.variant) configs.push_back(answer.variant->config);
  std::vector<LaunchEnergy>& energies = answer.measurement.value().energies;
  energies = measure_energies(configs, std::bind_front(&Supervisor::time_runs, &bench),
                              [&] { return read_card_joules(bench.device().uuid); });
  if (energies.empty()) answer.devices.front().warnings.emplace_back(JobNote::no_energy);
} catch (const Error&) {
  answer.devices.front().warnings.emplace_back(JobNote::no_energy);
}

/// A search's times, from the GPU.
class MeasuredTimes : public TimeSource {
 public:
  MeasuredTimes(TuningRun& run, Search search, const SearchGuide& guide)
      : run_(&run),
        search_(std::move(search)),
        most_timings_(guide.most_timings),
        warnings_(run.plan.problem->warnings) {
    const DeviceInfo& device = run.bench.device();
    ChosenModel chosen = guide.model ? ChosenModel{guide.model(device), guide.name} : model_for(device);
    model_ = adapted_to(device, std::move(chosen.model));
    if (search_) return;
    measurement_.guide = chosen.description;
    search_ = [this](const SearchSpace& space, KernelSweep& sweep) {
      search_with_predictor(space, predictor(), most_timings_, sweep);
    };
  }

  DeviceAnswer rank() override {
    search_(run_->space(), run_->sweep);
    run_->settle_leaders();
    if (run_->job.accepts_tested && search_unproved()) {
      run_->unproved.accept(run_->plan, run_->sweep);
      run_->settle_leaders();
    }
    const DeviceInfo& device = run_->bench.device();
    DeviceAnswer own{device.name, device, nullptr, run_->plan.problem, run_->plan.kernel.extent};
    for (const RankedShape& shape : run_->ranking()) own.ranking.push_back(result_of(shape));
    return own;
  }

  void complete(DeviceAnswer& own, Answer& answer) override {
    const KernelJob& job = run_->job;
    if (job.variants != VariantScope::none) answer.other_variants = search_variants(own);
    if (std::vector<VariantOffer>& offers = answer.other_variants; !offers.empty()) {
      answer.variant = std::move(offers.front());
      offers.erase(offers.begin());
    }
    // These come last, as they may crash, and get only the time that is left.
    const bool may_pay =
        !job.is_for_plan || !run_->bench.timing_mode().queues_first;  // Not for a few microseconds.
    if (!job.accepts_tested && may_pay && search_unproved()) {
      for (const RankedShape& shape : run_->unproved.faster_than(
               run_->ranking().front().time_us, static_cast<std::size_t>(job.top), run_->bench, run_->sweep))
        own.worth_tuning.push_back(result_of(shape));
    }
    std::ranges::stable_sort(own.worth_tuning, {}, &LaunchResult::time_us);
    run_->collect_counters();
    if (const TimingMode mode = run_->bench.timing_mode(); mode.queues_first)
      run_->sweep.stability.flags.push_back(
          text_of(mode.launches > 1 ? JobNote::timed_in_runs : JobNote::timed_with_floor, mode.launches));
    own.refused = run_->sweep.refused;
    own.warnings = warnings_;
    std::ranges::move(warnings_of(*run_), std::back_inserter(own.warnings));
    if (model_.predictor && !run_->plan.kernel.ptx.empty()) explain(own);
    answer.measurement = measurement();
  }

  LaunchResult compare(const Config& config, const DeviceAnswer& own) const override {
    if (const auto ranked = std::ranges::find(own.ranking, config, config_of); ranked != own.ranking.end())
      return *ranked;
    if (const Timing* timing = run_->sweep.find(config))
      return result_of(rank_timings({timing, 1}).front(), false);
    const Timing* apart = run_->bench.is_right(config) ? run_->unproved.timing(config) : nullptr;
    LaunchResult result = apart != nullptr
                              ? result_of(rank_timings({apart, 1}).front(), false)
                              : LaunchResult{{.block = config.block, .settings = config.settings}};
    const auto refusal = std::ranges::find(own.refused, config, config_of);
    result.objection = refusal != own.refused.end() ? refusal->reason : NotRun::not_searched;
    return result;
  }

 private:
  const LaunchPredictor& predictor() {
    return predictor_ ? *predictor_ : predictor_.emplace(model_, *run_->plan.problem);
  }

  LaunchResult result_of(RankedShape shape, bool may_tie = true) const {
    const Config config = config_of(shape);
    LaunchVerdict verdict = run_->plan.problem->verdict(config);
    if (config == run_->bench.reference_config() && !verdict.is_proved())
      verdict = LaunchVerdict::by(std::make_shared<const Proof>());
    shape.ties_best = shape.ties_best && may_tie;
    const Launch launch = resolve(run_->plan.kernel, config);
    return {std::move(shape), launch.grid, launch.shared_bytes,
            run_->bench.is_right(config) ? once_tested(verdict) : verdict};
  }

  /// Returns whether it did. Where any launch would match the output, an equal one says nothing.
  bool search_unproved() {
    if (run_->unproved.count() == 0 || !run_->is_within(kSearchShare)) return false;
    const bool is_telling = std::ranges::any_of(run_->bench.buffers(), [&](const BufferUse& use) {
      return use.role != BufferRole::input && use.weakness == Code::other &&
             std::ranges::count(run_->job.ignored_outputs, static_cast<int>(use.position) + 1) == 0;
    });
    if (is_telling) {
      run_->unproved.search(search_, run_->space(), run_->compared, run_->sweep);
    } else {
      warnings_.emplace_back(JobNote::unproven_left_out, run_->unproved.count());
    }
    return is_telling;
  }

  std::vector<VariantOffer> search_variants(DeviceAnswer& own) {
    const KernelJob& job = run_->job;
    const SearchSpace space = run_->space();
    VariantTrials trials(space, job, {own.ranking.begin(), own.ranking.end()});
    measurement_.variant_obstacle = trials.space().obstacle(config_of(own.best()));
    // A plan's launch is specialised whatever the time, as nothing else gains as much for so few timings.
    const bool has_time = run_->is_within(kSearchShare);
    if (!has_time) warnings_.emplace_back(JobNote::no_time_for_variants);
    if (!has_time && !job.is_for_plan) return {};
    const auto shipped = std::ranges::find(own.ranking, space.problem.reference, config_of);
    const LaunchResult& start = job.is_for_plan && shipped != own.ranking.end() ? *shipped : own.best();
    const std::optional<Config> specialised = specialise_launch(trials, config_of(start));
    if (has_time) {
      job.variants == VariantScope::all || space.kernel.ptx.empty()
          ? search_all_variants(trials)
          : search_variants_with_model(trials, predictor(), most_timings_);
    }
    if (specialised) specialise_leaders(trials, *specialised, start.time_us);
    std::vector<VariantOffer> offers = trials.finish();
    std::ranges::move(search_sequences(trials, offers, job.context, measurement_.shipped_in_run),
                      std::back_inserter(offers));
    measurement_.refused_variants = trials.refused();
    for (VariantOffer& offer : offers) offer.verdict = once_tested(offer.verdict);
    const auto is_barred = [&](const VariantOffer& offer) { return !accepts(job, offer.verdict); };
    // The sweep then gets no variants, as its readers would take the fastest for an offer.
    if (!offers.empty() && is_barred(offers.front())) {
      const VariantOffer& offer = offers.front();
      const Launch launch = offer.launch();
      if (!offer.verdict.is_proved())
        own.worth_tuning.push_back({{.block = launch.block,
                                     .time_us = offer.time_us,
                                     .samples = static_cast<int>(kFullSamples),
                                     .settings = offer.config.settings},
                                    launch.grid,
                                    launch.shared_bytes,
                                    offer.verdict});
      return {};
    }
    std::erase_if(offers, is_barred);
    run_->sweep.variants = trials.timings();
    return offers;
  }

  void advise(DeviceAnswer& own, const TracedKernel& winner) {
    const Config best = config_of(own.best());
    const double ratio = winner.time_us(best) / own.best().time_us;
    if (!is_far_off(ratio)) own.advice = code_advice({&winner, best});
    if (const auto grid = grid_advice(predictor(), winner, own)) own.advice.insert(own.advice.begin(), *grid);
  }

  /// The limiter is the counters', where the best launch has them.
  void explain(DeviceAnswer& own) {
    const Config best = config_of(own.best());
    const std::shared_ptr<const TracedKernel> winner = predictor().traced_at(best);
    advise(own, *winner);
    if (auto check = run_->sweep.counters.rows.empty() ? std::nullopt
                                                       : check_stages(model_, *winner, run_->sweep, best))
      measurement_.stages = std::make_shared<StageCheck>(std::move(*check));
    const StageCheck* counted = measurement_.stages.get();
    own.reason = {
        counted == nullptr || counted->loads.empty()
            ? what_limits({winner.get(), best})
            : Diagnostic(counted->measured_limiter() ? JobNote::counted_limiter : JobNote::no_counted_limiter,
                         describe(counted->loads.front().unit), 100 * counted->loads.front().share)};
    for (const Config& other : run_->compared) {
      const double slowdown = compare(other, own).time_us / own.best().time_us;
      if (slowdown <= 1 + kTieMargin) continue;
      own.reason.emplace_back(
          other == own.problem->reference ? Cause::yours_is_slower : Cause::measured_slower,
          to_string(other, winner->kernel().block_rank()), 100 * (slowdown - 1));
      const Diagnostic cause = why_slower({predictor().traced_at(other).get(), other}, {winner.get(), best});
      if (!is_between(cause.code, Cause::is_best, Cause::no_one_cause))
        own.reason.emplace_back(Cause::by_the_model, cause);
      return;
    }
  }

  Measurement measurement() {
    const Supervisor& bench = run_->bench;
    run_->record.wall_s = run_->watch.seconds();
    measurement_.sweep = {bench.device(), run_->record, {}, {run_->sweep}};
    measurement_.reference = bench.reference_config().block;
    measurement_.buffers = bench.buffers();
    measurement_.timing_mode = bench.timing_mode();
    measurement_.legal_shapes = run_->legal_count;
    measurement_.refuted_shapes = refuted_launches(*run_);
    measurement_.restarts = bench.restarts();
    for (const Timing& timing : run_->sweep.timings)
      measurement_.verified_shapes += bench.is_right(config_of(timing)) ? 1 : 0;
    for (const Refusal& refusal : run_->sweep.refused) {
      if (const OutputCheck* check = bench.verdict(config_of(refusal)))
        measurement_.differences[config_of(refusal)] = check->detail;
    }
    return std::move(measurement_);
  }

  TuningRun* run_;
  Search search_;
  std::size_t most_timings_;
  std::vector<Diagnostic> warnings_;
  Model model_;
  std::optional<LaunchPredictor> predictor_;
  Measurement measurement_;
};

}  // namespace

Answer tune_with_variants(const KernelJob& job, const SweepOptions& options, const RigFactory& make_runner,
                          const Search& search, const SearchGuide& guide, const TuneProgress& progress) {
  TuningRun run(job, options, make_runner, guide, progress);
  MeasuredTimes times(run, search, guide);
  Answer answer = ubench::search(job, std::array<TimeSource*, 1>{&times});
  if (guide.measures_energy) add_energies(answer, run.bench);
  if (guide.conclude) guide.conclude(run.bench);
  return answer;
}

Answer tune(KernelJob job, const SweepOptions& options, const RigFactory& make_runner, const Search& search,
            const TuneProgress& progress) {
  job.variants = VariantScope::none;
  return tune_with_variants(job, options, make_runner, search, {}, progress);
}

}  // namespace ubench
