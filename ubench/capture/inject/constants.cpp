#include "ubench/capture/inject/constants.hpp"

#include "ubench/base/error.hpp"
#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/capture/inject/snapshot.hpp"

namespace ubench {
namespace {

/// A read waits for the stream, whose work may be waiting for this thread. So it gives up after this long,
/// and after this many waits it reads only where the stream is idle.
constexpr double kReadPatienceS = 0.05;
constexpr int kMostReadWaits = 16;

/// What a finished call has written, if it took that from pageable memory, which the driver copies at once. A
/// queued copy from any other reads its source later.
std::span<const std::byte> bytes_copied(const ApiCall& call, const Allocations& allocations) {
  if (!call.has_succeeded() || !is_among(call.api, Api::upload, Api::upload_in_stream)) return {};
  const auto [address, source, bytes, stream] = call.arguments<decltype(cuMemcpyHtoDAsync)>();
  if (allocations.find_or_ask(reinterpret_cast<std::uint64_t>(source))) return {};
  if (call.api == Api::upload_in_stream &&
      graph_being_captured(stream_named(stream, call.is_per_thread)) != nullptr)
    return {};
  return {static_cast<const std::byte*>(source), bytes};
}

}  // namespace

/// Work is queued in the order of the calls, so a launch that follows a write sees it, or else races with it.
void Constants::follow(const ApiCall& call, const Allocations& allocations) {
  if (!call.is_exit() || watched_.empty()) return;
  if (call.api == Api::write_anywhere || call.api == Api::launch_graph) {
    for (auto& [key, variable] : watched_) variable.contents.clear();
  } else if (follows(call.api)) {
    // A write that starts outside a variable cannot reach into it.
    const CUdeviceptr address = call.words[0];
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

Constants::Watched& Constants::watched(ContextId context, const LoadedFunction& function,
                                       const std::string& symbol) {
  const auto [known, is_new] = watched_.try_emplace({context, &function, symbol});
  if (is_new) {
    const OutsideStreamCapture outside;
    known->second.place = function.variable(symbol);
  }
  return known->second;
}

std::optional<AddressRange> Constants::place(ContextId context, const LoadedFunction& function,
                                             const std::string& symbol) {
  const std::optional<MemoryBlock>& block = watched(context, function, symbol).place;
  return block ? std::optional(AddressRange{block->address, block->end()}) : std::nullopt;
}

bool Constants::becomes_idle(CUstream stream) {
  return becomes_idle_within(stream, 0) ||
         (waits_++ < kMostReadWaits && becomes_idle_within(stream, kReadPatienceS));
}

std::span<const std::byte> Constants::contents(ContextId context, const LoadedFunction& function,
                                               const std::string& symbol, CUstream stream) {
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
