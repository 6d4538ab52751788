#include "ubench/capture/inject/injection.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

/// A process that is killed, or that ends by `_exit`, leaves the log as it last saved it.
constexpr double kLeastSavingIntervalS = 0.25;
/// The largest share of the program's time that saving the log may take.
constexpr double kMostSavingShare = 0.002;
/// How long to wait at exit for kernels that are still running.
constexpr double kExitPatienceS = 1;

/// For a program that was told to end, and goes on launching.
constexpr double kEndingPatienceS = 5;

/// Such as "app-rank3-4711".
std::filesystem::path make_process_folder(const std::filesystem::path& parent) {
  std::string name = underscored(program_invocation_short_name);
  name.resize(std::min<std::size_t>(name.size(), 40));
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "RANK", "SLURM_PROCID"}) {
    const char* rank = std::getenv(variable);
    if (rank == nullptr) continue;
    name += fmt::format("-rank{}", std::strtoul(rank, nullptr, 10));
    break;
  }
  // Another machine, or an earlier run, may have had this process's number.
  for (std::filesystem::path folder = parent / fmt::format("{}-{}", name, getpid());; folder += "x") {
    if (mkdir(folder.c_str(), 0700) == 0) return folder;
    if (errno != EEXIST) throw Error(errno_message("create", folder));
  }
}

}  // namespace

