// Estimates that start from a model, by way of a description of it.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/estimate.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/model/predictor_json.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

/// A ceiling that the model lacks is taken from its rates.
Json peaks_of(const Model& model) {
  const Predictor& predictor = predictor_of(model);
  const Rates& rates = predictor.rates;
  const DeviceInfo& device = model.device;
  const auto ceiling = [&](std::string_view name, double otherwise) {
    return rounded(model.ceilings.find(name).value_or(otherwise));
  };
  const auto lanes = [&](std::string_view name, double operations, double cycles) {
    const double giga_cycles = device.limits.sm_count * predictor.clock_mhz / 1000;
    return rounded(ceiling(name, operations * giga_cycles * kWarpSize / cycles) / operations / giga_cycles,
                   3);
  };
  const double l2_cycles = ceiling("l2_latency_cycles", rates.l2_latency_cycles + Rates{}.l1_latency_cycles);
  return {
      {"fp32_lanes", lanes("fp32_gflop_s", 2, std::max(rates.fp32_cycles, rates.issue_cycles))},
      {"fp64_lanes", lanes("fp64_gflop_s", 2, rates.fp64_cycles)},
      {"sfu_lanes", lanes("sfu_gop_s", 1, rates.sfu_cycles)},
      {"integer_lanes", rounded(kWarpSize / rates.integer_cycles, 3)},
      {"dram_gb_s", rounded(device.peak_dram_gb_s() > 0 ? device.peak_dram_gb_s() : rates.dram_read_gb_s)},
      {"l2_gb_s", ceiling("l2_read_gb_s", 128 / (rates.l2_read_ns + 4 * rates.l2_read_sector_ns))},
      {"l2_latency_cycles", l2_cycles},
      {"dram_latency_cycles", ceiling("dram_latency_cycles", l2_cycles + rates.dram_extra_latency_cycles)}};
}

std::string description_of_model(const Model& model, const std::string& source) {
  const Predictor& predictor = predictor_of(model);
  const Json device = model.device;
  Json figures = {{"source", "The model " + source}};
  figures.update(device["limits"]);
  for (const char* key : {"memory_bytes", "memory_bus_bits", "memory_clock_mhz", "ecc"})
    figures[key] = device[key];
  figures["sm_clock_mhz"] = predictor.clock_mhz;
  figures.update(predictor_json(predictor)["memory"]);
  figures.update(peaks_of(model));
  return to_text({{"format", kDeviceFormat},
                  {"format_version", 1},
                  {"name", "Like the " + model.device.name},
                  {"figures", Json::array({figures})}});
}

/// A device like the model's, but for `changes`. Each rate moves from the model's own by the factor by which
/// it would in a description.
Estimate estimate_from_model(const Model& model, const std::string& source,
                             std::span<const std::string> changes) {
  const std::string description = description_of_model(model, source);
  const Rates before = predictor_of(estimate_device(description, source).model).rates;
  Estimate estimate = estimate_device(description, source, changes);
  if (const double peak = estimate.model.device.peak_dram_gb_s();
      peak > 0 && peak != model.device.peak_dram_gb_s()) {
    std::vector<std::string> with_peak{
        fmt::format("dram_gb_s={}", rounded(peak))};  // The user's own overrides it.
    with_peak.insert(with_peak.end(), changes.begin(), changes.end());
    estimate = estimate_device(description, source, with_peak);
  }
  Predictor& predictor = estimate.model.predictor.value();
  for (const auto& [name, member] : rate_fields()) {
    // The description's latency of L2 is a whole trip, and the rate of that name is not.
    const bool is_set = member != &Rates::l2_latency_cycles &&
                        std::ranges::count(estimate.figures, name, &DescribedFigure::name) > 0;
    if (!is_set)
      predictor.rates.*member =
          std::clamp(rounded(predictor_of(model).rates.*member * (predictor.rates.*member / before.*member)),
                     kLeastRate, kMostRate);
  }
  predictor.variant_rates = predictor_of(model).variant_rates;
  predictor.variant_fit = predictor_of(model).variant_fit;
  const DeviceLimits& limits = estimate.model.device.limits;
  if (limits.compute_major == model.device.limits.compute_major &&
      limits.compute_minor == model.device.limits.compute_minor) {
    predictor.architecture = predictor_of(model).architecture;
    predictor.clusters = predictor_of(model).clusters;
  }
  return estimate;
}

}  // namespace

Estimate estimate_named(const std::string& name_or_path, std::span<const std::string> changes) {
  const std::string text = load_model_or_description(name_or_path);
  const Json document = parse_json(text, name_or_path);
  return optional_text(Field(document, name_or_path), "format") == kModelFormat
             ? estimate_from_model(model_from_text(text, name_or_path), name_or_path, changes)
             : estimate_device(text, name_or_path, changes);
}

}  // namespace ubench
