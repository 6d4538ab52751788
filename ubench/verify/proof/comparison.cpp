#include "ubench/verify/proof/comparison.hpp"

#include "geometry/shape.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

/// One range for each pointer.
std::vector<Assumption> with_reads_joined(const std::set<Assumption>& assumptions) {
  std::vector<Assumption> joined;
  for (const Assumption& one : assumptions) {
    const auto* next = std::get_if<assume::Readable>(&one);
    auto* last = joined.empty() ? nullptr : std::get_if<assume::Readable>(&joined.back());
    if (next != nullptr && last != nullptr && next->pointer == last->pointer) {
      last->reach.end = std::max(last->reach.end, next->reach.end);
    } else {
      joined.push_back(one);
    }
  }
  return joined;
}

}  // namespace

LaunchComparison::LaunchComparison(StudiedForm& shipped, Shape shipped_block, Counts needed,
                                   StudiedForm& tried, std::optional<ExtentRange> extents)
    : shipped_(&shipped),
      shipped_block_(shipped_block),
      needed_(std::move(needed)),
      tried_(&tried),
      extents_(extents),
      scheme_(&tried.run().family.scheme),
      guards_(scheme_->size()) {
  are_alike_ = shipped.form().effects == tried.form().effects &&
               std::ranges::is_permutation(shipped.form().shares, tried.form().shares) &&
               shipped.run().summary.combined_parts == tried.run().summary.combined_parts;
  for (int at = 0; at < std::ssize(*scheme_); ++at) {
    const Dimension& dimension = (*scheme_)[at];
    is_box_ = is_box_ && dimension.sides != std::vector{0, 2};
    if (!extents_ || dimension.axes.size() != 1 || dimension.sides.empty() ||
        !tried.without_anything(at).has_steps())
      continue;
    const int axis = dimension.axes[0];
    Wide largest = 0;
    for (const auto& [symbol, size] : tried.run().host.scalars()) {
      if (size.given <= largest || size.given > extents_->given[axis] ||
          !tried.without_anything(at).is_under(symbol))
        continue;
      largest = size.given;
      guards_[at] = {size.field, axis, extents_->given[axis]};
    }
  }
}

const char* LaunchComparison::name_of(int dimension) const {
  const Dimension& own = (*scheme_)[dimension];
  return kAxisNames.at(own.axes.empty() ? own.sides.front() : own.axes.front());
}

std::optional<Diagnostic> LaunchComparison::check_count(int dimension, std::int64_t count, Needs& needs) {
  const std::int64_t needed = needed_[dimension];
  const bool is_counted = ((shipped_->form().counts | tried_->form().counts) & trait::count(dimension)) != 0;
  if (is_counted && (count != needed || shipped_->form().tiles != tried_->form().tiles))
    return Diagnostic(Unproved::follows_thread_count, name_of(dimension));
  if (!is_counted && guards_[dimension] && std::min(count, needed) >= guards_[dimension]->side) {
    needs.guards |= 1U << dimension;
  } else if (count < needed && !shipped_->without_effects(dimension).is_idle_from(count)) {
    return Diagnostic(Unproved::missing_threads_work, name_of(dimension));
  } else if (count > needed && !tried_->without_anything(dimension).is_idle_from(needed)) {
    if (!tried_->without_risks(dimension).is_idle_from(needed))
      return Diagnostic(Unproved::extra_threads_work, name_of(dimension));
    needs.has_extra_reads = true;
  }
  return std::nullopt;
}

bool LaunchComparison::reaches_any_extent(int dimension, std::int64_t count, const Needs& needs) {
  const Dimension& own = (*scheme_)[dimension];
  const auto grows = [&](int axis) { return extents_->largest[axis] > 1 || !extents_->rule_follows[axis]; };
  if (std::ranges::none_of(own.axes, grows)) return true;
  const int axis = own.axes[0];
  const std::int64_t growth = extents_->largest[axis] / extents_->given[axis];
  if (own.axes.size() > 1 || !extents_->rule_follows[axis] ||
      count * growth > tried_->run().family.most_threads[dimension])
    return false;
  if (own.sides.empty()) return count == needed_[dimension] && count == extents_->given[axis];
  if ((tried_->form().counts & trait::count(dimension)) != 0) return false;
  return !tried_->without_anything(dimension).has_steps() ||
         (extents_->rule_covers[axis] && (needs.guards >> dimension & 1) != 0);
}

/// The block as it tiles the threads' indices.
Shape LaunchComparison::as_box(Shape block) const {
  std::array sides{1, 1, 1};
  for (const Dimension& dimension : *scheme_) {
    if (!dimension.sides.empty()) sides.at(dimension.sides.front()) = dimension.threads(block);
  }
  return {sides[0], sides[1], sides[2]};
}