Injection::Injection(const InjectionSettings& settings, const Plan& plan)
    : settings_(&settings), folder_(make_process_folder(settings.folder)) {
  if (settings.capture)
    recorder_.emplace(*settings.capture, folder_, settings.scratch, log_, modules_, allocations_);
  if (!plan.entries.empty()) applier_.emplace(plan, settings.size_cache, log_, modules_, allocations_);
  if (recorder_ && applier_) recorder_->stop_copying_graphs();
  save();
  if (recorder_) return;
  // The program's signals are for its own threads.
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  std::thread([this] { keep_saving(); }).detach();
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

template <class Action>
void Injection::guarded(const Action& action) {
  thread_local bool is_inside = false;  // A library that ubench calls may call the driver in turn.
  if (is_inside || is_stopped_) return;
  const std::scoped_lock lock(mutex_);
  const int programs_errno = errno;
  is_inside = true;
  try {
    action();
  } catch (const std::exception& failure) {
    log_.failure = failure.what();
    is_stopped_ = true;
    save();
  }
  is_inside = false;
  errno = programs_errno;
}

const Context& Injection::context() {
  const ContextId id = current_context();
  const auto known = contexts_.find(id);
  return known != contexts_.end() ? known->second
                                  : contexts_[id] = {id, id == 0 ? DeviceKey{} : current_device()};
}

void Injection::follow(const ApiCall& call) {
  modules_.follow(call);
  allocations_.follow(call);
  if (recorder_) recorder_->follow(call);
  if (applier_)
    applier_->follow(call, is_among(call.api, Api::instantiate, Api::set_node) || call.api == Api::allocate
                               ? context()
                               : Context{});
  save_if_due();
}

int Injection::run(ApiCall& call) {
  if (is_among(call.api, Api::launch, Api::launch_cooperative)) {
    const LaunchCall asked = read_launch(call);
    if (applier_) applier_->code().note_stream(asked.stream);
    return applier_ && !recorder_ && !is_stopped_ && applier_->shortcuts().take(call, asked)
               ? *call.result
               : run_launch(call, asked);
  }
  if (call.api == Api::launch_graph) return run_graph(call);
  const std::string* replacement = nullptr;
  guarded([&] {
    follow(call);
    if (applier_) replacement = applier_->replacement(call);
  });
  if (ApiCall replaced = call; replacement != nullptr) {
    replaced.words[1] = reinterpret_cast<Word>(replacement->c_str());
    call.result = replaced.forward();
    if (call.has_succeeded()) guarded([&] { applier_->add_replaced(call, context()); });
  }
  if (!call.has_succeeded()) call.forward();
  guarded([&] { follow(call); });
  return *call.result;
}

int Injection::run_launch(ApiCall& call, const LaunchCall& asked) {
  thread_local Stopwatch since_last_launch;
  const double between_s = since_last_launch.seconds();
  Applier::Decision decision;
  std::optional<LaunchTimer::Timing> trial;
  std::optional<LaunchTimer::Timing> timing;
  guarded([&] {
    const Context& own = context();
    const std::shared_ptr<const LoadedFunction>& function = modules_.find(asked.function);
    if (!function || own.id == 0) return;
    if (applier_) decision = applier_->before_launch(asked, function, own);
    save_if_due();
    // The events come last, so that nothing else counts as the launch's time.
    if (recorder_) timing = recorder_->before_launch(asked, *function, own);
    if (decision.credit) {
      const OutsideStreamCapture outside;
      trial = applier_->timer().start(own.id, asked.stream, std::move(decision.credit));
    }
  });
  const Stopwatch launching;
  if (decision.changed) call.result = decision.changed->launch(call);
  if (!call.has_succeeded()) {
    const std::optional<int> refusal = call.result;
    call.forward();
    if (refusal)
      guarded([&] {
        applier_->take_back(decision.entry, static_cast<CUresult>(*refusal), call.has_succeeded());
      });
  }
  if (trial) end_timing(trial, call, applier_->timer());
  if (!timing) return *call.result;
  const double host_us = 1e6 * (between_s + launching.seconds());
  end_timing(timing, call, recorder_->timer());
  guarded([&] { recorder_->historian().add_host_time(host_us); });
  since_last_launch = {};
  return *call.result;
}

int Injection::run_graph(ApiCall& call) {
  if (applier_) applier_->code().note_stream(stream_named(call.argument<CUstream>(1), call.is_per_thread));
  std::optional<LaunchTimer::Timing> timing;
  guarded([&] {
    if (const Context& own = context(); recorder_ && own.id != 0) timing = recorder_->before_graph(call, own);
  });
  call.forward();
  if (timing) end_timing(timing, call, recorder_->timer());
  guarded([&] { follow(call); });
  return *call.result;
}

/// The end is recorded first, since the wait for the lock is no part of the launch's time.
void Injection::end_timing(std::optional<LaunchTimer::Timing>& timing, const ApiCall& call,
                           LaunchTimer& timer) {
  if (call.has_succeeded()) timing->record_end();
  guarded([&] {
    const OutsideStreamCapture outside;
    timer.stop(std::move(*timing));
    save_if_due();
    end_program_if_due();
  });
}

/// SIGTERM lets the program clean up, as it would for a user.
void Injection::end_program_if_due() {
  const std::optional<double> limit_s = recorder_ ? settings_->capture->duration_s : std::nullopt;
  if (!limit_s ||
      recorder_->seconds() < *limit_s + (log_.was_cut_short ? kEndingPatienceS + kExitPatienceS : 0))
    return;
  recorder_->collect_times(kExitPatienceS);
  const bool was_told = std::exchange(log_.was_cut_short, true);
  save();
  kill(getpid(), was_told ? SIGKILL : SIGTERM);
}

void Injection::finish() {
  guarded([&] {
    if (recorder_) recorder_->collect_times(kExitPatienceS);
    log_.is_complete = true;
    save();
    is_stopped_ = true;
  });
}

void Injection::save_if_due() {
  if (!recorder_ || (!recorder_->has_news() && since_saving_.seconds() < saving_interval_s_)) return;
  recorder_->collect_times();
  save();
}

/// Under `apply` alone. Saving takes as long as some programs' timed loops, so none of their threads does it.
void Injection::keep_saving() {
  for (std::vector<EntryUse> saved; !is_stopped_;) {
    std::this_thread::sleep_for(std::chrono::duration<double>(kLeastSavingIntervalS));
    std::unique_lock lock(mutex_);
    if (is_stopped_ || !applier_) return;
    applier_->count_shortcuts();
    if (std::exchange(saved, log_.entries) == log_.entries) continue;
    const ProcessLog log = log_;
    const std::scoped_lock writing(file_mutex_);
    lock.unlock();
    write_log(log);
  }
}

void Injection::write_log(const ProcessLog& log) try { save_log(log, folder_); } catch (const Error&) {
  return;  // On a full disk the last log stays, and the next may find room.
}

void Injection::save() {
  const Stopwatch watch;
  if (applier_) applier_->count_shortcuts();
  const std::scoped_lock writing(file_mutex_);
  write_log(log_);
  if (recorder_) log_.capture_s += watch.seconds();
  saving_interval_s_ = std::max(kLeastSavingIntervalS, watch.seconds() / kMostSavingShare);
  since_saving_ = {};
}

}  // namespace ubench
