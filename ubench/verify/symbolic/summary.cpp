// Walks the control flow once. Branches meet again as choices, and a loop becomes one trip with a counter.

#include "ubench/verify/symbolic/summary.hpp"

#include <fmt/core.h>

#include "ubench/verify/symbolic/loop_shape.hpp"
#include "ubench/verify/symbolic/thread.hpp"

namespace ubench::symbolic {
namespace {

/// Threads on their way to a block, with the registers that are live there.
struct Edge {
  Term path = kFalse;
  std::vector<Term> values{};
};

/// By block. Threads that end go to `ptx::kNone`.
using Edges = std::map<int, std::vector<Edge>>;

/// Registers that do not move steadily, by their place among the live ones, with their symbols.
using Carried = std::vector<std::pair<std::size_t, Term>>;

class Walker {
 public:
  Walker(Terms& terms, Solver& solver, const KernelInfo& code, HostValues& host, const LaunchSymbols& launch,
         const BlockSetting* block)
      : terms_(&terms),
        solver_(&solver),
        code_(&code),
        flow_(&code.control_flow()),
        thread_(terms, solver, code.function(), host, launch, block),
        heights_(flow_->loops.size()) {
    if (flow_->is_irreducible) not_followed("a jump into a loop");
    for (int loop = static_cast<int>(heights_.size()) - 1; loop >= 0; --loop) {
      if (heights_[loop] >= kMostLoopDepth) not_followed("loops nested so deeply");
      const int parent = flow_->loops[loop].parent;
      if (parent != ptx::kNone) heights_[parent] = std::max(heights_[parent], heights_[loop] + 1);
    }
  }

  Summary run() {
    for (const int reg : live_at(flow_->order.front())) {
      const Term value = unset_value(*terms_);
      thread_.registers[reg] =
          terms_->is_condition(thread_.registers[reg]) ? terms_->condition(value) : value;
    }
    walk(ptx::kNone, leaving_for(flow_->order.front(), kTrue));
    if (Block* block = thread_.block()) {
      for (Event& atomic : block->shared().finish()) thread_.add(std::move(atomic));
      thread_.summary.passes_products = block->lanes().passes_products;
    }
    return std::move(thread_.summary);
  }

 private:
  const std::vector<int>& live_at(int block) const { return code_->liveness().live_in[block]; }

  Edge leaving_for(int block, Term path) const {
    Edge edge{path};
    if (block == ptx::kNone) return edge;
    for (const int reg : live_at(block)) edge.values.push_back(thread_.registers[reg]);
    terms_->charge(edge.values.size() / 32);
    return edge;
  }

  Edge merged(std::vector<Edge> edges) const {
    if (edges.empty()) return {};
    Edge all = edges.front();
    for (const Edge& edge : edges) all.path = terms_->either(all.path, edge.path);
    for (const Edge& edge : std::span(edges).subspan(1)) {
      const Term condition = terms_->given(edge.path, all.path);
      for (std::size_t at = 0; at < all.values.size(); ++at)
        all.values[at] = terms_->choice(condition, edge.values[at], all.values[at]);
    }
    return all;
  }

  /// Runs one trip of a loop, or the whole function. Returns the edges that leave it or go round.
  Edges walk(int loop, Edge entry) {
    const std::vector<int>& blocks = loop == ptx::kNone ? flow_->order : flow_->loops[loop].blocks;
    Edges pending;
    run_block(blocks.front(), loop, std::move(entry), pending);
    for (const int block : std::span(blocks).subspan(1)) {
      if (const auto found = pending.find(block); found != pending.end())
        run_block(block, loop, merged(std::move(pending.extract(found).mapped())), pending);
    }
    return pending;
  }

