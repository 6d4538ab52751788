#include "ubench/verify/proof/ranks.hpp"

#include "ubench/messages/unproved.hpp"

namespace ubench::symbolic {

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

}  // namespace ubench::symbolic
