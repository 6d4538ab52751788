#pragma once

// What must hold of the order of events, for a launch's form to say all that it does.

#include "ubench/verify/proof/coverage.hpp"

namespace ubench::symbolic {

/// Throws NotProved for a loop that may wait for other threads, and for what depends on the order of atomics.
/// Returns whether there is a loop that tries a compare-and-swap until it succeeds.
bool check_atomics_and_waits(Terms& terms, const Summary& summary);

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

struct CopiedStep {
  Step step;
  Copies copies;
  bool moves = false;  ///< Which thread does it for an item depends on the launch.
};

/// Throws NotProved unless every item gets these accesses to one buffer in this order, whichever copies do
/// them.
void check_order(Terms& terms, Solver& solver, Indexing& indexing, std::span<const CopiedStep> steps);

/// Throws NotProved unless all that an item loads from this local memory, it has itself stored.
void check_local_memory(Terms& terms, Solver& solver, Indexing& indexing, const HostValues& host,
                        std::span<const CopiedStep> steps);

/// Whether these terms have a sum that ptxas may fuse with a product.
bool may_fuse(const Terms& terms, std::span<const Term> roots);

/// Whether ptxas has a choice of which products in these terms to fuse with a sum.
bool has_choice_of_fusion(const Terms& terms, std::span<const Term> roots);

}  // namespace ubench::symbolic
