#include "ubench/predict/launch_time.hpp"

#include <algorithm>
#include <cmath>

namespace ubench {
namespace {

/// The power of the norm for hard limits, such as dispatch. It gives almost the maximum.
constexpr double kSharpOverlap = 24;

/// Of a launch's own time, the part that events see and the kernel's duration does not: 1.5 µs on an H200.
constexpr double kQueuedShare = 0.4;
/// A resource that takes this much of the duration is the limit, whatever else is busy.
constexpr double kSaturatedShare = 0.95;

/// Terms under this share of the largest are left out of a norm.
constexpr double kNegligibleTerm = 0.02;

/// The p-norm: the sum at a power of 1, and nearer the maximum as the power grows.
double norm(double power, std::initializer_list<double> terms) {
  power = std::max(power, 1.0);
  const double largest = std::max(terms);
  double sum = 0;
  for (const double term : terms)
    sum += term <= kNegligibleTerm * largest ? 0 : term == largest ? 1 : std::pow(term / largest, power);
  return sum == 1 ? largest : largest * std::pow(sum, 1 / power);  // Half of a fit's powers would be of 1.
}

/// From 0 to 1 as `fill` passes 1.
double overflow(double fill, double sharpness) { return 1 / (1 + std::pow(fill, -sharpness)); }

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

/// Of a table of ClusterRates.
double in_clusters(std::span<const double> factors, int blocks) {
  return factors.empty() ? 1 : factors[std::clamp<std::size_t>(blocks, 1, factors.size()) - 1];
}

class Calculation {
 public:
  Calculation(const Demands& demands, const Predictor& predictor, const DeviceLimits& limits)
      : d_(&demands),
        r_(&predictor.rates),
        mhz_(predictor.clock_mhz),
        schedulers_(predictor.architecture.schedulers),
        has_old_memory_(predictor.memory.coalescing != Coalescing::sectors),
        dispatch_ns_(r_->block_dispatch_ns *
                     in_clusters(predictor.clusters.dispatch_factors, demands.cluster_blocks)),
        cluster_barrier_cycles_(predictor.clusters.barrier_us * mhz_),
        sms_(std::max(
            std::round(limits.sm_count * in_clusters(predictor.clusters.sm_shares, demands.cluster_blocks)),
            1.0)),
        per_sm_(std::ceil(demands.blocks / sms_)),
        together_(std::min<double>(demands.resident_blocks, per_sm_)) {
    const MemorySystem& memory = predictor.memory;
    l1_loss_ = overflow(demands.working_set_bytes * together_ / (r_->l1_usable_share * demands.l1_bytes),
                        r_->l1_edge_sharpness);
    if (memory.warm_l2 && memory.l2_bytes > 0)
      l2_loss_ = overflow(demands.data_bytes / (predictor.architecture.l2_carried_share *
                                                static_cast<double>(memory.l2_bytes)),
                          predictor.architecture.l2_edge_sharpness);
    find_l2_traffic();
  }

  LaunchTime run() {
    // From here on, in cycles for one block on the busiest SM.
    // An instruction is issued while the FP32 pipe is busy with the one before.
    const double issue = std::max(on_sm(Limiter::issue, d_->work[Effort::issue] * r_->issue_cycles),
                                  on_sm(Limiter::fp32, d_->work[Effort::fp32] * r_->fp32_cycles));
    arithmetic_ = norm(r_->pipe_overlap,
                       {issue, on_sm(Limiter::integer, d_->work[Effort::integer] * r_->integer_cycles),
                        on_sm(Limiter::fp64, d_->work[Effort::fp64] * r_->fp64_cycles),
                        on_sm(Limiter::sfu, d_->work[Effort::sfu] * r_->sfu_cycles)});
    const double l1 =
        norm(r_->resource_overlap, {on_sm(Limiter::l1, l1_cycles()),
                                    on_sm(Limiter::constant, d_->constant_words * r_->constant_word_cycles)});
    const double port = on_sm(Limiter::l2, port_cycles());
    // With few waves the SMs cannot even out their loads. One SM is sure to get the heaviest block, and its
    // other blocks may or may not be heavy.
    const double heavy_share = std::lerp(r_->uneven_block_share, 1.0, 1 / together_);
    const double heavy =
        1 + ((d_->heaviest_block - 1) * heavy_share + (1 - 1 / together_) * r_->uneven_placement_share) *
                together_ / per_sm_;
    others_ = norm(r_->resource_overlap,
                   {heavy * l1, heavy * port,
                    on_sm(Limiter::dispatch, d_->blocks * d_->warps_per_block * r_->warp_launch_cycles),
                    on_device(Limiter::l2, l2_ns()), on_device(Limiter::dram, dram_ns()),
                    on_device(Limiter::atomics, atomics_ns())});
    others_ = norm(kSharpOverlap, {others_, on_device(Limiter::l2, l2_write_ns())});
    const double life = unloaded_life() + own_service(l1, port);
    result_.alone_us[Limiter::latency] = life * per_sm_ / together_ / mhz_;
    arithmetic_ *= heavy;

    const double waves = std::floor(per_sm_ / together_);
    const double left = per_sm_ - waves * together_;
    // The last blocks start as slots fall free, and so overlap the wave before them.
    double cycles =
        waves * wave_cycles(together_, life) +
        (left > 0 ? wave_cycles(left, life * std::pow(left / together_, r_->last_wave_exponent)) : 0);
    cycles += straggling(life, heavy * l1) + (d_->longest_life - 1) * life;
    cycles = std::max(cycles, slowest_end(cycles, life));
    const double dispatch = on_device(Limiter::dispatch, d_->blocks * dispatch_ns_);
    cycles += d_->light_share * per_sm_ * dispatch;
    cycles = norm(kSharpOverlap,
                  {cycles + r_->first_wave_share * together_ * dispatch, per_sm_ * dispatch + life});
    result_.dram_share = l2_loss_;
    result_.alone_us[Limiter::launch] = r_->launch_us;
    result_.time_us = r_->launch_us + d_->slowdown * cycles / mhz_;
    find_busy_times();
    return result_;
  }

