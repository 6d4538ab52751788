#pragma once

#include "ubench/verify/symbolic/summary.hpp"

namespace ubench::symbolic {

/// An access's place among those of its item to one buffer.
struct Rank {
  int phase = 0;
  int writes = 0;  ///< Before it. For a commutative atomic, how often the kind of access has changed.
  /// How many of the item's own loops it shares with the last write and, if it writes, with each load since.
  std::vector<int> shared_loops{};

  friend auto operator<=>(const Rank&, const Rank&) = default;
};

/// Ranks the accesses to one buffer. They come in the order of the code, and must outlive it.
class Ranks {
 public:
  /// How often threads have communicated between accesses so far. Each event comes here first.
  int phase_of(const Event& event);
  /// Its item is `shift` past the thread's index, in these loops.
  Rank add(const Event& event, const std::vector<Term>& shift, const std::vector<int>& over_items);

 private:
  struct History {
    std::map<int, int> writes;  ///< By phase.
    int changes = 0;
    int all_writes = 0;                ///< Of any item, by the last access.
    std::vector<const Event*> recent;  ///< The last write, and the loads since.
  };

  std::optional<int> last_phase_;
  int phase_ = 0;
  int writes_ = 0;
  std::set<std::tuple<int, bool, std::vector<int>>> kinds_;
  std::map<std::pair<std::vector<Term>, std::vector<int>>, History> histories_;
};

}  // namespace ubench::symbolic
