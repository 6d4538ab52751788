#include "ubench/verify/block_memory.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

constexpr int kThreadShift = 32;

std::uint64_t low_bytes(std::uint64_t bits, int bytes) {
  return bits & ~std::uint64_t{0} >> (64 - 8 * bytes);
}

/// Each thread has its own local memory.
std::uint64_t key_of(int region, std::uint64_t address, std::uint32_t thread) {
  return region == AddressSpace::kLocal ? address + (std::uint64_t{thread} << kThreadShift) : address;
}

/// The driver keeps the first KiB of a block's shared memory for libraries, as cooperative groups' large
/// tiles. The kernel's own arrays are placed far above it.
bool is_reserved(int region, std::uint64_t address) {
  return region == AddressSpace::kShared && address - AddressSpace::base(region) < 1024;
}

}  // namespace

BlockMemory::BlockMemory(const AddressSpace& space, MemoryRules rules, Faults& faults)
    : space_(&space), rules_(std::move(rules)), faults_(&faults), sizes_stored_(space.regions()) {}

void BlockMemory::start_block() {
  shared_.clear();
  local_.clear();
  block_epoch_ = ++epoch_;
}

BlockMemory::Cells& BlockMemory::table_of(int region) {
  return region == AddressSpace::kShared ? shared_ : region == AddressSpace::kLocal ? local_ : global_;
}

BlockMemory::Cell* BlockMemory::find(int region, std::uint64_t key) {
  const auto found = table_of(region).find(key);
  return found == table_of(region).end() ? nullptr : &found->second;
}

std::string BlockMemory::name_of(int region, std::uint64_t address) const {
  if (region == AddressSpace::kStray) return "all its buffers";
  if (region != AddressSpace::kShared) return (*space_)[region].name;
  return space_->shared_array(static_cast<std::int32_t>(address)).name;
}

void BlockMemory::report(Code code, int region, std::uint64_t address, std::int64_t bytes) {
  if (is_reserved(region, address)) return;
  const int array =
      region == AddressSpace::kShared ? space_->shared_array(static_cast<std::int32_t>(address)).offset : 0;
  std::int64_t*& worst = reported_[{code, region, array}];
  if (worst == nullptr) worst = &(*faults_)[{code, name_of(region, address)}];
  *worst = std::max(*worst, bytes);
}

bool BlockMemory::is_inside(int region, std::uint64_t address, int bytes, bool writes) {
  if (is_reserved(region, address)) return true;
  auto offset = static_cast<std::int64_t>(address - AddressSpace::base(region));
  if (rules_.ranges != nullptr) {
    ReachedRange& own = (*rules_.ranges)[region];
    own = {std::min(own.first, offset), std::max(own.end, offset + bytes)};
  }
  std::int64_t room = region == AddressSpace::kStray ? 0 : (*space_)[region].bytes;
  if (region == AddressSpace::kShared) {
    const SharedArray& array = space_->shared_array(offset);
    offset -= array.offset;
    room = array.bytes > 0 ? array.bytes : rules_.dynamic_shared_bytes;
  }
  const std::int64_t outside = std::max(-offset, offset + bytes - room);
  if (outside <= 0 && offset % bytes == 0) return true;
  report(outside <= 0 ? Wrong::misaligned
         : writes     ? Wrong::wrote_outside
                      : Wrong::reads_outside,
         region, address, outside);
  return false;
}

void BlockMemory::check_read(int region, Cell& cell, std::uint32_t thread, Use use) {
  if (region == AddressSpace::kLocal || use == Use::atomic) return;
  const auto warp = static_cast<std::uint16_t>(thread / kWarpSize);
  const bool is_own = cell.written_in == epoch_ && cell.writer / kWarpSize == warp;
  // A loop around a compare-and-swap starts from a plain load.
  if (cell.order != 0 && !is_own && !is_ordered(cell.written_in) && !cell.is_atomic)
    report(Wrong::races, region, cell.key);
  cell.read_by_earlier_block =
      cell.read_by_earlier_block || (cell.read_in != 0 && cell.read_in < block_epoch_);
  cell.reading_warp = cell.read_in == epoch_ && cell.reading_warp != warp ? kManyWarps : warp;
  cell.read_in = epoch_;
  cell.decides = cell.decides || use == Use::deciding_load;
}

void BlockMemory::check_write(int region, const Cell& cell, std::uint32_t thread, std::uint64_t stored,
                              Use use) {
  if (region == AddressSpace::kLocal) return;
  const auto is_other_warp = [&](std::uint32_t epoch, std::uint32_t warp) {
    return epoch != 0 && !is_ordered(epoch) && (epoch != epoch_ || warp != thread / kWarpSize);
  };
  const bool changes = cell.order == 0 || cell.bits != stored;
  const bool was_read = cell.read_by_earlier_block || is_other_warp(cell.read_in, cell.reading_warp);
  const bool was_written =
      is_other_warp(cell.written_in, cell.writer / kWarpSize) && !(use == Use::atomic && cell.is_atomic);
  if (changes && (was_written || (was_read && use != Use::atomic)))
    return report(Wrong::races, region, cell.key);
  const bool is_other_thread = cell.written_in != epoch_ || cell.writer != thread;
  if (region != AddressSpace::kShared && use == Use::store && cell.order != 0 &&
      !is_ordered(cell.written_in) && is_other_thread)
    report(Wrong::repeats_stores, region, cell.key);
}

