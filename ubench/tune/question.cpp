#include "ubench/tune/question.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "geometry/habits.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/kernel/nvcc.hpp"
#include "ubench/model/predicted_times.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/tune/job_shapes.hpp"
#include "ubench/tune/plan.hpp"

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
    question.notes.push_back(fmt::format("the buffers take {:.1f} GB, and the device has {:.1f}", bytes / 1e9,
                                         static_cast<double>(device.memory_bytes) / 1e9));
}

void note_long_buffers(Question& question) {
  for (int number = 1; const Argument& argument : question.kernel.arguments) {
    const auto* passed = std::get_if<Buffer>(&argument);
    if (passed != nullptr && passed->count > std::numeric_limits<int>::max())
      question.notes.push_back(fmt::format("argument {} has more elements than an int can index", number));
    ++number;
  }
}

void compile_each_shape(Question& question, KernelJob job) {
  const DeviceLimits& limits = question.model->device.limits;
  // Here the reference is only one more rival, so it need not launch.
  if (job.reference) job.blocks.push_back(*job.reference);
  job.reference.reset();
  for (const Habit& habit : habits(limits, {}, job.extent.rank)) job.blocks.push_back(habit.block);
  TunePlan plan = plan_tuning(job, limits);
  question.kernel = std::move(plan.kernel);
  for (auto& [block, variant] : plan.variants) variant.resources.required_block = block;
  question.options.variants = std::move(plan.variants);
  question.options.refused = std::move(plan.refused);
  std::ranges::copy_if(plan.warnings, std::back_inserter(question.doubts),
                       [](const std::string& warning) { return !warning.starts_with("--block "); });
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
    question.notes.push_back(
        fmt::format("nvcc cannot compile for this device, so registers are counted for sm_{}; --registers "
                    "overrides the count",
                    architecture));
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
      question.doubts.push_back(
          fmt::format("{} registers a thread are assumed; give --registers, or let nvcc count them ({})",
                      kAssumedRegisters, failure.what()));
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

Question question_for(const Model& model, const KernelJob& job) {
  Question question{.model = &model, .options = {.candidates = job_shapes(job, model.device.limits)}};
  if (job.block_macros.empty()) {
    question.kernel = load_kernel(job, model.device.limits);
    question.doubts = kernel_warnings(question.kernel);
  } else {
    compile_each_shape(question, job);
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
  if (question.kernel.extent != job.extent) {
    question.options.full_extent = job.extent;
    question.doubts.push_back(
        fmt::format("the probe's 32-bit indices cannot cover this extent, so times are scaled up from {}; "
                    "your kernel needs 64-bit indices",
                    to_string(question.kernel.extent)));
  }
  set_resources(question, job);
  note_memory(question);
  return question;
}

}  // namespace ubench
