// The sentence for each code, which also shows what data it takes.

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "ubench/messages/cause.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/messages/trace_note.hpp"

namespace ubench {
namespace {

constexpr auto kSentences = std::to_array<std::pair<Code, std::string_view>>({
    {Code::other, "{}"},
    {Code::block_side_under_one, "block {} is under 1"},
    {Code::block_side_over_limit, "block {} is over the device's limit of {}"},
    {Code::too_many_threads, "the block's thread count is over the device's limit of {}"},
    {Code::grid_side_over_limit, "grid {} is over the device's limit of {}"},
    {Code::block_has_more_axes, "the block has more axes than the extent {}"},
    {Code::block_is_required, "the kernel requires the block {}"},
    {Code::over_launch_bounds, "the kernel's __launch_bounds__ allow {} threads"},
    {Code::too_many_registers, "too many registers: at {} a thread the block does not fit an SM"},
    {Code::too_much_shared_memory, "the block's shared memory in bytes is over the device's limit of {}"},
    {Code::block_does_not_fit, "the block needs more {} than an SM has"},

    {NoLaunch::cluster_does_not_divide, "its grid is no multiple of its cluster, {}"},
    {NoLaunch::cluster_is_missing, "its code leaves the cluster to the launch; give --cluster"},
    {NoLaunch::device_lacks_clusters, "clusters need compute capability 9.0"},
    {NoLaunch::rule_fails, "the launch rule gives no launch for it: {}"},
    {NoLaunch::macro_axes_differ, "one block macro stands for axes that differ"},
    {NoLaunch::does_not_compile, "it does not compile: {:.200}"},
    {NoLaunch::not_compiled, "the kernel was not compiled for it"},
    {NoLaunch::launch_failed, "{}"},

    {Wrong::partial_warp, "a warp lacks lanes that a shuffle or another warp-wide instruction needs"},
    {Wrong::warp_names_several_tiles, "a warp's lanes name different tiles in one wmma instruction"},
    {Wrong::traps, "it traps, or fails an assert"},
    {Wrong::barrier_count, "a barrier never gets the threads that it waits for"},
    {Wrong::divergent_barrier, "its threads wait at different barriers"},
    {Wrong::reads_outside, "out of bounds: it reads outside {}"},
    {Wrong::misaligned, "it accesses {} at a misaligned address"},
    {Wrong::reads_unwritten, "it reads a part of {} that no thread has written"},
    {Wrong::races, "its threads race on {}"},
    {Wrong::repeats_stores, "several of its threads store to one element of {}"},
    {Wrong::skips_stores, "it skips stores to {} that the reference makes"},
    {Wrong::skips_loads, "it skips work: it does not read all that the reference decides on"},
    {Wrong::stores_elsewhere, "it stores to parts of {} that the reference does not"},
    {Wrong::stores_other_values, "it stores other values to {}, or makes them of other inputs"},
    {Wrong::wrote_outside, "out of bounds: it writes outside {}"},
    {Wrong::left_unwritten, "wrong output: it leaves part of {} unwritten"},
    {Wrong::wrong_output, "wrong output: {} differs from the reference block's"},
    {Wrong::crashed, "{}"},

    {Unproved::computed_otherwise, "it computes {} in another way, which is not shown to be the same"},
    {Unproved::follows_launch,
     "what a thread does at line {} of the PTX depends on the launch, and not on its global index alone"},
    {Unproved::extra_threads_work, "it has more threads along {}, and no guard shows that they are idle"},
    {Unproved::missing_threads_work,
     "it has fewer threads along {}, and no guard shows that the missing ones are idle"},
    {Unproved::follows_thread_count,
     "it has another count of threads along {}, and what a thread does depends on that count"},
    {Unproved::may_read_outside,
     "it loads what the reference does not, which is not shown to lie inside a buffer"},
    {Unproved::needs_same_warps,
     "it puts other threads together in a warp, and the kernel has warp-wide instructions"},
    {Unproved::splits_warps,
     "it puts other threads together in a warp, and two threads may touch one word of {} with a store"},
    {Unproved::items_may_conflict,
     "it gives items to other threads, and two items may touch one word of {} with a store"},
    {Unproved::items_not_covered, "its loops are not shown to visit each item exactly once"},
    {Unproved::order_may_matter,
     "it runs threads in another order, and it was not shown that no two of them touch one word with a "
     "store"},
    {Unproved::cooperation_not_proved,
     "what threads exchange at line {} of the PTX is not shown to give the same result"},
    {Unproved::may_read_unset, "the result may depend on a variable or on shared memory that was never set"},
    {Unproved::may_wait, "threads may wait for one another through global memory"},
    {Unproved::only_sampled, "the blocks that were run agree, which proves nothing: {}"},
    {Unproved::no_proof_tried, "no proof was tried; name it with --block to have that done"},
    {Unproved::parts_not_compared,
     "it stores only each block's part, which differs from the reference's anyway"},
    {Unproved::divergent_warp, "lanes may reach a warp-wide instruction at different times"},
    {Unproved::depends_on_order,
     "the kernel uses what an atomic returns, which depends on the order of the threads"},
    {Unproved::not_followed, "the proof does not follow {:.70}"},
    {Unproved::reference_fails, "the reference fails in the trace"},
    {Unproved::too_long_to_check, "comparing it with the reference would take too long"},
    {Unproved::not_checked, "it was not compared with the reference; name it with --block to have that done"},

    {NotRun::like_a_crash, "not run: shapes like it crashed or hung"},
    {NotRun::out_of_restarts, "not run: the restarts ran out; see --max-restarts"},
    {NotRun::not_reached, "not reached before the sweep was stopped"},
    {NotRun::not_searched, "not among the shapes that were searched"},

    {TraceNote::depends_on_file, "addresses or branches depend on {}, which holds the data from {}"},
    {TraceNote::depends_on_constant, "addresses or branches depend on {}, which holds {} throughout"},
    {TraceNote::depends_on_ramp,
     "addresses or branches depend on {}, which holds a ramp from {} in steps of {}"},
    {TraceNote::depends_on_random,
     "addresses or branches depend on {}, which holds random values from {} to {}"},
    {TraceNote::interpolated,
     "part of the work depends on the block's shape, and is interpolated between powers of two"},
    {TraceNote::stands_in,
     "each size of block needs a trace of its own, so an odd one is given the time of the next round one, "
     "unless --block names it"},
    {TraceNote::no_disassembly,
     "this estimate is coarser, since instructions and spills are guessed from the PTX. Put the toolkit's "
     "nvdisasm on PATH to have the machine code read"},
    {TraceNote::rereads_stores,
     "an address or a branch depends on {} after the kernel has stored to it, and the trace reads what it "
     "held before"},
    {TraceNote::first_thread_dominates,
     "the first thread does far more than the others, so the time is underestimated"},
    {TraceNote::groups_merged,
     "the kernel has more patterns of access than the trace keeps, so some count as others, and its traffic "
     "to DRAM is less sure"},
    {TraceNote::trace_cut_short,
     "the kernel is too long or too tangled to trace to its end, so its time is underestimated"},
    {TraceNote::counter_in_memory,
     "a loop keeps its counter in memory, so what follows it may be traced wrongly"},
    {TraceNote::loop_runs_to_limit, "a loop that may end on its data is taken to run to its limit"},
    {TraceNote::loop_left, "a loop had not ended when the trace left it, so the time is underestimated"},
    {TraceNote::stray_address, "an address lies outside every argument"},
    {TraceNote::depends_on_shared,
     "an address or a branch depends on shared memory, where a thread is taken to read what it wrote"},
    {TraceNote::depends_on_local,
     "an address or a branch depends on local memory, which is too large to be followed"},
    {TraceNote::depends_on_call_parameter,
     "an address or a branch depends on a part of a call's parameter that is not followed"},
    {TraceNote::depends_on_instruction,
     "an address or a branch depends on {:.40}, whose result is not followed"},
    {TraceNote::depends_on_atomic,
     "an address or a branch depends on the result of an atomic, which is taken to be the thread's rank"},
    {TraceNote::depends_on_register, "an address or a branch depends on {:.20}, which is taken to be 0"},
    {TraceNote::swap_succeeds, "a compare-and-swap is taken to succeed at once"},
    {TraceNote::call_not_followed, "the call of {:.60} is not followed"},
    {TraceNote::cost_not_modelled, "the cost of {} instructions is not modelled"},

    {JobNote::reference_assumed,
     "The block {} was taken to be right, as the code alone does not show which are. Give the one that you "
     "ship with --reference."},
    {JobNote::reference_overruns,
     "at the block {}, {}, by {} bytes or more; check that size against the extent and the other arguments"},
    {JobNote::reference_has_fault, "at the block {}, {}"},
    {JobNote::extent_lacks_axis,
     "the kernel indexes along {0}, but the extent {1} has no {0}, so only its first row or plane is "
     "launched"},
    {JobNote::only_one_is_right, "Only the block {} is right. At {}, for one, {}."},
    {JobNote::only_one_is_shown_right, "Only the block {} is known to be right. At {}, for one, {}."},
    {JobNote::keep_reference, "Keep it: as the kernel is written, no launch is clearly faster than yours."},
    {JobNote::variables_unset,
     "no host code runs, so these __constant__ or __device__ variables hold their static initial values: {}. "
     "Set them with --symbol"},
    {JobNote::no_dynamic_shared,
     "the kernel has extern __shared__ memory but is given none; pass --shared-bytes or "
     "--shared-bytes-per-thread"},
    {JobNote::macros_change_nothing,
     "the block macros {} change nothing in the kernel; check their spelling"},
    {JobNote::block_cannot_launch, "--block {} cannot be launched: {}"},
    {JobNote::block_is_wrong, "--block {} gives wrong results: {}"},
    {JobNote::buffers_too_large, "the buffers take {:.1f} GB, and the device has {:.1f}"},
    {JobNote::buffer_too_long, "argument {} has more elements than an int can index"},
    {JobNote::registers_of_other_device,
     "nvcc cannot compile for this device, so registers are counted for sm_{}; --registers overrides the "
     "count"},
    {JobNote::registers_assumed,
     "{} registers a thread are assumed; give --registers, or let nvcc count them ({})"},
    {JobNote::probe_scaled_up,
     "the probe's 32-bit indices cannot cover this extent, so times are scaled up from {}; your kernel needs "
     "64-bit indices"},
    {JobNote::opt_in_to_shared,
     "before the launch, set cudaFuncAttributeMaxDynamicSharedMemorySize to {} with cudaFuncSetAttribute"},
    {JobNote::at_l2_edge,
     "its data is about as large as L2, so what ran before it can change its time {:.1f}-fold"},
    {JobNote::unlike_probes,
     "few of the probes that the model was fitted to make demands like this kernel's"},
    {JobNote::few_probes, "the model was fitted to only {} probes"},
    {JobNote::variants_not_fitted,
     "the model's profile holds no variants, so what their code costs is taken from the H100's"},
    {JobNote::no_faster_variant, "no variant is predicted to be clearly faster"},
    {JobNote::variants_barred, "no variant is offered, and blocks cannot be coarsened, as {}"},
    {JobNote::model_is_estimated, "the model's rates are estimates, as ubench has not run on this device"},
    {JobNote::counters_missing, "counters are missing: {}"},
    {JobNote::nothing_written,
     "the kernel changed none of its buffers, so there was no result to judge it by; check its arguments"},
    {JobNote::output_is_nan,
     "all that the reference writes to {} is NaN, which verifies nothing; give inputs that make real "
     "results"},
    {JobNote::output_is_constant,
     "the reference writes one value throughout {}, which verifies little; give inputs that vary"},
    {JobNote::unproven_left_out,
     "{} shapes were left out, as they are not proved, and this output cannot test them"},
    {JobNote::verdict_refuted,
     "{} shapes failed on the GPU though they were proved, so do not rely on `recommend` for this kernel. If "
     "rounding is the cause, raise --tolerance"},
    {JobNote::shapes_disagree,
     "shapes give different results, and {} was taken to be right; name the block that you trust with "
     "--reference"},
    {JobNote::may_have_race,
     "the kernel crashed or hung at shapes that it had passed at; it may have a race"},
    {JobNote::not_all_timed, "{} shapes were not timed, and one of them may be faster"},
    {JobNote::no_energy,
     "no energy was measured: NVML does not count this card's, or a launch failed when repeated"},
    {JobNote::no_time_for_variants,
     "the budget was spent before variants were tried; --budget gives more time"},
    {JobNote::counted_limiter, "By the counters it is limited by {}, at {:.0f}% of its ceiling."},
    {JobNote::no_counted_limiter,
     "By the counters the busiest unit is {}, at only {:.0f}%, so the limit is latency or atomics."},
    {JobNote::timed_in_runs,
     "the kernel is so short that the timer's floor matters, so each sample is the mean of {} launches "
     "queued in advance, with the gaps between them"},
    {JobNote::timed_with_floor,
     "the kernel is so short that the timer's floor matters, and its data is reset between launches, so each "
     "time includes that floor of about 2 µs"},
    {JobNote::block_is_unproved, "--block {} is not shown to be right: {}"},
    {JobNote::anchor_not_logged,
     "the times are not anchored, as no launches.json beside the capture gives its time"},
    {JobNote::anchor_is_split,
     "the times are not anchored, as the program's time for it is only a share of a graph's"},
    {JobNote::anchor_is_unfinished,
     "the times are not anchored, as the program may have ended before all its launches were timed"},
    {JobNote::anchor_is_short,
     "the times are not anchored, as the launch took {:.1f} µs in the program, and events overstate so short "
     "a time"},
    {JobNote::anchor_is_cold,
     "the times are not anchored, as the program ran this launch for only {:.0f} µs in all, and much of that "
     "may be the "
     "cost of a first launch"},
    {JobNote::anchor_varies,
     "the times are not anchored, as the program's launches of this grid differ in arguments that can change "
     "their work"},
    {JobNote::anchor_is_other_launch,
     "the times are not anchored, as the program's own launch is not among those predicted"},
    {JobNote::anchor_is_far,
     "your launch took {:.2f} times what the model alone predicts, so the model may not see what limits it"},

    {Cause::is_best, "it is the best"},
    {Cause::faster_but_excluded, "it is faster, but not among the shapes allowed"},
    {Cause::ties_with_best, "it ties with the best"},
    {Cause::no_one_cause, "no one cause stands out"},
    {Cause::more_blocks, "it has {:g} times as many blocks to dispatch as with {}"},
    {Cause::fewer_warps, "an SM, limited by {}, holds {} warps to hide latency with; {} gives it {}"},
    {Cause::slowest_warp, "a block holds its slot until the slowest of its {:g} warps ends; {} has {:g}"},
    {Cause::more_pages, "a block loads from {:g} pages of DRAM at a time; {} from {:g}"},
    {Cause::uneven_blocks,
     "its count of blocks, {3:.0f}, falls unevenly on the {4} SMs, which are {0:g}% used; with {1}, {2:g}%"},
    {Cause::partial_warps, "its blocks fill only {:g}% of their warps' lanes; {} fills {:g}%"},
    {Cause::idle_threads, "only {:g}% of its threads lie inside the extent; with {}, {:g}%"},
    {Cause::divergence,
     "its threads take different paths, so a warp runs {:.0f} instructions; with {}, {:.0f}"},
    {Cause::more_instructions, "its warps run {:g} times as many instructions in all as with {}"},
    {Cause::more_bank_passes,
     "shared memory, local memory and shuffles take {:g} times as many passes over L1's banks as with {}"},
    {Cause::warp_touches_more, "each warp's {} touches {:g} {}; {} touches {:g}"},
    {Cause::half_warp_moves_more, "each half-warp's {} moves {:g} {}; {} moves {:g}"},
    {Cause::partition_camping,
     "the blocks that run together camp on fewer of DRAM's partitions than with {}"},
    {Cause::more_atomics, "its atomics take {:g} times as many turns in L2 as with {}"},
    {Cause::less_l1_reuse, "its blocks reuse less in L1, and read {:g} MB from L2; {} reads {:g} MB"},
    {Cause::less_l2_reuse, "its waves reuse less in L2, and move {:g} MB through DRAM; {} moves {:g} MB"},
    {Cause::limiter_takes_longer, "{2} alone would take {0:g} times as long as with {1}"},
    {Cause::limited_by, "It is limited by {}, which alone would take {:.0f}% of its time."},
    {Cause::limited_in_model,
     "By the model, it is limited by {}, which alone would take {:.0f}% of the model's own time for it."},
    {Cause::baseline_ties, "The usual {} is as good."},
    {Cause::baseline_slower, "The usual {} takes {:.0f}% longer: {}."},
    {Cause::baseline_far_slower, "The usual {} takes {:.1f} times as long: {}."},
    {Cause::measured_slower, "The block {} takes {:.0f}% longer."},
    {Cause::occupancy_falls, "occupancy falls from {:.0f}% to {:.0f}%"},
    {Cause::last_wave_emptier, "its waves fill {:.0f}% of the block slots of {} SMs"},
    {Cause::less_l2, "it moves {}× the DRAM bytes of the best shape there, with less L2"},
    {Cause::faster_dram, "DRAM holds it back on {2}, but with {0} against {1} GB/s other limits show"},
    {Cause::predicted_cause, "the predictor's cause is needed"},
    {Cause::fuse_launches, "At the best shape the launch costs more than the work: fuse or batch launches."},
    {Cause::more_work_per_thread,
     "Even the best shape waits for blocks to be dispatched: give each thread more work."},
    {Cause::sum_in_block,
     "Atomics or stores on a few lines take turns at every shape: sum within a block first."},
    {Cause::strided_layout,
     "No shape can coalesce {2}: neighbouring threads are at least {0} bytes apart on every axis, so a "
     "request uses {1:.0f}% of each sector even at the best. Change the data layout, or which thread takes "
     "which element."},
    {Cause::scattered_addresses,
     "No shape can coalesce {}: neighbouring threads' addresses are scattered. Sort or bin the work so that "
     "they lie together."},
    {Cause::larger_grid,
     "The grid fills {0:.0f}% of the warp slots that this kernel can use, and its threads loop by the grid. "
     "Launch up to {1} blocks for each SM: a grid of {3} on these {2} SMs. {4} The model predicts a gain of "
     "{5:.1f}x; that launch is not measured, and not proved to give the same results."},
    {Cause::grow_buffers, "What is indexed by blockIdx must grow with the grid, and be read in full: {}."},
    {Cause::grow_any_buffer, "Any buffer that is indexed by blockIdx must grow with the grid."},
    {Cause::too_few_threads,
     "The problem has too few threads for this GPU: the best launch has {}, and the GPU can hold {} in "
     "blocks of that size. "
     "Split the work among more threads, or run several such problems at once."},
    {Cause::keep_but_see_advice,
     "As the program is written, no launch is shown to be clearly faster than yours, but see the advice "
     "below."},
    {Cause::by_the_model, "By the model, {}."},
    {Cause::yours_is_slower, "Your block {} takes {:.0f}% longer."},

    {NoVariant::device_too_old, "variants need compute capability 7.0"},
    {NoVariant::uses_clusters, "the kernel runs in clusters"},
    {NoVariant::blocks_cooperate, "the kernel uses {}, so it may depend on which blocks run together"},
    {NoVariant::blocks_may_wait, "a loop waits for {}, so a block may be waiting for another"},
    {NoVariant::cannot_rewrite, "the kernel uses {}, which is not rewritten"},
    {NoVariant::named_barriers, "the kernel has named barriers, or a voting barrier that some threads skip"},
    {NoVariant::warp_needs_exits, "a warp-wide instruction may count on lanes having exited"},
    {NoVariant::reads_unset_value,
     "the kernel may read {} that it has not set, and other code could find another value there"},
    {NoVariant::fusion_not_known,
     "it could not be told which products ptxas fuses with sums, and other code could round otherwise"},
    {NoVariant::edit_may_round_otherwise,
     "nvcc could fuse other products with sums in the edited kernel, which changes last bits"},
    {NoVariant::edit_is_unrolled, "nvcc does not interleave the trips of a loop in the source"},
    {NoVariant::edit_needs_source, "the kernel's source was not given"},
    {NoVariant::edit_misses_helpers, "code outside the kernel's body uses {}"},
    {NoVariant::edit_misses_barriers,
     "threads may end before a barrier, by an `exit`, or with copies in flight"},
    {NoVariant::edit_copies_reference, "a parameter is a reference, which the edit would copy"},
    {NoVariant::edit_not_checked, "the file does not compile unoptimised, which is how an edit is checked"},
    {NoVariant::code_has_no_ptx,
     "the program has no PTX of this code, so only a limit on resident blocks is tried"},
    {NoVariant::edit_has_hints, "its cache hints belong on single loads and stores"},
    {NoVariant::edit_needs_launcher, "it changes how one launch follows another"},

    {Obstacle::code_not_seen, "the driver did not show its code"},
    {Obstacle::launch_is_cooperative, "it is launched cooperatively"},
    {Obstacle::launch_has_attribute, "it is launched with {}"},
    {Obstacle::uses_textures, "it uses {}, which ubench cannot replay"},
    {Obstacle::texture_has_pointer, "it reaches one allocation through both a texture and a pointer"},
    {Obstacle::reaches_host_memory, "it reaches host memory, which a replay would not time alike"},
    {Obstacle::too_much_memory, "it can reach {} MiB, which is over --max-bytes, {} MiB"},
    {Obstacle::large_without_ptx, "it has no PTX and can reach {} MiB; --kernel captures it even so"},
    {Obstacle::too_many_pointers, "its memory is linked by over {} {}"},
    {Obstacle::out_of_room, "kernels that took more time used up --max-bytes"},
    {Obstacle::stream_stays_busy, "the work before it on its stream did not end"},
    {Obstacle::graph_not_seen, "the kernels of these graphs could not be read"},
    {Obstacle::filtered_out, "--kernel, --launch or --max-bytes left it out"},
    {Obstacle::share_is_small, "it takes under 0.5% of the GPU's time"},
    {Obstacle::share_was_small, "its share was not yet known to matter when it ran; name it with --kernel"},
    {Obstacle::capture_is_partial, "it reaches memory that its capture lacks"},
    {Obstacle::other_device, "it ran on {}, and this GPU is {}"},
    {Obstacle::result_varies,
     "your own launch does not repeat its result, so no other's output can be compared with it"},
    {Obstacle::replay_failed, "its replay failed: {}"},
    {Obstacle::none_is_faster, "no launch is clearly faster than yours ({} timed)"},
    {Obstacle::fails_on_other_launch, "{} is faster, but at launch {} of the kernel, {}"},
    {Obstacle::gain_does_not_hold, "{} is faster at one captured launch, but not over all of them"},
    {Obstacle::out_of_time, "--budget was spent on the kernels above"},
    {Obstacle::arguments_vary, "the sizes that a proof assumes change from launch to launch"},
    {Obstacle::uses_variables,
     "it uses {}, and the PTX of its whole module is not known, so it is not rewritten"},
    {Obstacle::module_not_built, "its variant could not be put in the program's module: {}"},
    {Obstacle::may_race,
     "its blocks are not coarsened or reordered, as it was not proved that its threads do not race"},
    {Obstacle::uses_device_heap,
     "its replay failed, and its module calls malloc or new: the driver does not let the device heap be "
     "copied"},
    {Obstacle::too_short_to_gain,
     "it takes {:.1f} µs, about what any launch does; only fewer launches would help"},
    {Obstacle::saves_less_than_trial,
     "a faster launch would save {:.0f} µs in this run, less than it costs `apply` to time it; tune a longer "
     "run"},
    {Obstacle::assembled_otherwise,
     "ptxas here does not make the program's machine code of its PTX ({}), so it is not rewritten"},
    {Obstacle::nothing_to_prove_on,
     "it could not be tuned, as the program has no PTX of it. If the code is yours, rebuild it with "
     "NVCC_APPEND_FLAGS='-gencode arch=compute_{0},code=compute_{0}'"},
    {Obstacle::reorders_sum,
     "it may add up floats in another order, which a plan does only with --tolerance"},
    {Obstacle::faster_but_unproved,
     "{} takes {:.0f}% less time, with equal output on this data, but is not proved ({}); --accept tested "
     "takes it"},
    {Obstacle::proved_but_reordered,
     "other blocks are proved, but may add up floats in another order, which a plan does only with "
     "--tolerance"},
    {Obstacle::conditions_not_checked, "what its proof assumes cannot be checked"},
});

}  // namespace

std::string to_string(const Diagnostic& diagnostic) {
  fmt::dynamic_format_arg_store<fmt::format_context> data;
  const auto add = [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::vector<Diagnostic>>) {
      data.push_back(to_string(held));
    } else {
      data.push_back(held);
    }
  };
  for (const Diagnostic::Datum& datum : diagnostic.data) std::visit(add, datum);
  static const std::map<Code, std::string_view> sentences(kSentences.begin(), kSentences.end());
  return fmt::vformat(sentences.at(diagnostic.code), data);
}

std::string to_string(const std::vector<Diagnostic>& sentences) {
  return fmt::format("{}", fmt::join(texts_of(sentences), " "));
}

}  // namespace ubench