  void run_block(int number, int loop, Edge entry, Edges& pending) {
    const ptx::BasicBlock& block = flow_->blocks[number];
    if (block.loop != loop) {
      for (auto& [target, edges] : run_loop(block.loop, std::move(entry)))
        std::ranges::move(edges, std::back_inserter(pending[target]));
      return;
    }
    for (std::size_t at = 0; const int reg : live_at(number)) thread_.registers[reg] = entry.values[at++];
    thread_.path = entry.path;
    thread_.carry.reset();
    const std::vector<ptx::Instruction>& instructions = code_->function().instructions;
    for (int at = block.first; at < block.end; ++at) thread_.run(instructions[at]);

    const ptx::Instruction& last = instructions[block.end - 1];
    const auto send = [&](int target, Term condition) {
      const Term path = terms_->both(entry.path, condition);
      if (path != kFalse) pending[target].push_back(leaving_for(target, path));
    };
    if (!last.is_branch() && !last.ends_thread()) return send(block.next, kTrue);
    const Term taken = decided(thread_.guard_of(last), block);
    if (last.opcode == ptx::Opcode::brx) {
      const Term index = terms_->wrapped(thread_.read(last.inputs.at(0)), 32, false, entry.path);
      for (Wide at = 0; const int target : block.taken) {
        // An index past the table is undefined, so the last target may as well take it.
        const Term rest = terms_->offset(index, -at++);
        send(target, terms_->both(taken, at == std::ssize(block.taken) ? terms_->nonnegative(rest)
                                                                       : terms_->is_zero(rest)));
      }
    } else {
      send(last.is_branch() ? block.taken.at(0) : ptx::kNone, taken);
    }
    send(block.next, terms_->negated(taken));
  }

  /// In a block, a branch that all its threads take alike is no part of their path.
  Term decided(Term condition, const ptx::BasicBlock& from) {
    if (thread_.block() == nullptr || condition <= kTrue || thread_.is_in_own_loop()) return condition;
    Lanes& lanes = thread_.block()->lanes();
    if (!thread_.is_unrolling) {
      const bool is_of_shape =
          !terms_->has(condition, trait::kThread | trait::kScalar) && lanes.column(condition) != nullptr;
      return is_of_shape ? lanes.in_lane(condition, 0) : condition;
    }
    const bool is_taken = !lanes.active(terms_->both(thread_.path, condition)).empty();
    const bool is_passed = !lanes.active(terms_->both(thread_.path, terms_->negated(condition))).empty();
    if (is_taken || is_passed) return is_taken && is_passed ? condition : is_taken ? kTrue : kFalse;
    const bool leaves = from.taken.empty() || !flow_->is_inside(from.taken[0], from.loop);
    return leaves ? kTrue : kFalse;
  }

  template <class Visit>
  void for_each_instruction(int loop, const Visit& visit) const {
    for (const int block : flow_->loops[loop].blocks) {
      for (int at = flow_->blocks[block].first; at < flow_->blocks[block].end; ++at)
        visit(code_->function().instructions[at]);
    }
  }

  Edges run_loop(int loop, Edge entry) {
    bool synchronises = false;
    bool stores_shared = false;
    bool reads_shared = false;
    bool uses_global = false;
    for_each_instruction(loop, [&](const ptx::Instruction& one) {
      using enum ptx::OpcodeClass;
      const bool is_shared = one.space == ptx::StateSpace::shared;
      synchronises = synchronises || one.kind() == barrier || one.kind() == warp_wide;
      stores_shared = stores_shared || (one.kind() == store && is_shared);
      reads_shared = reads_shared || (one.kind() == load && is_shared);
      uses_global = uses_global ||
                    ((one.kind() == load || one.kind() == store) && one.space == ptx::StateSpace::global);
    });
    Block* block = thread_.is_in_own_loop() ? nullptr : thread_.block();
    if (block != nullptr && synchronises) return run_loop_together(loop, std::move(entry));
    // A block runs each trip of a loop that fills shared memory, or that reads what each thread has stored.
    if (block != nullptr && (stores_shared || (reads_shared && block->shared().has_histogram())))
      return unroll(loop, std::move(entry));
    Edge settled = entry;
    for (Term& value : settled.values) value = with_trips_settled(*terms_, *solver_, value, entry.path);
    const LoopShape shape = find_shape(loop, settled);
    if (block != nullptr && reads_shared && !uses_global && gathers_from_block(shape, entry.path))
      return unroll(loop, std::move(entry));
    return summarise_loop(loop, settled, shape);
  }

  /// Its trips follow the block's size, or one warp makes them for the whole block.
  bool gathers_from_block(const LoopShape& shape, Term path) {
    Lanes& lanes = thread_.block()->lanes();
    if (!shape.is_counted || lanes.column(shape.trips->last) == nullptr) return false;
    const auto threads = std::ssize(lanes.active(path));
    return terms_->has(shape.trips->last, trait::kThread | trait::kShape | trait::kCounts) ||
           (threads <= kWarpSize && threads < lanes.count());
  }

