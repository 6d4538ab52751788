#include "ubench/capture/inject/recorder.hpp"

#include <fmt/core.h>

#include <bit>
#include <numeric>
#include <thread>
#include "geometry/legality.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/room.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

/// The launches of a group that are captured. The first may be the only one, and its data is often trivial.
constexpr std::array<std::int64_t, 3> kCapturedLaunches{1, 2, 32};
/// A kernel with more memory gets only two captures. Each GiB takes seconds to save and to replay.
constexpr std::int64_t kMostBytesOfThird = std::int64_t{128} << 20;
/// If a kernel is not captured by then, it is looked at again whenever its launches have doubled.
constexpr std::int64_t kFirstRetry = 8;
/// Enough samples to estimate the share of launches that a plan serves, to within about a tenth.
constexpr std::size_t kSampledLaunches = 32;
/// A kernel's further launch shapes are captured only once they are seen to matter.
constexpr int kMostUntimedGroups = 4;
/// So is any further shape of a kernel that has much memory and whose launches are this short.
constexpr double kShortLaunchUs = 50;
constexpr std::int64_t kMuchMemoryBytes = std::int64_t{64} << 20;
/// The wait for an idle stream is limited, because its queued work may be waiting for this thread.
constexpr double kIdlePatienceS = 10;
constexpr int kMostWaitsGivenUp = 2;
/// Captures replace one another, and a process writes no more than this many times its cap.
constexpr int kMostRewrites = 3;

/// Times are collected at these calls, which wait for launches or destroy a context's events. At `exit` the
/// driver may already be gone.
constexpr auto kCollectingCalls = std::to_array<CUpti_CallbackId>({
  CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2,
      CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
#if CUDA_VERSION >= 13000
      CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2,
#endif
      CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz,
      CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2,
      CUPTI_DRIVER_TRACE_CBID_cuMemcpy, CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2
});

thread_local std::optional<LaunchTimer::Timing> running_timing;

/// Reservoir sampling: every launch so far is as likely to be among the samples.
void sample_launch(LaunchGroup& group, const LoadedFunction& function, std::span<void* const> parameters) {
  const std::uint64_t place = group.samples.size() < kSampledLaunches
                                  ? group.samples.size()
                                  : mix_bits(group.launches) % static_cast<std::uint64_t>(group.launches);
  if (place >= kSampledLaunches) return;
  if (place == group.samples.size()) group.samples.emplace_back();
  group.samples[place] = function.copies_of(parameters);
}

std::string capture_name(const std::string& entry, std::size_t group, std::int64_t launch) {
  std::string name = without_template_arguments(demangle_kernel(entry).qualified);
  name = name.substr(name.rfind(':') + 1, 60);
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("{}-{}-launch{}{}", name, group + 1, launch, kCaptureExtension);
}

bool can_be_launched(const LaunchShape& shape) {
  const DeviceLimits limits;
  return !check_block(limits, shape.block) && !check_grid(limits, shape.grid) &&
         std::min({shape.grid.x, shape.grid.y, shape.grid.z}) > 0 && shape.shared_bytes >= 0 &&
         shape.shared_bytes <= 1 << 20;
}

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

}  // namespace

std::vector<CUpti_CallbackId> Recorder::calls() {
  std::vector<CUpti_CallbackId> all = Allocations::calls();
  std::ranges::copy(Graphs::calls(), std::back_inserter(all));
  all.insert(all.end(), kCollectingCalls.begin(), kCollectingCalls.end());
  return all;
}

void Recorder::follow(const ApiCall& call) {
  allocations_.follow(call);
  graphs_.follow(call);
  log_->edits_graphs = log_->edits_graphs || Graphs::edits_nodes(call);
  if (Graphs::is_launch(call)) return call.is_exit() ? after_launch(call) : before_graph(call);
  if (std::ranges::count(kCollectingCalls, call.id) > 0) collect_times();
}

bool Recorder::is_wanted(const std::string& entry) const {
  const std::string name = demangle_kernel(entry).qualified;
  const auto is_in_name = [&](const std::string& part) {
    return part == entry || name.find(part) != std::string::npos;
  };
  return options_.max_bytes > 0 &&
         (options_.kernels.empty() || std::ranges::any_of(options_.kernels, is_in_name));
}

