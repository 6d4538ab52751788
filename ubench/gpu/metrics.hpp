#pragma once

#include <array>
#include <string>
#include <vector>

#include "ubench/gpu/cupti_host.hpp"

namespace ubench {

/// L1's counts of requests and hits, whatever instruction made them. On an H100 they add two passes that take
/// 1.1 ms a launch each, so the defaults count plain loads and stores only. Asking for these replaces those.
inline constexpr std::array kThoroughMetrics{"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
                                             "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
                                             "l1tex__t_sector_hit_rate.pct"};

/// The default metrics that this chip has, under its own names for them, and then `extra`, each once.
/// Throws InputError for an extra name that the chip does not have.
std::vector<Metric> choose_metrics(const Chip& chip, const std::vector<std::string>& extra);

}  // namespace ubench
