// The mock's driver and CUPTI.

#include <cupti.h>
#include <dlfcn.h>

#include <set>

#include <utility>
#include "test/capture/mock/machine.hpp"
#include "ubench/capture/inject/images.hpp"
#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/compile/nvcc.hpp"

namespace ubench::mock {
namespace {

using Graph = std::vector<QueuedLaunch>;

struct Stream {
  Graph* capture = nullptr;
};

struct Link {
  std::string ptx;
  std::string cubin;
};

CUpti_CallbackFunc subscriber = nullptr;
void* subscriber_data = nullptr;
std::set<CUpti_CallbackId> enabled;
int open_captures = 0;
bool is_capture_spoilt = false;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

template <class T, class Handle>
T& behind(Handle handle) {
  return *reinterpret_cast<T*>(handle);
}

template <class Handle, class T>
CUresult hand_out(Handle* handle, T* object) {
  *handle = reinterpret_cast<Handle>(object);
  return object != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

template <class T, class Given>
CUresult answer(T* place, const Given& given) {
  if (place != nullptr) *place = static_cast<T>(given);
  return CUDA_SUCCESS;
}

/// Shows the call to the subscriber, and runs it with what that left in its parameters.
template <class Parameters, class Body>
CUresult traced(CUpti_CallbackId id, Parameters parameters, const Body& body) {
  const Parameters asked = parameters;
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{
      CUPTI_API_ENTER, "", &parameters, &result, nullptr, reinterpret_cast<CUcontext>(&machine()), 1};
  if (enabled.contains(id)) subscriber(subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  result = body(behaves("ignores_changes") ? asked : parameters);
  data.callbackSite = CUPTI_API_EXIT;
  if (enabled.contains(id)) subscriber(subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return result;
}

Graph* capture_of(CUstream stream) {
  return reinterpret_cast<std::uintptr_t>(stream) > 2 ? behind<Stream>(stream).capture : nullptr;
}

/// A wait ends a stream capture, unless it is on another stream and the thread has said that it takes no
/// part.
CUresult wait_on(CUstream stream) {
  if (capture_of(stream) == nullptr && (open_captures == 0 || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED))
    return machine().failure;
  is_capture_spoilt = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult enqueue(CUfunction handle, const auto& sides, CUstream stream, void** parameters, void** extra) {
  const Function& asked = behind<Function>(handle);
  Function& function = *asked.module->function(asked.code->name, false);
  const LaunchShape shape = shape_in(sides);
  if (shape.block.threads() > (behaves("small_blocks") ? 256 : 1024) || shape.grid.blocks() == 0 ||
      shape.shared_bytes >
          std::max(function.attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES], 48 << 10))
    return CUDA_ERROR_INVALID_VALUE;
  QueuedLaunch launch{&function, shape, function.copy_parameters(parameters, extra)};
  if (capture_of(stream) == nullptr) return machine().run(launch);
  capture_of(stream)->push_back(std::move(launch));
  return CUDA_SUCCESS;
}

CUresult parameter_info(const Function& function, bool as_kernel, std::size_t index, std::size_t* offset,
                        std::size_t* size) {
  if (function.is_kernel != as_kernel || index >= function.code->parameters.size())
    return CUDA_ERROR_INVALID_VALUE;
  *offset = function.offset_of(index);
  return answer(size, function.code->parameters[index].bytes);
}

CUresult find_variable(CUdeviceptr* address, std::size_t* bytes, const Module& module, const char* name) {
  if (!module.variables.contains(name)) return CUDA_ERROR_NOT_FOUND;
  *address = module.variables.at(name).address;
  return answer(bytes, module.variables.at(name).bytes);
}

CUdeviceptr allocate_in(CUstream stream, std::size_t bytes) {
  const CUdeviceptr address = machine().allocate(bytes);
  if (capture_of(stream) != nullptr) machine().graph_allocations.insert(address);
  return address;
}

CUresult show_node(QueuedLaunch& launch, CUDA_KERNEL_NODE_PARAMS& shown) {
  static std::vector<void*> parameters;
  parameters.clear();
  for (Bytes& parameter : launch.parameters) parameters.push_back(parameter.data());
  shown = {.func = reinterpret_cast<CUfunction>(const_cast<Function*>(launch.function)),
           .kernelParams = parameters.data()};
  set_shape(shown, launch.shape);
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address) {
  const std::scoped_lock lock(machine().mutex);
  machine().allocations.erase(address);
  return CUDA_SUCCESS;
}

}  // namespace

// A call's parameters, and then what it does with them, as `own`.
#define TRACED(name, parameters, body)                                            \
  return traced(CUPTI_DRIVER_TRACE_CBID_##name, name##_params{UNPACK parameters}, \
                [&]([[maybe_unused]] const auto& own) { return body; })
#define UNPACK(...) __VA_ARGS__

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter): NVIDIA's
// signatures.
extern "C" {

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void* data) {
  if (behaves("busy_cupti")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber = callback;
  subscriber_data = data;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) enabled.insert(id);
  return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned) {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
      reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  });
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  return answer(text, result == CUDA_ERROR_INVALID_VALUE ? "invalid argument" : "the mock failed");
}

CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return hand_out(context, &machine()); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::snprintf(name, length, "Mock GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  return answer(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
                       : which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? 4
                                                                             : 0);
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  TRACED(cuMemAlloc_v2, (address, bytes), answer(address, machine().allocate(bytes)));
}
CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned flags) {
  TRACED(cuMemAllocManaged, (address, bytes, flags), answer(address, machine().allocate(bytes)));
}
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  TRACED(cuMemAllocAsync, (address, bytes, stream), answer(address, allocate_in(stream, bytes)));
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  TRACED(cuMemFreeAsync, (address, stream), capture_of(stream) != nullptr ? CUDA_SUCCESS : release(address));
}
CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                         unsigned size) {
  *pitch = round_up<std::size_t>(width, 512);
  TRACED(cuMemAllocPitch_v2, (address, pitch, width, height, size),
         answer(address, machine().allocate(*pitch * height)));
}
CUresult cuMemAllocHost(void** address, std::size_t bytes) {
  TRACED(cuMemAllocHost_v2, (address, bytes), answer(address, at_address<void>(machine().allocate(bytes))));
}
CUresult cuMemFree(CUdeviceptr address) { TRACED(cuMemFree_v2, (address), release(address)); }

CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  return answer(bytes, 1 << 14);
}
CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t, CUdeviceptr,
                             unsigned long long) {
  return answer(address, machine().allocate(bytes));
}
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t, const CUmemAllocationProp*,
                     unsigned long long) {
  static CUmemGenericAllocationHandle last = 0;
  return answer(handle, ++last);
}
CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  TRACED(cuMemMap, (address, bytes, offset, handle, flags), CUDA_SUCCESS);
}
CUresult cuMemSetAccess(CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t) {
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, std::size_t* bytes, CUdeviceptr address) {
  const std::scoped_lock lock(machine().mutex);
  auto found = machine().allocations.upper_bound(address);
  if (found == machine().allocations.begin() || (--found)->first + found->second <= address)
    return CUDA_ERROR_NOT_FOUND;
  *start = found->first;
  return answer(bytes, found->second);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  CUdeviceptr start = 0;
  std::size_t room = 0;
  if (cuMemGetAddressRange(&start, &room, from) != CUDA_SUCCESS || from + bytes > start + room)
    return CUDA_ERROR_INVALID_VALUE;
  if (machine().graph_allocations.contains(start)) machine().failure = CUDA_ERROR_ILLEGAL_ADDRESS;
  std::memcpy(to, at_address<void>(from), bytes);
  return wait_on(stream);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  TRACED(cuMemcpyHtoD_v2, (to, from, bytes),
         (std::memcpy(at_address<void>(to), from, bytes), machine().failure));
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  TRACED(cuMemcpyDtoD_v2, (to, from, bytes),
         (std::memcpy(at_address<void>(to), at_address<void>(from), bytes), machine().failure));
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option*, void**, unsigned,
                           CUlibraryOption* options, void** values, unsigned count) {
  TRACED(cuLibraryLoadData, (library, code, nullptr, nullptr, 0, options, values, count),
         hand_out(library, new Module(code)));
}
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (behaves("late_loads_fail") && machine().clock_us > 0) return CUDA_ERROR_TIMEOUT;
  TRACED(cuModuleLoadData, (module, image), hand_out(module, new Module(image)));
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return hand_out(kernel, behind<Module>(library).function(name, true));
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return hand_out(function, behind<Module>(module).function(name, false));
}
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  const Function& asked = behind<Function>(kernel);
  TRACED(cuKernelGetFunction, (function, kernel),
         hand_out(function, asked.module->function(asked.code->name, false)));
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return hand_out(module, behind<Function>(function).is_kernel ? nullptr : behind<Function>(function).module);
}
CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return hand_out(library, behind<Function>(kernel).is_kernel ? behind<Function>(kernel).module : nullptr);
}
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer(name, behind<Function>(function).code->name.c_str());
}
CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return answer(name, behind<Function>(kernel).code->name.c_str());
}
CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset, std::size_t* size) {
  return parameter_info(behind<Function>(function), false, index, offset, size);
}
CUresult cuKernelGetParamInfo(CUkernel kernel, std::size_t index, std::size_t* offset, std::size_t* size) {
  return parameter_info(behind<Function>(kernel), true, index, offset, size);
}
CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUmodule module, const char* name) {
  return find_variable(address, bytes, behind<Module>(module), name);
}
CUresult cuLibraryGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUlibrary library, const char* name) {
  return find_variable(address, bytes, behind<Module>(library), name);
}
CUresult cuLibraryGetManaged(CUdeviceptr*, std::size_t*, CUlibrary, const char*) {
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction handle) {
  auto& function = behind<Function>(handle);
  if (function.is_kernel) return CUDA_ERROR_INVALID_HANDLE;
  std::int64_t shared_bytes = 0;
  for (const PtxVariable& variable : function.code->variables)
    shared_bytes += variable.space == "shared" ? variable.bytes : 0;
  function.attributes.insert(
      {{CU_FUNC_ATTRIBUTE_NUM_REGS, 32},
       {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, static_cast<int>(shared_bytes)},
       {CU_FUNC_ATTRIBUTE_PTX_VERSION, behaves("other_ptx") ? 70 : function.module->architecture},
       {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1}});
  return answer(value, function.attributes[which]);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  TRACED(cuFuncSetAttribute, (function, which, value),
         answer(&behind<Function>(function).attributes[which], value));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     std::size_t bytes) {
  std::map<int, int>& attributes = behind<Function>(function).attributes;
  attributes.try_emplace(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  TRACED(cuOccupancyMaxActiveBlocksPerMultiprocessor, (blocks, function, threads, bytes),
         answer(blocks, attributes[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] < 0 ? 32 : 8));
}

CUresult cuLinkCreate(unsigned, CUjit_option*, void**, CUlinkState* state) {
  return hand_out(state, new Link);
}
CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, std::size_t size, const char*,
                       unsigned, CUjit_option*, void**) {
  TRACED(cuLinkAddData_v2, (state, type, data, size),
         answer(&behind<Link>(state).ptx, static_cast<char*>(data)));
}
CUresult cuLinkComplete(CUlinkState state, void** cubin, std::size_t* size) {
  auto& link = behind<Link>(state);
  link.cubin = assemble("a link", link.ptx, "sm_90", {}).cubin;
  machine().linked_ptx[digest(whole_image(link.cubin.data()))] = link.ptx;
  *size = link.cubin.size();
  TRACED(cuLinkComplete, (state, cubin, size), answer(cubin, link.cubin.data()));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                        unsigned y, unsigned z, unsigned shared, CUstream stream, void** parameters,
                        void** extra) {
  TRACED(cuLaunchKernel, (function, grid_x, grid_y, grid_z, x, y, z, shared, stream, parameters, extra),
         enqueue(own.f, own, own.hStream, own.kernelParams, own.extra));
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  TRACED(cuLaunchKernelEx, (config, function, parameters, extra),
         enqueue(own.f, *own.config, own.config->hStream, own.kernelParams, own.extra));
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return hand_out(stream, new Stream); }
CUresult cuStreamQuery(CUstream stream) {
  return behaves("streams_stay_busy") ? CUDA_ERROR_NOT_READY : wait_on(stream);
}
CUresult cuStreamSynchronize(CUstream stream) { return wait_on(stream); }
CUresult cuEventCreate(CUevent* event, unsigned) { return hand_out(event, new double); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  is_capture_spoilt = is_capture_spoilt || capture_of(stream) != nullptr;
  return answer(&behind<double>(event), machine().clock_us);
}
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  answer(milliseconds, (behind<double>(end) - behind<double>(start)) / 1000);
  return wait_on(nullptr);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  ++open_captures;
  return answer(&behind<Stream>(stream).capture, new Graph);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  --open_captures;
  hand_out(graph, std::exchange(behind<Stream>(stream).capture, nullptr));
  return is_capture_spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*,
                                   CUgraph* graph, const CUgraphNode**, const CUgraphEdgeData**,
                                   std::size_t*) {
  hand_out(graph, capture_of(stream));
  return answer(status, *graph != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long flags) {
  TRACED(cuGraphInstantiateWithFlags, (made, graph, flags), hand_out(made, new Graph(behind<Graph>(graph))));
}
CUresult cuGraphExecUpdate(CUgraphExec made, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  TRACED(cuGraphExecUpdate_v2, (made, graph, info), answer(&behind<Graph>(made), behind<Graph>(graph)));
}
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  *count = std::min(*count, behind<Graph>(graph).size());
  for (std::size_t at = 0; at < *count; ++at) hand_out(&nodes[at], &behind<Graph>(graph)[at]);
  return CUDA_SUCCESS;
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* shown) {
  TRACED(cuGraphKernelNodeGetParams_v2, (node, shown), show_node(behind<QueuedLaunch>(node), *shown));
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given) {
  const Function& function = behind<Function>(given->func);
  TRACED(cuGraphKernelNodeSetParams_v2, (node, given),
         answer(&behind<QueuedLaunch>(node),
                QueuedLaunch{&function, shape_in(*given),
                             function.copy_parameters(given->kernelParams, nullptr)}));
}
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  const auto run_all = [&] {
    for (const QueuedLaunch& launch : behind<Graph>(graph)) machine().run(launch);
    return machine().failure;
  };
  TRACED(cuGraphLaunch, (graph, stream), run_all());
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

}  // namespace ubench::mock
