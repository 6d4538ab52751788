#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ubench {

/// A map from 64-bit keys with no erasing, whose entries lie together in the order of their insertion. A run
/// makes millions of look-ups, and `std::unordered_map` would allocate for each new key.
template <class Entry>
class FlatMap {
 public:
  Entry* find(std::uint64_t key) {
    const std::uint32_t slot = slot_of(key);
    return slot == 0 ? nullptr : &entries_[slot - 1];
  }

  /// Inserts it if it is absent, which moves the others.
  Entry& operator[](std::uint64_t key) {
    if (2 * entries_.size() >= slots_.size()) grow();
    std::uint32_t& slot = slot_of(key);
    if (slot == 0) {
      entries_.push_back({key});
      slot = static_cast<std::uint32_t>(entries_.size());
    }
    return entries_[slot - 1];
  }

  std::vector<Entry>& entries() { return entries_; }

  void clear() {
    if (!entries_.empty()) std::ranges::fill(slots_, 0);
    entries_.clear();
  }

 private:
  std::uint32_t& slot_of(std::uint64_t key) {
    // Consecutive words get consecutive slots, as most accesses are to the neighbours of the last.
    constexpr std::uint64_t kRun = 16;
    const std::uint64_t word = key >> 2 & (kRun - 1);
    const std::size_t first = ((key ^ word << 2) * 0x9e3779b97f4a7c15ULL >> shift_) ^ word;
    for (std::size_t at = first;; at = (at + kRun + 1) & (slots_.size() - 1)) {
      if (slots_[at] == 0 || entries_[slots_[at] - 1].key == key) return slots_[at];
    }
  }

  void grow() {
    shift_ -= 2;
    slots_.assign(4 * slots_.size(), 0);
    for (std::uint32_t number = 0; const Entry& entry : entries_) slot_of(entry.key) = ++number;
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64);  ///< Entries' numbers, from 1.
  int shift_ = 58;
};

}  // namespace ubench