 private:
  void find_busy_times() {
    using enum Limiter;
    Amounts<Limiter>& busy_us = result_.busy_us;
    for (const Limiter pipe : {issue, integer, fp32, fp64, sfu, constant})
      busy_us[pipe] = result_.alone_us[pipe] * d_->blocks / (sms_ * per_sm_);
    const double wavefronts = d_->work[Effort::shared_wavefronts] + d_->all_requests().wavefronts;
    busy_us[l1] = wavefronts * r_->l1_wavefront_cycles / sms_ / mhz_;
    busy_us[l2] = std::max(l2_ns(), result_.l2_read_sectors * r_->l2_read_sector_ns + l2_write_ns()) / 1000;
    // Before Volta, an SM's link to L2 is the narrowest part.
    if (has_old_memory_) busy_us[l2] = result_.alone_us[l2];
    busy_us[dram] = l2_loss_ * transfer_ns() / 1000;
    busy_us[dispatch] = d_->blocks * dispatch_ns_ / 1000;
  }

  /// The cycles that a block's own work adds to its life. In a loop its warps drift apart, and some work
  /// while others wait, but one warp's requests are always served in turn.
  double own_service(double l1, double port) const {
    const double in_step = std::pow(std::max(d_->warp[Effort::load_rounds], 1.0), -r_->own_block_fading);
    return in_step * r_->own_block_share * (arithmetic_ + l1 + port) +
           std::max(l1, port) * d_->fullest_warp_share;
  }

  /// The slowest warp starts with its part of the grid, and may end long after all the others.
  double slowest_end(double cycles, double life) {
    const double beyond =
        r_->slowest_warp_life_share * (d_->slowest_warp - 1) * std::max(life - fixed_life(), 0.0);
    const double end = d_->slowest_place * cycles * (1 - together_ / per_sm_) + life + beyond;
    result_.alone_us[Limiter::latency] = std::max(result_.alone_us[Limiter::latency], (life + beyond) / mhz_);
    return end;
  }

  /// The part of a block's life that its instructions do not add to.
  double fixed_life() const {
    const bool stores = d_->of(AccessKind::store).requests + d_->of(AccessKind::atomic).requests > 0;
    return r_->block_turnaround_cycles + d_->warps_per_block * r_->warp_launch_cycles +
           (stores ? r_->store_drain_cycles : 0);
  }

  /// The scheduler favours older warps, so the last blocks finish with too few warps to hide latency.
  double straggling(double life, double l1) const {
    const double scheduled = norm(r_->resource_overlap, {arithmetic_, l1});
    const double service = norm(r_->resource_overlap, {arithmetic_, others_});
    return r_->straggler_share * std::min(life, together_ * service) * (1 - 1 / together_) *
           std::pow(ratio(scheduled, service), r_->resource_overlap);
  }

