#include "ubench/verify/proof/form.hpp"

#include <fmt/format.h>

#include <bit>

#include "ubench/messages/refusal.hpp"
#include "ubench/verify/proof/ordering.hpp"
#include "ubench/verify/symbolic/branches.hpp"
#include "ubench/verify/symbolic/reductions.hpp"

namespace ubench::symbolic {
namespace {

/// A loop around an event or around a term of a sum.
struct Around {
  Term definition = kZero;
  int number = -1;  ///< In the summary. None for a term of a sum.
};

/// An event, or one of the terms that an atomic or a reduction combines, in terms of the thread's indices.
struct Placed {
  Event event;
  std::vector<Around> loops;
  int position = 0;
  Shift shift{};
  std::optional<Term> base{};
  Rank rank{};
};

class FormBuilder {
 public:
  FormBuilder(Terms& terms, Solver& solver, const HostValues& host, const Summary& summary,
              Indexing& indexing, Reading reading)
      : terms_(&terms),
        solver_(&solver),
        host_(&host),
        summary_(&summary),
        indexing_(&indexing),
        reading_(reading) {
    for (int at = 0; at < indexing.dimensions(); ++at) {
      form_.tiles.push_back(indexing.tile(at));
      form_.count_terms.push_back(terms.scaled(indexing.launch(at).count, indexing.tile(at)));
    }
    for (const Event& event : summary.events) {
      if (event.writes()) written_.insert(host.base_of(event.address));
    }
  }

  Form run() {
    form_.reorders_sums = check_atomics_and_waits(*terms_, *summary_) || summary_->reorders_sums;
    form_.moves_items = form_.spreads_atomics = summary_->spreads_atomics;
    for (int position = 0; position < std::ssize(summary_->events); ++position) place(position);
    form_.orders_effects = form_.orders_effects || summary_->has_fence || summary_->phases_mislead;
    std::vector<Placed> effects;
    std::vector<Placed> reads;
    for (const Placed& placed : placed_) {
      if (placed.event.path == kFalse) continue;
      if (placed.event.reduction && reading_ != Reading::verbatim) {
        const std::vector<Placed> parts = terms_of(placed, *placed.event.reduction);
        effects.insert(effects.end(), parts.begin(), parts.end());
        if (const std::optional<Placed> touch = touch_of(placed, parts)) reads.push_back(*touch);
      } else {
        (is_mere_read(placed) ? reads : effects).push_back(placed);
      }
      if (placed.event.reduction) note_reduction(*placed.event.reduction);
    }
    add_effects(effects);
    add_reads(reads);
    std::vector<Term> values;
    for (const Step& step : form_.effects)
      values.insert(values.end(), {step.value, step.condition, step.address});
    for (const Step& step : form_.shares) values.insert(values.end(), {step.value, step.condition});
    form_.may_fuse_otherwise = has_choice_of_fusion(*terms_, values);
    form_.reorders_sums = form_.reorders_sums || (form_.may_fuse_otherwise && has_several_copies_) ||
                          (summary_->passes_products && may_fuse(*terms_, values));
    return std::move(form_);
  }

 private:
  bool is_unchanging(const std::optional<Term>& base) const {
    return base && !written_.contains(base) && !written_.contains(std::nullopt) &&
           host_->storage(*base).space == ptx::StateSpace::global;
  }

  bool is_mere_read(const Placed& placed) const {
    return placed.event.kind == Event::Kind::hazard ||
           (placed.event.kind == Event::Kind::load && is_unchanging(placed.base));
  }

  void note_reduction(int reduction) {
    form_.reorders_sums = form_.reorders_sums || terms_->operation(reduction).algebra == Algebra::float_sum;
  }

  Term by_index(Term term) {
    const auto total = [&](Term part) {
      return (*terms_)[part].kind == Kind::all_lanes ? std::optional(total_of(part)) : std::nullopt;
    };
    return indexing_->by_index(terms_->rewritten(term, trait::kAllLanes, total, totals_));
  }

