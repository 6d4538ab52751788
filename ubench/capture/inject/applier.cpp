#include "ubench/capture/inject/applier.hpp"

#include <utility>

#include "ubench/base/error.hpp"
#include "ubench/capture/inject/self_test.hpp"

namespace ubench {
namespace {

/// Loading the test's code may wait for kernels that ubench did not see, and that are waiting for this
/// thread.
constexpr std::chrono::seconds kSelfTestPatience{2};

/// The calls that set a function's attributes, or whose answer depends on them.
constexpr std::array<CUpti_CallbackId, 7> kAttributeCalls{
    CUPTI_DRIVER_TRACE_CBID_cuFuncSetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuOccupancyMaxActiveBlocksPerMultiprocessor,
    CUPTI_DRIVER_TRACE_CBID_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
    CUPTI_DRIVER_TRACE_CBID_cuOccupancyMaxPotentialBlockSize,
    CUPTI_DRIVER_TRACE_CBID_cuOccupancyMaxPotentialBlockSizeWithFlags,
    CUPTI_DRIVER_TRACE_CBID_cuOccupancyAvailableDynamicSMemPerBlock};

struct ChangedLaunch {
  std::size_t entry = 0;
  LaunchCall asked;
};

thread_local std::optional<ChangedLaunch> changed_launch;

/// The program as it makes one launch.
class RunningState : public ProgramState {
 public:
  RunningState(const Allocations& allocations, Constants& constants, CUcontext context,
               const LoadedFunction& function, CUstream stream)
      : allocations_(&allocations),
        constants_(&constants),
        context_(context),
        function_(&function),
        stream_(stream) {}

  std::optional<AddressRange> variable_place(const std::string& symbol) override {
    return constants_->place(context_, *function_, symbol);
  }
  std::span<const std::byte> constant(const std::string& symbol) override {
    return constants_->contents(context_, *function_, symbol, stream_);
  }
  std::optional<AddressRange> allocation_of(std::uint64_t pointer) override {
    const std::optional<ProgramAllocation> found = allocations_->around(pointer);
    return found ? std::optional(AddressRange{found->address, found->end()}) : std::nullopt;
  }
  bool is_readable(AddressRange range) override {
    const std::optional<ProgramAllocation> found = allocations_->find_or_ask(range.first);
    return found && found->kind != ProgramAllocation::Kind::graph && range.end <= found->end();
  }
  bool has_aliases() override { return allocations_->has_aliases(); }

