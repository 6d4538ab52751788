#include "ubench/search/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ubench/base/parse.hpp"
#include "ubench/messages/cause.hpp"
#include "ubench/search/grid_advice.hpp"

namespace ubench {
namespace {

/// A bare number would read as an amount.
std::string block_name(const Config& config, int rank) {
  return (rank == 1 ? "a block of " : "") + to_string(config, rank);
}

/// One shape, worked out. Its demands may be those of a rounder block, or of another count of threads, that
/// stands in for it. So whatever the launch itself tells is taken from the launch.
struct Case {
  explicit Case(const TracedConfig& given)
      : traced(given.traced),
        name(block_name(given.config, traced->kernel().block_rank())),
        trace(&traced->trace(given.config)),
        threads(traced->threads(given.config)),
        demands(traced->demands(given.config)),
        time(traced->time(demands)),
        launch(resolve(traced->kernel(), given.config)),
        fit(occupancy(traced->limits(), launch.resources(), launch.block)),
        blocks(static_cast<double>(launch.grid.blocks() * traced->kernel().grid_unit.threads())),
        size(given.size),
        has_stand_in(traced->has_stand_in(given.config)),
        tiles_threads(!has_stand_in &&
                      static_cast<double>(grid_for(threads, launch.block).blocks()) == blocks &&
                      std::ranges::none_of(std::array{0, 1, 2},
                                           [&](int axis) { return loops_by_grid(traced->kernel(), axis); })) {
  }

  double busiest_sm_blocks() const { return std::ceil(blocks / traced->limits().sm_count); }
  int resident_warps() const {
    return launch.block.warps() * static_cast<int>(std::min<double>(fit.blocks_per_sm, busiest_sm_blocks()));
  }
  /// The share of its warps' lanes that have a thread.
  double warp_fill() const { return 1.0 * launch.block.threads() / (launch.block.warps() * kWarpSize); }
  /// The share of its threads that lie inside the extent, if it `tiles_threads`.
  double inside() const { return static_cast<double>(threads.size()) / (blocks * launch.block.threads()); }

  const TracedKernel* traced;
  std::string name;
  const Trace* trace;
  Extent threads;
  Demands demands;
  LaunchTime time;
  Launch launch;
  Occupancy fit;
  double blocks;
  double size;
  bool has_stand_in;
  /// Whether its own blocks tile just the threads that were traced, so that a traced warp is one of its
  /// warps.
  bool tiles_threads;
};

/// Whether the trace's groups hold all the accesses of this kind.
bool is_grouped(const Trace& trace, AccessKind kind) {
  return std::ranges::none_of(trace.blocks, [&](const BlockSample& block) {
    return block.requests[static_cast<std::size_t>(kind)].requests > 0;
  });
}

/// "load from argument 2", or "store" if the kernel stores to one buffer only.
std::string access_name(const Trace& trace, const AccessGroup& group) {
  const auto words = [](AccessKind kind) {
    return kind == AccessKind::store    ? std::pair("store", "to")
           : kind == AccessKind::atomic ? std::pair("atomic", "on")
                                        : std::pair("load", "from");
  };
  const auto [noun, preposition] = words(group.kind);
  const bool is_alone = group.in_argument && is_grouped(trace, group.kind) &&
                        std::ranges::none_of(trace.groups, [&](const AccessGroup& other) {
                          return other.region != group.region && words(other.kind) == words(group.kind);
                        });
  return is_alone ? noun : fmt::format("{} {} {}", noun, preposition, group.buffer);
}

/// As they are printed: 120, 4.5, 0.031.
double amount(double value) {
  const double scale = value >= 20                ? 1
                       : value >= 1 || value <= 0 ? 10
                                                  : std::pow(10, 1 - std::floor(std::log10(value)));
  return std::round(scale * value) / scale;
}
double as_percent(double share) { return share < 0.01 ? amount(100 * share) : std::round(100 * share); }
double as_times(double ratio) { return ratio < 2 ? std::round(100 * ratio) / 100 : amount(ratio); }

/// Weighs the ways in which one shape does worse than another, each by the time it costs where it matters.
class Causes {
 public:
  Causes(const Case& loser, const Case& winner)
      : traced_(loser.traced),
        a_(&loser),
        b_(&winner),
        cost_us_(kLeastCause * (loser.time.time_us - winner.time.time_us)) {
    weigh_blocks();
    weigh_lanes();
    // The counts in a stand-in's trace are another block's.
    if (!loser.has_stand_in && !winner.has_stand_in) {
      weigh_work();
      weigh_accesses();
      weigh_reuse();
    }
    if (cause_.code == Cause::no_one_cause) weigh_limiters();
  }