  void find_shift(Placed& placed) {
    placed.shift.assign(indexing_->dimensions(), kZero);
    if (reading_ != Reading::by_item) return;
    std::vector<Term> counters;
    for (const Around& loop : placed.loops) {
      const std::vector<Term>& parts = (*terms_)[loop.definition].operands;
      if (terms_->has(parts[kMayRun], trait::kIndices) || terms_->has(parts[kGoesOn], trait::kIndices))
        counters.push_back(parts[kCounter]);
    }
    std::vector<Term> roots{placed.event.address, placed.event.value};
    for (const Term test : tests_of(placed.event.path)) {
      if (terms_->has(test, trait::kData)) roots.push_back(test);
    }
    // If neither address nor value has an index, as in a conditional count, the shift comes from the tests.
    if (std::ranges::none_of(roots, [&](Term root) { return terms_->has(root, trait::kIndices); })) {
      roots = tests_of(placed.event.path);
      std::ranges::stable_partition(roots, [&](Term test) {
        return (*terms_)[test].kind == Kind::zero && !follows_trip_count(*terms_, test);
      });
    }
    placed.shift = indexing_->find_shift(roots, counters);
    // A block's totals belong to the trips that it makes, so those stay with the block.
    for (int at = 0; at < indexing_->dimensions() && summary_->has_block_loops; ++at) {
      if (indexing_->launch(at).first != kZero) placed.shift[at] = kZero;
    }
  }

  std::vector<Term> tests_of(Term condition) const {
    std::vector<Term> tests;
    terms_->visit({&condition, 1}, ~Traits{0}, [&](Term part) {
      if (!terms_->is_condition(part)) tests.push_back(part);
      return terms_->is_condition(part);
    });
    return tests;
  }

  /// Whether it may access a buffer that the launch sizes, other than to add the block's own part.
  bool may_reach_buffer_per_block(const Placed& access) const {
    if (!access.base) return host_->has_buffer_per_block();
    const bool is_part = access.event.reduction && access.event.address == access.base &&
                         summary_->combined_parts.contains(*access.base);
    return host_->storage(*access.base).is_per_block && !is_part;
  }

  void place(int position) {
    Placed placed{summary_->events[position], {}, position};
    Event& event = placed.event;
    if (event.is_access()) placed.base = host_->base_of(event.address);
    if (event.is_access() && may_reach_buffer_per_block(placed))
      throw NotProved({Unproved::follows_launch, event.line});
    if (placed.base)
      event.address = terms_->add(
          *placed.base, terms_->wrapped(terms_->subtract(event.address, *placed.base), 64, true, event.path));
    for (Term* term : {&event.path, &event.address, &event.value}) *term = by_index(*term);
    for (const int loop : event.loops)
      placed.loops.push_back({by_index(summary_->loops[loop].definition), loop});
    find_shift(placed);
    form_.has_phases = form_.has_phases || event.phase > 0;
    Ranks& ranks = ranks_[placed.base];
    const int phase = ranks.phase_of(event);
    if (!is_mere_read(placed)) {
      form_.orders_effects = form_.orders_effects || (event.is_access() && phase > 0);
      placed.rank = ranks.add(summary_->events[position], placed.shift, schedule_of(placed).loops);
    }
    placed_.push_back(std::move(placed));
  }

