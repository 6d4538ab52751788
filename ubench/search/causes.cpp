#include "ubench/search/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ubench/base/parse.hpp"
#include "ubench/messages/cause.hpp"

namespace ubench {
namespace {

/// A bare number would read as an amount.
std::string block_name(const Config& config, int rank) {
  return (rank == 1 ? "a block of " : "") + to_string(config, rank);
}

/// One shape, worked out.
struct Case {
  explicit Case(const TracedConfig& launch)
      : traced(launch.traced),
        name(block_name(launch.config, traced->kernel().block_rank())),
        trace(&traced->trace(launch.config)),
        threads(traced->threads(launch.config)),
        demands(traced->demands(launch.config)),
        time(traced->time(demands)),
        fit(occupancy(traced->limits(), resolve(traced->kernel(), launch.config).resources(),
                      launch.config.block)) {}

  double percent_of_time(Limiter limiter) const {
    return std::min(100 * time.alone_us[limiter] / time.time_us, 100.0);
  }

  const TracedKernel* traced;
  std::string name;
  const Trace* trace;
  Extent threads;
  Demands demands;
  LaunchTime time;
  Occupancy fit;
};

/// "load from argument 2", or "store" if the kernel stores to one buffer only.
std::string access_name(const Trace& trace, const AccessGroup& group) {
  const auto words = [](AccessKind kind) {
    return kind == AccessKind::store    ? std::pair("store", "to")
           : kind == AccessKind::atomic ? std::pair("atomic", "on")
                                        : std::pair("load", "from");
  };
  const auto [noun, preposition] = words(group.kind);
  const bool is_alone =
      group.in_argument && std::ranges::none_of(trace.groups, [&](const AccessGroup& other) {
        return other.region != group.region && words(other.kind) == words(group.kind);
      });
  return is_alone ? noun : fmt::format("{} {} {}", noun, preposition, group.buffer);
}

/// 8, 4.5.
double amount(double value) { return value < 20 ? std::round(10 * value) / 10 : std::round(value); }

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
    weigh_accesses();
    weigh_reuse();
    if (cause_.code == Cause::no_one_cause) weigh_limiters();
  }

  const Diagnostic& heaviest() const { return cause_; }

 private:
  /// A cause that costs a smaller share of the gap between the shapes does not explain it.
  static constexpr double kLeastCause = 0.05;

  /// The loser needs `worse` where the winner needs `better`, of something that `limiters` take time over.
  void weigh(double worse, double better, std::initializer_list<Limiter> limiters, Diagnostic cause) {
    double slowest_us = 0;
    for (const Limiter limiter : limiters) slowest_us = std::max(slowest_us, a_->time.alone_us[limiter]);
    // A resource far from the limit hides behind the others.
    const double cost_us = (1 - better / worse) * slowest_us * std::pow(slowest_us / a_->time.time_us, 2);
    if (worse > 1.02 * better && cost_us > cost_us_) {
      cost_us_ = cost_us;
      cause_ = std::move(cause);
    }
  }

  void weigh_blocks() {
    const Demands& a = a_->demands;
    const Demands& b = b_->demands;
    weigh(a.blocks, b.blocks, {Limiter::dispatch},
          Diagnostic(Cause::more_blocks, amount(a.blocks / b.blocks), b_->name,
                     a_->percent_of_time(Limiter::dispatch)));
    weigh(b_->fit.warps_per_sm, a_->fit.warps_per_sm, {Limiter::latency},
          Diagnostic(Cause::fewer_warps, to_string(a_->fit.limit), a_->fit.warps_per_sm, b_->name,
                     b_->fit.warps_per_sm));
    weigh(8 + std::log2(a.warps_per_block), 8 + std::log2(b.warps_per_block), {Limiter::latency},
          Diagnostic(Cause::slowest_warp, a.warps_per_block, b_->name, b.warps_per_block));
    weigh(20 + std::log2(1 + a.block_pages), 20 + std::log2(1 + b.block_pages), {Limiter::latency},
          Diagnostic(Cause::more_pages, amount(a.block_pages), b_->name, amount(b.block_pages)));
    const double sms = traced_->limits().sm_count;
    const auto unevenness = [&](const Demands& some) {
      return std::ceil(some.blocks / sms) * sms / some.blocks;
    };
    weigh(
        unevenness(a), unevenness(b),
        {Limiter::issue, Limiter::integer, Limiter::fp32, Limiter::fp64, Limiter::sfu, Limiter::l1,
         Limiter::latency},
        Diagnostic(Cause::uneven_blocks, a.blocks, sms, 100 / unevenness(a), b_->name, 100 / unevenness(b)));
  }

