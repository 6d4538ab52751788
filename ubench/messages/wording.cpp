// The sentence for each code, which also shows what data it takes.

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ubench/messages/cause.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/messages/unproved.hpp"
#include "ubench/messages/wrong.hpp"

namespace ubench {
namespace {

std::string_view sentence_for(Code::Basic code) {
  using enum Code::Basic;
  switch (code) {
    case other:
      return "{}";
    case block_side_under_one:
      return "block {} is under 1";
    case block_side_over_limit:
      return "block {} is over the device's limit of {}";
    case too_many_threads:
      return "the block's thread count is over the device's limit of {}";
    case grid_side_over_limit:
      return "grid {} is over the device's limit of {}";
    case block_has_more_axes:
      return "the block has more axes than the extent {}";
    case block_is_required:
      return "the kernel requires the block {}";
    case over_launch_bounds:
      return "the kernel's __launch_bounds__ allow {} threads";
    case too_many_registers:
      return "too many registers: at {} a thread the block does not fit an SM";
    case too_much_shared_memory:
      return "the block's shared memory in bytes is over the device's limit of {}";
    case block_does_not_fit:
      return "the block needs more {} than an SM has";
  }
  return {};
}

std::string_view sentence_for(NoLaunch code) {
  using enum NoLaunch;
  switch (code) {
    case cluster_does_not_divide:
      return "its grid is no multiple of the kernel's __cluster_dims__, {}";
    case rule_fails:
      return "the launch rule gives no launch for it: {}";
    case macro_axes_differ:
      return "one block macro stands for axes that differ";
    case does_not_compile:
      return "it does not compile: {:.200}";
    case not_compiled:
      return "the kernel was not compiled for it";
    case launch_failed:
      return "{}";
  }
  return {};
}

std::string_view sentence_for(Wrong code) {
  using enum Wrong;
  switch (code) {
    case partial_warp:
      return "a warp lacks lanes that a shuffle or another warp-wide instruction needs";
    case warp_names_several_tiles:
      return "a warp's lanes name different tiles in one wmma instruction";
    case traps:
      return "it traps, or fails an assert";
    case barrier_count:
      return "a barrier never gets the threads that it waits for";
    case divergent_barrier:
      return "its threads wait at different barriers";
    case reads_outside:
      return "out of bounds: it reads outside {}";
    case misaligned:
      return "it accesses {} at a misaligned address";
    case reads_unwritten:
      return "it reads a part of {} that no thread has written";
    case races:
      return "its threads race on {}";
    case repeats_stores:
      return "several of its threads store to one element of {}";
    case skips_stores:
      return "it skips stores to {} that the reference makes";
    case skips_loads:
      return "it skips work: it does not read all that the reference decides on";
    case stores_elsewhere:
      return "it stores to parts of {} that the reference does not";
    case stores_other_values:
      return "it stores other values to {}, or makes them of other inputs";
    case wrote_outside:
      return "out of bounds: it writes outside {}";
    case left_unwritten:
      return "wrong output: it leaves part of {} unwritten";
    case wrong_output:
      return "wrong output: {} differs from the reference block's";
    case crashed:
      return "{}";
  }
  return {};
}

std::string_view sentence_for(Unproved code) {
  using enum Unproved;
  switch (code) {
    case computed_otherwise:
      return "it computes {} in another way, which is not shown to be the same";
    case follows_launch:
      return "what a thread does at line {} of the PTX depends on the launch, and not on its global index "
             "alone";
    case extra_threads_work:
      return "it has more threads along {}, and no guard shows that they are idle";
    case missing_threads_work:
      return "it has fewer threads along {}, and no guard shows that the missing ones are idle";
    case follows_thread_count:
      return "it has another count of threads along {}, and what a thread does depends on that count";
    case may_read_outside:
      return "it loads what the reference does not, which is not shown to lie inside a buffer";
    case needs_same_warps:
      return "it puts other threads together in a warp, and the kernel has warp-wide instructions";
    case splits_warps:
      return "it puts other threads together in a warp, and two threads may touch one word of {} with a "
             "store";
    case items_may_conflict:
      return "it gives items to other threads, and two items may touch one word of {} with a store";
    case items_not_covered:
      return "its loops are not shown to visit each item exactly once";
    case order_may_matter:
      return "it runs threads in another order, and it was not shown that no two of them touch one word with "
             "a store";
    case cooperation_not_proved:
      return "what threads exchange at line {} of the PTX is not shown to give the same result";
    case may_read_unset:
      return "the result may depend on a variable or on shared memory that was never set";
    case may_wait:
      return "threads may wait for one another through global memory";
    case only_sampled:
      return "the blocks that were run agree, which proves nothing: {}";
    case divergent_warp:
      return "lanes may reach a warp-wide instruction at different times";
    case depends_on_order:
      return "the kernel uses what an atomic returns, which depends on the order of the threads";
    case not_followed:
      return "the proof does not follow {:.70}";
    case reference_fails:
      return "the reference fails in the trace";
    case too_long_to_check:
      return "comparing it with the reference would take too long";
    case not_checked:
      return "it was not compared with the reference; name it with --block to have that done";
  }
  return {};
}

std::string_view sentence_for(NotRun code) {
  using enum NotRun;
  switch (code) {
    case like_a_crash:
      return "not run: shapes like it crashed or hung";
    case out_of_restarts:
      return "not run: the restarts ran out; see --max-restarts";
    case not_reached:
      return "not reached before the sweep was stopped";
    case not_searched:
      return "not among the shapes that were searched";
  }
  return {};
}

std::string_view sentence_for(TraceNote code) {
  using enum TraceNote;
  switch (code) {
    case depends_on_file:
      return "addresses or branches depend on {}, which holds {}";
    case depends_on_constant:
      return "addresses or branches depend on {}, which holds {} throughout";
    case depends_on_ramp:
      return "addresses or branches depend on {}, which holds a ramp from {} in steps of {}";
    case depends_on_random:
      return "addresses or branches depend on {}, which holds random values from {} to {}";
    case interpolated:
      return "part of the work depends on the block's shape, and is interpolated between powers of two";
    case stands_in:
      return "each size of block needs a trace of its own, so an odd one is given the time of the next round "
             "one, unless --block names it";
    case no_disassembly:
      return "this estimate is coarser, since instructions and spills are guessed from the PTX. Put the "
             "toolkit's nvdisasm on PATH to have the machine code read";
    case rereads_stores:
      return "an address or a branch depends on {} after the kernel has stored to it, and the trace reads "
             "what it held before";
    case first_thread_dominates:
      return "the first thread does far more than the others, so the time is underestimated";
    case groups_merged:
      return "the kernel has more patterns of access than the trace keeps, so some count as others, and its "
             "traffic to DRAM is less sure";
    case trace_cut_short:
      return "the kernel is too long or too tangled to trace to its end, so its time is underestimated";
    case counter_in_memory:
      return "a loop keeps its counter in memory, so what follows it may be traced wrongly";
    case loop_runs_to_limit:
      return "a loop that may end on its data is taken to run to its limit";
    case loop_left:
      return "a loop had not ended when the trace left it, so the time is underestimated";
    case stray_address:
      return "an address lies outside every argument";
    case depends_on_shared:
      return "an address or a branch depends on shared memory, where a thread is taken to read what it wrote";
    case depends_on_local:
      return "an address or a branch depends on local memory, which is too large to be followed";
    case depends_on_call_parameter:
      return "an address or a branch depends on a part of a call's parameter that is not followed";
    case depends_on_instruction:
      return "an address or a branch depends on {:.40}, whose result is not followed";
    case depends_on_atomic:
      return "an address or a branch depends on the result of an atomic, which is taken to be the thread's "
             "rank";
    case depends_on_register:
      return "an address or a branch depends on {:.20}, which is taken to be 0";
    case swap_succeeds:
      return "a compare-and-swap is taken to succeed at once";
    case call_not_followed:
      return "the call of {:.60} is not followed";
    case cost_not_modelled:
      return "the cost of {} instructions is not modelled";
  }
  return {};
}

std::string_view sentence_for(JobNote code) {
  using enum JobNote;
  switch (code) {
    case reference_assumed:
      return "The block {} was taken to be right, as the code alone does not show which are. Give the one "
             "that you ship with --reference.";
    case reference_cannot_launch:
      return "the reference {} cannot be launched: {}";
    case reference_overruns:
      return "at the block {}, {}, by {} bytes or more; check that size against the extent and the other "
             "arguments";
    case reference_has_fault:
      return "at the block {}, {}";
    case extent_lacks_axis:
      return "the kernel indexes along {0}, but the extent {1} has no {0}, so only its first row or plane is "
             "launched";
    case only_one_is_right:
      return "Only the block {} is right. At {}, for one, {}.";
    case only_one_is_shown_right:
      return "Only the block {} is known to be right. At {}, for one, {}.";
    case keep_reference:
      return "Keep it: as the kernel is written, no launch is clearly faster than yours.";
    case variables_unset:
      return "no host code runs, so these __constant__ or __device__ variables hold their static initial "
             "values: {}. Set them with --symbol";
    case no_dynamic_shared:
      return "the kernel has extern __shared__ memory but is given none; pass --shared-bytes or "
             "--shared-bytes-per-thread";
    case macros_change_nothing:
      return "the block macros {} change nothing in the kernel; check their spelling";
    case block_cannot_launch:
      return "--block {} cannot be launched: {}";
    case block_is_wrong:
      return "--block {} gives wrong results: {}";
    case buffers_too_large:
      return "the buffers take {:.1f} GB, and the device has {:.1f}";
    case buffer_too_long:
      return "argument {} has more elements than an int can index";
    case registers_of_other_device:
      return "nvcc cannot compile for this device, so registers are counted for sm_{}; --registers overrides "
             "the count";
    case registers_assumed:
      return "{} registers a thread are assumed; give --registers, or let nvcc count them ({})";
    case probe_scaled_up:
      return "the probe's 32-bit indices cannot cover this extent, so times are scaled up from {}; your "
             "kernel needs 64-bit indices";
    case opt_in_to_shared:
      return "before the launch, set cudaFuncAttributeMaxDynamicSharedMemorySize to {} with "
             "cudaFuncSetAttribute";
    case few_probes:
      return "the model was fitted to only {} probes";
    case variants_not_fitted:
      return "the model's profile holds no variants, so what their code costs is taken from the H100's";
    case model_is_estimated:
      return "the model's rates are estimates, as ubench has not run on this device";
    case counters_missing:
      return "counters are missing: {}";
    case nothing_written:
      return "the kernel changed none of its buffers, so there was no result to judge it by; check its "
             "arguments";
    case output_is_nan:
      return "all that the reference writes to {} is NaN, which verifies nothing; give inputs that make real "
             "results";
    case output_is_constant:
      return "the reference writes one value throughout {}, which verifies little; give inputs that vary";
    case unproven_left_out:
      return "{} shapes were left out, as they are not proved, and this output cannot test them";
    case verdict_refuted:
      return "{} shapes failed on the GPU though they were proved, so do not rely on `recommend` for this "
             "kernel. If rounding is the cause, raise --tolerance";
    case shapes_disagree:
      return "shapes give different results, and {} was taken to be right; name the block that you trust "
             "with --reference";
    case may_have_race:
      return "the kernel crashed or hung at shapes that it had passed at; it may have a race";
    case not_all_timed:
      return "{} shapes were not timed, and one of them may be faster";
    case no_time_for_variants:
      return "the budget was spent before variants were tried; --budget gives more time";
    case counted_limiter:
      return "By the counters it is limited by {}, at {:.0f}% of its ceiling.";
    case no_counted_limiter:
      return "By the counters the busiest unit is {}, at only {:.0f}%, so the limit is latency or atomics.";
    case timed_in_runs:
      return "the kernel is so short that the timer's floor matters, so each sample is the mean of {} "
             "launches queued in advance, with the gaps between them";
    case timed_with_floor:
      return "the kernel is so short that the timer's floor matters, and its data is reset between launches, "
             "so each time includes that floor of about 2 µs";
    case block_is_unproved:
      return "--block {} is not shown to be right: {}";
  }
  return {};
}

std::string_view sentence_for(Cause code) {
  using enum Cause;
  switch (code) {
    case is_best:
      return "it is the best";
    case faster_but_excluded:
      return "it is faster, but not among the shapes allowed";
    case ties_with_best:
      return "it ties with the best";
    case no_one_cause:
      return "no one cause stands out";
    case more_blocks:
      return "it has {:g} times as many blocks as {}, and dispatching them takes {:.0f}% of its time";
    case fewer_warps:
      return "an SM, limited by {}, holds {} warps to hide latency with; {} gives it {}";
    case slowest_warp:
      return "a block holds its slot until the slowest of its {} warps ends; {} has {}";
    case more_pages:
      return "each block waits for {:g} separate stretches of memory; {} for {:g}";
    case uneven_blocks:
      return "its {:.0f} blocks fall unevenly on the {:.0f} SMs, which are {:.0f}% used; with {}, {:.0f}%";
    case idle_lanes:
      return "only {:.0f}% of its lanes have a thread inside the extent; {} has {:.0f}%";
    case divergence:
      return "its threads take different paths, so a warp runs {:.0f} instructions; with {}, {:.0f}";
    case more_instructions:
      return "a warp runs {:.0f} instructions; with {}, {:.0f}";
    case bank_conflicts:
      return "a warp makes {:g} passes over the banks of shared memory; {} makes {:g}";
    case warp_touches_more:
      return "each warp's {} touches {:g} {}; {} touches {:g}";
    case half_warp_moves_more:
      return "each half-warp's {} moves {:g} {}; {} moves {:g}";
    case partition_camping:
      return "the blocks that run together camp on fewer of DRAM's partitions than with {}";
    case more_atomics:
      return "lanes that share an address take turns, so it makes {:g} times the atomic operations of {}";
    case less_l1_reuse:
      return "its blocks reuse less in L1, and read {:g} MB from L2; {} reads {:g} MB";
    case less_l2_reuse:
      return "its waves reuse less in L2, and move {:g} MB through DRAM; {} moves {:g} MB";
    case limiter_takes_longer:
      return "{} alone would take {:g} µs; with {}, {:g} µs";
    case limited_by:
      return "It is limited by {}, which alone would take {:.0f}% of its time.";
    case baseline_ties:
      return "The usual {} is as good.";
    case baseline_slower:
      return "The usual {} takes {:.0f}% longer: {}.";
    case baseline_far_slower:
      return "The usual {} takes {:.1f} times as long: {}.";
    case measured_slower:
      return "The block {} takes {:.0f}% longer.";
    case occupancy_falls:
      return "occupancy falls from {:.0f}% to {:.0f}%";
    case last_wave_emptier:
      return "its waves fill {:.0f}% of the block slots of {} SMs";
    case less_l2:
      return "it moves {}× the DRAM bytes, with less L2";
    case faster_dram:
      return "DRAM holds it back on {2}, but with {0} against {1} GB/s other limits show";
    case predicted_cause:
      return "the predictor's cause is needed";
    case fuse_launches:
      return "At the best shape the launch costs more than the work: fuse or batch launches.";
    case more_work_per_thread:
      return "Even the best shape waits for blocks to be dispatched: give each thread more work.";
    case sum_in_block:
      return "Atomics or stores on a few lines take turns at every shape: sum within a block first.";
    case strided_layout:
      return "No shape can coalesce {2}: neighbouring threads are at least {0} bytes apart on every axis, so "
             "a request uses {1:.0f}% of each sector. Change the data layout, or which thread takes which "
             "element.";
    case scattered_addresses:
      return "No shape can coalesce {}: neighbouring threads' addresses are scattered. Sort or bin the work "
             "so that they lie together.";
    case by_the_model:
      return "By the model, {}.";
    case yours_is_slower:
      return "Your block {} takes {:.0f}% longer.";
  }
  return {};
}

std::string_view sentence_for(NoVariant code) {
  using enum NoVariant;
  switch (code) {
    case device_too_old:
      return "variants need compute capability 7.0";
    case uses_clusters:
      return "the kernel runs in clusters";
    case blocks_cooperate:
      return "the kernel uses {}, so it may depend on which blocks run together";
    case blocks_may_wait:
      return "a loop waits for {}, so a block may be waiting for another";
    case cannot_rewrite:
      return "the kernel uses {}, which is not rewritten";
    case named_barriers:
      return "the kernel has named barriers, or a voting barrier that some threads skip";
    case warp_needs_exits:
      return "a warp-wide instruction may count on lanes having exited";
    case reads_unset_value:
      return "the kernel may read {} that it has not set, and other code could find another value there";
    case fusion_not_known:
      return "it could not be told which products ptxas fuses with sums, and other code could round "
             "otherwise";
    case edit_may_round_otherwise:
      return "nvcc could fuse other products with sums in the edited kernel, which changes last bits";
    case edit_is_unrolled:
      return "nvcc does not interleave the trips of a loop in the source";
    case edit_needs_source:
      return "the kernel's source was not given";
    case edit_misses_helpers:
      return "code outside the kernel's body uses {}";
    case edit_misses_barriers:
      return "threads may end before a barrier, by an `exit`, or with copies in flight";
    case edit_copies_reference:
      return "a parameter is a reference, which the edit would copy";
    case edit_not_checked:
      return "the file does not compile unoptimised, which is how an edit is checked";
    case code_has_no_ptx:
      return "the program has no PTX of this code, so only a limit on resident blocks is tried";
  }
  return {};
}

std::string_view sentence_for(Obstacle code) {
  using enum Obstacle;
  switch (code) {
    case code_not_seen:
      return "the driver did not show its code";
    case launch_is_cooperative:
      return "it is launched cooperatively";
    case launch_has_attribute:
      return "it is launched with {}";
    case uses_textures:
      return "it uses textures or surfaces, whose handles hold in one process only";
    case reaches_host_memory:
      return "it reaches host memory, which a replay would not time alike";
    case too_much_memory:
      return "it can reach {} MiB, and a launch may take a quarter of --max-bytes, {} MiB";
    case large_without_ptx:
      return "it has no PTX and can reach {} MiB; --kernel captures it even so";
    case too_many_pointers:
      return "its memory is linked by over {} {}";
    case out_of_room:
      return "kernels that took more time used up --max-bytes";
    case stream_stays_busy:
      return "the work before it on its stream did not end";
    case graph_not_seen:
      return "these graphs were not made by stream capture, so their kernels were not seen";
    case filtered_out:
      return "--kernel, --launch or --max-bytes left it out";
    case share_is_small:
      return "it takes under 1% of the GPU's time";
    case grids_all_differ:
      return "none of these {} launch shapes takes 1% of the GPU's time";
    case share_was_small:
      return "its share was not yet known to matter when it ran; name it with --kernel";
    case capture_is_partial:
      return "it reaches memory that its capture lacks";
    case other_device:
      return "it ran on {}, and this GPU is {}";
    case graphs_are_edited:
      return "it runs in graphs whose nodes the program reads or edits";
    case result_varies:
      return "your own launch does not repeat its result, so no other can be checked against it";
    case replay_failed:
      return "its replay failed: {}";
    case none_is_faster:
      return "no launch is clearly faster than yours ({} timed)";
    case fails_on_other_launch:
      return "{} is faster, but at launch {} of the kernel, {}";
    case gain_does_not_hold:
      return "{} is faster at one captured launch, but not over all of them";
    case out_of_time:
      return "--budget was spent on the kernels above";
    case arguments_vary:
      return "the sizes that a proof assumes change from launch to launch";
    case uses_variables:
      return "rewritten code would not see the program's {}, so it is not rewritten";
    case assembled_otherwise:
      return "ptxas here does not make the program's machine code of its PTX ({}), so it is not rewritten";
    case nothing_to_prove_on:
      return "the program has no PTX of this code, so no change can be proved; --accept tested tries a limit "
             "on resident blocks";
    case reorders_sum:
      return "it may add up floats in another order, which a plan does only with --tolerance";
    case faster_but_unproved:
      return "{} takes {:.0f}% less time, with equal output on this data, but is not proved ({}); --accept "
             "tested takes it";
    case proved_but_reordered:
      return "other blocks are proved, but may add up floats in another order, which a plan does only with "
             "--tolerance";
    case conditions_not_checked:
      return "what its proof assumes cannot be checked";
  }
  return {};
}

std::string_view sentence_for(Code code) {
  switch (code.topic) {
    case Topic::basic:
      return sentence_for(code.as<Code::Basic>());
    case Topic::no_launch:
      return sentence_for(code.as<NoLaunch>());
    case Topic::wrong:
      return sentence_for(code.as<Wrong>());
    case Topic::unproved:
      return sentence_for(code.as<Unproved>());
    case Topic::not_run:
      return sentence_for(code.as<NotRun>());
    case Topic::trace_note:
      return sentence_for(code.as<TraceNote>());
    case Topic::job_note:
      return sentence_for(code.as<JobNote>());
    case Topic::cause:
      return sentence_for(code.as<Cause>());
    case Topic::no_variant:
      return sentence_for(code.as<NoVariant>());
    case Topic::obstacle:
      return sentence_for(code.as<Obstacle>());
  }
  return {};
}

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
  return fmt::vformat(sentence_for(diagnostic.code), data);
}

std::string to_string(const std::vector<Diagnostic>& sentences) {
  return fmt::format("{}", fmt::join(texts_of(sentences), " "));
}

}  // namespace ubench
