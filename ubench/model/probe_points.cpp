#include "ubench/model/probe_points.hpp"

#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/sweep/ranking.hpp"

namespace ubench {
namespace {

/// Of a swept probe: some spread evenly over its ranking, and more that crowd its top.
constexpr int kEvenShapes = 40;
constexpr int kFastShapes = 80;
/// A generated probe gives the fit one shape in so many. More change the rates little, and take longer.
constexpr std::size_t kGeneratedStep = 4;

ProbePoints points_of(const KernelSweep& probe, const DeviceLimits& limits, const Predictor& start) {
  const Kernel& kernel = probe.kernel;
  ProbePoints result{probe_family(kernel.name)};
  std::vector<RankedShape> ranked = rank_timings(probe.timings);
  const TracedKernel traced(start, limits, with_machine_code(kernel, limits));
  // Under a rule, odd blocks are not traced as they are.
  std::erase_if(ranked, [&](const RankedShape& shape) {
    return check_launch(limits, kernel, config_of(shape)).has_value() ||
           (!kernel.rule.empty() &&
            (!is_warp_multiple(shape.block) || traced.has_stand_in(config_of(shape))));
  });
  if (ranked.empty()) return result;
  for (int index = 0; index < kEvenShapes + kFastShapes; ++index) {
    const double place = index < kEvenShapes ? (index + 0.5) / kEvenShapes
                                             : std::pow((index - kEvenShapes + 0.5) / kFastShapes, 3);
    const RankedShape& shape = ranked[static_cast<std::size_t>(place * static_cast<double>(ranked.size()))];
    result.points.push_back(
        {traced.demands(config_of(shape)), shape.time_us, ranked.front().time_us / shape.time_us});
  }
  result.spread.assign(result.points.begin(), result.points.begin() + kEvenShapes);
  // One shape at several occupancies is what tells latency from throughput.
  for (const Timing& timing : probe.variants) {
    if (!timing.settings.variant.code().empty() || check_launch(limits, kernel, config_of(timing))) continue;
    result.points.push_back({traced.demands(config_of(timing)), timing.time_us(),
                             std::min(ranked.front().time_us / timing.time_us(), 1.0)});
  }
  return result;
}

ProbePoints generated_points(const KernelSweep& probe, std::size_t number, const DeviceLimits& limits,
                             const Predictor& start) {
  ProbePoints result{probe.kernel.entry};
  const std::vector<RankedShape> ranked = rank_timings(probe.timings);
  const TracedKernel traced(start, limits, with_machine_code(probe.kernel, limits));
  for (const RankedShape& shape : ranked) {
    if (check_launch(limits, probe.kernel, config_of(shape))) continue;
    result.spread.push_back(
        {traced.demands(config_of(shape)), shape.time_us, ranked.front().time_us / shape.time_us});
  }
  for (std::size_t place = number % kGeneratedStep; place < result.spread.size(); place += kGeneratedStep)
    result.points.push_back(result.spread[place]);
  return result;
}

/// Its times are still summarised, and FitQuality says how many probes were used.
ProbePoints unless_untraceable(const std::function<ProbePoints()>& trace) try {
  return trace();
} catch (const InputError&) {
  return {};
}

}  // namespace

std::vector<ProbePoints> trace_probes(const SweptProbes& source, const Predictor& start) {
  const Sweep& sweep = source.head();
  const DeviceLimits& limits = sweep.device.limits;
  std::vector<Kernel> kernels = source.map([](const KernelSweep& probe) { return probe.kernel; });
  for (const KernelSweep& probe : sweep.generated) kernels.push_back(probe.kernel);
  unless_untraceable([&] {
    if (!kernels.empty()) kernels.front() = with_machine_code(kernels.front(), limits);
    read_machine_code_ahead(map_to_vector(kernels, [](const Kernel& kernel) { return &kernel; }));
    return ProbePoints{};
  });
  std::vector<ProbePoints> all = source.map([&](const KernelSweep& probe) {
    return unless_untraceable([&] { return points_of(probe, limits, start); });
  });
  const std::size_t swept = all.size();
  all.resize(swept + sweep.generated.size());
  parallel_for(sweep.generated.size(), [&](std::size_t number) {
    all[swept + number] =
        unless_untraceable([&] { return generated_points(sweep.generated[number], number, limits, start); });
  });
  std::erase_if(all, [](const ProbePoints& probe) { return probe.points.empty(); });
  return all;
}

}  // namespace ubench
