#pragma once

#include <memory_resource>
#include <unordered_map>

#include "ubench/verify/effects.hpp"

namespace ubench {

struct MemoryRules {
  std::int64_t dynamic_shared_bytes = 0;
  std::vector<bool> may_write;  ///< By region.
  std::vector<ReachedRange>* ranges = nullptr;
};

/// All memory, exactly, for blocks that run one after another. It notes accesses that are out of bounds,
/// that read what nobody wrote, or that race.
class BlockMemory {
 public:
  /// A `speculative_load` is made before it is known whether its result is wanted, so it may read what is
  /// unset.
  enum class Use : std::uint8_t { load, deciding_load, speculative_load, store, atomic };

  BlockMemory(const AddressSpace& space, MemoryRules rules, Faults& faults);

  void start_block();
  void pass_barrier() { ++epoch_; }

  /// At most eight bytes. What is undefined reads as 0.
  std::uint64_t load(std::uint64_t address, int bytes, std::uint32_t thread, Use use = Use::load);
  void store(std::uint64_t address, int bytes, std::uint32_t thread, std::uint64_t stored,
             Use use = Use::store);

  std::size_t cells() const { return global_.size(); }
  void finish(Effects& effects) const;

 private:
  static constexpr std::uint16_t kManyWarps = 0xffff;

  /// The bytes at an address as they were last stored, and who used them last.
  struct Cell {
    std::uint64_t key = 0;
    std::uint64_t bits = 0;
    std::uint32_t order = 0;  ///< The sequence number of the last store; 0 if there was none.
    std::uint32_t written_in = 0;
    std::uint32_t read_in = 0;
    std::uint16_t writer = 0;
    std::uint16_t reading_warp = 0;
    std::uint8_t bytes = 0;
    bool is_atomic = false;
    bool decides = false;
    bool read_by_earlier_block = false;
  };

  using Cells = std::pmr::unordered_map<std::uint64_t, Cell>;

  Cells& table_of(int region);
  Cell* find(int region, std::uint64_t key);
  Cell& cell_at(int region, std::uint64_t key) {
    return table_of(region).try_emplace(key, Cell{key}).first->second;
  }
  bool is_inside(int region, std::uint64_t address, int bytes, bool writes);
  std::string name_of(int region, std::uint64_t address) const;
  void report(Code code, int region, std::uint64_t address, std::int64_t bytes = 0);
  /// Whether a barrier lies between an access in `epoch` and one now.
  bool is_ordered(std::uint32_t epoch) const { return epoch >= block_epoch_ && epoch < epoch_; }
  void check_read(int region, Cell& cell, std::uint32_t thread, Use use);
  void check_write(int region, const Cell& cell, std::uint32_t thread, std::uint64_t stored, Use use);
  std::uint64_t initial(int region, std::uint64_t address, int bytes, Use use);
  std::uint64_t from_pieces(int region, std::uint64_t key, int bytes, std::uint32_t thread, Use use);

  const AddressSpace* space_;
  MemoryRules rules_;
  Faults* faults_;
  std::pmr::unsynchronized_pool_resource pool_;  ///< A run makes millions of cells.
  Cells global_{&pool_};
  Cells shared_{&pool_};
  Cells local_{&pool_};
  std::vector<std::uint8_t> sizes_stored_;  ///< By region, the OR of the sizes that were stored.
  std::map<std::tuple<Code, int, int>, std::int64_t*> reported_;
  std::uint32_t stores_ = 0;
  std::uint32_t epoch_ = 0;        ///< Rises with each barrier and each block.
  std::uint32_t block_epoch_ = 0;  ///< The first epoch of the running block.
};

}  // namespace ubench
