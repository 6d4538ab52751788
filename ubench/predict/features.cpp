#include "ubench/predict/features.hpp"

#include <cmath>

namespace ubench {
namespace {

double part(double some, double whole) { return whole > 0 ? some / whole : 0; }
/// Of an amount that may be 0.
double log_of(double amount) { return std::log2(1 + std::max(amount, 0.0)); }

using NamedFeatures = std::array<std::pair<std::string_view, double>, kFeatureCount>;

NamedFeatures named_features(const Demands& d, const LaunchTime& time, const Predictor& predictor,
                             const DeviceLimits& limits) {
  using enum Limiter;
  const auto share = [&](Limiter limiter) { return time.alone_us[limiter] / time.time_us; };
  const double per_sm = std::ceil(d.blocks / limits.sm_count);
  const double together = std::min<double>(d.resident_blocks, per_sm);
  const double waves = per_sm / d.resident_blocks;
  const double rounds = d.warp[Effort::load_rounds];
  const double shared = d.work[Effort::shared_wavefronts];
  const RequestCounts loads = d.loads();
  const RequestCounts& stores = d.of(AccessKind::store);
  return {{
      {"launch", share(launch)},
      {"dispatch", share(dispatch)},
      {"issue", share(issue)},
      {"integer", share(integer)},
      {"fp32", share(fp32)},
      {"fp64", share(fp64)},
      {"sfu", share(sfu)},
      {"l1", share(l1)},
      {"l2", share(l2)},
      {"atomics", share(atomics)},
      {"dram", share(dram)},
      {"latency", share(latency)},
      {"waves", std::log2(waves)},
      {"last_wave", waves / std::ceil(waves)},
      {"blocks_on_sm", std::log2(per_sm)},
      {"busy_sms", d.blocks / (per_sm * limits.sm_count)},
      {"block_warps", std::log2(d.warps_per_block)},
      {"resident_warps", together * d.busy_warps_per_block / limits.max_warps_per_sm},
      {"busy_warps", d.busy_warps / (d.blocks * d.warps_per_block)},
      {"heaviest_block", std::log2(d.heaviest_block)},
      {"instructions", log_of(d.warp[Effort::issue])},
      {"chain", part(d.warp[Effort::chain], d.warp[Effort::issue])},
      {"barriers", log_of(d.warp[Effort::barriers])},
      {"load_rounds", log_of(rounds)},
      {"far_rounds", part(d.far_rounds, rounds)},
      {"dram_rounds", d.dram_round_share * time.dram_share},
      {"loads_in_round", log_of(part(loads.requests / d.busy_warps, rounds))},
      {"load_sectors", log_of(part(loads.sectors, loads.requests))},
      {"load_lines", log_of(part(loads.lines, loads.requests))},
      {"store_sectors", log_of(part(stores.sectors, stores.requests))},
      {"store_lines", log_of(part(stores.lines, stores.requests))},
      {"unfilled_stores", part(d.unfilled_store_bytes, kSectorBytes * stores.sectors)},
      {"l1_fill", log_of(16 * d.working_set_bytes * together / d.l1_bytes)},
      {"l1_misses", part(time.l2_read_sectors, loads.sectors)},
      {"sharing_warps", std::log2(d.sharing_warps)},
      {"l2_writes", part(time.l2_write_sectors, time.l2_read_sectors + time.l2_write_sectors)},
      {"l2_fill", log_of(16 * part(d.data_bytes, static_cast<double>(predictor.memory.l2_bytes)))},
      {"dram_writes", part(d.dram_write_bytes, d.dram_read_bytes + d.dram_write_bytes)},
      {"block_pages", log_of(d.block_pages)},
      {"shared_memory", part(shared, shared + d.all_requests().wavefronts)},
  }};
}

}  // namespace

std::span<const std::string_view, kFeatureCount> feature_names() {
  static const auto names = [] {
    std::array<std::string_view, kFeatureCount> all;
    std::ranges::transform(named_features({}, {}, {}, {}), all.begin(), &NamedFeatures::value_type::first);
    return all;
  }();
  return names;
}

Features features_of(const Demands& demands, const LaunchTime& time, const Predictor& predictor,
                     const DeviceLimits& limits) {
  Features features{};
  std::ranges::transform(
      named_features(demands, time, predictor, limits), features.begin(),
      [](const auto& named) { return std::isfinite(named.second) ? static_cast<float>(named.second) : 0; });
  return features;
}

}  // namespace ubench
