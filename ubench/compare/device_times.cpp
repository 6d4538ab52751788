#include "ubench/compare/device_times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "geometry/baselines.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/sweep/profile.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

/// Labels head the columns of tables.
constexpr std::size_t kLongestLabel = 12;

CounterTable kept_counters(const ProbeSummary& probe) {
  CounterTable table{.missing_reason = probe.counters_missing_reason};
  CounterRow best{probe.best.block};
  CounterRow usual{usual_block(probe.extent.rank)};
  for (const CounterPair& counter : probe.counters) {
    table.metrics.push_back({counter.key, ""});
    best.values.push_back(counter.at_best.value_or(NAN));
    usual.values.push_back(counter.at_usual.value_or(NAN));
  }
  if (probe.counters.empty()) return table;
  table.rows.push_back(best);
  if (usual.block != best.block) table.rows.push_back(usual);
  std::ranges::sort(table.rows, {}, &CounterRow::block);
  return table;
}

ProbeTimes kept_times(const ProbeSummary& probe) {
  std::map<Shape, double> times_us{{probe.best.block, probe.best.time_us}};
  for (const ShapeTime& time : probe.leaders) times_us.emplace(time.block, time.time_us);
  for (const ShapeTime& time : probe.powers_of_two) times_us.emplace(time.block, time.time_us);
  for (const BaselineCost& baseline : probe.baselines) {
    if (baseline.time_us) times_us.emplace(baseline.block, *baseline.time_us);
  }
  ProbeTimes result{.summary = probe, .counters = kept_counters(probe)};
  for (const auto& [block, time_us] : times_us) result.times.push_back({block, time_us});
  return result;
}

/// A copy of a model may have been edited, so the times must agree as well as the run.
bool was_fitted_to(const ProbeSummary& probe, const KernelSweep& kernel) {
  if (!probe.timed()) return kernel.timings.empty();
  const Timing* best = kernel.find(probe.best.block);
  // A sweep file rounds to 1/900 of the fastest time, and a model to four digits.
  return best != nullptr && std::abs(best->time_us() / probe.best.time_us - 1) < 0.002;
}

std::string stem_of(const fs::path& file) {
  const fs::path stem = file.extension() == ".json" ? file.stem() : file.filename();
  return (stem.extension() == ".model" ? stem.stem() : stem).string();
}

std::vector<fs::path> likely_sweeps(const std::string& name, const Model& model) {
  std::vector<fs::path> files;
  std::error_code absent;
  if (fs::is_regular_file(name, absent)) {
    for (const std::string& stem : {stem_of(name), device_slug(model.device.name)})
      files.push_back(fs::path(name).replace_filename(stem + ".sweep.json"));
  } else if (const auto bundled = bundled_sweep_file(name)) {
    files.push_back(*bundled);
  }
  std::erase_if(files, [&](const fs::path& file) { return !fs::is_regular_file(file, absent); });
  return files;
}

/// Takes every shape's time from the sweep, if the model was fitted to it.
bool adopt_sweep(DeviceTimes& device, const SweepReader& sweep, const fs::path& file) {
  const Model& model = device.model;
  const Sweep& head = sweep.head();
  if (!model.run || model.run->started_at != head.run.started_at || model.device != head.device) return false;
  std::set<std::string> missing;
  for (const ProbeSummary& probe : model.probes) missing.insert(probe.id);
  std::vector<ProbeTimes> probes;
  sweep.for_each_kernel([&](const KernelSweep& kernel) {
    const auto probe = std::ranges::find(model.probes, kernel.kernel.name, &ProbeSummary::id);
    if (probe == model.probes.end() || !was_fitted_to(*probe, kernel)) return;
    if (missing.erase(probe->id) != 0 && probe->timed())
      probes.push_back(probe_times(kernel, head.device.limits));
  });
  if (!missing.empty()) return false;
  device.probes = std::move(probes);
  device.from_sweep = true;
  device.sweep_file = file.string();
  return true;
}

}  // namespace

