#include "ubench/verify/proof/ordering.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

/// A swap that expects what it last saw, in a loop that does nothing else, waits for nobody.
bool is_retry(Terms& terms, const Summary& summary, int loop) {
  const Node& definition = terms[summary.loops[loop].definition];
  const Event* swap = nullptr;
  for (const Event& event : summary.events) {
    if (std::ranges::count(event.loops, loop) == 0 || event.kind == Event::Kind::load) continue;
    if (swap != nullptr || event.kind != Event::Kind::atomic) return false;
    swap = &event;
  }
  if (swap == nullptr || swap->reduction || terms[swap->value].operands.size() != 2 ||
      terms.has(swap->address, trait::loop(definition.tag)))
    return false;
  for (std::size_t at = kFirstCarried; at < definition.operands.size(); at += 3) {
    const Node& next = terms[definition.operands[at + 2]];
    if (definition.operands[at] == terms[swap->value].operands[0] && next.kind == Kind::result &&
        &summary.events.at(next.tag) == swap)
      return terms.substituted(definition.operands[kGoesOn], definition.operands[at],
                               definition.operands[at + 2]) == kFalse;
  }
  return false;
}

/// Whether a thread has done the first step for all its items before it does the second for any.
bool comes_wholly_before(std::span<const Copy> first, std::span<const Copy> second) {
  const auto share_loop = [](const Copy& one, const Copy& other) {
    return std::ranges::find_first_of(one.loops, other.loops) != one.loops.end();
  };
  return std::ranges::all_of(first, [&](const Copy& one) {
    return std::ranges::all_of(
        second, [&](const Copy& other) { return one.event < other.event && !share_loop(one, other); });
  });
}

/// The loops around both, other than those over the first one's items.
std::ptrdiff_t own_loops_shared(const Copy& a, const Copy& b) {
  return std::ranges::count_if(a.all_loops, [&](int loop) {
    return std::ranges::count(b.all_loops, loop) > std::ranges::count(a.loops, loop);
  });
}

/// Whether a third step is done for another item between two that are in lockstep, or between two trips of
/// the second.
bool is_interrupted(std::span<const Copy> first, std::span<const Copy> second, std::span<const Copy> by) {
  return !std::ranges::equal(first, second, [&](const Copy& one, const Copy& other) {
    return std::ranges::none_of(by, [&](const Copy& between) {
      return ((one.event < between.event && between.event < other.event) ||
              own_loops_shared(other, between) > 0) &&
             (between.shift != one.shift || between.loops != one.loops);
    });
  });
}

/// Whether these stores fill all that the load may read.
bool reads_own_stores(Terms& terms, const HostValues& host, const Step& load, std::span<const Step> stores) {
  constexpr std::int64_t kLargestArray = 4096;
  const Term base = host.base_of(load.address).value();
  const std::int64_t size = host.storage(base).allocated.end;
  if (size > kLargestArray) return false;
  std::vector<bool> is_stored(size);
  for (const Step& store : stores) {
    const bool always_comes = store.strided == load.strided &&
                              !terms.has(store.condition, trait::kCounters | trait::kCarried) &&
                              terms.both(load.condition, terms.negated(store.condition)) == kFalse;
    if (!always_comes) continue;
    // One word, or a loop of known length over neighbouring words.
    const Term offset = terms.subtract(store.address, base);
    const bool is_run = store.loops.size() == 1 && terms[store.loops[0]].kind == Kind::symbol &&
                        terms.value_of(terms.add(offset, store.loops[0], -store.bytes));
    if (!is_run && !(store.loops.empty() && terms.value_of(offset))) continue;
    const Range reach = (terms[offset].range + Range{0, store.bytes - 1}).narrowed({0, size - 1});
    for (Wide byte = reach.low; byte <= reach.high; ++byte) is_stored[static_cast<std::size_t>(byte)] = true;
  }
  const Range read =
      (terms[terms.subtract(load.address, base)].range + Range{0, load.bytes - 1}).narrowed({0, size - 1});
  for (Wide byte = read.low; byte <= read.high; ++byte) {
    if (!is_stored[static_cast<std::size_t>(byte)]) return false;
  }
  return true;
}

}  // namespace

bool check_atomics_and_waits(Terms& terms, const Summary& summary) {
  bool retries = false;
  for (int number = 0; number < std::ssize(summary.loops); ++number) {
    const Term loop = summary.loops[number].definition;
    if (terms.has(loop, trait::kOrder) && is_retry(terms, summary, number)) {
      retries = true;
    } else if (terms.has(loop, trait::kOrder)) {
      throw NotProved(Unproved::depends_on_order);
    } else if (terms[terms[loop].operands[kCounter]].range.high >= kUnbounded &&
               (terms.has(loop, trait::kPolled) || (summary.has_fence && terms.has(loop, trait::kMutable)))) {
      throw NotProved(Unproved::may_wait);
    }
  }
  for (const Event& event : summary.events) {
    const Traits traits = terms[event.path].traits | terms[event.address].traits | terms[event.value].traits;
    const bool is_harmless =
        event.kind == Event::Kind::hazard || (event.kind == Event::Kind::atomic && !event.loops.empty() &&
                                              is_retry(terms, summary, event.loops.back()));
    if ((traits & trait::kOrder) != 0 && !is_harmless) throw NotProved(Unproved::depends_on_order);
  }
  return retries;
}

