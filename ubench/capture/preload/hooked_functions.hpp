#pragma once

// The driver's functions that ubench stands in front of, each with the `Api` that it counts as. They take
// only integers and pointers, so one signature can pass the arguments of any of them on.

#include <cstdint>

/// With its twin for the per-thread default stream. Pasting keeps cuda.h's macros away from the name.
#define UBENCH_TWINS(X, api, name, suffix, ...) X(api, name##__VA_ARGS__) X(api, name##suffix)

// clang-format off
#define UBENCH_DRIVER_HOOKS(X)                                                                               \
  X(get_address, cuGetProcAddress) X(get_address, cuGetProcAddress_v2)                                       \
  UBENCH_TWINS(X, launch, cuLaunchKernel, _ptsz) UBENCH_TWINS(X, launch_extended, cuLaunchKernelEx, _ptsz)   \
  UBENCH_TWINS(X, launch_cooperative, cuLaunchCooperativeKernel, _ptsz)                                      \
  X(end_context, cuCtxDestroy_v2) X(end_context, cuDevicePrimaryCtxReset_v2)                                 \
  X(end_context, cuDevicePrimaryCtxRelease_v2)                                                               \
                                                                                                             \
  X(load_library, cuLibraryLoadData) X(load_library_file, cuLibraryLoadFromFile)                             \
  X(load_module, cuModuleLoadData) X(load_module, cuModuleLoadFatBinary)                                     \
  X(load_module_with_options, cuModuleLoadDataEx) X(load_module_file, cuModuleLoad)                          \
  X(unload, cuLibraryUnload) X(unload, cuModuleUnload)                                                       \
  X(module_of_library, cuLibraryGetModule) X(function_of_kernel, cuKernelGetFunction)                        \
  X(link_data, cuLinkAddData_v2) X(link_file, cuLinkAddFile_v2) X(link_complete, cuLinkComplete)             \
  X(link_destroy, cuLinkDestroy)                                                                             \
                                                                                                             \
  X(allocate, cuMemAlloc_v2) X(allocate, cuMemAllocManaged) X(allocate_pitched, cuMemAllocPitch_v2)          \
  UBENCH_TWINS(X, allocate_in_stream, cuMemAllocAsync, _ptsz)                                                \
  UBENCH_TWINS(X, allocate_from_pool, cuMemAllocFromPoolAsync, _ptsz)                                        \
  X(allocate_host, cuMemAllocHost_v2) X(allocate_host, cuMemHostAlloc)                                       \
  X(register_host, cuMemHostRegister_v2) X(map, cuMemMap) X(unmap, cuMemUnmap)                               \
  X(free, cuMemFree_v2) UBENCH_TWINS(X, free, cuMemFreeAsync, _ptsz)                                         \
  X(free, cuMemFreeHost) X(free, cuMemHostUnregister)                                                        \
                                                                                                             \
  X(instantiate, cuGraphInstantiate_v2) X(instantiate_with_flags, cuGraphInstantiateWithFlags)               \
  UBENCH_TWINS(X, instantiate_with_parameters, cuGraphInstantiateWithParams, _ptsz)                          \
  X(update_graph, cuGraphExecUpdate) X(update_graph, cuGraphExecUpdate_v2) X(destroy_source, cuGraphDestroy) \
  X(set_kernel_node, cuGraphExecKernelNodeSetParams_v2) X(set_node, cuGraphExecNodeSetParams)                \
  X(edit_graph, cuGraphExecKernelNodeSetParams) X(edit_graph, cuGraphExecMemcpyNodeSetParams)                \
  X(edit_graph, cuGraphExecMemsetNodeSetParams) X(edit_graph, cuGraphExecHostNodeSetParams)                  \
  X(edit_graph, cuGraphExecChildGraphNodeSetParams) X(edit_graph, cuGraphNodeSetEnabled)                     \
  X(edit_graph, cuGraphExecEventRecordNodeSetEvent) X(edit_graph, cuGraphExecEventWaitNodeSetEvent)          \
  X(edit_graph, cuGraphExecExternalSemaphoresSignalNodeSetParams)                                            \
  X(edit_graph, cuGraphExecExternalSemaphoresWaitNodeSetParams)                                              \
  X(destroy_graph, cuGraphExecDestroy) UBENCH_TWINS(X, launch_graph, cuGraphLaunch, _ptsz)                   \
                                                                                                             \
  UBENCH_TWINS(X, queue_other, cuEventRecord, _ptsz) UBENCH_TWINS(X, queue_other, cuStreamWaitEvent, _ptsz)  \
  UBENCH_TWINS(X, queue_other, cuMemcpyDtoHAsync_v2, _ptsz)                                                  \
  X(wait, cuCtxSynchronize) X(wait, cuCtxSynchronize_v2) X(wait, cuEventSynchronize)                         \
  UBENCH_TWINS(X, wait, cuStreamSynchronize, _ptsz) UBENCH_TWINS(X, wait, cuMemcpyDtoH_v2, _ptds)            \
                                                                                                             \
  UBENCH_TWINS(X, upload, cuMemcpyHtoD_v2, _ptds)                                                            \
  UBENCH_TWINS(X, upload_in_stream, cuMemcpyHtoDAsync_v2, _ptsz)                                             \
  UBENCH_TWINS(X, write_at, cuMemcpy, _ptds) UBENCH_TWINS(X, write_at, cuMemcpyAsync, _ptsz)                 \
  UBENCH_TWINS(X, write_at, cuMemcpyDtoD_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemcpyDtoDAsync_v2, _ptsz)   \
  UBENCH_TWINS(X, write_at, cuMemcpyPeer, _ptds) UBENCH_TWINS(X, write_at, cuMemcpyPeerAsync, _ptsz)         \
  UBENCH_TWINS(X, write_at, cuMemcpyAtoD_v2, _ptds)                                                          \
  UBENCH_TWINS(X, write_at, cuMemsetD8_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemsetD8Async, _ptsz)          \
  UBENCH_TWINS(X, write_at, cuMemsetD16_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemsetD16Async, _ptsz)        \
  UBENCH_TWINS(X, write_at, cuMemsetD32_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemsetD32Async, _ptsz)        \
  UBENCH_TWINS(X, write_at, cuMemsetD2D8_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemsetD2D8Async, _ptsz)      \
  UBENCH_TWINS(X, write_at, cuMemsetD2D16_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemsetD2D16Async, _ptsz)    \
  UBENCH_TWINS(X, write_at, cuMemsetD2D32_v2, _ptds) UBENCH_TWINS(X, write_at, cuMemsetD2D32Async, _ptsz)    \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy2D_v2, _ptds)                                                      \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy2DUnaligned_v2, _ptds)                                             \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy2DAsync_v2, _ptsz)                                                 \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy3D_v2, _ptds)                                                      \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy3DAsync_v2, _ptsz)                                                 \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy3DPeer, _ptds)                                                     \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy3DPeerAsync, _ptsz)                                                \
  UBENCH_TWINS(X, write_anywhere, cuStreamWriteValue32_v2, _ptsz)                                            \
  UBENCH_TWINS(X, write_anywhere, cuStreamWriteValue64_v2, _ptsz)                                            \
  UBENCH_TWINS(X, write_anywhere, cuStreamBatchMemOp_v2, _ptsz)                                              \
  UBENCH_TWINS(X, write_anywhere, cuMemcpyBatchAsync, _ptsz)                                                 \
  UBENCH_TWINS(X, write_anywhere, cuMemcpyBatchAsync_v2, _ptsz)                                              \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy3DBatchAsync, _ptsz)                                               \
  UBENCH_TWINS(X, write_anywhere, cuMemcpy3DBatchAsync_v2, _ptsz)                                            \
  UBENCH_TWINS(X, write_anywhere, cuMemBatchDecompressAsync, _ptsz)

#define UBENCH_WORD_PARAMETERS                                                                               \
  ubench::Word a, ubench::Word b, ubench::Word c, ubench::Word d, ubench::Word e, ubench::Word f,            \
  ubench::Word g, ubench::Word h, ubench::Word i, ubench::Word j, ubench::Word k
#define UBENCH_WORDS a, b, c, d, e, f, g, h, i, j, k
// clang-format on

namespace ubench {

/// On x86-64 and AArch64 an argument takes one register or one slot of the stack, so it does no harm to pass
/// on more than were given. `cuLaunchKernel` has the most.
using Word = std::uintptr_t;
using HookedFunction = int(UBENCH_WORD_PARAMETERS);
using Dlsym = void*(void* library, const char* name);

/// What the injected library exports: the function to call in place of the one that a library has under this
/// name. It is given the C library's own `dlsym`.
using FindHook = void*(const char* name, void* function, Dlsym* own_dlsym);
inline constexpr const char* kFindHookSymbol = "ubench_find_hook";
/// It lies beside the preloaded one.
inline constexpr const char* kInjectedLibrary = "libubench_inject.so";

}  // namespace ubench
