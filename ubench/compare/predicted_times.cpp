#include "ubench/compare/predicted_times.hpp"

#include <algorithm>
#include <set>

#include "geometry/baselines.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench {
namespace {

constexpr std::size_t kShapesPredicted = 400;
/// Probes size their streams by the L2. By an old device's, these would take little longer than the launch.
constexpr std::int64_t kLeastStreamL2Bytes = 16 << 20;

/// Work that fills the largest device, and fits the smallest.
Machine machine_for_all(std::span<const DeviceTimes> devices) {
  Machine all = machine_of(devices.front().model.device);
  for (const DeviceTimes& device : devices) {
    const Machine one = machine_of(device.model.device);
    all = {std::max(all.sm_count, one.sm_count), std::max(all.l2_bytes, one.l2_bytes),
           std::min(all.free_bytes, one.free_bytes)};
  }
  return all;
}

/// The same memory as one plane, for devices whose grids have no z.
Extent flattened(const Extent& extent) { return {extent.x, extent.y * extent.z, 1, 2}; }

/// Nothing if the model came from a build with other probes.
std::optional<Kernel> rebuilt_kernel(const DeviceTimes& measured, const ProbeTimes& probe,
                                     const Extent& extent) {
  if (std::ranges::count(registered_probes(), probe_family(probe.summary.id), &Probe::name) == 0)
    return std::nullopt;
  Kernel kernel =
      probe_kernel(select_instances({probe.id()}).front(), machine_of(measured.model.device), extent).kernel;
  kernel.buffer_sets = probe.summary.buffer_sets;
  take_assembled_resources(kernel, probe.summary.resources);
  return kernel;
}

std::vector<KernelSweep> like_measured(const DeviceTimes& measured, bool flat) {
  std::vector<KernelSweep> probes;
  for (const ProbeTimes& probe : measured.probes) {
    const Extent& extent = probe.summary.extent;
    std::optional<Kernel> kernel = probe.kernel;
    if (flat || !kernel) kernel = rebuilt_kernel(measured, probe, flat ? flattened(extent) : extent);
    if (kernel) probes.push_back({std::move(*kernel), probe.summary.isolates});
  }
  return probes;
}

std::vector<ProbeSummary> bundled_probes() {
  for (const BundledModel& bundled : bundled_models()) {
    if (bundled.is_description) continue;
    if (Model model = load_model(bundled); !model.probes.empty()) return std::move(model.probes);
  }
  return {};
}

std::vector<KernelSweep> from_registry(const std::vector<std::string>& names, const Machine& machine,
                                       bool flat) {
  const std::vector<ProbeSummary> seen = bundled_probes();
  std::vector<KernelSweep> probes;
  const Machine for_streams{machine.sm_count, std::max(machine.l2_bytes, kLeastStreamL2Bytes),
                            machine.free_bytes};
  for (const ProbeInstance& instance : select_instances(names)) {
    const Extent extent = probe_extent(instance, for_streams);
    probes.push_back({probe_kernel(instance, machine, flat ? flattened(extent) : extent).kernel,
                      instance.probe->isolates});
    auto like = std::ranges::find(seen, instance.id(), &ProbeSummary::id);
    if (like == seen.end())
      like = std::ranges::find(seen, instance.probe->name,
                               [](const ProbeSummary& one) { return probe_family(one.id); });
    if (like != seen.end()) take_assembled_resources(probes.back().kernel, like->resources);
  }
  return probes;
}

/// The other devices' best shapes are among them, so that the cost of carrying each is known.
std::vector<Shape> shapes_to_estimate(std::span<const DeviceTimes> devices, const DeviceLimits& limits) {
  std::set<Shape> shapes;
  for (const Shape block : all_shapes(limits)) {
    if (is_warp_multiple(block) || is_power_of_two(block)) shapes.insert(block);
  }
  for (const DeviceTimes& device : devices) {
    for (const ProbeSummary& probe : device.model.probes) shapes.insert(probe.best.block);
  }
  return {shapes.begin(), shapes.end()};
}

/// Estimates often tie, so the best is the plainest of the fastest shapes.
void prefer_plain_best(ProbeTimes& probe) {
  RankedShape& best = probe.summary.best;
  const Extent& extent = probe.summary.extent;
  for (const auto& [block, time_us] : probe.times) {
    const bool fits = block.x <= extent.x && block.y <= extent.y && block.z <= extent.z;
    if (time_us == best.time_us && fits && is_plainer(block, best.block)) best.block = block;
  }
}

/// A probe is right at every shape, so it needs no verdicts.
std::vector<Prediction> predict_probe(const Model& model, const Kernel& kernel,
                                      std::span<const Shape> shapes) {
  const TracedKernel traced(model, kernel);
  return traced.predict(split_launchable(traced.limits(), kernel, configs_of(shapes)).legal);
}

void estimate(DeviceTimes& device, std::vector<KernelSweep> probes, std::span<const Shape> shapes) {
  const DeviceLimits& limits = device.model.device.limits;
  parallel_for(probes.size(), [&](std::size_t at) {
    Kernel& kernel = probes[at].kernel;
    kernel.resources.registers = std::min(kernel.resources.registers, limits.max_registers_per_thread);
    for (const Prediction& prediction : predict_probe(device.model, kernel, shapes))
      probes[at].timings.push_back({prediction.block, {rounded(prediction.time_us, 3)}});
  });
  device.probes.clear();
  for (const KernelSweep& probe : probes) {
    if (!probe.timings.empty()) prefer_plain_best(device.probes.emplace_back(probe_times(probe, limits)));
  }
}

std::vector<ShapeTime> predicted_sample(const Model& model, const Kernel& kernel, const ProbeTimes& probe) {
  std::set<Shape> sample = marked_shapes(probe.summary);
  const std::size_t stride = ceil_div(probe.times.size(), kShapesPredicted);
  for (std::size_t row = 0; row < probe.times.size(); row += stride) sample.insert(probe.times[row].block);
  std::vector<ShapeTime> times;
  for (const Prediction& prediction : predict_probe(model, kernel, std::vector(sample.begin(), sample.end())))
    times.push_back({prediction.block, prediction.time_us});
  return times;
}

}  // namespace

