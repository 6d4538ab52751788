#include "ubench/tune/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ubench/analysis/ordering.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/tune/variable_copies.hpp"

namespace ubench {
namespace {

constexpr double kFirstLaunchDeadlineS = 30;
/// The slowest shape of an ordinary kernel takes under 200 times the best's time (H200, four probes).
constexpr double kDeadlineFactor = 500;
constexpr double kShortestDeadlineS = 1;

/// An event adds about 2 µs on an H100, and the host needs about as long as this to queue a sample.
constexpr double kShortKernelUs = 15;
constexpr int kShortKernelLaunches = 10;

/// When the least suspect shapes crash this often in a row, the others are not worth a restart each.
constexpr int kMostCrashesInARow = 3;
constexpr int kMostUnexplainedCrashes = 3;

std::string in_words(const OutputCheck& verdict) {
  return to_string(verdict.failure.value()) + (verdict.detail.empty() ? "" : " (" + verdict.detail + ")");
}

}  // namespace

Supervisor::Supervisor(RigFactory make_runner, const KernelJob& job, CacheState cache)
    : make_runner_(std::move(make_runner)),
      job_(&job),
      cache_(cache),
      worker_(std::make_unique<Worker>(make_runner_)),
      device_(worker_->describe()),
      history_(job.extent),
      deadline_s_(std::max(kFirstLaunchDeadlineS, job.deadline_s.value_or(0))),
      // With block macros, verifying is cheap beside compiling and keeps first launches out of the timing.
      verifies_first_(job.verify_all || compiles_each_block(job) || !job.parameters.empty()) {}

Worker& Supervisor::worker() {
  if (!worker_) {
    worker_ = std::make_unique<Worker>(make_runner_);
    if (planned_) worker_->adopt(*planned_, variables_);
    worker_->load(binaries_);
    if (is_right(reference_)) {
      study_in(*worker_);
      worker_->time_configs({}, mode_,
                            kFirstLaunchDeadlineS);  // Setting the timer up is not a launch's time.
    }
  }
  return *worker_;
}

void Supervisor::lose_worker() {
  worker_.reset();
  ++restarts_;
}

void Supervisor::adopt(const Kernel& planned) {
  may_seek_extreme_ = planned.ptx.empty() || ptx::orders_data(*kernel_info(planned.ptx, planned.entry));
  planned_ = planned;
  planned_->ptx.clear();
  variables_ = device_variables(planned);
  worker_->adopt(*planned_, variables_);
}

void Supervisor::load_configs(std::vector<Binary> binaries, std::span<const Config> references) {
  binaries_ = std::move(binaries);
  worker_->load(binaries_);
  for (const Config& config : references) {
    const OutputCheck trial = try_reference(config);
    if (!trial.failure) {
      reference_ = config;
      study_reference();
      return choose_timing_mode();
    }
    record(config, trial);
  }
  throw InputError(
      fmt::format("the reference block {} fails: {}. Check the buffers' sizes and contents against the "
                  "extent, or name a block that works with --reference",
                  to_string(references.front(), job_->block_rank()), in_words(*verdict(references.front()))));
}

void Supervisor::add(const std::vector<Binary>& binaries) {
  worker().add(binaries);
  binaries_.insert(binaries_.end(), binaries.begin(), binaries.end());
}

OutputCheck Supervisor::try_reference(const Config& config) {
  Worker& ready = worker();
  const Stopwatch watch;
  std::vector<OutputCheck> verdicts;
  try {
    ready.verify_configs({&config, 1}, deadline_s_, verdicts);
  } catch (const WorkerLost& loss) {
    lose_worker();
    history_.add_crash(config.block);
    return {Diagnostic{Wrong::crashed, loss.what()}};
  }
  study_deadline_s_ = 5 + 20 * watch.seconds();
  return verdicts.front();
}

std::vector<BufferUse> Supervisor::study_in(Worker& ready) {
  if (poisoning_ != Poisoning::all) ready.spare_unchanged_buffers();
  return ready.study(reference_, poisoning_ != Poisoning::none, study_deadline_s_);
}

void Supervisor::study_reference() {
  for (bool is_studied = false; !is_studied;) {
    try {
      buffers_ = study_in(worker());
      is_studied = true;
    } catch (const WorkerLost&) {
      // The kernel read the poison, as an index or a lock.
      if (poisoning_ == Poisoning::none) throw;
      lose_worker();
      poisoning_ = poisoning_ == Poisoning::all ? Poisoning::changed : Poisoning::none;
    }
  }
  if (const OutputCheck again = try_reference(reference_); again.failure) {
    throw ResultVaries(
        fmt::format("the reference block {} does not repeat its own result: {}. If float atomics are the "
                    "cause, raise --tolerance; "
                    "if the order of an output may vary, pass --ignore-output",
                    to_string(reference_, job_->block_rank()), in_words(again)));
  }
  history_.add_survivor(reference_.block);
  record(reference_, {});
}

void Supervisor::choose_timing_mode() {
  const TimedBatch batch = worker().time_configs(std::vector(3, reference_), mode_, deadline_s_);
  const double time_us = std::ranges::min(batch.samples, {}, &Sample::time_us).time_us;
  reference_s_ = time_us * 1e-6;
  deadline_s_ = job_->deadline_s.value_or(std::max(kShortestDeadlineS, kDeadlineFactor * reference_s_));
  if (job_->budget_s && !job_->deadline_s)
    deadline_s_ =
        std::min(deadline_s_, std::max({kShortestDeadlineS, *job_->budget_s / 4, 10 * reference_s_}));
  if (time_us >= kShortKernelUs) return;
  // A kernel that its program runs on its own output can be timed so too.
  const bool restores = std::ranges::count(buffers_, BufferRole::in_place, &BufferUse::role) > 0 &&
                        !(job_->context.follows_itself() && job_->context.chained_share > 0.5);
  mode_ = {true, restores || cache_ == CacheState::cold ? 1 : kShortKernelLaunches};
}

const OutputCheck* Supervisor::verdict(const Config& config) const {
  const auto found = verdicts_.find(config);
  return found == verdicts_.end() ? nullptr : &found->second;
}

bool Supervisor::is_right(const Config& config) const {
  const OutputCheck* known = verdict(config);
  return known != nullptr && !known->failure;
}

std::optional<Refusal> Supervisor::failure(const Config& config) const {
  const OutputCheck* known = verdict(config);
  return known != nullptr && known->failure ? std::optional(refuse(config, *known->failure)) : std::nullopt;
}

void Supervisor::record(const Config& config, OutputCheck verdict) {
  if (verdict.has_same_extreme && may_seek_extreme_) verdict = {};
  verifies_first_ = verifies_first_ || verdict.failure;
  verdicts_[config] = std::move(verdict);
}

std::size_t Supervisor::verify_until_lost(std::span<const Config> configs) {
  Worker& ready = worker();
  std::vector<OutputCheck> verdicts;
  try {
    ready.verify_configs(configs, deadline_s_, verdicts);
  } catch (const WorkerLost& loss) {
    lose_worker();
    history_.add_crash(configs[verdicts.size()].block);
    record(configs[verdicts.size()], {Diagnostic{Wrong::crashed, loss.what()}});
  }
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    history_.add_survivor(configs[index].block);
    record(configs[index], std::move(verdicts[index]));
  }
  return verdicts.size();
}