/// Threads that the shipped launch lacks store nothing, so its own are all that can race.
Counts LaunchComparison::racing_items() const {
  Counts counts = needed_;
  for (std::size_t at = 0; extents_ && at < counts.size(); ++at) {
    if (!(*scheme_)[at].axes.empty())
      counts[at] = shipped_->run().family.most_threads[at] * shipped_->form().tiles[at];
  }
  return counts;
}

/// Along an axis that no side follows, each block keeps its items. Two blocks were never in step, so only a
/// block's own items can count on their order.
Traits LaunchComparison::fixed_blocks() const {
  Traits fixed = 0;
  for (int at = 0; at < std::ssize(*scheme_); ++at) {
    const bool strides =
        std::ranges::any_of(shipped_->form().effects, [&](const Step& step) { return step.is_strided(at); });
    if ((*scheme_)[at].sides.empty() && !strides) fixed |= trait::item(at);
  }
  return fixed;
}

Outcome LaunchComparison::proof_of(const Needs& needs) {
  std::set<Assumption> assumptions;
  std::vector<const Finding*> findings{&tried_->own_reads(shipped_->form())};
  if (needs.needs_apart)
    findings.insert(findings.end(), {&shipped_->buffers_apart(), &tried_->buffers_apart()});
  if (needs.needs_race_freedom)
    findings.push_back(&shipped_->race_freedom(racing_items(), needs.keeps_blocks ? fixed_blocks() : 0));
  for (const Finding* finding : findings) {
    if (const auto* cause = std::get_if<Diagnostic>(finding)) {
      const bool is_for_warps = !needs.needs_apart && cause->code == Unproved::items_may_conflict;
      return is_for_warps ? Diagnostic(Unproved::splits_warps, std::get<std::string>(cause->data.at(0)))
                          : *cause;
    }
    assumptions.merge(std::set(std::get<std::set<Assumption>>(*finding)));
  }
  for (const StudiedForm* form : {shipped_, tried_}) {
    assumptions.merge(std::set(form->run().host.assumptions()));
    for (const auto& [base, bytes] : form->run().summary.combined_parts)
      assumptions.insert(assume::PartsCombined{form->run().host.storage(base).pointer});
  }
  if (needs.has_extra_reads) assumptions.merge(std::set(tried_->all_readable()));
  for (std::size_t at = 0; at < guards_.size(); ++at) {
    if ((needs.guards >> at & 1) != 0) assumptions.insert(guards_[at].value());
  }
  const bool may_fuse_otherwise =
      shipped_->run().code != tried_->run().code && tried_->form().may_fuse_otherwise;
  return std::make_shared<const Proof>(
      Proof{with_reads_joined(assumptions),
            !shipped_->form().reorders_sums && !tried_->form().reorders_sums && !may_fuse_otherwise,
            needs.holds_at_any_extent ? std::optional(extents_->largest) : std::nullopt});
}

Outcome LaunchComparison::judge(const Grid& grid, Shape block) {
  if (!are_alike_) return Diagnostic(Unproved::computed_otherwise, "its result");
  const Counts counts = tried_->counts_of(grid, block);
  Needs needs{.keeps_blocks = true, .holds_at_any_extent = extents_.has_value()};
  for (int at = 0; at < std::ssize(counts); ++at) {
    if (const std::optional<Diagnostic> cause = check_count(at, counts[at], needs)) return *cause;
    needs.holds_at_any_extent = needs.holds_at_any_extent && reaches_any_extent(at, counts[at], needs);
  }
  const FamilyRun& run = tried_->run();
  for (const auto& [base, bytes] : run.summary.combined_parts) {
    if (run.host.storage(base).allocated.end != grid.x * bytes)
      return Diagnostic(Unproved::follows_thread_count, name_of(0));
  }
  const Shape shipped = as_box(shipped_block_);
  if (run.summary.uses_warps && !run.is_of_block && !(is_box_ && has_same_warps(shipped, as_box(block))))
    return Diagnostic(Unproved::needs_same_warps);
  const auto regroups_items = [](const Form& form) { return form.orders_effects || form.moves_items; };
  const bool regroups = regroups_items(shipped_->form()) || regroups_items(tried_->form());
  needs.needs_apart =
      regroups || tried_->form().has_phases || shipped_ != tried_ || tried_->reading() != Reading::verbatim;
  needs.needs_race_freedom = regroups || !is_box_ || !keeps_warps(shipped, as_box(block));
  const auto found = proofs_.find(needs);
  return found != proofs_.end() ? found->second : proofs_[needs] = proof_of(needs);
}

std::shared_ptr<const Proof> LaunchComparison::race_freedom() {
  const Outcome outcome = proof_of({.needs_race_freedom = true, .holds_at_any_extent = extents_.has_value()});
  const auto* proof = std::get_if<std::shared_ptr<const Proof>>(&outcome);
  return proof != nullptr ? *proof : nullptr;
}

}  // namespace ubench::symbolic