  std::vector<Placed> terms_of(const Placed& whole, int reduction) {
    std::vector<Contribution> parts;
    // The indices in a sum of integers count together, or no one of them is an item's.
    std::map<std::pair<Term, std::vector<Term>>, Term> of_indices;
    Traits around = (*terms_)[whole.event.value].traits & trait::kCounters;
    for (const Around& loop : whole.loops) around |= trait::loop((*terms_)[loop.definition].tag);
    for (Contribution& part : contributions_to(*terms_, reduction, whole.event.value)) {
      check_counters(*terms_, part, around);
      if (terms_->operation(reduction).algebra == Algebra::integer_sum &&
          !terms_->has(part.value, trait::kData)) {
        Term& sum = of_indices.try_emplace({part.condition, part.loops}, kZero).first->second;
        sum = terms_->add(sum, part.value, part.times);
      } else {
        parts.push_back(std::move(part));
      }
    }
    for (const auto& [place, sum] : of_indices) parts.push_back({sum, 1, place.first, place.second});
    std::vector<Placed> all;
    for (const Contribution& part : parts) {
      Placed& one = all.emplace_back(whole);
      one.event.value = terms_->scaled(part.value, part.times);
      one.event.path = terms_->both(whole.event.path, part.condition);
      for (const Term loop : part.loops) one.loops.push_back({loop});
      // A term that is the same for all items belongs to the item of its atomic.
      const bool is_common = part.loops.empty() && !terms_->has(part.value, trait::kIndices) &&
                             !terms_->has(part.condition, trait::kIndices) && !whole.loops.empty();
      if (!is_common) find_shift(one);
    }
    std::erase_if(all, [](const Placed& one) { return one.event.path == kFalse; });
    return all;
  }

  /// An atomic that adds nothing still needs its address to be there, as a load does.
  std::optional<Placed> touch_of(Placed atomic, std::span<const Placed> parts) {
    const auto always_comes = [&](const Placed& part) {
      return part.event.path == atomic.event.path && part.loops.size() == atomic.loops.size();
    };
    const Traits traits = (*terms_)[atomic.event.address].traits | (*terms_)[atomic.event.path].traits;
    if ((traits & ~trait::kScalar) == 0 || std::ranges::any_of(parts, always_comes)) return std::nullopt;
    atomic.event = {.path = atomic.event.path, .address = atomic.event.address, .bytes = atomic.event.bytes};
    find_shift(atomic);
    return atomic;
  }

  /// A reduction over a block's threads is one over items, if the block has the same items in every launch.
  Term total_of(Term all_lanes) {
    const int reduction = (*terms_)[all_lanes].tag;
    Traits of_block = 0;
    for (int at = 0; at < indexing_->dimensions(); ++at) {
      const DimensionTerms& launch = indexing_->launch(at);
      if (launch.first != kZero && launch.local != kZero) return all_lanes;
      if (launch.first == kZero) of_block |= trait::item(at);
    }
    const Placed whole{{.kind = Event::Kind::atomic,
                        .value = by_index((*terms_)[all_lanes].operands[0]),
                        .reduction = reduction}};
    std::vector<std::string> names;
    Traits traits = trait::kData | trait::kTotal | ((*terms_)[all_lanes].traits & trait::kCounters);
    for (const Copies& copies : grouped(terms_of(whole, reduction))) {
      const std::optional<Step> step = step_of(copies);
      if (!step || (step->strided * trait::item(0) & ~of_block) != 0)
        throw NotProved(Unproved::items_not_covered);
      traits |= step->traits(*terms_) & ~(of_block | trait::kCounters | trait::kCarried);
      names.push_back(fmt::format("{} if {} in {} along {}", step->value, step->condition,
                                  fmt::join(step->loops, " "), step->strided));
      if (!is_idempotent(terms_->operation(reduction)) || (step->traits(*terms_) & of_block) != 0)
        form_.shares.push_back(*step);
    }
    std::ranges::sort(names);
    note_reduction(reduction);
    form_.moves_items = true;
    return terms_->symbol(fmt::format("total {} of {}", reduction, fmt::join(names, ", ")), {}, traits);
  }

