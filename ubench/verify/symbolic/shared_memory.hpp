#pragma once

#include "ubench/verify/symbolic/branches.hpp"
#include "ubench/verify/symbolic/lanes.hpp"
#include "ubench/verify/symbolic/summary.hpp"

namespace ubench::symbolic {

/// One block's shared memory, with a term in each word. It throws NotProved for a race, for an access outside
/// its array, and for one that it cannot follow.
class SharedMemory {
 public:
  struct Access {
    Term base = kZero;
    Term offset = kZero;
    int bytes = 4;
    Term path = kTrue;
    bool is_volatile = false;
    int line = 0;
  };

  SharedMemory(Terms& terms, Lanes& lanes, const HostValues& host, std::int64_t dynamic_bytes);

  /// Whether it is known to stay inside its array.
  bool is_inside(const Access& access);
  /// A vector is accessed by its elements, but must be aligned as a whole.
  void check_alignment(const Access& access, int bytes);
  Term load(const Access& access);
  void store(const Access& access, Term value);
  /// `atomic` has the value, the reduction and the loops.
  void reduce(const Access& access, const Event& atomic);
  void barrier(Term path, int line);
  /// Their words become as if they had never been written.
  void forget(const std::set<Term>& bases);
  /// Orders the accesses in each warp whose lanes are all on the path.
  void warp_barrier(Term path);

  bool has_histogram() const {
    return std::ranges::any_of(arrays_, [](const auto& array) { return !array.second.scattered.empty(); });
  }
  /// Whether this atomic adds bins of a histogram to global memory. If so, `finish` stands for it.
  bool takes_flush(const Event& atomic, Term base);
  /// The atomics that a histogram's threads might as well have made in global memory.
  std::vector<Event> finish();

 private:
  enum class Use : std::uint8_t { read, write, reduce };
  static constexpr int kSeveral = -1;

  /// The accesses of one kind since the last barrier.
  struct Visit {
    int barriers = -1;
    int lane = 0;  ///< This and `warp` may be kSeveral.
    int warp = 0;
    int warp_barriers = 0;
    bool is_volatile = true;
    Term path = kTrue;
  };

  struct Word {
    std::int64_t offset = 0;
    int bytes = 0;
    Term value = kZero;
    std::array<Visit, 3> visits{};
  };

  struct Array {
    std::vector<int> word_at;  ///< By byte, counted from 1.
    std::vector<Word> words;
    std::optional<int> reduction;
    std::vector<Event> scattered;  ///< Atomics at offsets that the data decides.
    std::map<std::int64_t, int> flushes;
    std::optional<Event> flush;  ///< With the address of the first bin.
  };

  struct Bin {
    Term base;
    std::int64_t offset;
  };

  std::int64_t size_of(Term base) const;
  Word& word(const Access& access, std::int64_t offset);
  void visit(Word& word, Use use, const Access& access, int lane);
  bool is_ordered(const Visit& earlier, const Access& access, int lane);
  Term look_up(const Access& access);
  Term read(const Access& access, const Word& from, Term condition);
  void note_context(Term path);

  Terms* terms_;
  Lanes* lanes_;
  const HostValues* host_;
  std::int64_t dynamic_bytes_;
  std::map<Term, Array> arrays_;
  std::map<Term, Bin> bins_;
  int barriers_ = 0;
  std::vector<int> warp_barriers_;
  Term barrier_condition_ = kTrue;  ///< Barriers separate accesses only where this holds.
  std::set<Term> access_paths_;
  int line_ = 0;
};

}  // namespace ubench::symbolic
