#include "ubench/kernel/problem.hpp"

#include <set>
#include <thread>

#include <mutex>
#include "geometry/baselines.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/disassembly.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/build_translated.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/job_shapes.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

struct Attempt {
  std::shared_ptr<const BuiltKernel> built;
  std::string complaint;
};

std::string first_error(std::string_view complaint) {
  const std::string_view rest =
      complaint.substr(std::min(complaint.find("error", complaint.find('\n')), complaint.size()));
  return std::string(rest.substr(0, rest.find('\n')));
}

std::vector<Config> keys_to_compile(Problem& problem, const KernelJob& job, const DeviceLimits& limits,
                                    std::span<const Shape> extra) {
  std::set<Config> keys;
  for (const Config& config : problem.space) keys.insert(problem.code_key(config));
  for (const std::span<const Shape> blocks : {std::span<const Shape>(job.blocks), extra}) {
    for (const Shape block : blocks) keys.insert(problem.code_key(problem.config_for(block)));
  }
  if (problem.reference) keys.insert(problem.code_key(*problem.reference));
  std::erase_if(keys, [&](const Config& key) {
    std::optional<Diagnostic> cause = check_block(limits, key.block);
    if (!cause && rank_of(key.block) > job.block_rank())
      cause = {Code::block_has_more_axes, to_string(job.extent)};
    if (!cause && !suits_block_macros(job, key.block)) cause = NoLaunch::macro_axes_differ;
    if (cause) problem.failed_builds[key] = *cause;
    return cause.has_value();
  });
  return {keys.begin(), keys.end()};
}

/// The configs' numbers, in groups that can share a compilation, with a group left for each core. Blocks of
/// like size go together, since an assertion on the size fails a whole group.
std::vector<std::vector<std::size_t>> compile_groups(const KernelJob& job, std::span<const Config> configs) {
  constexpr std::size_t kLargestGroup = 12;
  const std::size_t most =
      std::clamp<std::size_t>(configs.size() / std::max(std::thread::hardware_concurrency(), 1U), 1,
                              job.block_macros.empty() && !job.captured ? kLargestGroup : 1);
  std::map<std::vector<Parameter>, std::vector<std::size_t>> by_macros;
  for (std::size_t at = 0; at < configs.size(); ++at)
    by_macros[job_at(job, configs[at]).macros].push_back(at);
  std::vector<std::vector<std::size_t>> groups;
  for (auto& [macros, numbers] : by_macros) {
    std::ranges::stable_sort(numbers, {}, [&](std::size_t at) { return configs[at].block.threads(); });
    for (std::size_t at = 0; at < numbers.size(); ++at)
      (at % most == 0 ? groups.emplace_back() : groups.back()).push_back(numbers[at]);
  }
  return groups;
}

/// From the group's translation if that serves. An error is always that of the version compiled alone.
Attempt attempt_build(const KernelJob& job, const Translation* shared, const DeviceLimits& limits,
                      Shape block) {
  try {
    return {std::make_shared<BuiltKernel>(shared != nullptr ? build_translated(job, *shared, limits)
                                                            : build_kernel(job, limits, block))};
  } catch (const InputError& failure) {
    if (shared != nullptr) return attempt_build(job, nullptr, limits, block);
    if (dynamic_cast<const CompileError*>(&failure) == nullptr) throw;
    return {nullptr, failure.what()};
  }
}