  /// A loop over rows has the same trips in all of a block's threads, and each trip fills shared memory anew.
  /// One trip then stands for all. Any other loop that synchronises is run trip by trip.
  Edges run_loop_together(int loop, Edge entry) {
    constexpr Wide kMostUnrolledTrips = 32;
    Block& block = *thread_.block();
    std::set<Term> stored_before = std::exchange(thread_.stored_arrays, {});
    const LoopShape shape = find_shape(loop, entry);
    const std::set<Term> stored = thread_.stored_arrays;
    const bool is_uniform = shape.is_counted &&
                            !terms_->has(shape.trips->last, kMayVaryByThread | trait::kExchanged) &&
                            !terms_->has(shape.trips->may_run, kMayVaryByThread | trait::kExchanged);
    const Lanes::Column* last = is_uniform ? block.lanes().column(shape.trips->last) : nullptr;
    if (!is_uniform || (last != nullptr && (*last)[0] < kMostUnrolledTrips) || thread_.is_unrolling) {
      thread_.stored_arrays.merge(stored_before);
      return unroll(loop, std::move(entry));
    }

    thread_.summary.has_block_loops = true;
    const Term outer = thread_.in_block_loops;
    thread_.in_block_loops = terms_->both(outer, shape.trips->may_run);
    ++thread_.block_loops;
    block.lanes().shared_counters ^= trait::counter(heights_[loop]);
    // A first trip leaves the accesses that the start of the next could race with.
    Carried carried;
    block.shared().forget(stored);
    drop_events_of([&] { walk_trip(loop, start_of_trip(loop, entry, shape, carried), shape.counter); });
    block.shared().forget(stored);
    Edges exits = summarise_loop(loop, entry, shape);
    // The trial cannot tell where a pointer that moves will store.
    if (thread_.stored_arrays != stored) give_up_at(line_of(loop));
    thread_.stored_arrays.merge(stored_before);
    block.shared().forget(stored);
    block.lanes().shared_counters ^= trait::counter(heights_[loop]);
    --thread_.block_loops;
    thread_.in_block_loops = outer;
    return exits;
  }

  Edges unroll(int loop, Edge entry) {
    const int header = flow_->loops[loop].header;
    const bool was_unrolling = std::exchange(thread_.is_unrolling, true);
    const Term entered = entry.path;
    Edges exits;
    while (entry.path != kFalse) {
      Edges trip = walk(loop, std::move(entry));
      entry = merged(std::move(trip[header]));
      trip.erase(header);
      for (auto& [target, edges] : trip) std::ranges::move(edges, std::back_inserter(exits[target]));
      const Term goes_on = entry.path == kFalse ? kFalse : terms_->given(entry.path, entered);
      if (thread_.block()->lanes().column(goes_on) == nullptr) give_up_at(line_of(loop));
    }
    thread_.is_unrolling = was_unrolling;
    return exits;
  }

  int line_of(int loop) const {
    return code_->function().instructions[flow_->blocks[flow_->loops[loop].header].first].line;
  }

  int bits_at(int loop, std::size_t at) const {
    return ptx::bits_of(code_->function().registers[live_at(flow_->loops[loop].header)[at]]);
  }

  Term as_held(int loop, std::size_t at, Term symbol) const {
    return bits_at(loop, at) == 1 ? terms_->condition(symbol) : symbol;
  }

  Term carried_symbol(int loop, std::size_t number, Range range) const {
    return terms_->symbol(fmt::format("carried {} {}", heights_[loop], number), range,
                          trait::carried(heights_[loop]));
  }

  Edges walk_trip(int loop, Edge entry, Term counter) {
    thread_.loops.push_back(static_cast<int>(thread_.summary.loops.size()));
    thread_.counters.push_back(counter);
    thread_.summary.loops.emplace_back();
    Edges edges = walk(loop, std::move(entry));
    thread_.loops.pop_back();
    thread_.counters.pop_back();
    return edges;
  }

  template <class Run>
  void drop_events_of(const Run& run) {
    Summary& summary = thread_.summary;
    const std::pair sizes(summary.events.size(), summary.loops.size());
    run();
    summary.events.resize(sizes.first);
    summary.loops.resize(sizes.second);
  }

