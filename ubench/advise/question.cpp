#include "ubench/advise/question.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "geometry/habits.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/job_shapes.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/verify/pose.hpp"

namespace ubench {
namespace {

/// The most that never limits occupancy on a device of today.
constexpr int kAssumedRegisters = 32;

void note_memory(Question& question) {
  const DeviceInfo& device = question.model->device;
  const double bytes = static_cast<double>(buffer_bytes(question.kernel.arguments)) *
                       static_cast<double>(question.extent().size()) /
                       static_cast<double>(question.kernel.extent.size());
  if (device.memory_bytes > 0 && bytes > static_cast<double>(device.memory_bytes))
    question.notes.push_back(
        text_of(Code::buffers_too_large, bytes / 1e9, static_cast<double>(device.memory_bytes) / 1e9));
}

void note_long_buffers(Question& question) {
  for (int number = 1; const Argument& argument : question.kernel.arguments) {
    const auto* passed = std::get_if<Buffer>(&argument);
    if (passed != nullptr && passed->count > std::numeric_limits<int>::max())
      question.notes.push_back(text_of(Code::buffer_too_long, number));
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
    question.notes.push_back(text_of(Code::registers_of_other_device, architecture));
}

KernelResources compiled_resources(Question& question, const KernelJob& job) {
  const Kernel& kernel = question.kernel;
  const std::vector<ProbeSummary>& probes = question.model->probes;
  const auto recorded = std::ranges::find(probes, kernel.name, &ProbeSummary::id);
  if (recorded != probes.end() && recorded->resources.registers > 0) return recorded->resources;
  try {
    note_registers(question, job);
    const std::string target = fmt::format("sm_{}", architecture_for(question.model->device.limits));
    return assemble(kernel.name, kernel.ptx, target, {}).resources;
  } catch (const Error& failure) {
    if (!job.registers)
      question.doubts.push_back(text_of(Code::registers_assumed, kAssumedRegisters, failure.what()));
    return {.registers = kAssumedRegisters};
  }
}

void set_resources(Question& question, const KernelJob& job) {
  take_assembled_resources(question.kernel, compiled_resources(question, job));
  KernelResources& resources = question.kernel.resources;
  resources.registers = job.registers.value_or(
      std::min(resources.registers, question.model->device.limits.max_registers_per_thread));
  resources.dynamic_shared_bytes += job.shared_bytes;
  resources.dynamic_shared_bytes_per_thread += job.shared_bytes_per_thread;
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
  for (const Habit& baseline : habits(limits, {}, job.block_rank())) baselines.push_back(baseline.block);
  const auto problem = std::make_shared<Problem>(pose_problem(job, limits, baselines, progress));
  Question question{&model, problem->kernel(), {.candidates = blocks_of(problem->space), .problem = problem}};
  question.kernel.origin.job = std::make_shared<KernelJob>(job);
  for (const auto& [key, built] : problem->builds) {
    if (problem->compiles_each_block)
      question.options.variants.try_emplace(key.block, built->kernel).first->second.resources.required_block =
          key.block;
  }
  note_registers(question, job);
  note_long_buffers(question);
  note_memory(question);
  return question;
}

Question question_like(const Model& model, const std::string& probe, const KernelJob& job) {
  Question question{.model = &model,
                    .kernel = probe_within(select_instances({probe}).front(), model.device, job.extent),
                    .options = {.candidates = job_shapes(job, model.device.limits)}};
  if (question.kernel.extent.size() != job.extent.size()) {
    question.options.full_extent =
        question.kernel.rule.empty() ? job.extent : Extent{job.extent.size(), 1, 1, 1};
    question.doubts.push_back(text_of(Code::probe_scaled_up, to_string(question.kernel.extent)));
  }
  set_resources(question, job);
  // A probe is right at every shape, and says nothing of whether the user's kernel is.
  question.options.problem =
      std::make_shared<Problem>(Problem{.main = {question.kernel},
                                        .space = configs_of(question.options.candidates),
                                        .reference = job.reference});
  note_memory(question);
  return question;
}

}  // namespace ubench
