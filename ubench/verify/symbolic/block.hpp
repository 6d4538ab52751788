#pragma once

#include "ubench/verify/symbolic/shared_memory.hpp"

namespace ubench::symbolic {

/// Follows what one block's threads exchange, so that its events speak of no particular thread.
class Block {
 public:
  Block(Terms& terms, const HostValues& host, const LaunchSymbols& launch, const BlockSetting& setting);

  Lanes& lanes() { return lanes_; }
  SharedMemory& shared() { return shared_; }
  bool is_written(Term base) const { return setting_->written.contains(base); }

  /// The value and the predicate that a `shfl` gives, or the value of a `redux`.
  std::vector<Term> exchange(const ptx::Instruction& instruction, std::span<const Term> inputs, Term path);
  /// Whether the mask names whole warps, as far as they exist.
  bool names_whole_warps(Term mask, Term path);
  /// Adds the event, or those that stand for it.
  void add(Event event, Summary& summary);

 private:
  std::uint32_t members(Term mask, Term path, int lane, int line);
  std::optional<std::vector<Contribution>> from_all_lanes(const Event& event, int reduction, Term& condition);
  bool add_as_atomics_of_all(Event event, Term base, Summary& summary);

  Terms* terms_;
  const HostValues* host_;
  const LaunchSymbols* launch_;
  const BlockSetting* setting_;
  Lanes lanes_;
  SharedMemory shared_;
};

}  // namespace ubench::symbolic