  /// Runs a trip that leaves no trace, and returns the edge to the next.
  Edge try_trip(int loop, const Edge& start, Term counter) {
    const bool was_trial = std::exchange(thread_.is_trial, true);
    const int phase = thread_.phase;
    Edge back;
    drop_events_of(
        [&] { back = merged(std::move(walk_trip(loop, start, counter)[flow_->loops[loop].header])); });
    thread_.is_trial = was_trial;
    if (thread_.block() != nullptr) thread_.phase = phase;
    return back;
  }

  /// A first run of the body, with a symbol for each register that it writes, shows how they change.
  LoopShape find_shape(int loop, const Edge& entry) {
    const std::vector<int>& live = live_at(flow_->loops[loop].header);
    std::set<int> written;
    for_each_instruction(loop, [&](const ptx::Instruction& one) {
      one.for_each_written([&](int reg) { written.insert(reg); });
    });
    Edge start = entry;
    for (std::size_t at = 0; at < live.size(); ++at) {
      if (written.contains(live[at])) start.values[at] = as_held(loop, at, carried_symbol(loop, at, {}));
    }
    const Edge back = try_trip(loop, start, counter_symbol(*terms_, heights_[loop], kUnbounded));
    std::vector<LoopRegister> registers;
    registers.reserve(live.size());
    for (std::size_t at = 0; at < live.size(); ++at)
      registers.push_back({entry.values[at], start.values[at],
                           (back.path == kFalse ? start : back).values[at], bits_at(loop, at)});
    const Term goes_on = terms_->given(back.path, entry.path);
    const Term known = terms_->both(entry.path, thread_.facts);
    const auto guess = guess_loop_shape(*terms_, heights_[loop], registers, goes_on, known);
    return guess && holds_by_induction(loop, entry, *guess)
               ? *guess
               : find_loop_shape(*terms_, heights_[loop], registers, goes_on, known);
  }

  /// Whether a trip that starts as the shape says goes on exactly when it says, and starts the next so too.
  bool holds_by_induction(int loop, const Edge& entry, const LoopShape& shape) {
    Carried carried;
    const Edge start = start_of_trip(loop, entry, shape, carried);
    const Edge back = try_trip(loop, start, shape.counter);
    const Term is_last = terms_->is_zero(terms_->subtract(shape.counter, shape.trips->last));
    std::vector<Term> failures{terms_->both(back.path, is_last),
                               terms_->both(terms_->negated(back.path), terms_->negated(is_last))};
    for (std::size_t at = 0; at < back.values.size(); ++at) {
      if (!shape.steps[at] || (shape.steps[at] == kZero && back.values[at] == start.values[at])) continue;
      const Term apart =
          terms_->subtract(terms_->subtract(back.values[at], start.values[at]), *shape.steps[at]);
      failures.push_back(terms_->both(
          back.path, terms_->negated(terms_->is_zero(terms_->wrapped(apart, bits_at(loop, at), true)))));
    }
    return std::ranges::none_of(failures,
                                [&](Term failure) { return solver_->may_hold({start.path}, {failure}); });
  }

  Edge start_of_trip(int loop, const Edge& entry, const LoopShape& shape, Carried& carried) const {
    Edge start{terms_->both(entry.path, shape.trips ? shape.trips->may_run : kTrue), entry.values};
    for (std::size_t at = 0; at < start.values.size(); ++at) {
      if (shape.steps[at] == kZero) continue;
      if (shape.steps[at]) {
        start.values[at] = terms_->add(entry.values[at], terms_->multiply(*shape.steps[at], shape.counter));
      } else {
        carried.emplace_back(at, carried_symbol(loop, carried.size(), shape.ranges[at]));
        start.values[at] = as_held(loop, at, carried.back().second);
      }
    }
    return start;
  }

