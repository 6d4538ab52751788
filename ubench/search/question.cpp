#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "geometry/baselines.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/job_shapes.hpp"
#include "ubench/kernel/shape_filter.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/search/recommend.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench {
namespace {

/// The most that never limits occupancy on a device of today.
constexpr int kAssumedRegisters = 32;

void note_memory(Question& question) {
  const DeviceInfo& device = question.model->device;
  const double bytes = static_cast<double>(buffer_bytes(question.problem->kernel().arguments)) *
                       static_cast<double>(question.extent.size()) /
                       static_cast<double>(question.problem->kernel().extent.size());
  if (device.memory_bytes > 0 && bytes > static_cast<double>(device.memory_bytes))
    question.notes.emplace_back(JobNote::buffers_too_large, bytes / 1e9,
                                static_cast<double>(device.memory_bytes) / 1e9);
}

void note_long_buffers(Question& question) {
  for (int number = 1; const Argument& argument : question.problem->kernel().arguments) {
    const auto* passed = std::get_if<Buffer>(&argument);
    if (passed != nullptr && passed->count > std::numeric_limits<int>::max())
      question.notes.emplace_back(JobNote::buffer_too_long, number);
    ++number;
  }
}

/// Halves the outermost axis that can spare it, which leaves the strides of the inner ones alone.
std::optional<Extent> halved(Extent extent, const DeviceLimits& limits) {
  constexpr std::int64_t kAlignment = 128;  // What is left over from this decides how rows are aligned.
  const std::array sides{&extent.x, &extent.y, &extent.z};
  for (const std::int64_t blocks : {16, 4, 1}) {
    for (int axis = 2; axis >= 0; --axis) {
      std::int64_t& side = *sides.at(static_cast<std::size_t>(axis));
      if (side < 2 * std::max(blocks * limits.max_block[axis], kAlignment)) continue;
      side = side / 2 / kAlignment * kAlignment + side % kAlignment;
      return extent;
    }
  }
  return std::nullopt;
}

/// Over the extent, or else over the largest part of it that the probe can index.
Kernel probe_within(const ProbeInstance& instance, const DeviceInfo& device, const Extent& extent) {
  try {
    return probe_kernel(instance, machine_of(device), extent).kernel;
  } catch (const InputError&) {
    const std::optional<Extent> smaller = halved(extent, device.limits);
    if (!smaller) throw;
    return probe_within(instance, device, *smaller);
  }
}

/// Says so if the toolkit cannot compile for the device itself, and the user gave no count.
void note_registers(Question& question, const KernelJob& job) {
  const DeviceLimits& limits = question.model->device.limits;
  const int architecture = architecture_for(limits);
  if (!job.registers && architecture / 10 != limits.compute_major)
    question.notes.emplace_back(JobNote::registers_of_other_device, architecture);
}

KernelResources compiled_resources(Question& question, const Kernel& kernel) {
  const KernelJob& job = question.job;
  const std::vector<ProbeSummary>& probes = question.model->probes;
  const auto recorded = std::ranges::find(probes, kernel.name, &ProbeSummary::id);
  if (recorded != probes.end() && recorded->resources.registers > 0) return recorded->resources;
  try {
    note_registers(question, job);
    const std::string target = fmt::format("sm_{}", architecture_for(question.model->device.limits));
    return assemble(kernel.name, kernel.ptx, target, {}).resources;
  } catch (const Error& failure) {
    if (!job.registers)
      question.model_warnings.emplace_back(JobNote::registers_assumed, kAssumedRegisters, failure.what());
    return {.registers = kAssumedRegisters};
  }
}

void set_resources(Question& question, Kernel& kernel) {
  const KernelJob& job = question.job;
  take_assembled_resources(kernel, compiled_resources(question, kernel));
  KernelResources& resources = kernel.resources;
  resources.registers = job.registers.value_or(
      std::min(resources.registers, question.model->device.limits.max_registers_per_thread));
  resources.dynamic_shared_bytes += job.shared_bytes;
  resources.dynamic_shared_bytes_per_thread += job.shared_bytes_per_thread;
}

/// A short list is a list of blocks that the caller wants to hear about.
std::vector<Shape> asked_about(const RecommendOptions& options) {
  constexpr std::size_t kShortList = 8;
  std::vector<Shape> asked = options.compare;
  if (options.candidates.size() <= kShortList)
    asked.insert(asked.end(), options.candidates.begin(), options.candidates.end());
  return asked;
}

Problem problem_of_job(Kernel kernel, const RecommendOptions& options, const DeviceLimits& limits) {
  KernelJob job = *kernel.origin.job;
  if (job.has_own_extent) job.extent = kernel.extent;
  job.arguments = kernel.arguments;
  job.blocks = asked_about(options);
  if (!options.candidates.empty()) job.shapes = shape_list(options.candidates);
  // The rule is inferred again, from where it started.
  kernel.extent = job.extent;
  kernel.rule = job.rule;
  kernel.rule.sms = job.rule.empty() ? 0 : limits.sm_count;
  Problem problem = make_problem(job, limits, std::array{usual_block(job.block_rank())}, {}, &kernel);
  judge_problem(problem, &job, limits, {});
  problem.main.kernel.origin = kernel.origin;
  return problem;
}

}  // namespace