void compile_each(Problem& problem, const KernelJob& job, const DeviceLimits& limits,
                  std::span<const Config> keys, const CompileProgress& progress) {
  // Blocks that differ only in a side that no template argument names share a build.
  std::map<std::pair<std::string, Config>, std::size_t> numbers;
  std::vector<std::size_t> attempt_of;
  std::vector<Config> distinct;
  for (const Config& key : keys) {
    const auto [entry, is_new] = numbers.try_emplace(
        {job_at(job, key).kernel, {job.block_macros.empty() ? Shape{} : key.block, key.settings}},
        distinct.size());
    if (is_new) distinct.push_back(key);
    attempt_of.push_back(entry->second);
  }
  std::vector<Attempt> attempts(distinct.size());
  std::mutex mutex;
  std::size_t done = 0;
  if (progress && !distinct.empty()) progress(done, distinct.size());
  const std::vector<std::vector<std::size_t>> groups = compile_groups(job, distinct);
  parallel_for(groups.size(), [&](std::size_t number) {
    const std::vector<std::size_t>& group = groups[number];
    const std::vector<KernelJob> jobs =
        map_to_vector(group, [&](std::size_t index) { return job_at(job, distinct[index]); });
    const std::vector<Translation> shared =
        jobs.size() > 1 ? translate_together(jobs, architecture_for(limits)) : std::vector<Translation>{};
    parallel_for(group.size(), [&](std::size_t at) {
      attempts[group[at]] =
          attempt_build(jobs[at], shared.empty() ? nullptr : &shared[at], limits, distinct[group[at]].block);
      const std::scoped_lock lock(mutex);
      if (progress) progress(++done, distinct.size());
    });
  });
  if (!attempts.empty() &&
      std::ranges::all_of(attempts, [](const Attempt& attempt) { return !attempt.built; }))
    throw InputError(attempts.front().complaint);
  std::set<std::string_view> codes;
  for (std::size_t index = 0; const Config& key : keys) {
    const auto& [built, complaint] = attempts[attempt_of[index++]];
    if (built) {
      codes.insert((problem.builds[key] = built)->kernel.ptx);
    } else {
      problem.failed_builds[key] = {NoLaunch::does_not_compile, first_error(complaint)};
    }
  }
  std::vector<std::string> macros = job.block_macros;
  macros.insert(macros.end(), problem.code_parameters.begin(), problem.code_parameters.end());
  if (problem.builds.size() > 1 && codes.size() == 1)
    problem.warnings.emplace_back(JobNote::macros_change_nothing, join(macros));
}

void choose_main_build(Problem& problem, const KernelJob& job, const DeviceLimits& limits) {
  std::vector<Config> built;
  std::ranges::copy_if(problem.space, std::back_inserter(built), [&](const Config& config) {
    const Kernel* kernel = problem.builds.empty() ? nullptr : problem.kernel_at(config);
    return kernel != nullptr && !check_resources(limits, kernel->resources, config.block);
  });
  if (built.empty()) {
    const Config& example = problem.space.front();
    const auto failed = problem.failed_builds.find(problem.code_key(example));
    const Diagnostic cause =
        failed != problem.failed_builds.end()
            ? failed->second
            : check_resources(limits, problem.kernel_at(example)->resources, example.block)
                  .value_or(NoLaunch::not_compiled);
    throw InputError("no shape can be launched. For one, " + to_string(example, job.block_rank()) +
                     " cannot be launched: " + to_string(cause));
  }
  const bool has_reference = problem.reference && problem.kernel_at(*problem.reference) != nullptr;
  problem.main = *problem.builds.at(
      problem.code_key(has_reference ? *problem.reference : nearest_to_usual(built, job.block_rank())));
}

/// Gives the launch rule the device's SM count. A kernel with no rule gets none, so it is equal on every
/// device.
KernelJob on_device(KernelJob job, const DeviceLimits& limits) {
  if (!job.rule.empty()) job.rule.sms = limits.sm_count;
  require_reference_on_rule(job);
  return job;
}

/// Null if the list, which ascends, has none for this config.
const Refusal* find_refusal(const std::vector<Refusal>& refusals, const Config& config) {
  const auto found = std::ranges::lower_bound(refusals, config, {}, config_of);
  return found != refusals.end() && config_of(*found) == config ? &*found : nullptr;
}

}  // namespace

Config Problem::config_for(Shape block) const {
  return reference && block == reference->block ? *reference : Config(block, {shipped_parameters});
}

Config Problem::code_key(const Config& config) const {
  Config key(compiles_each_block ? config.kernel_block() : Shape{});
  std::ranges::copy_if(
      config.settings.parameters, std::back_inserter(key.settings.parameters),
      [&](const Parameter& parameter) { return std::ranges::count(code_parameters, parameter.name) > 0; });
  return key;
}

const Kernel* Problem::kernel_at(const Config& config) const {
  if (builds.empty()) return &main.kernel;
  const auto found = builds.find(code_key(config));
  return found == builds.end() ? nullptr : &found->second->kernel;
}

LaunchVerdict Problem::verdict(const Config& config) const {
  if (const auto found = proved.find(config); found != proved.end()) return LaunchVerdict::by(found->second);
  const Refusal* known = find_refusal(refused, config);
  const Refusal cause =
      known != nullptr ? *known : why_unproven(config).value_or(refuse(config, Unproved::not_checked));
  using Kind = LaunchVerdict::Kind;
  return {gives_wrong_results(cause.reason) ? Kind::wrong : Kind::unknown, nullptr, cause.reason};
}

