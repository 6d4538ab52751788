#include "ubench/model/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

/// A bare number would read as an amount.
std::string block_name(Shape block, int rank) {
  return (rank == 1 ? "a block of " : "") + to_string(block, rank);
}

/// One shape, worked out.
struct Case {
  explicit Case(TracedShape shape)
      : traced(shape.traced),
        name(block_name(shape.block, traced->kernel().extent.rank)),
        demands(traced->demands(shape.block)),
        time(traced->time(demands)),
        fit(occupancy(traced->limits(), traced->kernel().resources, shape.block)) {}

  double percent_of_time(Limiter limiter) const {
    return std::min(100 * time.alone_us[limiter] / time.time_us, 100.0);
  }

  const TracedKernel* traced;
  std::string name;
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
  const bool is_alone = group.buffer.starts_with("argument") &&
                        std::ranges::none_of(trace.groups, [&](const AccessGroup& other) {
                          return other.region != group.region && words(other.kind) == words(group.kind);
                        });
  return is_alone ? noun : fmt::format("{} {} {}", noun, preposition, group.buffer);
}

/// "8", "4.5".
std::string amount(double value) {
  return fmt::format("{:g}", value < 20 ? std::round(10 * value) / 10 : std::round(value));
}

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
    if (text_.empty()) weigh_limiters();
  }

  std::string heaviest() const { return text_.empty() ? "no one cause stands out" : text_; }

 private:
  /// A cause that costs a smaller share of the gap between the shapes does not explain it.
  static constexpr double kLeastCause = 0.05;

  /// The loser needs `worse` where the winner needs `better`, of something that `limiters` take time over.
  void weigh(double worse, double better, std::initializer_list<Limiter> limiters, std::string text) {
    double slowest_us = 0;
    for (const Limiter limiter : limiters) slowest_us = std::max(slowest_us, a_->time.alone_us[limiter]);
    // A resource far from the limit hides behind the others.
    const double cost_us = (1 - better / worse) * slowest_us * std::pow(slowest_us / a_->time.time_us, 2);
    if (worse > 1.02 * better && cost_us > cost_us_) {
      cost_us_ = cost_us;
      text_ = std::move(text);
    }
  }

  void weigh_blocks() {
    const Demands& a = a_->demands;
    const Demands& b = b_->demands;
    weigh(a.blocks, b.blocks, {Limiter::dispatch},
          fmt::format("it has {} times as many blocks as {}, and dispatching them takes {:.0f}% of its time",
                      amount(a.blocks / b.blocks), b_->name, a_->percent_of_time(Limiter::dispatch)));
    weigh(b_->fit.warps_per_sm, a_->fit.warps_per_sm, {Limiter::latency},
          fmt::format("an SM, limited by {}, holds {} warps to hide latency with; {} gives it {}",
                      to_string(a_->fit.limit), a_->fit.warps_per_sm, b_->name, b_->fit.warps_per_sm));
    weigh(8 + std::log2(a.warps_per_block), 8 + std::log2(b.warps_per_block), {Limiter::latency},
          fmt::format("a block holds its slot until the slowest of its {} warps ends; {} has {}",
                      a.warps_per_block, b_->name, b.warps_per_block));
    weigh(20 + std::log2(1 + a.block_pages), 20 + std::log2(1 + b.block_pages), {Limiter::latency},
          fmt::format("each block waits for {} separate stretches of memory; {} for {}",
                      amount(a.block_pages), b_->name, amount(b.block_pages)));
    const double sms = traced_->limits().sm_count;
    const auto unevenness = [&](const Demands& some) {
      return std::ceil(some.blocks / sms) * sms / some.blocks;
    };
    weigh(unevenness(a), unevenness(b),
          {Limiter::issue, Limiter::integer, Limiter::fp64, Limiter::sfu, Limiter::l1, Limiter::latency},
          fmt::format(
              "its {:.0f} blocks fall unevenly on the {:.0f} SMs, which are {:.0f}% used; with {}, {:.0f}%",
              a.blocks, sms, 100 / unevenness(a), b_->name, 100 / unevenness(b)));
  }

  void weigh_lanes() {
    const auto threads = static_cast<double>(traced_->kernel().extent.size());
    const auto lanes = [&](const Case& some) {
      return some.demands.blocks * some.demands.warps_per_block * kWarpSize / threads;
    };
    weigh(lanes(*a_), lanes(*b_),
          {Limiter::issue, Limiter::integer, Limiter::fp64, Limiter::sfu, Limiter::latency},
          fmt::format("only {:.0f}% of its lanes have a thread inside the extent; {} has {:.0f}%",
                      100 / lanes(*a_), b_->name, 100 / lanes(*b_)));
    const Work& a = a_->demands.warp;
    const Work& b = b_->demands.warp;
    // Where the work depends on the shape, it can differ with no divergence.
    weigh(a[Effort::issue], b[Effort::issue], {Limiter::issue, Limiter::integer, Limiter::fp64, Limiter::sfu},
          fmt::format("{}a warp runs {:.0f} instructions; with {}, {:.0f}",
                      traced_->trace().blocks.empty() ? "its threads take different paths, so " : "",
                      a[Effort::issue], b_->name, b[Effort::issue]));
    weigh(a[Effort::shared_wavefronts], b[Effort::shared_wavefronts], {Limiter::l1},
          fmt::format("a warp makes {} passes over the banks of shared memory; {} makes {}",
                      amount(a[Effort::shared_wavefronts]), b_->name, amount(b[Effort::shared_wavefronts])));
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
    const AccessGroup& group = traced_->trace().groups[worst];
    const auto each = [&](const Case& some) {
      return amount(some.demands.by_group[worst].*count / some.demands.by_group[worst].requests);
    };
    const bool halves = by_half_warp(traced_->memory().coalescing);
    weigh(worse, worse - discount * growth, limiters,
          fmt::format("each {0}'s {1} {2} {3} {4}; {5} {2} {6}", halves ? "half-warp" : "warp",
                      access_name(traced_->trace(), group), halves ? "moves" : "touches", each(*a_), unit,
                      b_->name, each(*b_)));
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
          fmt::format("the blocks that run together camp on fewer of DRAM's partitions than with {}",
                      b_->name));
    weigh(a_->demands.atomic_turns, b_->demands.atomic_turns, {Limiter::atomics, Limiter::l2},
          fmt::format(
              "lanes that share an address take turns, so it makes {} times the atomic operations of {}",
              amount(a_->demands.atomic_turns / b_->demands.atomic_turns), b_->name));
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
            fmt::format("its blocks reuse less in L1, and read {} MB from L2; {} reads {} MB",
                        megabytes(from_l2(*a_)), b_->name, megabytes(from_l2(*b_))));
    const auto moved = [](const Case& some) {
      return some.demands.dram_read_bytes + some.demands.dram_write_bytes;
    };
    weigh(moved(*a_), moved(*b_), {Limiter::dram},
          fmt::format("its waves reuse less in L2, and move {} MB through DRAM; {} moves {} MB",
                      megabytes(moved(*a_)), b_->name, megabytes(moved(*b_))));
  }

  /// Where the time goes, if not why.
  void weigh_limiters() {
    for (int index = 0; index < static_cast<int>(Limiter::count); ++index) {
      const auto limiter = static_cast<Limiter>(index);
      const double worse = a_->time.alone_us[limiter];
      const double better = b_->time.alone_us[limiter];
      weigh(worse, better, {limiter},
            fmt::format("{} alone would take {} µs; with {}, {} µs", describe(limiter), amount(worse),
                        b_->name, amount(better)));
    }
  }

  const TracedKernel* traced_;
  const Case* a_;
  const Case* b_;
  double cost_us_;
  std::string text_;
};