/// A shape that has been launched without harm may still be verified.
void Supervisor::give_up_on(std::span<const Config> configs, Code why) {
  const bool may_restart = restarts_ < job_->max_restarts + kMostUnexplainedCrashes;
  for (const Config& config : configs) {
    if (verdict(config) == nullptr && !(may_restart && history_.has_survived(config.block)))
      record(config, {why});
  }
}

void Supervisor::verify_configs(std::span<const Config> configs,
                                const std::function<bool(double)>& progress) {
  const std::set<Config> distinct(configs.begin(), configs.end());
  std::vector<Config> pending(distinct.begin(), distinct.end());
  std::ranges::stable_sort(pending, {},
                           [&](const Config& config) { return distance(reference_.block, config.block); });
  // About a fifth of a second, if a shape takes some four times as long as the reference.
  const auto most = static_cast<std::size_t>(std::clamp(0.05 / std::max(reference_s_, 1e-6), 4.0, 512.0));
  for (int in_a_row = 0;;) {
    if (in_a_row >= kMostCrashesInARow) give_up_on(pending, NotRun::like_a_crash);
    if (restarts_ >= job_->max_restarts) give_up_on(pending, NotRun::out_of_restarts);
    std::erase_if(pending, [&](const Config& config) { return verdict(config) != nullptr; });
    const double done = 1 - static_cast<double>(pending.size()) / static_cast<double>(distinct.size());
    if (pending.empty() || (progress && !progress(done))) return;

    const std::vector<double> suspicion = history_.suspicion(blocks_of(pending));
    const double least = std::ranges::min(suspicion);
    std::vector<Config> batch;
    for (std::size_t index = 0; index < pending.size() && batch.size() < most; ++index) {
      if (suspicion[index] == least) batch.push_back(pending[index]);
    }
    const std::size_t survivors = verify_until_lost(batch);
    in_a_row = survivors == 0 && least > 0 ? in_a_row + 1 : 0;
  }
}

