#include "ubench/tune/cuda_runner.hpp"

#include <algorithm>

#include <set>
#include "ubench/gpu/counters.hpp"
#include "ubench/gpu/cuda_bench.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/tune/guarded_buffer.hpp"
#include "ubench/tune/variable_copies.hpp"

namespace ubench {
namespace {
constexpr unsigned long long kNoDifference = ~0ULL;

/// A kernel with no bounds check overruns by up to a block along its slowest axis. A zone that wide turns
/// what would be a crash and a restart into a wrong answer.
std::size_t guard_bytes_for(const Buffer& buffer, const Extent& extent, const DeviceLimits& limits,
                            double most_bytes) {
  constexpr std::size_t kUnit = std::size_t{1} << 20;
  double overrun = 0;
  for (int axis = 0; axis < extent.rank; ++axis)
    overrun = std::max(overrun, limits.max_block[axis] / static_cast<double>(extent[axis]));
  const double bytes = std::min(overrun * static_cast<double>(buffer.bytes()), most_bytes);
  return (static_cast<std::size_t>(bytes) / kUnit + 1) * kUnit;
}

class CudaRunner : public KernelRunner {
 public:
  CudaRunner(RunnerSetup setup, Pulse& pulse) : setup_(std::move(setup)), pulse_(&pulse) {}

  DeviceInfo describe() override {
    const std::vector<DeviceInfo> devices = attached_devices();
    if (setup_.ordinal >= std::ssize(devices)) start();  // It words the error.
    return devices.at(static_cast<std::size_t>(setup_.ordinal));
  }

  void start() override {
    if (!device_) device_ = open_device(setup_.ordinal);
  }

  void adopt(const Kernel& planned) override {
    Kernel& kernel = setup_.kernel;
    kernel.extent = planned.extent;
    kernel.rule = planned.rule;
    for (std::size_t at = 0; at < kernel.symbols.size(); ++at)
      kernel.symbols[at].name = planned.symbols.at(at).name;
    for (const auto& [position, spec] : kernel.rule.arguments)
      kernel.arguments.at(position) = planned.arguments.at(position);
  }

  void watch(const std::vector<DeviceVariable>& variables) override { watched_ = variables; }
  void spare_unchanged_buffers() override { spares_unchanged_ = true; }

  void load(const std::vector<Binary>& binaries) override {
    start();
    const DeviceInfo info = device_->info();
    Kernel& kernel = setup_.kernel;
    kernel.name = binaries.front().entry;
    const std::size_t count =
        std::max(kernel.arguments.size(), memory_image(kernel.arguments, kernel.symbols).allocations.size());
    // Every check reads the zones, so they are kept to what takes an H100 some 20 µs.
    const double most_bytes = std::min(
        63.0 * (1 << 20), static_cast<double>(device_->free_bytes()) / 16 / static_cast<double>(count + 1));
    const auto guard_bytes = [&](const Buffer& buffer) {
      return guard_bytes_for(buffer, kernel.extent, info.limits, most_bytes);
    };
    loaded_.emplace_back(binaries.front().image, binaries.front().entry);
    launcher_ = std::make_unique<Launcher>(loaded_.front().handle, kernel, guard_bytes);
    set_variables(loaded_.front().library.get());
    variables_.create(watched_, loaded_.front().library.get(), launcher_->image());
    add(binaries);
    for (const Allocation& allocation : launcher_->image().allocations)
      buffers_.emplace_back(allocation, launcher_->memory(buffers_.size()), guard_bytes(allocation.buffer));
    first_variable_ = buffers_.size();
    for (const VariableCopies::Copy& copy : variables_.copies())
      buffers_.emplace_back(copy.allocation, copy.memory(), VariableCopies::kGuardBytes);
    differences_ = allocate((buffers_.size() + 1) * sizeof kNoDifference);
    flush_cache_ = cache_preparation(setup_.cache, info.l2_bytes);
    synchronize();
  }

