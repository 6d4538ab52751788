#include "ubench/capture/inject/launch_call.hpp"

#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

std::optional<Diagnostic> obstacle_in(const CUlaunchAttribute& attribute) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return std::nullopt;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      if (value.cooperative == 0) return std::nullopt;
      return Obstacle::launch_is_cooperative;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      if (value.clusterDim.x * value.clusterDim.y * value.clusterDim.z <= 1) return std::nullopt;
      return Diagnostic(Obstacle::launch_has_attribute, "clusters");
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      if (value.programmaticStreamSerializationAllowed == 0) return std::nullopt;
      return Diagnostic(Obstacle::launch_has_attribute, "programmatic dependent launch");
    default:
      return Diagnostic(Obstacle::launch_has_attribute, "launch attribute " + std::to_string(attribute.id));
  }
}

}  // namespace

CUstream stream_named(CUstream stream, bool is_per_thread) {
  return stream == nullptr && is_per_thread ? CU_STREAM_PER_THREAD
                                            : stream;  // NOLINT(performance-no-int-to-ptr)
}

std::optional<Diagnostic> LaunchCall::obstacle() const {
  if (is_cooperative) return Obstacle::launch_is_cooperative;
  for (unsigned number = 0; config != nullptr && number < config->numAttrs; ++number) {
    if (auto cause = obstacle_in(config->attrs[number])) return cause;
  }
  return std::nullopt;
}

bool LaunchCall::find_parameters(std::span<const std::size_t> offsets, std::vector<void*>& found) const {
  found.clear();
  if (parameters != nullptr) found.assign(parameters, parameters + offsets.size());
  for (void** option = extra; found.empty() && option != nullptr && *option != nullptr; option += 2) {
    if (reinterpret_cast<std::uintptr_t>(*option) != CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) continue;
    for (const std::size_t offset : offsets) found.push_back(static_cast<std::byte*>(option[1]) + offset);
  }
  return found.size() == offsets.size();
}

CUresult LaunchCall::launch() const {
  CUlaunchConfig own = config != nullptr ? *config : CUlaunchConfig{};
  set_shape(own, shape);
  own.hStream = stream;
  if (config != nullptr) return UBENCH_DRIVER(cuLaunchKernelEx)(&own, function, parameters, extra);
  return UBENCH_DRIVER(cuLaunchKernel)(function, own.gridDimX, own.gridDimY, own.gridDimZ, own.blockDimX,
                                       own.blockDimY, own.blockDimZ, own.sharedMemBytes, stream, parameters,
                                       extra);
}

LaunchCall read_launch(const ApiCall& call) {
  const auto place = std::ranges::find(kLaunchCalls, call.id) - kLaunchCalls.begin();
  const bool is_per_thread = place % 2 == 1;
  if (place < 2) {
    const auto& own = call.parameters<cuLaunchKernel_params>();
    return {own.f, shape_in(own), stream_named(own.hStream, is_per_thread), own.kernelParams, own.extra};
  }
  if (place < 4) {
    const auto& own = call.parameters<cuLaunchKernelEx_params>();
    if (own.config == nullptr) return {};
    return {own.f,
            shape_in(*own.config),
            stream_named(own.config->hStream, is_per_thread),
            own.kernelParams,
            own.extra,
            own.config};
  }
  const auto& own = call.parameters<cuLaunchCooperativeKernel_params>();
  return {.function = own.f,
          .shape = shape_in(own),
          .stream = stream_named(own.hStream, is_per_thread),
          .parameters = own.kernelParams,
          .is_cooperative = true};
}

// The driver reads its arguments back from what CUPTI shows. NVIDIA does not document that, so self_test.hpp
// tries it.
void write_launch(const ApiCall& call, const LaunchCall& launch) {
  const auto set_call = [&](auto& own) {
    own.f = launch.function;
    own.kernelParams = launch.parameters;
    own.extra = launch.extra;
  };
  if (launch.config == nullptr) {
    auto& own = const_cast<cuLaunchKernel_params&>(call.parameters<cuLaunchKernel_params>());
    set_shape(own, launch.shape);
    return set_call(own);
  }
  // The program's own configuration stays as it is, for its next launch.
  thread_local CUlaunchConfig config;
  config = *launch.config;
  set_shape(config, launch.shape);
  auto& own = const_cast<cuLaunchKernelEx_params&>(call.parameters<cuLaunchKernelEx_params>());
  own.config = &config;
  set_call(own);
}

}  // namespace ubench
