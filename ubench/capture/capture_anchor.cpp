// A captured launch's time in its program, where that can be trusted.

#include "ubench/base/error.hpp"
#include "ubench/capture/capture_job.hpp"
#include "ubench/capture/process_log.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/trace/influence.hpp"

namespace ubench {
namespace {

/// Events in a program add up to some 5 µs on an H100. In a shorter time, that is more than the model's own
/// error.
constexpr double kShortestAnchorUs = 50;
/// The log has only the sum of the launches' times. The first meets cold caches and code that is not loaded.
constexpr double kLeastAnchorTotalUs = 1000;

bool is_device_address(std::span<const std::byte> field) {
  bool found = false;
  for_each_address(field, [&](std::int64_t /*offset*/, std::uint64_t /*address*/) { found = true; });
  return found;
}

/// Whether the sampled launches of this shape have the capture's values wherever those decide an address or a
/// branch. Pointers may differ, as where two buffers take turns.
bool does_same_work(const Kernel& captured, const LaunchShape& shape, const LaunchGroup& group) {
  const auto field_of = [](const Bytes& parameter, const ParameterUse& use) {
    return use.offset >= 0 && use.offset + use.bytes <= std::ssize(parameter)
               ? std::span(parameter).subspan(use.offset, use.bytes)
               : std::span<const std::byte>();
  };
  return std::ranges::all_of(find_influence(captured).uses, [&](const ParameterUse& use) {
    const auto own = field_of(std::get<Value>(captured.arguments.at(use.parameter)).bytes, use);
    return !use.decides || is_device_address(own) ||
           std::ranges::all_of(group.samples, [&](const SampledLaunch& sample) {
             return sample.shape != shape ||
                    (use.parameter < sample.parameters.size() &&
                     std::ranges::equal(field_of(sample.parameters[use.parameter], use), own));
           });
  });
}

std::optional<Diagnostic> why_no_anchor(const Kernel& captured, const LaunchShape& shape,
                                        const LaunchGroup& group, const ProcessLog& log) {
  const auto size = group.sizes.find(shape);
  if (size == group.sizes.end() || size->second.launches == 0 || size->second.time_us == 0)
    return JobNote::anchor_not_logged;
  if (!(log.is_complete || log.was_cut_short) || !log.failure.empty()) return JobNote::anchor_is_unfinished;
  if (group.is_estimated) return JobNote::anchor_is_split;
  const auto [launches, total_us] = size->second;
  if (const double mean_us = total_us / static_cast<double>(launches); mean_us < kShortestAnchorUs)
    return Diagnostic(JobNote::anchor_is_short, mean_us);
  if (total_us < kLeastAnchorTotalUs) return Diagnostic(JobNote::anchor_is_cold, total_us);
  if (!does_same_work(captured, shape, group)) return JobNote::anchor_varies;
  return std::nullopt;
}

/// Empty if there is none that can be read, since a capture may be moved alone.
ProcessLog log_beside(const std::filesystem::path& capture) try {
  return load_log(capture.parent_path());
} catch (const InputError&) {
  return {};
}

}  // namespace

void anchor_on_capture(Question& question) {
  const KernelJob& job = question.job;
  const DeviceInfo& device = question.model->device;
  if (!job.captured || job.captured->capability != device.limits.capability()) return;
  const ProcessLog log = log_beside(job.source);
  for (const LaunchGroup& group : log.groups) {
    const auto launch = std::ranges::find(group.captures, job.source.filename(),
                                          [](const CapturedLaunch& one) { return one.file.filename(); });
    if (launch == group.captures.end() || group.key.entry != job.captured->kernel.entry) continue;
    // A part of a GPU, as under MIG, has fewer SMs.
    if (group.key.device.name != device.name || group.key.device.sm_count != device.limits.sm_count) return;
    const LaunchShape& shape = launch->shape;
    if (std::optional<Diagnostic> cause = why_no_anchor(job.captured->kernel, shape, group, log)) {
      question.notes.push_back(std::move(*cause));
    } else {
      const auto [launches, total_us] = group.sizes.at(shape);
      question.anchor = {shape.block, shape.grid, shape.shared_bytes,
                         total_us / static_cast<double>(launches), launches};
    }
    return;
  }
  question.notes.emplace_back(JobNote::anchor_not_logged);
}

}  // namespace ubench