  void weigh_lanes() {
    const auto lanes = [&](const Case& some) {
      return some.demands.blocks * some.demands.warps_per_block * kWarpSize /
             static_cast<double>(some.threads.size());
    };
    weigh(lanes(*a_), lanes(*b_),
          {Limiter::issue, Limiter::integer, Limiter::fp32, Limiter::fp64, Limiter::sfu, Limiter::latency},
          Diagnostic(Cause::idle_lanes, 100 / lanes(*a_), b_->name, 100 / lanes(*b_)));
    const Work& a = a_->demands.warp;
    const Work& b = b_->demands.warp;
    // Where the work depends on the shape, it can differ with no divergence.
    // Warps of launches with other counts of threads have other shares of the work.
    const double share = static_cast<double>(a_->threads.size()) / static_cast<double>(b_->threads.size());
    weigh(a[Effort::issue] * share, b[Effort::issue],
          {Limiter::issue, Limiter::integer, Limiter::fp32, Limiter::fp64, Limiter::sfu},
          Diagnostic(a_->trace == b_->trace && a_->trace->blocks.empty() ? Cause::divergence
                                                                         : Cause::more_instructions,
                     a[Effort::issue] * share, b_->name, b[Effort::issue]));
    weigh(a[Effort::shared_wavefronts] * share, b[Effort::shared_wavefronts], {Limiter::l1},
          Diagnostic(Cause::bank_conflicts, amount(a[Effort::shared_wavefronts] * share), b_->name,
                     amount(b[Effort::shared_wavefronts])));
  }

  /// Names the access whose `count` grows most.
  void weigh_access(double RequestCounts::*count, std::string_view unit, double discount,
                    std::initializer_list<Limiter> limiters) {
    if (a_->demands.by_group.size() != b_->demands.by_group.size()) return;  // They were compiled apart.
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
    weigh(worse, worse - discount * growth, limiters,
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
    weigh(a_->demands.dram_crowding, b_->demands.dram_crowding, {Limiter::dram},
          Diagnostic(Cause::partition_camping, b_->name));
    weigh(a_->demands.atomic_turns, b_->demands.atomic_turns, {Limiter::atomics, Limiter::l2},
          Diagnostic(Cause::more_atomics, amount(a_->demands.atomic_turns / b_->demands.atomic_turns),
                     b_->name));
  }

  void weigh_reuse() {
    if (traced_->memory().l2_bytes == 0) return;
    const auto megabytes = [](double bytes) { return amount(bytes / 1e6); };
    const auto from_l2 = [](const Case& some) { return kSectorBytes * some.time.l2_read_sectors; };
    // What poorer coalescing explains is left to it.
    const auto asked = [](const Case& some) { return some.demands.of(AccessKind::load).sectors; };
    if (traced_->memory().l1_caches_loads)
      weigh(from_l2(*a_), from_l2(*b_) * std::max(asked(*a_) / asked(*b_), 1.0),
            {Limiter::l2, Limiter::latency},
            Diagnostic(Cause::less_l1_reuse, megabytes(from_l2(*a_)), b_->name, megabytes(from_l2(*b_))));
    const auto moved = [](const Case& some) {
      return some.demands.dram_read_bytes + some.demands.dram_write_bytes;
    };
    weigh(moved(*a_), moved(*b_), {Limiter::dram},
          Diagnostic(Cause::less_l2_reuse, megabytes(moved(*a_)), b_->name, megabytes(moved(*b_))));
  }

  /// Where the time goes, if not why.
  void weigh_limiters() {
    for (int index = 0; index < static_cast<int>(Limiter::count); ++index) {
      const auto limiter = static_cast<Limiter>(index);
      const double worse = a_->time.alone_us[limiter];
      const double better = b_->time.alone_us[limiter];
      weigh(worse, better, {limiter},
            Diagnostic(Cause::limiter_takes_longer, describe(limiter), amount(worse), b_->name,
                       amount(better)));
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
      if (counts.sectors > 0.8 * counts.lanes) found[Cause::scattered_addresses].insert(access);
    } else if (extent.size() > 1 && nearest > group.bytes &&
               (!rest_is_used || best.time.limiter() == Limiter::l1)) {
      found[{Cause::strided_layout, nearest, std::nearbyint(100 * used)}].insert(access);
    }
  }
  return found;
}

}  // namespace

Diagnostic why_slower(const TracedConfig& other, const TracedConfig& best) {
  if (other.config == best.config) return Cause::is_best;
  const Case loser(other);
  const Case winner(best);
  const double slowdown = loser.time.time_us / winner.time.time_us;
  if (slowdown < 1 - kTieMargin) return Cause::faster_but_excluded;
  return slowdown <= 1 + kTieMargin ? Cause::ties_with_best : Causes(loser, winner).heaviest();
}

Diagnostic what_limits(const TracedConfig& launch) {
  const Case some(launch);
  const Limiter limiter = some.time.limiter();
  return {Cause::limited_by, describe(limiter), some.percent_of_time(limiter)};
}

std::vector<Diagnostic> code_advice(const TracedConfig& best) {
  const Case winner(best);
  const Limiter limiter = winner.time.limiter();
  if (limiter == Limiter::launch) return {Cause::fuse_launches};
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