 private:
  const Allocations* allocations_;
  Constants* constants_;
  CUcontext context_;
  const LoadedFunction* function_;
  CUstream stream_;
};

void allow_shared_memory(CUfunction function, int bytes) {
  constexpr CUfunction_attribute kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (bytes > function_attribute(function, kLimit))
    check_driver(UBENCH_DRIVER(cuFuncSetAttribute)(function, kLimit, bytes),
                 "allow the kernel its shared memory");
}

void set_carveout_of(CUfunction function, int percent) {
  check_driver(UBENCH_DRIVER(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                                 percent),
               "set the kernel's carve-out");
}

CUfunction load_rewritten(const PlanEntry& entry) {
  constexpr std::string_view kAction = "load the plan's code";
  const OutsideStreamCapture outside;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  check_driver(UBENCH_DRIVER(cuModuleLoadData)(&module, entry.cubin.c_str()), kAction);
  check_driver(UBENCH_DRIVER(cuModuleGetFunction)(&function, module, entry.key.entry.c_str()), kAction);
  allow_shared_memory(function, entry.launch.shared_bytes);
  if (entry.carveout_percent) set_carveout_of(function, *entry.carveout_percent);
  return function;
}

}  // namespace

Applier::Applier(Plan plan, ProcessLog& log) : plan_(std::move(plan)), log_(&log) {
  log.entries.resize(plan_.entries.size());
}

std::vector<CUpti_CallbackId> Applier::calls() const {
  bool needs_memory = false;
  bool needs_constants = false;
  for (const PlanEntry& entry : plan_.entries) {
    for (const Assumption& condition : entry.conditions) {
      needs_memory = needs_memory || !is_about_parameters(condition);
      for (const ArgumentField& field : fields_of(condition))
        needs_constants = needs_constants || (!field.variable.empty() && field.bytes > 0);
    }
  }
  std::vector<CUpti_CallbackId> all(kAttributeCalls.begin(), kAttributeCalls.end());
  if (needs_memory) std::ranges::copy(Allocations::calls(), std::back_inserter(all));
  if (needs_constants) std::ranges::copy(Constants::calls(), std::back_inserter(all));
  if (plan_.changes_graphs) std::ranges::copy(ChangedNodes::calls(), std::back_inserter(all));
  return all;
}

void Applier::follow(const ApiCall& call) {
  allocations_.follow(call);
  constants_.follow(call, allocations_);
  changed_nodes_.follow(call);
  if (std::ranges::count(kAttributeCalls, call.id) == 0) return;
  CUcontext context = call.data->context;
  if (call.id == CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute && call.has_succeeded())
    repeat_attribute(context, call.parameters<cuKernelSetAttribute_params>());
  for (auto& [key, binding] : bindings_) {
    // A program that sizes its grid by the occupancy must get the one that it would alone.
    if (key.first == context) use_carveout(binding, std::nullopt);
    binding.prepared.clear();  // The program may lower a limit that `prepare` raised.
  }
}

/// What was set on a function overrides what the program later sets on its kernel.
void Applier::repeat_attribute(CUcontext context, const cuKernelSetAttribute_params& set) {
  for (const auto& [key, binding] : bindings_) {
    if (key.first == context && binding.has_set_attributes &&
        binding.function->handle == reinterpret_cast<CUfunction>(set.kernel))
      UBENCH_DRIVER(cuFuncSetAttribute)(binding.function->in_context(), set.attrib, set.val);
  }
}

void Applier::forget(CUcontext context) {
  started_.erase(context);
  constants_.forget(context);
  std::erase_if(bindings_, [&](const auto& entry) { return entry.first.first == context; });
  std::erase_if(rewritten_, [&](const auto& entry) { return entry.first.first == context; });
}

Applier::Binding& Applier::binding_for(CUcontext context,
                                       const std::shared_ptr<const LoadedFunction>& function,
                                       const DeviceKey& device) {
  const auto [known, is_new] = bindings_.try_emplace({context, function.get()});
  Binding& binding = known->second;
  if (is_new) binding.function = function;
  for (std::size_t number = 0; is_new && number < plan_.entries.size(); ++number) {
    const PlanEntry& entry = plan_.entries[number];
    if (entry.key.entry != function->entry) continue;
    const bool is_same_code = function->image && function->image->hash() == entry.key.code_hash &&
                              fit(entry.conditions, function->parameter_sizes);
    if (is_same_code && entry.key.device == device) {
      binding.entries.push_back(number);
    } else {
      log_->entries[number].mismatch = is_same_code ? EntryUse::Mismatch::device : EntryUse::Mismatch::code;
    }
  }
  return binding;
}

EntryUse Applier::check(const PlanEntry& entry, const LaunchCall& launch, std::span<void* const> parameters,
                        ProgramState& state) const {
  using enum EntryUse::Mismatch;
  if (launch.obstacle()) return {.mismatch = attributes};
  if (!plan_.changes_graphs && graph_being_captured(launch.stream) != nullptr) return {.mismatch = graph};
  const std::optional<UnmetCondition> unmet = first_unmet(entry.conditions, parameters.data(), state);
  if (!unmet) return {};
  return {.mismatch = unmet->lacks_constant ? constant : arguments, .condition = unmet->number};
}

std::optional<std::size_t> Applier::match(CUcontext context, const Binding& binding, const LaunchCall& launch,
                                          std::span<void* const> parameters) {
  RunningState state(allocations_, constants_, context, *binding.function, launch.stream);
  std::size_t nearest = binding.entries.front();
  EntryUse miss{.mismatch = EntryUse::Mismatch::shape};
  for (const std::size_t number : binding.entries) {
    const PlanEntry& entry = plan_.entries[number];
    if (entry.key.shape != launch.shape || !log_->entries[number].failure.empty()) continue;
    miss = check(entry, launch, parameters, state);
    if (miss.mismatch == EntryUse::Mismatch::none) return number;
    nearest = number;
  }
  miss.unmatched = 1;
  log_->entries[nearest].add(miss);
  return std::nullopt;
}

/// Loading code waits for the context's kernels, and those may wait for this thread. So all code is loaded
/// before the first launch.
void Applier::start(CUcontext context, const DeviceKey& device) {
  bool has_entries = false;
  for (std::size_t number = 0; number < plan_.entries.size(); ++number) {
    const PlanEntry& entry = plan_.entries[number];
    if (entry.key.device != device) continue;
    has_entries = true;
    try {
      if (!entry.cubin.empty()) rewritten_[{context, number}] = load_rewritten(entry);
    } catch (const Error& failure) {
      log_->entries[number].failure = failure.what();
    }
  }
  if (has_entries) can_change_launches(context);
}

bool Applier::can_change_launches(CUcontext context) {
  if (has_passed_) return *has_passed_;
  const bool is_first = !self_test_.valid();
  if (is_first) self_test_ = start_self_test(context);
  const bool has_ended =
      self_test_.wait_for(is_first ? kSelfTestPatience : std::chrono::seconds()) == std::future_status::ready;
  const std::string cause = has_ended ? self_test_.get() : "the test did not end";
  log_->failure = cause.empty() ? "" : "launches cannot be changed here, so none was: " + cause;
  if (has_ended) has_passed_ = cause.empty();
  return cause.empty();
}

CUfunction Applier::prepare(CUcontext context, const Binding& binding, std::size_t number) {
  const OutsideStreamCapture outside;
  const PlanEntry& entry = plan_.entries[number];
  if (entry.cubin.empty()) {
    allow_shared_memory(binding.function->in_context(), entry.launch.shared_bytes);
    return binding.function->handle;
  }
  CUfunction function = rewritten_.at({context, number});
  // The driver reads as many parameters as the code has.
  const std::size_t count = binding.function->parameter_sizes.size() + entry.extra_arguments.size();
  if (std::size_t offset = 0, size = 0;
      UBENCH_DRIVER(cuFuncGetParamInfo)(function, count, &offset, &size) == CUDA_SUCCESS)
    throw Error("the plan's code takes more arguments than the plan gives");
  return function;
}

/// The carve-out belongs to the function, so the program's comes back for its other launches.
void Applier::use_carveout(Binding& binding, std::optional<int> percent) {
  if (percent == binding.set_carveout) return;
  const LoadedFunction& function = *binding.function;
  if (!binding.set_carveout)
    binding.own_carveout = function.attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  set_carveout_of(function.in_context(), percent.value_or(binding.own_carveout));
  binding.set_carveout = percent;
}

void Applier::before_launch(const ApiCall& call, const LaunchCall& launch,
                            const std::shared_ptr<const LoadedFunction>& function, const DeviceKey& device) {
  thread_local std::vector<void*> parameters;
  CUcontext context = call.data->context;
  if (started_.insert(context).second) start(context, device);
  Binding& binding = binding_for(context, function, device);
  if (binding.entries.empty() && !constants_.is_watching()) return;
  if (!launch.find_parameters(function->parameter_offsets, parameters)) return;  // The driver will refuse it.
  if (!binding.entries.empty()) change(call, launch, binding, parameters);
  if (constants_.is_watching()) constants_.follow_launch(*function, parameters);
}

void Applier::change(const ApiCall& call, const LaunchCall& launch, Binding& binding,
                     std::vector<void*>& parameters) {
  CUcontext context = call.data->context;
  const std::optional<std::size_t> number = match(context, binding, launch, parameters);
  if (!number || !can_change_launches(context)) return use_carveout(binding, std::nullopt);
  PlanEntry& entry = plan_.entries[*number];
  LaunchCall changed = launch;
  try {
    if (!binding.prepared.contains(*number)) binding.prepared[*number] = prepare(context, binding, *number);
    binding.has_set_attributes = binding.has_set_attributes || entry.cubin.empty();
    use_carveout(binding, entry.cubin.empty() ? entry.carveout_percent : std::nullopt);
    if (plan_.changes_graphs && graph_being_captured(launch.stream) != nullptr)
      changed_nodes_.add(*binding.function, launch.shape, binding.prepared[*number], entry.launch,
                         parameters);
  } catch (const Error& failure) {
    log_->entries[*number].failure = failure.what();
    return;
  }
  for (std::uint32_t& word : entry.extra_arguments) parameters.push_back(&word);
  changed.function = binding.prepared[*number];
  changed.shape = entry.launch;
  changed.parameters = parameters.data();
  changed.extra = nullptr;
  write_launch(call, changed);
  changed_launch = {*number, launch};
  ++log_->entries[*number].changed;
}

bool Applier::was_refused(const ApiCall& call) {
  if (call.has_succeeded()) changed_launch.reset();
  return changed_launch.has_value();
}

void Applier::recover(const ApiCall& call) {
  const ChangedLaunch refused = *std::exchange(changed_launch, std::nullopt);
  EntryUse& use = log_->entries[refused.entry];
  --use.changed;
  const CUresult refusal = std::exchange(call.result(), refused.asked.launch());
  // If the program's own launch fails too, the cause is not the change.
  if (call.has_succeeded()) use.failure = "the driver refused the launch: " + driver_error_text(refusal);
}

}  // namespace ubench