int Ranks::phase_of(const Event& event) {
  phase_ += std::exchange(last_phase_, event.phase).value_or(event.phase) != event.phase ? 1 : 0;
  return phase_;
}

Rank Ranks::add(const Event& event, const std::vector<Term>& shift, const std::vector<int>& over_items) {
  // Atomics are compared in no order, and nothing ranks the accesses of different loops over items.
  kinds_.emplace(event.name, event.reduction.has_value(), over_items);
  for (const auto& [name, is_reduction, loops] : kinds_) {
    if (name != event.name && (is_reduction || event.reduction) && loops != over_items)
      throw NotProved(Unproved::order_may_matter);
  }
  History& history = histories_[{shift, over_items}];
  const bool is_load = event.kind == Event::Kind::load;
  if (!history.recent.empty()) {
    const Event& last = *history.recent.back();
    history.changes += last.name != event.name ? 1 : 0;
    // What was written since, in a loop over the thread's items, may have been for this one.
    if (is_load && last.kind == Event::Kind::load && history.all_writes != writes_) ++history.writes[phase_];
  }
  Rank rank = event.reduction ? Rank{0, history.changes} : Rank{phase_, history.writes[phase_]};
  for (const Event* earlier : history.recent) {
    const bool commute = earlier->name == event.name && (is_load || event.reduction);
    const auto shared = std::ranges::count_if(event.loops, [&](int loop) {
      return std::ranges::count(earlier->loops, loop) > std::ranges::count(over_items, loop);
    });
    if (!commute && shared > 0) rank.shared_loops.push_back(static_cast<int>(shared));
  }
  if (!is_load) {
    ++history.writes[phase_];
    ++writes_;
    history.recent.clear();
  }
  history.recent.push_back(&event);
  history.all_writes = writes_;
  return rank;
}

void check_order(Terms& terms, Solver& solver, Indexing& indexing, std::span<const CopiedStep> steps) {
  const auto writes = [](const CopiedStep& one) { return one.step.writes(); };
  for (const CopiedStep& later : steps) {
    for (const CopiedStep& earlier : std::span(steps.data(), &later)) {
      // Loads of one rank have one name, but each loop over items ranks its own.
      if (!writes(earlier) && !writes(later) && std::any_of(&earlier, &later, writes) &&
          earlier.step.rank.phase == later.step.rank.phase &&
          earlier.step.rank.writes == later.step.rank.writes)
        throw NotProved(Unproved::order_may_matter);
      const bool commute = (!later.step.writes() && !earlier.step.writes()) ||
                           (later.step.reduction && later.step.name == earlier.step.name);
      if (!commute && (later.moves || earlier.moves) && !comes_wholly_before(earlier.copies, later.copies) &&
          !are_in_lockstep(terms, solver, indexing, earlier.copies, later.copies))
        throw NotProved(Unproved::items_not_covered);
    }
  }
}

void check_local_memory(Terms& terms, Solver& solver, Indexing& indexing, const HostValues& host,
                        std::span<const CopiedStep> steps) {
  for (const CopiedStep& load : steps) {
    if (load.step.kind != Event::Kind::load) continue;
    std::vector<Step> stores;
    for (const CopiedStep& store : std::span(steps.data(), &load)) {
      const auto interrupts = [&](const CopiedStep& other) {
        return other.step.writes() && is_interrupted(store.copies, load.copies, other.copies);
      };
      const auto has_ended = [](const Copy& one, const Copy& other) {
        return own_loops_shared(one, other) == 0;
      };
      if (store.step.kind == Event::Kind::store && std::ranges::equal(store.copies, load.copies, has_ended) &&
          are_in_lockstep(terms, solver, indexing, store.copies, load.copies) &&
          std::ranges::none_of(steps, interrupts))
        stores.push_back(store.step);
    }
    if (!reads_own_stores(terms, host, load.step, stores))
      throw NotProved({Unproved::items_may_conflict, "local memory"});
  }
}

bool may_fuse(const Terms& terms, std::span<const Term> roots) {
  const auto is_sum = [&](Term term) { return terms.operation_of(term).fusion == Fusion::sum; };
  return terms.find_part(roots, ~Traits{0}, is_sum).has_value();
}

bool has_choice_of_fusion(const Terms& terms, std::span<const Term> roots) {
  const auto is = [&](Term term, Fusion fusion) { return terms.operation_of(term).fusion == fusion; };
  bool has_choice = false;
  std::map<Term, std::pair<int, bool>> uses;  // Of each product: how many, and whether one is a sum.
  terms.visit(roots, ~Traits{0}, [&](Term term) {
    int products = 0;
    for (Term operand : terms[term].operands) {
      // ptxas folds a change of sign into the instruction that reads it.
      while (is(operand, Fusion::sign)) operand = terms[operand].operands.at(0);
      if (!is(operand, Fusion::product) || is(term, Fusion::sign)) continue;
      auto& [count, is_summed] = uses[operand];
      is_summed = is_summed || is(term, Fusion::sum);
      has_choice = has_choice || (++count > 1 && is_summed) || (++products > 1 && is(term, Fusion::sum));
    }
    return !has_choice;
  });
  return has_choice;
}

}  // namespace ubench::symbolic
