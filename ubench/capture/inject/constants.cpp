#include "ubench/capture/inject/constants.hpp"

#include <thread>

#include "ubench/base/error.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/capture/inject/snapshot.hpp"

namespace ubench {
namespace {

/// A read waits for the stream, whose work may be waiting for this thread. So it gives up after this long,
/// and after this many waits it reads only where the stream is idle.
constexpr double kReadPatienceS = 0.05;
constexpr int kMostReadWaits = 16;

#define UBENCH_SYNC(name) CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptds
#define UBENCH_ASYNC(name) CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptsz

/// Their first parameter is where they write, and a write that starts outside a variable cannot reach into
/// it.
constexpr auto kAddressedWrites =
    std::to_array<CUpti_CallbackId>({UBENCH_SYNC(cuMemcpy),           UBENCH_ASYNC(cuMemcpyAsync),
                                     UBENCH_SYNC(cuMemcpyHtoD_v2),    UBENCH_ASYNC(cuMemcpyHtoDAsync_v2),
                                     UBENCH_SYNC(cuMemcpyDtoD_v2),    UBENCH_ASYNC(cuMemcpyDtoDAsync_v2),
                                     UBENCH_SYNC(cuMemcpyAtoD_v2),    UBENCH_SYNC(cuMemcpyPeer),
                                     UBENCH_ASYNC(cuMemcpyPeerAsync), UBENCH_SYNC(cuMemsetD8_v2),
                                     UBENCH_SYNC(cuMemsetD16_v2),     UBENCH_SYNC(cuMemsetD32_v2),
                                     UBENCH_SYNC(cuMemsetD2D8_v2),    UBENCH_SYNC(cuMemsetD2D16_v2),
                                     UBENCH_SYNC(cuMemsetD2D32_v2),   UBENCH_ASYNC(cuMemsetD8Async),
                                     UBENCH_ASYNC(cuMemsetD16Async),  UBENCH_ASYNC(cuMemsetD32Async),
                                     UBENCH_ASYNC(cuMemsetD2D8Async), UBENCH_ASYNC(cuMemsetD2D16Async),
                                     UBENCH_ASYNC(cuMemsetD2D32Async)});

/// These may write anywhere.
constexpr auto kOtherWrites = std::to_array<CUpti_CallbackId>({
  UBENCH_ASYNC(cuGraphLaunch), UBENCH_SYNC(cuMemcpy2D_v2), UBENCH_SYNC(cuMemcpy2DUnaligned_v2),
      UBENCH_ASYNC(cuMemcpy2DAsync_v2), UBENCH_SYNC(cuMemcpy3D_v2), UBENCH_ASYNC(cuMemcpy3DAsync_v2),
      UBENCH_SYNC(cuMemcpy3DPeer), UBENCH_ASYNC(cuMemcpy3DPeerAsync), UBENCH_ASYNC(cuStreamWriteValue32_v2),
      UBENCH_ASYNC(cuStreamWriteValue64_v2), UBENCH_ASYNC(cuStreamBatchMemOp_v2),
#if CUDA_VERSION >= 12080
      UBENCH_ASYNC(cuMemcpyBatchAsync), UBENCH_ASYNC(cuMemcpy3DBatchAsync),
      UBENCH_ASYNC(cuMemBatchDecompressAsync),
#endif
#if CUDA_VERSION >= 13000
      UBENCH_ASYNC(cuMemcpyBatchAsync_v2), UBENCH_ASYNC(cuMemcpy3DBatchAsync_v2),
#endif
});

#undef UBENCH_SYNC
#undef UBENCH_ASYNC

/// What a finished call has written, if it took that from pageable memory, which the driver copies at once. A
/// queued copy from any other reads its source later.
std::span<const std::byte> bytes_copied(const ApiCall& call, const Allocations& allocations) {
  const bool is_per_thread = call.id == CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2_ptsz;
  const bool is_queued = is_per_thread || call.id == CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2;
  if (!call.has_succeeded() || (!is_queued && call.id != CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2 &&
                                call.id != CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2_ptds))
    return {};
  const auto& copy = call.parameters<cuMemcpyHtoD_v2_params>();  // They start alike.
  if (allocations.find_or_ask(reinterpret_cast<std::uint64_t>(copy.srcHost))) return {};
  if (is_queued && graph_being_captured(stream_named(call.parameters<cuMemcpyHtoDAsync_v2_params>().hStream,
                                                     is_per_thread)) != nullptr)
    return {};
  return {static_cast<const std::byte*>(copy.srcHost), copy.ByteCount};
}

}  // namespace

std::vector<CUpti_CallbackId> Constants::calls() {
  std::vector<CUpti_CallbackId> all(kAddressedWrites.begin(), kAddressedWrites.end());
  all.insert(all.end(), kOtherWrites.begin(), kOtherWrites.end());
  return all;
}

/// Work is queued in the order of the calls, so a launch that follows a write sees it, or else races with it.
void Constants::follow(const ApiCall& call, const Allocations& allocations) {
  if (!call.is_exit() || watched_.empty()) return;
  if (std::ranges::count(kOtherWrites, call.id) > 0) {
    for (auto& [key, variable] : watched_) variable.contents.clear();
  } else if (std::ranges::count(kAddressedWrites, call.id) > 0) {
    const CUdeviceptr address = call.parameters<cuMemcpy_params>().dst;
    if (std::ranges::any_of(watched_, [&](const auto& entry) { return entry.second.holds(address); }))
      note_write(address, bytes_copied(call, allocations));
  }
}

void Constants::note_write(std::uint64_t address, std::span<const std::byte> known) {
  for (auto& [key, variable] : watched_) {
    if (!variable.holds(address)) continue;
    const std::uint64_t offset = address - variable.place->address;
    if (offset == 0 && std::ssize(known) == variable.place->bytes) variable.contents.resize(known.size());
    if (!known.empty() && offset + known.size() <= variable.contents.size()) {
      std::ranges::copy(known, &variable.contents[offset]);
    } else {
      variable.contents.clear();
    }
  }
}

void Constants::follow_launch(const LoadedFunction& function, std::span<void* const> parameters) {
  for (std::size_t at = 0; at < function.parameter_sizes.size(); ++at)
    for_each_address({static_cast<const std::byte*>(parameters[at]), function.parameter_sizes[at]},
                     [&](std::int64_t, std::uint64_t address) { note_write(address); });
}

void Constants::forget(CUcontext context) {
  std::erase_if(watched_, [&](const auto& entry) { return std::get<CUcontext>(entry.first) == context; });
}

Constants::Watched& Constants::watched(CUcontext context, const LoadedFunction& function,
                                       const std::string& symbol) {
  const auto [known, is_new] = watched_.try_emplace({context, &function, symbol});
  if (is_new) {
    const OutsideStreamCapture outside;
    known->second.place = function.variable(symbol);
  }
  return known->second;
}

std::optional<AddressRange> Constants::place(CUcontext context, const LoadedFunction& function,
                                             const std::string& symbol) {
  const std::optional<MemoryBlock>& block = watched(context, function, symbol).place;
  return block ? std::optional(AddressRange{block->address, block->end()}) : std::nullopt;
}

bool Constants::becomes_idle(CUstream stream) {
  CUresult state = UBENCH_DRIVER(cuStreamQuery)(stream);
  if (state != CUDA_ERROR_NOT_READY || waits_ == kMostReadWaits) return state == CUDA_SUCCESS;
  ++waits_;
  for (const Stopwatch watch; state == CUDA_ERROR_NOT_READY && watch.seconds() < kReadPatienceS;) {
    std::this_thread::yield();
    state = UBENCH_DRIVER(cuStreamQuery)(stream);
  }
  return state == CUDA_SUCCESS;
}

std::span<const std::byte> Constants::contents(CUcontext context, const LoadedFunction& function,
                                               const std::string& symbol, CUstream stream) {
  // A graph finds whatever the variable holds when it is launched.
  if (graph_being_captured(stream) != nullptr) return {};
  Watched& variable = watched(context, function, symbol);
  if (!variable.contents.empty() || !variable.place) return variable.contents;
  const OutsideStreamCapture outside;
  if (!becomes_idle(stream)) return {};
  try {
    variable.contents.resize(static_cast<std::size_t>(variable.place->bytes));
    device_reader(stream)(variable.place->address, variable.contents);
  } catch (const Error&) {
    variable.contents.clear();
  }
  return variable.contents;
}

}  // namespace ubench
