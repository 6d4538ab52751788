#include "ubench/gpu/cupti_host.hpp"

#include <cuda_runtime_api.h>
#include <cupti_profiler_host.h>
#include <cupti_version.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ubench/gpu/cupti.hpp"

namespace ubench {
namespace {

bool knows_chip(const std::string& name) {
  auto chips = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_GetSupportedChips_Params);
  UBENCH_CUPTI(cuptiProfilerHostGetSupportedChips, chips);
  return std::ranges::count(std::span(chips.ppChipNames, chips.numChips), name) > 0;
}

CuptiHost open_host(const Chip& chip) {
  if (!can_list_metrics())
    throw CountersUnavailable("this CUPTI takes its metrics from the NVIDIA driver; install the driver");
  auto open = UBENCH_CUPTI_PARAMS(
      CUpti_Profiler_Host_Initialize_Params, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
      .pChipName = chip.name.c_str(),
      .pCounterAvailabilityImage = chip.availability.empty() ? nullptr : chip.availability.data());
  const CUptiResult status = UBENCH_CUPTI_FUNCTION(cuptiProfilerHostInitialize)(&open);
  // Each release has another code for a chip that it does not know.
  check_cupti(status == CUPTI_SUCCESS || knows_chip(chip.name) ? status : CUPTI_ERROR_NOT_SUPPORTED,
              "cuptiProfilerHostInitialize for " + chip.name);
  return CuptiHost(open.pHostObject);
}

CuptiImage config_image(const CuptiHost& host, std::vector<const char*> names) {
  auto add = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = host.get(),
                                 .ppMetricNames = names.data(), .numMetrics = names.size());
  UBENCH_CUPTI(cuptiProfilerHostConfigAddMetrics, add);

  auto size = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = host.get());
  UBENCH_CUPTI(cuptiProfilerHostGetConfigImageSize, size);

  CuptiImage image(size.configImageSize);
  auto get = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = host.get(),
                                 .configImageSize = image.size(), .pConfigImage = image.data());
  UBENCH_CUPTI(cuptiProfilerHostGetConfigImage, get);
  return image;
}

}  // namespace

bool can_list_metrics() {
  // With no driver, this release and later ones overflow the stack in reporting that there is none, even
  // when they are asked for their version.
  constexpr bool kNeedsDriver = CUPTI_API_VERSION >= 130200;
  int driver = 0;
  return !kNeedsDriver || (cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0);
}

void CuptiHostRelease::operator()(CUpti_Profiler_Host_Object* host) const {
  auto close = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host);
  UBENCH_CUPTI_FUNCTION(cuptiProfilerHostDeinitialize)(&close);
}

MetricCatalogue::MetricCatalogue(const Chip& chip) : host_(open_host(chip)) {}

std::vector<std::string> MetricCatalogue::forms_of(const std::string& name) const {
  // A dot before the unit's "__" belongs to a group's prefix, not to the suffix.
  const std::string base = name.substr(0, name.find('.', name.find("__")));
  auto properties =
      UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_GetMetricProperties_Params, .pHostObject = host_.get());
  // Before CUDA 13, CUPTI takes only full names. A counter, a ratio and a throughput each have one of these.
  std::string full;
  const auto is_known = [&](const char* suffix) {
    full = base + suffix;
    properties.pMetricName = full.c_str();
    return UBENCH_CUPTI_FUNCTION(cuptiProfilerHostGetMetricProperties)(&properties) == CUPTI_SUCCESS;
  };
  if (std::ranges::none_of(std::array{".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"}, is_known))
    return {};

  auto suffixes = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_GetSubMetrics_Params, .pHostObject = host_.get(),
                                      .metricType = properties.metricType, .pMetricName = full.c_str());
  // Here 13.2 takes only the base.
  if (UBENCH_CUPTI_FUNCTION(cuptiProfilerHostGetSubMetrics)(&suffixes) != CUPTI_SUCCESS) {
    suffixes.pMetricName = base.c_str();
    UBENCH_CUPTI(cuptiProfilerHostGetSubMetrics, suffixes);
  }
  std::vector<std::string> forms;
  for (const char* suffix : std::span(suffixes.ppSubMetrics, suffixes.numOfSubmetrics)) {
    forms.push_back(base + suffix);
  }
  return forms;
}

bool MetricCatalogue::has(const std::string& name) const {
  return std::ranges::count(forms_of(name), name) > 0;
}

MetricSchedule::MetricSchedule(const Chip& chip, std::span<const Metric> metrics)
    : host_(open_host(chip)),
      metrics_(metrics.begin(), metrics.end()),
      config_(config_image(host_, names())) {
  auto count = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params,
                                   .configImageSize = config_.size(), .pConfigImage = config_.data());
  UBENCH_CUPTI(cuptiProfilerHostGetNumOfPasses, count);
  passes_ = static_cast<int>(count.numOfPasses);
}

std::vector<const char*> MetricSchedule::names() const {
  std::vector<const char*> names(metrics_.size());
  std::ranges::transform(metrics_, names.begin(), [](const Metric& metric) { return metric.name.c_str(); });
  return names;
}

std::vector<double> MetricSchedule::evaluate(const CuptiImage& data, std::size_t range) const {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  std::vector<const char*> wanted = names();
  std::vector<double> values(wanted.size(), kNone);
  auto read = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_.get(),
                                  .pCounterDataImage = data.data(), .counterDataImageSize = data.size(),
                                  .rangeIndex = range, .ppMetricNames = wanted.data(),
                                  .numMetrics = wanted.size(), .pMetricValues = values.data());
  UBENCH_CUPTI(cuptiProfilerHostEvaluateToGpuValues, read);
  std::ranges::replace_if(
      values, [](double value) { return std::isinf(value); }, kNone);
  return values;
}

}  // namespace ubench
