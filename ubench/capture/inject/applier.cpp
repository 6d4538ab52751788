#include "ubench/capture/inject/applier.hpp"

#include <cmath>
#include <thread>
#include <utility>

#include "ubench/base/error.hpp"
#include "ubench/capture/inject/images.hpp"
#include "ubench/capture/inject/per_thread.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostKnownSizes = 4096;
/// How long the host may wait for the times of a trial, once.
constexpr double kTrialPatienceS = 0.05;

/// The program as it makes one launch. A graph's has no stream, and finds whatever a variable holds by then.
class RunningState : public ProgramState {
 public:
  RunningState(const Allocations& allocations, Constants& constants, ContextId context,
               const LoadedFunction& function, std::optional<CUstream> stream)
      : allocations_(&allocations),
        constants_(&constants),
        context_(context),
        function_(&function),
        stream_(stream) {}

  std::optional<AddressRange> variable_place(const std::string& symbol) override {
    return constants_->place(context_, *function_, symbol);
  }
  std::span<const std::byte> constant(const std::string& symbol) override {
    return stream_ ? constants_->contents(context_, *function_, symbol, *stream_)
                   : std::span<const std::byte>();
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
  ContextId context_;
  const LoadedFunction* function_;
  std::optional<CUstream> stream_;
};

/// Grids of one class differ by less than half, and the tuned one is in the middle of class 0.
int size_class(const Grid& grid, const Grid& tuned) {
  return static_cast<int>(
      std::lround(2 * std::log2(static_cast<double>(grid.blocks()) / static_cast<double>(tuned.blocks()))));
}

/// What is set on a function would override what the program later sets on its kernel, so that gets it.
void allow_shared_memory(CUfunction code, const LoadedFunction& own, int bytes) {
  constexpr CUfunction_attribute kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const bool is_kernel = code == own.handle && own.module == nullptr;
  if (bytes <= function_attribute(is_kernel ? own.in_context() : code, kLimit)) return;
  CUdevice device = 0;
  UBENCH_DRIVER(cuCtxGetDevice)(&device);
  check_driver(
      is_kernel ? UBENCH_DRIVER(cuKernelSetAttribute)(kLimit, bytes, reinterpret_cast<CUkernel>(code), device)
                : UBENCH_DRIVER(cuFuncSetAttribute)(code, kLimit, bytes),
      "allow the kernel its shared memory");
}

/// A library serves every GPU, and a cubin only one kind.
bool all_devices_have(int capability) {
  int count = 0;
  UBENCH_DRIVER(cuDeviceGetCount)(&count);
  for (CUdevice device = 0; device < count; ++device) {
    if (capability_of(device) != capability) return false;
  }
  return count > 0;
}

bool has_own_code(const PlanEntry& entry) { return !entry.cubin.empty() || !entry.symbol.empty(); }

/// With the values that it is specialised to.
Conditions all_conditions(const PlanEntry& entry) {
  Conditions all = entry.variant.specialised ? conditions_of(*entry.variant.specialised) : Conditions{};
  all.insert(all.end(), entry.conditions.begin(), entry.conditions.end());
  return all;
}

void prepare(CUfunction code, const LoadedFunction& function, const PlanEntry& entry) {
  if (!has_own_code(entry)) return;
  // The driver reads as many parameters as the code has.
  const std::size_t count = function.parameter_sizes.size() + entry.extra_arguments.size();
  if (std::size_t offset = 0, size = 0;
      UBENCH_DRIVER(cuFuncGetParamInfo)(code, count, &offset, &size) == CUDA_SUCCESS)
    throw Error("the plan's code takes more arguments than the plan gives");
  if (entry.carveout_percent)
    check_driver(UBENCH_DRIVER(cuFuncSetAttribute)(code, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                                   *entry.carveout_percent),
                 "set the kernel's carve-out");
}

/// A node cannot be timed, nor given a carve-out or a dependency, without the program seeing it.
bool suits_a_node(const PlanEntry& entry, bool is_timed) {
  return is_timed && !entry.only_overlaps() && (!entry.carveout_percent || has_own_code(entry));
}

}  // namespace