  Edges summarise_loop(int loop, const Edge& entry, const LoopShape& shape) {
    const int header = flow_->loops[loop].header;
    const TripCount trips = shape.trips.value_or(TripCount{});
    Carried carried;
    const Edge start = start_of_trip(loop, entry, shape, carried);
    const std::size_t number = thread_.summary.loops.size();
    const Term facts = std::exchange(thread_.facts, terms_->both(thread_.facts, trips.fact));
    const int phase = thread_.phase;
    const Term passed_barriers = thread_.passed_barriers;
    const std::size_t events = thread_.summary.events.size();
    Edges exits = walk_trip(loop, start, shape.counter);
    thread_.facts = facts;
    // A thread that misses a barrier in one trip may come to another in the next.
    if (thread_.passed_barriers != passed_barriers) thread_.summary.uses_shared = true;
    const Edge back = merged(std::move(exits[header]));
    exits.erase(header);

    std::vector<Term> parts{terms_->given(back.path, start.path), shape.counter, trips.may_run,
                            shape.is_counted ? kTrue : kFalse};
    if (thread_.phase != phase && !thread_.is_trial && terms_->has(parts[kGoesOn], kMayVaryByThread))
      thread_.passed_barriers = kFalse;
    for (const auto& [at, symbol] : carried)
      parts.insert(parts.end(),
                   {symbol, on_path(*terms_, entry.values[at], entry.path),
                    back.path == kFalse ? symbol : on_path(*terms_, back.values[at], back.path)});
    Term definition =
        terms_->make({Kind::loop, heights_[loop], std::move(parts)}, trait::loop(heights_[loop]));
    if (thread_.block() != nullptr && !thread_.is_trial)
      definition = thread_.block()->lanes().simplified(definition, entry.path);
    const LoopSummary& summary = thread_.summary.loops[number] = {definition, trips.last};
    // A count that has wrapped, as `n - i` does past the guard, is as good as no end.
    Range all_trips{0, trips.most};
    for (const Term outer : thread_.counters) all_trips = all_trips * ((*terms_)[outer].range + Range{1, 1});
    thread_.summary.loops[number].all_trips = all_trips.high;
    const Wide longest =
        std::ranges::max(std::span(thread_.summary.loops).subspan(number), {}, &LoopSummary::all_trips)
            .all_trips;
    // The trips of a loop that strides over items are checked with an event that each of them has.
    const auto is_in_each_trip = [&](const Event& event) {
      return terms_->both(start.path, terms_->negated(event.path)) == kFalse;
    };
    const bool strides =
        divides_by_count(*terms_, trips.last) &&
        std::ranges::any_of(std::span(thread_.summary.events).subspan(events), is_in_each_trip);
    const Term length = shape.trips && shape.is_counted ? trips.last : definition;
    const bool varies = terms_->has(length, kMayVaryByThread | trait::kBlock);
    const bool may_wrap = !strides && (varies ? longest : trips.most) > INT32_MAX;
    if (!shape.trips || may_wrap) {
      thread_.add({.kind = Event::Kind::hazard,
                   .name = terms_->declare({"loop"}),
                   .path = entry.path,
                   .value = length,
                   .loops = thread_.loops,
                   .line = line_of(loop)});
    }
    leave(summary, entry.path, start.path, exits);
    return exits;
  }

  /// Turns the exits of a trip into those of the loop.
  void leave(LoopSummary loop, Term entered, Term in_trip, Edges& exits) const {
    const Node& definition = (*terms_)[loop.definition];
    const auto at_end = [&](Term term) {
      const bool is_closed = definition.operands[kIsCounted] == kTrue &&
                             !terms_->has(term, trait::carried(definition.tag) | trait::kData);
      const Term value = is_closed ? terms_->substituted(term, definition.operands[kCounter], loop.last)
                                   : terms_->after(term, loop.definition);
      return terms_->is_condition(term) ? terms_->condition(value) : value;
    };
    std::size_t left = 0;
    for (const auto& [target, edges] : exits) left += edges.size();
    for (auto& [target, edges] : exits) {
      for (Edge& edge : edges) {
        for (Term& value : edge.values) value = at_end(on_path(*terms_, value, edge.path));
        const Term is_taken = --left == 0 ? kTrue : at_end(terms_->given(edge.path, in_trip));
        edge.path = terms_->both(entered, is_taken);
        entered = terms_->both(entered, terms_->negated(is_taken));
      }
      std::erase_if(edges, [](const Edge& edge) { return edge.path == kFalse; });
    }
    std::erase_if(exits, [](const auto& exit) { return exit.second.empty(); });
  }

  Terms* terms_;
  Solver* solver_;
  const KernelInfo* code_;
  const ptx::ControlFlow* flow_;
  Thread thread_;
  std::vector<int> heights_;
};

}  // namespace

Summary summarise(Terms& terms, Solver& solver, const KernelInfo& code, HostValues& host,
                  const LaunchSymbols& launch, const BlockSetting* block) {
  const ptx::Function& function = code.function();
  if (!function.directives_not_understood.empty()) not_followed(function.directives_not_understood[0]);
  return Walker(terms, solver, code, host, launch, block).run();
}

}  // namespace ubench::symbolic
