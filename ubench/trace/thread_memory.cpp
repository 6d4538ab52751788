#include "ubench/trace/thread_memory.hpp"

#include <algorithm>
#include <cstring>

namespace ubench {
namespace {

/// For all lanes together. Local memory beyond each lane's share reads as zero.
constexpr std::int64_t kMaxLocalBytes = 48 << 20;
/// This many top bits of an offset are dropped, so that sums of wild addresses cannot overflow.
constexpr int kWildBits = 18;

/// Its address has 32 bits, and the instruction names the region.
bool is_windowed(const Step& step) { return step.space == Space::shared || step.space == Space::local; }

}  // namespace

ThreadMemory::ThreadMemory(const AddressSpace& memory, std::size_t lanes)
    : memory_(&memory),
      offsets_(lanes),
      local_bytes_(
          std::min(memory[AddressSpace::kLocal].bytes, kMaxLocalBytes / static_cast<std::int64_t>(lanes))),
      last_shared_(lanes) {}

std::map<int, Lanes> ThreadMemory::split_by_region(const Step& step, const Lanes& lanes,
                                                   const Registers& registers) const {
  const LaneReader address(registers[step.inputs[0]]);
  const auto elsewhere = [&, first = memory_->region_of(address[lanes.front()])](std::uint32_t lane) {
    return memory_->region_of(address[lane]) != first;
  };
  std::map<int, Lanes> parts;
  if (is_windowed(step) || std::ranges::none_of(lanes, elsewhere)) return parts;
  for (const std::uint32_t lane : lanes) parts[memory_->region_of(address[lane])].push_back(lane);
  return parts;
}

int ThreadMemory::locate(const Step& step, const Lanes& lanes, const Registers& registers) {
  const LaneReader address(registers[step.inputs[0]]);
  region_ = step.space == Space::shared  ? AddressSpace::kShared
            : step.space == Space::local ? AddressSpace::kLocal
                                         : memory_->region_of(address[lanes.front()]);
  const std::uint64_t shift = static_cast<std::uint64_t>(step.offset) - AddressSpace::base(region_);
  const int unused_bits = is_windowed(step) ? 32 : kWildBits;
  for (const std::uint32_t lane : lanes)
    offsets_[lane] = static_cast<std::int64_t>((address[lane] + shift) << unused_bits) >> unused_bits;
  return region_;
}

std::uint64_t ThreadMemory::load(std::uint32_t lane, std::int64_t offset, int bytes) const {
  if (region_ == AddressSpace::kShared) return last_shared_[lane];
  if (region_ != AddressSpace::kLocal)
    return memory_->read(AddressSpace::base(region_) + static_cast<std::uint64_t>(offset), bytes);
  std::uint64_t bits = 0;
  if (!local_.empty() && offset >= 0 && offset + bytes <= local_bytes_)
    std::memcpy(&bits, &local_[lane * local_bytes_ + offset], bytes);
  return bits;
}

void ThreadMemory::store(std::uint32_t lane, std::int64_t offset, int bytes, std::uint64_t bits) {
  if (region_ == AddressSpace::kShared) last_shared_[lane] = bits;
  if (region_ != AddressSpace::kLocal || offset < 0 || offset + bytes > local_bytes_) return;
  local_.resize(offsets_.size() * local_bytes_);
  std::memcpy(&local_[lane * local_bytes_ + offset], &bits, bytes);
}

void ThreadMemory::transfer(const Step& step, const Lanes& lanes, std::span<const std::uint64_t> ranks,
                            Registers& registers) {
  const int size = size_of(step.type);
  const bool same_address = LaneReader(registers[step.inputs[0]]).uniform();
  if (step.op == Op::store) {
    for (std::int64_t part = 1; part < std::ssize(step.inputs); ++part) {
      const LaneReader value(registers[step.inputs[part]]);
      for (const std::uint32_t lane : lanes)
        store(lane, offsets_[lane] + (part - 1) * size, size, value[lane]);
    }
    return;
  }
  for (std::int64_t part = 0; const int result : step.results) {
    if (step.op == Op::load) {
      const bool uniform =
          same_address && region_ != AddressSpace::kShared && region_ != AddressSpace::kLocal;
      registers.write(result, lanes, uniform, [&, widen = Widen(step.type)](std::uint32_t lane) {
        return widen(load(lane, offsets_[lane] + part * size, size));
      });
    } else if (step.swaps_if_equal && step.inputs.size() > 1) {
      registers.write(
          result, lanes, false,
          [expected = LaneReader(registers[step.inputs[1]])](std::uint32_t lane) { return expected[lane]; });
    } else {
      // One counter hands out consecutive slots; many counters each hand out their first few.
      registers.write(result, lanes, false,
                      [&](std::uint32_t lane) { return same_address ? ranks[lane] : ranks[lane] % 4; });
    }
    ++part;
  }
}

}  // namespace ubench