Question question_for(const Model& model, const KernelJob& job, const CompileProgress& progress) {
  if (job.captured && job.captured->kernel.ptx.empty())
    throw InputError(
        fmt::format("{} has no PTX to trace. Build the program with PTX for its GPU, as nvcc's -arch=sm_90 "
                    "does for an H100",
                    job.source.string()));
  const DeviceLimits& limits = model.device.limits;
  std::vector<Shape> baselines;
  for (const Baseline& baseline : baselines_for(limits, {}, job.block_rank()))
    baselines.push_back(baseline.block);
  Problem problem = make_judged_problem(job, limits, baselines, progress);
  problem.main.kernel.origin.job = std::make_shared<KernelJob>(job);
  const Extent extent = problem.kernel().extent;
  Question question{&model, job, std::make_shared<Problem>(std::move(problem)), extent};
  note_registers(question, job);
  note_long_buffers(question);
  note_memory(question);
  return question;
}

Question question_about(const Model& model, const Kernel& kernel, const RecommendOptions& options) {
  const DeviceLimits& limits = model.device.limits;
  Problem problem = kernel.origin.job ? problem_of_job(kernel, options, limits) : Problem{.main = {kernel}};
  if (!kernel.origin.job) {
    problem.space =
        configs_of(options.candidates.empty() ? all_shapes(limits, kernel.block_rank()) : options.candidates);
    problem.asked = asked_about(options);
    judge_problem(problem, nullptr, limits, {});
  }
  const Extent extent = problem.kernel().extent;
  return {&model, {}, std::make_shared<Problem>(std::move(problem)), extent};
}

Question question_like(const Model& model, const std::string& probe, const KernelJob& job) {
  Kernel kernel = probe_within(select_instances({probe}).front(), model.device, job.extent);
  Question question{&model, job, {}, kernel.extent};
  if (kernel.extent.size() != job.extent.size()) {
    question.extent = kernel.rule.empty() ? job.extent : Extent{job.extent.size(), 1, 1, 1};
    question.model_warnings.emplace_back(JobNote::probe_scaled_up, to_string(kernel.extent));
  }
  set_resources(question, kernel);
  // A probe is right at every shape, and says nothing of whether the user's kernel is.
  question.problem =
      std::make_shared<Problem>(Problem{.main = {kernel},
                                        .space = configs_of(job_shapes(job, model.device.limits)),
                                        .reference = job.reference});
  note_memory(question);
  return question;
}

}  // namespace ubench
