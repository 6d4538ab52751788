#include <fmt/core.h>

#include <algorithm>

#include "reports/workloads.hpp"

namespace ubench {
namespace {

/// Named as probes are, so that `--probe` can pick it.
KernelSweep named(const workloads::ShapeStudy& study, std::string family, const std::string& parameters) {
  KernelSweep sweep = study.sweep;
  std::ranges::replace(family, ' ', '_');
  sweep.kernel.name = family + ':' + parameters;
  sweep.skipped_reason = study.best_missing_reason;
  return sweep;
}

}  // namespace

std::vector<KernelSweep> workload_sweeps(const GemmReport& report) {
  std::vector<KernelSweep> sweeps;
  for (const auto& [precision, size, rows, naive] : report.result.cases) {
    if (naive)
      sweeps.push_back(named(*naive, "naive_" + std::string(to_string(precision)),
                             fmt::format("m={},n={},k={}", size.m, size.n, size.k)));
  }
  return sweeps;
}

std::vector<KernelSweep> workload_sweeps(const CslmReport& report) {
  std::vector<KernelSweep> sweeps;
  for (const workloads::BatchSpeed& speed : report.result.speeds) {
    for (const workloads::ShapeStudy& study : speed.shape_free)
      sweeps.push_back(named(study, study.kernel, fmt::format("batch={}", speed.batch)));
  }
  return sweeps;
}

}  // namespace ubench
