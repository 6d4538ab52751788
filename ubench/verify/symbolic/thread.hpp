#pragma once

#include "ubench/verify/symbolic/block.hpp"

namespace ubench::symbolic {

/// A term with none of these is the same for all of a block's threads.
inline constexpr Traits kMayVaryByThread = trait::kThread | trait::kCarried | trait::kMutable;

/// Runs instructions on terms, and adds their events to a summary. Whoever walks the control flow sets its
/// state.
class Thread {
 public:
  Thread(Terms& terms, Solver& solver, const ptx::Function& function, HostValues& host,
         const LaunchSymbols& launch, const BlockSetting* block);

  void run(const ptx::Instruction& instruction);
  /// The condition under which it runs, given the path.
  Term guard_of(const ptx::Instruction& instruction);
  Term read(const ptx::Operand& operand);
  void add(Event event);
  Block* block() { return block_ ? &*block_ : nullptr; }
  bool is_in_own_loop() const { return loops.size() > block_loops; }

  std::vector<Term> registers;
  std::optional<Term> carry;
  Term path = kTrue;
  Term facts = kTrue;      ///< They follow from the path, and bound the loops' indices.
  std::vector<int> loops;  ///< Those that are being summarised.
  std::vector<Term> counters;
  /// How many of `loops`, from the outermost, are run by the whole block together and communicate.
  std::size_t block_loops = 0;
  Term in_block_loops = kTrue;   ///< Holds if those loops' counters are in range.
  std::set<Term> stored_arrays;  ///< The shared arrays that were stored to.
  int phase = 0;                 ///< How often threads have communicated.
  Term passed_barriers = kTrue;  ///< A thread that has missed a barrier must not come to another.
  bool is_unrolling = false;
  bool is_trial = false;  ///< The events will be dropped.
  Summary summary;

 private:
  void execute();
  std::vector<Term> read_all(std::span<const ptx::Operand> operands);
  std::vector<const ptx::Operand*> results() const;
  void write(const ptx::Operand& result, Term value);
  void write_parts(Term whole, std::string_view name);
  Term special(const ptx::Operand& operand);
  Term known() { return terms_->both(path, facts); }

  /// The instruction is defined only for some values of this operand. One that follows from the lane alone is
  /// the same in every warp.
  void add_operand_hazard(std::string_view name, Term operand);
  /// The path as a block sees it, where its threads pass these values to one another.
  Term path_to_communicate(std::span<const Term> values = {});
  void compute();
  void unpack(std::span<const Term> inputs);
  void apply_uninterpreted(std::vector<Term> inputs, Traits traits);
  void synchronise();
  void exchange();
  void call();

  // accesses.cpp
  Event event_for(Event::Kind kind, std::string_view name);
  Term result_of(Term operand, Traits traits);
  void access();
  void access_at(Term address, std::span<const Term> values);
  bool access_either(Term address, std::span<const Term> values);
  void access_shared(std::optional<Term> base, Term address, std::span<const Term> values);
  void load_constant(std::optional<Term> base, Term address);
  void load_global(std::optional<Term> base, Term address);
  Event atomic_event(Term address, std::span<const Term> values);
  Term packed(std::span<const Term> values);

  Terms* terms_;
  Solver* solver_;
  const ptx::Function* function_;
  HostValues* host_;
  const LaunchSymbols* launch_;
  std::optional<Block> block_;
  const ptx::Instruction* instruction_ = nullptr;
  Term guard_ = kTrue;

  std::unordered_map<const ptx::Instruction*, std::vector<int>> operations_;
};

}  // namespace ubench::symbolic