  /// A copy with the loops that go over items picked out. Its `foreign` has `kBlock` alone if that fails.
  Copy schedule_of(const Placed& placed) const {
    Copy copy{.shift = placed.shift,
              .counters = std::vector(placed.shift.size(), kZero),
              .foreign = kOfLaunch,
              .event = placed.position,
              .all_loops = placed.event.loops};
    for (int at = 0; at < std::ssize(placed.shift); ++at) {
      if (placed.shift[at] != kZero) copy.foreign |= trait::count(at);
      for (const Around& loop : placed.loops) {
        const Node& definition = (*terms_)[loop.definition];
        if (!terms_->has(placed.shift[at], trait::counter(definition.tag))) continue;
        const Term counter = definition.operands[kCounter];
        const Polynomial parts = terms_->polynomial(placed.shift[at]);
        const auto uses = std::ranges::count_if(
            parts, [&](const auto& part) { return terms_->has(part.first, trait::kCounters); });
        if (definition.operands[kIsCounted] != kTrue || uses != 1 ||
            (copy.foreign & trait::loop(definition.tag)) != 0 ||
            std::ranges::count(parts, counter, &Polynomial::value_type::first) == 0)
          return {.shift = placed.shift, .foreign = trait::kBlock};
        copy.counters[at] = counter;
        copy.loops.push_back(loop.number);
        copy.foreign |= trait::loop(definition.tag);
      }
    }
    return copy;
  }

  bool are_apart(const Shift& one, const Shift& other) {
    return !std::ranges::equal(one, other, [&](Term a, Term b) {
      return terms_->value_of(terms_->subtract(a, b)).value_or(0) == 0;
    });
  }

  /// For each of the item's own loops around an access, the item's writes to its buffer before and after it
  /// there. In another loop, a load with the same address and rank may see other contents.
  std::string writes_around(const Placed& access) {
    std::string counts;
    const std::vector<int> over_items =
        access.event.loops.empty() ? std::vector<int>{} : schedule_of(access).loops;
    for (const int loop : access.event.loops) {
      if (std::ranges::count(over_items, loop) > 0) continue;
      std::array<int, 2> writes{};
      for (const Placed& other : placed_) {
        if (other.event.writes() && other.base == access.base &&
            std::ranges::count(other.event.loops, loop) > 0 &&
            !(are_apart(other.shift, access.shift) && schedule_of(other).loops == over_items))
          ++writes.at(other.position < access.position ? 0 : 1);
      }
      counts += fmt::format(" {}/{}", writes[0], writes[1]);
    }
    return counts;
  }

  /// A result is named by its place in its item's work.
  Term result_for_item(Term result, const Placed& user, const Copy& copy) {
    const Node& node = (*terms_)[result];
    const Placed& source = placed_.at(node.tag);
    const Term operand = for_item(node.operands[0], user, copy);
    if (is_mere_read(source) && source.event.kind == Event::Kind::load &&
        !terms_->has(result, trait::kPolled))
      return unchanging_load(*terms_, operand, source.event.bytes);
    if (source.shift != user.shift) return terms_->symbol("another item's result", node.range, trait::kBlock);
    std::vector<Term> operands{operand};
    std::ranges::copy_if(std::span(node.operands).subspan(1), std::back_inserter(operands),
                         [&](Term counter) { return !terms_->has(counter, copy.foreign); });
    const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(node.range.high)));
    const auto traits = static_cast<Traits>(node.numbers[0]);
    const std::string name = fmt::format("result {} {} {} {} {}{}", source.event.name, source.rank.phase,
                                         source.rank.writes, bits, traits, writes_around(source));
    return terms_->apply({.name = name, .bits = bits, .traits = traits}, std::move(operands));
  }

