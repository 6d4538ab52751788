#include "ubench/capture/inject/allocations.hpp"

#include "ubench/capture/inject/launch_call.hpp"

namespace ubench {
namespace {

/// The alignment of `cudaMalloc`, which a replay keeps.
constexpr std::uint64_t kAllocationAlignment = 512;

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

std::optional<ProgramAllocation> ask_driver(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (address >> 32 == 0 || UBENCH_DRIVER(cuMemGetAddressRange)(&start, &bytes, address) != CUDA_SUCCESS ||
      address - start >= bytes)
    return std::nullopt;
  return ProgramAllocation{start, bytes};
}

}  // namespace

std::vector<CUpti_CallbackId> Allocations::calls() {
  return {CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz,
          CUPTI_DRIVER_TRACE_CBID_cuGraphAddMemAllocNode,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2,
          CUPTI_DRIVER_TRACE_CBID_cuMemMap,
          CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2,
          CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc,
          CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2,
          CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2,
          CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync,
          CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz,
          CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost,
          CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister,
          CUPTI_DRIVER_TRACE_CBID_cuMemUnmap};
}

void Allocations::remove(std::uint64_t address, std::uint64_t bytes) {
  auto first = all_.lower_bound(address);
  if (first != all_.begin() && std::prev(first)->second.end() > address) --first;
  all_.erase(first, all_.lower_bound(address + bytes));
}

/// Any allocation that it overlaps was freed when its context was destroyed.
void Allocations::add(const ProgramAllocation& allocation) {
  if (allocation.bytes == 0) return;
  remove(allocation.address, allocation.bytes);
  all_[allocation.address] = allocation;
}

/// A graph reuses addresses for its allocations, so those that overlap are merged.
void Allocations::add_for_graph(ProgramAllocation allocation) {
  std::uint64_t end = allocation.end();
  for (const std::uint64_t address : {allocation.address, allocation.end() - 1}) {
    const std::optional<ProgramAllocation> known = find(address);
    if (!known || known->kind != ProgramAllocation::Kind::graph || known->end() == address) continue;
    allocation.address = std::min(allocation.address, known->address);
    end = std::max(end, known->end());
  }
  add({allocation.address, end - allocation.address, ProgramAllocation::Kind::graph});
}

void Allocations::add_in_stream(ProgramAllocation allocation, CUstream stream) {
  graph_being_captured(stream) != nullptr ? add_for_graph(allocation) : add(allocation);
}

/// A graph's memory comes back whenever the graph runs.
void Allocations::release(std::uint64_t address) {
  const std::optional<ProgramAllocation> known = find(address);
  if (!known || known->kind != ProgramAllocation::Kind::graph) remove(address);
}

void Allocations::follow_allocation(const ApiCall& call) {
  using enum ProgramAllocation::Kind;
  switch (call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged: {
      const auto& own = call.parameters<cuMemAlloc_v2_params>();  // They start alike.
      return add({*own.dptr, own.bytesize});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz: {
      const auto& own = call.parameters<cuMemAllocAsync_params>();
      return add_in_stream(
          {*own.dptr, own.bytesize},
          stream_named(own.hStream, call.id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz));
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz: {
      const auto& own = call.parameters<cuMemAllocFromPoolAsync_params>();
      return add_in_stream(
          {*own.dptr, own.bytesize},
          stream_named(own.hStream, call.id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz));
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddMemAllocNode: {
      const auto& node = *call.parameters<cuGraphAddMemAllocNode_params>().nodeParams;
      return add_for_graph({node.dptr, node.bytesize});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2: {
      const auto& own = call.parameters<cuMemAllocPitch_v2_params>();
      return add({*own.dptr, *own.pPitch * own.Height});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap: {
      const auto& own = call.parameters<cuMemMap_params>();
      has_aliases_ = has_aliases_ || std::ranges::any_of(all_, [&](const auto& known) {
                       return known.second.kind == mapped && known.second.handle == own.handle;
                     });
      return add({own.ptr, own.size, mapped, own.handle});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc: {
      const auto& own = call.parameters<cuMemAllocHost_v2_params>();
      return add({address_of(*own.pp), own.bytesize, host});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2: {
      const auto& own = call.parameters<cuMemHostRegister_v2_params>();
      return add({address_of(own.p), own.bytesize, host});
    }
    default:
      return;
  }
}

void Allocations::follow(const ApiCall& call) {
  if (call.has_succeeded()) follow_allocation(call);
  // Memory is forgotten before it is freed, as another thread may be given it at once.
  switch (call.is_exit() ? 0 : call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz:
      return release(call.parameters<cuMemFree_v2_params>().dptr);
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister:
      return remove(address_of(call.parameters<cuMemFreeHost_params>().p));
    case CUPTI_DRIVER_TRACE_CBID_cuMemUnmap:
      return remove(call.parameters<cuMemUnmap_params>().ptr, call.parameters<cuMemUnmap_params>().size);
    default:
      return;
  }
}

std::optional<ProgramAllocation> Allocations::find(std::uint64_t address) const {
  auto last = all_.upper_bound(address);
  if (last == all_.begin() || (--last)->second.end() < address) return std::nullopt;
  const auto are_joined = [](const auto& lower, const auto& upper) {
    return lower->second.kind == ProgramAllocation::Kind::mapped &&
           upper->second.kind == lower->second.kind && lower->second.end() == upper->first;
  };
  auto first = last;
  while (first != all_.begin() && are_joined(std::prev(first), first)) --first;
  while (std::next(last) != all_.end() && are_joined(last, std::next(last))) ++last;
  return ProgramAllocation{first->first, last->second.end() - first->first, first->second.kind};
}

std::optional<ProgramAllocation> Allocations::find_or_ask(std::uint64_t address) const {
  const std::optional<ProgramAllocation> known = find(address);
  return known ? known : ask_driver(address);
}

std::optional<ProgramAllocation> Allocations::around(std::uint64_t pointer) const {
  const auto on_device = [&](std::uint64_t address) {
    const std::optional<ProgramAllocation> found = find(address);
    return found && found->kind != ProgramAllocation::Kind::host ? found : std::nullopt;
  };
  const auto after = all_.upper_bound(pointer);
  std::optional<ProgramAllocation> next =
      after != all_.end() && after->first - pointer <= kNearBytes ? on_device(after->first) : std::nullopt;
  std::optional<ProgramAllocation> own = find_or_ask(pointer);
  if (own) {
    const bool is_nearer_next = next && after->first - pointer < pointer - own->address;
    if (!is_nearer_next || own->kind == ProgramAllocation::Kind::host) return own;
  } else if (after != all_.begin() && pointer - std::prev(after)->second.end() <= kNearBytes) {
    own = on_device(std::prev(after)->first);
  }
  if (!own && !next) return std::nullopt;
  const std::uint64_t first = own ? own->address : pointer / kAllocationAlignment * kAllocationAlignment;
  return ProgramAllocation{first, (next ? next->end() : round_up(pointer, kAllocationAlignment)) - first};
}

ReadMemory Allocations::skipping_gaps(ReadMemory read) const {
  return [this, read = std::move(read)](std::uint64_t address, std::span<std::byte> into) {
    while (!into.empty()) {
      std::optional<ProgramAllocation> holder = find(address);
      if (!holder || address >= holder->end()) holder = ask_driver(address);
      const auto next = all_.upper_bound(address);
      const std::uint64_t end = holder ? holder->end() : next != all_.end() ? next->first : UINT64_MAX;
      const std::span<std::byte> piece = into.first(std::min<std::uint64_t>(into.size(), end - address));
      if (holder && holder->kind != ProgramAllocation::Kind::graph) {
        read(address, piece);
      } else {
        std::ranges::fill(piece, std::byte{});
      }
      address += piece.size();
      into = into.subspan(piece.size());
    }
  };
}

}  // namespace ubench
