#include "ubench/verify/symbolic/shared_memory.hpp"

#include <fmt/core.h>

namespace ubench::symbolic {

SharedMemory::SharedMemory(Terms& terms, Lanes& lanes, const HostValues& host, std::int64_t dynamic_bytes)
    : terms_(&terms),
      lanes_(&lanes),
      host_(&host),
      dynamic_bytes_(dynamic_bytes),
      warp_barriers_(ceil_div(lanes.count(), kWarpSize)) {}

std::int64_t SharedMemory::size_of(Term base) const {
  const std::int64_t declared = host_->storage(base).allocated.end;
  return declared > 0 ? declared : dynamic_bytes_;
}

SharedMemory::Word& SharedMemory::word(const Access& access, std::int64_t offset) {
  if (offset < 0 || offset + access.bytes > size_of(access.base) || offset % access.bytes != 0)
    give_up_at(access.line);
  Array& array = arrays_[access.base];
  if (std::ssize(array.word_at) < offset + access.bytes) array.word_at.resize(2 * (offset + access.bytes));
  const auto bytes = std::span(array.word_at).subspan(offset, access.bytes);
  if (std::ranges::count(bytes, 0) == access.bytes) {
    array.words.push_back({offset, access.bytes, unset_value(*terms_)});
    std::ranges::fill(bytes, static_cast<int>(array.words.size()));
  }
  if (bytes[0] == 0 || array.words[bytes[0] - 1].bytes != access.bytes) give_up_at(access.line);
  return array.words[bytes[0] - 1];
}

/// Volatile accesses of one warp run in the order of the code, unless they are in different branches.
bool SharedMemory::is_ordered(const Visit& earlier, const Access& access, int lane) {
  if (earlier.barriers != barriers_ || (earlier.lane == lane && lane != kSeveral)) return true;
  if (lane == kSeveral || earlier.warp != lane / kWarpSize) return false;
  if (earlier.warp_barriers != warp_barriers_[earlier.warp]) return true;
  return earlier.is_volatile && access.is_volatile && terms_->both(earlier.path, access.path) != kFalse;
}

void SharedMemory::visit(Word& word, Use use, const Access& access, int lane) {
  for (const Use other : {Use::read, Use::write, Use::reduce}) {
    const bool conflicts = other != use || use == Use::write;
    if (conflicts && !is_ordered(word.visits[static_cast<int>(other)], access, lane)) give_up_at(access.line);
  }
  Visit& last = word.visits[static_cast<int>(use)];
  const int warp = lane == kSeveral ? kSeveral : lane / kWarpSize;
  const Visit own{barriers_, lane, warp, warp_barriers_[std::max(warp, 0)], access.is_volatile, access.path};
  const bool supersedes =
      last.barriers != barriers_ || (last.warp == warp && last.warp_barriers != own.warp_barriers);
  last = supersedes ? own : Visit{barriers_,
                                  last.lane == lane ? lane : kSeveral,
                                  last.warp == warp ? warp : kSeveral,
                                  own.warp_barriers,
                                  last.is_volatile && access.is_volatile,
                                  terms_->both(last.path, access.path)};
}

void SharedMemory::note_context(Term path) {
  access_paths_.insert(path);
  terms_->charge(lanes_->count() / 3);
}

bool SharedMemory::is_inside(const Access& access) {
  return lanes_->column(access.offset) != nullptr ||
         Range{0, size_of(access.base) - access.bytes}.holds(terms_->bounds(access.offset, access.path));
}

void SharedMemory::check_alignment(const Access& access, int bytes) {
  const Term rest = terms_->remainder(access.offset, terms_->constant(bytes));
  if (rest == kZero) return;
  const Lanes::Column* rests = lanes_->column(rest);
  if (rests == nullptr ||
      std::ranges::any_of(lanes_->active(access.path), [&](int lane) { return (*rests)[lane] != 0; }))
    give_up_at(access.line);
}

Term SharedMemory::read(const Access& access, const Word& from, Term condition) {
  if (arrays_[access.base].scattered.empty()) return on_path(*terms_, from.value, condition);
  const Term bin = terms_->symbol(fmt::format("bin {} {}", access.base, from.offset),
                                  Range::of_width(8 * from.bytes, false), trait::kLane | trait::kData);
  if (from.value != kZero) give_up_at(access.line);
  bins_[bin] = {access.base, from.offset};
  return bin;
}

/// An index from the data reads a table, which must be the same whoever filled it.
Term SharedMemory::look_up(const Access& access) {
  const Range reach =
      terms_->bounds(access.offset, access.path).narrowed({0, size_of(access.base) - access.bytes});
  const auto first = static_cast<std::int64_t>(reach.low) / access.bytes * access.bytes;
  std::vector<Term> entries;
  for (std::int64_t offset = first; offset <= reach.high; offset += access.bytes) {
    Word& entry = word(access, offset);
    visit(entry, Use::read, access, kSeveral);
    entries.push_back(read(access, entry, access.path));
  }
  const Term table = terms_->apply({fmt::format("table of {}", access.bytes), 64}, std::move(entries));
  return terms_->apply(
      {.name = fmt::format("entry of {}", access.bytes), .bits = 8 * access.bytes, .traits = trait::kData},
      {lanes_->written_out(table), terms_->offset(access.offset, -first)});
}

Term SharedMemory::load(const Access& access) {
  note_context(access.path);
  const Lanes::Column* offsets = lanes_->column(access.offset);
  if (offsets == nullptr) return look_up(access);
  std::vector<Term> entries(lanes_->count(), unset_value(*terms_));
  const std::vector<Term>& conditions = lanes_->conditions(access.path);
  for (const int lane : lanes_->active(access.path)) {
    Word& from = word(access, (*offsets)[lane]);
    visit(from, Use::read, access, lane);
    entries[lane] = read(access, from, conditions[lane]);
  }
  return lanes_->table(std::move(entries), access.path);
}

void SharedMemory::store(const Access& access, Term value) {
  note_context(access.path);
  const Lanes::Column* offsets = lanes_->column(access.offset);
  if (offsets == nullptr || !arrays_[access.base].scattered.empty()) give_up_at(access.line);
  value = lanes_->simplified(value, access.path);
  const std::vector<Term>& conditions = lanes_->conditions(access.path);
  std::unordered_map<std::int64_t, std::pair<Term, Visit>> stored;  // With the write before this one.
  for (const int lane : lanes_->active(access.path)) {
    Word& to = word(access, (*offsets)[lane]);
    const Term own = lanes_->in_lane(value, lane);
    // Lanes that store to one word at once must agree.
    Visit& written = to.visits[static_cast<int>(Use::write)];
    if (const auto [entry, is_first] = stored.try_emplace(to.offset, own, written); !is_first) {
      if (entry->second.first != own || !is_ordered(entry->second.second, access, lane))
        give_up_at(access.line);
      written.barriers = -1;
      visit(to, Use::write, access, kSeveral);
    } else {
      visit(to, Use::write, access, lane);
    }
    to.value = terms_->choice(terms_->given(conditions[lane], barrier_condition_), own, to.value);
  }
}

void SharedMemory::reduce(const Access& access, const Event& atomic) {
  note_context(access.path);
  Array& array = arrays_[access.base];
  if (!atomic.reduction || array.reduction.value_or(*atomic.reduction) != *atomic.reduction || array.flush)
    give_up_at(access.line);
  array.reduction = atomic.reduction;
  const Lanes::Column* offsets = lanes_->column(access.offset);
  if (offsets == nullptr || !atomic.loops.empty()) {
    for (std::int64_t offset = 0; offset + access.bytes <= size_of(access.base); offset += access.bytes)
      visit(word(access, offset), Use::reduce, access, kSeveral);
    if (!bins_.empty()) give_up_at(access.line);
    array.scattered.emplace_back(atomic).address = access.offset;
    return;
  }
  const Operation& reduction = terms_->operation(*atomic.reduction);
  if (reduction.is_integer_extreme() || !array.scattered.empty()) give_up_at(access.line);
  // A path that the data decides stays with the value, where it is the same for every lane.
  const Term open =
      terms_->given(terms_->without(access.path, [&](Term test) { return lanes_->column(test) != nullptr; }),
                    barrier_condition_);
  if (open != kTrue && reduction.algebra == Algebra::bit_and) give_up_at(access.line);
  const Term value = lanes_->simplified(terms_->choice(open, atomic.value, kZero), access.path);
  for (const int lane : lanes_->active(access.path)) {
    if (terms_->given(lanes_->conditions(access.path)[lane], barrier_condition_) !=
        lanes_->in_lane(open, lane))
      give_up_at(access.line);
    Word& to = word(access, (*offsets)[lane]);
    visit(to, Use::reduce, access, lane);
    to.value = terms_->apply(*atomic.reduction, {to.value, lanes_->in_lane(value, lane)});
  }
}

void SharedMemory::barrier(Term path, int line) {
  line_ = line;
  const std::vector<Term>& conditions = lanes_->conditions(path);
  if (std::ranges::count(conditions, conditions[0]) != lanes_->count()) give_up_at(line);
  if (conditions[0] == kFalse) return;
  if (barriers_++ > 0 && conditions[0] != barrier_condition_) give_up_at(line);
  barrier_condition_ = conditions[0];
}

void SharedMemory::forget(const std::set<Term>& bases) {
  for (const Term base : bases) {
    for (Word& one : arrays_[base].words) one.value = unset_value(*terms_);
  }
}

void SharedMemory::warp_barrier(Term path) {
  const std::vector<Term>& conditions = lanes_->conditions(path);
  for (int warp = 0; warp < std::ssize(warp_barriers_); ++warp) {
    const auto own = std::span(conditions)
                         .subspan(std::size_t{kWarpSize} * warp)
                         .first(std::min(kWarpSize, lanes_->count() - kWarpSize * warp));
    if (std::ranges::all_of(own, [&](Term one) { return terms_->given(one, barrier_condition_) == kTrue; }))
      ++warp_barriers_[warp];
  }
}

bool SharedMemory::takes_flush(const Event& atomic, Term base) {
  const Lanes::Column* offsets = lanes_->column(terms_->subtract(atomic.address, base));
  if (bins_.empty() || offsets == nullptr || !atomic.loops.empty()) return false;
  for (const int lane : lanes_->active(atomic.path)) {
    const Term value = lanes_->in_lane(atomic.value, lane);
    const Term condition = lanes_->conditions(atomic.path)[lane];
    const auto bin = bins_.find(value);
    if (bin == bins_.end()) give_up_at(atomic.line);
    Array& array = arrays_[bin->second.base];
    Event first = atomic;
    first.address = terms_->offset(base, (*offsets)[lane] - bin->second.offset);
    const Event& flush = array.flush ? *array.flush : array.flush.emplace(first);
    const bool is_unconditional = condition == kTrue ||
                                  condition == terms_->negated(terms_->is_zero(value)) ||
                                  condition == terms_->less(kZero, value);
    const Algebra algebra = terms_->operation(*array.reduction).algebra;
    if (!is_unconditional || flush.address != first.address || atomic.reduction != array.reduction ||
        atomic.bytes != array.scattered[0].bytes ||
        (algebra != Algebra::integer_sum && algebra != Algebra::float_sum))
      give_up_at(atomic.line);
    ++array.flushes[bin->second.offset];
  }
  return true;
}

std::vector<Event> SharedMemory::finish() {
  for (const Term path : barrier_condition_ == kTrue ? std::set<Term>{} : access_paths_) {
    for (const Term condition : lanes_->conditions(path)) {
      if (terms_->both(condition, terms_->negated(barrier_condition_)) != kFalse) give_up_at(line_);
    }
  }
  std::vector<Event> atomics;
  for (auto& [base, array] : arrays_) {
    for (Event& atomic : array.scattered) {
      const auto is_once = [](const auto& flushes) { return flushes.second == 1; };
      if (!array.flush || array.flushes.size() != array.words.size() ||
          !std::ranges::all_of(array.flushes, is_once))
        give_up_at(atomic.line);
      // An index past the bins is in bounds for global memory, so the bins' count is part of the event.
      atomic.name = terms_->declare(
          {fmt::format("{} of {} bins", terms_->operation(array.flush->name).name, array.words.size())});
      atomic.address = terms_->add(array.flush->address, atomic.address);
      atomics.push_back(std::move(atomic));
    }
  }
  return atomics;
}

}  // namespace ubench::symbolic
