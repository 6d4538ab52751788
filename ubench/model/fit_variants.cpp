#include <cmath>

#include "ubench/base/error.hpp"
#include "ubench/base/json.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/model/fit.hpp"
#include "ubench/model/folds.hpp"
#include "ubench/model/least_squares.hpp"
#include "ubench/predict/variant_code.hpp"
#include "ubench/sweep/ranking.hpp"

namespace ubench {
namespace {

constexpr double kUsualGainError = 0.03;
constexpr double kVariantPrior = 0.1;

/// Each time is as measured, times the model's error at the same launch as written.
std::vector<FitPoint> variant_points(const KernelSweep& probe, const DeviceLimits& limits,
                                     const Predictor& predictor) {
  const Kernel& kernel = probe.kernel;
  const TracedKernel traced(predictor, limits, with_machine_code(kernel, limits));
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  const double fastest_us = std::ranges::min(probe.variants, {}, &VariantTiming::time_us).time_us();
  std::vector<FitPoint> points;
  for (const VariantTiming& timing : probe.variants) {
    const Config config = config_of(timing);
    const Timing* as_written = probe.find(config.as_written());
    const Assembled assembled{timing.registers, timing.local_bytes};
    if (as_written == nullptr || check_launch(limits, kernel, config.as_written()) ||
        !can_launch(limits, kernel, config, assembled))
      continue;
    const VariantCode code = variant_code(rewriter, kernel.resources, config.settings.variant, assembled);
    points.push_back({traced.demands(config, code),
                      timing.time_us() * traced.time_us(config.as_written()) / as_written->time_us(),
                      std::pow(fastest_us / timing.time_us(), 2)});
  }
  return points;
}

Predictor solve_variant_rates(const Predictor& start, const DeviceLimits& limits,
                              const std::vector<const FitPoint*>& points, int rounds) {
  const auto with_rates = [&](std::span<const double> unknowns) {
    constexpr double kFarthest = 5;
    Predictor predictor = start;
    for (std::size_t index = 0; const auto& [name, member] : variant_rate_fields())
      predictor.variant_rates.*member *= std::exp(std::clamp(unknowns[index++], -kFarthest, kFarthest));
    return predictor;
  };
  const auto residuals = [&](std::span<const double> unknowns) {
    const Predictor predictor = with_rates(unknowns);
    std::vector<double> all;
    all.reserve(points.size() + unknowns.size());
    for (const FitPoint* point : points) all.push_back(point->weight * point->log_error(predictor, limits));
    for (const double unknown : unknowns) all.push_back(kVariantPrior * unknown);
    return all;
  };
  return with_rates(
      minimise(residuals, std::vector<double>(variant_rate_fields().size()), kUsualGainError, rounds));
}

/// `folds` holds each point's.
std::vector<double> left_out_errors(const Predictor& start, const DeviceLimits& limits,
                                    const std::vector<const FitPoint*>& points,
                                    const std::vector<std::size_t>& folds) {
  std::vector<double> errors(points.size());
  parallel_for(Folds::kCount, [&](std::size_t fold) {
    std::vector<const FitPoint*> kept;
    for (std::size_t at = 0; at < points.size(); ++at) {
      if (folds[at] != fold) kept.push_back(points[at]);
    }
    const Predictor predictor = solve_variant_rates(start, limits, kept, 3);
    for (std::size_t at = 0; at < points.size(); ++at) {
      if (folds[at] == fold) errors[at] = std::abs(std::expm1(points[at]->log_error(predictor, limits)));
    }
  });
  return errors;
}

}  // namespace

void fit_variants(const SweptProbes& source, Predictor& predictor) {
  const DeviceLimits& limits = source.head().device.limits;
  const auto by_probe =
      source.map([&](const KernelSweep& probe) -> std::pair<std::string, std::vector<FitPoint>> {
        try {
          if (probe.variants.empty()) return {};
          return {probe.kernel.name, variant_points(probe, limits, predictor)};
        } catch (const InputError&) {
          return {};  // FitQuality says how many probes were used.
        }
      });
  FitQuality quality;
  Folds folds;
  std::vector<const FitPoint*> points;
  std::vector<std::size_t> point_folds;
  for (const auto& [name, own] : by_probe) {
    if (own.empty()) continue;
    ++quality.probes;
    for (const FitPoint& point : own) points.push_back(&point);
    point_folds.resize(points.size(), folds.of(name));
  }
  if (points.empty()) return;

  if (folds.has_enough_families())
    set_left_out_errors(quality, left_out_errors(predictor, limits, points, point_folds));
  const VariantRates rates = solve_variant_rates(predictor, limits, points, 12).variant_rates;
  for (const auto& [name, member] : variant_rate_fields())
    predictor.variant_rates.*member = rounded(rates.*member);
  predictor.variant_fit = quality;
}

}  // namespace ubench