  /// A warp stays with one of the SM's schedulers, and the one with most warps ends last.
  double wave_cycles(double blocks, double life) const {
    const double per_scheduler = blocks * d_->busy_warps_per_block / schedulers_;
    const double uneven = 1 + (std::ceil(per_scheduler) / per_scheduler - 1) * std::sqrt(together_ / per_sm_);
    // A wait is hidden only by other warps' work, so a lone warp's waits and work add up.
    const double overlap =
        std::lerp(std::lerp(r_->latency_overlap, r_->one_wave_overlap, together_ / per_sm_), 1.0,
                  1 / std::sqrt(std::max(blocks * d_->busy_warps_per_block, 1.0)));
    return norm(overlap, {life, blocks * norm(r_->resource_overlap, {uneven * arithmetic_, others_})});
  }

  double note(Limiter limiter, double block_cycles) {
    result_.alone_us[limiter] = std::max(result_.alone_us[limiter], block_cycles * per_sm_ / mhz_);
    return block_cycles;
  }

  double on_sm(Limiter limiter, double total_cycles) { return note(limiter, total_cycles / d_->blocks); }
  double on_device(Limiter limiter, double total_ns) {
    return note(limiter, total_ns * mhz_ / 1000 / per_sm_);
  }

  void find_l2_traffic() {
    const RequestCounts& loads = d_->of(AccessKind::load);
    const RequestCounts& uncached = d_->of(AccessKind::uncached_load);
    const RequestCounts& stores = d_->of(AccessKind::store);
    const double reread = l1_loss_ * d_->l2_reread_sectors;
    result_.l2_read_sectors = d_->l2_read_sectors + reread + uncached.sectors;
    reads_ = d_->l2_read_requests + reread * ratio(loads.lines, loads.sectors) + uncached.lines;
    const double unmerged = overflow(ratio(stores.lines, stores.requests) / r_->store_merge_lines, 2);
    write_sectors_ = std::lerp(d_->l2_write_sectors, stores.sectors, unmerged);
    writes_ = write_sectors_ * ratio(stores.lines, stores.sectors);
    partial_sectors_ =
        std::max(d_->unfilled_store_bytes / kSectorBytes - (stores.sectors - write_sectors_), 0.0);
    result_.l2_write_sectors = write_sectors_ + d_->local_store_sectors;
    writes_ += r_->local_store_share * d_->work[Effort::local_store_lines];
    write_sectors_ += r_->local_store_share * d_->local_store_sectors;
  }

  double l1_cycles() const {
    const RequestCounts all = d_->all_requests();
    // Warps that wait for one miss hold up the queue together, and a block's slot is refilled only when its
    // last warp ends.
    const double stalls =
        r_->l1_shared_miss_share * (d_->sharing_warps - 1) +
        r_->l1_large_block_share * std::log(d_->busy_warps_per_block) * (1 - together_ / per_sm_);
    const double data = all.wavefronts * r_->l1_wavefront_cycles * (1 + stalls);
    return d_->work[Effort::shared_wavefronts] * r_->l1_wavefront_cycles +
           norm(r_->pipe_overlap, {data, all.lines * r_->l1_tag_cycles});
  }

  double port_cycles() const {
    const double out = reads_ * r_->port_read_cycles + writes_ * r_->port_write_cycles +
                       (write_sectors_ + d_->atomic_turns) * r_->port_write_sector_cycles;
    return std::max(out, result_.l2_read_sectors * r_->port_read_sector_cycles);
  }

  double l2_ns() const {
    return reads_ * r_->l2_read_ns + result_.l2_read_sectors * r_->l2_read_sector_ns +
           writes_ * r_->l2_write_ns + write_sectors_ * r_->l2_write_sector_ns +
           partial_sectors_ * r_->l2_partial_sector_ns + d_->partial_local_sectors * r_->l2_partial_local_ns +
           d_->atomic_turns * r_->l2_atomic_sector_ns;
  }

  double atomics_ns() const {
    return r_->l2_same_slice_atomic_ns *
           std::max(d_->hottest_slice_turns, d_->hottest_float_turns * r_->float_atomic_turns);
  }

  double l2_write_ns() const { return result_.l2_write_sectors * r_->l2_write_limit_ns; }

  double transfer_ns() const {
    const double reading = d_->dram_read_bytes / r_->dram_read_gb_s;
    const double writing = d_->dram_write_bytes / r_->dram_write_gb_s;
    return reading + writing + r_->dram_turnaround_share * std::min(reading, writing);
  }

  double dram_ns() const {
    return l2_loss_ * d_->dram_crowding *
           norm(kSharpOverlap, {transfer_ns(), d_->dram_pages * r_->dram_page_ns});
  }

