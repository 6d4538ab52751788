#pragma once

// proof/: from what a thread does to whether two launches do the same.

#include "ubench/verify/proof/indexing.hpp"
#include "ubench/verify/symbolic/solver.hpp"
#include "ubench/verify/symbolic/summary.hpp"

namespace ubench::symbolic {

/// An access's place among those of its item to one buffer.
struct Rank {
  int phase = 0;
  int writes = 0;  ///< Writes before it. For a commutative atomic, how often the kind of access changed.
  /// How many of the item's own loops it shares with the last write and, if it writes, with each load since.
  std::vector<int> shared_loops{};

  friend auto operator<=>(const Rank&, const Rank&) = default;
};

/// An event as it is done for an item, in terms that say nothing of the launch.
struct Step {
  Event::Kind kind = Event::Kind::load;
  int name = 0;
  Term address = kZero;
  Term value = kZero;
  int bytes = 0;
  std::optional<int> reduction{};
  std::vector<Term> loops{};  ///< Those that the item runs for itself.
  Rank rank{};
  Term condition = kTrue;
  /// A bit for each dimension along which it is done for every item. Along the others, it is done for those
  /// that the launch has threads for.
  unsigned strided = 0;

  bool writes() const { return kind == Event::Kind::store || kind == Event::Kind::atomic; }
  bool is_access() const { return kind == Event::Kind::load || writes(); }
  bool is_strided(int dimension) const { return (strided >> dimension & 1) != 0; }
  Traits traits(const Terms& terms) const {
    Traits all = terms[address].traits | terms[value].traits | terms[condition].traits;
    for (const Term loop : loops) all |= terms[loop].traits;
    return all;
  }
  friend auto operator<=>(const Step&, const Step&) = default;
};

/// What a launch does, item by item. Launches with equal forms do the same to the items that both have, as
/// long as items do not disturb one another.
struct Form {
  std::vector<Step> effects;  ///< With the loads of what they store, in the order of the code.
  std::vector<Step> reads;    ///< Other loads, and hazards. Ascending.
  std::vector<Step> shares;   ///< The terms of reductions over a block.
  /// Loads that belong to the launch and to no item. They are in terms of the thread's indices.
  std::vector<Step> own_reads;
  std::vector<std::int64_t> tiles;
  Traits counts = 0;              ///< The counts of threads that the steps depend on,
  std::vector<Term> count_terms;  ///< and each dimension's, with its tile.
  bool moves_items = false;       ///< Which items share a thread depends on the launch.
  bool spreads_atomics = false;   ///< An item's atomic may be made by another item's thread.
  bool has_phases = false;        ///< Threads communicate between some of its events.
  bool orders_effects = false;  ///< A barrier or a fence lies between accesses to a buffer that is stored to.
  bool reorders_sums = false;
  bool may_fuse_otherwise = false;  ///< In another copy of the code, ptxas might contract other products.
};

enum class Reading : std::uint8_t {
  /// Each thread is an item, and its events stay as they are. Nothing is assumed of memory. Results are
  /// named by position, so such a form can be compared with no other.
  verbatim,
  /// Each thread is an item, and buffers that are not stored to are taken to stay as they are.
  by_thread,
  /// The same, and a thread may have several items.
  by_item,
};

/// Throws NotProved if something depends on the launch.
Form form_of(Terms& terms, Solver& solver, const HostValues& host, const Summary& summary, Indexing& indexing,
             Reading reading);

}  // namespace ubench::symbolic
