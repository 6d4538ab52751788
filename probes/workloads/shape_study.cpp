#include "probes/workloads/shape_study.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "geometry/baselines.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/cuda_bench.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/sweep/sampler.hpp"

namespace ubench::workloads {
namespace {

/// How many samples of this length fit in `budget_us`, within limits.
std::size_t affordable_samples(double time_us, double budget_us) {
  return static_cast<std::size_t>(std::clamp<double>(budget_us / std::max(time_us, 1.0), 3, kFullSamples));
}

/// Interleaved samples of each shape after a launch to warm up: kFullSamples, or down to 3 if they are slow.
std::vector<Timing> sample_shapes(Bench& bench, const std::vector<Shape>& shapes) {
  constexpr double kBudgetUs = 30e3;
  const std::size_t samples =
      affordable_samples(bench.time_configs(configs_of(shapes)).samples.front().time_us, kBudgetUs);
  std::vector<Shape> queue;
  for (std::size_t round = 0; round < samples; ++round)
    queue.insert(queue.end(), shapes.begin(), shapes.end());
  const TimedBatch batch = bench.time_configs(configs_of(queue));
  std::vector<Timing> timings(shapes.size());
  for (std::size_t index = 0; index < queue.size(); ++index) {
    Timing& timing = timings[index % shapes.size()];
    timing.block = queue[index];
    timing.samples_us.push_back(batch.samples[index].time_us);
  }
  return timings;
}

/// A guess at the mean shape's time over the usual one's. Most legal shapes are under a warp wide.
constexpr double kMeanOverUsual = 4;

/// Sets the best shape, and the other two's times from the same sweep, or else says why not.
void sweep_exhaustively(Bench& bench, std::span<const Shape> shapes, double budget_s, ShapeStudy& study) {
  const double expected_s =
      kMeanOverUsual * study.usual.time_us() * 1e-6 * static_cast<double>(shapes.size());
  if (expected_s > budget_s) {
    study.best_missing_reason = fmt::format(
        "a sweep would take about {:.1f} s, more than --sweep-seconds allows", std::max(expected_s, 0.1));
    return;
  }
  const Stopwatch watch;
  bool in_time = true;
  KernelSweep sweep = study.sweep;
  time_configs(bench, configs_of(shapes),
               {.baselines = {study.usual.block, study.recommended.block},
                .progress = [&](double) { return in_time = watch.seconds() < 2 * budget_s; }},
               sweep);
  if (!in_time) {
    study.best_missing_reason = "the sweep was stopped at twice --sweep-seconds";
    return;
  }
  for (Timing* timing : {&study.usual, &study.recommended}) {
    if (const Timing* swept = sweep.find(timing->block)) *timing = *swept;
  }
  study.best = *std::ranges::min_element(sweep.timings, {}, &Timing::time_us);
  study.disturbances = sweep.stability.flags;
  study.sweep = std::move(sweep);
}

}  // namespace

Progress part_of(const Progress& progress, double first, double last) {
  return [=](std::string_view stage, double done) { progress(stage, first + done * (last - first)); };
}

Kernel describe(const ShapeFreeKernel& source) {
  Kernel kernel = source.kernel;
  attach_ptx(kernel, source.function);
  read_compiled_resources(source.handle, kernel.resources);
  return kernel;
}

std::vector<Shape> choose_shapes(const ShapeChooser& choose, std::span<const Kernel> kernels) {
  const auto first_like = [&](std::size_t at) {
    return static_cast<std::size_t>(std::ranges::find(kernels, kernels[at]) - kernels.begin());
  };
  std::vector<Shape> shapes(kernels.size());
  parallel_for(kernels.size(), [&](std::size_t at) {
    if (first_like(at) == at) shapes[at] = choose(kernels[at]);
  });
  for (std::size_t at = 0; at < shapes.size(); ++at) shapes[at] = shapes[first_like(at)];
  return shapes;
}

ShapeStudy study_shapes(Bench& bench, const Kernel& kernel, Shape recommended, const GpuSetting& gpu) {
  const DeviceLimits& limits = gpu.device.limits;
  const int rank = kernel.extent.rank;
  const auto [legal, refused] =
      split_by_legality(limits, kernel.resources, kernel.extent, all_shapes(limits, rank));
  const std::vector<Timing> pair = sample_shapes(bench, {usual_block(rank), recommended});
  ShapeStudy study{.kernel = kernel.name,
                   .extent = kernel.extent,
                   .usual = pair[0],
                   .recommended = pair[1],
                   .legal_shapes = static_cast<int>(legal.size()),
                   .sweep = {.kernel = kernel,
                             .refused = refused,
                             .counters = {.missing_reason = "a workload collects no counters"}}};
  sweep_exhaustively(bench, legal, gpu.sweep_s, study);
  return study;
}

std::vector<double> sample_on_gpu(const std::function<void()>& enqueue) {
  // A library loads its kernel in the first call, which would make it look too slow to sample fully.
  enqueue();
  CudaBench bench([&](Shape) { enqueue(); });
  return sample_shapes(bench, {Shape{}}).front().samples_us;
}

std::vector<double> sample_on_host(const std::function<void()>& work) {
  constexpr double kBudgetUs = 300e3;
  std::vector<double> samples_us(affordable_samples(wall_time_us(work), kBudgetUs));
  std::ranges::generate(samples_us, [&] { return wall_time_us(work); });
  return samples_us;
}

std::optional<double> per_second(double amount, const std::vector<double>& samples_us) {
  if (samples_us.empty()) return std::nullopt;
  return amount * 1e6 / median(samples_us);
}

double wall_time_us(const std::function<void()>& work, int calls) {
  const Stopwatch watch;
  for (int call = 0; call < calls; ++call) work();
  return watch.seconds() * 1e6 / calls;
}

}  // namespace ubench::workloads