std::optional<Refusal> Problem::why_unproven(const Config& config) const {
  if (!is_judged || proved.contains(config)) return std::nullopt;
  const Refusal* found = find_refusal(unknown, config);
  return found != nullptr ? *found : refuse(config, Unproved::not_checked);
}

void Problem::set_rule(const LaunchRule& rule, const Extent& extent) {
  const auto amended = [&](BuiltKernel built) {
    built.kernel.rule = rule.empty() ? LaunchRule{} : rule;
    built.kernel.extent = extent;
    return built;
  };
  main = amended(std::move(main));
  for (auto& [key, built] : builds) built = std::make_shared<BuiltKernel>(amended(*built));
}

void Problem::set_reference(const Config& config) {
  (assumed_reference ? assumed_reference : reference) = config;
  shipped_parameters = config.settings.parameters;
  const auto place = std::ranges::lower_bound(space, config);
  if (std::ranges::count(space, config.block, &Config::block) > 0 &&
      (place == space.end() || *place != config) && config.settings.grid)
    space.insert(place, config);
}

Problem make_problem(const KernelJob& given, const DeviceLimits& limits, std::span<const Shape> extra,
                     const CompileProgress& progress, const Kernel* compiled) {
  const KernelJob job = on_device(given, limits);
  Problem problem{.space = job_configs(job, limits),
                  .asked = job.blocks,
                  .shipped_parameters = shipped_config(job, {}).settings.parameters,
                  .compiles_each_block = compiles_each_block(job)};
  for (const Tunable& parameter : job.parameters) {
    if (changes_code(job, parameter)) problem.code_parameters.push_back(parameter.name);
  }
  if (job.reference)
    problem.reference = Config(*job.reference, {problem.shipped_parameters, job.reference_grid});
  if (problem.compiles_each_block || !problem.code_parameters.empty()) {
    compile_each(problem, job, limits, keys_to_compile(problem, job, limits, extra), progress);
    choose_main_build(problem, job, limits);
  } else {
    problem.main = compiled != nullptr ? BuiltKernel{*compiled}
                                       : build_kernel(job_at(job, problem.space.front()), limits, {});
  }
  if (const Kernel& main = problem.kernel(); !main.assembly.target.empty()) {
    problem.disassembling = std::async(std::launch::async, [ptx = main.ptx, assembly = main.assembly] {
      disassemble(ptx, assembly.target, assembly.nvcc_options);
    });
  }
  if (problem.reference && job.reference_grid && !job.rule.grid.empty()) {
    const Config plain = shipped_config(job, problem.reference->block);
    problem.set_reference(grid_of(job.rule, job.extent, plain) == job.reference_grid ? plain
                                                                                     : *problem.reference);
  }
  std::ranges::copy(check_kernel(problem.kernel()), std::back_inserter(problem.warnings));
  return problem;
}

Launch resolve(const Problem& problem, const Config& config) {
  const Kernel* kernel = problem.kernel_at(config);
  if (kernel == nullptr) throw InputError(to_string(config, 1) + ": " + text_of(NoLaunch::not_compiled));
  return resolve(*kernel, config);
}

ConfigSpace split_launchable(const DeviceLimits& limits, const Problem& problem,
                             std::span<const Config> configs) {
  ConfigSpace space;
  for (const Config& config : configs) {
    const Kernel* kernel = problem.kernel_at(config);
    if (const Refusal* known = find_refusal(problem.refused, config)) {
      space.refused.push_back(*known);
    } else if (const auto failed = problem.failed_builds.find(problem.code_key(config));
               failed != problem.failed_builds.end()) {
      space.refused.push_back(refuse(config, failed->second));
    } else if (const auto cause = kernel != nullptr
                                      ? check_launch(limits, *kernel, config)
                                      : check_block(limits, config.block).value_or(NoLaunch::not_compiled)) {
      space.refused.push_back(refuse(config, *cause));
    } else {
      space.legal.push_back(config);
    }
  }
  return space;
}

double distance(Shape from, Shape to) {
  const auto factor = [](double one, double other) { return std::max(one / other, other / one); };
  return std::max({factor(from.x, to.x), factor(from.y, to.y), factor(from.z, to.z),
                   factor(from.threads(), to.threads())});
}

Config nearest_to_usual(std::span<const Config> configs, int rank) {
  return std::ranges::min(configs, {},
                          [&](const Config& config) { return distance(usual_block(rank), config.block); });
}

}  // namespace ubench
