#pragma once

#include <map>

#include "ubench/gpu/device.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/tune/crash_history.hpp"
#include "ubench/tune/worker.hpp"

namespace ubench {

/// The reference launch gave two results.
class ResultVaries : public InputError {
 public:
  using InputError::InputError;
};

/// The Bench for a kernel that cannot be trusted. It launches in a worker process, which it replaces after a
/// crash or a hang, and a shape that is known to fail is not launched again.
///
/// At first it times whole batches unchecked. Once any config has failed, each is verified
/// before it is timed, one launch at a time, which also tells whose a crash is.
class Supervisor : public Bench {
 public:
  /// Starts the first worker. `job` must outlive this object.
  Supervisor(RigFactory make_runner, const KernelJob& job, CacheState cache);

  const DeviceInfo& device() const { return device_; }

  /// Tells every worker of the kernel as it was planned. Comes before `load`, if at all.
  void adopt(const Kernel& planned);

  /// The first of `references` that runs within its buffers gives the right answer. Throws InputError if
  /// none does, or if it does not repeat its own answer. Comes before anything below.
  void load_configs(std::vector<Binary> binaries, std::span<const Config> references);
  /// The code of variants.
  void add(const std::vector<Binary>& binaries);

  TimedBatch time_configs(std::span<const Config> configs) override;
  /// Each sample is the mean of a run of launches, which are queued before the first starts.
  TimedBatch time_runs(std::span<const Config> configs, int launches);
  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override;
  std::vector<Metric> prepare_counters(const std::vector<std::string>& extra);

  /// Gives a verdict to each shape that has none. `progress` gets the fraction done, and may return false to
  /// leave the rest without.
  void verify_configs(std::span<const Config> configs, const std::function<bool(double)>& progress = {});
  /// Null if there is none yet.
  const OutputCheck* verdict(const Config& config) const;
  bool is_right(const Config& config) const;
  /// Nothing if it is right, or has no verdict yet.
  std::optional<Refusal> failure(const Config& config) const;

  bool verifies_before_timing() const { return verifies_first_; }
  const Config& reference_config() const { return reference_; }
  TimingMode timing_mode() const { return mode_; }
  const std::vector<BufferUse>& buffers() const { return buffers_; }
  int restarts() const { return restarts_; }
  /// Crashes that no shape could be blamed for.
  int unexplained_crashes() const { return unexplained_crashes_; }

 private:
  /// Which buffers the reference is tried with overwritten. A kernel may crash on that, and then gets fewer.
  enum class Poisoning : std::uint8_t { none, changed, all };

  Worker& worker();
  std::vector<BufferUse> study_in(Worker& ready);
  void lose_worker();
  OutputCheck try_reference(const Config& config);
  TimedBatch time_in(TimingMode mode, std::span<const Config> configs);
  void study_reference();
  void choose_timing_mode();
  void record(const Config& config, OutputCheck verdict);
  /// Returns how many shapes ran to their end.
  std::size_t verify_until_lost(std::span<const Config> configs);
  void give_up_on(std::span<const Config> configs, Code why);
  void explain_loss(const WorkerLost& loss, std::span<const Config> launched);

  RigFactory make_runner_;
  const KernelJob* job_;
  CacheState cache_;
  std::unique_ptr<Worker> worker_;
  DeviceInfo device_;
  std::optional<Kernel> planned_;
  std::vector<DeviceVariable> variables_;
  std::vector<Binary> binaries_;
  std::vector<BufferUse> buffers_;
  std::map<Config, OutputCheck> verdicts_;
  CrashHistory history_;
  Config reference_;
  double reference_s_ = 0;
  double deadline_s_;
  double study_deadline_s_ = 0;
  TimingMode mode_;
  Poisoning poisoning_ = Poisoning::all;
  bool verifies_first_;
  bool may_seek_extreme_ = true;
  int restarts_ = 0;
  int unexplained_crashes_ = 0;
};

}  // namespace ubench