std::uint64_t BlockMemory::initial(int region, std::uint64_t address, int bytes, Use use) {
  // Local memory gets no report, as its arrays are often copied whole, the unset parts too.
  if (region == AddressSpace::kShared && use != Use::speculative_load)
    report(Wrong::reads_unwritten, region, address);
  if (region == AddressSpace::kShared || region == AddressSpace::kLocal) return 0;
  return low_bytes(space_->read(address, bytes), bytes);
}

/// For a load from where pieces of other sizes may have been stored.
std::uint64_t BlockMemory::from_pieces(int region, std::uint64_t key, int bytes, std::uint32_t thread,
                                       Use use) {
  std::uint64_t whole = 0;
  for (int byte = 0; byte < bytes; ++byte) {
    Cell* latest = nullptr;
    for (std::uint64_t size = 1; size <= 8; size *= 2) {
      Cell* cell = (sizes_stored_[region] & size) != 0 ? find(region, (key + byte) & -size) : nullptr;
      if (cell != nullptr && cell->key + cell->bytes > key + byte &&
          cell->order > (latest != nullptr ? latest->order : 0))
        latest = cell;
    }
    if (latest != nullptr) check_read(region, *latest, thread, use);
    const std::uint64_t piece = latest != nullptr ? latest->bits : initial(region, key + byte, 1, use);
    const std::uint64_t place = latest != nullptr ? key + byte - latest->key : 0;
    whole |= (piece >> (8 * place) & 0xff) << (8 * byte);
  }
  return whole;
}

std::uint64_t BlockMemory::load(std::uint64_t address, int bytes, std::uint32_t thread, Use use) {
  const int region = space_->region_of(address);
  if (!is_inside(region, address, bytes, use == Use::atomic)) return 0;
  if (!rules_.may_write[region] && (use == Use::load || (*space_)[region].space == Space::constant))
    return initial(region, address, bytes, use);
  const std::uint64_t key = key_of(region, address, thread);
  Cell& cell = cell_at(region, key);
  check_read(region, cell, thread, use);
  if ((sizes_stored_[region] & ~bytes) == 0)
    return cell.order != 0 ? cell.bits : initial(region, address, bytes, use);
  bool is_overlaid = false;
  for (std::uint64_t at = key & ~std::uint64_t{7}; at < key + bytes && !is_overlaid; ++at) {
    const Cell* other = find(region, at);
    is_overlaid = other != nullptr && other->order > cell.order && at + other->bytes > key;
  }
  if (is_overlaid || (cell.order != 0 && cell.bytes != bytes))
    return from_pieces(region, key, bytes, thread, use);
  return cell.order != 0 ? cell.bits : initial(region, address, bytes, use);
}

void BlockMemory::store(std::uint64_t address, int bytes, std::uint32_t thread, std::uint64_t stored,
                        Use use) {
  const int region = space_->region_of(address);
  if (!is_inside(region, address, bytes, true)) return;
  stored = low_bytes(stored, bytes);
  const std::uint64_t key = key_of(region, address, thread);
  if (const Cell* wider = find(region, key); wider != nullptr && wider->bytes > bytes) {
    // The rest of what was stored here lives on in cells of its own.
    const Cell old = *wider;
    for (int at = bytes; at < old.bytes; at += bytes) {
      const std::uint64_t rest = from_pieces(region, key + at, bytes, thread, Use::atomic);
      Cell& piece = cell_at(region, key + at) = old;
      piece.key = key + at;
      piece.bits = rest;
      piece.bytes = static_cast<std::uint8_t>(bytes);
      piece.order = ++stores_;
    }
  }
  Cell& cell = cell_at(region, key);
  check_write(region, cell, thread, stored, use);
  cell.bits = stored;
  cell.order = ++stores_;
  cell.written_in = epoch_;
  cell.writer = static_cast<std::uint16_t>(thread);
  cell.bytes = static_cast<std::uint8_t>(bytes);
  cell.is_atomic = use == Use::atomic;
  sizes_stored_[region] |= cell.bytes;
  rules_.may_write[region] = true;
}

void BlockMemory::finish(Effects& effects) const {
  for (const auto& [address, cell] : global_) {
    if (cell.decides) effects.deciding_loads.push_back(address);
    if (cell.order != 0) effects.stores.push_back({address, cell.bits, cell.bytes});
  }
  std::ranges::sort(effects.stores, {}, &Effects::Store::address);
  std::ranges::sort(effects.deciding_loads);
}

}  // namespace ubench