Applier::Applier(const Plan& plan, const std::filesystem::path& size_cache, ProcessLog& log, Modules& modules,
                 Allocations& allocations)
    : plan_(&plan),
      log_(&log),
      modules_(&modules),
      allocations_(&allocations),
      code_(plan, log, size_cache, patience_),
      shortcut_counts_(plan.entries.size()),
      watches_constants_(follows(plan, Api::upload)) {
  log.entries.resize(plan.entries.size());
}

bool Applier::follows(const Plan& plan, Api api) {
  const auto needs_it = [api](const Assumption& condition) {
    const auto is_constant = [](const ArgumentField& field) {
      return !field.variable.empty() && field.bytes > 0;
    };
    return (Allocations::follows(api) && !is_about_parameters(condition)) ||
           (Constants::follows(api) && std::ranges::any_of(fields_of(condition), is_constant));
  };
  return is_among(api, Api::instantiate, Api::set_node) || api == Api::launch_graph || api == Api::allocate ||
         std::ranges::any_of(plan.entries, [&](const PlanEntry& entry) {
           return std::ranges::any_of(all_conditions(entry), needs_it);
         });
}

/// The program's graph stays as it was made. Only the executable graph changes, which no program can read,
/// and each update of which states a node's whole launch.
void Applier::follow(const ApiCall& call, const Context& context) {
  constants_.follow(call, *allocations_);
  if (is_among(call.api, Api::end_context, Api::unload) || is_among(call.api, Api::map, Api::free))
    shortcuts_.forget_all();
  if (call.api == Api::allocate && call.has_succeeded()) start(context);
  if (call.api == Api::end_context && !call.is_exit()) {
    timer_.collect();
    timer_.forget_events();
  }
  // Their addresses may be given out again.
  if (call.api == Api::destroy_source && !call.is_exit())
    std::erase_if(sources_, [&](const auto& entry) { return entry.second == call.argument<CUgraph>(0); });
  if (call.api == Api::unload)
    std::erase_if(replaced_,
                  [&](const LoadedFunction& one) { return one.owner() == call.argument<void*>(0); });
  if (call.api == Api::end_context)
    std::erase_if(replaced_, [](const LoadedFunction& one) { return one.module != nullptr; });
  if (const std::optional<KernelNode> edit = read_node_edit(call))
    change_node(call.argument<CUgraphExec>(0), *edit, context, true);
  const std::optional<GraphUpload> upload = read_upload(call);
  if (!upload) return;
  CUgraph& source = sources_[upload->executable];
  if (call.api != Api::update_graph)
    source = (upload->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0 ? upload->graph : nullptr;
  // The driver knows only the nodes of the graph that it was first given.
  for (const KernelNode& node : kernel_nodes(upload->graph, *allocations_))
    change_node(upload->executable, node, context, source == upload->graph);
}

const std::string* Applier::replacement(const ApiCall& call) const {
  const bool names_image = call.api == Api::load_library || call.api == Api::load_module ||
                           call.api == Api::load_module_with_options;
  if (!names_image || plan_->modules.empty() || call.words[1] == 0) return nullptr;
  const std::string_view image = whole_image(call.argument<const void*>(1));
  for (const PlanModule& module : plan_->modules) {
    if (module.image_bytes == std::ssize(image) && has_code_hash(image, module.code_hash) &&
        all_devices_have(module.capability))
      return &module.cubin;
  }
  return nullptr;
}

void Applier::add_replaced(const ApiCall& call, const Context& context) {
  LoadedFunction& owner = replaced_.emplace_back();
  if (call.api == Api::load_library) {
    owner.library = *call.argument<CUlibrary*>(0);
  } else {
    owner.module = *call.argument<CUmodule*>(0);
  }
  if (started_.contains(context.id)) load_variants(owner);
}

void Applier::load_variants(const LoadedFunction& owner) const {
  const OutsideStreamCapture outside;
  for (const PlanEntry& entry : plan_->entries) {
    try {
      if (!entry.symbol.empty()) owner.sibling(entry.symbol);
    } catch (const Error&) {
      continue;  // It is in another module.
    }
  }
}

Applier::Binding& Applier::binding_for(const std::shared_ptr<const LoadedFunction>& function,
                                       const Context& context) {
  const auto [known, is_new] = bindings_.try_emplace({context.id, function.get()});
  Binding& binding = known->second;
  if (!is_new) return binding;
  start(context);
  binding.function = function;
  for (std::size_t number = 0; number < plan_->entries.size(); ++number) {
    const PlanEntry& entry = plan_->entries[number];
    if (entry.key.entry != function->entry) continue;
    const bool is_same_code = function->image && function->image->has_hash(entry.key.code_hash) &&
                              fit(all_conditions(entry), function->parameter_sizes);
    if (is_same_code && entry.key.device == context.device) {
      std::set<ArgumentField>& fields = binding.uses.emplace_back(Use{number}).fields;
      for (const Assumption& condition : all_conditions(entry))
        std::ranges::copy(fields_of(condition), std::inserter(fields, fields.end()));
    } else {
      log_->entries[number].add(
          {.mismatch = is_same_code ? EntryUse::Mismatch::device : EntryUse::Mismatch::code});
    }
  }
  return binding;
}

Applier::Size& Applier::size_for(Use& use, const LaunchShape& shape) {
  if (const auto known = use.sizes.find(shape); known != use.sizes.end()) return known->second;
  if (use.sizes.size() == kMostKnownSizes) use.sizes.clear();
  const PlanEntry& entry = plan_->entries[use.entry];
  Size size{changed_shape(entry, shape)};
  if (size.change) {
    const int which = size_class(shape.grid, entry.key.shape.grid);
    size.trial = &trials_[{use.entry, which}];
    size.is_as_tuned = which == 0 || entry.only_overlaps();
    if (size.is_as_tuned && !entry.needs_trial) size.trial->decide(true);
  }
  return use.sizes[shape] = std::move(size);
}

std::optional<CUfunction> Applier::code_for(const Use& use, const Size& size, const Context& context,
                                            std::span<void* const> parameters, ProgramState& state,
                                            const LaunchCall* launch, bool& is_settled) {
  const PlanEntry& entry = plan_->entries[use.entry];
  const std::optional<Specialisation>& tuned = entry.variant.specialised;
  const auto sizes =
      tuned ? specialised_to(*tuned, size.change->kernel_grid, parameters.data(), state) : std::nullopt;
  CUfunction code = entry.cubin.empty() ? nullptr : code_.find(context.id, use.entry, sizes);
  if (code != nullptr || (entry.cubin.empty() && sizes == tuned)) return code;
  if (sizes && launch != nullptr && code_.miss(context.id, use.entry, *sizes, launch->stream))
    is_settled = false;
  return std::nullopt;
}

Applier::Match Applier::match(Binding& binding, const LaunchCall& launch, bool is_in_graph,
                              const Context& context, std::span<void* const> parameters) {
  using enum EntryUse::Mismatch;
  RunningState state(*allocations_, constants_, context.id, *binding.function,
                     is_in_graph ? std::nullopt : std::optional(launch.stream));
  std::size_t nearest = binding.uses.front().entry;
  EntryUse nearest_miss{.mismatch = shape};
  bool is_settled = true;
  for (Use& use : binding.uses) {
    const Size& size = size_for(use, launch.shape);
    if (!size.change || !log_->entries[use.entry].failure.empty()) continue;
    const PlanEntry& entry = plan_->entries[use.entry];
    EntryUse miss;
    if (is_in_graph && !suits_a_node(entry, size.is_as_tuned || size.trial->outcome().has_value())) {
      miss = {.mismatch = graph};
    } else if (launch.obstacle() || (entry.variant.overlaps && launch.names_dependency())) {
      miss = {.mismatch = attributes};
      is_settled = false;
    } else if (size.trial->outcome() == false) {
      miss = {.mismatch = slower};
    } else if (const auto unmet = first_unmet(size.change->conditions, parameters.data(), state)) {
      miss = {.mismatch = unmet->lacks_constant ? constant : arguments, .condition = unmet->number};
    } else if (const auto code = code_for(use, size, context, parameters, state,
                                          is_in_graph ? nullptr : &launch, is_settled)) {
      return {&use, &size, *code, is_settled};
    } else {
      miss = {.mismatch = values};
    }
    log_->entries[use.entry].add(miss);
    if (nearest_miss.mismatch == shape) std::tie(nearest, nearest_miss) = std::tie(use.entry, miss);
  }
  nearest_miss.unmatched = 1;
  log_->entries[nearest].add(nearest_miss);
  return {};
}

/// At the first allocation if there is one, since programs seldom time that.
void Applier::start(const Context& context) {
  if (context.id == 0 || !started_.insert(context.id).second) return;
  const OutsideStreamCapture outside;
  for (const LoadedFunction& owner : replaced_) load_variants(owner);
  code_.load(context);
  Shortcuts::prepare();
  if (!std::ranges::all_of(plan_->entries, &PlanEntry::only_overlaps))
    timer_.reserve(context.id, Trial::kTimedLaunches);
}

std::optional<LaunchCall> Applier::changed(const Match& found, const Binding& binding,
                                           const LaunchCall& launch, std::vector<void*>& parameters) try {
  auto& words = per_thread<Applier, std::vector<std::uint32_t>>();
  Use& use = *found.use;
  const LoadedFunction& function = *binding.function;
  const PlanEntry& entry = plan_->entries[use.entry];
  const ChangedShape& change = found.size->change.value();
  if (!entry.symbol.empty() && use.sibling == nullptr) {
    const OutsideStreamCapture outside;
    use.sibling = function.sibling(entry.symbol);
  }
  CUfunction code = !has_own_code(entry)  ? function.handle
                    : entry.cubin.empty() ? use.sibling
                                          : found.cubin_code;
  if (const auto [allowed, is_new] = use.allowed_shared_bytes.try_emplace(code);
      is_new || change.shape.shared_bytes > allowed->second) {
    const OutsideStreamCapture outside;
    prepare(code, function, entry);
    allow_shared_memory(code, function, allowed->second = change.shape.shared_bytes);
  }
  words = change.extra_arguments;
  if (entry.variant.alternates) words.back() = direction_word(launch.follows_forward);
  for (std::uint32_t& word : words) parameters.push_back(&word);
  ++log_->entries[use.entry].changed;
  return LaunchCall{.function = code,
                    .shape = change.shape,
                    .stream = launch.stream,
                    .parameters = parameters.data(),
                    .config = launch.config,
                    .carveout_percent = has_own_code(entry) ? std::nullopt : entry.carveout_percent,
                    .overlaps = entry.variant.overlaps,
                    .is_backward = entry.variant.alternates && launch.follows_forward};
} catch (const Error& failure) {
  log_->entries[found.use->entry].failure = failure.what();
  return std::nullopt;
}

void Applier::await(Trial& trial, bool is_likely_faster) {
  const OutsideStreamCapture outside;
  timer_.collect();
  if (is_likely_faster || !trial.is_overdue()) return;
  patience_.spend(kTrialPatienceS, [&](double seconds) {
    for (const Stopwatch watch; !trial.outcome() && watch.seconds() < seconds; timer_.collect())
      std::this_thread::yield();
  });
}

Applier::Decision Applier::before_launch(const LaunchCall& launch,
                                         const std::shared_ptr<const LoadedFunction>& function,
                                         const Context& context) {
  Binding& binding = binding_for(function, context);
  if (binding.uses.empty() && !watches_constants_) {
    // The same handle may have an entry on another GPU.
    if (std::ranges::count(plan_->entries, function->entry,
                           [](const PlanEntry& entry) -> const std::string& { return entry.key.entry; }) == 0)
      shortcuts_.add({launch.function});
    return {};
  }
  auto& parameters = per_thread<Applier, std::vector<void*>>();
  if (!launch.find_parameters(function->parameter_offsets, parameters))
    return {};  // The driver will refuse it.
  const bool may_change = !binding.uses.empty() && graph_being_captured(launch.stream) == nullptr;
  const Match found = may_change ? match(binding, launch, false, context, parameters) : Match{};
  if (constants_.is_watching()) constants_.follow_launch(*function, parameters);
  if (found.use == nullptr) return {};
  Trial& trial = *found.size->trial;
  if (!trial.outcome()) await(trial, found.size->is_as_tuned);
  const Trial::Turn turn =
      trial.next(found.size->is_as_tuned || plan_->entries[found.use->entry].gain >= kSureGain);
  Decision decision{turn.is_changed ? changed(found, binding, launch, parameters) : std::nullopt,
                    found.use->entry};
  log_->entries[decision.entry].compared += turn.is_changed ? 0 : 1;
  if (decision.changed && trial.outcome()) add_shortcut(binding, found, launch, *decision.changed, context);
  if (turn.is_timed)
    decision.credit = [&trial, turn, blocks = static_cast<double>(launch.shape.grid.blocks())](
                          double time_us) { trial.add_time(turn.is_changed, time_us / blocks); };
  return decision;
}

/// It depends on all that decided for this entry, and against those before it.
void Applier::add_shortcut(const Binding& binding, const Match& found, const LaunchCall& asked,
                           const LaunchCall& changed, const Context& context) {
  if (watches_constants_ || !found.is_settled || changed.carveout_percent) return;
  const PlanEntry& entry = plan_->entries[found.use->entry];
  Shortcut shortcut{.function = asked.function,
                    .code = changed.function,
                    .context = context.id,
                    .asked = asked.shape,
                    .changed = changed.shape,
                    .parameters = binding.function->parameter_sizes.size(),
                    .extra_arguments = found.size->change.value().extra_arguments,
                    .suits_any_grid = found.use == binding.uses.data() && entry.only_overlaps() &&
                                      entry.rule && !entry.rule->largest_extent,
                    .alternates = entry.variant.alternates,
                    .overlaps = entry.variant.overlaps,
                    .count = &shortcut_counts_[found.use->entry]};
  for (const Use& use : std::span(binding.uses.data(), found.use + 1)) {
    for (const ArgumentField& field : use.fields) shortcut.depend_on(field, changed.parameters);
  }
  shortcuts_.add(std::move(shortcut));
}

void Applier::count_shortcuts() {
  for (std::size_t entry = 0; entry < shortcut_counts_.size(); ++entry)
    log_->entries[entry].changed += shortcut_counts_[entry].exchange(0);
}

void Applier::change_node(CUgraphExec executable, const KernelNode& node, const Context& context,
                          bool can_be_set) {
  const std::shared_ptr<const LoadedFunction> function = modules_->find(node.launch.function);
  std::vector<void*> parameters;
  if (!function || context.id == 0 || !node.launch.find_parameters(function->parameter_offsets, parameters))
    return;
  Binding& binding = binding_for(function, context);
  if (binding.uses.empty()) return;
  if (node.obstacle || !can_be_set)
    return log_->entries[binding.uses.front().entry].add(
        {.unmatched = 1,
         .mismatch = node.obstacle ? EntryUse::Mismatch::attributes : EntryUse::Mismatch::graph});
  const Match found = match(binding, node.launch, true, context, parameters);
  const std::optional<LaunchCall> launch =
      found.use != nullptr ? changed(found, binding, node.launch, parameters) : std::nullopt;
  if (!launch) return;
  CUDA_KERNEL_NODE_PARAMS given{.func = launch->function, .kernelParams = launch->parameters};
  if (given.func == function->handle && function->module == nullptr)
    given.kern = reinterpret_cast<CUkernel>(std::exchange(given.func, nullptr));
  set_shape(given, launch->shape);
  if (UBENCH_DRIVER(cuGraphExecKernelNodeSetParams)(executable, node.node, &given) != CUDA_SUCCESS)
    log_->entries[found.use->entry].add(
        {.changed = -1, .unmatched = 1, .mismatch = EntryUse::Mismatch::graph});
}

void Applier::take_back(std::size_t entry, CUresult refusal, bool was_cause) {
  --log_->entries[entry].changed;
  shortcuts_.forget_all();
  if (was_cause)
    log_->entries[entry].failure = "the driver refused the launch: " + driver_error_text(refusal);
}

}  // namespace ubench
