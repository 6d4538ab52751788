#include "ubench/tune/guide.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ubench/kernel/launch.hpp"

namespace ubench {
namespace {

// The model's error, as standard deviations of the logarithm of the time. These and the traits' scales were
// chosen by replaying the search on the sweeps of the probes and the validation kernels.
constexpr double kCommonError = 0.3;  ///< Shared by all shapes.
constexpr double kSlopeError = 0.15;  ///< For each factor of e between predicted times.
constexpr double kBroadError = 0.18;  ///< Shared by shapes that are roughly alike,
constexpr double kFineError = 0.07;   ///< and by those that are very much alike.
constexpr double kNoise = 0.02;       ///< Of one sample, which falls in one of two modes 4% apart.

// These two, and the scales of a variant's traits, are set by judgement.
constexpr double kChangeError = 0.07;  ///< Shared by variants that make one kind of change,
constexpr double kCodeError = 0.05;    ///< and by those that have the same code.

double variant_covariance(const Variant& a, const Variant& b) {
  const auto both = [&](auto has) { return has(a) && has(b) ? 1 : 0; };
  const int coarsened = both([](const Variant& one) { return one.factor > 1; });
  const int changes =
      (a.coarsening == b.coarsening ? coarsened : 0) +
      both([&](const Variant& one) { return one.order != BlockOrder::rows && a.order == b.order; }) +
      both([](const Variant& one) { return one.remap.has_value(); }) +
      both([](const Variant& one) { return one.max_registers > 0; }) +
      both([](const Variant& one) { return one.resident_blocks > 0; });
  return kChangeError * kChangeError * changes +
         (a.code() == b.code() && !a.code().empty() ? kCodeError * kCodeError : 0);
}

double expected_gain(double lead, double deviation) {
  const double score = lead / deviation;
  return lead * std::erfc(-score / std::numbers::sqrt2) / 2 +
         deviation * std::exp(-score * score / 2) / std::sqrt(2 * std::numbers::pi);
}

}  // namespace

/// Scaled so that shapes one apart in any trait are only loosely alike.
Guide::Traits Guide::traits_of(const Kernel& kernel, const Prediction& prediction) {
  const Shape block = prediction.block;
  const Variant& variant = prediction.settings.variant;
  const Grid grid = variant.empty()
                        ? prediction.grid
                        : remapped_grid(variant, grid_of(kernel.rule, kernel.extent, config_of(prediction)));
  // Under any other rule, the extent says nothing of a block's sides.
  const Extent extent =
      kernel.rule.grid.empty() ? kernel.extent : Extent{grid.blocks() * block.x, block.y, block.z};
  std::array<double, 2> parameters{};
  for (std::size_t at = 0; const Parameter& parameter : prediction.settings.parameters)
    parameters.at(at++ % parameters.size()) +=
        std::log2(1 + std::abs(static_cast<double>(parameter.value))) / 3;
  const auto side = [&](int axis) {
    return static_cast<double>(std::min<std::int64_t>(block[axis], extent[axis]));
  };
  const double lanes_used =
      static_cast<double>(extent.size()) / (static_cast<double>(grid.blocks()) * block.warps() * kWarpSize);
  const double warp_width = std::min<double>(side(0), kWarpSize);
  const double doublings = std::log2(variant.factor);
  return {std::log(prediction.time_us),
          std::log2(side(0) * side(1) * side(2)) / 3,
          std::log2(warp_width) / 3,
          std::log2(std::min(side(1), kWarpSize / warp_width)) / 4,
          std::log2(side(0)) / 8,
          std::log2(side(1)) / 8,
          std::log2(side(2)) / 8,
          std::log2(prediction.occupancy) / 2,
          lanes_used / 0.4,
          parameters[0],
          parameters[1],
          doublings / 4,
          variant.axis == 1 ? doublings / 5 : 0,
          variant.axis == 2 ? doublings / 5 : 0,
          variant.coarsening == Coarsening::strided ? 0.3 : 0,
          variant.coarsening == Coarsening::unrolled ? doublings / 3 : 0,
          variant.order != BlockOrder::rows ? 0.5 : 0};
}

double Guide::covariance(const Candidate& a, const Candidate& b) {
  double squares = 0;
  for (std::size_t trait = 0; trait < a.traits.size(); ++trait)
    squares += std::pow(a.traits[trait] - b.traits[trait], 2);
  const double distance = std::sqrt(3 * squares);
  return kCommonError * kCommonError + kSlopeError * kSlopeError * a.traits[0] * b.traits[0] +
         kBroadError * kBroadError * (1 + distance) * std::exp(-distance) +
         kFineError * kFineError * std::exp(-2 * distance) +
         variant_covariance(a.config.settings.variant, b.config.settings.variant);
}

Guide::Guide(const Kernel& kernel, std::span<const Prediction> predictions) {
  if (predictions.empty()) return;
  const double fastest_us = std::ranges::min(predictions, {}, &Prediction::time_us).time_us;
  for (Prediction prediction : predictions) {
    prediction.time_us /= fastest_us;
    Candidate& added = candidates_.emplace_back(
        Candidate{config_of(prediction), traits_of(kernel, prediction), std::log(prediction.time_us)});
    added.variance = covariance(added, added);
  }
}

std::optional<Config> Guide::next() const {
  std::optional<Config> chosen;
  double most = -std::numeric_limits<double>::infinity();
  for (const Candidate& candidate : candidates_) {
    if (!candidate.open) continue;
    const double gain =
        best_ ? expected_gain(*best_ - candidate.mean, std::sqrt(std::max(candidate.variance, 1e-12)))
              : -candidate.mean;
    if (gain > most) {
      most = gain;
      chosen = candidate.config;
    }
  }
  return chosen;
}

void Guide::learn(const Config& config, double time_us) {
  const auto found = std::ranges::find(candidates_, config, &Candidate::config);
  if (found == candidates_.end() || !found->open) return;
  found->open = false;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the loop changes the original.
  const Candidate seen = *found;
  const double scale = std::sqrt(std::max(seen.variance, 0.0) + kNoise * kNoise);
  if (!best_) offset_ = std::log(time_us) - seen.mean;
  const double measured = std::log(time_us) - offset_;
  best_ = std::min(best_.value_or(measured), measured);
  for (Candidate& candidate : candidates_) {
    const double explained =
        std::inner_product(seen.loadings.begin(), seen.loadings.end(), candidate.loadings.begin(), 0.0);
    const double loading = candidate.loadings.emplace_back((covariance(candidate, seen) - explained) / scale);
    candidate.mean += loading * (measured - seen.mean) / scale;
    candidate.variance -= loading * loading;
  }
}

void Guide::drop(const Config& config) {
  drop_if([&](const Config& other) { return other == config; });
}

void Guide::drop_if(const std::function<bool(const Config&)>& unwanted) {
  for (Candidate& candidate : candidates_) candidate.open = candidate.open && !unwanted(candidate.config);
}

}  // namespace ubench