std::size_t Recorder::group_for(const LaunchKey& key, const LoadedFunction* function) {
  if (const auto known = groups_.find(key); known != groups_.end()) return known->second;
  KernelTally& kernel = kernels_[{key.entry, key.code_hash}];
  Tally tally{&kernel, nullptr, ++kernel.groups <= kMostUntimedGroups};
  LaunchGroup group{.key = key};
  if (function == nullptr || !function->image) {
    group.obstacle = text_of(function == nullptr ? Obstacle::graph_not_seen : Obstacle::code_not_seen);
  } else if (!is_wanted(key.entry)) {
    group.obstacle = text_of(Obstacle::filtered_out);
  } else {
    const Stopwatch watch;
    tally.study = &studies_.of(*function, key.device);
    group.obstacle = options_.launches.empty() ? "" : text_of(Obstacle::filtered_out);
    log_->capture_s += watch.seconds();
  }
  // Loading is lazy, and would count as the first launch's time.
  if (CUfunction loaded = nullptr; function != nullptr && function->module == nullptr)
    UBENCH_DRIVER(cuKernelGetFunction)(&loaded, reinterpret_cast<CUkernel>(function->handle));
  tallies_.push_back(tally);
  log_->groups.push_back(std::move(group));
  return groups_[key] = tallies_.size() - 1;
}

bool Recorder::is_due(std::size_t group) const {
  if (!options_.launches.empty())
    return std::ranges::count(options_.launches, tallies_[group].kernel->launches) > 0;
  const LaunchGroup& own = log_->groups[group];
  if (own.launches == 1)
    return options_.has_filter() || (tallies_[group].is_among_first && untimed_bytes_ < options_.max_bytes);
  if (own.captures.size() >= 2 && own.captures.back().bytes > kMostBytesOfThird) return false;
  const bool is_retry =
      own.launches >= kFirstRetry && std::has_single_bit(static_cast<std::uint64_t>(own.launches));
  return std::ranges::count(kCapturedLaunches, own.launches) > 0 || (is_retry && own.captures.empty());
}

bool Recorder::becomes_idle(CUstream stream) {
  Stopwatch since_progress;
  for (std::size_t running = SIZE_MAX; UBENCH_DRIVER(cuStreamQuery)(stream) == CUDA_ERROR_NOT_READY;
       pause_briefly()) {
    if (const std::size_t now = timer_.collect(); now != std::exchange(running, now)) since_progress = {};
    if (waits_given_up_ >= kMostWaitsGivenUp || since_progress.seconds() > kIdlePatienceS) {
      ++waits_given_up_;
      return false;
    }
  }
  timer_.collect();
  return true;
}

/// Whether the group's share of GPU time is too small to capture, judged without waiting for queued launches.
bool Recorder::is_minor(std::size_t group) const {
  const LaunchGroup& own = log_->groups[group];
  const int timed = tallies_[group].direct_launches;
  return !options_.has_filter() && timed > 0 &&
         share_so_far(log_->groups, own).value_or(1) * static_cast<double>(own.launches) <
             kLeastShare * timed;
}

bool Recorder::matters(std::size_t group) const {
  if (options_.has_filter()) return true;
  if (const auto share = share_so_far(log_->groups, log_->groups[group])) return *share >= kLeastShare;
  const KernelTally& kernel = *tallies_[group].kernel;
  return kernel.largest_bytes < kMuchMemoryBytes || kernel.longest_us == 0 ||
         kernel.longest_us > kShortLaunchUs;
}

void Recorder::capture(std::size_t group, const LoadedFunction& function, std::vector<Bytes> parameters,
                       CUstream stream) {
  LaunchGroup& counted = log_->groups[group];
  const ReadMemory read = device_reader(stream);
  Capture taken{.key = counted.key,
                .launch_number = tallies_[group].kernel->launches,
                .parameters = std::move(parameters)};
  const std::int64_t most_bytes = options_.max_bytes / 4;
  complete_capture(taken, function, *tallies_[group].study, allocations_, read, most_bytes);
  // Without PTX little can be tuned, so a large capture would waste the room that other kernels need.
  if (taken.ptx.empty() && !options_.has_filter() && capture_bytes(taken) > most_bytes / kLargeDivisor)
    throw Error(text_of(Obstacle::large_without_ptx, capture_bytes(taken) >> 20));
  const CapturedLaunch launch{folder_ / capture_name(counted.key.entry, group, taken.launch_number),
                              taken.launch_number, capture_bytes(taken)};
  if (written_bytes_ > kMostRewrites * options_.max_bytes ||
      !make_room(log_->groups, group, launch.bytes, options_.max_bytes))
    throw Error(text_of(Obstacle::out_of_room));
  if (counted.time_us == 0) untimed_bytes_ += launch.bytes;
  written_bytes_ += launch.bytes;
  tallies_[group].kernel->largest_bytes = std::max(tallies_[group].kernel->largest_bytes, launch.bytes);
  has_news_ = true;
  save_capture(taken, allocations_.skipping_gaps(read), launch.file);
  counted.captures.push_back(launch);
}

