// The mock's driver.

#include <dlfcn.h>

#include <list>
#include <utility>
#include "test/capture/mock/machine.hpp"
#include "ubench/capture/inject/images.hpp"
#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/compile/nvcc.hpp"

namespace ubench::mock {
namespace {

/// A launch, or else an event's record. Each follows the one before.
struct Node {
  QueuedLaunch launch;
  double* event = nullptr;
  const Node* source = nullptr;  ///< In an executable graph.
  std::vector<void*> shown{};
  std::vector<CUlaunchAttribute> attributes{};
  bool is_enabled = true;
};

struct Graph {
  std::list<Node> nodes;
  bool allocates = false;

  std::list<Node>::iterator place_of(CUgraphNode node) {
    return std::ranges::find_if(
        nodes, [node](const Node& one) { return &one == reinterpret_cast<const Node*>(node); });
  }
};

struct Stream {
  Graph* capture = nullptr;
};

struct Link {
  std::string ptx;
  std::string cubin;
};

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

CUresult enqueue(CUfunction handle, const CUlaunchConfig& sides, CUstream stream, void** parameters,
                 void** extra) {
  const Function& asked = behind<Function>(handle);
  Function& function = *asked.module->function(asked.code->name, false);
  const LaunchShape shape = shape_in(sides);
  if (shape.block.threads() > (behaves("small_blocks") ? 256 : 1024) || shape.grid.blocks() == 0 ||
      shape.shared_bytes >
          std::max(function.attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES], 48 << 10))
    return CUDA_ERROR_INVALID_VALUE;
  QueuedLaunch launch{&function, shape, function.copy_parameters(parameters, extra)};
  if (behaves("logs_launches"))
    std::fprintf(stderr, "launch with %u attributes, ending in %d\n", sides.numAttrs,
                 std::to_integer<int>(launch.parameters.back().back()));
  if (capture_of(stream) == nullptr) {
    // Only the calls that follow a launch learn that it crashed.
    const CUresult earlier = machine().failure;
    const CUresult result = machine().run(launch);
    return result == CUDA_ERROR_ILLEGAL_ADDRESS ? earlier : result;
  }
  capture_of(stream)->nodes.push_back(
      {.launch = std::move(launch), .attributes = {sides.attrs, sides.attrs + sides.numAttrs}});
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
  if (capture_of(stream) == nullptr) return address;
  capture_of(stream)->allocates = true;
  machine().graph_allocations.insert(address);
  return address;
}

CUresult show_node(Node& node, CUDA_KERNEL_NODE_PARAMS& shown) {
  QueuedLaunch& launch = node.launch;
  std::vector<void*>& parameters = node.shown;
  parameters.clear();
  for (Bytes& parameter : launch.parameters) parameters.push_back(parameter.data());
  shown = {.func = reinterpret_cast<CUfunction>(const_cast<Function*>(launch.function)),
           .kernelParams = parameters.data()};
  set_shape(shown, launch.shape);
  return CUDA_SUCCESS;
}

CUresult set_node(Node& node, const CUDA_KERNEL_NODE_PARAMS& given) {
  const Function& function =
      given.func != nullptr ? behind<Function>(given.func) : behind<Function>(given.kern);
  return answer(&node.launch,
                QueuedLaunch{function.module->function(function.code->name, false), shape_in(given),
                             function.copy_parameters(given.kernelParams, nullptr)});
}

CUresult release(CUdeviceptr address) {
  const std::scoped_lock lock(machine().mutex);
  machine().allocations.erase(address);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter): NVIDIA's
// signatures.
extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
/// NVRTC calls it, to find the driver's cache.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }

/// The library's own symbol, whatever has been preloaded.
CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  const std::string version = "libcudart.so." + std::to_string(CUDA_VERSION / 1000);
  return answer(function, dlvsym(dlopen("libcuda.so.1", RTLD_NOW), name, version.c_str()));
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  return answer(text, result == CUDA_ERROR_INVALID_VALUE ? "invalid argument" : "the mock failed");
}

CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return hand_out(context, &machine()); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return answer(id, 1); }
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
  return answer(address, machine().allocate(bytes));
}
CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned) {
  return answer(address, machine().allocate(bytes));
}
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  return answer(address, allocate_in(stream, bytes));
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return capture_of(stream) != nullptr ? CUDA_SUCCESS : release(address);
}
CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                         unsigned) {
  *pitch = round_up<std::size_t>(width, 512);
  return answer(address, machine().allocate(*pitch * height));
}
CUresult cuMemAllocHost(void** address, std::size_t bytes) {
  return answer(address, at_address<void>(machine().allocate(bytes)));
}
CUresult cuMemFree(CUdeviceptr address) { return release(address); }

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
CUresult cuMemMap(CUdeviceptr, std::size_t, std::size_t, CUmemGenericAllocationHandle, unsigned long long) {
  return CUDA_SUCCESS;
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
  return (std::memcpy(at_address<void>(to), from, bytes), machine().failure);
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return (std::memcpy(at_address<void>(to), at_address<void>(from), bytes), machine().failure);
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  return hand_out(library, new Module(code));
}
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (behaves("late_loads_fail") && machine().clock_us > 0) return CUDA_ERROR_TIMEOUT;
  return hand_out(module, new Module(image));
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return hand_out(kernel, behind<Module>(library).function(name, true));
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return hand_out(function, behind<Module>(module).function(name, false));
}
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  const Function& asked = behind<Function>(kernel);
  return hand_out(function, asked.module->function(asked.code->name, false));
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
  const Shape cluster = function.code->cluster.value_or(Shape{0, 0, 0});
  function.attributes.insert(
      {{CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, cluster.x},
       {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, cluster.y},
       {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, cluster.z},
       {CU_FUNC_ATTRIBUTE_NUM_REGS, 32},
       {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, static_cast<int>(shared_bytes)},
       {CU_FUNC_ATTRIBUTE_PTX_VERSION, behaves("other_ptx") ? 70 : function.module->architecture},
       {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1}});
  return answer(value, function.attributes[which]);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  return answer(&behind<Function>(function).attributes[which], value);
}

CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel kernel, CUdevice) {
  const Function& asked = behind<Function>(kernel);
  return answer(&asked.module->function(asked.code->name, false)->attributes[which], value);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int, std::size_t) {
  std::map<int, int>& attributes = behind<Function>(function).attributes;
  attributes.try_emplace(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  return answer(blocks, attributes[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] < 0 ? 32 : 8);
}

CUresult cuLinkCreate(unsigned, CUjit_option*, void**, CUlinkState* state) {
  return hand_out(state, new Link);
}
CUresult cuLinkAddData(CUlinkState state, CUjitInputType, void* data, std::size_t, const char*, unsigned,
                       CUjit_option*, void**) {
  return answer(&behind<Link>(state).ptx, static_cast<char*>(data));
}
CUresult cuLinkComplete(CUlinkState state, void** cubin, std::size_t* size) {
  auto& link = behind<Link>(state);
  link.cubin = assemble("a link", link.ptx, "sm_90", {}).cubin;
  machine().linked_ptx[digest(whole_image(link.cubin.data()))] = link.ptx;
  *size = link.cubin.size();
  return answer(cubin, link.cubin.data());
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                        unsigned y, unsigned z, unsigned shared, CUstream stream, void** parameters,
                        void** extra) {
  return enqueue(function, CUlaunchConfig{grid_x, grid_y, grid_z, x, y, z, shared}, stream, parameters,
                 extra);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  return enqueue(function, *config, config->hStream, parameters, extra);
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return hand_out(stream, new Stream); }
CUresult cuStreamQuery(CUstream stream) {
  return behaves("streams_stay_busy") ? CUDA_ERROR_NOT_READY : wait_on(stream);
}
CUresult cuStreamSynchronize(CUstream stream) { return wait_on(stream); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) {
  if (behaves("events_stay_busy")) std::fputs("a stream waits\n", stderr);
  return CUDA_SUCCESS;
}
CUresult cuEventCreate(CUevent* event, unsigned) { return hand_out(event, new double); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  is_capture_spoilt = is_capture_spoilt || capture_of(stream) != nullptr;
  return answer(&behind<double>(event), machine().clock_us);
}
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (behaves("events_stay_busy")) return CUDA_ERROR_NOT_READY;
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
CUresult cuGraphCreate(CUgraph* graph, unsigned) { return hand_out(graph, new Graph); }
CUresult cuGraphDestroy(CUgraph) { return CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec) { return CUDA_SUCCESS; }
CUresult cuGraphClone(CUgraph* copy, CUgraph graph) {
  return behind<Graph>(graph).allocates ? CUDA_ERROR_NOT_SUPPORTED
                                        : hand_out(copy, new Graph(behind<Graph>(graph)));
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long) {
  for (Node& node : behind<Graph>(graph).nodes) node.source = &node;
  return hand_out(made, new Graph(behind<Graph>(graph)));
}
CUresult cuGraphExecUpdate(CUgraphExec made, CUgraph graph, CUgraphExecUpdateResultInfo*) {
  auto given = behind<Graph>(graph).nodes.begin();
  for (Node& node : behind<Graph>(made).nodes) node.launch = given++->launch;
  return CUDA_SUCCESS;
}
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  auto node = behind<Graph>(graph).nodes.begin();
  *count = std::min(nodes != nullptr ? *count : SIZE_MAX, behind<Graph>(graph).nodes.size());
  for (std::size_t at = 0; nodes != nullptr && at < *count; ++at) hand_out(&nodes[at], &*node++);
  return CUDA_SUCCESS;
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return answer(type, behind<Node>(node).event != nullptr ? CU_GRAPH_NODE_TYPE_EVENT_RECORD
                                                          : CU_GRAPH_NODE_TYPE_KERNEL);
}
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  for (const CUlaunchAttribute& attribute : behind<Node>(node).attributes) {
    if (attribute.id == id) *value = attribute.value;
  }
  return CUDA_SUCCESS;
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                              const CUDA_KERNEL_NODE_PARAMS* given) {
  hand_out(node, &behind<Graph>(graph).nodes.emplace_back());
  return set_node(behind<Node>(*node), *given);
}
/// A node is said to depend on nothing, so an event with no dependency is placed once a node depends on it.
CUresult cuGraphNodeGetDependencies_v2(CUgraphNode, CUgraphNode*, CUgraphEdgeData*, std::size_t* count) {
  return answer(count, 0);
}
CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                   std::size_t count, CUevent event) {
  auto& own = behind<Graph>(graph);
  return hand_out(node, &*own.nodes.insert(count > 0 ? std::next(own.place_of(*after)) : own.nodes.begin(),
                                           {.event = &behind<double>(event)}));
}
CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData*, std::size_t) {
  auto& own = behind<Graph>(graph);
  own.nodes.splice(own.place_of(*to), own.nodes, own.place_of(*from));
  return CUDA_SUCCESS;
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* shown) {
  return show_node(behind<Node>(node), *shown);
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given) {
  return set_node(behind<Node>(node), *given);
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec made, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* given) {
  return set_node(*std::ranges::find(behind<Graph>(made).nodes, &behind<Node>(node), &Node::source), *given);
}
CUresult cuGraphNodeSetEnabled(CUgraphExec made, CUgraphNode node, unsigned is_enabled) {
  return answer(&std::ranges::find(behind<Graph>(made).nodes, &behind<Node>(node), &Node::source)->is_enabled,
                is_enabled);
}
CUresult cuGraphLaunch(CUgraphExec graph, CUstream) {
  for (const Node& node : behind<Graph>(graph).nodes) {
    if (node.is_enabled)
      node.event != nullptr ? answer(node.event, machine().clock_us) : machine().run(node.launch);
  }
  return machine().failure;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

}  // namespace ubench::mock
