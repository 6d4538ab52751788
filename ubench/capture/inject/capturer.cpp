#include "ubench/capture/inject/capturer.hpp"

#include <fmt/core.h>

#include <bit>

#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/room.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

/// The launches of a group that are captured. The first may be the only one, and its data is often trivial.
constexpr std::array<std::int64_t, 3> kCapturedLaunches{1, 2, 32};
/// A kernel with more memory gets only one capture. Each GiB takes seconds to save and to replay.
constexpr std::int64_t kMostBytesOfSeveral = std::int64_t{128} << 20;
/// A size that has no capture gets one if it takes this much of its group's time.
constexpr double kShareOfMainSize = 0.4;
constexpr std::size_t kMostCaptures = 5;
constexpr int kFarLarger = 16;
/// Enough samples to estimate the share of launches that a plan serves, to within about a tenth.
constexpr std::size_t kSampledLaunches = 32;
/// The wait for an idle stream is limited, because its queued work may be waiting for this thread.
constexpr double kIdlePatienceS = 10;
constexpr int kMostWaitsGivenUp = 2;
/// Captures replace one another, and a process writes no more than this many times its cap.
constexpr int kMostRewrites = 3;

/// Reservoir sampling: every launch so far is as likely to be among the samples.
void sample_launch(LaunchGroup& group, const LoadedFunction& function, const LaunchShape& shape,
                   std::span<void* const> parameters) {
  const std::uint64_t place = group.samples.size() < kSampledLaunches
                                  ? group.samples.size()
                                  : mix_bits(group.launches) % static_cast<std::uint64_t>(group.launches);
  if (place >= kSampledLaunches) return;
  if (place == group.samples.size()) group.samples.emplace_back();
  group.samples[place] = {shape, function.copies_of(parameters)};
}

std::string capture_name(const std::string& entry, std::size_t group, std::int64_t launch) {
  std::string name = without_template_arguments(demangle_kernel(entry).qualified);
  name = underscored(name.substr(name.rfind(':') + 1, 60));
  return fmt::format("{}-{}-launch{}{}", name, group + 1, launch, kCaptureExtension);
}

/// Gives the arrays that are on disk their sizes there. Returns the launch with only the others.
CapturedLaunch measure_saved_arrays(CapturedLaunch& launch) {
  CapturedLaunch unsaved{launch.file};
  for (auto& [name, bytes] : launch.arrays) {
    std::error_code absent;
    const auto saved =
        static_cast<std::int64_t>(std::filesystem::file_size(launch.file.parent_path() / name, absent));
    absent ? unsaved.arrays[name] = bytes : launch.bytes += saved - std::exchange(bytes, saved);
  }
  return unsaved;
}

}  // namespace

bool Capturer::is_wanted(const std::string& entry) const {
  const std::string name = demangle_kernel(entry).qualified;
  const auto is_in_name = [&](const std::string& part) {
    return part == entry || name.find(part) != std::string::npos;
  };
  return options_->max_bytes > 0 &&
         (options_->kernels.empty() || std::ranges::any_of(options_->kernels, is_in_name));
}

void Capturer::add_group(const LoadedFunction* function) {
  LaunchGroup& group = log_->groups.back();
  Tally& tally = tallies_.emplace_back(Tally{&kernel_launches_[{group.key.entry, group.key.code_hash}]});
  if (function == nullptr || !function->image) {
    group.obstacle = text_of(function == nullptr ? Obstacle::graph_not_seen : Obstacle::code_not_seen);
  } else if (!is_wanted(group.key.entry)) {
    group.obstacle = text_of(Obstacle::filtered_out);
  } else {
    const Stopwatch watch;
    tally.study = &studies_.of(*function, group.key.device);
    group.obstacle = options_->launches.empty() ? "" : text_of(Obstacle::filtered_out);
    log_->capture_s += watch.seconds();
  }
}

void Capturer::rule_out(std::size_t group, const Diagnostic& cause) {
  if (std::exchange(tallies_[group].study, nullptr) != nullptr)
    log_->groups[group].obstacle = to_string(cause);
}

bool Capturer::is_due(std::size_t group, const LaunchShape& shape) const {
  if (!options_->launches.empty())
    return std::ranges::count(options_->launches, *tallies_[group].kernel_launches) > 0;
  const LaunchGroup& own = log_->groups[group];
  if (own.launches == 1) return options_->has_filter() || untimed_bytes_ < options_->max_bytes;
  const bool has_doubled = std::has_single_bit(static_cast<std::uint64_t>(own.launches));
  if (own.captures.empty()) return has_doubled;
  if (own.captures.size() >= kMostCaptures) return false;
  const auto size = own.sizes.find(shape);
  if (size != own.sizes.end() && size->second.time_us > kShareOfMainSize * own.time_us &&
      std::has_single_bit(static_cast<std::uint64_t>(size->second.launches)) &&
      std::ranges::count(own.captures, shape, &CapturedLaunch::shape) == 0)
    return true;
  // With a grid that keeps changing, a launch that is far larger than any captured one matters more.
  const auto blocks = [](const CapturedLaunch& launch) { return launch.shape.grid.blocks(); };
  if (shape.grid.blocks() > kFarLarger * blocks(std::ranges::max(own.captures, {}, blocks))) return true;
  return own.captures.back().loaded_bytes <= kMostBytesOfSeveral &&
         std::ranges::count(kCapturedLaunches, own.launches) > 0;
}

