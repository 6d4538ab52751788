#include "ubench/gpu/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ubench {
namespace {

/// In order of preference: a key takes the first of its names that the chip has. On Hopper they take four
/// passes. Load requests, store requests and bank conflicts cannot share one, and each of those adds 1.1 ms
/// to a launch. Counting load instructions would be cheaper, but is up to 12% too high where whole warps skip
/// a load.
std::vector<Metric> default_candidates() {
  return {
      {"duration_ns", "gpu__time_duration.sum"},
      {"dram_read_bytes", "dram__bytes_read.sum"},
      {"dram_read_bytes", "dram__bytes_op_read.sum"},
      {"dram_write_bytes", "dram__bytes_write.sum"},
      {"dram_write_bytes", "dram__bytes_op_write.sum"},
      {"l1_load_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
      {"l1_store_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
      {"l1_load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
      {"l1_store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
      {"l1_hit_percent", "l1tex__t_sector_hit_rate.pct"},
      {"l2_hit_percent", "lts__t_sector_hit_rate.pct"},
      {"l2_sectors", "lts__t_sectors.sum"},
      {"instructions", "smsp__inst_executed.sum"},
      {"occupancy_percent", "sm__warps_active.avg.pct_of_peak_sustained_active"},
      {"active_lanes", "smsp__thread_inst_executed_per_inst_executed.ratio"},
      {"bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
      {"l2_read_sectors", "lts__t_sectors_srcunit_tex_op_read.sum"},
      {"l2_write_sectors", "lts__t_sectors_srcunit_tex_op_write.sum"},
      {"l2_requests", "lts__t_requests_srcunit_tex.sum"},
      {"l1_wavefronts", "l1tex__data_pipe_lsu_wavefronts.sum"},
      {"integer_instructions", "sm__inst_executed_pipe_alu.sum"},
      {"fp32_instructions", "sm__inst_executed_pipe_fma.sum"},
      {"fp64_instructions", "sm__inst_executed_pipe_fp64.sum"},
      {"sfu_instructions", "sm__inst_executed_pipe_xu.sum"},
  };
}

std::string advice_for(const std::vector<std::string>& forms, const Chip& chip) {
  std::string suggestions;
  for (const std::string& form : forms) {
    if (form.ends_with(".sum") || form.ends_with(".avg") || form.ends_with(".pct")) {
      suggestions += (suggestions.empty() ? "" : " or ") + form;
    }
  }
  if (!forms.empty())
    return "it needs a suffix, as in " + (suggestions.empty() ? forms.front() : suggestions);
  return fmt::format("`ncu --query-metrics --chip {}` lists the names", chip.name);
}

}  // namespace

std::vector<Metric> choose_metrics(const Chip& chip, const std::vector<std::string>& extra) {
  const MetricCatalogue catalogue(chip);
  std::vector<Metric> metrics;
  const auto chosen = [&](const std::string& key) {
    return std::ranges::count(metrics, key, &Metric::key) > 0;
  };
  for (const Metric& candidate : default_candidates()) {
    if (!chosen(candidate.key) && catalogue.has(candidate.name)) metrics.push_back(candidate);
  }
  for (const std::string& name : extra) {
    if (chosen(name)) continue;
    if (!catalogue.has(name)) {
      throw InputError(fmt::format("--metric: {} has no metric '{}'; {}", chip.name, name,
                                   advice_for(catalogue.forms_of(name), chip)));
    }
    metrics.push_back({name, name});
  }
  return metrics;
}

std::vector<Metric> name_metrics(const Chip& chip, std::span<const Metric> metrics) {
  std::vector<Metric> named(metrics.begin(), metrics.end());
  if (std::ranges::count(named, "", &Metric::name) == 0) return named;
  const MetricCatalogue catalogue(chip);
  const std::vector<Metric> candidates = default_candidates();
  for (Metric& metric : named) {
    if (!metric.name.empty()) continue;
    const auto found = std::ranges::find_if(candidates, [&](const Metric& candidate) {
      return candidate.key == metric.key && catalogue.has(candidate.name);
    });
    if (found == candidates.end())
      throw CountersUnavailable(fmt::format("{} has no counter for {}", chip.name, metric.key));
    metric = *found;
  }
  return named;
}

}  // namespace ubench