std::vector<std::string> labels_for(const std::vector<std::string>& names) {
  const auto folder_of = +[](const fs::path& file) {
    return file.has_parent_path() ? file.parent_path().filename().string() : stem_of(file);
  };
  std::vector<std::string> labels(names.size());
  for (const auto label_of : {stem_of, folder_of}) {
    std::ranges::transform(names, labels.begin(), label_of);
    const auto fits = [](const std::string& label) {
      return !label.empty() && label.size() <= kLongestLabel;
    };
    if (std::set(labels.begin(), labels.end()).size() == names.size() && std::ranges::all_of(labels, fits))
      return labels;
  }
  for (std::size_t at = 0; at < labels.size(); ++at) labels[at] = fmt::format("#{}", at + 1);
  return labels;
}

std::optional<double> ProbeTimes::time_us(Shape block) const {
  const auto found = std::ranges::lower_bound(times, block, {}, &ShapeTime::block);
  return found != times.end() && found->block == block ? std::optional(found->time_us) : std::nullopt;
}

const ProbeTimes* DeviceTimes::find(std::string_view id) const {
  const auto found = std::ranges::find(probes, id, &ProbeTimes::id);
  return found == probes.end() ? nullptr : &*found;
}

std::set<Shape> marked_shapes(const ProbeSummary& probe) {
  std::set<Shape> shapes{probe.best.block};
  for (const BaselineCost& baseline : probe.baselines) shapes.insert(baseline.block);
  return shapes;
}

ProbeTimes probe_times(const KernelSweep& whole, const DeviceLimits& limits) {
  const auto is_plain = [](const auto& record) { return record.settings.empty(); };
  std::optional<KernelSweep> part;
  if (!std::ranges::all_of(whole.timings, is_plain) || !std::ranges::all_of(whole.refused, is_plain))
    part = shapes_alone(whole);
  const KernelSweep& sweep = part ? *part : whole;
  ProbeTimes result{.summary = summarise(sweep, limits), .counters = sweep.counters, .kernel = sweep.kernel};
  result.has_parts = std::ranges::any_of(sweep.timings, &Timing::is_in_part);
  result.times.reserve(sweep.timings.size());
  for (const Timing& timing : sweep.timings) result.times.push_back({timing.block, timing.time_us()});
  // The summary's is rounded, and no shape may seem faster than the best.
  result.summary.best.time_us = sweep.find(result.summary.best.block)->time_us();
  return result;
}

DeviceTimes device_times(Model model) {
  DeviceTimes device{.label = model.device.name};
  device.model = std::move(model);
  for (const ProbeSummary& probe : device.model.probes) {
    if (probe.timed()) device.probes.push_back(kept_times(probe));
  }
  return device;
}

DeviceTimes device_times(Model model, const Sweep& sweep) {
  DeviceTimes device{.label = model.device.name, .from_sweep = true};
  device.model = std::move(model);
  for (const KernelSweep& kernel : sweep.kernels) {
    if (!kernel.timings.empty()) device.probes.push_back(probe_times(kernel, sweep.device.limits));
  }
  return device;
}

std::vector<DeviceTimes> load_device_times(const std::vector<std::string>& models,
                                           const std::vector<std::string>& sweep_files) {
  std::vector<DeviceTimes> devices =
      map_to_vector(models, [&](const std::string& name) { return device_times(load_model(name)); });
  for (const std::string& file : sweep_files) {
    const SweepReader sweep(file);
    bool adopted = false;
    for (DeviceTimes& device : devices) adopted |= adopt_sweep(device, sweep, file);
    if (!adopted) {
      throw InputError(fmt::format("--sweep {} ({}, {}) is not the sweep that {} was fitted to", file,
                                   sweep.head().device.name, sweep.head().run.started_at,
                                   models.size() == 1 ? models.front() : "any of the models"));
    }
  }
  const std::vector<std::string> labels = labels_for(models);
  parallel_for(devices.size(), [&](std::size_t at) {
    DeviceTimes& device = devices[at];
    for (const fs::path& file : likely_sweeps(models[at], device.model)) {
      try {
        if (device.model.run && !device.from_sweep) adopt_sweep(device, SweepReader(file), file);
      } catch (const InputError& failure) {
        device.warnings.push_back(fmt::format("Only the model's own times are used: {}", failure.what()));
      }
    }
    device.label = labels[at];
    device.source = models[at];
  });
  return devices;
}

}  // namespace ubench