  Term for_item(Term term, const Placed& user, const Copy& copy) {
    const auto [memo, is_new] = to_items_.try_emplace(user.shift);
    if (is_new) memo->second = indexing_->to_items(user.shift);
    const auto rename = [&](Term part) {
      const Node& node = (*terms_)[part];
      // A loop of the same height has the same counter, and would take the shift's for its own.
      const Node& loop = node.kind == Kind::after ? (*terms_)[node.operands[1]] : node;
      const auto is_captured = [&](Term shift) { return terms_->has(shift, trait::loop(loop.tag)); };
      if (loop.kind == Kind::loop && std::ranges::any_of(user.shift, is_captured))
        return std::optional(terms_->unknown(node.range, trait::kBlock));
      const bool renames = node.kind == Kind::result && reading_ != Reading::verbatim;
      return renames ? std::optional(result_for_item(part, user, copy)) : std::nullopt;
    };
    return terms_->rewritten(term, trait::kIndices | trait::kMutable, rename, memo->second);
  }

  Copy copy_of(const Placed& placed) {
    Copy copy = schedule_of(placed);
    const Event& event = placed.event;
    Step& step = copy.step = {event.kind,
                              event.name,
                              for_item(event.address, placed, copy),
                              for_item(event.value, placed, copy),
                              event.bytes,
                              event.reduction,
                              {},
                              placed.rank};
    Terms::Memo tests;
    for (const Term test : tests_of(event.path)) {
      const Term own = for_item(test, placed, copy);
      tests[test] = terms_->has(own, copy.foreign) ? test : own;
    }
    step.condition = terms_->with_replacements(event.path, ~Traits{0}, tests);
    for (const Around& loop : std::vector(placed.loops.rbegin(), placed.loops.rend())) {
      const Node& definition = (*terms_)[loop.definition];
      if ((copy.foreign & trait::loop(definition.tag)) != 0) continue;
      const bool needs_all = definition.operands[kIsCounted] != kTrue ||
                             (step.traits(*terms_) & trait::carried(definition.tag)) != 0;
      step.loops.push_back(needs_all ? for_item(loop.definition, placed, copy)
                                     : definition.operands[kCounter]);
    }
    return copy;
  }

  /// The copies of each step, in the order of the first of each.
  std::vector<Copies> grouped(std::span<const Placed> all) {
    std::vector<Copies> groups;
    std::map<Step, std::size_t> places;
    for (const Placed& placed : all) {
      Copy copy = copy_of(placed);
      Step key = copy.step;
      key.condition = terms_->without(key.condition, [&](Term test) {
        return terms_->has(test, copy.foreign) || !terms_->has(test, trait::kData);
      });
      const std::size_t place =
          reading_ == Reading::by_item ? places.try_emplace(key, groups.size()).first->second : groups.size();
      if (place == groups.size()) groups.emplace_back();
      const auto repeats = [&](const Copy& other) {
        return other.step == copy.step && other.shift == copy.shift && other.loops == copy.loops;
      };
      if (copy.step.kind != Event::Kind::load || std::ranges::none_of(groups[place], repeats))
        groups[place].push_back(std::move(copy));
    }
    // Steps that stay with their thread need no proof that they add up to one.
    std::vector<Copies> parted;
    for (Copies& copies : groups) {
      if (moves(copies)) {
        parted.push_back(std::move(copies));
      } else {
        for (Copy& copy : copies) parted.push_back({std::move(copy)});
      }
    }
    std::ranges::stable_sort(parted, {}, [](const Copies& copies) { return copies[0].event; });
    return parted;
  }

  bool moves(const Copies& copies) const {
    const auto is_shifted = [](const Copy& copy) {
      return std::ranges::count(copy.shift, kZero) < std::ssize(copy.shift);
    };
    return std::ranges::any_of(copies, is_shifted) || std::ranges::max(form_.tiles) > 1;
  }