  const Diagnostic& heaviest() const { return cause_; }

 private:
  /// A cause that costs a smaller share of the gap between the shapes does not explain it.
  static constexpr double kLeastCause = 0.05;

  /// How much the loser needs of something, and the winner.
  struct Needs {
    double worse = 0;
    double better = 0;
  };
  using Limiters = std::initializer_list<Limiter>;

  /// `limiters` take time over what is needed. A cause is given only if its figures, as they are printed,
  /// show what it says: `shown.worse` must be the larger.
  void weigh(Needs needs, Limiters limiters, Needs shown, Diagnostic cause) {
    if (!std::isfinite(shown.worse) || !(shown.worse > shown.better)) return;
    double slowest_us = 0;
    for (const Limiter limiter : limiters) slowest_us = std::max(slowest_us, a_->time.alone_us[limiter]);
    // A resource far from the limit hides behind the others.
    const double cost_us =
        (1 - needs.better / needs.worse) * slowest_us * std::pow(slowest_us / a_->time.time_us, 2);
    if (needs.worse > 1.02 * needs.better && cost_us > cost_us_) {
      cost_us_ = cost_us;
      cause_ = std::move(cause);
    }
  }

  /// For a sentence that takes the loser's amount, the winner's name and its amount.
  void weigh_amounts(Needs needs, Limiters limiters, Cause cause, Needs figures) {
    const Needs shown{amount(figures.worse), amount(figures.better)};
    weigh(needs, limiters, shown, Diagnostic(cause, shown.worse, b_->name, shown.better));
  }

  /// The same for the shares of something that they put to use. Any other data follow.
  void weigh_shares(double loser, double winner, Limiters limiters, Cause cause, const auto&... data) {
    weigh({winner, loser}, limiters, {as_percent(winner), as_percent(loser)},
          Diagnostic(cause, as_percent(loser), b_->name, as_percent(winner), data...));
  }

  /// For a sentence that takes the loser's amount over the winner's, and the winner's name.
  void weigh_ratio(Needs needs, Limiters limiters, Cause cause, double ratio, const auto&... data) {
    weigh(needs, limiters, {as_times(ratio), 1}, Diagnostic(cause, as_times(ratio), b_->name, data...));
  }

  void weigh_blocks() {
    using enum Limiter;
    weigh_ratio({a_->blocks, b_->blocks}, {dispatch}, Cause::more_blocks, a_->blocks / b_->blocks);
    // Where an SM holds all its blocks at once, it is the grid that limits its warps.
    if (const Needs warps{1.0 * b_->resident_warps(), 1.0 * a_->resident_warps()};
        a_->busiest_sm_blocks() > a_->fit.blocks_per_sm)
      weigh(warps, {latency}, warps,
            Diagnostic(Cause::fewer_warps, to_string(a_->fit.limit), a_->resident_warps(), b_->name,
                       b_->resident_warps()));
    const Needs warps{1.0 * a_->launch.block.warps(), 1.0 * b_->launch.block.warps()};
    weigh_amounts({8 + std::log2(warps.worse), 8 + std::log2(warps.better)}, {latency}, Cause::slowest_warp,
                  warps);
    const int sms = traced_->limits().sm_count;
    const auto used = [&](const Case& some) { return some.blocks / (some.busiest_sm_blocks() * sms); };
    weigh_shares(used(*a_), used(*b_), {issue, integer, fp32, fp64, sfu, l1, latency}, Cause::uneven_blocks,
                 a_->blocks, sms);
  }

  void weigh_lanes() {
    using enum Limiter;
    const Limiters by_lane{issue, integer, fp32, fp64, sfu, latency};
    weigh_shares(a_->warp_fill(), b_->warp_fill(), by_lane, Cause::partial_warps);
    if (are_tilings()) weigh_shares(a_->inside(), b_->inside(), by_lane, Cause::idle_threads);
  }

  bool are_tilings() const { return a_->tiles_threads && b_->tiles_threads; }

  void weigh_work() {
    using enum Limiter;
    const Limiters by_instruction{issue, integer, fp32, fp64, sfu};
    const double more_lanes =
        b_->warp_fill() / a_->warp_fill() * (are_tilings() ? b_->inside() / a_->inside() : 1);
    // A warp of another launch may have another share of the work, so only totals compare. What idle lanes
    // explain is left to them.
    const auto weigh_total = [&](Effort effort, Limiters limiters, Cause cause) {
      const Needs total{a_->demands.work[effort], b_->demands.work[effort]};
      weigh_ratio({total.worse, total.better * std::max(more_lanes, 1.0)}, limiters, cause,
                  total.worse / total.better);
    };
    // Here each thread does the same in both, so warps differ only by the paths that they hold together.
    if (are_tilings() && a_->trace == b_->trace && a_->trace->blocks.empty()) {
      const Needs each{a_->demands.warp[Effort::issue], b_->demands.warp[Effort::issue]};
      weigh_amounts(each, by_instruction, Cause::divergence, each);
    } else {
      weigh_total(Effort::issue, by_instruction, Cause::more_instructions);
    }
    weigh_total(Effort::shared_wavefronts, {l1}, Cause::more_bank_passes);
  }