TimedBatch Supervisor::time_configs(std::span<const Config> configs) { return time_in(mode_, configs); }

TimedBatch Supervisor::time_runs(std::span<const Config> configs, int launches) {
  return time_in({true, launches}, configs);
}

TimedBatch Supervisor::time_in(TimingMode mode, std::span<const Config> configs) {
  while (true) {
    if (verifies_first_) verify_configs(configs);
    std::vector<Config> launched;
    std::ranges::copy_if(configs, std::back_inserter(launched),
                         [&](const Config& config) { return !failure(config); });
    Worker& ready = worker();
    try {
      TimedBatch batch = ready.time_configs(launched, mode, deadline_s_ * mode.launches);
      const std::vector<Sample> measured = std::exchange(batch.samples, {});
      for (auto next = measured.begin(); const Config& config : configs) {
        const bool ran = !failure(config);
        batch.samples.push_back(ran ? *next++ : Sample{0, verdict(config)->failure});
        if (ran) history_.add_survivor(config.block);
      }
      return batch;
    } catch (const WorkerLost& loss) {
      explain_loss(loss, launched);
    }
  }
}

/// A crash surfaces at no particular launch of a batch. Verifying the batch will find the shape.
void Supervisor::explain_loss(const WorkerLost& loss, std::span<const Config> launched) {
  lose_worker();
  const bool was_verified = std::exchange(verifies_first_, true);
  if (was_verified && ++unexplained_crashes_ > kMostUnexplainedCrashes) {
    throw Error(fmt::format(
        "the kernel keeps failing at shapes that it has passed at ({}). It may have a race, or keep "
        "state in a __device__ variable; run it under compute-sanitizer",
        loss.what()));
  }
  if (loss.culprit() < 0 || loss.culprit() >= std::ssize(launched)) return;
  const Config& culprit = launched[static_cast<std::size_t>(loss.culprit())];
  if (culprit == reference_) return;
  history_.add_crash(culprit.block);
  record(culprit, {Diagnostic{Wrong::crashed, loss.what()}});
}

std::vector<Metric> Supervisor::prepare_counters(const std::vector<std::string>& extra) try {
  return worker().prepare_counters(extra);
} catch (const WorkerLost& loss) {
  lose_worker();
  throw CountersUnavailable(fmt::format("the profiler {}", loss.what()));
}

CounterBatch Supervisor::count_configs(std::span<const Config> configs, std::span<const Metric> metrics) try {
  return worker().count_configs(configs, metrics, deadline_s_);
} catch (const WorkerLost& loss) {
  lose_worker();
  throw CountersUnavailable(fmt::format("under the profiler, the kernel {}", loss.what()));
}

}  // namespace ubench