  std::optional<Step> step_of(const Copies& copies) {
    Traits foreign = 0;
    for (const Copy& copy : copies) {
      Step bare = copy.step;
      bare.condition = kTrue;
      if (copy.foreign == trait::kBlock || (bare.traits(*terms_) & copy.foreign) != 0) return std::nullopt;
      foreign |= copy.foreign & (kOfLaunch | trait::kCounts);
    }
    std::optional<Step> step =
        moves(copies) ? covered_step(*terms_, *solver_, *indexing_, copies) : copies[0].step;
    if (!step) return std::nullopt;
    const Traits traits = step->traits(*terms_);
    if ((traits & foreign) != 0) return std::nullopt;
    // A warp's lanes must be at neighbouring items in each trip.
    const auto follows_lane = [&](Term shift) { return terms_->has(shift, trait::kIndices); };
    if (step->kind == Event::Kind::exchange &&
        (copies.size() > 1 || std::ranges::any_of(copies[0].shift, follows_lane)))
      return std::nullopt;
    for (int at = 0; at < indexing_->dimensions(); ++at) {
      if ((traits & trait::kTotal) != 0 && step->is_strided(at) && indexing_->launch(at).first != kZero)
        return std::nullopt;
    }
    if ((traits & trait::kUnset) != 0) throw NotProved(Unproved::may_read_unset);
    form_.counts |= traits & trait::kCounts;
    form_.moves_items = form_.moves_items || moves(copies);
    has_several_copies_ = has_several_copies_ || copies.size() > 1;
    return step;
  }

  void add_effects(std::span<const Placed> effects) {
    const std::vector<Copies> groups = grouped(effects);
    for (const Copies& copies : groups) {
      const std::optional<Step> step = step_of(copies);
      if (!step) throw NotProved({Unproved::follows_launch, summary_->events[copies[0].event].line});
      // `printf` reads local memory, which may hold another item's text.
      if (step->kind == Event::Kind::call && step->value != kZero && moves(copies))
        throw NotProved({Unproved::items_may_conflict, "local memory"});
      form_.effects.push_back(*step);
    }
    std::map<std::optional<Term>, std::vector<CopiedStep>> by_buffer;
    for (std::size_t at = 0; at < groups.size() && form_.moves_items; ++at)
      by_buffer[placed_[groups[at][0].event].base].push_back(
          {form_.effects[at], groups[at], moves(groups[at])});
    for (const auto& [base, steps] : by_buffer) {
      check_order(*terms_, *solver_, *indexing_, steps);
      if (base && host_->storage(*base).space == ptx::StateSpace::local)
        check_local_memory(*terms_, *solver_, *indexing_, *host_, steps);
    }
    // The terms of a sum come in no particular order.
    const auto sums =
        std::ranges::stable_partition(form_.effects, [](const Step& step) { return !step.reduction; });
    if (reading_ != Reading::verbatim) std::ranges::sort(sums);
  }

  void add_reads(std::span<const Placed> reads) {
    for (const Copies& copies : grouped(reads)) {
      if (const std::optional<Step> step = step_of(copies)) {
        form_.reads.push_back(*step);
        continue;
      }
      for (const Copy& copy : copies) {
        const Event& event = summary_->events[copy.event];
        if (event.kind == Event::Kind::hazard) throw NotProved({Unproved::follows_launch, event.line});
        form_.own_reads.push_back({.address = event.address, .bytes = event.bytes, .condition = event.path});
      }
    }
    std::ranges::sort(form_.reads);
  }

  Terms* terms_;
  Solver* solver_;
  const HostValues* host_;
  const Summary* summary_;
  Indexing* indexing_;
  Reading reading_;
  Form form_;
  std::set<std::optional<Term>> written_;
  std::vector<Placed> placed_;                  ///< By event.
  std::map<std::optional<Term>, Ranks> ranks_;  ///< By buffer.
  Terms::Memo totals_;
  std::map<Shift, Terms::Memo> to_items_;
  bool has_several_copies_ = false;
};

}  // namespace

Form form_of(Terms& terms, Solver& solver, const HostValues& host, const Summary& summary, Indexing& indexing,
             Reading reading) {
  return FormBuilder(terms, solver, host, summary, indexing, reading).run();
}

}  // namespace ubench::symbolic