  /// Names the access whose `count` grows most.
  void weigh_access(double RequestCounts::*count, std::string_view unit, double discount, Limiters limiters) {
    const auto access = [](const AccessGroup& group) { return std::pair(group.region, group.kind); };
    // Traces that were taken apart may group their accesses otherwise.
    if (!std::ranges::equal(a_->trace->groups, b_->trace->groups, {}, access, access)) return;
    double worse = 0;
    double growth = 0;
    std::size_t worst = 0;
    for (std::size_t index = 0; index < a_->demands.by_group.size(); ++index) {
      const RequestCounts& a = a_->demands.by_group[index];
      const RequestCounts& b = b_->demands.by_group[index];
      worse += a.*count;
      // Narrower warps gain nothing by touching less each, unless they also touch less in all.
      if (const double more = a.*count - b.*count * std::max(a.requests / b.requests, 1.0); more > growth) {
        growth = more;
        worst = index;
      }
    }
    if (growth == 0) return;
    const AccessGroup& group = a_->trace->groups[worst];
    const auto each = [&](const Case& some) {
      return amount(some.demands.by_group[worst].*count / some.demands.by_group[worst].requests);
    };
    const bool halves = by_half_warp(traced_->memory().coalescing);
    weigh({worse, worse - discount * growth}, limiters, {each(*a_), each(*b_)},
          Diagnostic(halves ? Cause::half_warp_moves_more : Cause::warp_touches_more,
                     access_name(*a_->trace, group), each(*a_), unit, b_->name, each(*b_)));
  }

  void weigh_accesses() {
    const Coalescing rule = traced_->memory().coalescing;
    if (by_half_warp(rule)) {
      weigh_access(&RequestCounts::sectors, "sectors", 1, {Limiter::dram});
    } else {
      const bool by_line = rule == Coalescing::lines;
      weigh_access(&RequestCounts::sectors, "sectors", by_line ? 0.7 : 1, {Limiter::l1, Limiter::l2});
      weigh_access(&RequestCounts::lines, "lines", by_line ? 1 : 0.7, {Limiter::l1, Limiter::l2});
    }
    if (const Needs pages{a_->demands.block_pages, b_->demands.block_pages};
        is_grouped(*a_->trace, AccessKind::load) && is_grouped(*b_->trace, AccessKind::load))
      weigh_amounts({20 + std::log2(1 + pages.worse), 20 + std::log2(1 + pages.better)}, {Limiter::latency},
                    Cause::more_pages, pages);
    const Needs crowding{a_->demands.dram_crowding, b_->demands.dram_crowding};
    weigh(crowding, {Limiter::dram}, crowding, Diagnostic(Cause::partition_camping, b_->name));
    const Needs turns{a_->demands.atomic_turns, b_->demands.atomic_turns};
    weigh_ratio(turns, {Limiter::atomics, Limiter::l2}, Cause::more_atomics, turns.worse / turns.better);
  }

  void weigh_reuse() {
    if (traced_->memory().l2_bytes == 0) return;
    const auto from_l2 = [](const Case& some) {
      return some.size * kSectorBytes * some.time.l2_read_sectors / 1e6;
    };
    // What poorer coalescing explains is left to it.
    const double more_asked = std::max(a_->demands.loads().sectors / b_->demands.loads().sectors, 1.0);
    if (traced_->memory().l1_caches_loads)
      weigh_amounts({from_l2(*a_), from_l2(*b_) * more_asked}, {Limiter::l2, Limiter::latency},
                    Cause::less_l1_reuse, {from_l2(*a_), from_l2(*b_)});
    const auto moved = [](const Case& some) {
      return some.size * some.time.dram_share *
             (some.demands.dram_read_bytes + some.demands.dram_write_bytes) / 1e6;
    };
    const Needs megabytes{moved(*a_), moved(*b_)};
    weigh_amounts(megabytes, {Limiter::dram}, Cause::less_l2_reuse, megabytes);
  }