  void add(const std::vector<Binary>& binaries) override {
    for (const Binary& binary : binaries) {
      if (loaded_.size() == binaries_.size()) loaded_.emplace_back(binary.image, binary.entry);
      binaries_.push_back(binary);
      set_variables(loaded_.back().library.get());
      variables_.add_code(loaded_.back().library.get(), binary.image);
      pulse_->beat();
    }
  }

  std::vector<BufferUse> study_config(const Config& reference, bool may_poison) override {
    reference_ = reference;
    choose_code({&reference, 1});
    reset_all();
    launch_reference();
    const auto changes = compare([](const GuardedBuffer& buffer) { return buffer.comparison(); });
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      if (changes[index] == kNoDifference) continue;
      buffers_[index].set_role(BufferRole::in_place);
      buffers_[index].keep_as_expected(setup_.tolerance);
      buffers_[index].weigh_evidence();
    }
    is_studied_ = true;
    std::vector<BufferUse> uses;
    for (GuardedBuffer& buffer : buffers_) {
      if (may_poison && !buffer.holds_pointers() && !is_ignored(buffer) && !follows_launch(buffer))
        buffer.use().role == BufferRole::in_place ? try_as_output(buffer) : try_as_repeated_output(buffer);
      BufferUse& use = uses.emplace_back(buffer.use());
      if (uses.size() > first_variable_)
        use.variable = variables_.copies()[uses.size() - 1 - first_variable_].allocation.name;
    }
    reset_all();
    synchronize();
    return uses;
  }

  OutputCheck verify_config(const Config& config) override {
    choose_code({&config, 1});
    if (may_be_spoilt_ || !is_studied_) reset_all();
    refresh_written();
    if (const cudaError_t status = try_launch_checked(config); status != cudaSuccess) {
      synchronize();
      return {Diagnostic{NoLaunch::launch_failed, launch_failure(status)}};
    }
    const auto differences = compare([&](const GuardedBuffer& buffer) { return comparison_of(buffer); });
    OutputCheck verdict;
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      if (differences[index] == kNoDifference) continue;
      if (!verdict.failure) verdict = buffers_[index].verdict(differences[index]);
      buffers_[index].reset();
    }
    return !verdict.failure && is_studied_ ? check_parts(config) : verdict;
  }

  TimedBatch time_configs(std::span<const Config> configs, TimingMode mode) override {
    if (!bench_ || mode.queues_first != mode_.queues_first) bench_ = make_bench(mode.queues_first);
    mode_ = mode;
    choose_code(configs);
    reset_for_batch(configs);
    TimedBatch batch = bench_->time_configs(configs);
    for (Sample& sample : batch.samples) sample.time_us /= mode.launches;
    return batch;
  }