bool Capturer::becomes_idle(CUstream stream) {
  Stopwatch since_progress;
  for (std::size_t running = SIZE_MAX; UBENCH_DRIVER(cuStreamQuery)(stream) == CUDA_ERROR_NOT_READY;
       pause_briefly()) {
    if (const std::size_t now = timer_->collect(); now != std::exchange(running, now)) since_progress = {};
    if (waits_given_up_ >= kMostWaitsGivenUp || since_progress.seconds() > kIdlePatienceS) {
      ++waits_given_up_;
      return false;
    }
  }
  timer_->collect();
  return true;
}

/// Whether the group's share of GPU time is too small to capture, judged without waiting for queued launches.
bool Capturer::is_minor(std::size_t group) const {
  const LaunchGroup& own = log_->groups[group];
  const auto timed = static_cast<double>(tallies_[group].timed_launches);
  return !options_->has_filter() && timed > 0 &&
         share_so_far(log_->groups, own).value_or(1) * static_cast<double>(own.launches) <
             kLeastShare * timed;
}

void Capturer::capture(std::size_t group, const LoadedFunction& function, Capture taken,
                       const LaunchMode& mode, CUstream stream) {
  LaunchGroup& counted = log_->groups[group];
  const std::int64_t most_bytes = options_->max_bytes;
  complete_capture(taken, function, *tallies_[group].study, mode, *allocations_, stream, most_bytes);
  // Without PTX it gets only its figures, so a large capture would waste the room that other kernels need.
  if (taken.ptx.empty() && !options_->has_filter() && capture_bytes(taken) > most_bytes / kLargeDivisor)
    throw Error(text_of(Obstacle::large_without_ptx, capture_bytes(taken) >> 20));
  if (written_bytes_ > kMostRewrites * options_->max_bytes) throw Error(text_of(Obstacle::out_of_room));
  const ReadMemory read_blocks = allocations_->skipping_gaps(device_reader(stream));
  // One that the user asks for is whole by itself, so that it can be moved.
  CapturedLaunch launch{
      .file = folder_ / capture_name(counted.key.entry, group, taken.launch_number),
      .number = taken.launch_number,
      .bytes = capture_bytes(taken),
      .arrays = options_->has_filter() ? SharedArrays{} : share_large_blocks(taken, read_blocks),
      .shape = taken.key.shape,
      .loaded_bytes = capture_bytes(taken)};
  const CapturedLaunch fresh = measure_saved_arrays(launch);
  if (!make_room(log_->groups, group, launch, options_->max_bytes))
    throw Error(text_of(Obstacle::out_of_room));
  has_news_ = true;
  try {
    save_capture(taken, read_blocks, launch.file);
  } catch (const Error&) {
    delete_captures({&fresh, 1}, {});
    throw;
  }
  measure_saved_arrays(launch);
  std::int64_t new_bytes = launch.bytes;
  for (const auto& [name, bytes] : launch.arrays) new_bytes -= fresh.arrays.contains(name) ? 0 : bytes;
  if (counted.time_us == 0) untimed_bytes_ += new_bytes;
  written_bytes_ += new_bytes;
  counted.captures.push_back(launch);
}

void Capturer::offer(std::size_t group, const LoadedFunction& function, const LaunchShape& shape,
                     const LaunchMode& mode, std::span<void* const> parameters, CUstream stream) {
  LaunchGroup& counted = log_->groups[group];
  const std::int64_t number = ++*tallies_[group].kernel_launches;
  if (tallies_[group].study == nullptr || parameters.size() != function.parameter_sizes.size()) return;
  sample_launch(counted, function, shape, parameters);
  if (!is_due(group, shape) || is_minor(group)) return;
  if (!becomes_idle(stream)) {
    counted.obstacle = text_of(Obstacle::stream_stays_busy);
  } else if (options_->has_filter() || share_so_far(log_->groups, counted).value_or(1) >= kLeastShare) {
    const Stopwatch watch;
    Capture taken{.key = counted.key, .launch_number = number, .parameters = function.copies_of(parameters)};
    taken.key.shape = shape;
    try {
      capture(group, function, std::move(taken), mode, stream);
    } catch (const Error& failure) {
      counted.obstacle = failure.what();
    }
    log_->capture_s += watch.seconds();
  }
}

}  // namespace ubench