  /// The cycles for which a block would hold its slot on an idle device. It waits for its slowest load.
  double unloaded_life() const {
    const RequestCounts& loads = d_->of(AccessKind::load);
    const double rounds = d_->warp[Effort::load_rounds];
    const double far = std::max(d_->far_rounds, l1_loss_ * rounds);
    const double dram = d_->far_rounds * d_->dram_round_share * l2_loss_;
    const double slowest_line =
        r_->slowest_line_share * std::log(std::max(ratio(loads.lines, loads.requests), 1.0));
    const double slowest_warp = r_->slowest_warp_share * std::log(d_->busy_warps_per_block) +
                                r_->slowest_page_share * std::log(std::max(d_->block_pages, 1.0)) * l2_loss_;
    // Over many rounds the warps' latencies average out, but each round still waits for its slowest line.
    const double waits = (far * r_->l2_latency_cycles + dram * r_->dram_extra_latency_cycles) *
                         (1 + slowest_line + slowest_warp / std::sqrt(std::max(far, 1.0)));
    // A warp's own work between a load and its use shortens the wait.
    const double covered = ratio(d_->warp[Effort::covered], rounds) * r_->dependent_issue_cycles;
    const double hidden = far * std::min(covered, r_->l1_latency_cycles + r_->l2_latency_cycles) +
                          (rounds - far) * std::min(covered, r_->l1_latency_cycles);
    return fixed_life() + rounds * r_->l1_latency_cycles + waits - hidden +
           d_->warp[Effort::chain] * r_->dependent_issue_cycles +
           d_->warp[Effort::barriers] * r_->barrier_cycles +
           d_->warp[Effort::cluster_barriers] * cluster_barrier_cycles_;
  }

  const Demands* d_;
  const Rates* r_;
  double mhz_;
  double schedulers_;
  bool has_old_memory_;
  double dispatch_ns_;
  double cluster_barrier_cycles_;
  double sms_;
  double per_sm_;       ///< The blocks that the busiest SM runs.
  double together_;     ///< How many of them are resident at a time.
  double l1_loss_ = 0;  ///< The share of a trip's lines that L1 evicts before the next trip.
  double l2_loss_ = 1;  ///< The share of the data that L2 does not keep from the launch before.
  double reads_ = 0;
  double writes_ = 0;
  double write_sectors_ = 0;
  double partial_sectors_ = 0;
  double arithmetic_ = 0;
  double others_ = 0;
  LaunchTime result_;
};

constexpr std::array<std::array<std::string_view, 2>, static_cast<std::size_t>(Limiter::count)> kLimiterNames{
    {
        {"launch", "the launch itself"},
        {"dispatch", "block dispatch"},
        {"issue", "instruction issue"},
        {"integer", "the integer pipe"},
        {"fp64", "the FP64 pipe"},
        {"sfu", "the special function unit"},
        {"l1", "L1 and shared-memory throughput"},
        {"l2", "L2 throughput"},
        {"atomics", "atomics or stores on the same addresses"},
        {"dram", "DRAM bandwidth"},
        {"latency", "latency"},
        {"fp32", "the FP32 pipe"},
        {"constant", "lanes that read different words of constant memory"},
    }};

}  // namespace

std::string_view to_string(Limiter limiter) { return kLimiterNames.at(static_cast<std::size_t>(limiter))[0]; }
std::string_view describe(Limiter limiter) { return kLimiterNames.at(static_cast<std::size_t>(limiter))[1]; }

Limiter LaunchTime::limiter() const {
  const auto largest = [](const Amounts<Limiter>& times) {
    return static_cast<Limiter>(std::ranges::max_element(times.values) - times.values.begin());
  };
  const double duration_us = time_us - kQueuedShare * alone_us[Limiter::launch];
  const Limiter slowest = largest(alone_us);
  if (slowest == Limiter::launch ||
      (slowest != Limiter::latency && alone_us[slowest] >= kSaturatedShare * duration_us))
    return slowest;
  if (const Limiter busiest = largest(busy_us); busy_us[busiest] >= kBusyShare * duration_us) return busiest;
  return slowest != Limiter::atomics && 2 * alone_us[Limiter::latency] >= alone_us[slowest] ? Limiter::latency
                                                                                            : slowest;
}

LaunchTime launch_time(const Demands& demands, const Predictor& predictor, const DeviceLimits& limits) {
  if (!demands.rework.empty())
    return launch_time(reworked(demands, predictor.variant_rates), predictor, limits);
  return Calculation(demands, predictor, limits).run();
}

}  // namespace ubench