/// The heavy accesses that waste most of each sector even at the best shape, by their cause and remedy.
std::map<std::string, std::set<std::string>> uncoalesced(const Case& best) {
  const Trace& trace = best.traced->trace();
  const Extent& extent = best.traced->kernel().extent;
  double sectors = 0;
  for (const RequestCounts& kind : best.demands.requests) sectors += kind.sectors;
  std::map<std::string, std::set<std::string>> found;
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
      if (counts.sectors > 0.8 * counts.lanes)
        found
            ["neighbouring threads' addresses are scattered. Sort or bin the work so that they lie together."]
                .insert(access);
    } else if (extent.size() > 1 && nearest > group.bytes &&
               (!rest_is_used || best.time.limiter() == Limiter::l1)) {
      found[fmt::format("neighbouring threads are at least {} bytes apart on every axis, so a request uses "
                        "{:.0f}% of each "
                        "sector. Change the data layout, or which thread takes which element.",
                        nearest, 100 * used)]
          .insert(access);
    }
  }
  return found;
}

}  // namespace

std::string why_it_loses(TracedShape shape, TracedShape best) {
  if (shape.block == best.block) return "it is the best";
  const Case loser(shape);
  const Case winner(best);
  const double slowdown = loser.time.time_us / winner.time.time_us;
  if (slowdown < 1 - kPredictedTieMargin) return "it is faster, but not among the shapes allowed";
  return slowdown <= 1 + kPredictedTieMargin ? "it ties with the best" : Causes(loser, winner).heaviest();
}

std::string what_limits(TracedShape shape) {
  const Case some(shape);
  const Limiter limiter = some.time.limiter();
  return fmt::format("It is limited by {}, which alone would take {:.0f}% of its time.", describe(limiter),
                     some.percent_of_time(limiter));
}

std::vector<std::string> what_no_shape_mends(TracedShape best) {
  const Case winner(best);
  const Limiter limiter = winner.time.limiter();
  if (limiter == Limiter::launch)
    return {"At the best shape the launch costs more than the work: fuse or batch launches."};
  std::vector<std::string> advice;
  if (limiter == Limiter::dispatch)
    advice.emplace_back("Even the best shape waits for blocks to be dispatched: give each thread more work.");
  if (limiter == Limiter::atomics)
    advice.emplace_back("Atomics on a few lines take turns at every shape: sum within a block first.");
  if (limiter != Limiter::l1 && limiter != Limiter::l2 && limiter != Limiter::dram &&
      limiter != Limiter::latency)
    return advice;
  for (const auto& [remedy, accesses] : uncoalesced(winner))
    advice.push_back(fmt::format("No shape can coalesce {}: {}",
                                 join({accesses.begin(), accesses.end()}, " or "), remedy));
  return advice;
}

}  // namespace ubench
