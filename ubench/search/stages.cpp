#include "ubench/search/stages.hpp"

#include "geometry/sectors.hpp"

namespace ubench {
namespace {

/// Nsight Compute's "Compute (SM)", less the load and store unit.
bool is_arithmetic(Limiter limiter) {
  using enum Limiter;
  return std::ranges::count(std::array{issue, integer, fp32, fp64, sfu}, limiter) > 0;
}

std::vector<std::pair<const char*, double>> predicted_counts(const Demands& demands, const LaunchTime& time) {
  return {{"instructions", demands.work[Effort::issue]},
          {"integer_instructions", demands.work[Effort::integer]},
          {"fp32_instructions", demands.work[Effort::fp32]},
          {"fp64_instructions", demands.work[Effort::fp64]},
          {"sfu_instructions", demands.work[Effort::sfu]},
          {"l1_load_requests", demands.loads().requests},
          {"l1_load_sectors", demands.loads().sectors},
          {"l1_store_sectors", demands.of(AccessKind::store).sectors},
          {"l1_wavefronts", demands.all_requests().wavefronts + demands.work[Effort::shared_wavefronts]},
          {"l2_read_sectors", time.l2_read_sectors},
          {"l2_write_sectors", time.l2_write_sectors},
          {"dram_read_bytes", time.dram_share * demands.dram_read_bytes},
          {"dram_write_bytes", time.dram_share * demands.dram_write_bytes}};
}

}  // namespace

std::vector<UnitLoad> unit_loads(const Model& model, const CounterTable& counters, const Config& config,
                                 double time_us, double blocks) {
  const Predictor& predictor = predictor_of(model);
  const double sm_cycles = model.device.limits.sm_count * predictor.clock_mhz * time_us;
  const auto bytes_at = [&](const char* ceiling) {
    return 1000 * time_us * model.ceilings.find(ceiling).value_or(0);
  };
  const auto count = [&](const char* key) { return counters.find(config, key).value_or(NAN); };
  const auto l2_share = [&](const char* key, const char* ceiling) {
    return kSectorBytes * count(key) / bytes_at(ceiling);
  };
  std::vector<UnitLoad> loads;
  // A share that lacks its counter or its ceiling is not finite.
  const auto add = [&](Limiter unit, double share) {
    if (std::isfinite(share)) loads.push_back({unit, share});
  };
  const Rates& rates = predictor.rates;
  add(Limiter::issue, count("instructions") / (predictor.architecture.schedulers * sm_cycles));
  add(Limiter::integer, count("integer_instructions") * rates.integer_cycles / sm_cycles);
  add(Limiter::fp32, count("fp32_instructions") * rates.fp32_cycles / sm_cycles);
  add(Limiter::fp64, count("fp64_instructions") * rates.fp64_cycles / sm_cycles);
  add(Limiter::sfu, count("sfu_instructions") * rates.sfu_cycles / sm_cycles);
  add(Limiter::l1, count("l1_wavefronts") / sm_cycles);
  // Writes cost L2 more than reads do, but older models have no ceiling for them.
  const double by_kind =
      l2_share("l2_read_sectors", "l2_read_gb_s") + l2_share("l2_write_sectors", "l2_write_gb_s");
  add(Limiter::l2, std::max(l2_share("l2_sectors", "l2_read_gb_s"), std::isfinite(by_kind) ? by_kind : 0));
  add(Limiter::dram, (count("dram_read_bytes") + count("dram_write_bytes")) / bytes_at("dram_copy_gb_s"));
  add(Limiter::dispatch, blocks * rates.block_dispatch_ns / 1000 / time_us);
  std::ranges::sort(loads, std::greater{}, &UnitLoad::share);
  return loads;
}

std::optional<Limiter> StageCheck::measured_limiter() const {
  return !loads.empty() && loads.front().share >= kBusyShare ? std::optional(loads.front().unit)
                                                             : std::nullopt;
}

bool StageCheck::limiters_agree() const {
  if (!measured_limiter()) return std::ranges::count(loads, predicted_limiter, &UnitLoad::unit) == 0;
  return measured_limiter() == predicted_limiter ||
         (is_arithmetic(loads.front().unit) && is_arithmetic(predicted_limiter));
}

std::optional<StageCheck> check_stages(const Model& model, const TracedKernel& traced,
                                       const KernelSweep& sweep, const Config& config) {
  const Timing* timing = sweep.find(config);
  if (timing == nullptr) return std::nullopt;
  const Demands demands = traced.demands(config);
  const LaunchTime time = traced.time(demands);
  StageCheck check{
      .predicted_limiter = time.limiter(), .predicted_us = time.time_us, .measured_us = timing->time_us()};
  for (const auto& [key, predicted] : predicted_counts(demands, time)) {
    if (const auto measured = sweep.counters.find(config, key))
      check.counts.push_back({key, predicted, *measured});
  }
  if (check.counts.empty()) return std::nullopt;
  // As in Nsight Compute, a load is over the kernel's own duration, which leaves out the launch.
  const double duration_us = sweep.counters.find(config, "duration_ns").value_or(INFINITY) / 1000;
  const Kernel& kernel = traced.kernel();
  const auto blocks = static_cast<double>(resolve(kernel, config).grid.blocks() * kernel.grid_unit.threads());
  check.loads = unit_loads(model, sweep.counters, config, std::min(duration_us, check.measured_us), blocks);
  return check;
}

}  // namespace ubench
