// Where the driver and CUPTI enter the library. Nothing may be thrown from here into the program.

#include <fmt/core.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/shared_library.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/inject/applier.hpp"
#include "ubench/capture/inject/recorder.hpp"
#include "ubench/capture/inject/self_test.hpp"

namespace ubench {
namespace {

/// A process that is killed, or that ends by `_exit`, leaves the log as it last saved it.
constexpr double kLeastSavingIntervalS = 0.25;
/// The largest share of the program's time that saving the log may take.
constexpr double kMostSavingShare = 0.002;
/// How long to wait at exit for kernels that are still running.
constexpr double kExitPatienceS = 1;

/// Such as "app-rank3-4711".
std::filesystem::path make_process_folder(const std::filesystem::path& parent) {
  std::string name = program_invocation_short_name;
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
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

/// All the library's state. It is never destroyed, as the program's threads may outlive `exit`.
class Injection {
 public:
  explicit Injection(const InjectionSettings& settings) : folder_(make_process_folder(settings.folder)) {
    guarded([&] {
      if (settings.capture) recorder_.emplace(*settings.capture, folder_, log_);
      if (!settings.plan.empty()) {
        Plan plan = load_plan(settings.plan);
        plan.changes_graphs = plan.changes_graphs && settings.changes_graphs;
        if (!plan.is_outdated) applier_.emplace(std::move(plan), log_);
      }
      subscribe();
    });
    save();
  }

  void on_call(const ApiCall& call) {
    const bool is_launch = std::ranges::count(kLaunchCalls, call.id) > 0;
    const bool was_refused = is_launch && call.is_exit() && Applier::was_refused(call);
    if (is_launch && call.is_exit() && !was_refused && !recorder_) return;
    // The wait for the lock is no part of the launch's time.
    if (call.has_succeeded()) Recorder::end_timing(call);
    guarded([&] {
      if (!is_launch) return follow(call);
      if (!call.is_exit()) return before_launch(call);
      if (was_refused) applier_->recover(call);
      if (recorder_) recorder_->after_launch(call);
      save_if_due();
    });
  }

  void forget(CUcontext context) {
    guarded([&] {
      devices_.erase(context);
      modules_.forget_functions();
      if (recorder_) recorder_->forget(context);
      if (applier_) applier_->forget(context);
    });
  }

  void finish() {
    guarded([&] {
      if (recorder_) recorder_->collect_times(kExitPatienceS);
      log_.is_complete = true;
      save();
      is_stopped_ = true;
    });
  }

  /// A forked child has a copy of all this, with the lock in any state.
  void stop() { is_stopped_ = true; }

 private:
  template <class Action>
  void guarded(const Action& action) {
    thread_local bool is_inside = false;  // The library's own calls come back here.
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

  void subscribe();

  void follow(const ApiCall& call) {
    modules_.follow(call);
    if (recorder_) recorder_->follow(call);
    if (applier_) applier_->follow(call);
    save_if_due();
  }

  void before_launch(const ApiCall& call) {
    const LaunchCall launch = read_launch(call);
    const std::shared_ptr<const LoadedFunction>& function = modules_.find(launch.function);
    if (!function || call.data->context == nullptr) return;
    auto device = devices_.find(call.data->context);
    if (device == devices_.end()) device = devices_.emplace(call.data->context, current_device()).first;
    if (applier_) applier_->before_launch(call, launch, function, device->second);
    // The recorder's event comes last, so that nothing else counts as the launch's time.
    recorder_ ? recorder_->before_launch(call, launch, function, device->second) : save_if_due();
  }

  void save_if_due() {
    if (!(recorder_ && recorder_->has_news()) && since_saving_.seconds() < saving_interval_s_) return;
    if (recorder_) recorder_->collect_times();
    save();
  }

  void save() {
    const Stopwatch watch;
    try {
      save_log(log_, folder_);
    } catch (const Error&) {
      // On a full disk the last log stays, and the next may find room.
    }
    saving_interval_s_ = std::max(kLeastSavingIntervalS, watch.seconds() / kMostSavingShare);
    since_saving_ = {};
  }

  std::filesystem::path folder_;
  std::mutex mutex_;
  std::atomic<bool> is_stopped_ = false;
  ProcessLog log_;
  Modules modules_;
  std::map<CUcontext, DeviceKey> devices_;
  std::optional<Recorder> recorder_;
  std::optional<Applier> applier_;
  Stopwatch since_saving_;
  double saving_interval_s_ = 0;
};

Injection* injection = nullptr;

void CUPTIAPI on_callback(void* own, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Injection& state = *static_cast<Injection*>(own);
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return state.forget(static_cast<const CUpti_ResourceData*>(data)->context);
  const ApiCall call{id, static_cast<const CUpti_CallbackData*>(data)};
  is_self_test_thread() ? on_self_test_call(call) : state.on_call(call);
}

void Injection::subscribe() {
  void* cupti =
      load_library(fmt::format("libcupti.so.{}", CUDA_VERSION / 1000), UBENCH_CUPTI_FOLDER,
                   "install the CUDA Toolkit's CUPTI package, or add its folder to LD_LIBRARY_PATH");
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto check = [](CUptiResult result) {
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
      throw Error("another tool is attached to the process; run it outside ncu, nsys and compute-sanitizer");
    if (result != CUPTI_SUCCESS)
      throw Error(fmt::format("CUPTI cannot show the driver's calls (error {})", static_cast<int>(result)));
  };
  check(library_function<decltype(cuptiSubscribe)>(cupti, "cuptiSubscribe")(&subscriber, on_callback, this));
  auto* enable = library_function<decltype(cuptiEnableCallback)>(cupti, "cuptiEnableCallback");
  check(enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
  std::vector<CUpti_CallbackId> calls = Modules::calls();
  if (recorder_) std::ranges::copy(Recorder::calls(), std::back_inserter(calls));
  if (applier_) std::ranges::copy(applier_->calls(), std::back_inserter(calls));
  // Launches come last, so that none is changed unless all else is followed.
  calls.insert(calls.end(), kLaunchCalls.begin(), kLaunchCalls.end());
  for (const CUpti_CallbackId id : calls) check(enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
}

}  // namespace
}  // namespace ubench

/// The driver calls this as it starts.
// NOLINTNEXTLINE(readability-identifier-naming): the driver names it.
extern "C" int InitializeInjection() try {
  using ubench::injection;
  const char* settings = std::getenv(ubench::kSettingsVariable);
  if (settings == nullptr || injection != nullptr) return 1;
  injection = new ubench::Injection(ubench::load_settings(settings));
  pthread_atfork(nullptr, nullptr, [] { injection->stop(); });
  std::atexit([] { injection->finish(); });
  return 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "ubench: this process runs without it: %s\n", failure.what());
  return 1;
}