  std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) override {
    return device_->prepare_counters(extra);
  }

  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override {
    choose_code(configs);
    reset_for_batch(configs);
    return collect_counters(metrics, configs.size(), [&](std::size_t index) {
      prepare_timed_launch();  // The profiler does not count a copy as a kernel.
      last_code_ = code_of(configs[index]);
      launcher_->enqueue(configs[index]);
    });
  }

 private:
  void set_variables(cudaLibrary_t library) const {
    for (const Datum& variable : launcher_->image().variables) {
      const std::span<std::byte> place = find_variable(library, variable.name);
      const Bytes contents = launcher_->placed(variable);
      if (!place.empty()) copy_bytes(place.data(), contents.data(), std::min(contents.size(), place.size()));
    }
  }

  /// Tells the launcher which binary each config needs, where there are several.
  void choose_code(std::span<const Config> configs) {
    for (const Config& config : configs) {
      if (binaries_.size() == 1 || !codes_.try_emplace(config).second) continue;
      const auto serves = [&](const Binary& binary) {
        return binary.block.value_or(config.kernel_block()) == config.kernel_block() &&
               binary.settings.variant == config.settings.variant.code() &&
               std::ranges::all_of(binary.settings.parameters, [&](const Parameter& own) {
                 return std::ranges::count(config.settings.parameters, own) > 0;
               });
      };
      const auto found = std::ranges::find_if(binaries_, serves);
      if (found == binaries_.end()) continue;
      codes_[config] = static_cast<std::size_t>(found - binaries_.begin());
      launcher_->use_for(config, loaded_[codes_[config]].handle);
    }
  }

  std::size_t code_of(const Config& config) const {
    const auto found = codes_.find(config);
    return found == codes_.end() ? 0 : found->second;
  }

  /// With the variables as their copies have them, and into those copies.
  cudaError_t try_launch_checked(const Config& config) {
    const std::size_t count = variables_.copies().size();
    for (std::size_t copy = 0; copy < count; ++copy) variables_.send(copy, code_of(config));
    const cudaError_t status = launcher_->try_enqueue(config);
    for (std::size_t copy = 0; copy < count; ++copy) variables_.fetch(copy, code_of(config));
    return status;
  }

  void launch_reference() { check(try_launch_checked(reference_), "launch the kernel"); }

  void reset_for_batch(std::span<const Config> configs) {
    reset_all();
    may_be_spoilt_ = true;
    std::set<std::size_t> codes;
    for (const Config& config : configs) codes.insert(code_of(config));
    for (const std::size_t code : codes) {
      for (std::size_t copy = 0; copy < variables_.copies().size(); ++copy) variables_.send(copy, code);
    }
  }

  /// Every other code's variables are as the batch began.
  void prepare_timed_launch() const {
    restore_in_place();
    for (std::size_t at = first_variable_; at < buffers_.size(); ++at) {
      if (buffers_[at].use().role == BufferRole::in_place) variables_.send(at - first_variable_, last_code_);
    }
  }

  bool follows_launch(const GuardedBuffer& buffer) const {
    return setup_.kernel.rule.arguments.contains(buffer.use().position);
  }

  OutputCheck check_parts(const Config& config) const {
    const Kernel& kernel = setup_.kernel;
    const auto count = [&](const Config& some, std::size_t index) {
      return memory_image(arguments_at(kernel, some), kernel.symbols).allocations.at(index).buffer.count;
    };
    OutputCheck worst;
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      const GuardedBuffer& buffer = buffers_[index];
      if (!follows_launch(buffer) || is_ignored(buffer) || buffer.use().role == BufferRole::input) continue;
      OutputCheck own = buffer.check_parts(count(config, index), count(reference_, index));
      if (own.failure && (!worst.failure || worst.has_same_extreme)) worst = std::move(own);
    }
    return worst;
  }

  bool is_ignored(const GuardedBuffer& buffer) const {
    return std::ranges::count(setup_.ignored_outputs, static_cast<int>(buffer.use().position) + 1) > 0;
  }

  BufferComparison comparison_of(const GuardedBuffer& buffer) const {
    const bool has_parts = follows_launch(buffer) && buffer.use().role != BufferRole::input;
    return is_studied_ && !is_ignored(buffer) && !has_parts ? buffer.comparison() : buffer.guards_alone();
  }

  void reset_all() {
    for (const GuardedBuffer& buffer : buffers_) buffer.reset();
    may_be_spoilt_ = false;
  }

  void restore_in_place() const {
    for (const GuardedBuffer& buffer : buffers_) {
      if (buffer.use().role == BufferRole::in_place) buffer.restore();
    }
  }

  void refresh_written() const {
    restore_in_place();
    for (const GuardedBuffer& buffer : buffers_) {
      if (buffer.use().role == BufferRole::output) buffer.poison();
    }
  }

  /// Waits for the GPU. Returns each buffer's first difference.
  std::vector<unsigned long long> compare(const std::function<BufferComparison(const GuardedBuffer&)>& with) {
    std::vector<unsigned long long> found(buffers_.size() + 1);
    const std::size_t bytes = found.size() * sizeof kNoDifference;
    check(cudaMemsetAsync(differences_.get(), 0xff, bytes, nullptr), "compare buffers");
    for (std::size_t index = 0; index < buffers_.size(); ++index)
      enqueue_comparison(with(buffers_[index]), as<unsigned long long>(differences_) + index);
    copy_bytes(found.data(), differences_.get(), bytes);
    pulse_->beat();
    return found;
  }

  /// Whether the reference's result is the same with this buffer poisoned first. It stays an output if so.
  bool survives_poison(GuardedBuffer& tried, const BufferComparison& wanted) {
    const BufferRole role = tried.use().role;
    tried.set_role(BufferRole::output);
    reset_all();
    refresh_written();
    launch_reference();
    const auto differences = compare(
        [&](const GuardedBuffer& buffer) { return &buffer == &tried ? wanted : comparison_of(buffer); });
    const bool is_same = std::ranges::count(differences, kNoDifference) == std::ssize(differences);
    is_same ? tried.keep_as_expected(setup_.tolerance) : tried.set_role(role);
    return is_same;
  }

  /// A buffer is only written if poisoning it changes no result.
  void try_as_output(GuardedBuffer& tried) { survives_poison(tried, tried.comparison_after_poisoning()); }

  /// A repeated launch finds its result in place, so any code would match it. Only what the kernel stores to
  /// is poisoned, as it may read the rest.
  void try_as_repeated_output(GuardedBuffer& tried) {
    if (spares_unchanged_) return;
    reset_all();
    enqueue_marks(tried.store_search());
    launch_reference();
    unsigned long long found = kNoDifference;
    copy_bytes(differences_.get(), &found, sizeof found);
    enqueue_poison_where_stored(tried.store_search(), as<unsigned long long>(differences_));
    copy_bytes(&found, differences_.get(), sizeof found);
    pulse_->beat();
    if (found == kNoDifference) return;
    tried.keep_as_poisoned();
    survives_poison(tried, tried.comparison()) ? tried.weigh_evidence() : tried.forget_poisoned();
  }

  std::unique_ptr<CudaBench> make_bench(bool queues_first) {
    const bool restores = std::ranges::any_of(
        buffers_, [](const auto& buffer) { return buffer.use().role == BufferRole::in_place; });
    const std::function<void()> prepare = [this, queues_first] {
      prepare_timed_launch();
      if (flush_cache_) flush_cache_();
      // The host takes a few microseconds to queue a launch or an event.
      if (queues_first) enqueue_pause(40 + 6 * mode_.launches);
    };
    const auto try_enqueue = [this](const Config& config) {
      pulse_->beat();
      last_code_ = code_of(config);
      cudaError_t status = cudaSuccess;
      for (int done = 0; done < mode_.launches && status == cudaSuccess; ++done)
        status = launcher_->try_enqueue(config, done % 2 == 1);
      return status;
    };
    return std::make_unique<CudaBench>(
        try_enqueue, restores || flush_cache_ || queues_first ? prepare : nullptr,
        [this](std::size_t index) { pulse_->beat(static_cast<std::int64_t>(index)); });
  }

  RunnerSetup setup_;
  Pulse* pulse_;
  std::unique_ptr<Device> device_;
  std::vector<Binary> binaries_;
  std::vector<LoadedKernel> loaded_;     ///< By binary.
  std::map<Config, std::size_t> codes_;  ///< Which binary each needs, where there are several.
  std::size_t last_code_ = 0;
  Config reference_;
  std::unique_ptr<Launcher> launcher_;
  std::vector<DeviceVariable> watched_;
  VariableCopies variables_;
  std::vector<GuardedBuffer> buffers_;  ///< The allocations, and then the copies of the variables.
  std::size_t first_variable_ = 0;
  DeviceMemory differences_;
  std::function<void()> flush_cache_;
  std::unique_ptr<CudaBench> bench_;
  TimingMode mode_;
  bool spares_unchanged_ = false;
  bool is_studied_ = false;
  bool may_be_spoilt_ = false;  ///< Launches that were not checked may have written anywhere.
};

}  // namespace

std::unique_ptr<KernelRunner> RunnerSetup::operator()(Pulse& pulse) const {
  return std::make_unique<CudaRunner>(*this, pulse);
}

}  // namespace ubench
