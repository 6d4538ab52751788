#include "ubench/gpu/cupti_range.hpp"

#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <fmt/core.h>

#include <algorithm>

#include "ubench/gpu/cuda.hpp"
#include "ubench/gpu/cupti.hpp"

namespace ubench {
namespace {

/// The runtime's context. The driver is reached through the runtime, so that libcuda is never linked.
CUcontext current_context() {
  constexpr unsigned kDriverApiVersion = 12000;
  check(cudaFree(nullptr), "start CUDA");
  void* entry = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &entry, kDriverApiVersion, cudaEnableDefault,
                                         nullptr),
        "find cuCtxGetCurrent in the driver");
  CUcontext context = nullptr;
  if (entry == nullptr || reinterpret_cast<decltype(&cuCtxGetCurrent)>(entry)(&context) != CUDA_SUCCESS) {
    throw CudaError(cudaErrorDeviceUninitialized, "get the current context");
  }
  return context;
}

CuptiImage counter_availability(CUcontext context) {
  auto query = UBENCH_CUPTI_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, .ctx = context);
  UBENCH_CUPTI(cuptiProfilerGetCounterAvailability, query);  // With no buffer, it gives the size.
  CuptiImage image(query.counterAvailabilityImageSize);
  query.pCounterAvailabilityImage = image.data();
  UBENCH_CUPTI(cuptiProfilerGetCounterAvailability, query);
  return image;
}

std::size_t counter_data_size(CUpti_RangeProfiler_Object* profiler, std::vector<const char*> names,
                              std::size_t ranges) {
  auto size =
      UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, .pRangeProfilerObject = profiler,
                          .pMetricNames = names.data(), .numMetrics = names.size(), .maxNumOfRanges = ranges,
                          .maxNumRangeTreeNodes = static_cast<std::uint32_t>(ranges));
  UBENCH_CUPTI(cuptiRangeProfilerGetCounterDataSize, size);
  return size.counterDataSize;
}

}  // namespace

Chip current_chip() {
  CUcontext context = current_context();
  auto initialize = UBENCH_CUPTI_PARAMS(CUpti_Profiler_Initialize_Params);
  UBENCH_CUPTI(cuptiProfilerInitialize, initialize);

  auto name = UBENCH_CUPTI_PARAMS(CUpti_Device_GetChipName_Params,
                                  .deviceIndex = static_cast<std::size_t>(current_ordinal()));
  UBENCH_CUPTI(cuptiDeviceGetChipName, name);
  return {name.pChipName, counter_availability(context)};
}

void RangeSession::Disable::operator()(CUpti_RangeProfiler_Object* profiler) const {
  auto disable = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_Disable_Params, .pRangeProfilerObject = profiler);
  UBENCH_CUPTI_FUNCTION(cuptiRangeProfilerDisable)(&disable);
}

RangeSession::RangeSession(const MetricSchedule& schedule, std::size_t most_ranges)
    : schedule_(&schedule), capacity_(most_ranges + 1) {
  auto enable = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_Enable_Params, .ctx = current_context());
  UBENCH_CUPTI(cuptiRangeProfilerEnable, enable);
  profiler_.reset(enable.pRangeProfilerObject);
  data_.resize(counter_data_size(profiler_.get(), schedule.names(), capacity_));
}

void RangeSession::begin_batch(std::size_t ranges) {
  ranges_ = ranges;
  auto initialize = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                                        .pRangeProfilerObject = profiler_.get(),
                                        .counterDataSize = data_.size(), .pCounterData = data_.data());
  std::ranges::fill(data_, 0);
  UBENCH_CUPTI(cuptiRangeProfilerCounterDataImageInitialize, initialize);
  auto config = UBENCH_CUPTI_PARAMS(
      CUpti_RangeProfiler_SetConfig_Params, .pRangeProfilerObject = profiler_.get(),
      .configSize = schedule_->config().size(), .pConfig = schedule_->config().data(),
      .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(), .range = CUPTI_AutoRange,
      .replayMode = CUPTI_UserReplay, .maxRangesPerPass = capacity_, .numNestingLevels = 1,
      .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
  UBENCH_CUPTI(cuptiRangeProfilerSetConfig, config);
}

void RangeSession::begin_pass() {
  auto start = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_Start_Params, .pRangeProfilerObject = profiler_.get());
  UBENCH_CUPTI(cuptiRangeProfilerStart, start);
}

bool RangeSession::end_pass() {
  auto stop = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = profiler_.get());
  UBENCH_CUPTI(cuptiRangeProfilerStop, stop);
  return stop.isAllPassSubmitted != 0;
}

void RangeSession::abandon_pass() {
  auto stop = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = profiler_.get());
  UBENCH_CUPTI_FUNCTION(cuptiRangeProfilerStop)(&stop);
}

const CuptiImage& RangeSession::decode() {
  auto decoded =
      UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_DecodeData_Params, .pRangeProfilerObject = profiler_.get());
  UBENCH_CUPTI(cuptiRangeProfilerDecodeData, decoded);

  auto info = UBENCH_CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params,
                                  .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size());
  UBENCH_CUPTI(cuptiRangeProfilerGetCounterDataInfo, info);
  if (decoded.numOfRangeDropped != 0 || info.numTotalRanges != ranges_) {
    throw CountersUnavailable(
        fmt::format("the profiler recorded {} kernels and dropped {}, where {} were launched; check that no "
                    "other tool is attached and no other thread launches kernels",
                    info.numTotalRanges, decoded.numOfRangeDropped, ranges_));
  }
  return data_;
}

}  // namespace ubench