void Recorder::count(std::size_t group, const LoadedFunction& function, std::span<void* const> parameters,
                     CUstream stream) {
  ++log_->groups[group].launches;
  ++tallies_[group].kernel->launches;
  const bool has_parameters = parameters.size() == function.parameter_sizes.size();
  if (tallies_[group].study == nullptr || !has_parameters) return;
  sample_launch(log_->groups[group], function, parameters);
  if (!is_due(group) || is_minor(group)) return;
  if (!becomes_idle(stream)) {
    log_->groups[group].obstacle = text_of(Obstacle::stream_stays_busy);
  } else if (matters(group)) {
    const Stopwatch watch;
    try {
      capture(group, function, function.copies_of(parameters), stream);
    } catch (const Error& failure) {
      log_->groups[group].obstacle = failure.what();
    }
    log_->capture_s += watch.seconds();
  }
}

void Recorder::before_launch(const ApiCall& call, const LaunchCall& launch,
                             const std::shared_ptr<const LoadedFunction>& function, const DeviceKey& device) {
  thread_local std::vector<void*> parameters;
  if (!can_be_launched(launch.shape) || !launch.find_parameters(function->parameter_offsets, parameters))
    return;
  const OutsideStreamCapture outside;
  const std::size_t group =
      group_for({function->entry, function->image ? function->image->hash() : "", device, launch.shape},
                function.get());
  if (const std::optional<Diagnostic> cause = launch.obstacle(); cause && tallies_[group].study != nullptr) {
    tallies_[group].study = nullptr;
    log_->groups[group].obstacle = to_string(*cause);
  }
  if (CUgraph graph = graph_being_captured(launch.stream))
    return graphs_.add(graph, {group, function, function->copies_of(parameters)});
  count(group, *function, parameters, launch.stream);
  running_timing = timer_.start(call.data->context, launch.stream, [this, group](double time_us) {
    log_->groups[group].time_us += time_us;
    tallies_[group].direct_us += time_us;
    ++tallies_[group].direct_launches;
    tallies_[group].kernel->longest_us = std::max(tallies_[group].kernel->longest_us, time_us);
  });
}

void Recorder::end_timing(const ApiCall& call) {
  if (running_timing && (Graphs::is_launch(call) || std::ranges::count(kLaunchCalls, call.id) > 0))
    running_timing->record_end();
}

void Recorder::after_launch(const ApiCall& call) {
  if (!running_timing) return;
  const OutsideStreamCapture outside;
  if (call.has_succeeded()) running_timing->record_end();
  timer_.stop(*std::exchange(running_timing, std::nullopt));
}

/// A node is captured with the memory as its graph starts, since nothing can come between the nodes.
void Recorder::before_graph(const ApiCall& call) {
  const auto& launch = call.parameters<cuGraphLaunch_params>();
  CUstream stream = stream_named(launch.hStream, call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz);
  const OutsideStreamCapture outside;
  if (graph_being_captured(stream) != nullptr) return;
  Graphs::Nodes nodes = graphs_.nodes_of(launch.hGraph);
  if (!nodes) {
    const std::size_t group = group_for({.device = current_device()}, nullptr);
    ++log_->groups[group].launches;
    running_timing = timer_.start(call.data->context, stream,
                                  [this, group](double time_us) { log_->groups[group].time_us += time_us; });
    return;
  }
  for (GraphNode& node : *nodes) {
    std::vector<void*> parameters;
    parameters.reserve(node.parameters.size());
    for (Bytes& parameter : node.parameters) parameters.push_back(parameter.data());
    count(node.group, *node.function, parameters, stream);
  }
  running_timing = timer_.start(call.data->context, stream,
                                [this, nodes](double time_us) { credit_graph(*nodes, time_us); });
}

/// Splits a graph's time by its kernels' times outside graphs if all have one, and otherwise evenly.
void Recorder::credit_graph(const std::vector<GraphNode>& nodes, double time_us) {
  std::vector<double> weights = map_to_vector(nodes, [&](const GraphNode& node) {
    return tallies_[node.group].direct_us / std::max(tallies_[node.group].direct_launches, 1);
  });
  if (std::ranges::count(weights, 0) > 0) std::ranges::fill(weights, 1);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t at = 0; const GraphNode& node : nodes) {
    log_->groups[node.group].time_us += time_us * weights[at++] / total;
    log_->groups[node.group].is_estimated = true;
  }
}

void Recorder::collect_times(double patience_s) {
  const OutsideStreamCapture outside;
  for (const Stopwatch watch; timer_.collect() > 0 && watch.seconds() < patience_s;) pause_briefly();
}

}  // namespace ubench
