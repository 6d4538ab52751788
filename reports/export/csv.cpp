#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "geometry/occupancy.hpp"
#include "reports/export.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/kernel/launch.hpp"

namespace ubench {
namespace {

/// Quoted as RFC 4180 asks. A spreadsheet would run a cell that starts like a formula, so that gets a '.
std::string text_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

/// A config may have been refused because the rule gives it no grid.
Grid grid_or_none(const Kernel& kernel, const Config& config) try {
  return grid_of(kernel.rule, kernel.extent, config);
} catch (const InputError&) {
  return {0, 0, 0};
}

}  // namespace

std::vector<std::string> counter_keys(std::span<const KernelSweep> kernels) {
  std::vector<std::string> keys;
  for (const KernelSweep& sweep : kernels) {
    for (const Metric& metric : sweep.counters.metrics) {
      if (std::ranges::count(keys, metric.key) == 0) keys.push_back(metric.key);
    }
  }
  return keys;
}

std::string csv_rows(const DeviceInfo& device, const KernelSweep& sweep,
                     const std::vector<std::string>& keys) {
  std::string text;
  const auto out = std::back_inserter(text);
  const Kernel& kernel = sweep.kernel;
  const auto start_row = [&](const Config& config) {
    const Shape block = config.block;
    std::string name = kernel.name;
    for (const auto& [parameter, number] : config.settings.parameters)
      name += fmt::format(" {}={}", parameter, number);
    const std::string names = text_cell(device.name) + ',' + text_cell(name);
    const Grid grid = grid_or_none(kernel, config);
    fmt::format_to(out, "{},{},{},{},{},{},{},{},", names, block.x, block.y, block.z, block.threads(), grid.x,
                   grid.y, grid.z);
  };
  for (const Timing& timing : sweep.timings) {
    start_row(config_of(timing));
    fmt::format_to(out, "{:.10g},{},", timing.time_us(), timing.samples_us.size());
    if (timing.samples_us.size() > 1) {
      const Interval interval_us = median_interval(timing.samples_us);
      fmt::format_to(out, "{:.10g},{:.10g},", interval_us.low, interval_us.high);
    } else {
      text += ",,";
    }
    fmt::format_to(
        out, "{:.4g},{:.4g},",
        occupancy(device.limits, resolve(kernel, config_of(timing)).resources(), timing.block).fraction,
        kernel.rule.grid.empty() ? idle_share(kernel.extent, timing.block) : 0);
    const bool counted = std::ranges::binary_search(sweep.counters.rows, config_of(timing), {}, config_of);
    for (const std::string& key : keys) {
      text += ',';
      if (const auto value = counted ? sweep.counters.find(config_of(timing), key) : std::nullopt)
        fmt::format_to(out, "{}", *value);
    }
    text += '\n';
  }
  for (const Refusal& refusal : sweep.refused) {
    start_row(config_of(refusal));
    fmt::format_to(out, ",0,,,,,{}{}\n", text_cell(to_string(refusal.reason)), std::string(keys.size(), ','));
  }
  return text;
}

std::string csv_heading(const std::vector<std::string>& keys) {
  std::string text =
      "device,kernel,block_x,block_y,block_z,threads,grid_x,grid_y,grid_z,time_us,samples,low_us,high_us,"
      "occupancy,idle_share,refused";
  for (const std::string& key : keys) text.append(",").append(text_cell(key));
  return text + '\n';
}

}  // namespace ubench