  /// Where the time goes, if not why.
  void weigh_limiters() {
    for (int index = 0; index < static_cast<int>(Limiter::count); ++index) {
      const auto limiter = static_cast<Limiter>(index);
      const Needs alone_us{a_->time.alone_us[limiter], b_->time.alone_us[limiter]};
      weigh_ratio(alone_us, {limiter}, Cause::limiter_takes_longer, alone_us.worse / alone_us.better,
                  describe(limiter));
    }
  }

  const TracedKernel* traced_;
  const Case* a_;
  const Case* b_;
  double cost_us_;
  Diagnostic cause_ = Cause::no_one_cause;
};

/// The heavy accesses that waste most of each sector even at the best shape, by their cause and remedy.
std::map<Diagnostic, std::set<std::string>> uncoalesced(const Case& best) {
  const Trace& trace = *best.trace;
  const Extent& extent = best.threads;
  double sectors = 0;
  for (const RequestCounts& kind : best.demands.requests) sectors += kind.sectors;
  std::map<Diagnostic, std::set<std::string>> found;
  for (std::size_t index = 0; const AccessGroup& group : trace.groups) {
    const RequestCounts& counts = best.demands.by_group[index++];
    const double used = counts.addresses * group.bytes / (kSectorBytes * counts.sectors);
    if (counts.sectors < 0.25 * sectors || used > 0.5) continue;
    std::int64_t nearest = std::numeric_limits<std::int64_t>::max();
    for (int axis = 0; axis < 3; ++axis)
      nearest = extent[axis] > 1 ? std::min(nearest, std::abs(group.stride[axis])) : nearest;
    // A thread that goes on to load the rest of its record costs L1 alone.
    const bool rest_is_used = group.kind == AccessKind::load && 2 * group.offsets.bytes() > nearest;
    const std::string access = "the " + access_name(trace, group);
    if (!group.table.empty()) {
      // A lane that is alone in its request has no neighbour to lie apart from.
      if (counts.sectors > 0.8 * counts.lanes && counts.lanes >= 2 * counts.requests)
        found[Cause::scattered_addresses].insert(access);
    } else if (extent.size() > 1 && nearest > group.bytes &&
               (!rest_is_used || best.time.limiter() == Limiter::l1)) {
      found[{Cause::strided_layout, nearest, std::nearbyint(100 * used)}].insert(access);
    }
  }
  return found;
}

}  // namespace

Diagnostic why_slower(const TracedConfig& other, const TracedConfig& best, std::optional<double> shown) {
  if (other.config == best.config) return Cause::is_best;
  const Case loser(other);
  const Case winner(best);
  const double slowdown = shown.value_or(loser.time.time_us / winner.time.time_us);
  if (slowdown < 1 - kTieMargin) return Cause::faster_but_excluded;
  if (slowdown <= 1 + kTieMargin) return Cause::ties_with_best;
  return loser.time.time_us > winner.time.time_us ? Causes(loser, winner).heaviest() : Cause::no_one_cause;
}

Diagnostic what_limits(const TracedConfig& launch, bool is_shown_time) {
  const Case some(launch);
  const Limiter limiter = some.time.limiter();
  return {is_shown_time ? Cause::limited_by : Cause::limited_in_model, describe(limiter),
          std::min(100 * some.time.alone_us[limiter] / some.time.time_us, 100.0)};
}

void drop_contradicted(std::vector<Diagnostic>& sentences, std::string_view busiest_unit, double share) {
  const auto is_limit = [&](Limiter unit) { return share >= kBusyShare && busiest_unit == to_string(unit); };
  std::erase_if(sentences, [&](const Diagnostic& sentence) {
    const Code code = sentence.code;
    if (code == Cause::more_work_per_thread) return !is_limit(Limiter::dispatch);
    // No counter sees atomics take turns, but L2 serves them.
    if (code == Cause::sum_in_block) return share >= kBusyShare && !is_limit(Limiter::l2);
    return code == Cause::limited_in_model;
  });
}

std::vector<Diagnostic> code_advice(const TracedConfig& best) {
  const Case winner(best);
  const Limiter limiter = winner.time.limiter();
  if (2 * winner.time.alone_us[Limiter::launch] > winner.time.time_us && limiter == Limiter::launch)
    return {Cause::fuse_launches};
  std::vector<Diagnostic> advice;
  if (limiter == Limiter::dispatch) advice.emplace_back(Cause::more_work_per_thread);
  if (limiter == Limiter::atomics) advice.emplace_back(Cause::sum_in_block);
  if (limiter != Limiter::l1 && limiter != Limiter::l2 && limiter != Limiter::dram &&
      limiter != Limiter::latency)
    return advice;
  for (const auto& [remedy, accesses] : uncoalesced(winner))
    advice.emplace_back(remedy).data.emplace_back(join({accesses.begin(), accesses.end()}, " or "));
  return advice;
}

}  // namespace ubench
