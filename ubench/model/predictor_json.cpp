#include "ubench/model/predictor_json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/model/generations.hpp"
#include "ubench/predict/features.hpp"

namespace ubench {
namespace {

constexpr std::int64_t kMostCacheBytes = std::int64_t{1} << 40;

template <class T>
struct ArchitectureKey {
  const char* name;
  T Architecture::*member;
};

constexpr auto kCostKeys = std::to_array<ArchitectureKey<InstructionCost>>({
    {"special_register", &Architecture::special_register},
    {"move", &Architecture::move},
    {"constant_load", &Architecture::constant_load},
    {"access", &Architecture::access},
    {"shared_load", &Architecture::shared_load},
    {"local_load", &Architecture::local_load},
    {"shuffle", &Architecture::shuffle},
    {"control", &Architecture::control},
    {"jump", &Architecture::jump},
    {"branch", &Architecture::branch},
    {"logic", &Architecture::logic},
    {"logic_64", &Architecture::logic_64},
    {"shift_left", &Architecture::shift_left},
    {"add", &Architecture::add},
    {"add_64", &Architecture::add_64},
    {"multiply", &Architecture::multiply},
    {"multiply_add", &Architecture::multiply_add},
    {"multiply_wide", &Architecture::multiply_wide},
    {"multiply_64", &Architecture::multiply_64},
    {"divide", &Architecture::divide},
    {"divide_64", &Architecture::divide_64},
    {"resize_integer", &Architecture::resize_integer},
    {"float_sign", &Architecture::float_sign},
    {"fp32", &Architecture::fp32},
    {"fp64", &Architecture::fp64},
    {"fp32_divide", &Architecture::fp32_divide},
    {"fp64_divide", &Architecture::fp64_divide},
    {"sfu", &Architecture::sfu},
    {"sfu_reduced", &Architecture::sfu_reduced},
    {"sfu_scaled", &Architecture::sfu_scaled},
});

constexpr auto kStructureKeys = std::to_array<ArchitectureKey<double>>({
    {"schedulers", &Architecture::schedulers},
    {"predicated_instructions", &Architecture::predicated_instructions},
    {"words_in_flight", &Architecture::words_in_flight},
    {"unrolling", &Architecture::unrolling},
    {"unrolled_instructions", &Architecture::unrolled_instructions},
    {"l2_reuse_share", &Architecture::l2_reuse_share},
    {"l2_slice_bytes", &Architecture::l2_slice_bytes},
    {"l2_carried_share", &Architecture::l2_carried_share},
    {"l2_edge_sharpness", &Architecture::l2_edge_sharpness},
});

static_assert(kCostKeys.size() * sizeof(InstructionCost) + kStructureKeys.size() * sizeof(double) ==
              sizeof(Architecture));

Json architecture_json(const Architecture& architecture) {
  Json json;
  for (const auto& [name, member] : kStructureKeys) json[name] = compact_number(architecture.*member);
  for (const auto& [name, member] : kCostKeys) {
    const auto [issue, latency, integer, fp64, sfu, fp32] = architecture.*member;
    json["instructions"][name] = compact_column(std::array{issue, latency, integer, fp64, sfu, fp32});
  }
  return json;
}

Json fit_json(const std::optional<FitQuality>& fit) {
  if (!fit) return {};
  Json json = {{"probes", fit->probes},
               {"left_out_median_error", number_or_null(fit->median_error)},
               {"left_out_90th_percentile_error", number_or_null(fit->ninetieth_percentile_error)}};
  for (const auto& [limiter, ratios] : fit->time_ratios)
    json["left_out_time_ratios"][limiter] = {{"low", ratios.low}, {"high", ratios.high}};
  return json;
}

FitQuality read_fit(const Field& fit) {
  FitQuality quality{fit["probes"].small_integer(1), optional_number(fit, "left_out_median_error", 0),
                     optional_number(fit, "left_out_90th_percentile_error", 0)};
  if (const std::optional<Field> ratios = fit.find("left_out_time_ratios")) {
    for (const std::string& limiter : ratios->keys()) {
      const Field own = (*ratios)[limiter];
      quality.time_ratios[limiter] = {own["low"].number(0, 1), own["high"].number(1, kMostRate)};
    }
  }
  return quality;
}

Json evidence_json(const Evidence& evidence) {
  const auto column = [&](const auto& value_of) {
    return compact_column(
        map_to_vector(evidence.probes(), [&](const SeenProbe& probe) -> double { return value_of(probe); }));
  };
  Json json = {{"far", compact_number(evidence.far())},
               {"log_ratio", column(std::mem_fn(&SeenProbe::log_ratio))}};
  for (std::size_t feature = 0; feature < kFeatureCount; ++feature)
    json["features"][feature_names()[feature]] =
        column([&](const SeenProbe& probe) { return probe.features[feature]; });
  return json;
}

Evidence read_evidence(const Field& field) {
  constexpr ColumnRule kRule{-1e4, 1e4};
  std::vector<SeenProbe> probes =
      map_to_vector(read_column(field["log_ratio"], {-50, 50}), [](double log_ratio) {
        return SeenProbe{{}, static_cast<float>(log_ratio)};
      });
  if (probes.size() < Evidence::kFewestProbes)
    field["log_ratio"].reject(fmt::format("must hold at least {} probes", Evidence::kFewestProbes));
  for (std::size_t feature = 0; feature < kFeatureCount; ++feature) {
    const std::vector<double> column =
        read_column(field["features"][feature_names()[feature]], kRule, probes.size());
    for (std::size_t probe = 0; probe < probes.size(); ++probe)
      probes[probe].features[feature] = static_cast<float>(column[probe]);
  }
  return {std::move(probes), field["far"].number(1e-3, 1e3)};
}

Json clusters_json(const ClusterRates& rates) {
  if (rates.sm_shares.empty()) return nullptr;
  return {{"dispatch_factors", rates.dispatch_factors},
          {"sm_shares", rates.sm_shares},
          {"barrier_us", rates.barrier_us}};
}

ClusterRates read_clusters(const Field& field) {
  std::vector<double> factors = read_column(field["dispatch_factors"], {kLeastRate, kMostRate});
  std::vector<double> shares = read_column(field["sm_shares"], {kLeastRate, 1}, factors.size());
  return {std::move(factors), std::move(shares), field["barrier_us"].number(0, kMostRate)};
}

}  // namespace

Json predictor_json(const Predictor& predictor) {
  Json rates = Json::object();
  for (const auto& [name, member] : rate_fields()) rates[std::string(name)] = predictor.rates.*member;
  Json variant_rates = Json::object();
  for (const auto& [name, member] : variant_rate_fields())
    variant_rates[std::string(name)] = predictor.variant_rates.*member;
  const MemorySystem& memory = predictor.memory;
  return {{"clock_mhz", predictor.clock_mhz},
          {"memory",
           {{"l1_and_shared_bytes", memory.l1_and_shared_bytes},
            {"l2_bytes", memory.l2_bytes},
            {"warm_l2", memory.warm_l2},
            {"coalescing", kCoalescingNames.at(static_cast<std::size_t>(memory.coalescing))},
            {"l1_caches_loads", memory.l1_caches_loads},
            {"l1_bytes", memory.l1_bytes},
            {"camping_partitions", memory.camping_partitions}}},
          {"architecture", architecture_json(predictor.architecture)},
          {"rates", std::move(rates)},
          {"fit", fit_json(predictor.fit)},
          {"variant_rates", predictor.variant_fit ? std::move(variant_rates) : Json()},
          {"variant_fit", fit_json(predictor.variant_fit)},
          {"clusters", clusters_json(predictor.clusters)},
          {"evidence", predictor.evidence ? evidence_json(*predictor.evidence) : Json()}};
}

MemorySystem read_memory_system(const Field& field) {
  MemorySystem memory{field["l1_and_shared_bytes"].integer(0, kMostCacheBytes),
                      field["l2_bytes"].integer(0, kMostCacheBytes), field["warm_l2"].boolean()};
  if (const auto rule = field.find("coalescing"))
    memory.coalescing = static_cast<Coalescing>(read_choice(*rule, kCoalescingNames));
  if (const auto caches = field.find("l1_caches_loads")) memory.l1_caches_loads = caches->boolean();
  if (const auto bytes = field.find("l1_bytes")) memory.l1_bytes = bytes->integer(0, kMostCacheBytes);
  if (const auto count = field.find("camping_partitions"))
    memory.camping_partitions = count->small_integer(0, 1024);
  return memory;
}

void read_architecture(const Field& field, Architecture& architecture) {
  for (const auto& [name, member] : kStructureKeys) {
    if (const auto given = field.find(name)) architecture.*member = given->number(0.01, 1e6);
  }
  const std::optional<Field> costs = field.find("instructions");
  for (const auto& [name, member] : kCostKeys) {
    if (const auto given = costs ? costs->find(name) : std::nullopt) {
      std::vector<double> cost = read_column(*given, {0, 1e6}, given->json().size() == 5 ? 5 : 6);
      cost.resize(6, (architecture.*member).fp32);
      architecture.*member = {cost[0], cost[1], cost[2], cost[3], cost[4], cost[5]};
    }
  }
}

Predictor read_predictor(const Field& field, const DeviceLimits& limits) {
  Predictor predictor{.clock_mhz = field["clock_mhz"].number(1, kMaxClockMhz),
                      .memory = read_memory_system(field["memory"]),
                      .architecture = implied_architecture(limits)};
  if (const auto given = field.find("architecture")) read_architecture(*given, predictor.architecture);
  for (std::size_t index = 0; const auto& [name, member] : rate_fields()) {
    if (index < kRequiredRates || field["rates"].find(name)) {
      predictor.rates.*member = field["rates"][name].number(kLeastRate, kMostRate);
    } else if (index < kRatesOffIfAbsent) {
      predictor.rates.*member = kLeastRate;
    }
    ++index;
  }
  if (const auto fit = field.find("fit")) predictor.fit = read_fit(*fit);
  if (const auto clusters = field.find("clusters")) predictor.clusters = read_clusters(*clusters);
  if (const auto seen = field.find("evidence"))
    predictor.evidence = std::make_shared<Evidence>(read_evidence(*seen));
  if (const auto fit = field.find("variant_fit")) {
    predictor.variant_fit = read_fit(*fit);
    for (const auto& [name, member] : variant_rate_fields())
      predictor.variant_rates.*member = field["variant_rates"][name].number(kLeastRate, kMostRate);
  }
  return predictor;
}

}  // namespace ubench
