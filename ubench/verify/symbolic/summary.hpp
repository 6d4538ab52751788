#pragma once

#include "ubench/analysis/kernel_info.hpp"
#include "ubench/verify/symbolic/host_values.hpp"
#include "ubench/verify/symbolic/launch_symbols.hpp"
#include "ubench/verify/symbolic/solver.hpp"

namespace ubench::symbolic {

/// Something that a thread does beyond computing.
struct Event {
  enum class Kind : std::uint8_t {
    load,
    store,
    atomic,
    call,      ///< A trap, a failed assert or a `printf`.
    exchange,  ///< A warp-wide instruction.
    hazard,    ///< It changes nothing, but may fault or never end.
  };

  Kind kind = Kind::load;
  int name = 0;  ///< The tag of an Operation that tells it from others of its kind.
  Term path = kTrue;
  Term address = kZero;
  Term value = kZero;
  int bytes = 0;                   ///< 0 if it is no access, or if how far it reaches is not known.
  std::optional<int> reduction{};  ///< What a commutative atomic applies.
  std::vector<int> loops{};        ///< Indices into `Summary::loops`, outermost first.
  int phase = 0;                   ///< How often threads have communicated before it.
  int line = 0;

  bool writes() const { return kind == Kind::store || kind == Kind::atomic; }
  bool is_access() const { return kind == Kind::load || writes(); }
};

struct LoopSummary {
  Term definition = kZero;
  Term last = kZero;   ///< The number of its last trip, if it is counted.
  Wide all_trips = 0;  ///< At most, over all the trips of the loops around it.
};

/// All that any thread of a launch does, on all paths. A `result` term's tag is the position of its event.
struct Summary {
  std::vector<Event> events;
  std::vector<LoopSummary> loops;
  /// Also set by barriers that give a result, or that threads reach in different places. If it is set, the
  /// events prove nothing unless a block was run.
  bool uses_shared = false;
  bool uses_warps = false;
  bool has_fence = false;
  bool phases_mislead = false;   ///< A barrier is in a loop, or orders threads that end without reaching it.
  bool has_block_loops = false;  ///< One trip of a block stands for all those of a loop.
  bool reads_textures = false;
  bool reorders_sums = false;
  bool passes_products = false;  ///< ptxas may fuse a thread's own product, and never a neighbour's.
  bool spreads_atomics = false;  ///< An atomic of each thread's stands for what the block adds at once.
  std::map<Term, ByteRange> table_reads{};  ///< By buffer: what every block reads, and that has no events.
  /// Buffers whose part for each block has become one atomic, with the bytes of a part.
  std::map<Term, int> combined_parts{};
};

/// One block's threads, whose communication is to be followed.
struct BlockSetting {
  Shape block;
  std::int64_t shared_bytes = 0;
  std::set<Term> written;  ///< The buffers that are stored to. All others hold the same throughout.
};

/// Runs the code once with symbols for a thread's indices. With a `block`, what its threads exchange is
/// resolved, for any block index. Throws NotProved.
Summary summarise(Terms& terms, Solver& solver, const KernelInfo& code, HostValues& host,
                  const LaunchSymbols& launch, const BlockSetting* block = nullptr);

/// In a block, an operand of every `result`: two threads may get two answers from one address.
Term own_thread(Terms& terms);
/// The result of a load from memory that nobody writes.
Term unchanging_load(Terms& terms, Term address, int bytes);

}  // namespace ubench::symbolic
