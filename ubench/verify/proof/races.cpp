#include "ubench/verify/proof/races.hpp"

#include <fmt/core.h>

#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

constexpr Traits kOfOneItem = trait::kItems | trait::kCounters | trait::kCarried | trait::kMutable;

struct Use {
  bool is_written = false;
  std::optional<ByteRange> reach = ByteRange{INT64_MAX, INT64_MIN};

  void add(const std::optional<ByteRange>& more) {
    if (more && more->first >= more->end) return;
    reach =
        reach && more
            ? std::optional(ByteRange{std::min(reach->first, more->first), std::max(reach->end, more->end)})
            : std::nullopt;
  }
  std::optional<ByteRange> bytes() const { return reach && reach->first > reach->end ? ByteRange{} : reach; }
};

bool may_overlap(const Storage& one, const Use& first, const Storage& other, const Use& second) {
  if (!one.allocation || one.allocation != other.allocation) return false;
  if (!first.bytes() || !second.bytes()) return true;
  const std::int64_t distance = one.allocated.first - other.allocated.first;
  return first.bytes()->first < second.bytes()->end + distance &&
         second.bytes()->first + distance < first.bytes()->end;
}

std::vector<Term> bounds_in(Terms& terms, const Form& form, const Step& step, const Counts& counts) {
  std::vector<Term> bounds = item_bounds(terms, step, counts);
  for (int at = 0; at < std::ssize(counts); ++at) {
    if ((form.counts & trait::count(at)) != 0 && !step.is_strided(at))
      bounds.push_back(terms.less(item_symbol(terms, at), form.count_terms[at]));
  }
  return bounds;
}

Term overlap(Terms& terms, const Step& store, Term address, int bytes) {
  const Term distance = terms.subtract(address, store.address);
  return terms.both(terms.less(distance, terms.constant(store.bytes)),
                    terms.less(terms.constant(-bytes), distance));
}

bool touches(const HostValues& host, const Step& step, Term base) {
  return step.is_access() && host.base_of(step.address) == base;
}

bool commute(const Terms& terms, const Step& one, const Step& other) {
  if (one.reduction) return one.name == other.name;
  return one.kind == Event::Kind::store && other.kind == Event::Kind::store && one.value == other.value &&
         one.bytes == other.bytes && !terms.has(one.value, kOfOneItem);
}

bool has_unknown_reach(const HostValues& host, const Form& form, Term base) {
  return std::ranges::any_of(form.effects,
                             [&](const Step& step) { return step.bytes == 0 && touches(host, step, base); });
}

std::optional<Term> twin_symbol(Terms& terms, Term part) {
  const Node& node = terms[part];
  if (node.kind != Kind::symbol && node.kind < Kind::operation) return std::nullopt;
  return terms.symbol(fmt::format("twin of {}", part), node.range, node.traits);
}

/// By buffer. Nothing if the buffer of some access is not known.
std::optional<std::map<Term, Use>> uses_of(Terms& terms, const HostValues& host, const Summary& summary,
                                           const Form& form, const Counts& counts) {
  std::map<Term, Use> uses;
  for (const auto& [base, reach] : summary.table_reads) uses[base].add(reach);
  for (const std::vector<Step>* steps : {&form.effects, &form.reads, &form.own_reads}) {
    for (const Step& step : *steps) {
      if (!step.is_access()) continue;
      const std::optional<Term> base = host.base_of(step.address);
      if (!base) return std::nullopt;
      if (host.storage(*base).space != ptx::StateSpace::global) continue;
      uses[*base].is_written = uses[*base].is_written || step.writes();
      uses[*base].add(reach_of(terms, step, *base, counts));
    }
  }
  return uses;
}

}  // namespace

Finding find_buffers_apart(Terms& terms, const HostValues& host, const Summary& summary, const Form& form,
                           const Counts& counts) {
  const std::optional<std::map<Term, Use>> uses = uses_of(terms, host, summary, form, counts);
  if (!uses) return Diagnostic(Unproved::items_may_conflict, "a buffer that the data or a mode picks");
  std::set<Assumption> assumptions;
  for (const auto& [base, use] : *uses) {
    const Storage& storage = host.storage(base);
    if (!use.is_written) continue;
    if (summary.reads_textures && host.is_seen_by_texture(storage))
      return Diagnostic(Unproved::items_may_conflict, storage.name);
    assume::Apart apart{{storage.pointer, use.bytes()}};
    for (const auto& [other_base, other_use] : *uses) {
      const Storage& other = host.storage(other_base);
      if (other_base == base || (other_use.is_written && other_base < base) ||
          (!storage.allocation && !other.allocation))
        continue;
      if (may_overlap(storage, use, other, other_use))
        return Diagnostic(Unproved::items_may_conflict, storage.name);
      apart.others.push_back({other.pointer, other_use.bytes()});
    }
    std::ranges::sort(apart.others);
    if (!apart.others.empty()) assumptions.insert(std::move(apart));
  }
  return assumptions;
}

std::optional<std::string> find_conflict(Terms& terms, Solver& solver, const HostValues& host,
                                         const Form& form, const Counts& counts, Traits same_block) {
  const auto fresh = [&](Term part) { return twin_symbol(terms, part); };
  Terms::Memo twins;
  // The same term for another item.
  const auto twin = [&](Term term) { return terms.rewritten(term, kOfOneItem & ~same_block, fresh, twins); };
  Term differ = kFalse;
  for (int at = 0; at < std::ssize(counts); ++at) {
    const Term item = item_symbol(terms, at);
    differ = terms.either(differ, terms.negated(terms.is_zero(terms.subtract(item, twin(item)))));
  }
  for (auto store = form.effects.begin(); store != form.effects.end(); ++store) {
    if (!store->writes()) continue;
    const Term base = host.base_of(store->address).value();
    if (host.storage(base).space != ptx::StateSpace::global) continue;
    if (has_unknown_reach(host, form, base)) return host.storage(base).name;
    std::vector<Term> clashes;
    for (auto other = form.effects.begin(); other != form.effects.end(); ++other) {
      const bool was_paired = other->writes() && other < store;
      if (was_paired || !touches(host, *other, base) || commute(terms, *store, *other)) continue;
      Term clash =
          terms.both(overlap(terms, *store, twin(other->address), other->bytes), twin(other->condition));
      for (const Term bound : bounds_in(terms, form, *other, counts)) clash = terms.both(clash, twin(bound));
      const bool may_race_itself = form.spreads_atomics && (store->reduction || other->reduction);
      clashes.push_back(may_race_itself ? clash : terms.both(clash, differ));
    }
    std::vector<Term> all = bounds_in(terms, form, *store, counts);
    all.push_back(store->condition);
    if (solver.may_hold(std::move(all), std::move(clashes))) return host.storage(base).name;
  }
  return std::nullopt;
}

}  // namespace ubench::symbolic
