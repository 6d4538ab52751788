#pragma once

#include <optional>
#include <string>

#include "probes/workloads/cslm.hpp"
#include "probes/workloads/gemm.hpp"
#include "ubench/base/json.hpp"

// The workloads' results as tables, and as JSON that holds everything in the tables.

namespace ubench {

struct WorkloadRun {
  std::optional<DeviceInfo> device;  ///< Nothing for a run on the CPU.
  std::string model;                 ///< The model that recommended the shapes.
  double wall_s = 0;
};

struct GemmReport {
  WorkloadRun run;
  int checked_elements = 0;
  workloads::GemmResult result;
};

struct CslmReport {
  WorkloadRun run;
  std::string text;  ///< Where the corpus came from.
  workloads::CslmRequest request;
  workloads::Corpus corpus;
  workloads::CslmResult result;
};

std::string workload_text(const GemmReport& report);
std::string workload_text(const CslmReport& report);
Json workload_json(const GemmReport& report);
Json workload_json(const CslmReport& report);

/// The sweep of each shape-free kernel at each size, under a name of its own.
std::vector<KernelSweep> workload_sweeps(const GemmReport& report);
std::vector<KernelSweep> workload_sweeps(const CslmReport& report);

}  // namespace ubench
