#include "ubench/verify/proof/studied_form.hpp"

#include "ubench/base/map_to_vector.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {

FamilyRun::FamilyRun(Terms& terms, Solver& solver, const KernelInfo& info, HostValues values, Family launches,
                     const BlockSetting* block)
    : code(&info),
      family(std::move(launches)),
      launch(terms, family),
      host(std::move(values)),
      summary(summarise(terms, solver, info, host, launch, block)),
      is_of_block(block != nullptr) {}

StudiedForm::StudiedForm(Terms& terms, Solver& solver, std::shared_ptr<const FamilyRun> run, Reading reading,
                         std::vector<std::int64_t> tiles)
    : terms_(&terms),
      solver_(&solver),
      run_(std::move(run)),
      reading_(reading),
      most_(run_->family.most_threads) {
  if (run_->summary.uses_shared && !run_->is_of_block) throw NotProved(Unproved::items_not_covered);
  for (std::size_t at = 0; at < most_.size(); ++at) most_[at] *= tiles[at];
  Indexing indexing(terms, run_->family, run_->launch, std::move(tiles));
  form_ = form_of(terms, solver, run_->host, run_->summary, indexing, reading);
}

Counts StudiedForm::counts_of(const Grid& grid, Shape block) const {
  Counts counts = form_.tiles;
  for (std::size_t at = 0; const Dimension& dimension : run_->family.scheme)
    counts[at++] *= dimension.blocks(grid) * dimension.threads(block);
  return counts;
}

std::int64_t StudiedForm::strided_items() const {
  Terms::Memo given;
  for (const auto& [symbol, scalar] : run_->host.scalars()) given[symbol] = terms_->constant(scalar.given);
  Wide items = 0;
  for (const Step& step : form_.effects) {
    if (!step.is_strided(0)) continue;
    const Term of_indices =
        terms_->without(step.condition, [&](Term test) { return terms_->has(test, trait::kData); });
    const Term condition = terms_->with_replacements(of_indices, trait::kScalar, given);
    items = std::max(items, terms_->bounds(item_symbol(*terms_, 0), condition).high + 1);
  }
  return items <= INT64_MAX ? static_cast<std::int64_t>(items) : 0;
}

bool StudiedForm::is_local(const Step& step) const {
  const std::optional<Term> base = run_->host.base_of(step.address);
  return base && run_->host.storage(*base).space == ptx::StateSpace::local;
}

IdleItems& StudiedForm::idle(int dimension, Steps which) {
  if (const auto found = idle_.find({dimension, which}); found != idle_.end()) return found->second;
  std::vector<Step> steps = form_.shares;
  for (const std::vector<Step>* some : {&form_.effects, &form_.reads}) {
    std::ranges::copy_if(*some, std::back_inserter(steps), [&](const Step& step) {
      // Lanes that do not all come to it may wait for one another for ever.
      if (step.kind == Event::Kind::exchange)
        return which != Steps::effects && terms_->has(step.condition, trait::item(dimension));
      if (is_local(step) && (which == Steps::effects || stays_inside(step))) return false;
      if (step.writes() || step.kind == Event::Kind::call) return true;
      // What does not depend on the item, a thread of the other launch does too.
      return which != Steps::effects &&
             (step.traits(*terms_) & (trait::item(dimension) | trait::kMutable)) != 0 &&
             (which == Steps::all || !readable(step));
    });
  }
  return idle_.try_emplace({dimension, which}, *terms_, *solver_, steps, dimension, most_).first->second;
}

std::optional<std::set<Assumption>> StudiedForm::readable(Term base, std::optional<ByteRange> reach) const {
  const Storage& storage = run_->host.storage(base);
  if (!reach || storage.is_per_block || reach->first < storage.allocated.first ||
      reach->end > storage.allocated.end)
    return std::nullopt;
  if (!storage.allocation || reach->first >= reach->end) return std::set<Assumption>{};
  return std::set<Assumption>{assume::Readable{storage.pointer, *reach}};
}

std::optional<std::set<Assumption>> StudiedForm::stays_inside(const Step& access) {
  const std::optional<Term> base = run_->host.base_of(access.address);
  if (!base || access.bytes == 0 || run_->host.storage(*base).allocated.first % access.bytes != 0 ||
      terms_->remainder(terms_->subtract(access.address, *base), terms_->constant(access.bytes)) != kZero)
    return std::nullopt;
  return readable(*base, reach_of(*terms_, access, *base, most_));
}

std::optional<std::set<Assumption>> StudiedForm::readable(const Step& load) {
  return load.kind == Event::Kind::load ? stays_inside(load) : std::nullopt;
}

const std::set<Assumption>& StudiedForm::all_readable() {
  if (all_readable_) return *all_readable_;
  all_readable_.emplace();
  for (const std::vector<Step>* steps : {&form_.effects, &form_.reads}) {
    for (const Step& step : *steps) all_readable_->merge(readable(step).value_or(std::set<Assumption>{}));
  }
  return *all_readable_;
}

const Finding& StudiedForm::own_reads(const Form& other) {
  if (const auto found = own_reads_.find(&other); found != own_reads_.end()) return found->second;
  std::vector<Step> loads = form_.own_reads;
  std::ranges::set_difference(form_.reads, other.reads, std::back_inserter(loads));
  auto each = map_to_vector(loads, [&](const Step& load) { return readable(load); });
  for (const auto& [base, reach] : run_->summary.table_reads) each.push_back(readable(base, reach));
  std::set<Assumption> all;
  for (auto& one : each) {
    if (!one) return own_reads_[&other] = Diagnostic(Unproved::may_read_outside);
    all.merge(*one);
  }
  return own_reads_[&other] = all;
}

const Finding& StudiedForm::buffers_apart() {
  if (!apart_) apart_ = find_buffers_apart(*terms_, run_->host, run_->summary, form_, most_);
  return *apart_;
}

const Finding& StudiedForm::race_freedom(const Counts& counts, Traits same_block) {
  if (std::holds_alternative<Diagnostic>(buffers_apart())) return *apart_;
  if (const auto found = race_freedom_.find({counts, same_block}); found != race_freedom_.end())
    return found->second;
  const std::optional<std::string> buffer =
      find_conflict(*terms_, *solver_, run_->host, form_, counts, same_block);
  return race_freedom_[{counts, same_block}] =
             buffer ? Finding(Diagnostic(Unproved::items_may_conflict, *buffer)) : *apart_;
}

}  // namespace ubench::symbolic
