#pragma once

#include <span>
#include <string_view>

namespace ubench {

/// What each demand costs. Cycles are one SM's; nanoseconds are the whole device's. The values here are where
/// a fit starts from, and what it stays near if the probes say nothing of a rate. A rate that a ceiling
/// measures by itself is taken from there, and not fitted.
struct Rates {
  double launch_us = 4;  ///< Of an empty launch, as events time it.
  double block_dispatch_ns = 0.6;
  double first_wave_share = 0.7;  ///< Of the time to dispatch the first wave, the part that nothing hides.
  double warp_launch_cycles = 3;  ///< To set up one warp of a new block.
  double block_turnaround_cycles = 200;  ///< From one block's end to the start of the next in its slot.

  double issue_cycles = 0.25;  ///< For each warp instruction, here and below.
  double integer_cycles = 0.5;
  double fp64_cycles = 0.5;
  double sfu_cycles = 2;

  double l1_wavefront_cycles = 1;
  double l1_tag_cycles = 0.35;  ///< For each line of a request.

  double l1_usable_share = 1;  ///< Working sets this large lose half their lines between trips.
  double l1_edge_sharpness = 4;
  double store_merge_lines = 8;  ///< Stores over this many lines are merged in L1 half the time.

  double local_store_share = 1;       ///< What a store to local memory costs L2, over a global one.
  double l2_partial_local_ns = 0.02;  ///< For each sector of them that a partial warp fills only in part.

  double port_read_cycles = 1.5;  ///< The SM's link to L2: for each request,
  double port_write_cycles = 2.5;
  double port_read_sector_cycles = 0.5;  ///< and for each sector.
  double port_write_sector_cycles = 0.5;

  double l2_read_ns = 0.004;  ///< For each request.
  double l2_write_ns = 0.005;
  double l2_read_sector_ns = 0.002;
  double l2_write_sector_ns = 0.002;
  double l2_partial_sector_ns = 0.008;  ///< For each sector's worth of bytes that stores leave out.
  double l2_atomic_sector_ns = 0.01;
  double l2_same_slice_atomic_ns = 0.8;

  double dram_read_gb_s = 3000;
  double dram_write_gb_s = 3000;
  double dram_turnaround_share = 0.2;  ///< Lost in switching between reads and writes, of the lesser.
  double dram_page_ns = 0.03;

  double dependent_issue_cycles = 4;
  double barrier_cycles = 40;
  double l1_latency_cycles = 30;
  double l2_latency_cycles = 260;
  double dram_extra_latency_cycles = 400;
  double store_drain_cycles = 250;   ///< A block keeps its slot until its stores have left.
  double slowest_warp_share = 0.15;  ///< How latency grows with the logarithm of a block's warps,
  double slowest_line_share = 0.1;   ///< of a request's lines,
  double slowest_page_share = 0.05;  ///< and of the DRAM pages that a block reads.

  double own_block_share = 0.15;        ///< Of a block's own use of the SM, the part that lengthens its life.
  double own_block_fading = 0.3;        ///< The power of its rounds of loads by which that part shrinks.
  double uneven_block_share = 0.6;      ///< How far the busiest SM gets full blocks rather than the edges'.
  double uneven_placement_share = 0.1;  ///< Of a wave, lost because its blocks do not end together.
  double straggler_share = 0.1;         ///< Of a block's life, how long an SM's last blocks run alone.
  double resource_overlap = 4;  ///< The p of the p-norm that combines the resources: 1 adds, more overlaps.
  double pipe_overlap = 3;      ///< The same, between the pipes of one unit.
  double latency_overlap = 4;   ///< The same, between the resources and the wait for latency.
  double one_wave_overlap = 3;  ///< That again, where all blocks start together and so wait together.
  double last_wave_exponent = 0.4;  ///< How the life that a partial last wave adds grows with its size.

  double l1_shared_miss_share = 0.005;  ///< L1 throughput lost for each further warp that waits for a sector,
  double l1_large_block_share = 0.01;   ///< and for each factor of e in a block's warps, as blocks turn over.

  double fp32_cycles = 0.25;  ///< For each warp instruction.

  double l2_write_limit_ns = 1e-9;  ///< For each sector, at the most that L2 can take. Nothing overlaps it.

  double constant_word_cycles = 2;  ///< For each distinct word that a warp reads from constant memory.
  double float_atomic_turns = 2.2;  ///< A floating-point atomic on one sector, over a turn in its slice.
  double slowest_warp_life_share =
      1;  ///< Of the slowest warp's further instructions, what lengthens its life.
};

struct RateField {
  std::string_view name;
  double Rates::*member;
};

/// Every rate, with its name in a model file.
std::span<const RateField> rate_fields();

/// What a variant's code costs and saves. These are fitted after the `Rates`, to variants alone. The values
/// here are near the H100's, and serve a model whose profile has no variants.
struct VariantRates {
  double remap_instructions = 9;     ///< For each warp of a launched block, to find its part of the grid,
  double trip_instructions = 2.6;    ///< and for each of the kernel's blocks that it runs.
  double hoisted_share = 0.05;       ///< Of the instructions that no trip changes, those that leave the loop.
  double shared_share = 1;           ///< The same, where the trips are interleaved.
  double trip_round_share = 1.3;     ///< Of a block's waits for loads, what each further trip adds,
  double copy_round_share = 0.1;     ///< and each further interleaved one.
  double copy_chain_share = 0.24;    ///< Of the longest chain of dependences, what that one adds.
  double copy_instructions = 0.7;    ///< For each copy, to check that all take the same way.
  double loads_per_register = 0.45;  ///< That a thread can have in flight.
  double rolled_tail_share = 0.7;    ///< Of a rolled block's longer life, the part that nothing hides.
  double copy_loss_share = 0.007;    ///< Throughput lost for each copy.
  double spill_accesses = 1.1;       ///< For each word that is spilled.
  double scatter_share = 0.016;      ///< DRAM throughput lost per factor of e in adjacent coarsening.
};

struct VariantRateField {
  std::string_view name;
  double VariantRates::*member;
};

std::span<const VariantRateField> variant_rate_fields();

/// Every model file has this many of the first.
inline constexpr std::size_t kRequiredRates = 50;
/// One that lacks a later rate up to this was fitted without its effect. No older probe met the rest, so
/// their defaults serve.
inline constexpr std::size_t kRatesOffIfAbsent = 54;

}  // namespace ubench