void estimate_probes(std::span<DeviceTimes> devices, const std::vector<std::string>& probe_names) {
  const auto needs_estimates = [](const DeviceTimes& device) {
    return device.estimated() && device.model.predictor;
  };
  if (std::ranges::none_of(devices, needs_estimates)) return;
  const bool flat = std::ranges::any_of(
      devices, [](const DeviceTimes& device) { return device.model.device.limits.max_grid.z == 1; });
  const auto measured = std::ranges::find_if_not(devices, &DeviceTimes::estimated);
  const std::vector<KernelSweep> probes = measured != devices.end()
                                              ? like_measured(*measured, flat)
                                              : from_registry(probe_names, machine_for_all(devices), flat);
  for (DeviceTimes& device : devices) {
    if (needs_estimates(device))
      estimate(device, probes, shapes_to_estimate(devices, device.model.device.limits));
  }
}

void add_predictions(DeviceTimes& device) {
  if (device.estimated() || !device.model.predictor) return;
  std::vector<std::string> failures(device.probes.size());
  parallel_for(device.probes.size(), [&](std::size_t at) {
    ProbeTimes& probe = device.probes[at];
    try {
      if (!probe.kernel) probe.kernel = rebuilt_kernel(device, probe, probe.summary.extent);
      if (probe.kernel) probe.predicted = predicted_sample(device.model, *probe.kernel, probe);
    } catch (const InputError& failure) {
      // The measurements are still worth drawing.
      probe.kernel.reset();
      failures[at] = "There is no prediction for " + probe.id() + ": " + failure.what();
    }
  });
  std::erase(failures, "");
  device.warnings.insert(device.warnings.end(), failures.begin(), failures.end());
}

}  // namespace ubench
