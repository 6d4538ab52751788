#include "ubench/capture/inject/launch_call.hpp"

#include <utility>

#include "ubench/capture/inject/per_thread.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

thread_local bool was_last_backward = false;

std::optional<Diagnostic> obstacle_in(const CUlaunchAttribute& attribute) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return std::nullopt;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      if (value.cooperative == 0) return std::nullopt;
      return Obstacle::launch_is_cooperative;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      if (value.clusterDim.x * value.clusterDim.y * value.clusterDim.z <= 1) return std::nullopt;
      return Diagnostic(Obstacle::launch_has_attribute, "clusters");
    default:
      return Diagnostic(Obstacle::launch_has_attribute, "launch attribute " + std::to_string(attribute.id));
  }
}

/// Whether `LaunchMode` has it, or it only concerns other work than the kernel's.
bool suits_replay(const CUlaunchAttribute& attribute) {
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
      return true;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      return attribute.value.preferredClusterDim.x == 0;
    default:
      return !obstacle_in(attribute);
  }
}

std::span<const CUlaunchAttribute> attributes_in(const CUlaunchConfig* config) {
  if (config == nullptr || config->attrs == nullptr) return {};
  return {config->attrs, config->numAttrs};
}

}  // namespace

CUstream stream_named(CUstream stream, bool is_per_thread) {
  return stream == nullptr && is_per_thread ? CU_STREAM_PER_THREAD
                                            : stream;  // NOLINT(performance-no-int-to-ptr)
}

std::optional<Diagnostic> LaunchCall::obstacle() const {
  if (is_cooperative) return Obstacle::launch_is_cooperative;
  for (const CUlaunchAttribute& attribute : attributes_in(config)) {
    if (auto cause = obstacle_in(attribute)) return cause;
  }
  return std::nullopt;
}

std::optional<Diagnostic> LaunchCall::capture_obstacle() const {
  // Any other launch could get into a plan, which `apply` would then not use.
  if (const LaunchMode own = mode(); !own.is_cooperative && own.cluster.value_or(Shape{}) == Shape{})
    return obstacle();
  for (const CUlaunchAttribute& attribute : attributes_in(config)) {
    if (!suits_replay(attribute)) return obstacle_in(attribute);
  }
  return std::nullopt;
}

LaunchMode LaunchCall::mode() const {
  LaunchMode own{.is_cooperative = is_cooperative};
  for (const CUlaunchAttribute& attribute : attributes_in(config)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) own.is_cooperative = value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
        value.sharedMemCarveout <= 100)
      own.carveout_percent = static_cast<int>(value.sharedMemCarveout);
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    const auto [x, y, z] = value.clusterDim;
    if (x * y * z > 0) own.cluster = {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)};
  }
  return own;
}

bool LaunchCall::names_dependency() const {
  return std::ranges::count(attributes_in(config), CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            &CUlaunchAttribute::id) > 0;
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

CUresult LaunchCall::launch(const ApiCall& asked) const {
  CUlaunchConfig own = config != nullptr ? *config : CUlaunchConfig{};
  set_shape(own, shape);
  own.hStream = stream;
  was_last_backward = is_backward;
  if (config == nullptr && !carveout_percent && !overlaps)
    return asked.function_as<decltype(cuLaunchKernel)>()(function, own.gridDimX, own.gridDimY, own.gridDimZ,
                                                         own.blockDimX, own.blockDimY, own.blockDimZ,
                                                         own.sharedMemBytes, stream, parameters, extra);
  auto& attributes = per_thread<LaunchCall, std::vector<CUlaunchAttribute>>();
  attributes.assign(own.attrs, own.attrs + own.numAttrs);
  if (carveout_percent) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT});
    attributes.back().value.sharedMemCarveout = static_cast<unsigned>(*carveout_percent);
  }
  if (overlaps) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION});
    attributes.back().value.programmaticStreamSerializationAllowed = 1;
  }
  own.attrs = attributes.data();
  own.numAttrs = static_cast<unsigned>(attributes.size());
  auto* launch_extended =
      config != nullptr ? asked.function_as<decltype(cuLaunchKernelEx)>() : UBENCH_DRIVER(cuLaunchKernelEx);
  return launch_extended(&own, function, parameters, extra);
}

LaunchCall read_launch(const ApiCall& call) {
  const bool follows_forward = !std::exchange(was_last_backward, false);
  if (call.api == Api::launch_extended) {
    const auto [config, function, parameters, extra] = call.arguments<decltype(cuLaunchKernelEx)>();
    if (config == nullptr) return {};
    return {.function = function,
            .shape = shape_in(*config),
            .stream = stream_named(config->hStream, call.is_per_thread),
            .parameters = parameters,
            .extra = extra,
            .config = config,
            .follows_forward = follows_forward};
  }
  // A cooperative launch has the same, but for the last.
  const auto [function, grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, parameters, extra] =
      call.arguments<decltype(cuLaunchKernel)>();
  const bool is_cooperative = call.api == Api::launch_cooperative;
  return {.function = function,
          .shape = shape_in(CUlaunchConfig{grid_x, grid_y, grid_z, x, y, z, shared_bytes}),
          .stream = stream_named(stream, call.is_per_thread),
          .parameters = parameters,
          .extra = is_cooperative ? nullptr : extra,
          .is_cooperative = is_cooperative,
          .follows_forward = follows_forward};
}

}  // namespace ubench
